"""napari on the synthetic sample and exams, with the results showing."""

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
    _wait_for(widget)  # the canvas has its size by then
    widget.open_cohort(path)
    _wait_for(widget)
    return widget


def show_demo(viewer: napari.Viewer) -> Any:
    """Open the sample in the Analyze widget, which is returned once its results show."""
    viewer.open_sample(PLUGIN, "synthetic")
    viewer.canvas.overlays.scale_bar.visible = True
    _, widget = viewer.window.add_plugin_dock_widget(PLUGIN, "Analyze")
    _wait_for(widget)
    viewer.layers.selection.active = widget.bench.masses().layer
    viewer.reset_view()
    return widget


def _wait_for(widget: Any) -> None:
    while widget.busy:
        waiting = QEventLoop()
        QTimer.singleShot(20, waiting.quit)
        waiting.exec()
