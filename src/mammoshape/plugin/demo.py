"""napari on the synthetic sample, with the results showing."""

from typing import Any

import napari
from qtpy.QtCore import QEventLoop, QTimer

PLUGIN = "napari-mammoshape"


def run_demo() -> None:
    show_demo(napari.Viewer(title="Mammoshape"))
    napari.run()


def show_demo(viewer: napari.Viewer) -> list[Any]:
    """Open the sample and press the three widgets' buttons. Returns the widgets."""
    viewer.open_sample(PLUGIN, "synthetic")
    viewer.canvas.overlays.scale_bar.visible = True
    widgets = []
    for name in ("Segment", "Classify", "Measure"):
        dock, widget = viewer.window.add_plugin_dock_widget(PLUGIN, name, tabify=name != "Measure")
        widget.run.native.click()
        while widget.busy:
            waiting = QEventLoop()
            QTimer.singleShot(20, waiting.quit)
            waiting.exec()
        dock.raise_()
        widgets.append(widget)
    viewer.layers.selection.active = widgets[-1].masses.value
    viewer.reset_view()
    return widgets
