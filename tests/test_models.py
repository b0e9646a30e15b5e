import json
import math
import pickle

import numpy as np
import onnx
import pytest
from sklearn.metrics import roc_auc_score

import mammoshape as ms
from mammoshape.modelfile import BUNDLED

from drawing import ellipse_curve, raster, star_curve

COLUMNS = ("circularity", "iec", "nrv")


@pytest.mark.parametrize("name", ["paper-knn", "paper-mlp"])
def test_paper_models_tell_an_oval_from_a_star(name):
    model = ms.load_model(name)
    assert model.predict(ms.measure(None, raster(ellipse_curve(120, 90)), "paper")) < 0.2
    assert model.predict(ms.measure(None, raster(star_curve(24, 200, 150)), "paper")) > 0.7


def test_paper_models_sort_the_outlines_that_they_learnt_from(data):
    """Their cards' cross-validated figures are a floor for those on their own training data."""
    table = ms.analyze_cohort(data / "contours/outlines.csv", model=None, features="paper", jobs=0)
    for model in map(ms.load_model, ("paper-knn", "paper-mlp")):
        chances = [model.predict(row) for row in table.to_dict("records")]
        assert roc_auc_score(table.label == "malignant", chances) > model.card.validation[0].auc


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
    assert finding.features == ms.measure(sample.image, mass, ["shape", "learned", *model.features])
    assert finding.p_malignant == model.predict(finding.features)
    assert finding.p_malignant > ms.analyze(sample.image, sample.boxes["round"]).p_malignant


def test_a_model_of_traced_outlines_doubts_an_automatic_one(sample):
    assert "traced" in ms.analyze(sample.image, sample.boxes["round"], "paper-knn").warnings[0]
    assert not ms.analyze(sample.image, sample.masses["round"], "paper-knn").warnings


def test_missing_features_are_named():
    with pytest.raises(ms.InputError, match="xrdm_sdev"):
        ms.load_model("paper-mlp").predict(dict.fromkeys(COLUMNS, 0.5))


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


def test_not_assessable_stays_so(sample):
    model, box = ms.load_model(), ms.Box(100, 680, 240, 820)
    finding = ms.analyze(sample.image, box)
    assert "no-mass" in [doubt.code for doubt in finding.doubts]
    for looser, origin in ((0, "automatic"), (1, "corrected")):
        again = ms.analyze(sample.image, ms.correct(sample.image, finding.mass, looser=looser))
        assert (again.prediction, again.mass.origin.kind) == ("not assessable", origin)
    for row in (
        finding.features,
        dict(finding.features),
        pickle.loads(pickle.dumps(finding)).features,
    ):
        assert model.diagnose(row).prediction == "not assessable"
        assert model.predict(row) == finding.p_malignant


def test_an_outline_keeps_its_origin_by_whichever_way_it_is_given(sample):
    mass = ms.segment(sample.image, sample.boxes["round"])
    by_box, by_mass = (
        ms.analyze(sample.image, x, "paper-knn") for x in (sample.boxes["round"], mass)
    )
    assert by_mass.warnings == by_box.warnings
    assert "traced" in by_mass.warnings[0]
