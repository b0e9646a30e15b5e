"""Against analytic shapes and Shapely.

Tolerances allow for drawing a curve on pixels, which moves it by up to half a pixel. That is why
they shrink as the radius grows, and reach 3% where a star's tips are narrower than a pixel.
"""

import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx
from scipy.special import ellipe

import mammoshape as ms

from drawing import blobs, disc, ellipse_curve, flower_curve, raster, rotated, star_curve

XRDM = ["xrdm_sdev", "xrdm_roughness", "xrdm_area_ratio"]
REGION = ["circularity", "iec", "nrv"]


def test_sets_have_their_published_columns():
    def columns(name):
        return list(ms.measure(None, disc(20), name))

    assert columns("region") == REGION
    assert columns("xrdm") == XRDM
    assert columns("boundary") == [*XRDM, "index_angle", "convexity"]
    assert columns("paper") == columns("region") + columns("boundary")
    assert columns("rdm") == ["rdm_sdev", "rdm_roughness", "rdm_area_ratio"]
    assert columns("iec, CIRCULARITY") == ["circularity", "iec"]
    with pytest.raises(ms.InputError, match=r"'papre'.*paper"):
        columns("papre")


@pytest.mark.parametrize("radius", [4, 10, 40, 165, 900])
def test_disc(radius):
    row = ms.measure(None, disc(radius), spacing=0.1)
    assert row["circularity"] == approx(1, abs=0.015)
    assert row["iec"] == approx(1, abs=0.005 + 0.5 / radius)
    assert row["nrv"] == approx(0, abs=0.002)
    assert row["convexity"] == approx(1, abs=0.003)
    assert [row[name] for name in (*XRDM, "lobe_count", "index_angle")] == [0, 0, 0, 0, 1]
    assert row["rdm_sdev"] == approx(0, abs=0.2 / radius)
    assert row["area_mm2"] == approx(math.pi * (radius / 10) ** 2, rel=0.2 / radius)
    assert row["perimeter_mm"] == approx(2 * math.pi * radius / 10, rel=0.004 + 0.1 / radius)
    assert row["max_diameter_mm"] == approx(radius / 5, abs=0.1)


@pytest.mark.parametrize("angle", [0, 0.4])
def test_ellipse(angle):
    a, b = 200, 100
    row = ms.measure(None, raster(rotated(ellipse_curve(a, b), angle)))
    perimeter = 4 * a * ellipe(1 - (b / a) ** 2)
    assert row["circularity"] == approx(4 * math.pi**2 * a * b / perimeter**2, abs=0.006)
    assert row["iec"] == approx(b / a, abs=0.005)
    assert row["max_diameter_px"] == approx(2 * a, abs=1)
    assert (row["lobe_count"], row["index_angle"]) == (2, 1)
    # d is 1, 1/2, 1, 1/2 at the four extrema.
    assert [row[name] for name in XRDM] == approx([0.25, 0.5, 1 / 6], abs=0.005)

    points = ellipse_curve(a, b)
    arc = np.linalg.norm(np.roll(points, -1, 0) - np.roll(points, 1, 0), axis=1)
    d = np.linalg.norm(points, axis=1) / a
    mean = np.average(d, weights=arc)
    assert row["rdm_sdev"] == approx(np.average((d - mean) ** 2, weights=arc) ** 0.5, rel=0.01)
    excess = np.average(np.maximum(d - mean, 0), weights=arc)
    assert row["rdm_area_ratio"] == approx(excess / mean, rel=0.01)
    assert row["rdm_roughness"] == approx(4 * 0.5 / 256, rel=0.03)


@pytest.mark.parametrize(("tips", "inner"), [(5, 250), (8, 300), (12, 200)])
def test_star(tips, inner):
    outer, half = 600, math.pi / tips
    row = ms.measure(None, raster(rotated(star_curve(tips, outer, inner), 0.2)))
    side = math.sqrt(outer**2 + inner**2 - 2 * outer * inner * math.cos(half))
    area, perimeter = tips * outer * inner * math.sin(half), 2 * tips * side
    hull_area = tips * outer**2 * math.sin(2 * half) / 2
    hull_perimeter = 2 * tips * outer * math.sin(half)
    tip_angle = 2 * math.asin(inner * math.sin(half) / side)
    ratio = inner / outer
    expected = {
        "circularity": 4 * math.pi * area / perimeter**2,
        "iec": ratio,
        "nrv": (hull_area - area) / hull_perimeter / math.sqrt(area / math.pi),
        "nrv_px": (hull_area - area) / hull_perimeter,
        "max_diameter_px": 2 * outer * math.sin(half * (tips // 2)),
        "xrdm_sdev": (1 - ratio) / 2,
        "xrdm_roughness": 1 - ratio,
        "xrdm_area_ratio": (1 - ratio) / (2 * (1 + ratio)),
        "index_angle": tip_angle / (math.pi - 2 * half),
        "convexity": hull_perimeter / perimeter,
        "lobe_count": tips,
    }
    assert {name: row[name] for name in expected} == approx(expected, rel=0.03)


def test_shallow_lobes_give_an_index_angle_just_over_one():
    row = ms.measure(None, raster(flower_curve(5, 300, 0.015)))
    assert row["index_angle"] == approx((5 - 1) / (5 - 2), abs=0.06)
    assert ms.measure(None, raster(flower_curve(5, 300, 0.006)))["lobe_count"] == 0


def shape_of(mask, **options):
    return ms.measure(None, mask, "paper,rdm", **options)


@given(blobs(), st.integers(0, 40), st.integers(0, 40), st.integers(0, 3), st.booleans())
def test_shifts_quarter_turns_and_mirrors_change_nothing(points, down, across, turns, mirror):
    mask = raster(points)
    moved = np.rot90(np.pad(mask, ((down, 0), (across, 0))), turns)[:: -1 if mirror else 1]
    assert shape_of(moved) == approx(shape_of(mask), abs=0.003)


@given(blobs(), st.floats(0, 2 * math.pi), st.floats(0.7, 2.5))
def test_rotation_and_scale_change_little(points, angle, scale):
    posed = shape_of(raster(rotated(points, angle) * scale))
    assert posed == approx(shape_of(raster(points)), rel=0.03, abs=0.004)


@given(blobs(), st.floats(0.5, 1.5), st.floats(0.5, 1.5))
def test_non_square_pixels_give_the_physical_shape(points, height, width):
    squeezed = shape_of(raster(points, (height, width)), spacing=(height, width))
    assert squeezed == approx(shape_of(raster(points)), rel=0.03, abs=0.004)


@given(blobs())
def test_region_features_agree_with_shapely(points):
    polygon, row = shapely.Polygon(points), shape_of(raster(points))
    inscribed = shapely.maximum_inscribed_circle(polygon, 0.01).length
    assert row["iec"] == approx(inscribed / shapely.minimum_bounding_radius(polygon), abs=0.006)
    assert row["convexity"] == approx(polygon.convex_hull.length / polygon.length, abs=0.006)


def test_inscribed_circle_of_a_crescent_is_not_in_its_hollow():
    ring = disc(150) & ~disc(110, (321, 321))
    ring[150:170, 160:] = False
    assert ms.measure(None, ring, "iec")["iec"] == approx(20 / 150, abs=0.005)


@given(arrays(bool, st.tuples(st.integers(1, 12), st.integers(1, 12))).filter(np.any))
def test_any_mask_gives_values_in_range_or_a_reason(mask):
    row = ms.measure(None, mask)
    assert {name for name, value in row.items() if math.isnan(value)} == set(row.reasons)
    assert not any(
        row[name] > 1.001 or row[name] <= 0 for name in ("circularity", "iec", "convexity")
    )


def test_sizes_are_in_pixels_without_a_spacing():
    mask = disc(30)
    row = ms.measure(None, mask)
    assert row["area_px2"] == mask.sum()
    assert not [name for name in row if "_mm" in name]
    image = ms.Mammogram(np.zeros(mask.shape), spacing=(0.1, 0.2))
    assert ms.measure(image, mask)["area_mm2"] == approx(mask.sum() * 0.02)
