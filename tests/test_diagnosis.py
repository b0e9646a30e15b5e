import zlib

import numpy as np
import pytest
import skimage.data
from scipy.special import logit

import mammoshape as ms
from mammoshape.exam.manifest import read_manifest
from mammoshape.exam.view import marks_in
from mammoshape.features import learned
from mammoshape.modelfile import BUNDLED

from drawing import read_csv, save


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
    for twin in ((pixels // 16).astype(np.uint8), pixels * 16, pixels * 0.003 - 7):
        assert ms.analyze(twin, box).p_malignant == pytest.approx(
            findings[kind].p_malignant, abs=0.02
        )
    mirrored = ms.analyze(pixels[:, ::-1], ms.Box(width - box.x1, box.y0, width - box.x0, box.y1))
    assert mirrored.p_malignant == pytest.approx(findings[kind].p_malignant, abs=0.01)


def test_a_corrected_outline_counts(sample, findings):
    before = findings["lobulated"]
    assert ms.analyze(sample.image, before.mass.to_mask()).p_malignant == before.p_malignant
    corrected, model = ms.correct(sample.image, before.mass, looser=-5), ms.load_model()
    after = ms.analyze(sample.image, corrected)
    assert after.p_malignant == model.predict(ms.measure(sample.image, corrected, model.features))
    assert after.p_malignant != before.p_malignant
    assert after.features["learned_malignancy"] != before.features["learned_malignancy"]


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
    # The threshold keeps the sensitivity on the sharp and on the shrunk images.
    (shrunk,) = (each for each in model.card.validation if "shrunk 4 times" in each.data)
    usual = ms.load_model().card.threshold
    least = min(each.rates_at(usual)[0] for each in (figures, shrunk))
    assert least == pytest.approx(0.9, abs=0.01)
    with pytest.raises(ms.InputError, match="between 0 and 1"):
        ms.load_model(threshold=50)


def test_the_explanation_adds_up(findings):
    finding, model = findings["spiculated"], ms.load_model()
    explanation = finding.explain()
    typical = model.predict(dict.fromkeys(model.features, np.nan))
    pushes = sum(reason.push for reason in explanation.reasons)
    assert pushes == pytest.approx(logit(finding.p_malignant) - logit(typical), abs=1e-3)
    assert explanation.reasons[0].name == "learned_malignancy"
    assert explanation.probability.among_benign > max(explanation.probability.among_malignant, 70)
    heat = explanation.heat_map
    assert heat.values.shape == heat.box.shape
    assert heat.box.joined(finding.mass.box) == heat.box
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
    assert learned.bundled_network()[1].figures["AUC of learned_spiculated"] > 0.85
    assert (BUNDLED / "network.onnx").stat().st_size < 15e6
    assert (BUNDLED / "segmenter.onnx").stat().st_size < 5e6


def test_mias_as_an_outside_check(command, data):
    status, printed = command("evaluate", data / "mias/boxes.csv")
    assert status == 0
    assert "53 masses" in printed
    assert float(printed.split("AUC ")[1][:5]) > 0.8


def training_cases(manifest):
    """A few masses of patients who are not held out."""
    cases = marks_in(read_manifest(manifest))[::100]
    return [x for x in cases if zlib.crc32(x[0].patient.encode()) % 100 >= 15]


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
