import numpy as np
import pytest

import mammoshape as ms
from mammoshape.io.manifest import read_manifest

from drawing import dice, disc, ellipse_curve, flower_curve, picture, raster, rotated

METHODS = ["auto", "polar", "sobel"]
SHAPES = {
    "disc": raster(ellipse_curve(40, 40), margin=60),
    "oval": raster(rotated(ellipse_curve(60, 35), 0.5), margin=60),
    "lobed": raster(flower_curve(5, 50, 0.15), margin=60),
}


def loose_box(mask, slack=12):
    return ms.Mass.from_mask(mask).box.grown(slack, slack)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", SHAPES)
def test_finds_a_clear_mass(method, name):
    truth = SHAPES[name]
    mask = ms.segment(picture(truth), loose_box(truth), method).to_mask()
    assert mask.dtype == bool
    assert dice(mask, truth) > 0.96


@pytest.mark.parametrize("method", METHODS)
def test_gain_offset_and_type_do_not_matter(method):
    pixels, box = picture(SHAPES["lobed"]), loose_box(SHAPES["lobed"])
    expected = ms.segment(pixels, box, method).to_mask()
    for twin in (pixels * 16, pixels / 4095 - 3, pixels.astype(np.int64) + 10**9):
        assert dice(ms.segment(twin, box, method).to_mask(), expected) > 0.999


@pytest.mark.parametrize("method", METHODS)
def test_a_mass_five_pixels_across(method):
    truth = disc(2.6)
    found = ms.segment(picture(truth, blur=0.4), loose_box(truth, 1), method)
    assert dice(found.to_mask(), truth) > 0.8


def test_a_box_partly_off_the_image_is_cut_to_it():
    truth = disc(30, (100, 100), (35, 35))
    mass = ms.segment(picture(truth), ms.Box(-8, -8, 75, 75))
    assert dice(mass.to_mask(), truth) > 0.95
    assert "partly off" in mass.warnings[0]


@pytest.mark.parametrize(
    ("pixels", "corners", "message"),
    [
        (picture(disc(20)), (10, 10, 13, 40), "under 4 pixels"),
        (picture(disc(20)), (70, 10, 99, 40), "off the image"),
        (picture(disc(20)), (-50, -50, -10, -10), "off the image"),
        (picture(disc(20)), (40, 10, 10, 40), "reversed"),
        (np.full((60, 60), 7), (10, 10, 40, 40), "constant grey"),
        (np.where(disc(20), np.nan, 1), (5, 5, 50, 50), "not numbers"),
        (np.zeros((9, 60, 60)), (10, 10, 40, 40), "3D"),
        (np.arange(60 * 60 * 3).reshape(60, 60, 3), (10, 10, 40, 40), "colour"),
    ],
)
def test_bad_input_is_named(pixels, corners, message):
    with pytest.raises(ms.InputError, match=message):
        ms.segment(pixels, ms.Box(*corners))


@pytest.mark.parametrize(("method", "floor"), [("sobel", 0.76), ("polar", 0.86)])
def test_overlap_on_mias(data, method, floor):
    boxes, outlines = (read_manifest(data / "mias" / f"{x}.csv") for x in ("boxes", "outlines"))
    scores = [
        dice(
            ms.segment(ms.read_image(case.image), case.box, method).to_mask(),
            ms.read_mask(truth.mask).to_mask(),
        )
        for case, truth in zip(boxes, outlines, strict=True)
    ]
    assert np.mean(scores) > floor
