import numpy as np
import pytest
from napari.layers import Labels
from qtpy.QtCore import Qt

import mammoshape as ms

from drawing import corners, dice

FIRST, SECOND = ms.Box(32, 22, 108, 98), ms.Box(158, 85, 248, 176)


@pytest.fixture
def boxes(segmenter, image, press):
    press(segmenter, "new_boxes")
    segmenter.boxes.value.add_rectangles([corners(FIRST), corners(SECOND)])
    return segmenter.boxes.value


def labels_in(viewer):
    (layer,) = [layer for layer in viewer.layers if isinstance(layer, Labels)]
    return layer


def test_new_boxes_are_see_through_and_ready(viewer, segmenter, image, press):
    press(segmenter, "new_boxes")
    boxes = viewer.layers.selection.active
    assert boxes.mode == "add_rectangle"
    boxes.add_rectangles(corners(FIRST))
    assert boxes.face_color[0, 3] == 0
    assert (boxes.units, list(boxes.scale)) == (image.units, [0.1, 0.1])


@pytest.mark.parametrize("method", ["auto", "sobel"])
def test_labels_equal_the_api(viewer, segmenter, image, boxes, press, method):
    segmenter.choice.method.value = method
    assert press(segmenter) == "Outlined 2 masses."
    for label, box in enumerate((FIRST, SECOND), 1):
        expected = ms.segment(image.data, box, method).to_mask()
        assert np.array_equal(labels_in(viewer).data == label, expected)


def test_ellipses_and_polygons(viewer, segmenter, image, truth, press):
    press(segmenter, "new_boxes")
    boxes = segmenter.boxes.value
    boxes.add_ellipses(corners(FIRST))
    boxes.add_lines([[0, 0], [50, 50]])
    boxes.add_polygons(np.array([[85, 158], [85, 248], [140, 248], [176, 158]]))
    assert press(segmenter) == "Outlined 2 masses."
    labels = labels_in(viewer).data
    assert dice(labels == 1, truth == 1) > 0.95
    assert dice(labels == 2, truth == 2) > 0.85
    assert (truth[160:, 205:] == 2).any()
    assert not labels[160:, 205:].any()


def test_scale_translate_and_units(viewer, segmenter, image, press):
    image.scale, image.translate = (0.1, 0.2), (5, -3)
    micrometres = (corners(FIRST) * (0.1, 0.2) + (5, -3)) * 1000
    viewer.add_shapes((micrometres - 40) / 2, scale=(2, 2), translate=(40, 40), units=("um", "um"))
    press(segmenter)
    labels = labels_in(viewer)
    expected = ms.segment(ms.Mammogram(image.data, (0.1, 0.2)), FIRST)
    assert np.array_equal(labels.data == 1, expected.to_mask())
    assert (list(labels.scale), list(labels.translate)) == ([0.1, 0.2], [5, -3])
    image.scale, image.units = (70, 70), ("um", "um")
    assert (list(labels.scale), labels.units) == ([70, 70], image.units)


def test_a_box_partly_off_the_image(viewer, segmenter, image, press):
    press(segmenter, "new_boxes")
    segmenter.boxes.value.add_rectangles(corners(box := ms.Box(32, -10, 108, 98)))
    press(segmenter)
    assert np.array_equal(labels_in(viewer).data == 1, ms.segment(image.data, box).to_mask())


def test_running_again_keeps_corrections_and_numbers(viewer, segmenter, image, boxes, press):
    press(segmenter)
    labels = labels_in(viewer)
    labels.name = "renamed"
    labels.paint((60, 100), 1)
    labels.paint((180, 20), 3)
    corrected = labels.data.copy()

    segmenter.choice.method.value = "sobel"
    assert "corrections to mass 1" in press(segmenter)
    assert labels_in(viewer) is labels
    assert np.array_equal(np.isin(labels.data, (1, 3)), np.isin(corrected, (1, 3)))
    assert np.array_equal(labels.data == 2, ms.segment(image.data, SECOND, "sobel").to_mask())

    labels.undo()
    press(segmenter, None)
    assert np.array_equal(labels.data, corrected)
    assert "mass 1." in press(segmenter)  # undoing a run is no correction to mass 2

    boxes.data = [corners(SECOND.grown(2, 2))]
    press(segmenter)
    assert set(np.unique(labels.data)) == {0, 1, 2, 3}


def test_deleting_a_box_removes_its_mass_and_frees_no_number(viewer, segmenter, boxes, press):
    press(segmenter)
    boxes.data = boxes.data[1:]
    press(segmenter)
    assert set(np.unique(labels_in(viewer).data)) == {0, 2}
    boxes.add_rectangles(corners(FIRST))
    press(segmenter)
    assert set(np.unique(labels_in(viewer).data)) == {0, 2, 3}


def test_one_bad_box_does_not_stop_the_others(segmenter, boxes, press):
    boxes.add_rectangles(corners(ms.Box(5, 5, 7, 7)))
    assert (
        press(segmenter) == "Outlined 2 masses.\nBox 3: The box 5,5,7,7 is under 4 pixels a side."
    )


NOISE = np.random.default_rng(0).integers(0, 255, (120, 120, 3), np.uint8)


@pytest.mark.parametrize(
    ("pixels", "box", "message"),
    [
        (NOISE[..., 0], None, "no rectangle"),
        (NOISE[..., 0], ms.Box(5, 5, 8, 50), "under 4 pixels"),
        (NOISE[..., 0], ms.Box(300, 300, 350, 350), "off the image"),
        (np.ones((120, 120)), FIRST, "constant grey"),
        (NOISE, FIRST, "colour image"),
        (NOISE.T, FIRST, "3D"),
    ],
)
def test_bad_input_changes_nothing(viewer, segmenter, press, pixels, box, message):
    viewer.add_image(pixels)
    viewer.add_shapes(box and corners(box), ndim=None if box else 2)
    assert message in press(segmenter)
    assert len(viewer.layers) == 2


@pytest.mark.parametrize("frames", [[2, 2, 2, 2], [-1, -1, -1, -1], [0, 0, 1, 1]])
def test_a_box_must_lie_on_one_slice_of_a_stack(viewer, segmenter, press, frames):
    viewer.add_image(np.stack([NOISE[..., 0]] * 2))
    viewer.add_shapes(np.c_[frames, corners(FIRST)], shape_type="polygon")
    assert "does not lie on one slice" in press(segmenter)


def test_missing_and_deleted_layers(viewer, segmenter, image, boxes, press):
    segmenter.run.native.click()
    viewer.layers.remove(image)
    assert press(segmenter, None) == "The image was closed, so nothing was changed."
    assert segmenter.status.native.textFormat() == Qt.TextFormat.PlainText
    assert list(viewer.layers) == [boxes]
    assert press(segmenter) == "Open a mammogram first."


def test_tighter_and_looser_are_undoable_corrections(viewer, segmenter, boxes, press):
    tools = segmenter.tools
    tools.looser.native.click()
    assert "Outline a mass first" in press(segmenter, None)
    press(segmenter)
    labels = labels_in(viewer)
    labels.selected_label, before = 2, labels.data.copy()
    for _ in range(3):  # quickly, so that they queue
        tools.looser.native.click()
    press(segmenter, None)
    areas = [(labels.data == 2).sum()]
    assert np.array_equal(labels.data == 1, before == 1)
    assert "corrections to mass 2" in press(segmenter)
    for _ in range(3):
        tools.undo.native.click()
        assert press(segmenter, None) == ""
        areas.append((labels.data == 2).sum())
    assert (np.diff(areas) < 0).all()
    assert np.array_equal(labels.data, before)
    tools.tighter.native.click()
    press(segmenter, None)
    assert (labels.data == 2).sum() < areas[-1]


def test_a_box_without_a_mass_is_marked_in_the_table(viewer, segmenter, classifier, boxes, press):
    boxes.add_rectangles(corners(ms.Box(20, 125, 90, 190)))
    assert "Mass 3: There is no region like a mass" in press(segmenter)
    press(classifier)
    row = labels_in(viewer).features.iloc[2]
    assert row["prediction"] == "not assessable"
    assert "no region like a mass" in row["warning"]
