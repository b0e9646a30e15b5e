import cv2
import numpy as np
import pytest

import mammoshape as ms
from mammoshape.exam.manifest import read_manifest
from mammoshape.exam.view import marks_in

from drawing import disc, picture, read_csv, save

TISSUE = ms.Box(130, 640, 270, 780)


def codes(finding):
    return [doubt.code for doubt in finding.doubts]


def test_normal_tissue_is_declined_with_its_reason(sample):
    finding = ms.analyze(sample.image, TISSUE)
    assert (finding.prediction, finding.words) == ("not assessable", {})
    assert "It looks like normal tissue." in finding.warnings


@pytest.mark.parametrize("segmenter", ["auto", "polar", "levelset", "sobel"])
def test_a_click_on_normal_tissue(sample, segmenter):
    assert "no-mass" in codes(ms.segment(sample.image, ms.Point(*TISSUE.centre), segmenter))


def test_a_click_beside_a_mass_is_declined_or_says_so(sample):
    box = sample.masses["round"].box
    x, y = box.centre
    for click in ((x, box.y1 + 10), (x, box.y1 + 25), (x, box.y0 - 20), (box.x0 - 20, y)):
        mass = ms.segment(sample.image, ms.Point(*click))
        assert {"no-mass", "beside-click"} & set(codes(mass))


@pytest.mark.parametrize("radius", [15, 35, 80])
@pytest.mark.parametrize("blur", [1, 3])
def test_a_dense_sharp_mass_is_not_taken_for_a_marker(radius, blur):
    mask = np.pad(disc(radius), radius)
    finding = ms.analyze(picture(mask, blur), ms.Mass.from_mask(mask).box.grown(8, 8))
    assert codes(finding) == []


def test_a_report_shows_no_score_of_a_declined_mass(sample, command, tmp_path):
    image = save(tmp_path / "a.png", sample.image.pixels)
    command("analyze", image, "--box", TISSUE, "--out", tmp_path / "out", "--export", "html")
    (page,) = (tmp_path / "out").rglob("*.html")
    (row,) = read_csv(tmp_path / "out/results.csv")
    assert f">{float(row['convexity']):.4g}<" in page.read_text()
    assert f">{float(row['learned_malignancy']):.4g}<" not in page.read_text()


def test_a_clear_mass_in_the_corner_of_its_box_is_assessed(sample):
    for mass in sample.masses.values():
        box = mass.box.loosened(np.array([0.03, 0.03, 0.8, 0.8]))
        assert "no-mass" not in codes(ms.segment(sample.image, box))


@pytest.mark.parametrize("segmenter", ["polar", "levelset", "sobel"])
@pytest.mark.parametrize("model", ["default", "paper-knn"])
def test_whatever_outlines_or_classifies_it(sample, segmenter, model):
    assert (
        ms.analyze(sample.image, TISSUE, model, segmenter=segmenter).prediction == "not assessable"
    )


@pytest.mark.parametrize("slack", [4, 40])
def test_a_lone_calcification(sample, slack):
    pixels = sample.image.pixels.copy()
    cv2.circle(pixels, (200, 710), 7, 3900, -1)  # 1.8 mm across
    box = ms.Box(193, 703, 208, 718).grown(slack, slack)
    finding = ms.analyze(cv2.GaussianBlur(pixels, (0, 0), 1), box, spacing=0.12)
    assert (finding.prediction, "calcification" in codes(finding)) == ("not assessable", True)


def test_a_film_label(sample):
    letter = cv2.putText(np.zeros_like(sample.image.pixels, np.uint8), "R", (900, 150), 0, 4, 1, 14)
    pixels = np.where(letter, 4000, sample.image.pixels)
    finding = ms.analyze(pixels, ms.Box(880, 40, 1000, 170))
    assert (finding.prediction, "label" in codes(finding)) == ("not assessable", True)


def test_the_nipple(sample):
    finding = ms.analyze(sample.image, ms.Box(900, 700, 1000, 800))
    assert (finding.prediction, "nipple" in codes(finding)) == ("not assessable", True)


def test_on_mias_masses_are_assessed_and_most_normal_tissue_is_not(data):
    masses = marks_in(read_manifest(data / "mias/boxes.csv"))
    assessed = [ms.analyze(view.image(), mark.prompt).prediction for view, mark in masses]
    assert np.mean(np.array(assessed) != "not assessable") >= 0.95
    normal, random = [], np.random.default_rng(0)
    for path in sorted((data / "mias-normal/images").iterdir()):
        pixels = ms.read_image(path).pixels
        in_breast = cv2.erode(np.uint8(pixels > 40), np.ones((91, 91)), borderValue=0)
        for y, x in random.choice(np.argwhere(in_breast), 2):
            box = x - 45, y - 45, x + 45, y + 45
            normal.append(ms.analyze(pixels, box, spacing=0.2).prediction)
    # Floors under what the bundled networks reach here; nothing may be tuned on these films.
    assert normal.count("not assessable") >= 0.8 * len(normal)
    assert normal.count("malignant") <= 0.13 * len(normal)


def test_an_overruled_mass_gets_its_diagnosis_and_says_so(sample):
    declined, overruled = (ms.analyze(sample.image, TISSUE, overrule=x) for x in (False, True))
    assert overruled.prediction in ("benign", "malignant")
    assert codes(overruled) == [*codes(declined), "overruled"]
    assert "overruled" not in codes(ms.analyze(sample.image, sample.boxes["round"], overrule=True))


def test_overruling_does_not_cover_a_bad_image(sample):
    finding = ms.analyze(4095 - sample.image.pixels, TISSUE, overrule=True)
    assert (finding.prediction, "inverted" in codes(finding)) == ("not assessable", True)


def test_a_traced_outline_gets_its_diagnosis_with_a_doubt(sample):
    traced = disc(50, sample.image.pixels.shape, TISSUE.centre[::-1])
    finding = ms.analyze(sample.image, traced)
    assert (finding.prediction != "not assessable", "no-mass" in codes(finding)) == (True, True)
    assert not ms.analyze(sample.image, sample.masses["round"].to_mask()).doubts


def test_a_corrected_outline_stays_declined(sample):
    looser = ms.correct(sample.image, ms.segment(sample.image, TISSUE), looser=2)
    assert ms.analyze(sample.image, looser).prediction == "not assessable"


def test_the_terminal_shows_no_probability_until_overruled(sample, command, tmp_path):
    arguments = "analyze", save(tmp_path / "a.png", sample.image.pixels), "--box", TISSUE
    arguments = *arguments, "--show-features"
    declined, overruled = command(*arguments, "--explain")[1], command(*arguments, "--overrule")[1]
    assert "normal tissue" in declined
    assert not any(word in declined for word in ("p_malignant", "p(malignant)", "learned_"))
    assert all(word in overruled for word in ("p_malignant", "p(malignant)", "A person has said"))


def test_a_manifest_can_overrule_and_its_results_record_that(sample, command, tmp_path):
    save(tmp_path / "a.png", sample.image.pixels)
    rows = [f"a.png,{TISSUE},{said}" for said in ("", "no", "Yes", "TRUE")]
    (tmp_path / "m.csv").write_text("\n".join(["image,x0,y0,x1,y1,Overrule", *rows]))
    command("analyze", tmp_path / "m.csv", "--out", tmp_path / "a")
    command("analyze", tmp_path / "a", "--out", tmp_path / "b")
    for folder in "ab":
        rows = read_csv(tmp_path / folder / "results.csv")
        assert [row["prediction"] == "not assessable" for row in rows] == [True, True, False, False]
        assert ["overruled" in row["doubts"] for row in rows] == [False, False, True, True]
