"""Images that would mislead: an absurd spacing, an inverted export, a coloured marker."""

from dataclasses import replace

import numpy as np
import pytest

import mammoshape as ms
from mammoshape.diagnosis.image_doubts import looks_inverted
from mammoshape.exam.assessing import finding_of
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import View
from mammoshape.pipeline import Pipeline

from drawing import dicom, disc, picture, save, save_dicom

SAMPLE = ms.synthetic_mammogram()
GREY = (SAMPLE.image.pixels / SAMPLE.image.pixels.max() * 255).astype(np.uint8)
BOX, MASS = SAMPLE.boxes["spiculated"], SAMPLE.masses["spiculated"]


def codes(finding):
    return [doubt.code for doubt in finding.doubts]


@pytest.mark.parametrize("spacing", [70, 1, 0.00007])
def test_an_absurd_spacing_gives_the_result_in_pixels(tmp_path, spacing):
    path = save_dicom(tmp_path / "a.dcm", dicom(GREY, bits=8, PixelSpacing=[spacing] * 2))
    plain, mark = ms.analyze(GREY, BOX), Mark("a", prompt=BOX)
    typed = View("a", pixels=GREY, shape=GREY.shape, spacing=(spacing, spacing))
    for finding in (
        ms.analyze(GREY, BOX, spacing=spacing),
        ms.analyze(ms.read_image(path), BOX),
        finding_of(View("a", path), mark, Pipeline.load()),
        finding_of(typed, mark, Pipeline.load()),
    ):
        assert (finding.features, finding.prediction) == (plain.features, plain.prediction)
        assert (codes(finding), finding.spacing) == (["absurd-spacing"], None)
        assert f"{spacing:g} mm" in finding.pixel_size
        assert "not believed" in finding.pixel_size
    assert ms.measure(ms.read_image(path), MASS) == ms.measure(GREY, MASS)
    mended = ms.analyze(ms.read_image(path), BOX, spacing=0.1)
    assert (codes(mended), mended.pixel_size) == ([], "0.1 mm (given)")


def test_an_absurd_spacing_in_a_cohort(tmp_path):
    save(tmp_path / "a.png", GREY)
    save(tmp_path / "mask.png", MASS.to_mask())
    rows = ["image,mask,spacing_mm", "a.png,mask.png,70", ",mask.png,70", "a.png,mask.png,0.1"]
    (tmp_path / "m.csv").write_text("\n".join(rows))
    table = ms.analyze_cohort(tmp_path / "m.csv", model=None, jobs=1)
    assert table["area_mm2"].isna().tolist() == [True, True, False]
    assert table["area_px2"][:2].tolist() == [MASS.area] * 2
    assert table["doubts"].str.contains("absurd-spacing").tolist() == [True, True, False]


def test_a_model_that_needs_millimetres_gives_no_verdict_without_them():
    model = ms.load_model("paper-mlp")
    names = ("area_mm2", *model.features[1:])
    sized = replace(model, card=model.card.model_copy(update={"features": dict.fromkeys(names, 1)}))
    finding = ms.analyze(GREY, MASS, sized, spacing=70)
    assert (finding.prediction, codes(finding)) == ("not assessable", ["absurd-spacing"])
    assert finding.features["area_px2"] == MASS.area


def test_a_small_image_may_have_coarse_pixels():
    mask = disc(10, (256, 200))
    finding = ms.analyze(picture(mask), mask, None, spacing=1)
    assert (finding.features["area_mm2"], codes(finding)) == (mask.sum(), [])


def test_an_absurd_spacing_still_gives_the_shape_of_a_pixel():
    assert ms.Mammogram(GREY, (70, 140)).pixel_aspect == 0.5


@pytest.mark.parametrize("spacing", ["fine", (0.1, None), [[1, 2], [3]], -1, np.nan])
def test_a_spacing_that_is_no_length(spacing):
    with pytest.raises(ms.InputError, match="spacing"):
        ms.analyze(GREY, BOX, spacing=spacing)


@pytest.mark.parametrize("where", [BOX, MASS], ids=["box", "outline"])
@pytest.mark.parametrize(
    "negative",
    [255 - GREY, -GREY.astype(float), np.pad(255 - GREY, ((0, 300), (0, 300)))],
    ids=["bytes", "floats", "padded"],
)
def test_an_inverted_export_is_named_and_gets_no_verdict(negative, where):
    if isinstance(where, ms.Mass):
        where = where.within(ms.Box(0, 0, *negative.shape[::-1]))
    finding = ms.analyze(negative, where)
    assert "inverted" in codes(finding)
    assert finding.prediction == "not assessable"


def test_what_is_white_but_not_inverted():
    tissue = picture(disc(30, (200, 200)))
    banded = np.pad(tissue, ((0, 0), (0, 120)), constant_values=4095)
    framed = np.pad(GREY, 100, constant_values=255)
    unknown = np.where(GREY < 20, np.nan, GREY)
    for pixels in (GREY, tissue, banded, framed, unknown, np.zeros((99, 99)), GREY[:5], GREY > 99):
        assert not looks_inverted(pixels)


@pytest.mark.parametrize("folder", ["cbis-films", "cdd-cesm"])
def test_real_images_and_their_negatives(data, folder):
    images = [ms.read_image(path).pixels for path in sorted(data.glob(f"{folder}/images/*"))[::10]]
    assert not any(map(looks_inverted, images))
    assert np.mean([looks_inverted(255 - pixels) for pixels in images]) > 0.9


@pytest.mark.parametrize("colour", [(255, 255, 0), (0, 0, 255)])
@pytest.mark.parametrize("name", ["array", "a.png", "a.tif", "a.dcm"])
def test_a_coloured_marker_counts_only_near_the_mass(tmp_path, name, colour):
    def analyzed(top, left):
        pixels = np.dstack([GREY] * 3)
        pixels[top : top + 20, left : left + 80] = colour
        if name == "a.dcm":
            pixels = ms.read_image(save_dicom(tmp_path / name, dicom(pixels, "RGB", 8)))
        elif name != "array":
            pixels = ms.read_image(save(tmp_path / name, pixels))
        return ms.analyze(pixels, BOX)

    far, plain = analyzed(10, 980), ms.analyze(GREY, BOX)
    assert (far.features, far.prediction, codes(far)) == (plain.features, plain.prediction, [])
    near = analyzed(BOX.y0, BOX.x0)
    assert "coloured" in codes(near)
    assert near.prediction == "not assessable"
