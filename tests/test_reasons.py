"""Reasons in plain words claim only what moves the probability."""

import numpy as np
import pytest
from scipy.special import logit
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import mammoshape as ms
from mammoshape.exam.view import marks_in
from mammoshape.features.catalogue import BY_COLUMN
from mammoshape.learning.similar import Library
from mammoshape.pipeline import Pipeline

from drawing import save


@pytest.mark.parametrize("kind", ["round", "lobulated", "spiculated"])
def test_the_bars_lead_from_a_typical_mass_to_this_one(sample, kind, monkeypatch):
    monkeypatch.setattr("mammoshape.diagnosis.factors.LEAST_PUSH", 0)
    finding = ms.analyze(sample.image, sample.boxes[kind])
    why = finding.explain()
    way = logit(finding.p_malignant) - logit(why.typical)
    # The model is a sum in log odds, in float32.
    assert sum(factor.push for factor in why.factors) == pytest.approx(way, abs=1e-3)
    assert np.sign(why.factors[0].push) == (1 if kind == "spiculated" else -1)
    text = " ".join(factor.words for factor in why.factors)
    assert "_" not in text
    assert not any(word in text for word in ("malignan", "benign", "score", "network"))
    assert ("spiculated margin" in text) == (kind == "spiculated")


def test_a_feature_that_the_model_ignores_is_no_reason(sample, tmp_path):
    table = np.random.default_rng(0).uniform(0.2, 1, (60, 2))
    labels = table[:, 0] < 0.6
    pipeline = make_pipeline(SimpleImputer(strategy="median"), LogisticRegression())
    pipeline.fit(table, labels)[-1].coef_[:] = -4, 0
    pipeline[-1].intercept_[:] = 2
    rows = [dict(zip(("circularity", "solidity"), row, strict=True)) for row in table]
    ms.save_model(pipeline, tmp_path / "m.onnx", rows, labels)
    finding = ms.analyze(sample.image, sample.masses["spiculated"], tmp_path / "m.onnx")
    (factor,) = finding.explain().factors
    below_the_median = np.median(table[:, 0]) - finding.features["circularity"]
    assert factor.words == "shape far from round"
    assert factor.push == pytest.approx(4 * below_the_median, rel=1e-3)


def test_each_feature_of_the_bundled_models_has_plain_words():
    from mammoshape.diagnosis.phrases import phrase_for

    names = {x for model in ("default", "paper-mlp") for x in ms.load_model(model).features}
    for name in names & BY_COLUMN.keys() - {"learned_malignancy"}:
        assert name.replace("_", " ") not in {phrase_for(name, True), phrase_for(name, False)}


def test_similar_cases_are_other_patients_masses_of_the_same_kind(tmp_path):
    rows = ["id,image,x0,y0,x1,y1,label,patient"]
    for seed in range(3):
        sample = ms.synthetic_mammogram(seed)
        save(tmp_path / f"{seed}.png", sample.image.pixels)
        for kind, label in (("round", "benign"), ("spiculated", "malignant"), ("lobulated", "")):
            rows.append(f"{kind} {seed},{seed}.png,{sample.boxes[kind]},{label},P{seed}")
    (tmp_path / "m.csv").write_text("\n".join(rows))
    views = [view for exam in ms.read_exams(tmp_path / "m.csv") for view in exam.views]
    cases, library = {mark.id: (view, mark) for view, mark in marks_in(views)}, Library()
    library.open(tmp_path / "m.csv")
    for kind in ("round", "spiculated"):
        found = library.most_like(cases[f"{kind} 0"], [], Pipeline.load(), 6)
        assert sorted(mark.id for _, mark in found) == [f"{kind} 1", f"{kind} 2"]
