import json

import cv2
import numpy as np
import onnx
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper, numpy_helper
from scipy.special import logit

import mammoshape as ms
from mammoshape.cohort.opening import open_review
from mammoshape.detection.second_look import with_rivals
from mammoshape.learning.froc import Froc, Searched
from mammoshape.pipeline import Pipeline

from drawing import dice, disc, picture, read_csv, save


def kinds_found(found, sample, zoom=1):
    """For each detection, the true mass that its centre lies on."""
    return sorted(
        next(
            (k for k, m in sample.masses.items() if m.box.holds(*np.divide(d.box.centre, zoom))), ""
        )
        for d in found
    )


ALL_THREE = ["lobulated", "round", "spiculated"]


def test_the_samples_masses_are_found_best_first(sample):
    found, every = ms.detect(sample.image), ms.detect(sample.image, threshold=0)
    assert kinds_found(found, sample) == ALL_THREE
    assert every[:3] == found
    assert len(every) > 3
    assert [d.p_mass for d in every] == sorted((d.p_mass for d in every), reverse=True)
    assert 0 < every[-1].p_mass < found[0].p_mass < 1


@pytest.mark.parametrize("zoom", [0.3, 1, 2.5])
@pytest.mark.parametrize("has_spacing", [True, False])
def test_any_size_with_or_without_a_spacing(sample, zoom, has_spacing):
    pixels = cv2.resize(sample.image.pixels, None, None, zoom, zoom, cv2.INTER_AREA)
    found = ms.detect(pixels, spacing=0.12 / zoom if has_spacing else None)
    assert kinds_found(found[:3], sample, zoom) == ALL_THREE


@pytest.mark.parametrize("known", [{"spacing": (0.48, 0.12)}, {"aspect": 4}])
def test_pixels_that_are_not_square(sample, known):
    found = ms.detect(ms.Mammogram(sample.image.pixels[::4], **known))
    assert kinds_found(found[:3], sample, (1, 0.25)) == ALL_THREE
    for rows, columns in (each.box.shape for each in found[:3]):
        assert 4 * rows == pytest.approx(columns, rel=0.3)  # no mass here is longer than that


@pytest.mark.parametrize("slack", [0.3, 0.6])  # wider windows reach the other masses
@pytest.mark.parametrize("kind", ["lobulated", "spiculated"])
def test_a_crop_without_a_spacing_gives_its_mass_and_nothing_else(sample, kind, slack):
    box = sample.masses[kind].box
    window = box.loosened(np.full(4, slack)).clipped(sample.image.pixels.shape)
    crop = sample.image.pixels[window.slices]
    (found,) = ms.detect(crop)
    assert dice(ms.segment(crop, found).to_mask(), sample.masses[kind].within(window)) > 0.9


def test_a_white_label_far_above_the_tissue_changes_nothing(sample):
    pixels = sample.image.pixels.copy()
    pixels[40:120, 900:1000] = 65535
    assert kinds_found(ms.detect(pixels, spacing=0.12), sample) == ALL_THREE


def test_a_rival_is_any_other_candidate():
    chances = np.array([0.9, 0.5, 0.2])
    another = with_rivals(logit(chances))[:, 1]
    assert another == pytest.approx([1 - 0.5 * 0.8, 1 - 0.1 * 0.8, 1 - 0.1 * 0.5])


def test_the_other_side_gain_and_offset(sample):
    found = ms.detect(sample.image.pixels[:, ::-1] * 3.5 - 1000, spacing=0.12)
    width = sample.image.pixels.shape[1]
    back = [
        ms.Detection(ms.Box(width - d.box.x1, d.box.y0, width - d.box.x0, d.box.y1), d.p_mass)
        for d in found
    ]
    assert kinds_found(back, sample) == ALL_THREE


def test_labels_tape_and_borders_are_ignored(sample):
    pixels = sample.image.pixels.copy()
    pixels[cv2.putText(np.zeros(pixels.shape, np.uint8), "LCC", (820, 130), 0, 3, 1, 12) > 0] = 4095
    cv2.circle(pixels, (980, 1300), 45, 4095, -1)  # a lead disc, as large as a mass
    pixels[:25], pixels[-25:], pixels[:, -25:], pixels[1380:1400, 700:] = 4095, 4095, 4095, 3000
    assert kinds_found(ms.detect(pixels, spacing=0.12), sample) == ALL_THREE


@pytest.mark.parametrize(
    "pixels", [np.zeros((300, 200)), np.full((300, 200), np.nan), np.eye(3), np.arange(900)[None]]
)
def test_an_image_without_a_breast_gives_nothing(pixels):
    assert ms.detect(pixels) == []


@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from([None, 0.01, 0.1, 3]))
def test_every_candidate_can_be_analysed(rows, columns, spacing):
    pixels = np.random.default_rng(rows).integers(0, 255, (rows, columns))
    for found in ms.detect(pixels, spacing, threshold=0)[:2]:
        assert found.box.clipped(pixels.shape) == found.box
        assert ms.segment(pixels, found).area


@pytest.mark.parametrize("threshold", [-0.1, 2, "many", np.nan])
def test_a_wrong_threshold_is_named(sample, threshold):
    with pytest.raises(ms.InputError, match="threshold"):
        ms.detect(sample.image, threshold=threshold)


def test_a_click_any_box_and_a_detection_give_one_outline(sample):
    for found in ms.detect(sample.image):
        (truth,) = (m for m in sample.masses.values() if m.box.holds(*found.box.centre))
        x, y = truth.box.centre
        boxes = [truth.box.loosened(np.full(4, slack)) for slack in (0.02, 0.2, 0.6)]
        masks = [
            ms.segment(sample.image, p).to_mask() for p in (found, ms.Point(x + 20, y), *boxes)
        ]
        is_spiky = truth is sample.masses["spiculated"]  # thin spicules move by a pixel
        assert min(dice(masks[0], other) for other in masks) > (0.95 if is_spiky else 0.99)
        assert dice(masks[0], truth.to_mask()) > 0.92


def test_the_command_finds_and_outlines_the_inbreast_mass(data, command, tmp_path):
    image = data / "formats/inbreast/22580192.png"
    status, printed = command("analyze", image, "--out", tmp_path, "--save-masks")
    best = read_csv(tmp_path / "results.csv")[0]
    found = ms.read_mask(tmp_path / f"masks/{best['id']}.png").to_mask()
    assert (status, best["prediction"]) in ((0, "benign"), (0, "malignant"))
    assert dice(found, ms.read_mask(image.with_name("22580192-mask.png")).to_mask()) > 0.85
    assert f"p_mass {float(best['p_mass']):.2f}" in printed


def test_results_of_a_search_are_a_manifest_and_name_the_detector(sample, command, tmp_path):
    image = save(tmp_path / "scan.png", sample.image.pixels)
    assert command("analyze", image, "--spacing", 0.12, "--out", tmp_path / "a")[0] == 0
    rows = read_csv(tmp_path / "a/results.csv")
    assert [float(row["p_mass"]) for row in rows] == [d.p_mass for d in ms.detect(sample.image)]
    assert json.loads((tmp_path / "a/run.json").read_text())["settings"]["search"]["sha256"]
    copy = tmp_path / "a/copy.csv"
    copy.write_text((tmp_path / "a/results.csv").read_text())
    again = ms.analyze_cohort(copy, jobs=0)
    assert again["p_malignant"].tolist() == [float(row["p_malignant"]) for row in rows]


def test_several_masses_fit_the_terminal(sample, command, tmp_path):
    printed = command(
        "analyze", save(tmp_path / "scan.png", sample.image.pixels), "--show-features"
    )[1]
    assert max(map(len, printed.splitlines())) <= 110
    assert printed.count(ms.load_model().sha256) == 1


def test_nothing_found_does_not_read_as_normal(sample, command, tmp_path):
    image = save(tmp_path / "scan.png", sample.image.pixels)
    status, printed = command("analyze", image, "--min-p-mass", 1, "--out", tmp_path / "out")
    assert (status, read_csv(tmp_path / "out/results.csv")) == (0, [])
    assert "does not make the image normal" in printed
    assert command("report", tmp_path / "out")[0] == 0
    assert "does not make the image normal" in (tmp_path / "out/report.html").read_text()
    with pytest.raises(ms.InputError, match="no masses to review"):
        open_review(tmp_path / "out", tmp_path / "review", Pipeline.load())


def test_a_search_of_an_inverted_image_says_so(sample, command, tmp_path):
    image = save(tmp_path / "scan.png", 4095 - sample.image.pixels)
    assert "looks inverted" in command("analyze", image, "--min-p-mass", 1)[1]


def test_a_blank_slice_that_is_not_searched_does_no_harm(sample, command, tmp_path):
    small = sample.image.pixels[::3, ::3]
    stack = np.stack([np.zeros_like(small), small, small])
    tifffile.imwrite(path := tmp_path / "stack.tif", stack, photometric="minisblack")
    assert command("analyze", path, "--out", tmp_path / "out")[0] == 0
    assert {row["frame"] for row in read_csv(tmp_path / "out/results.csv")} == {"1"}
    assert [command("analyze", path, "--frame", frame)[0] for frame in (0, 3)] == [2, 2]


def test_one_slice_of_a_stack_is_searched(sample, command, tmp_path):
    small = sample.image.pixels[::3, ::3]
    stack = np.stack([small, small[::-1], small[:, ::-1]])
    tifffile.imwrite(path := tmp_path / "stack.tif", stack, photometric="minisblack")
    assert "Searched slice 1 of 0 to 2" in command("analyze", path)[1]
    command("analyze", path, "--frame", 0, "--out", tmp_path / "out")
    assert [row["frame"] for row in read_csv(tmp_path / "out/results.csv")] == ["0"] * 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--point", "5"], "two numbers"),
        (["--point", "5,5", "--box", "1,1,9,9"], "either"),
        (["--point", "5,5", "--min-p-mass", "0.5"], "for searching"),
        (["--overrule"], "needs --box"),
        (["--detector", "missing.onnx"], "Unknown detector"),
    ],
)
def test_options_that_do_not_fit(command, tmp_path, options, message):
    status, printed = command("analyze", save(tmp_path / "a.png", picture(disc(9))), *options)
    assert (status, message in printed) == (2, True)


def one_convolution(path, weights, bias, stride):
    """A network without a card."""
    tensors = [numpy_helper.from_array(np.float32(x), n) for n, x in (("w", weights), ("b", bias))]
    pads = [(weights.shape[-1] - stride) // 2] * 4
    node = helper.make_node("Conv", ["x", "w", "b"], ["y"], strides=[stride] * 2, pads=pads)
    ends = [[helper.make_tensor_value_info(name, 1, None)] for name in "xy"]
    graph = helper.make_graph([node], "own", *ends, tensors)
    onnx.save(
        helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]), path
    )
    return path


def test_a_users_own_detector(tmp_path, command):
    weights = np.zeros((5, 1, 24, 24))
    weights[0] = 1 / 24**2  # heat is brightness, and every mass is 32 pixels of 0.45 mm
    path = one_convolution(tmp_path / "bright.onnx", weights, [-3, 0, 0, 0, 0], stride=8)
    pixels = picture(disc(150, (400, 320), (200, 0))) + picture(disc(14, (400, 320), (236, 60)))
    (found,) = ms.detect(pixels, spacing=0.45, detector=path)
    assert found.box.centre == pytest.approx((60, 236), abs=4)  # half the stride
    assert found.box.shape == pytest.approx((40, 40), abs=1)
    with pytest.raises(ms.InputError, match="does not take"):
        ms.segment(pixels, found, path)


def test_a_users_own_segmenter(tmp_path):
    path = one_convolution(tmp_path / "Mine.onnx", np.reshape([4, 0], (1, 2, 1, 1)), [-2], stride=1)
    truth = disc(30, (200, 200))
    image = save(tmp_path / "a.png", picture(truth))
    mass = ms.segment(image, ms.Point(105, 95), path)
    assert dice(mass.to_mask(), truth) > 0.95
    (tmp_path / "m.csv").write_text("image,x,y\na.png,105,95")
    table = ms.analyze_cohort(tmp_path / "m.csv", segmenter=path, jobs=1)
    assert (table["area_px2"][0], table["outline_origin"][0]) == (mass.area, str(mass.origin))

    one_convolution(path, np.reshape([4, 0], (1, 2, 1, 1)), [-2.5], stride=1)
    changed = ms.segment(image, ms.Point(105, 95), path).origin
    assert (changed.segmenter, changed.version != mass.origin.version) == ("Mine.onnx", True)
    with pytest.raises(ms.InputError, match="does not take"):
        ms.detect(image, detector=path)


def mark(x, p_mass):
    return ms.Detection(ms.Box(x, 0, x + 10, 10), p_mass)


def test_froc_of_a_worked_example():
    one, other = ms.Box(0, 0, 10, 10), ms.Box(20, 0, 30, 10)
    images = [
        Searched([mark(0, 0.9), mark(2, 0.3), mark(50, 0.6)], [one, other]),
        Searched([mark(50, 0.8), mark(0, 0.7), mark(70, 0.5)], [one]),
        Searched([mark(20, 0.4), mark(50, 0.95)], [other], unsure=[ms.Box(50, 0, 60, 10)]),
        Searched([mark(0, 0.2)], []),
    ]
    froc = Froc(images, np.arange(4))
    assert froc.sensitivity([0, 0.25, 0.5, 0.75, 9]).tolist() == [0.25, 0.5, 0.5, 0.75, 0.75]
    figures = {figure.metric: figure.value for figure in froc.figures(threshold=0.5)}
    assert (figures["sensitivity"], figures["false_marks_per_image"]) == (0.5, 0.75)
    assert figures["false_marks_per_normal_image"] == 0


def test_intervals_resample_patients_and_not_images():
    images = [Searched([mark(0, 0.9)] if i % 2 else [], [ms.Box(0, 0, 10, 10)]) for i in range(100)]
    (alone,), (repeated,) = (
        [
            f
            for f in Froc(images * n, np.tile(np.arange(100), n)).figures(0.5)
            if f.metric == "sensitivity"
        ]
        for n in (1, 4)
    )
    assert (alone.low, alone.high) == pytest.approx((0.40, 0.60), abs=0.015)  # the binomial's
    assert repeated == alone


def test_evaluate_scores_a_detector(sample, command, tmp_path):
    save(tmp_path / "a.png", sample.image.pixels)
    save(tmp_path / "c.png", sample.image.pixels[::2, ::2])
    save(tmp_path / "b.png", sample.image.pixels[::-1])
    rows = [f"a.png,{sample.masses[kind].box},A" for kind in ("round", "lobulated")]
    rows += ["a.png,100,700,160,760,A", "b.png,,,,,B", "gone.png,,,,,C", "c.png,0,0,0,0,D"]
    (tmp_path / "m.csv").write_text("\n".join(["image,x0,y0,x1,y1,patient", *rows]))
    options = "--detector", "auto", "--min-p-mass", 0.5, "--out", tmp_path / "out"
    status, printed = command("evaluate", tmp_path / "m.csv", *options)
    metrics = {row["metric"]: float(row["value"]) for row in read_csv(tmp_path / "out/metrics.csv")}
    assert (status, "Left out gone" in printed, "Left out c" in printed) == (1, True, True)
    assert metrics["sensitivity"] == pytest.approx(2 / 3)
    assert (metrics["false_marks_per_image"], metrics["false_marks_per_normal_image"]) == (2, 3)
    assert "3 masses on 2 images of 2 patients" in (tmp_path / "out/report.html").read_text()


def test_evaluate_leaves_out_the_detectors_own_patients(data, command, tmp_path):
    lines = (data / "cbis-films/masses.csv").read_text().splitlines()[:40]
    text = "\n".join(lines).replace(",images/", f",{data}/cbis-films/images/")
    (tmp_path / "m.csv").write_text(text)
    status, printed = command("evaluate", tmp_path / "m.csv", "--detector", "auto")
    assert (status, "were in the training data of the detector" in printed) == (0, True)


def test_mias_masses_are_found_and_normal_films_get_few_marks(data, command, tmp_path):
    figures = {}
    for name in ("mias/outlines.csv", "mias-normal/images.csv"):
        command("evaluate", data / name, "--detector", "auto", "--out", tmp_path)
        figures |= {r["metric"]: float(r["value"]) for r in read_csv(tmp_path / "metrics.csv")}
    assert figures["sensitivity_at_1_false_marks"] >= 0.92
    assert figures["false_marks_per_normal_image"] <= 1
