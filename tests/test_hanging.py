"""Where views and captions go on the screen, and in which greys."""

import itertools
from dataclasses import replace

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom.pixels import apply_voi_lut

import mammoshape as ms
from mammoshape.display.captions import Area, place_captions
from mammoshape.display.films import film_of
from mammoshape.display.grey_windows import fitted_window, presets_of
from mammoshape.display.hanging import hang, pages_of
from mammoshape.display.sketches import borders_of, corners
from mammoshape.exam.view import View

from drawing import blobs, dicom, disc, picture, raster, save_dicom

SIDES = st.integers(100, 5000)
SPACINGS = st.floats(0.04, 0.5)


def view(side, projection, modifier="", **fields):
    name = " ".join(filter(None, (side, projection, modifier)))
    return View(name, side=side, projection=projection, modifier=modifier, **fields)


def only_view(folder):
    ((found,),) = (exam.views for exam in ms.read_exams(folder))
    return found


def test_standard_views_come_first_with_right_before_left():
    views = [view("L", "CC", "spot"), view("L", "MLO"), view("L", "CC"), view("R", "ML")]
    views += [view("R", "CC"), view("R", "MLO"), view("L", "CC")]
    names = {each.id: each.name for each in views}
    assert [[[names[x] for x in pair] for pair in page] for page in pages_of(views)] == [
        [["R CC", "L CC"], ["R MLO", "L MLO"]],
        [["L CC"], ["R ML"]],
        [["L CC spot"]],
    ]


@given(
    st.lists(st.tuples(SIDES, SIDES, SPACINGS, SPACINGS), min_size=4, max_size=4),
    st.lists(st.tuples(st.booleans(), st.booleans()), min_size=4, max_size=4),
    st.tuples(SIDES, SIDES),
)
def test_views_hang_apart_and_at_their_true_size(geometries, flips, canvas):
    names = itertools.product("RL", ("CC", "MLO"))
    views = [view(*x, shape=y[:2], spacing=y[2:]) for x, y in zip(names, geometries, strict=True)]
    by_id = {each.id: each for each in views}
    grids = hang(pages_of(views)[0], by_id, dict(zip(by_id, flips, strict=True)), canvas)
    areas = {}
    for each, flipped in zip(views, flips, strict=True):
        grid = grids[each.id]
        assert grid["scale"] == pytest.approx(np.where(flipped, -1, 1) * each.spacing)
        edges = np.array([(-0.5, -0.5), np.subtract(each.shape, 0.5)]) * grid["scale"]
        areas[each.name] = Area(*np.sort(edges + grid["translate"], axis=0)[:, ::-1].ravel())
    assert not any(a.meets(b) for a, b in itertools.combinations(areas.values(), 2))
    for projection in ("CC", "MLO"):
        right, left = areas[f"R {projection}"], areas[f"L {projection}"]
        assert 0 < left.left - right.right < 0.01 * max(x.bottom - x.top for x in areas.values())
        assert left.top + left.bottom == pytest.approx(right.top + right.bottom)


def test_with_a_view_missing_each_side_stays_on_its_side():
    three = (view(*name.split(), shape=(400, 300)) for name in ("R CC", "L CC", "L MLO"))
    views = {each.id: each for each in three}
    flips, wide = dict.fromkeys(views, (False, False)), (100, 5000)
    grids = hang(pages_of(list(views.values()))[0], views, flips, wide)
    right, upper, lower = (grids[view_id]["translate"][1] for view_id in views)
    assert right < upper == pytest.approx(lower)


@pytest.mark.parametrize("side", "LR")
@pytest.mark.parametrize("stored_facing_right", [True, False])
def test_a_breast_points_away_from_the_middle(sample, tmp_path, side, stored_facing_right):
    pixels = sample.image.pixels if stored_facing_right else sample.image.pixels[:, ::-1].copy()
    save_dicom(tmp_path / "a.dcm", dicom(pixels, ImageLaterality=side, ViewPosition="CC"))
    assert film_of(only_view(tmp_path)).flips == (False, stored_facing_right != (side == "L"))


@pytest.mark.parametrize(
    ("projection", "downward", "is_turned"),
    [("CC", "R", False), ("CC", "L", True), ("MLO", "FR", False), ("MLO", "HL", True)],
)
def test_a_left_breast_hangs_with_the_head_or_its_outer_side_up(
    tmp_path, projection, downward, is_turned
):
    tags = {"ImageLaterality": "L", "ViewPosition": projection}
    dataset = dicom(picture(disc(20)), PatientOrientation=["A", downward], **tags)
    save_dicom(tmp_path / "a.dcm", dataset)
    assert film_of(only_view(tmp_path)).flips[0] == is_turned


def test_a_view_of_unknown_size_keeps_the_shape_of_its_pixels():
    tall = view("L", "CC", shape=(100, 300), aspect=2.0)
    grids = hang([(tall.id,)], {tall.id: tall}, {tall.id: (False, False)}, (500, 500))
    assert (grids[tall.id]["scale"], grids[tall.id]["units"]) == ([2, 1], ["pixel", "pixel"])


def test_a_box_is_drawn_along_the_edges_of_its_pixels():
    line = corners(ms.Box(10, 20, 13, 22))  # columns 10 to 12, and rows 20 and 21
    assert [line.min(axis=0).tolist(), line.max(axis=0).tolist()] == [[19.5, 9.5], [21.5, 12.5]]


@st.composite
def subjects(draw):
    x, y = draw(st.floats(-50, 650)), draw(st.floats(-50, 450))
    return Area(x, y, x + draw(st.floats(1, 300)), y + draw(st.floats(1, 300)))


@given(st.lists(st.tuples(subjects(), st.floats(20, 160)), max_size=25))
def test_captions_stay_on_the_screen_and_cover_no_other(wanted):
    screen, title = Area(0, 0, 600, 400), Area(0, 0, 80, 30)
    sizes = [(width, 16) for _, width in wanted]
    places = place_captions([area for area, _ in wanted], sizes, screen, [title])
    shown = list(filter(None, places))
    assert not any(a.meets(b) for a, b in itertools.combinations([title, *shown], 2))
    assert all(place.moved_into(screen) == pytest.approx(place) for place in shown)
    assert sum(area.meets(screen) for area, _ in wanted[:3]) == len([*filter(None, places[:3])])


@given(blobs())
def test_a_line_encloses_exactly_its_mass(curve):
    shapely = pytest.importorskip("shapely")
    mask = raster(curve)
    (border,) = borders_of(ms.Mass.from_mask(mask))
    inside = shapely.contains_xy(shapely.Polygon(border), *np.indices(mask.shape))
    assert np.array_equal(inside, mask)


def shown_through(preset, pixels):
    share = np.clip((pixels - preset.window[0]) / np.ptp(preset.window), 0, 1)
    if preset.curve is None:
        return share
    return np.interp(share, np.linspace(0, 1, len(preset.curve)), preset.curve)


def test_each_window_of_a_file_is_a_preset(tmp_path):
    pixels = np.arange(4096, dtype=np.uint16).reshape(64, 64)
    windows = {"WindowCenter": [2000, 3000], "WindowWidth": [3000, 500]}
    dataset = dicom(pixels, WindowCenterWidthExplanation=["NORMAL", "HARD"], **windows)
    save_dicom(tmp_path / "a.dcm", dataset)
    presets = presets_of(only_view(tmp_path).read(), None)
    names = [each.name for each in presets]
    assert names == ["window NORMAL", "window HARD", "dense tissue", "whole range"]
    for index in range(2):
        expected = apply_voi_lut(pixels, dataset, index) / 4095
        # DICOM's linear window is one grey value narrower than its width.
        assert shown_through(presets[index], pixels) == pytest.approx(expected, abs=1 / 400)


def test_a_real_scanners_luts_look_as_pydicom_shows_them(data):
    path = data / "formats/dicom/ge-ffdm-jpeg-lossless.dcm"
    image, dataset = ms.read_image(path), pydicom.dcmread(path)
    imagecodecs = pytest.importorskip("imagecodecs")
    stored = imagecodecs.ljpeg_decode(next(pydicom.encaps.generate_frames(dataset.PixelData)))
    presets = presets_of(replace(View("a"), file=path).read(), None)
    assert len(dataset.VOILUTSequence) == 3
    for index, lut in enumerate(dataset.VOILUTSequence):
        expected = apply_voi_lut(stored, dataset, index) / (2 ** lut.LUTDescriptor[2] - 1)
        assert presets[index].name == lut.LUTExplanation
        # The curve has 256 steps, and the first LUT has merged some stored values.
        assert np.abs(shown_through(presets[index], image.pixels) - expected).mean() < 0.01


def test_a_fitted_window_is_not_spent_on_the_air_beside_a_mass():
    pixels = picture(disc(20, (200, 200), (100, 30))) + 1000
    pixels[:, :8] = 0
    low, high = fitted_window(pixels, ms.Box(10, 80, 51, 121))
    assert 1600 < low < 2000 < 3500 < high < 3900  # the ground is 2000, and the mass 3500
