"""What the reader takes and leaves, and where masks and boxes land."""

import json

import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from pydicom.uid import generate_uid

import mammoshape as ms
from mammoshape.exam.lesions import partners
from mammoshape.exam.study import SUFFIX
from mammoshape.plugin.demo import PLUGIN
from mammoshape.plugin.readers import get_reader

from drawing import corners, dicom, disc, picture, save, save_dicom

BOX = ms.Box(30, 20, 110, 100)


@pytest.fixture
def window(windowless):
    return windowless


@pytest.fixture
def scan(tmp_path, truth):
    return save_dicom(tmp_path / "a.dcm", dicom(picture(truth > 0), PixelSpacing=[0.1, 0.1]))


def labelme(path, *shapes):
    path.write_text(json.dumps({"shapes": [{"label": "mass", **shape} for shape in shapes]}))
    return path


def square(left, top, side):
    return {
        "points": [(left, top), (left + side, top), (left + side, top + side), (left, top + side)]
    }


def test_what_is_not_ours_is_left_to_other_readers(tmp_path):
    save(tmp_path / "photo.png", np.random.default_rng(0).integers(0, 255, (20, 20, 3), "u1"))
    scan = np.random.default_rng(0).integers(0, 900, (3, 4, 30, 30), "u2")
    tifffile.imwrite(tmp_path / "cells.tif", scan, imagej=True, metadata={"axes": "TZYX"})
    for name in ("ct.nii.gz", "ct.nrrd"):
        sitk.WriteImage(sitk.GetImageFromArray(scan[0]), tmp_path / name)
    texts = {
        "map.geojson": '{"type": "FeatureCollection"}',
        "settings.json": "{}",
        "Makefile": "all:",
        "points.csv": "index,axis-0,axis-1\n0,1.5,2.5",
        "notes.txt": "3 masses",
        "page.xml": "<html/>",
        "empty.png": "",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    for path in (*tmp_path.iterdir(), tmp_path / "absent.png"):
        assert get_reader(str(path)) is None, path.name


@pytest.mark.parametrize("name", ["m.png", "m.tif", "red.png", "m.seg.nrrd", "m.nii.gz", "m.zip"])
def test_a_mask_lands_on_the_image(ui, window, scan, truth, name, press):
    mask, path = truth == 1, scan.with_name(name)
    if name == "m.tif":
        tifffile.imwrite(path, mask.astype(np.uint32))
    elif name == "red.png":
        save(path, mask[..., None] * np.uint8([255, 0, 0]))
    else:
        ms.save(ms.analyze(scan, mask), path)
    ui.add("Measure")
    image, labels = ui.open(scan), ui.open(path)
    assert np.array_equal(labels.data > 0, mask)
    assert (labels.scale.tolist(), labels.units) == ([0.1, 0.1], image.units)
    press(ui.measure)
    assert labels.features["area_mm2"].tolist() == [pytest.approx(mask.sum() / 100)]


@pytest.mark.parametrize("polarity", ["MONOCHROME1", "MONOCHROME2"])
def test_a_dicom_file_that_napari_read_gives_the_same_results(
    ui, window, truth, tmp_path, polarity
):
    pixels = picture(truth > 0)
    stored = 4095 - pixels if polarity == "MONOCHROME1" else pixels
    path = save_dicom(tmp_path / "a.dcm", dicom(stored, polarity, PixelSpacing=[0.1, 0.1]))
    (image,) = window.open(path, plugin="napari")
    assert np.array_equal(image.data, stored)
    ui.add("Analyze")
    (row,) = ui.box(BOX).features.to_dict("records")
    expected = ms.analyze(path, BOX)
    assert (row["p_malignant"], row["area_mm2"]) == (
        expected.p_malignant,
        expected.features["area_mm2"],
    )
    assert (np.array_equal(image.data, pixels), image.scale.tolist()) == (True, [0.1, 0.1])


def test_a_second_mammogram_is_no_mask(ui, scans):
    ui.add("Analyze")
    assert [type(ui.open(scan)).__name__ for scan in scans] == ["Image", "Image"]


def test_overlapping_outlines_both_stay_whole(viewer, image, open_in, tmp_path):
    path = labelme(tmp_path / "a.json", square(10, 10, 40), square(20, 20, 10), square(90, 9, 20))
    first, second = open_in(viewer, path)
    assert [np.bincount(x.data.ravel())[1:].tolist() for x in (first, second)] == [
        [1600, 0, 400],
        [0, 100],
    ]


def test_outlines_opened_first_do_not_take_the_next_image(ui, window, scan, truth, press):
    ui.add("Measure")
    ms.save(ms.analyze(None, truth == 1, None), path := scan.with_name("m.seg.nrrd"))
    labels, image = ui.open(path), ui.open(scan)
    press(ui.measure)
    assert "area_mm2" not in labels.features
    ui.measure.image.value = image
    press(ui.measure)
    assert labels.scale.tolist() == [0.1, 0.1]
    assert labels.features["area_mm2"].tolist() == [pytest.approx((truth == 1).sum() / 100)]


def test_a_flat_mask_goes_on_the_slice_on_show(viewer, open_in, tmp_path):
    mask = disc(20, (90, 90))
    open_in(viewer, save_dicom(tmp_path / "a.dcm", dicom(np.stack([picture(mask)] * 5))))
    viewer.dims.set_current_step(0, 3)
    (labels,) = open_in(viewer, save(tmp_path / "m.png", mask))
    assert labels.data.any(axis=(1, 2)).tolist() == [False, False, False, True, False]


def test_boxes_from_a_file_are_outlined_in_analyze(ui, window, scan):
    ui.add("Analyze")
    ui.open(scan)
    box = {"shape_type": "rectangle", "points": [BOX.corners[:2], BOX.corners[2:]]}
    ui.open(labelme(scan.with_name("a.json"), box))
    (row,) = window.layers["Masses"].features.to_dict("records")
    assert row["p_malignant"] == ms.analyze(scan, BOX).p_malignant


@pytest.mark.parametrize("plugin", ["napari", PLUGIN])
def test_saved_shapes_come_back_on_the_image(ui, window, scan, press, plugin):
    ui.add("Segment")
    ui.open(scan)
    press(ui.segment, "new_boxes")
    (boxes := ui.segment.boxes.value).add_rectangles(corners(BOX))
    boxes.save(path := str(scan.with_name("boxes.csv")))
    window.layers.clear()
    ui.open(scan)
    (boxes,) = window.open(path, plugin=plugin)
    assert boxes.scale.tolist() == [0.1, 0.1]
    press(ui.segment)
    assert np.array_equal(window.layers["Masses"].data > 0, ms.segment(scan, BOX).to_mask())


def test_a_seg_opens_on_its_own_stack_only(viewer, open_in, tmp_path):
    mask = disc(20, (90, 90))
    one, other = tmp_path / "a.dcm", tmp_path / "b.dcm"
    for path in (one, other):
        uids = {"StudyInstanceUID": generate_uid(), "SeriesInstanceUID": generate_uid()}
        save_dicom(path, dicom(np.stack([picture(mask)] * 4), PatientID=path.stem, **uids))
    ms.save(ms.analyze(ms.read_image(one, frame=3), mask), seg := tmp_path / "a.seg.dcm")
    open_in(viewer, other)
    with pytest.raises(ms.InputError, match="no outline for this image"):
        open_in(viewer, seg)
    open_in(viewer, one)
    (labels,) = open_in(viewer, seg)
    assert labels.data.sum(axis=(1, 2)).tolist() == [0, 0, 0, mask.sum()]


@pytest.mark.parametrize("widget", ["Analyze", "Review", "Train"])
def test_every_open_button_takes_what_the_reader_does(ui, window, scan, truth, press, widget):
    ui.add(widget)
    bare = scan.rename(scan.with_name("IM0001"))
    for path, name in ((bare, "IM0001"), (save(scan.with_name("m.png"), truth), "m")):
        ui.answer("getOpenFileName", path)
        press(getattr(ui, widget.lower()), "open")
        assert window.layers[name].scale.tolist() == [0.1, 0.1]
    assert np.array_equal(window.layers["m"].data, truth)


def test_a_link_between_images_saved_apart_holds(ui, window, scans, tmp_path):

    ui.add("Analyze")
    for scan in scans:
        ui.open(scan)
        ui.box(BOX)
    workspace = ui.analyze.workspace
    ui.analyze.link.field.value = ui.analyze.link.field.choices[-1]
    ui.settle()
    paths = [tmp_path / f"{name}{SUFFIX}" for name in "ab"]
    for path in paths:
        window.layers[path.stem].save(str(path), plugin=PLUGIN)
    window.layers.clear()
    for path in paths:
        ui.open(path)
    first, second = workspace.views.values()
    ((partner, _),) = partners([first, second], (first.id, first.marks[0].id))
    assert partner is second
