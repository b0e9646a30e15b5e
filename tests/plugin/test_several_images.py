"""Several images and the user's own layers, with several widgets open."""

import numpy as np
import pytest

import mammoshape as ms
from mammoshape.exam.recovery import recoverable
from mammoshape.exam.study import read_study

from drawing import corners, dicom, picture, save_dicom

FIRST, SECOND = ms.Box(32, 22, 108, 98), ms.Box(158, 85, 248, 176)
NAMES = "Segment", "Measure", "Classify", "Train", "Review", "Reading room", "Analyze"


@pytest.fixture
def window(windowless):
    return windowless


def row(labels, number=1):
    return labels.features.set_index("index").loc[number]


def test_a_study_keeps_the_users_own_layers_as_they_are(window, ui, scans, truth, press, tmp_path):
    ui.add(*NAMES)
    ui.open(scans[0])
    ui.box(FIRST)
    window.add_points(
        [[5, 6], [7, 8]], name="calcifications", features={"n": ["x", "y"]}, text="n", size=3
    )
    window.add_shapes(corners(SECOND), name="my notes", edge_color="red")
    window.add_labels(truth * np.uint16(300), name="breast", visible=False)
    window.add_tracks([[0, 0, 1, 1], [0, 1, 2, 2]], name="tracks")
    ui.answer("getSaveFileName", path := tmp_path / "s.mammoshape")
    assert "cannot hold these layers: tracks" in press(ui.analyze, "save")
    window.layers.clear()
    ui.open(path)
    points, notes, breast = (
        window.layers[name] for name in ("calcifications", "my notes", "breast")
    )
    assert (points.data.tolist(), points.text.values.tolist()) == ([[5, 6], [7, 8]], ["x", "y"])
    assert (points.features["n"].tolist(), points.size.tolist()) == (["x", "y"], [3, 3])
    assert (notes.data[0].tolist(), notes.edge_color.tolist()) == (
        corners(SECOND).tolist(),
        [[1, 0, 0, 1]],
    )
    assert (np.array_equal(breast.data, truth * np.uint16(300)), breast.visible) == (True, False)
    assert len(ui.analyze.bench.masses().layer.features) == 1
    assert not recoverable()


def test_with_two_images_everything_lands_on_the_one_in_sight(window, ui, scans, truth, press):
    ui.add(*NAMES)
    first, labels = ui.open(scans[0]), ui.box(SECOND)
    ms.save(found := ms.analyze(first.data, truth == 2), outline := scans[0].with_name("a.zip"))
    traced = ui.open(outline)
    second = ui.open(scans[1])
    assert ui.box(FIRST) is labels

    ui.train.label_controls.patient.value = "B"
    assert "of 'b' is benign" in press(ui.train, "label_controls.benign")
    ui.analyze.image.value = first
    assert ui.train.label_controls.patient.value == ""
    ui.train.label_controls.masses.value = labels
    press(ui.train, "label_controls.malignant")
    assert (row(labels)["label"], row(labels)["image"]) == ("malignant", "a.png")
    assert "patient" not in labels.features
    labels.visible = False
    assert "is hidden" in press(ui.train, "label_controls.benign")

    labels.visible, ui.analyze.image.value = True, second
    assert row(labels)[["label", "patient", "image"]].tolist() == ["benign", "B", "b.png"]
    ui.classify.masses.value = traced
    press(ui.classify)
    assert (row(traced)["p_malignant"], row(traced)["image"]) == (found.p_malignant, "a.png")

    ui.measure.pixel.size.value = 0.07
    press(ui.measure, "pixel.set")
    assert [x.scale[0] for x in (first, labels, traced, second)] == [0.07, 0.07, 0.07, 1]
    assert "area_mm2" in labels.features
    ui.analyze.image.value = second
    assert (labels.scale[0], "area_mm2" in labels.features) == (1, False)


def test_labels_that_fit_two_images_wait_for_the_user(window, ui, scans, truth, press):
    first, _ = (window.add_image(ms.read_image(scan).pixels, name=scan.stem) for scan in scans)
    labels = window.add_labels(truth)
    ui.add("Classify", "Measure")
    assert "fits several images" in press(ui.classify)
    ui.classify.image.value = first
    press(ui.classify)
    assert row(labels)["p_malignant"] == ms.analyze(first.data, truth == 1).p_malignant
    window.layers.remove(first)
    press(ui.classify)
    assert row(labels)["image"] == ""


@pytest.mark.parametrize(
    ("tags", "refusal"),
    [({"PatientID": "2"}, "two patients"), ({"ImageLaterality": "R"}, "two breasts")],
)
def test_same_as_refuses_what_the_headers_rule_out(ui, truth, tmp_path, tags, refusal):
    ui.add("Analyze", "Train")
    for seed, own in enumerate(({}, tags)):
        header = {"PatientID": "1", "ImageLaterality": "L"} | own
        ui.open(
            save_dicom(tmp_path / f"{seed}.dcm", dicom(picture(truth > 0, seed=seed), **header))
        )
        labels = ui.box(FIRST)
    ui.analyze.link.field.native.setCurrentText("mass 1 in 0")
    assert refusal in ui.analyze.status.value
    assert ui.analyze.link.field.current_choice == "no other view"
    assert not {"lesion", "patient"} & set(labels.features)


def test_a_layer_painted_by_hand_keeps_its_undo_and_counts_as_work(window, ui, scans, truth, press):
    ui.add("Analyze", "Measure")
    ui.open(scans[0])
    (first := ui.box(FIRST)).paint((60, 100), 1)
    corrected, _ = first.data.copy(), ui.open(scans[1])
    mine = window.add_labels((truth == 2).astype(np.uint8))
    mine.paint((130, 240), 1)
    press(ui.measure)
    assert len(ui.measure.session.study_keeper.unsaved()) == 2
    mine.undo()
    ui.settle()
    assert row(mine)["area_px2"] == (truth == 2).sum()
    ui.analyze.image.value = window.layers["a"]
    assert np.array_equal(first.data, corrected)


def test_in_a_stack_a_mass_stays_on_its_slice(window, ui, scans, press):
    ui.add("Analyze", "Train")
    window.add_image(np.stack([ms.read_image(scan).pixels for scan in scans]))
    press(ui.analyze, "bench.draw")
    window.layers["Boxes"].add_rectangles(np.c_[[1] * 4, corners(FIRST)])
    ui.settle()
    labels = window.layers["Masses"]
    window.dims.set_point(0, 0)
    before = labels.data.copy()
    labels.paint((0, 60, 70), 1)
    assert "taken back" in press(ui.analyze, None)
    assert np.array_equal(labels.data, before)
    assert "on another slice" in press(ui.train, "label_controls.benign")


def test_an_image_of_another_size_in_the_same_layer_is_another_image(window, ui, scans, press):
    ui.add("Analyze")
    image, _ = ui.open(scans[0]), ui.box(SECOND)
    image.data = image.data[:120, :150]
    assert len(ui.box(FIRST).features) == len(recoverable()) == 1
    ui.answer("getSaveFileName", path := scans[0].with_name("s.mammoshape"))
    press(ui.analyze, "save")
    assert [(v.shape, len(v.marks)) for v in read_study(path).views] == [((120, 150), 1)]


def test_the_image_that_is_dragged_on_top_becomes_the_current_one(window, ui, scans):
    ui.add("Analyze", "Train")
    first, second = (ui.open(scan) for scan in scans)
    first.visible = True
    window.layers.move(window.layers.index(first), len(window.layers))
    ui.settle()
    assert (row(ui.box(FIRST))["image"], second.visible) == ("a.png", False)
