import zlib

import numpy as np
import pytest
import skimage.data
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import mammoshape as ms
from mammoshape.exam.manifest import read_manifest
from mammoshape.exam.view import marks_in
from mammoshape.modelfile import BUNDLED

from drawing import disc, read_csv, save


@pytest.fixture(scope="module")
def findings(sample):
    return {kind: ms.analyze(sample.image, box) for kind, box in sample.boxes.items()}


def test_textbook_masses(findings):
    smooth, spiky = findings["round"], findings["spiculated"]
    assert (smooth.prediction, spiky.prediction) == ("benign", "malignant")
    assert next(iter(smooth.words["margin"])) == "circumscribed"
    assert next(iter(smooth.words["shape"])) in ("round", "oval")
    assert spiky.words["margin"]["spiculated"] > smooth.words["margin"]["spiculated"] + 0.2


@pytest.mark.parametrize("kind", ["lobulated", "spiculated"])
def test_bit_depth_gain_offset_mirroring_and_spacing(sample, findings, kind):
    pixels, box, width = sample.image.pixels, sample.boxes[kind], sample.image.pixels.shape[1]
    # The outlining network works in 8 bits, so a rounding error can move an outline by a pixel.
    for twin in ((pixels // 16).astype(np.uint8), pixels * 16, pixels * 0.003 - 7):
        assert ms.analyze(twin, box).p_malignant == pytest.approx(
            findings[kind].p_malignant, abs=0.02
        )
    mirrored = ms.analyze(pixels[:, ::-1], ms.Box(width - box.x1, box.y0, width - box.x0, box.y1))
    assert mirrored.p_malignant == pytest.approx(findings[kind].p_malignant, abs=0.01)


def test_correcting_a_wrong_outline_gives_the_diagnosis_of_the_right_one(sample, findings):
    right = findings["round"]
    assert ms.analyze(sample.image, right.mass.to_mask()).p_malignant == right.p_malignant
    too_tight = ms.correct(sample.image, right.mass, looser=-7)
    mended = too_tight
    while mended.area < right.mass.area:
        mended = ms.correct(sample.image, mended, looser=0.5)
    wrong, after = (ms.analyze(sample.image, mass) for mass in (too_tight, mended))
    model = ms.load_model()
    assert wrong.p_malignant == model.predict(ms.measure(sample.image, too_tight, model.features))
    # Seven steps of 5% leave 65% of the radius, or more where the mass is bright.
    assert 0.65**2 < wrong.features["area_mm2"] / right.features["area_mm2"] < 0.8**2
    # That outline misses the sharp edge, which speaks for a benign mass.
    assert wrong.features["acutance"] < right.features["acutance"] / 2
    harm = logit(wrong.p_malignant) - logit(right.p_malignant)
    assert abs(logit(after.p_malignant) - logit(right.p_malignant)) < harm / 2


@pytest.mark.parametrize("aspect", [1, 2])
def test_the_network_sees_a_physical_square_around_the_outline_it_is_given(sample, aspect):
    image = ms.Mammogram(sample.image.pixels[::aspect], (0.12 * aspect, 0.12))
    outline = disc(60, sample.image.pixels.shape, (480, 410))[::aspect]
    seen = ms.analyze(image, outline).explain().heat_map.box
    assert seen.shape == pytest.approx((1.9 * 120 / aspect, 1.9 * 120), abs=1)  # whole pixels
    assert seen.centre == pytest.approx((410, 480 / aspect), abs=0.5)


def test_the_heat_map_is_warm_where_the_spicules_are(sample):
    smooth, spiky = (
        sample.image.pixels[ms.Box(x - 200, y - 200, x + 200, y + 200).slices]
        for x, y in (sample.masses[kind].box.centre for kind in ("round", "spiculated"))
    )
    share = expit(np.arange(-200, 200)[:, None] / 15)
    pixels = (1 - share) * spiky + share * smooth  # spiculated above, and smooth below
    for turns in range(4):
        heat = ms.analyze(np.rot90(pixels, turns), disc(60, (400, 400))).explain().heat_map
        above, below = np.array_split(np.rot90(heat.values, -turns), 2)
        assert above.mean() > below.mean()


@pytest.mark.parametrize("name", ["noise", "camera", "astronaut", "page", "fat"])
def test_what_is_no_mass_is_not_assessable(sample, name):
    if name == "noise":
        pixels = np.random.default_rng(0).normal(size=(400, 400))
    elif name == "fat":
        pixels = sample.image.pixels[640:, :]
    else:
        pixels = np.atleast_3d(getattr(skimage.data, name)())[..., 0]
    finding = ms.analyze(pixels, ms.Box(100, 40, 240, 180))
    assert finding.prediction == "not assessable"
    assert finding.warnings
    assert 0 <= finding.p_malignant <= 1


def test_the_threshold_moves_the_class_and_the_rates(sample, findings):
    model = ms.load_model("default", threshold=0.001)
    finding = ms.analyze(sample.image, sample.boxes["round"], model)
    assert (finding.p_malignant, finding.prediction) == (findings["round"].p_malignant, "malignant")
    figures = model.card.validation[0]
    assert figures.rates_at(0) == (1, 0)
    exactly = ms.load_model(threshold=findings["round"].p_malignant)
    assert exactly.diagnose(findings["round"].features).prediction == "malignant"
    with pytest.raises(ms.InputError, match="between 0 and 1"):
        ms.load_model(threshold=50)


def test_the_explanation_adds_up(findings):
    finding, model = findings["spiculated"], ms.load_model()
    explanation = finding.explain()
    typical = model.predict(dict.fromkeys(model.features, np.nan))
    pushes = sum(reason.push for reason in explanation.reasons)
    # The model is a sum in log odds, in float32.
    assert pushes == pytest.approx(logit(finding.p_malignant) - logit(typical), abs=1e-3)
    assert explanation.reasons[0].name == "learned_malignancy"
    assert explanation.probability.among_benign > max(explanation.probability.among_malignant, 70)
    heat = explanation.heat_map
    assert heat.values.shape == heat.box.shape
    assert heat.box.joined(finding.mass.box) == heat.box
    # Smoothing and enlarging the map move its mean a little.
    assert heat.values.mean() == pytest.approx(finding.features["learned_malignancy"], abs=0.1)
    assert "towards malignant" in str(explanation)


def test_a_model_without_the_network_explains_without_a_map(sample):
    explanation = ms.analyze(None, sample.masses["spiculated"], "paper-mlp").explain()
    assert explanation.heat_map is None
    assert {reason.name for reason in explanation.reasons} <= set(
        ms.load_model("paper-mlp").features
    )


def test_views_of_a_lesion_get_a_joint_probability(command, sample, findings, tmp_path):
    assert ms.joint_probability([0.5, 0.9]) == pytest.approx(0.75)  # odds 1 and 9 give 3
    save(tmp_path / "a.png", sample.image.pixels)
    one, two, three = sample.boxes.values()
    rows = [f"{one},P,1", f"{three},P,1", "0,0,2,2,P,1", f"{two},Q,1", f"{two},Q,"]
    (tmp_path / "m.csv").write_text("\na.png,".join(["image,x0,y0,x1,y1,patient,lesion", *rows]))
    command("analyze", tmp_path / "m.csv", "--out", tmp_path, "--explain")
    results = read_csv(tmp_path / "results.csv")
    joint = ms.joint_probability([findings[kind].p_malignant for kind in ("round", "spiculated")])
    assert [float(row["p_lesion"]) for row in results[:3]] == pytest.approx([joint] * 3, abs=1e-4)
    assert [row["p_lesion"] for row in results[3:]] == [results[3]["p_malignant"], ""]
    assert results[0]["suggested_margin"].startswith("circumscribed (0.")
    assert "towards benign" in results[0]["explanation"]


def test_the_cards_state_their_sources_and_the_files_are_small():
    assert "CBIS-DDSM" in ms.load_model().card.training_data
    assert max(file.stat().st_size for file in BUNDLED.iterdir()) < 15e6
    assert (BUNDLED / "segmenter.onnx").stat().st_size < 5e6


def is_held_out(view):
    return zlib.crc32(view.patient.encode()) % 100 < 15


def test_held_out_patients_get_the_radiologists_words_and_their_pathology(data):
    cases = [x for x in marks_in(read_manifest(data / "cbis-train/boxes.csv")) if is_held_out(x[0])]
    cases = cases[::2]
    found = [ms.analyze(view.file, mark.prompt) for view, mark in cases]
    spiculated = ["SPICULATED" in mark.cells["birads_margin"] for _, mark in cases]
    malignant = [mark.label == "malignant" for _, mark in cases]
    # The manual's 0.91 and 0.89, less two standard errors for these 117 masses.
    assert roc_auc_score(spiculated, [x.features["learned_spiculated"] for x in found]) > 0.83
    assert roc_auc_score(malignant, [x.p_malignant for x in found]) > 0.83


def test_mias_as_an_outside_check(command, data):
    status, printed = command("evaluate", data / "mias/boxes.csv")
    assert status == 0
    assert "53 masses" in printed
    # The manual has 0.82. Rounding on another processor may swap a few of the 660 pairs.
    assert float(printed.split("AUC ")[1][:5]) > 0.8


def training_cases(manifest):
    """A few masses of patients who are not held out."""
    cases = marks_in(read_manifest(manifest))[::100]
    return [x for x in cases if not is_held_out(x[0])]


@pytest.mark.parametrize("copy", ["images", "images-soft"])
def test_the_segmenters_own_patients_are_not_scored(command, data, tmp_path, copy):
    cases = training_cases(data / "cbis-train/outlines.csv")
    rows = [f"{data / 'cbis-train' / copy / v.file.name},{m.mask.path}" for v, m in cases]
    (tmp_path / "m.csv").write_text("\n".join(["image,mask", *rows]))
    assert "All these patients" in command("evaluate", tmp_path / "m.csv", "--segmenter", "auto")[1]


def test_the_networks_own_patients_are_not_scored(command, data, tmp_path):
    cases = training_cases(data / "cbis-train/boxes.csv")
    rows = [
        f"{str(v.file).replace('images', 'images-soft')},{m.prompt},{m.label}" for v, m in cases
    ]
    (tmp_path / "m.csv").write_text("\n".join(["image,x0,y0,x1,y1,label", *rows]))
    command("analyze", tmp_path / "m.csv", "--out", tmp_path)
    for source in ("m.csv", "results.csv"):
        assert "All these patients" in command("evaluate", tmp_path / source)[1]
        training = [
            "train",
            tmp_path / source,
            "--features",
            "learned",
            "--out",
            tmp_path / "m.onnx",
        ]
        assert "All these patients" in command(*training)[1]
