"""Boxes, points and masks: which pixels each means."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

import mammoshape as ms
from mammoshape.mass import masses_by_label
from mammoshape.prompts import bounds, drawn_prompt

from drawing import disc, picture, save


@pytest.mark.parametrize("scale", [True, np.uint8(1), np.uint8(255), np.int64(7), 1.0])
def test_any_one_value_marks_the_mass(scale):
    assert np.array_equal(ms.Mass.from_mask(disc(12) * scale).to_mask(), disc(12))


def test_mask_files(tmp_path):
    mask = disc(40)
    Image.fromarray(mask).save(tmp_path / "bits.png")
    Image.fromarray(mask * np.uint8(255)).save(tmp_path / "ringing.jpg", quality=60)
    coloured = Image.fromarray(mask * np.uint8(1)).convert("P")
    coloured.putpalette([0, 0, 0, 200, 0, 0])
    coloured.save(tmp_path / "palette.png")
    save(tmp_path / "ones.tif", mask * np.uint8(1))
    for path in tmp_path.iterdir():
        assert np.array_equal(ms.read_mask(path).to_mask(), mask), path.name


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (np.zeros((9, 9)), "empty"),
        (disc(9) * 1 + disc(4, (39, 39)), "several labels"),
        (picture(disc(9)), "grey levels"),
        (np.ones((9, 9, 9), bool), "3D"),
    ],
)
def test_what_is_not_one_mask_is_refused(mask, message):
    with pytest.raises(ms.InputError, match=message):
        ms.measure(None, mask)


def test_a_mask_of_another_size_names_both():
    with pytest.raises(ms.InputError, match=r"39 x 39.*50 x 60"):
        ms.measure(np.zeros((50, 60)), disc(9))


def test_holes_and_specks_are_ignored_with_a_warning():
    whole = disc(30)
    holed, specked = whole & ~disc(8, whole.shape), whole.copy()
    specked[1:3, 1:3] = True
    for mask, word in ((holed, "holes"), (specked, "specks")):
        row = ms.measure(None, mask)
        assert row == pytest.approx(ms.measure(None, whole))
        assert word in row.warnings[0]


@pytest.mark.parametrize(
    ("mask", "reason"),
    [
        (np.hstack([disc(10), disc(10)]), "2 pieces"),
        (np.pad([[True]], 3), "point or a line"),
        (np.pad(np.ones((1, 30), bool), 3), "point or a line"),
        (np.eye(30, dtype=bool), "point or a line"),
    ],
)
def test_masks_without_one_outline_get_a_reason(mask, reason):
    row = ms.measure(picture(mask), mask, "paper,margin")
    assert all(map(math.isnan, row.values()))
    assert all(reason in why for why in row.reasons.values())


def test_a_mass_cut_by_the_edge_is_measured_as_it_shows():
    half = disc(120, (261, 140), (130, -0.5))
    row = ms.measure(picture(half), half)
    half_disc = 2 * math.pi**2 / (math.pi + 2) ** 2
    assert row["circularity"] == pytest.approx(half_disc, abs=0.01)  # smoothing rounds its corners
    assert "edge" in row.warnings[0]


@given(
    arrays(
        np.int64, st.tuples(*[st.integers(1, 9)] * 2), elements=st.sampled_from([0, 1, 2, 2**40])
    )
)
def test_a_label_image_splits_into_its_masses(labels):
    masses = masses_by_label(labels)
    assert set(masses) == set(np.unique(labels)) - {0}
    for label, mass in masses.items():
        assert np.array_equal(mass.to_mask(), labels == label)
        assert mass.box == ms.Mass.from_mask(labels == label).box


def test_the_geometry_of_a_box():
    box = ms.Box(x0=10, y0=20, x1=14, y1=30)
    rows, columns = np.indices((40, 50))[:, *box.slices]
    assert rows.shape == box.shape == (10, 4)
    assert box.centre == (columns.mean(), rows.mean())
    assert box.grown(rows=1, columns=3) == ms.Box(7, 19, 17, 31)
    assert box.loosened(np.array([0.25, 0.2, 1, 0.5])) == ms.Box(9, 18, 18, 35)
    assert box.clipped((25, 12)) == ms.Box(10, 20, 12, 25)


def test_halves_round_up_so_that_a_box_keeps_its_size():
    assert ms.Box(0.5, -1.5, 3.5, 2.5) == ms.Box(1, -1, 4, 3)


@pytest.mark.parametrize("x", [9.4, 9.6, 13.4, 13.6])
@pytest.mark.parametrize("y", [19.4, 19.6, 29.4, 29.6])
def test_a_point_lies_in_the_pixel_with_the_nearest_centre(x, y):
    column, row = round(x), round(y)
    assert bounds(ms.Point(x, y)) == ms.Box(column, row, column + 1, row + 1)
    assert ms.Box(10, 20, 14, 30).holds(x, y) == (column in range(10, 14) and row in range(20, 30))


def test_a_drawn_shape_takes_the_pixels_whose_centres_it_spans():
    corners = np.array([(19.2, 9.7), (19.2, 13.9), (29.1, 13.9), (29.1, 9.7)])  # (row, column)
    for kind in ("rectangle", "ellipse", "polygon"):
        assert bounds(drawn_prompt(kind, corners)) == ms.Box(10, 20, 14, 30)


@pytest.mark.parametrize(
    ("top", "left", "touches"),
    [(0, 9, True), (9, 0, True), (25, 9, True), (9, 45, True), (1, 1, False), (24, 25, False)],
)
def test_which_masses_touch_the_edge(top, left, touches):
    mask = np.zeros((30, 50), bool)
    mask[top : top + 5, left : left + 5] = True
    assert ms.Mass.from_mask(mask).touches_edge == touches
