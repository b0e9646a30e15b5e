"""The compiled image operations, against the libraries that they stand in for."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx
from scipy import ndimage
from skimage.morphology import disk

import mammoshape as ms
from mammoshape import imaging
from mammoshape.features import subject_of
from mammoshape.features.closing import closing

from drawing import raster, star_curve

SHAPES = st.tuples(st.integers(2, 40), st.integers(2, 40))


@given(SHAPES, SHAPES, st.sampled_from(["u1", "u2", ">i2", "f2", "f4", "f8"]))
def test_resizing_to_the_unit_range_averages_as_opencv_does(before, after, dtype):
    pixels = np.random.default_rng(0).integers(20, 200, before).astype(dtype)[:, ::-1]
    grey = (pixels.astype(float) - pixels.min()) / np.ptp(pixels.astype(float))
    smaller = cv2.resize(grey, np.minimum(before, after)[::-1], interpolation=cv2.INTER_AREA)
    # OpenCV leaves out a pixel that a cell covers by less than a thousandth.
    expected = approx(cv2.resize(smaller, after[::-1]), abs=1e-3)
    assert imaging.resized_to_unit_range(pixels, after) == expected


@pytest.mark.parametrize("gain", [1e-60, 1e60])
def test_resizing_takes_greys_that_float32_cannot_hold(gain):
    pixels = np.array([[0, 2, 4, 4], [0, 2, 4, 4]]) * gain
    assert imaging.resized_to_unit_range(pixels, (1, 2)).tolist() == [[0.25, 1]]


@given(SHAPES)
def test_the_gradient_is_scipys_sobel(shape):
    pixels = np.random.default_rng(0).random(shape, np.float32)
    for axis, ours in enumerate(imaging.gradient(pixels)):
        assert ours == approx(ndimage.sobel(pixels, axis, mode="nearest") / 8, abs=1e-6)


@given(arrays(bool, SHAPES).filter(lambda mask: mask.any() and not mask.all()))
def test_the_signed_distance_is_scipys(mask):
    within, without = (ndimage.distance_transform_edt(side) for side in (mask, ~mask))
    exact = np.where(mask, 0.5 - within, without - 0.5)
    # A 5 x 5 chamfer is within 2% between pixel centres, and the border is half a pixel nearer.
    assert imaging.signed_distance(mask) == approx(exact, rel=0.03)


@pytest.mark.parametrize("extent", [(24, 48), (96, 192)])
def test_a_framed_ramp_has_the_values_of_its_cells_centres(extent):
    rows, columns = np.mgrid[:300, :400] + 0.5
    centre, cells = np.array([140.3, 210.6]), (np.arange(48) + 0.5) / 48 - 0.5
    for axis, ramp in enumerate((rows, columns)):
        square = imaging.framed(ramp, centre, np.array(extent), 48)
        # The window reaches two pixels past the whole pixels of the frame, and spans 0 to 1.
        low = np.floor(centre[axis] - extent[axis] / 2) - 1.5
        high = np.ceil(centre[axis] + extent[axis] / 2) + 1.5
        places = low + square.mean(axis=1 - axis) * (high - low)
        # In pixels. OpenCV's cubic kernel bends a ramp by a twentieth of a step, here up to 4.
        # At the two ends it reaches past the window.
        assert places[1:-1] == approx(centre[axis] + cells[1:-1] * extent[axis], abs=0.25)
        assert places.mean() == approx(centre[axis], abs=0.1)


@pytest.mark.parametrize("tips", [3, 7, 16])
def test_the_closing_is_scipys(tips):
    subject = subject_of(None, mask := raster(star_curve(tips, 150, 60)))
    _, inside, closed = closing(subject)
    expected = ndimage.binary_closing(inside, disk(16))
    assert np.array_equal(closed, expected)
    assert ms.measure(None, mask)["closing_ratio"] == inside.sum() / expected.sum()
