"""Floors on Dice allow for a border that is wrong by about a pixel, unless a comment says more."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import center_of_mass
from scipy.stats import spearmanr

import mammoshape as ms
from mammoshape.exam.manifest import read_manifest
from mammoshape.exam.view import marks_in
from mammoshape.prompts import Region
from mammoshape.sample import mass_shadow, power_law_texture

from drawing import (
    dice,
    disc,
    ellipse_curve,
    flower_curve,
    picture,
    raster,
    read_csv,
    rotated,
    save,
)

METHODS = ["auto", "polar", "levelset", "sobel"]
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


@pytest.mark.parametrize("aspect", [1, 3])
@pytest.mark.parametrize("radius", [12, 45])
def test_an_outline_is_not_shifted_and_is_round_in_millimetres(radius, aspect):
    truth = disc(radius * aspect, (8 * radius * aspect, 6 * radius * aspect))
    image = ms.Mammogram(picture(truth, noise=0.01)[::aspect], (0.2, 0.2 / aspect))
    truth = truth[::aspect]
    found = ms.segment(image, loose_box(truth, radius // 3)).to_mask()
    # Half a pixel is what a wrong convention would cost.
    assert center_of_mass(found) == pytest.approx(center_of_mass(truth), abs=0.3)
    assert dice(found, truth) > 1 - 1 / radius


def test_an_outline_stays_within_a_turned_box():
    truth = SHAPES["disc"]
    box = loose_box(truth, 0)
    (x, y), reach = box.centre, 44
    diamond = (y - reach, x), (y, x + reach), (y + reach, x), (y, x - reach)
    found = ms.segment(picture(truth), Region("polygon", diamond)).to_mask()
    rows, columns = np.indices(truth.shape)
    assert dice(found, truth & (abs(rows - y) + abs(columns - x) <= reach)) > 0.96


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


# The floors are 0.01 to 0.02 under the figures of docs/outlines.md, whose boxes are other ones.
@pytest.mark.parametrize(("method", "floor"), [("sobel", 0.76), ("polar", 0.86), ("auto", 0.83)])
def test_overlap_on_mias(data, method, floor):
    boxes, outlines = (
        marks_in(read_manifest(data / "mias" / f"{x}.csv")) for x in ("boxes", "outlines")
    )
    scores = [
        dice(
            ms.segment(ms.read_image(view.file), mark.prompt, method).to_mask(),
            ms.read_mask(truth.mask.path).to_mask(),
        )
        for (view, mark), (_, truth) in zip(boxes, outlines, strict=True)
    ]
    assert np.mean(scores) > floor


def generated(kind, seed, spikiness=1):
    random = np.random.default_rng(seed)
    truth, shadow = (
        np.pad(a, 30) for a in mass_shadow(kind, random.uniform(35, 70), random, spikiness)
    )
    return 7 * shadow + power_law_texture(truth.shape, 3, random), truth


def test_spicules_are_followed_and_smooth_masses_stay_smooth():
    names, found, true = ["convexity", "spiculation_index"], [], []
    for seed in range(24):
        pixels, truth = generated(["round", "lobulated", "spiculated"][seed % 3], seed)
        found.append(list(ms.measure(None, ms.segment(pixels, loose_box(truth)), names).values()))
        true.append(list(ms.measure(None, truth, names).values()))
    found, true = np.array(found), np.array(true)
    assert all(spearmanr(a, b)[0] > 0.8 for a, b in zip(found.T, true.T, strict=True))
    assert found[::3, 0].min() > 0.98
    assert found[2::3, 0].max() < 0.9


def test_the_spiculation_index_of_short_and_long_spicules():
    indices = []
    for seed, spikiness in enumerate(np.linspace(0.1, 1, 12)):
        pixels, truth = generated("spiculated", seed, spikiness)
        masses = ms.segment(pixels, loose_box(truth)), truth
        indices.append([ms.measure(None, x, "shape")["spiculation_index"] for x in masses])
    found, true = np.mean(indices, axis=0)
    assert 0.85 < found / true < 1.1


@pytest.mark.parametrize("slack", [(0, 0, 0, 0), (0.25, 0, 0.05, 0.2), (0.5, 0.5, 0.5, 0.5)])
def test_the_box_matters_little_for_a_clear_mass(slack):
    pixels, truth = generated("lobulated", 1)
    box = ms.Mass.from_mask(truth).box.loosened(np.array(slack))
    assert dice(ms.segment(pixels, box).to_mask(), truth) > 0.93


def test_a_mirror_image_gets_the_mirrored_outline():
    pixels, truth = generated("spiculated", 0)
    one, other = (ms.segment(pixels[:, ::s], loose_box(truth[:, ::s])).to_mask() for s in (1, -1))
    assert dice(one, other[:, ::-1]) > 0.995


def test_a_box_without_a_mass_is_marked():
    noise = np.random.default_rng(0).normal(size=(200, 200))
    for pixels in (noise, noise + np.arange(200) / 5):
        assert "no region like a mass" in ms.segment(pixels, ms.Box(50, 50, 150, 150)).warnings[0]
    assert not ms.segment(picture(SHAPES["oval"]), loose_box(SHAPES["oval"])).warnings


@given(st.floats(0, 2 * np.pi), st.floats(0.3, 2))
def test_a_click_puts_its_point_on_the_other_side(angle, reach):
    mask = disc(30, (161, 161), (80, 80))
    x, y = (round(80 + 30 * reach * f(angle)) for f in (np.cos, np.sin))
    side = "exclude" if mask[y, x] else "include"
    corrected = ms.correct(picture(mask), mask, **{side: [(x, y)]}).to_mask()
    assert corrected[y, x] != mask[y, x]
    far_side = np.hypot(*(np.mgrid[:161, :161] - np.array([y, x])[:, None, None])) > 75
    assert np.array_equal(corrected[far_side], mask[far_side])


def test_tighter_and_looser():
    mask = disc(60, (201, 201))
    pixels = picture(mask)
    tighter, same, looser = (ms.correct(pixels, mask, looser=k).to_mask() for k in (-1, 0, 1))
    assert np.array_equal(same, mask)
    assert (tighter <= mask).all()
    assert (looser >= mask).all()
    radii = [np.sqrt(m.sum() / np.pi) for m in (tighter, looser)]
    assert radii == pytest.approx([57, 63], abs=1.5)


def test_an_outline_grows_into_bright_tissue_and_retreats_from_dark():
    mask, ramp = disc(60, (201, 201), (100, 100)), np.tile(np.arange(201), (201, 1))
    for steps in (3, -3):
        box = ms.correct(ramp, mask, looser=steps).box
        # Brightness rises to the right, so either way the outline ends up further right.
        assert box.centre == pytest.approx((100 + 9 * 0.5 * np.tanh(np.sqrt(2)), 100), abs=1.5)


@pytest.mark.parametrize("radius", [20, 300])
def test_a_click_moves_the_outline_as_far_as_its_point_at_any_size(radius):
    mask = disc(radius, (6 * radius,) * 2, (3 * radius,) * 2)
    x = round(4.8 * radius)
    box = ms.correct(np.zeros(mask.shape), mask, include=[(x, 3 * radius)]).box
    assert x < box.x1 <= x + 0.06 * radius + 1  # it passes the point by 5% of the radius


def test_impossible_corrections():
    mask = disc(10, (200, 200))
    with pytest.raises(ms.InputError, match="too far"):
        ms.correct(picture(mask), mask, include=[(5, 5)])
    with pytest.raises(ms.InputError, match="nothing of the mass"):
        ms.correct(picture(mask), mask, looser=-20)


def test_evaluate_scores_any_segmenter(command, tmp_path):
    truth = disc(40, (140, 140))
    save(tmp_path / "a.png", picture(truth))
    save(tmp_path / "truth.png", truth)
    save(tmp_path / "theirs/a.png", disc(30, (140, 140)))
    (tmp_path / "m.csv").write_text("id,image,mask,spacing_mm\na,a.png,truth.png,0.1")
    segmenters = ["--segmenter", "auto", "--segmenter", tmp_path / "theirs"]
    status, printed = command("evaluate", tmp_path / "m.csv", *segmenters, "--out", tmp_path)
    assert status == 0
    assert "worst 5%" in printed
    auto, theirs, ellipse = read_csv(tmp_path / "outline-scores.csv")
    assert float(auto["dice"]) > 0.96 > float(ellipse["dice"])
    assert float(theirs["dice"]) == pytest.approx(2 * 30**2 / (30**2 + 40**2), abs=0.003)
    assert float(theirs["distance_mm"]) == pytest.approx(1, abs=0.04)


@given(st.integers(4, 40), st.integers(4, 40), st.integers(0, 99), st.sampled_from(METHODS))
def test_any_usable_box_gets_an_outline_within_it(width, height, seed, method):
    box = ms.Box(5, 5, 5 + width, 5 + height)
    mass = ms.segment(np.random.default_rng(seed).integers(0, 255, (60, 60)), box, method)
    assert box.joined(mass.box) == box
