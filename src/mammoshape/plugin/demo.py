"""Opens napari's window on a folder of exams or of results."""

from pathlib import Path
from typing import Any

import napari
from qtpy.QtCore import QEventLoop, QTimer

PLUGIN = "napari-mammoshape"


def run_demo(results: Path) -> None:
    show_exams(napari.Viewer(title="Mammoshape"), results)
    napari.run()


def show_exams(viewer: napari.Viewer, path: Path) -> Any:
    """Open them in the reading room, which is returned once its results show."""
    _, widget = viewer.window.add_plugin_dock_widget(PLUGIN, "Reading room")
    wait_for(widget)  # the canvas has its size by then
    widget.open_cohort(path)
    wait_for(widget)
    return widget


def wait_for(widget: Any) -> None:
    while widget.busy:
        waiting = QEventLoop()
        QTimer.singleShot(20, waiting.quit)
        waiting.exec()
