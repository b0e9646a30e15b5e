"""napari on the synthetic sample, with the results showing."""

from typing import Any

import napari
from qtpy.QtCore import QEventLoop, QTimer

PLUGIN = "napari-mammoshape"


def run_demo() -> None:
    show_demo(napari.Viewer(title="Mammoshape"))
    napari.run()


def show_demo(viewer: napari.Viewer) -> Any:
    """Open the sample in the Analyze widget, which is returned once its results show."""
    viewer.open_sample(PLUGIN, "synthetic")
    viewer.canvas.overlays.scale_bar.visible = True
    _, widget = viewer.window.add_plugin_dock_widget(PLUGIN, "Analyze")
    while widget.busy:
        waiting = QEventLoop()
        QTimer.singleShot(20, waiting.quit)
        waiting.exec()
    viewer.layers.selection.active = widget.bench.masses().layer
    viewer.reset_view()
    return widget
