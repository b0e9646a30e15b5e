import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

import mammoshape as ms
from mammoshape.mass import masses_by_label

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
    assert row["circularity"] == pytest.approx(2 * math.pi**2 / (math.pi + 2) ** 2, abs=0.01)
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
