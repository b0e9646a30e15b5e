"""Make the README's picture from the real plugin: xvfb-run python docs/scripts/screenshot.py"""

from pathlib import Path

import napari
from qtpy.QtTest import QTest

from mammoshape.plugin.demo import show_demo

viewer = napari.Viewer(title="Mammoshape")
viewer.window.resize(1366, 768)
*_, measure = show_demo(viewer)
measure.contours.native.click()
QTest.qWait(2000)
viewer.layers.selection.active = measure.masses.value
viewer.reset_view()
viewer.scene.camera.zoom *= 1.45
QTest.qWait(500)
viewer.screenshot(
    str(Path(__file__).parents[1] / "images/plugin.png"), canvas_only=False, flash=False
)
viewer.close()
