"""What a radiologist writes down, on shapes whose measures are known."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mammoshape as ms
from mammoshape.mammogram import Tags

from drawing import disc, ellipse_curve, picture, raster, rotated

SHAPE, NIPPLE = (440, 360), (220, 240)  # half an ellipse, at 0.5 mm
SKIN_MM = 3  # the breast is found on 2 mm cells, each of them blurred


def described(image, mask, **options):
    return ms.analyze(image, mask, None, features="region", **options).describe()


@given(st.floats(30, 60), st.floats(0.3, 0.8), st.floats(0, math.pi), st.floats(0.6, 1.6))
def test_the_axes_of_an_ellipse_in_any_pose(radius, ratio, angle, aspect):
    mask = raster(rotated(ellipse_curve(radius, ratio * radius), angle), (aspect, 1))
    found = described(None, mask, spacing=(0.1 * aspect, 0.1))
    # Within one pixel. The width is also taken across a long axis that the pixels turn a little.
    assert found.long_axis == pytest.approx(0.2 * radius, abs=0.16)
    assert found.short_axis == pytest.approx(0.2 * radius * ratio, abs=0.16, rel=0.03)
    assert found.mean_diameter == pytest.approx(0.2 * radius * math.sqrt(ratio), abs=0.16)


def breast_with(row, column, **tags):
    y, x = np.ogrid[: SHAPE[0], : SHAPE[1]]
    inside, mask = (
        np.hypot((y - NIPPLE[0]) / 170, x / NIPPLE[1]) < 1,
        disc(14, SHAPE, (row, column)),
    )
    pixels = picture(inside + 0.5 * mask, noise=0.01)
    return ms.Mammogram(pixels, (0.5, 0.5), tags=Tags(**tags)), mask


@pytest.mark.parametrize(
    ("row", "column", "half", "depth"),
    [
        (160, 120, "outer", "middle"),
        (300, 40, "inner", "posterior"),
        (225, 195, "central", "anterior"),
    ],
)
@pytest.mark.parametrize("side", "LR")
def test_the_place_on_a_cc_view(row, column, half, depth, side):
    image, mask = breast_with(row, column, side=side, projection="CC")
    if side == "R":
        image, mask = replace(image, pixels=image.pixels[:, ::-1]), mask[:, ::-1]
    found = described(image, mask).row()
    distance = 0.5 * math.dist((row, column), NIPPLE)
    assert found["nipple_distance_mm"] == pytest.approx(distance, abs=SKIN_MM)
    assert (found["estimated_quadrant"], found["estimated_depth"]) == (half, depth)


def test_the_place_on_oblong_pixels_and_without_a_spacing():
    image, mask = breast_with(160, 80, side="L", projection="CC")
    doubled = replace(image, pixels=image.pixels.repeat(2, axis=0), spacing=(0.25, 0.5))
    position = described(doubled, mask.repeat(2, axis=0)).position
    assert (position.behind, position.above) == pytest.approx((80, 30), abs=SKIN_MM)
    assert position.length == pytest.approx(120, abs=SKIN_MM)
    found = described(replace(image, spacing=None), mask).row()
    assert found["nipple_distance_px"] == pytest.approx(math.hypot(160, 60), abs=SKIN_MM / 0.5)


@pytest.mark.parametrize("is_upside_down", [False, True])
def test_on_an_mlo_view_the_nipple_points_20_degrees_down(is_upside_down):
    image, mask = breast_with(160, 120, projection="MLO", downward="H" if is_upside_down else "F")
    if is_upside_down:
        image, mask = replace(image, pixels=image.pixels[::-1]), mask[::-1]
    sin, cos = math.sin(math.radians(20)), math.cos(math.radians(20))
    # The point of the ellipse that lies furthest in that direction, from its centre, in mm.
    nipple = np.array([85**2 * sin, 120**2 * cos]) / math.hypot(85 * sin, 120 * cos)
    down, across = nipple - (-30, 60)
    behind, towards_head = down * sin + across * cos, down * cos - across * sin
    expected = behind, -towards_head if is_upside_down else towards_head
    position = described(image, mask).position
    assert (position.behind, position.above) == pytest.approx(expected, abs=SKIN_MM)
    assert position.half == "upper"


@pytest.mark.parametrize(
    ("tags", "half"),
    [
        ({"side": "L", "projection": "CC", "downward": "L"}, "inner"),
        ({"side": "R", "projection": "CC", "downward": "L"}, "outer"),
        ({"side": "R", "projection": "CC"}, None),  # mirrored or turned over
        ({"projection": "CC"}, None),
        ({"projection": "ML"}, "upper"),
        ({"projection": "ML", "downward": "H"}, "lower"),
    ],
)
def test_the_quadrant_only_where_the_view_tells_it(tags, half):
    assert described(*breast_with(150, 120, **tags)).row().get("estimated_quadrant") == half


def test_no_place_on_a_crop_or_a_spot_view(sample):
    assert described(*breast_with(160, 120, modifier="spot")).position is None
    window = sample.boxes["round"].grown(200, 200).slices
    crop = ms.Mammogram(sample.image.pixels[window], sample.image.spacing)
    assert described(crop, sample.masses["round"].to_mask()[window]).position is None


@pytest.mark.parametrize("level", [0.2, 0.5, 0.95])
def test_density_is_a_rank_among_the_tissue_around(level):
    mask = disc(20, (160, 160))
    pixels = np.where(mask, level, np.random.default_rng(0).random(mask.shape))
    ranks = [described(pixels**gamma, mask).density_rank for gamma in (1, 3)]
    assert ranks == pytest.approx([level] * 2, abs=0.02)  # a random sample of 8,000 pixels


def test_words_of_the_fifth_edition_beside_the_earlier_ones(sample):
    findings = {kind: ms.analyze(sample.image, box) for kind, box in sample.boxes.items()}
    words = {kind: (x.describe().shape, x.describe().margin) for kind, x in findings.items()}
    assert words["spiculated"] == ("irregular", "spiculated")
    assert words["lobulated"] == ("oval", "circumscribed")
    assert findings["lobulated"].row()["suggested_shape"].startswith("lobulated")
    assert "irregular, spiculated, high density" in str(findings["spiculated"].describe())


def test_what_is_no_mass_gets_no_words(sample):
    found = ms.analyze(sample.image, ms.Box(60, 630, 195, 765)).describe()
    assert (found.shape, found.margin, found.density) == ("", "", "")
