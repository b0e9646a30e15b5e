"""Make the manual's pictures from the real plugin: xvfb-run python docs/scripts/screenshot.py"""

import os
import tempfile
import time
from pathlib import Path

import cv2
import napari
from qtpy.QtWidgets import QApplication

import mammoshape as ms
from mammoshape.plugin.demo import PLUGIN, show_demo

# So that the pictures do not offer anyone's unsaved work.
os.environ["MAMMOSHAPE_RECOVERY"] = (recovery := tempfile.TemporaryDirectory()).name
viewer = napari.Viewer(title="Mammoshape")
viewer.window.resize(1366, 768)


def capture(widget, name):
    settled = time.monotonic() + 1
    while time.monotonic() < settled:
        QApplication.processEvents()
        time.sleep(0.005)
        settled = time.monotonic() + 1 if widget.busy else settled
    path = Path(__file__).parents[1] / f"images/{name}.png"
    viewer.screenshot(str(path), canvas_only=False, flash=False)


viewer.add_image(ms.synthetic_mammogram().image.pixels, name="Synthetic mammogram")
_, segment = viewer.window.add_plugin_dock_widget(PLUGIN, "Segment")
segment.finder.find.native.click()
capture(segment, "search")
viewer.layers.clear()
viewer.window.remove_dock_widget("all")

analyze = show_demo(viewer)
viewer.scene.camera.zoom *= 1.45
capture(analyze, "plugin")

boxes, image = ms.synthetic_mammogram().boxes, analyze.image.value
analyze.bench.tabs.setCurrentIndex(2)
analyze.bench.explainer.button.native.click()
analyze.scene.zoom_to(image, boxes["spiculated"].grown(-60, -60))
capture(analyze, "explanation")

viewer.layers.remove("Heat map")
viewer.theme, analyze.bench.masses().layer.selected_label = "light", 2
analyze.bench.tabs.setCurrentWidget(analyze.bench.inspector)
for switch in analyze.bench.inspector.switches.values():
    switch.value = True
analyze.scene.zoom_to(image, boxes["lobulated"].grown(-55, -55))
capture(analyze, "contour")

viewer.theme = "dark"
viewer.layers.clear()
viewer.window.remove_dock_widget("all")
with tempfile.TemporaryDirectory() as folder:
    rows = ["id,image,x0,y0,x1,y1,spacing_mm"]
    for seed in range(8):
        sample = ms.synthetic_mammogram(seed)
        cv2.imwrite(f"{folder}/{seed}.png", sample.image.pixels)
        rows += [
            f"synthetic {kind} {seed},{seed}.png,{box},0.12" for kind, box in sample.boxes.items()
        ]
    Path(folder, "cohort.csv").write_text("\n".join(rows))
    _, review = viewer.window.add_plugin_dock_widget(PLUGIN, "Review")
    review.open_cohort(Path(folder, "cohort.csv"))
    capture(review, "review")
viewer.close()
