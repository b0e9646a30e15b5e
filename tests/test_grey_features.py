import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx
from scipy import ndimage, stats
from skimage.feature import graycomatrix, graycoprops

import mammoshape as ms
from mammoshape.features.catalogue import BY_COLUMN, SETS

from drawing import ANGLES, curve, disc, picture, raster

FAMILIES = [getattr(ms.texture, name) for name in ("glcm", "glrlm", "glszm", "ngtdm", "ngldm")]
MASK = disc(50, (201, 201))
LEVELS = arrays(np.uint8, st.tuples(*[st.integers(3, 10)] * 2), elements=st.integers(0, 3)).filter(
    np.any
)


def test_the_ibsi_phantom(data):
    phantom = json.loads((data / "ibsi/phantom.json").read_text())
    image, mask = np.array(phantom["image"]), np.array(phantom["mask"])
    ours = ms.texture.intensity_statistics(image, mask)
    for family in FAMILIES:
        ours |= pd.DataFrame(map(family, image, mask, strict=True)).mean().to_dict()
    table = pd.read_csv(data / "ibsi/reference.csv")
    table = table[
        table["aggregation"].isin(["2D, averaged", "2D"]) | table["key"].str.match("stat")
    ]
    # The table's row for small zone emphasis has lost its identifier.
    reference = table.fillna({"ibsi_id": "5QRC"}).set_index("ibsi_id")["value"]
    assert list(ours) == [feature.name for feature in SETS["texture"]]
    for name, value in ours.items():
        identifier = BY_COLUMN[name].meaning.split()[-1].rstrip(".")
        assert float(f"{value:.3g}") == float(reference[identifier]), name


def test_statistics_agree_with_scipy():
    pixels = picture(MASK).astype(np.float32) * 1000  # sums that float32 could not hold
    row, values = ms.measure(pixels, MASK, "stat"), pixels[MASK].astype(float)
    assert row["stat_variance"] == approx(values.var())
    assert row["stat_skewness"] == approx(stats.skew(values))
    assert row["stat_kurtosis"] == approx(stats.kurtosis(values))
    assert row["stat_p90"] == approx(np.percentile(values, 90))
    assert row["stat_energy"] == approx(values @ values, rel=1e-12)


def test_glcm_agrees_with_scikit_image():
    levels = np.random.default_rng(0).integers(1, 9, (30, 40)).cumsum(axis=1) % 12 + 1
    matrix = graycomatrix(levels, [1], np.arange(4) * np.pi / 4, 13, symmetric=True, normed=True)
    ours = ms.texture.glcm(levels)
    names = {"contrast": "contrast", "correlation": "correlation", "ASM": "uniformity"}
    for theirs, name in (names | {"homogeneity": "inverse_difference_moment"}).items():
        assert ours[f"glcm_{name}"] == approx(graycoprops(matrix, theirs).mean())


@given(LEVELS)
def test_zones_and_dependences_agree_with_scipy(levels):
    square, inside = np.ones((3, 3), int), levels > 0
    sizes = np.concatenate(
        [np.bincount(ndimage.label(levels == k, square)[0].ravel())[1:] for k in (1, 2, 3)]
    )
    zones = ms.texture.glszm(levels, inside)
    assert zones["glszm_large_zone_emphasis"] == approx(np.mean(sizes**2))
    assert zones["glszm_zone_percentage"] == approx(len(sizes) / inside.sum())
    alike = sum(
        (levels == k) * ndimage.convolve((levels == k) * 1, square, mode="constant")
        for k in (1, 2, 3)
    )
    dependence = ms.texture.ngldm(levels, inside)["ngldm_high_dependence_emphasis"]
    assert dependence == approx(np.mean(alike[inside] ** 2))


@given(LEVELS)
def test_texture_has_no_favourite_direction(levels):
    for family in FAMILIES:
        for turned in (levels.T, levels[::-1]):
            assert family(turned, turned > 0) == approx(
                family(levels, levels > 0), nan_ok=True, abs=1e-7
            )


def test_runs_of_stripes():
    row = ms.texture.glrlm(np.tile([[1], [2]], (3, 10)))
    assert row["glrlm_long_runs_emphasis"] == approx((100 + 1 + 1 + 1) / 4)
    assert row["glrlm_run_percentage"] == approx((0.1 + 1 + 1 + 1) / 4)


def test_measure_uses_32_bins_over_the_mass_as_given():
    pixels, mask = picture(MASK, blur=15), MASK & ~disc(9, MASK.shape)
    mask[:20, :20] = True
    low, high = pixels[mask].min(), pixels[mask].max()
    levels = np.minimum(32 * (pixels.astype(int) - low) // (high - low) + 1, 32)
    row = ms.measure(pixels, mask, "texture")
    for family in FAMILIES:
        assert family(levels, mask).items() <= row.items()


@pytest.mark.parametrize("levels", [[[0, 1]], [[1.5, 2]], [[1, 5000]], [[[1]]]])
def test_levels_must_be_levels(levels):
    with pytest.raises(ms.InputError, match="Levels must"):
        ms.texture.glcm(np.array(levels))


def test_gain_offset_and_bit_depth_change_nothing(sample):
    pixels, mass = (sample.image.pixels // 16).astype(np.uint8), sample.masses["lobulated"]
    sets = "margin,glcm,glrlm,glszm,ngtdm,ngldm"
    expected = ms.measure(pixels, mass, sets)
    for twin in (
        pixels * np.uint16(257),
        pixels * 0.37 - 50,
        pixels / np.float32(255),
        pixels + 1e9,
    ):
        # Rounding in float32 can put a sample of the margin into the next level.
        assert ms.measure(twin, mass, sets) == approx(expected, rel=1e-3, abs=1e-4)


def test_a_round_bright_mass():
    row = ms.measure(picture(MASK, blur=0.3, noise=0), MASK, "margin")
    assert row["radial_angle"] > 174
    # The nearest pair of samples weighs most, and resampling blurs the step between them.
    assert row["acutance"] == approx(1, abs=0.15)
    assert row["radial_energy_edge_coarse"] > 0.99
    assert row["inward_gradient_edge_coarse"] > 0.99
    # Two greys that fill shares p and 1 - p lie 1 / sqrt(p (1 - p)) standard deviations apart.
    share = 1 / 1.6**2
    assert row["ring_contrast"] == approx((share * (1 - share)) ** -0.5, rel=0.04)
    dark = ms.measure(-1.0 * picture(MASK), MASK, "margin")
    assert dark["radial_angle"] < 6
    assert dark["ring_contrast"] < -1.9


def test_the_bands_of_a_cone_have_its_slope_and_its_greys():
    radii = np.hypot(*(np.mgrid[:401, :401] - 200)) / 100
    row = ms.measure(-radii, radii <= 1, "margin")

    def mean_radius(near, far):
        return 2 / 3 * (far**3 - near**3) / (far**2 - near**2)

    deviation = 1.6 / math.sqrt(18)  # of the radius over a disc, out to the outer band's end
    # The bands are drawn at a radius of 40 pixels, where their limits are within 1%.
    for band in ("inner", "edge", "outer"):
        assert row[f"gradient_strength_{band}_fine"] == approx(1 / deviation, rel=0.01)
    contrast = mean_radius(1.15, 1.6) - mean_radius(0, 1)
    assert row["ring_contrast"] == approx(contrast / deviation, rel=0.01)


def test_the_margin_along_the_images_edge_does_not_count():
    pixels = picture(MASK, blur=0.3, noise=0)
    whole, cut = (ms.measure(pixels[:, x:], MASK[:, x:], "margin") for x in (0, 100))
    # A third of the half's outline lies on the edge. Counted, it would lower acutance by a fifth.
    assert cut["acutance"] == approx(whole["acutance"], rel=0.1)
    assert cut["radial_angle"] > 150


def test_blur_lowers_sharpness():
    rows = [ms.measure(picture(MASK, blur), MASK, "margin") for blur in (0.5, 2, 5, 12)]
    for name in ("acutance", "gradient_strength_edge_fine"):
        assert (np.diff([row[name] for row in rows]) < 0).all(), name


def test_spicules_show_outside_an_outline_that_misses_them():
    y, x = np.mgrid[-100:101, -100:101]
    rays = (np.cos(16 * np.arctan2(y, x)) > 0.7) & (np.hypot(y, x) < 90)
    plain, rayed = (
        ms.measure(picture(MASK) + 500 * extra * ~MASK, MASK, "margin") for extra in (0, rays)
    )
    assert plain["radial_energy_outer_fine"] == approx(0.5, abs=0.06)
    assert rayed["radial_energy_outer_fine"] < 0.1
    assert rayed["rbst_contrast_along"] > 5 * rayed["rbst_contrast_across"]
    assert rayed["rbst_run_percentage_across"] < plain["rbst_run_percentage_across"] - 0.2
    star = raster(curve(60 + 25 * np.cos(12 * ANGLES)), margin=50)
    assert ms.measure(picture(star), star, "radial_angle")["radial_angle"] < 130


def test_margin_follows_the_mass_through_turns_and_pixel_sizes(sample):
    pixels, mask = sample.image.pixels, sample.masses["lobulated"].to_mask()
    expected = ms.measure(pixels, mask, "margin")
    # The outline is drawn on another grid, and `rbst` features count quantised levels.
    assert ms.measure(pixels.T, mask.T, "margin") == approx(expected, rel=0.03, abs=0.01)
    tall = [np.repeat(array, 2, axis=0) for array in (pixels, mask)]
    assert ms.measure(*tall, "margin", spacing=(1, 2)) == approx(expected, rel=0.08, abs=0.03)


@pytest.mark.parametrize(
    ("pixels", "name", "reason"),
    [
        (None, "stat_mean", "no image"),
        (np.ones(MASK.shape), "acutance", "constant"),
        (np.ones(MASK.shape), "glcm_correlation", "too few"),
        (np.full(MASK.shape, 0.1), "stat_skewness", "constant"),
        (np.where(disc(3, MASK.shape), np.nan, MASK), "glcm_contrast", "not numbers"),
    ],
)
def test_undefined_features_say_why(pixels, name, reason):
    row = ms.measure(pixels, MASK, "all")
    assert math.isnan(row[name])
    assert reason in row.reasons[name]
    assert row["circularity"] > 0.99


def test_one_pixel_and_one_line():
    pixels, mask = np.arange(100.0).reshape(10, 10), np.zeros((10, 10), bool)
    mask[4, 2] = True
    row = ms.measure(pixels, mask, "all")
    assert (row["area_px2"], row["stat_mean"], row["glszm_zone_percentage"]) == (1, 42, 1)
    assert {"glcm_contrast", "ngtdm_coarseness", "circularity"} <= set(row.reasons)
    mask[4, 2:5] = True  # levels 1, 17 and 32, with pairs along the row alone
    assert ms.measure(pixels, mask, "glcm")["glcm_contrast"] == approx((16**2 + 15**2) / 2)


@given(LEVELS, st.integers(0, 3))
def test_any_small_case_gives_numbers_or_reasons(levels, seed):
    pixels = np.random.default_rng(seed).integers(0, seed + 1, levels.shape)
    row = ms.measure(pixels, levels > 0, "all")
    assert {name for name, value in row.items() if not math.isfinite(value)} == set(row.reasons)


def test_a_feature_is_the_same_alone_and_among_all(sample):
    everything = ms.measure(sample.image, sample.masses["spiculated"], "all")
    assert not everything.reasons
    for name, value in everything.items():
        assert ms.measure(sample.image, sample.masses["spiculated"], name) == {name: value}


def test_the_reference_is_up_to_date():
    text = (Path(__file__).parents[1] / "docs/feature-reference.md").read_text(encoding="utf-8")
    assert not [f.name for f in SETS["all"] if f"`{f.name}` | {f.meaning}" not in text]
