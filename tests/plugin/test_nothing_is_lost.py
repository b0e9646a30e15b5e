"""A real window with all widgets open, used in the wrong order."""

import subprocess
import sys

import numpy as np
import pytest
from napari.components import ViewerModel
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QMessageBox

import mammoshape as ms
from mammoshape.exam.recovery import recoverable
from mammoshape.exam.study import read_study
from mammoshape.plugin.demo import PLUGIN
from mammoshape.plugin.widgets.review import ReviewWidget

from drawing import AUTOMATIC, corners, read_csv

FIRST, SECOND, EMPTY = ms.Box(32, 22, 108, 98), ms.Box(158, 85, 248, 176), ms.Box(20, 125, 90, 190)
NAMES = "Segment", "Measure", "Classify", "Train", "Review", "Reading room", "Analyze"


def row(labels, number=1):
    return labels.features.set_index("index").loc[number]


def cohort(scans, *rows):
    path = scans[0].with_name("m.csv")
    path.write_text("\n".join(["id,image,x0,y0,x1,y1,label", *rows]))
    return path


def test_paging_and_stray_drags_in_review_change_no_outline(window, ui, scans, press):
    ui.add(*NAMES)
    path = cohort(scans, f"empty,a.png,{EMPTY},B", f"one,b.png,{FIRST},B", f"two,a.png,{SECOND},M")
    review, folder = ui.review, path.with_name("m-review")
    review.open_cohort(path)
    press(review, None)
    layers = list(window.layers)
    for widget in (review, ui.analyze):
        assert "no region like a mass" in widget.bench.card.text
        assert "not assessable" in widget.bench.card.text
    for button in ("next", "next", "previous"):
        press(review, button)
    assert (list(window.layers), [x.name for x in folder.iterdir()]) == (layers, [".lock"])

    labels = review.bench.masses().layer
    labels.paint((60, 100), 1)
    press(review, "accept")
    press(review, "previous")
    saved = (folder / "masks/one.png").read_bytes()
    ui.drag((15, 25), (105, 115))  # no tool is armed
    ui.box(FIRST.grown(6, 6))
    ui.box(SECOND)
    press(review, "malignant")
    press(review, "bench.edit")
    window.layers.selection.active.data = [corners(EMPTY), corners(SECOND)]
    press(review, "next")
    assert (folder / "masks/one.png").read_bytes() == saved
    rows = {row["id"]: row for row in read_csv(folder / "manifest.csv")}
    assert (rows["one"]["review"], rows["one"]["label"]) == ("corrected", "benign")
    assert [row["x0"] for row in rows.values() if row["relabelled"]] == [str(SECOND.x0)]


def test_review_keeps_pathology_and_a_pixel_size_and_refuses_a_second_window(
    ui, scans, press, qtbot
):
    ui.add(*NAMES)
    path, review = cohort(scans, f"one,a.png,{FIRST},B", f"two,b.png,{FIRST},"), ui.review
    review.open_cohort(path)
    press(review, None)
    review.bench.pixel.size.value = 0.1
    press(review, "bench.pixel.set")
    ui.canvas.window().activateWindow()
    review.native.parent().raise_()
    QTest.qWait(200)
    for key in (Qt.Key.Key_M, Qt.Key.Key_A, Qt.Key.Key_M):
        QTest.keyClick(ui.canvas, key, Qt.KeyboardModifier.AltModifier)
        press(review, None)
    rows = read_csv(path.with_name("m-review") / "manifest.csv")
    assert [(r["label"], r["reader_label"], r["spacing_mm"], r["review"]) for r in rows] == [
        ("benign", "malignant", "0.1", "accepted"),
        ("malignant", "malignant", "", ""),
    ]
    assert " px, " in review.bench.card.text
    for _ in range(2):  # the second undo goes back to the case that was accepted
        press(review, "bench.tools.undo")
    assert review.position.value.startswith("1 of 2 (0 reviewed): one")

    qtbot.addWidget((second := ReviewWidget(ViewerModel())).native)
    second.open_cohort(path)
    assert "Another window is reviewing" in press(second, None)
    review.viewer.window.remove_dock_widget(review.native)
    ui.settle()
    second.open_cohort(path)
    press(second, None)
    assert "your call: malignant" in second.position.value
    second.shut()
    press(second, None)


def test_corrections_outlive_analyze_deleted_layers_and_a_duplicate(
    window, ui, scans, press, mock_app_model
):
    ui.add("Segment", "Measure", "Classify")
    image = ui.open(scans[0])
    window.add_shapes(corners(FIRST), name="mine")
    press(ui.segment)
    window.layers["Masses"].paint((60, 100), 1)
    corrected = window.layers["Masses"].data.copy()

    ui.add("Analyze", "Review", "Train")
    for name in ("mine", "Boxes", "Masses"):
        window.layers.remove(name)
        press(ui.analyze, "bench.draw")
        assert np.array_equal(window.layers["Masses"].data, corrected)
    window.layers.selection.active = image
    mock_app_model.commands.execute_command("napari.layer.duplicate").result()  # as its menu does
    labels = ui.box(SECOND)
    assert len(ui.analyze.image.choices) == 2
    assert labels.visible
    assert np.array_equal(labels.data == 1, corrected == 1)
    assert labels.features["outline_origin"].tolist() == ["corrected", AUTOMATIC]


def test_a_dragged_box_leaves_its_label_and_link_behind(window, ui, scans, press):
    ui.add(*NAMES)
    ui.open(scans[1])
    ui.box(FIRST)
    ui.open(scans[0])
    labels = ui.box(FIRST)
    ui.analyze.link.field.native.setCurrentText("mass 1 in b")
    press(ui.train, "label_controls.malignant")
    before = labels.features.copy()
    press(ui.analyze, "bench.edit")
    window.reset_view()
    ui.drag((60, 70), (130, 203))
    assert row(labels, 1)[["label", "p_lesion"]].tolist() == ["malignant", before["p_lesion"][0]]
    assert (labels.data[60, 70], labels.data[130, 203]) == (1, 2)
    assert row(labels, 2)[["label", "lesion", "p_lesion"]].isna().all()
    press(ui.segment, "tools.undo")
    assert labels.features.equals(before)

    # One model serves both views, and the viewer gives the API's warnings.
    ui.classify.choice.name.value = "paper-mlp"
    ui.settle()
    found = [ms.analyze(ms.read_image(scan), FIRST, "paper-mlp") for scan in scans]
    assert row(labels)["p_lesion"] == pytest.approx(
        ms.joint_probability([f.p_malignant for f in found])
    )
    ui.analyze.image.value = window.layers["b"]
    assert row(labels)[["image", "warning"]].tolist() == ["b.png", found[1].warnings[0]]
    assert ui.analyze.bench.choice.name.value == ui.train.choice.name.value == "paper-mlp"


def test_closing_with_unsaved_work_asks(window, ui, scans, press, tmp_path, monkeypatch):
    ui.add("Analyze", "Segment")
    ui.open(scans[0])
    ui.box(FIRST).paint((60, 100), 1)
    ui.settle()
    answers = [QMessageBox.StandardButton.Save, QMessageBox.StandardButton.Cancel]
    monkeypatch.setattr(QMessageBox, "question", lambda *_: answers.pop())
    ui.answer("getSaveFileName", path := tmp_path / "s.mammoshape")
    ui.canvas.window().setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose, False)
    assert (ui.canvas.window().close(), path.exists()) == (False, False)
    assert ui.canvas.window().close()
    assert read_study(path).views[0].marks[0].mass.origin.kind == "corrected"
    ui.settle()
    assert not recoverable()


def test_work_on_a_deleted_image_can_be_recovered(window, ui, scans, press):
    ui.add("Analyze", "Train")
    image, labels = ui.open(scans[0]), ui.box(FIRST)
    press(ui.train, "label_controls.malignant")
    table = labels.features.copy()
    assert not ui.analyze.recover.native.isVisibleTo(ui.analyze.native)
    window.layers.remove(image)
    ui.settle()
    assert ui.analyze.recover.native.isVisibleTo(ui.analyze.native)
    ui.analyze.recover.native.menu().actions()[0].trigger()
    ui.settle()
    assert ui.analyze.bench.masses().layer.features.equals(table)
    assert (recoverable(), len(ui.analyze.session.study_keeper.unsaved())) == ([], 1)


def run_script(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=200)


def test_work_is_recovered_after_a_crash(screen, analyzer, press):
    crashed = run_script("""
import os, napari
from mammoshape.plugin.demo import PLUGIN, wait_for
viewer = napari.Viewer()
viewer.open_sample(PLUGIN, "synthetic")
_, widget = viewer.window.add_plugin_dock_widget(PLUGIN, "Analyze")
wait_for(widget)
widget.bench.masses().layer.paint((470, 465), 1)
viewer.add_points([[1, 2]], name="mine", scale=(0.12, 0.12), units=("mm", "mm"))
wait_for(widget)
print(widget.bench.masses().layer.features["area_mm2"].tolist(), flush=True)
os.kill(os.getpid(), 9)
""")
    (copy,) = recoverable()
    analyzer.open_file(copy, is_recovered=True)
    press(analyzer, None)
    table = analyzer.bench.masses().layer.features
    assert str(table["area_mm2"].tolist()) == crashed.stdout.strip()
    assert (table["outline_origin"][0], "mine" in analyzer.viewer.layers) == ("corrected", True)
    assert not copy.exists()


@pytest.mark.parametrize("pause", [0, 0.3])  # before any job has begun, and in the middle of one
def test_a_script_that_opens_every_widget_and_ends_exits_cleanly(screen, pause):
    ended = run_script(f"""
import time, napari
from qtpy.QtWidgets import QApplication
viewer = napari.Viewer()
viewer.open_sample("{PLUGIN}", "synthetic")
for name in {NAMES}:
    viewer.window.add_plugin_dock_widget("{PLUGIN}", name)
end = time.time() + {pause}
while time.time() < end:
    QApplication.processEvents()
""")
    assert (ended.returncode, "Traceback" in ended.stderr) == (0, False), ended.stderr


def test_review_acts_only_on_what_is_on_show(window, ui, scans, press):
    ui.add("Analyze", "Review")
    path, review = cohort(scans, f"one,a.png,{FIRST},", f"two,b.png,{FIRST},"), ui.review
    review.open_cohort(path)
    press(review, None)
    notes = window.add_points([[5, 5]])
    for button in (review.accept, review.malignant, review.accept):  # with no pause
        button.native.click()
    assert "nothing was decided" in press(review, None)
    rows = read_csv(path.with_name("m-review") / "manifest.csv")
    assert [(row["review"], row["label"]) for row in rows] == [("accepted", ""), ("", "")]
    assert not notes.visible
    press(review, "previous")
    assert notes.visible
    window.layers.remove(review.scene.image)
    assert "nothing was decided" in press(review, "accept")
    assert list(window.layers) == [notes]
