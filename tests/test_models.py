import json
import math
import pickle

import numpy as np
import onnx
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import mammoshape as ms
from mammoshape.io.manifest import Case
from mammoshape.learning.conversion import pipeline_bytes
from mammoshape.learning.dataset import Dataset, patient_groups
from mammoshape.learning.training import train
from mammoshape.learning.validation import validation
from mammoshape.modelfile import BUNDLED

from drawing import ellipse_curve, flower_curve, raster, save, star_curve

COLUMNS = ("circularity", "iec", "nrv")


def table(signal, patients=60, views=1):
    random = np.random.default_rng(0)
    malignant = np.arange(patients) % 2 == 1
    values = random.normal(size=(patients, 3)) + signal * malignant[:, None]
    groups = np.repeat(np.arange(patients), views)
    values = values[groups] + random.normal(size=(len(groups), 3)) * 0.01
    return Dataset(COLUMNS, values, malignant[groups], groups, "patient")


@pytest.mark.parametrize("name", ["paper-knn", "paper-mlp"])
def test_paper_models_tell_an_oval_from_a_star(name):
    model = ms.load_model(name)
    assert model.predict(ms.measure(None, raster(ellipse_curve(120, 90)), "paper")) < 0.2
    assert model.predict(ms.measure(None, raster(star_curve(24, 200, 150)), "paper")) > 0.7
    traced, automatic = model.card.validation
    assert traced.auc > 0.87
    assert automatic.auc < 0.75


@pytest.mark.parametrize("name", ["default", "paper-knn", "paper-mlp"])
def test_bundled_models_are_current_and_cope_with_nan(name):
    model = ms.load_model(name)
    assert not model.changes
    diagnosis = model.diagnose(dict.fromkeys(model.features, math.nan))
    assert 0 <= diagnosis.p_malignant <= 1
    assert diagnosis.prediction == "not assessable"


def test_analyze_is_the_three_steps(sample):
    box, model = sample.boxes["spiculated"], ms.load_model()
    finding = ms.analyze(sample.image, box)
    mass = ms.segment(sample.image, box)
    assert np.array_equal(finding.mass.to_mask(), mass.to_mask())
    assert finding.features == ms.measure(sample.image, mass, ["shape", *model.features])
    assert finding.p_malignant == model.predict(finding.features)
    assert finding.p_malignant > ms.analyze(sample.image, sample.boxes["round"]).p_malignant


def test_a_model_of_traced_outlines_doubts_an_automatic_one(sample):
    assert "traced" in ms.analyze(sample.image, sample.boxes["round"], "paper-knn").warnings[0]
    assert not ms.analyze(sample.image, sample.masses["round"], "paper-knn").warnings


def test_missing_features_are_named():
    with pytest.raises(ms.InputError, match="xrdm_sdev"):
        ms.load_model("paper-mlp").predict(dict.fromkeys(COLUMNS, 0.5))


@pytest.mark.parametrize("classifier", ["knn", "mlp", "logistic"])
def test_a_saved_model_equals_its_pipeline(tmp_path, classifier):
    data = table(signal=1.5)
    data.values[::7, 1] = np.nan
    trained = train(data, classifier, "m", "generated")
    (tmp_path / "m.onnx").write_bytes(trained.to_bytes())
    model = ms.load_model(tmp_path / "m.onnx")
    unseen = np.random.default_rng(1).normal(size=(30, 3))
    unseen[0, 0] = np.nan
    predicted = [model.predict(dict(zip(COLUMNS, row, strict=True))) for row in unseen]
    assert predicted == pytest.approx(trained.pipeline.predict_proba(unseen)[:, 1], abs=1e-4)
    assert model.card == trained.card


def test_a_conversion_that_changes_probabilities_is_refused():
    data = table(signal=1)
    pipeline = make_pipeline(KNeighborsClassifier(weights="distance"))
    pipeline.fit(data.values, data.malignant.astype(int))
    with pytest.raises(ms.InputError, match="not saved"):
        pipeline_bytes(pipeline, train(data, "knn", "m", "").card, data.values + 0.3)


def test_views_of_one_patient_cannot_leak_into_validation():
    # Split by row, near-identical views would give KNN an AUC of 1 on this noise.
    assert train(table(signal=0, views=8), "knn", "m", "").card.validation[0].auc < 0.7


def test_rows_that_share_a_patient_lesion_or_image_stay_together(tmp_path):
    a, b, c, d, e = (tmp_path / name for name in "abcde")
    cases = [
        Case("1", a, patient="P1"),
        Case("2", b, patient="p1"),
        Case("3", b),
        Case("4", c, lesion="L"),
        Case("5", d, lesion="L"),
        Case("6", e),
    ]
    assert patient_groups(cases).tolist() == [0, 0, 0, 1, 1, 2]


def test_auc_agrees_with_scikit_learn():
    data = table(signal=1)
    scores = (1 / (1 + np.exp(-data.values[:, 0]))).round(1)
    figures = validation(scores, data, 0.5, "", "")
    assert figures.auc == pytest.approx(roc_auc_score(data.malignant, scores))
    assert figures.auc_interval[0] < figures.auc < figures.auc_interval[1]
    assert figures.sensitivity == np.mean(scores[data.malignant] >= 0.5)


def edited(path, edit):
    graph = onnx.load(BUNDLED / "paper-mlp.onnx")
    card = json.loads(graph.metadata_props[0].value)
    edit(card)
    graph.metadata_props[0].value = json.dumps(card)
    onnx.save(graph, path)
    return path


def test_an_older_model_opens_and_names_what_changed(tmp_path):
    model = ms.load_model(edited(tmp_path / "m.onnx", lambda card: card["features"].update(iec=0)))
    with pytest.warns(UserWarning, match="iec"):
        model.predict(dict.fromkeys(model.features, 0.5))
    assert "iec" in ms.analyze(None, raster(ellipse_curve(30, 20)), model).warnings[0]


def test_damaged_and_foreign_files(tmp_path):
    graph = onnx.load(BUNDLED / "paper-mlp.onnx")
    (tmp_path / "cut").write_bytes(graph.SerializeToString()[:900])
    (tmp_path / "pickle").write_bytes(pickle.dumps({"a": 1}))
    del graph.metadata_props[:]
    onnx.save(graph, tmp_path / "foreign")
    edited(tmp_path / "newer", lambda card: card.update(format_version=99))
    edited(tmp_path / "card", lambda card: card.update(threshold=7))
    edited(tmp_path / "short", lambda card: card["features"].pop("iec"))
    for name, message in {
        "cut": "damaged",
        "pickle": "not an ONNX",
        "foreign": "no model card",
        "newer": "Upgrade",
        "card": "card is damaged",
        "short": "does not take the features",
        "absent": "paper-knn",
    }.items():
        with pytest.raises(ms.InputError, match=message):
            ms.load_model(tmp_path / name)


@pytest.fixture
def outlines(tmp_path):
    lines = ["mask,label,patient"]
    for i in range(24):
        depth = 0.25 + i / 200 if i % 2 else i / 800
        save(tmp_path / f"{i}.png", raster(flower_curve(7, 40 + i, depth)))
        lines.append(f"{i}.png,{'BM'[i % 2]},secret{i}")
    (tmp_path / "m.csv").write_text("\n".join([*lines, "lost.png,B,x", "0.png,,y"]))
    return tmp_path / "m.csv"


def test_train_command(command, outlines):
    out = outlines.with_name("mine.onnx")
    status, printed = command(
        "train", outlines, "--out", out, "--classifier", "KNN", "--features", "shape"
    )
    assert status == 0
    for expected in ("AUC 1.00", "by patient", "training table", "lost", "no label", "area_mm2"):
        assert expected in printed
    assert b"secret" not in out.read_bytes()
    assert ms.analyze(None, raster(flower_curve(7, 50, 0.3)), out).prediction == "malignant"


def test_training_refuses_too_little_and_spares_its_input(command, outlines):
    before = outlines.read_text()
    assert "is an input" in command("train", outlines, "--out", outlines)[1]
    assert outlines.read_text() == before
    outlines.write_text(before.replace(",M,", ",B,"))
    status, printed = command("train", outlines, "--out", outlines.with_name("m.onnx"))
    assert status == 2
    assert "malignant masses of at least 5 patients" in printed


def test_training_on_the_real_contours(command, data, tmp_path):
    command("train", data / "contours/outlines.csv", "--out", tmp_path / "m.onnx")
    assert ms.load_model(tmp_path / "m.onnx").card.validation[0].auc > 0.87
