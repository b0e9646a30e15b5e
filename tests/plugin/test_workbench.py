import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtWidgets import QAbstractSpinBox, QCheckBox, QComboBox, QFileDialog, QPushButton, QWidget

import mammoshape as ms
from mammoshape.plugin.readers import reader_for, write_study
from mammoshape.plugin.widgets.analyze import AnalyzeWidget

from drawing import corners, picture, read_csv, save

FIRST, SECOND = ms.Box(32, 22, 108, 98), ms.Box(158, 85, 248, 176)


@pytest.fixture
def scan(tmp_path, truth):
    return save(tmp_path / "images/scan.png", picture(truth > 0))


@pytest.fixture
def opened(viewer, analyzer, scan, press, monkeypatch):
    """The boxes and labels of an open image with two masses."""
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(scan), ""))
    assert "Drag a loose box" in press(analyzer, "open")
    boxes = viewer.layers.selection.active
    for box in (FIRST, SECOND):
        boxes.add_rectangles(corners(box))
    press(analyzer, None)
    return boxes, analyzer.bench.masses().layer


def probabilities(labels):
    return labels.features.set_index("index")["p_malignant"].to_dict()


def expected(scan, where, **options):
    return ms.analyze(ms.read_image(scan), where, **options).p_malignant


def reopen(path):
    viewer = ViewerModel()
    for data in reader_for(path, viewer)():
        viewer.add_layer(Layer.create(*data))
    return viewer


def save_study(analyzer, press, monkeypatch, path):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
    assert "Saved" in press(analyzer, "save")
    return path


def test_results_appear_by_themselves(analyzer, opened, scan):
    assert probabilities(opened[1]) == {1: expected(scan, FIRST), 2: expected(scan, SECOND)}
    assert f"Mass 2: {opened[1].features['prediction'][1]}" in analyzer.bench.card.text


def test_each_edit_updates_its_mass_alone(analyzer, opened, scan, press):
    boxes, labels = opened
    untouched, moved = labels.data == 2, FIRST.grown(5, 3)
    boxes.data = [corners(moved), corners(SECOND)]
    press(analyzer, None)
    assert probabilities(labels) == {1: expected(scan, moved), 2: expected(scan, SECOND)}
    labels.paint((60, 100), 1)
    press(analyzer, None)
    assert probabilities(labels)[1] == expected(scan, labels.data == 1)
    labels.undo()
    analyzer.bench.pixel.size.value = 0.1
    analyzer.bench.pixel.set.native.click()
    press(analyzer, None)
    assert probabilities(labels)[1] == pytest.approx(expected(scan, moved), abs=1e-5)
    assert labels.features["area_mm2"][1] == pytest.approx(untouched.sum() / 100)
    assert np.array_equal(labels.data == 2, untouched)


def test_deleting_a_box_removes_even_a_corrected_mass_and_undo_restores_it(analyzer, opened, press):
    boxes, labels = opened
    labels.paint((60, 100), 1)
    corrected, boxes.selected_data = labels.data.copy(), {0}
    boxes.remove_selected()
    press(analyzer, None)
    assert list(probabilities(labels)) == [2]
    labels.undo()
    press(analyzer, None)
    assert np.array_equal(labels.data, corrected)
    assert list(probabilities(labels)) == [1, 2]


def test_rapid_edits_end_in_the_last_state(analyzer, opened, scan, press, qtbot):
    boxes, labels = opened
    for slack in range(1, 9):
        boxes.data = [corners(FIRST.grown(slack, slack)), corners(SECOND)]
        qtbot.wait(slack)
    press(analyzer, None)
    assert probabilities(labels)[1] == expected(scan, FIRST.grown(8, 8))


def test_deleting_and_renaming_layers_during_a_run(viewer, analyzer, opened, scan, press):
    boxes, labels = opened
    for layer in viewer.layers:
        layer.name = "<i>renamed"
    boxes.data = [corners(FIRST.grown(2, 2))]
    viewer.layers.remove(labels)
    press(analyzer, "bench.draw")
    assert probabilities(analyzer.bench.masses().layer) == {1: expected(scan, FIRST.grown(2, 2))}
    viewer.layers.clear()
    assert "Open a mammogram" in press(analyzer, None)
    assert analyzer.bench.card.text == "No mass yet."


def test_results_stay_current_after_the_widget_closes(analyzer, opened, scan, press):
    boxes, labels = opened
    analyzer.native.setParent(dock := QWidget())
    boxes.data = [corners(FIRST.grown(2, 2)), corners(SECOND)]
    analyzer.native.setParent(None)  # as napari closes a widget
    assert not analyzer.is_open
    press(analyzer, None)
    labels.paint((60, 100), 1)
    press(analyzer, None)
    assert probabilities(labels) == {1: expected(scan, labels.data == 1), 2: expected(scan, SECOND)}
    dock.deleteLater()


def test_two_views_get_a_joint_probability(viewer, analyzer, opened, scan, truth, press):
    labels = opened[1]
    other = viewer.add_image(picture(truth > 0, blur=2, seed=3), name="MLO")
    press(analyzer, None)
    assert analyzer.image.value is other
    assert not labels.data.any()
    viewer.layers.selection.active.add_rectangles(corners(SECOND))
    press(analyzer, None)
    assert analyzer.link.field.current_choice == "no other view"
    analyzer.link.field.native.setCurrentText("mass 2 in scan")
    press(analyzer, None)
    joint = ms.joint_probability(
        [expected(scan, SECOND), ms.analyze(other.data, SECOND).p_malignant]
    )
    assert labels.features["p_lesion"].tolist() == [pytest.approx(joint)]
    assert f"With its other view: p(malignant) = {joint:.2f}" in analyzer.bench.card.text
    analyzer.image.native.setCurrentText("scan")
    press(analyzer, None)
    assert labels.features["p_lesion"][1] == pytest.approx(joint)
    viewer.layers.remove(other)
    press(analyzer, None)
    assert ("p_lesion" in labels.features, len(labels.features)) == (False, 2)


def test_contour_inspection(viewer, analyzer, opened, press):
    inspector = analyzer.bench.inspector
    analyzer.bench.tabs.setCurrentWidget(inspector)
    press(analyzer, None)
    points, aids = viewer.layers["Contour"], analyzer.session.aids
    table = points.features
    assert (
        table[table["kind"] == "convex"]["curvature"].min()
        > 0
        > table[table["kind"] == "concave"]["curvature"].max()
    )
    assert table["radial_angle_deg"].mean() > 130
    for name, switch in inspector.switches.items():
        switch.value = name == "circles"
    inner, outer = (np.ptp(circle.points[:, 0]) for circle in aids.constructions[1])
    assert inner / outer == pytest.approx(opened[1].features["iec"][1], abs=0.005)
    inspector.switches["hull"].value = True
    assert sum(stroke.is_filled for stroke in aids.constructions[1]) == 5
    inspector.colour.value = "radial_distance"
    assert len(np.unique(points.face_color, axis=0)) > 50

    points.selected_data = {7}
    assert inspector.plot.marked.tolist() == [table.loc[7, ["arc", "radial_distance"]].tolist()]
    analyzer.bench.tabs.setCurrentIndex(0)
    assert (points in viewer.layers, aids.constructions) == (False, None)


def test_a_study_restores_everything(
    viewer, analyzer, opened, scan, press, tmp_path, monkeypatch, qtbot
):
    boxes, labels = opened
    labels.paint((60, 100), 1)
    analyzer.bench.choice.threshold.value = 0.77
    viewer.layers[0].scale, viewer.layers[0].units = (0.1, 0.2), ("mm", "mm")
    press(analyzer, None)
    again = reopen(save_study(analyzer, press, monkeypatch, tmp_path / "a.mammoshape"))
    image, labels_again, boxes_again = (again.layers[name] for name in ("scan", "Masses", "Boxes"))
    assert np.array_equal(image.data, viewer.layers[0].data)
    assert (list(labels_again.scale), labels_again.units) == ([0.1, 0.2], labels.units)
    assert np.allclose(boxes_again.data, boxes.data, atol=1e-3)
    assert np.array_equal(labels_again.data, labels.data)
    pd.testing.assert_frame_equal(labels_again.features, labels.features)

    qtbot.addWidget((widget := AnalyzeWidget(again)).native)
    press(widget, None)
    assert widget.bench.choice.threshold.value == 0.77
    boxes_again.data = [corners(FIRST.grown(1, 1)), corners(SECOND)]
    assert "Kept your corrections to mass 1" in press(widget, None)


def test_a_study_replaces_no_file_unasked(analyzer, opened, press, tmp_path, monkeypatch):
    (earlier := tmp_path / "a.mammoshape").write_text("earlier work")
    answers, proposals = [str(tmp_path / "a"), ""], []

    def answer(parent, title, proposal, kinds):
        proposals.append(proposal)
        return answers.pop(0), kinds

    monkeypatch.setattr(QFileDialog, "getSaveFileName", answer)
    press(analyzer, "save")
    assert (proposals, earlier.read_text()) == (["study", str(earlier)], "earlier work")


def test_a_study_is_not_written_over_an_open_image(viewer, opened, scan, monkeypatch):
    monkeypatch.setattr("napari.current_viewer", lambda: viewer)
    before = scan.read_bytes()
    with pytest.raises(ms.InputError, match="is open as an input"):
        write_study(str(scan), [layer.as_layer_data_tuple() for layer in viewer.layers])
    assert scan.read_bytes() == before


def test_a_study_is_refused_while_it_would_lose_painting(
    viewer, analyzer, measurer, opened, truth, press, tmp_path, monkeypatch
):
    own = viewer.add_labels(truth, name="own")
    press(measurer)
    own.data = truth[:100]
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "a"), ""))
    assert "Nothing was saved. Mend 'own'" in press(analyzer, "save")
    assert not (tmp_path / "a.mammoshape").exists()


def test_a_study_saved_while_the_drawings_are_hidden_shows_them(
    viewer, analyzer, opened, press, tmp_path, monkeypatch
):
    viewer.add_points([(5, 5)], name="notes", opacity=0.6)
    analyzer.session.aids.veil(True)
    path = save_study(analyzer, press, monkeypatch, tmp_path / "a.mammoshape")
    assert reopen(path).layers["notes"].opacity == 0.6


def test_a_moved_image_is_asked_for_and_a_different_one_is_noticed(
    analyzer, opened, scan, truth, press, tmp_path, monkeypatch
):
    path = save_study(analyzer, press, monkeypatch, tmp_path / "a.mammoshape")
    moved, asked = shutil.move(scan, tmp_path / "moved.png"), []
    monkeypatch.setattr(
        QFileDialog, "getOpenFileName", lambda _, title, __: asked.append(title) or (str(moved), "")
    )
    assert np.array_equal(reopen(path).layers["Masses"].data, opened[1].data)
    for file in (scan, moved):
        save(file, picture(truth > 0, seed=9))
    with pytest.raises(ms.InputError, match="a different image"):
        reopen(path)
    assert ["has moved" in asked[0], "has changed" in asked[1]] == [True, True]


def test_the_writer_keeps_an_image_without_a_file_and_foreign_labels(
    viewer, image, truth, tmp_path
):
    labels = viewer.add_labels(truth * np.uint16(300), scale=image.scale, units=image.units)
    labels.features = {"index": [300, 600], "reader": ["A", "B"]}
    write_study(str(tmp_path / "a.mammoshape"), [x.as_layer_data_tuple() for x in viewer.layers])
    image_again, labels_again = reopen(tmp_path / "a.mammoshape").layers
    assert np.array_equal(image_again.data, image.data)
    assert np.array_equal(labels_again.data, labels.data)
    assert labels_again.features["reader"].tolist() == ["A", "B"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda s: s.update(format_version=3), "Upgrade"),
        (lambda s: s["views"][0].update(shape=[90000, 90000]), "limit"),
        (lambda s: s["views"][0].pop("name"), "damaged"),
        (lambda s: s["layers"][0]["grid"].update(scale=[np.nan, 1]), "damaged"),
        (
            lambda s: s["views"][0]["marks"][0]["prompt"].update(vertices=[[np.inf, 1]] * 4),
            "damaged",
        ),
        (
            lambda s: s["views"][0]["marks"][0]["mass"].update(bounds=[0, 0, 10**6, 10**6]),
            "off its image",
        ),
    ],
)
def test_damaged_studies(analyzer, opened, press, tmp_path, monkeypatch, edit, message):
    path = save_study(analyzer, press, monkeypatch, tmp_path / "a.mammoshape")
    with zipfile.ZipFile(path) as archive:
        edit(content := json.loads(archive.read("study.json")))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("study.json", json.dumps(content))
    with pytest.raises(ms.InputError, match=message):
        reopen(path)


@pytest.mark.parametrize(
    "name", ["segmenter", "measurer", "classifier", "analyzer", "reviewer", "room"]
)
def test_every_control_has_a_tooltip_and_an_empty_widget_says_what_to_do(request, name):
    widget = request.getfixturevalue(name)
    kinds = QComboBox, QAbstractSpinBox, QPushButton, QCheckBox
    controls = [control for kind in kinds for control in widget.native.findChildren(kind)]
    # Qt shows the tooltip of a slider also over the number within it.
    assert not [x for x in controls if not (x.toolTip() or x.parent().toolTip())]
    assert widget.status.value


@pytest.fixture
def cohort(tmp_path, scan):
    rows = [
        f"a,images/scan.png,{FIRST},B,x",
        f"b,images/scan.png,{SECOND},,y",
        f"c,lost.png,{FIRST},M,z",
    ]
    (tmp_path / "m.csv").write_text("\n".join(["id,image,x0,y0,x1,y1,label,site", *rows]))
    return tmp_path / "m.csv"


def test_a_review_saves_as_it_goes_and_resumes(viewer, reviewer, cohort, scan, press, command):
    reviewer.open_cohort(cohort)
    press(reviewer, None)
    press(reviewer, "accept")
    assert reviewer.position.value.startswith("2 of 3 (1 reviewed): b")
    press(reviewer, "malignant")
    reviewer.bench.masses().layer.paint((130, 240), 2)
    corrected = reviewer.bench.masses().layer.data == 2
    reviewer.next.native.click()  # at once, with no pause after painting
    assert "lost.png" in press(reviewer, None)
    press(reviewer, "reject")
    assert not viewer.layers

    folder = cohort.with_name("m-review")
    assert [row["id"] for row in read_csv(folder / "rejected.csv")] == ["c"]
    assert command("analyze", folder / "manifest.csv", "--out", folder / "run")[0] == 0
    a, b = read_csv(folder / "run/results.csv")
    assert [(r["review"], r["label"], r["site"]) for r in (a, b)] == [
        ("accepted", "benign", "x"),
        ("corrected", "malignant", "y"),
    ]
    assert float(b["p_malignant"]) == expected(scan, corrected)

    reviewer.open_cohort(cohort)
    press(reviewer, None)
    press(reviewer, "next")
    assert np.array_equal(reviewer.bench.masses().layer.data == 2, corrected)
    assert "(3 reviewed)" in reviewer.position.value


def test_a_results_folder_in_order_of_doubt_and_probability(reviewer, cohort, press, command):
    command("analyze", cohort, "--out", cohort.with_name("run"))
    reviewer.open_cohort(cohort.with_name("run"))
    press(reviewer, None)
    reviewer.order.value = "most doubtful"
    press(reviewer, None)
    assert ": c" in reviewer.position.value
    reviewer.order.value = "highest probability"
    press(reviewer, None)
    rows = [row for row in read_csv(cohort.with_name("run") / "results.csv") if row["p_malignant"]]
    assert (
        f"): {max(rows, key=lambda row: float(row['p_malignant']))['id']}"
        in reviewer.position.value
    )
    assert not (cohort.with_name("run") / "review/manifest.csv").exists()  # looking changes nothing
