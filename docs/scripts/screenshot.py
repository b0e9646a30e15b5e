"""Make the manual's pictures from the real plugin: xvfb-run python docs/scripts/screenshot.py"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import napari
from qtpy.QtWidgets import QApplication

import mammoshape as ms
from mammoshape.plugin.demo import PLUGIN, show_exams

scratch = tempfile.TemporaryDirectory()
folder = Path(scratch.name)
# So that the pictures do not offer anyone's unsaved work.
os.environ["MAMMOSHAPE_RECOVERY"] = str(folder / "recovery")
viewer = napari.Viewer(title="Mammoshape")
viewer.window.resize(1366, 768)


def settle(widget):
    settled = time.monotonic() + 1
    while time.monotonic() < settled:
        QApplication.processEvents()
        time.sleep(0.005)
        settled = time.monotonic() + 1 if widget.busy else settled


def capture(widget, name):
    settle(widget)
    path = Path(__file__).parents[1] / f"images/{name}.png"
    viewer.screenshot(str(path), canvas_only=False, flash=False)


def close(widget):
    viewer.window.remove_dock_widget("all")
    settle(widget)
    viewer.layers.clear()


exams = ms.synthetic_exams(folder / "exams")
ms.analyze_cohort(exams, folder / "results", jobs=1)
subprocess.run(
    [sys.executable, "-m", "mammoshape", "link", folder / "results", "--all"], check=True
)
room = show_exams(viewer, folder / "results")
room.bench.tabs.setCurrentWidget(room.bench.explainer)
capture(room, "plugin")

room.bench.tabs.setCurrentIndex(0)
room.open_cohort(exams)
settle(room)
room.steps.accept()
capture(room, "search")

room.opinion.toggle_call("malignant")
room.opinion.step_category("5")
room.opinion.margin.value = "spiculated"
room.bench.tabs.setCurrentIndex(1)
room.session.contrast_and_zoom.toggle_zoom()
room.session.aids.toggle_calipers()
capture(room, "close-up")
room.session.aids.toggle_calipers()
close(room)

viewer.open_sample(PLUGIN, "synthetic")
_, analyze = viewer.window.add_plugin_dock_widget(PLUGIN, "Analyze")
settle(analyze)
viewer.layers.selection.active = analyze.bench.masses().layer
analyze.bench.explainer.heat_map.value = True
analyze.session.contrast_and_zoom.toggle_zoom()
capture(analyze, "explanation")

analyze.bench.explainer.heat_map.value = False
viewer.theme, analyze.bench.masses().layer.selected_label = "light", 2
analyze.bench.tabs.setCurrentWidget(analyze.bench.inspector)
for switch in analyze.bench.inspector.switches.values():
    switch.value = True
settle(analyze)
viewer.scene.camera.zoom *= 1.8
capture(analyze, "contour")
viewer.theme = "dark"
analyze.workspace.note_saved(analyze.workspace.views.values())
close(analyze)

rows = ["id,image,x0,y0,x1,y1,spacing_mm"]
for seed in range(8):
    sample = ms.synthetic_mammogram(seed)
    cv2.imwrite(str(folder / f"{seed}.png"), sample.image.pixels)
    rows += [f"synthetic {kind} {seed},{seed}.png,{box},0.12" for kind, box in sample.boxes.items()]
(folder / "cohort.csv").write_text("\n".join(rows))
_, review = viewer.window.add_plugin_dock_widget(PLUGIN, "Review")
review.open_cohort(folder / "cohort.csv")
capture(review, "review")
close(review)
viewer.close()
scratch.cleanup()
