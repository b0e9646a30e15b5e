"""Annotating a folder, in a real window."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mammoshape as ms
from mammoshape.plugin.parts.hotkeys import Hotkey

import annotator
from drawing import AUTOMATIC, dice, dicom, picture, read_csv, save, save_dicom
from mouse import press_key

FIRST, SECOND = (70, 60), (200, 130)


def columns(path, *names):
    return [tuple(row.get(name, "") for name in names) for row in read_csv(path)]


@pytest.fixture
def folder(tmp_path, truth):
    """Three patients' images, each with two masses."""
    for seed in range(3):
        save(tmp_path / f"exams/P{seed}_L_CC.png", picture(truth > 0, seed=seed))
    return tmp_path / "exams"


def start(ui, path):
    if not hasattr(ui, "room"):
        ui.add("Reading room")
    ui.room.open_cohort(path)
    return ui.settle()


def test_annotate_be_killed_resume_and_train(window, ui, command, synthetic_exams, tmp_path):
    samples = {f"P{seed}": ms.synthetic_mammogram(seed) for seed in range(1, 7)}
    exams, review = tmp_path / "exams", tmp_path / "exams-review"
    exams.mkdir()
    normal = ms.read_image(synthetic_exams / "20240312/R-CC.dcm")
    for patient, image in {"P0": normal, **{k: v.image for k, v in samples.items()}}.items():
        tags = {"ImageLaterality": "L", "ViewPosition": "CC", "PixelSpacing": [0.12, 0.12]}
        save_dicom(exams / f"{patient}.dcm", dicom(image.pixels, PatientID=patient, **tags))
    killed = subprocess.run(
        [sys.executable, annotator.__file__, exams], capture_output=True, text=True, timeout=200
    )
    assert killed.returncode == -9, killed.stderr

    start(ui, exams)
    assert ui.room.position.value == "4 of 7 (3 read): P3"
    assert "You: malignant, BI-RADS 5" in ui.room.bench.card.text
    assert len(ui.room.finder.waiting()) == 1  # of three, one is accepted and one dismissed
    annotator.mark_the_cyst_and_go_on(ui.room, ui.canvas)
    for _ in range(3):
        annotator.mark_the_cancer(ui.room, ui.canvas)
        annotator.mark_the_cyst_and_go_on(ui.room, ui.canvas)
    assert "All exams are read" in ui.room.status.value

    assert columns(review / "images.csv", "patient", "masses") == [
        ("P0", "0"),
        *((patient, "2") for patient in samples),
    ]
    rows = read_csv(review / "manifest.csv")
    assert [(row["patient"], row["label"], row["reader_category"]) for row in rows] == [
        (patient, *said) for patient in samples for said in (("malignant", "5"), ("benign", ""))
    ]
    for row in rows:
        true = samples[row["patient"]].masses["round" if row["label"] == "benign" else "spiculated"]
        assert dice(ms.read_mask(review / row["mask"]).to_mask(), true.to_mask()) > 0.85
        assert (row["outline_origin"] == "corrected") == (row["label"] == "benign")

    unseen, model = ms.synthetic_mammogram(20), tmp_path / "mine.onnx"
    for source in (review, review / "manifest.csv"):
        assert command("train", source, "--out", model, "--jobs", "1")[0] == 0
        found = [ms.analyze(unseen.image, unseen.boxes[x], model) for x in ("round", "spiculated")]
        assert [finding.prediction for finding in found] == ["benign", "malignant"]
        results = ms.analyze_cohort(source, jobs=0)
        assert results["id"].tolist() == [row["id"] for row in rows]


def test_undo_goes_back_to_the_exam_that_it_changes(ui, folder):
    start(ui, folder)
    ui.keys("C")
    ui.click(ui.room.exam_browser.tile, *FIRST)
    assert "has a mass" in ui.keys("N")
    ui.keys("M", "Return", "Ctrl+Z")
    assert ui.room.position.value == "1 of 3 (0 read): P0"
    ui.keys("Del")
    review = folder.with_name("exams-review")
    assert (read_csv(review / "manifest.csv"), list(review.glob("masks/*"))) == ([], [])
    ui.keys("Ctrl+Z")
    assert columns(review / "manifest.csv", "patient", "label") == [("P0", "malignant")]
    assert len(list(review.glob("masks/*"))) == 1


def test_a_stroke_and_a_comment_just_before_paging_stay_with_their_exam(ui, folder, qtbot):
    start(ui, folder)
    ui.keys("C")
    ui.click(tile := ui.room.exam_browser.tile, *FIRST)
    area = tile.view.marks[0].mass.area
    ui.room.bench.tabs.setCurrentIndex(1)
    ui.room.opinion.comment.native.setFocus()
    qtbot.keyClicks(ui.room.opinion.comment.native, "=near <b>skin")
    tile.masses().layer.paint((60, 102), 1)
    painted = tile.masses().layer.data == 1
    press_key(ui.canvas, "PgDown")
    ui.settle()
    assert (ui.room.exam_browser.tile.view.marks, ui.room.opinion.comment.value) == ((), "")
    assert not ui.room.opinion.comment.native.hasFocus()
    assert not ui.room.finder.click.native.isChecked()
    start(ui, folder)
    (mark,) = ui.room.exam_browser.tile.view.marks
    assert np.array_equal(mark.mass.to_mask(), painted)
    assert (painted.sum() > area, mark.opinion.comment) == (True, "=near <b>skin")


def test_work_follows_a_folder_that_moves_and_grows(ui, folder, truth, tmp_path):
    start(ui, folder)
    ui.keys("PgDown", "C")
    ui.click(ui.room.exam_browser.tile, *SECOND)
    ui.keys("B", "Return")
    ui.room.session.cohort.close()
    for name in ("exams", "exams-review"):
        shutil.move(tmp_path / name, tmp_path / "moved" / name)
    (tmp_path / "moved/exams/new").mkdir()
    shutil.move(tmp_path / "moved/exams/P1_L_CC.png", tmp_path / "moved/exams/new")
    save(tmp_path / "moved/exams/A7_L_CC.png", picture(truth > 0, seed=9))
    start(ui, tmp_path / "moved/exams-review")
    exams = ui.room.exam_browser.exams
    assert [(exams.name(n), exams.state(n)) for n in range(4)] == [
        ("A7", ""),
        ("P0", ""),
        ("P2", ""),
        ("P1", "read, 1 mark"),
    ]


def test_an_image_that_has_changed_gets_no_earlier_outline(ui, folder, truth):
    start(ui, folder)
    ui.keys("C")
    ui.click(ui.room.exam_browser.tile, *FIRST)
    ui.room.session.cohort.close()
    save(folder / "P0_L_CC.png", np.flipud(picture(truth > 0)))
    assert "P0_L_CC.png" in start(ui, folder)
    assert ui.room.exam_browser.tiles == []
    assert "not on show" in ui.keys("N")
    ui.keys("Return")
    assert ui.room.position.value == "2 of 3 (0 read): P1"


def test_quick_keys_act_in_the_order_in_which_they_are_pressed(ui, synthetic_exams, tmp_path):
    start(ui, synthetic_exams)
    annotator.keys(ui.room, ui.canvas, "A", "A", ".", "B", "A", "Del", "PgDown")
    assert columns(
        tmp_path / "synthetic-review/manifest.csv", "view", "label", "outline_origin"
    ) == [
        ("CC", "", AUTOMATIC),
        ("CC", "benign", "corrected"),
    ]
    annotator.keys(ui.room, ui.canvas, "A", "Return", "Return", "M")
    assert ui.room.position.value.startswith("1 of 2 (1 read)")  # no key went to an unseen exam
    assert [mark.reader_label for x in ui.room.exam_browser.tiles for mark in x.view.marks] == [
        "",
        "benign",
    ]


def test_hidden_views_are_not_taken_for_read(ui, synthetic_exams, tmp_path):
    start(ui, synthetic_exams)
    assert "Done again" in ui.keys("G", "Return")
    assert all(x.anchor.visible and not x.view.is_read for x in ui.room.exam_browser.tiles)
    ui.keys("Return")
    assert len(read_csv(tmp_path / "synthetic-review/images.csv")) == 4


def test_a_link_shares_what_was_said_and_refuses_a_contradiction(ui, synthetic_exams, tmp_path):
    start(ui, synthetic_exams)
    ui.keys("A", "M", "5", "C")
    ui.click(ui.room.exam_browser.tiles[3], 640, 790)
    assert "benign and one malignant" in ui.keys("B", "L")
    ui.keys("B", "L")
    rows = columns(tmp_path / "synthetic-review/manifest.csv", "label", "reader_category", "lesion")
    assert (rows[0], rows[0][:2]) == (rows[1], ("malignant", "5"))


def test_delete_and_undo_serve_the_layer_that_is_selected(window, ui, folder):
    start(ui, folder)
    ui.keys("C")
    for point in (FIRST, SECOND):
        ui.click(tile := ui.room.exam_browser.tile, *point)
    points = window.add_points([(5, 5)])
    points.selected_data = {0}
    ui.keys("Del")
    own = window.add_labels(np.zeros(tile.view.shape, np.uint8))
    own.paint((9, 9), 1)
    ui.keys("Ctrl+Z")
    assert (len(points.data), own.data.any(), len(tile.view.marks)) == (0, False, 2)
    ui.room.bench.edit.native.click()
    ui.settle()
    tile.boxes.selected_data = {0}
    ui.keys("Del")
    assert [mark.number for mark in tile.view.marks] == [2]


def test_a_stack_opens_on_the_slice_that_is_searched(ui, truth, tmp_path):
    slices = np.stack([picture((truth == 1) & (n == 2), seed=n) for n in range(5)])
    (tmp_path / "exams").mkdir()
    save_dicom(tmp_path / "exams/a.dcm", dicom(slices))
    start(ui, tmp_path / "exams")
    ui.keys("C")
    ui.click(ui.room.exam_browser.tile, *FIRST)
    assert columns(tmp_path / "exams-review/manifest.csv", "frame") == [("2",)]


def test_the_manual_lists_every_key():
    manual = (Path(__file__).parents[2] / "docs/reading.md").read_text(encoding="utf-8")
    keys = manual.partition("## Keys")[2].partition("\n## ")[0]
    assert re.findall(r"\| `(.+)` \| (.+) \|", keys) == [(key.shown, key.meaning) for key in Hotkey]
