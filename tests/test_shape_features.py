"""Against analytic shapes, scikit-image, Shapely and published values.

Tolerances without a comment allow for drawing a curve on pixels, which moves it by up to half a
pixel. The closing is drawn again at a radius of 64, where half a pixel is 1.5% of the area.
"""

import math

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from skimage.measure import regionprops
from skimage.transform import rotate

import mammoshape as ms
from mammoshape.features import subject_of
from mammoshape.features.closing import CLOSING_RADIUS
from mammoshape.features.outline import outline
from mammoshape.features.spicules import TOLERANCES, polygon_models

from drawing import ANGLES, blobs, disc, ellipse_curve, flower_curve, raster, rotated, star_curve

FRACTALS = ["fractal_box_2d", "fractal_box_1d", "fractal_ruler_2d", "fractal_ruler_1d"]


@pytest.mark.parametrize("radius", [8, 40, 300])
def test_disc(radius):
    row = ms.measure(None, disc(radius))
    assert row["fractional_concavity"] == 0
    assert row["fourier_factor"] == approx(0, abs=0.05)
    assert [row["solidity"], row["closing_ratio"]] == approx([1, 1], abs=0.005)
    # The coarsest grid and ruler are a quarter of the disc, which is too coarse for exactly 1.
    assert [row[name] for name in FRACTALS] == approx([1] * 4, abs=0.07 + 0.5 / radius)
    assert row["spiculation_index"] < 0.35


@given(blobs())
def test_agreement_with_scikit_image_and_shapely(points):
    mask = raster(points * (1, 1.3))
    row, (reference,) = ms.measure(None, mask), regionprops(mask.astype(np.uint8))
    assert row["eccentricity"] == approx(reference.eccentricity, abs=0.003)
    assert row["solidity"] == approx(reference.solidity, abs=0.01)
    assert row["max_diameter_px"] == approx(reference.feret_diameter_max, abs=1.5)
    polygon = shapely.Polygon(points[::5] * (1, 1.3))
    reach = CLOSING_RADIUS * math.sqrt(polygon.area / math.pi)
    closed = polygon.buffer(reach).buffer(-reach)
    assert row["closing_ratio"] == approx(polygon.area / closed.area, abs=0.015)


@pytest.mark.parametrize(("tips", "inner"), [(5, 250), (12, 200)])
def test_the_polygon_model_of_a_star_is_the_star(tips, inner):
    outer, half = 600, math.pi / tips
    row = ms.measure(None, raster(rotated(star_curve(tips, outer, inner), 0.2)))
    tip = 2 * math.atan2(inner * math.sin(half), outer - inner * math.cos(half))
    convex, concave = (1 + math.cos(tip)) / 2, (1 + math.cos(tip + 2 * half)) / 2
    assert row["spiculation_index"] == approx(1 + math.cos(tip), abs=0.02)
    assert row["turning_spiculation"] == approx(convex, abs=0.01)
    assert row["turning_convexity"] == approx(1 - (convex + concave) / 2, abs=0.01)


def test_only_a_spicules_narrow_angles_count():
    # One convex polygon is one spicule. This kite's corners are 53, 117, 74 and 117 degrees.
    kite = np.array([(-600, 0), (0, 300), (400, 0), (0, -300)])
    narrow = math.atan(300 / 600) + math.atan(300 / 400)  # the mean of the two under 90
    row = ms.measure(None, raster(rotated(kite, 0.2)))
    assert row["spiculation_index"] == approx(1 + math.cos(narrow), abs=0.02)


@given(blobs())
def test_each_polygon_model_is_shapelys_simplification(points):
    subject = subject_of(None, raster(points))
    curve = outline(subject)
    ring = shapely.LineString([*curve.points, curve.points[0]])
    for share, model in zip(TOLERANCES, polygon_models(subject), strict=True):
        simplified = ring.simplify(share * curve.radius, preserve_topology=False)
        # Shapely may also drop the point that it starts from.
        assert set(map(tuple, model.points[1:])) == set(simplified.coords) - {ring.coords[0]}


def test_a_signature_that_fills_a_band_has_a_dimension_towards_two():
    row = ms.measure(None, raster(flower_curve(40, 250, 0.3)))
    assert row["fractal_box_1d"] > 1.5 > 1.1 > ms.measure(None, disc(90))["fractal_box_1d"]


@pytest.mark.parametrize("angle", [0, 0.05, 0.7])
def test_square(angle):
    row = ms.measure(None, raster(rotated(star_curve(2, 300, 300), angle + math.pi / 4)))
    assert row["fractional_concavity"] == 0  # straight is not concave
    assert row["spiculation_index"] == approx(1, abs=0.02)
    assert row["turning_convexity"] == approx(0.75, abs=0.01)
    # A square's Fourier amplitudes are 1 / k^2 at k = 1, -3, 5, -7, ...
    k = np.arange(1, 128, 2)
    assert row["fourier_factor"] == approx(1 - (k**-3.0).sum() / (k**-2.0).sum(), abs=0.01)


def test_fractional_concavity_of_a_flower():
    r, slope, bend = 1 + 0.2 * np.cos(5 * ANGLES), -np.sin(5 * ANGLES), -5 * np.cos(5 * ANGLES)
    concave = np.average(r**2 + 2 * slope**2 - r * bend < 0, weights=np.hypot(r, slope))
    row = ms.measure(None, raster(flower_curve(5, 200, 0.2)))
    # The outline is smoothed first, and nearly straight parts do not count.
    assert row["fractional_concavity"] == approx(concave, abs=0.04)


def test_the_koch_snowflake_has_its_known_dimension():
    z = np.exp(2j * np.pi * np.arange(3) / 3) * 700
    for _ in range(5):
        third = (np.roll(z, -1) - z) / 3
        z = np.column_stack(
            [z, z + third, z + third * (1 + np.exp(-1j * np.pi / 3)), z + 2 * third]
        )
        z = z.ravel()
    y, x = np.mgrid[-720:720, -720:720]
    row = ms.measure(None, shapely.contains_xy(shapely.Polygon(np.c_[z.real, z.imag]), x, y))
    # Five or six scales only approach the limit.
    assert row["fractal_box_2d"] == approx(math.log(4, 3), abs=0.06)
    assert row["fractal_ruler_2d"] == approx(math.log(4, 3), abs=0.1)
    assert ms.measure(None, raster(ellipse_curve(200, 90)))["fractal_ruler_2d"] == approx(
        1, abs=0.02
    )


@given(blobs(), st.floats(0, 2 * math.pi), st.floats(0.8, 2), st.booleans(), st.floats(0.6, 1.4))
def test_pose_scale_and_pixel_shape_change_little(points, angle, scale, mirror, aspect):
    posed = raster(rotated(points, angle) * scale, (aspect, 1))[:: -1 if mirror else 1]
    rows = ms.measure(None, raster(points), spacing=1), ms.measure(None, posed, spacing=(aspect, 1))
    # Polygon models, rulers and a single grid move in steps, so they are allowed more.
    smooth = ["solidity", "closing_ratio", "fourier_factor", "fractional_concavity", FRACTALS[0]]
    stepped = ["spiculation_index", "turning_spiculation", "turning_convexity", *FRACTALS[1:]]
    for names, tolerance in ((smooth, 0.03), (stepped, 0.16)):
        assert [rows[1][n] for n in names] == approx([rows[0][n] for n in names], abs=tolerance)


@pytest.mark.parametrize("degrees", [0, 33])
def test_traced_outlines_rank_like_their_published_values(data, degrees):
    table = pd.read_csv(data / "contours/outlines.csv")
    masks = (ms.read_mask(data / "contours" / name).to_mask() for name in table["mask"])
    ours = pd.DataFrame([ms.measure(None, rotate(mask, degrees, resize=True)) for mask in masks])
    ours["compactness"] = 1 - ours["circularity"]
    for reference in table.filter(like="ref_"):
        name = reference.removeprefix("ref_")
        # The published code is unknown, and docs/features.md has the measured correlations.
        floor = 0.8 if name == "fractal_box_1d" else 0.9
        assert ours[name].corr(table[reference], method="spearman") >= floor, name
