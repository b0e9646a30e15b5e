"""Comparing, calibrating and training, and the files that a paper gets."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit, logit
from scipy.stats import false_discovery_control, mannwhitneyu
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, precision_score, recall_score, roc_auc_score

import mammoshape as ms
from mammoshape.features.catalogue import SETS

from drawing import flower_curve, picture, raster, read_csv
from simulation import labelled_images

COLUMNS = ["circularity", "iec", "nrv"]


def cohort(patients=80, seed=0, signal=1.5, shift=0.0):
    """Two views of one lesion each. Only `circularity` tells, and `iec` repeats it."""
    random, patient = np.random.default_rng(seed), np.repeat(np.arange(patients), 2)
    label = patient % 2
    own = random.normal(size=patients)[patient] + signal * (label - 0.5) + shift
    table = pd.DataFrame({"id": [f"m{seed}-{n}" for n in range(len(patient))], "label": label})
    table = table.assign(patient=[f"secret{seed}-{n}" for n in patient], lesion="1")
    table["circularity"] = own + random.normal(0, 0.3, len(own))
    table["iec"] = 2 * table.circularity + random.normal(0, 0.05, len(own))
    table["nrv"] = random.normal(size=len(own))
    table["Site"] = np.array(["north", "South", "<b>$east$"])[patient % 3]
    table["age"] = 40 + patient % 37
    table["BI-RADS"] = np.array(["2", "3", "4a", "4C", "5"])[np.digitize(own, [-1, 0, 0.5, 1])]
    return table


def written(tmp_path, table, name="t.csv"):
    table.to_csv(tmp_path / name, index=False)
    return tmp_path / name


def by_metric(metrics, model):
    return metrics[metrics.model == model].set_index("metric").value.to_dict()


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    known, folder = cohort(300, seed=9), tmp_path_factory.mktemp("models")
    for name, columns in (("a", COLUMNS), ("b", ["nrv"])):
        fitted = LogisticRegression().fit(known[columns], known.label)
        ms.save_model(fitted, folder / f"{name}.onnx", known, known.label)
    return folder / "a.onnx", folder / "b.onnx"


def test_models_and_a_reader_are_compared_on_the_same_masses(command, tmp_path, models):
    table, out = cohort(), tmp_path / "out"
    table.loc[[0, 1], "BI-RADS"], table.loc[[2, 3], "label"] = "", np.nan
    arguments = "--model", models[0], "--model", models[1], "--score", "bi-rads", "--by", "site"
    assert (
        command("evaluate", written(tmp_path, table), *arguments, "--by", "Age", "--out", out)[0]
        == 0
    )
    metrics, table = pd.read_csv(out / "metrics.csv"), table[4:].astype({"label": int})
    assert list(metrics) == ["model", "metric", "value", "low", "high"]
    assert not metrics.duplicated(["model", "metric"]).any()
    p = np.array([ms.load_model(models[0]).predict(row) for row in table.to_dict("records")])
    joint = table.assign(odds=logit(p)).groupby("patient")[["label", "odds"]].mean()
    ranks = table["BI-RADS"].map(["2", "3", "4a", "4C", "5"].index)
    expected = {
        "auc": roc_auc_score(table.label, p),
        "sensitivity": recall_score(table.label, p >= 0.5),
        "specificity": recall_score(table.label, p >= 0.5, pos_label=0),
        "ppv": precision_score(table.label, p >= 0.5),
        "npv": precision_score(table.label, p >= 0.5, pos_label=0),
        "brier": brier_score_loss(table.label, p),
        "lesion_auc": roc_auc_score(joint.label, joint.odds),
        "patient_brier": brier_score_loss(joint.label, expit(joint.odds)),
    }
    first, reader, pair = (by_metric(metrics, x) for x in ("a.onnx", "bi-rads", "a.onnx - bi-rads"))
    assert {name: first[name] for name in expected} == approx(expected, abs=1e-6)
    assert reader["sensitivity"] == approx(recall_score(table.label, ranks >= 2))
    assert pair["auc_difference"] == approx(first["auc"] - roc_auc_score(table.label, ranks))
    assert pair.keys() & {"delong_p", "lesion_delong_p"} == {"lesion_delong_p"}
    assert "brier" not in reader
    assert by_metric(metrics, "a.onnx - b.onnx")["auc_difference_p"] < 0.001

    groups = pd.read_csv(out / "tables/subgroups.csv").query(
        "model == 'a.onnx' and metric == 'auc'"
    )
    south = (table.Site == "South").to_numpy()
    assert groups.column.tolist() == ["site"] * 3 + ["Age"] * 3
    assert groups.set_index("subgroup").value["South"] == approx(
        roc_auc_score(table.label[south], p[south])
    )
    assert [int(row["masses"]) for row in read_csv(out / "tables/flow.csv")][:4] == [160, 2, 2, 156]
    medians = table.groupby(["label", "patient"])[COLUMNS].median()
    corrected = false_discovery_control(mannwhitneyu(medians.loc[0], medians.loc[1]).pvalue)
    assert pd.read_csv(out / "tables/features.csv").p_corrected.tolist() == approx(corrected)

    page = (out / "report.html").read_text()
    assert not re.search(rf'secret|<b>|{re.escape(str(tmp_path))}|(src|href)="(?!data:)', page)
    assert "&lt;b&gt;$east$" in page
    assert (
        (out / "methods.txt").read_text().startswith("We analysed 156 masses (78 malignant) of 78")
    )
    for name in ("flow", "roc", "calibration", "decision-curve"):
        assert ElementTree.parse(out / f"figures/{name}.svg").getroot().tag.endswith("svg")
        assert (out / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")


def test_views_are_joined_into_lesions_and_lesions_into_patients(tmp_path):
    rows = [
        ("A", "1", 1, 0.9, ""),  # odds of 9 and 1 have a geometric mean of 3
        ("A", "1", 1, 0.5, ""),
        ("A", "2", 0, 0.8, ""),
        ("B", "1", 0, 0.2, ""),  # the other view does not count
        ("B", "1", 0, 0.99, "not assessable"),
        ("C", "1", 0, 0.1, ""),  # views that contradict each other stay apart
        ("C", "1", 1, 0.6, ""),
    ]
    table = pd.DataFrame(rows, columns=["patient", "lesion", "label", "p_malignant", "prediction"])
    evidence = ms.evaluate(written(tmp_path, table), scores="p_malignant")
    found = by_metric(evidence.metrics, "p_malignant")
    lesions = brier_score_loss([1, 0, 0, 0, 1], [0.75, 0.8, 0.2, 0.1, 0.6])
    patients = brier_score_loss([1, 0, 1], [0.8, 0.2, 0.6])
    assert (found["lesion_brier"], found["patient_brier"]) == approx((lesions, patients))


def test_categories_count_however_they_are_typed(tmp_path):
    in_order = ["I", "BI-RADS 2", "3.0", "0", "4 a", "IVb", "birads4C", "V"]
    path = written(tmp_path, pd.DataFrame({"birads": in_order, "label": [0, 1] * 4}))
    for typed, positive in (("birads", 5), ("birads:IVb", 3)):
        evidence = ms.evaluate(path, scores=typed)
        found = by_metric(evidence.metrics, "birads")
        assert found["auc"] == approx(roc_auc_score([0, 1] * 4, range(8)))
        assert found["true_positives"] + 4 - found["true_negatives"] == positive


def test_masses_that_are_not_assessable_do_not_make_images_unlike(tmp_path, models):
    table = pd.concat([cohort(40), cohort(100, seed=1, shift=4)], ignore_index=True)
    assert "unlike" in str(ms.evaluate(written(tmp_path, table), models[0]))
    table.loc[80:, "prediction"] = "not assessable"
    assert "unlike" not in str(ms.evaluate(written(tmp_path, table), models[0]))


def test_a_subgroup_is_one_however_it_is_typed(tmp_path):
    typed = ["Köln", "Ko\u0308ln", "KÖLN.", "\uff2böln ", "A+", "A+", "A-", "A-"]
    path = written(tmp_path, cohort(8).assign(Site=np.repeat(typed, 2)))
    groups = ms.evaluate(path, scores="nrv", by="site").tables["subgroups"]
    assert by_metric(groups.assign(metric=groups.subgroup)[groups.metric == "cases"], "nrv") == {
        "A+": 4,
        "A-": 4,
        "Köln": 8,
    }


def test_a_second_report_keeps_the_first_apart(tmp_path, models):
    path, out = written(tmp_path, cohort(20)), tmp_path / "out"
    for _ in range(2):
        ms.evaluate(path, models[0], by="site", out=out)
    assert not (out / "earlier-1").exists()
    ms.evaluate(path, scores="nrv", out=out)
    for name in ("tables/subgroups.csv", "figures/calibration.svg"):
        assert [(folder / name).exists() for folder in (out, out / "earlier-1")] == [False, True]


def test_what_is_not_assessable_is_counted(tmp_path, models):
    table = cohort(40).assign(prediction="benign")
    table.loc[table.circularity.nlargest(6).index, "prediction"] = "not assessable"
    table.loc[:3, "BI-RADS"] = "0"
    path, declined = written(tmp_path, table), table.query("prediction != 'benign'").label.sum()
    evidence = ms.evaluate(path, models[0], scores="BI-RADS")
    own, reader = (by_metric(evidence.metrics, name) for name in ("a.onnx", "BI-RADS"))
    assert (own["cases"], own["not_assessable"], reader["not_assessable"]) == (80, 6, 4)
    assert own["worst_case_sensitivity"] == approx(own["sensitivity"] - declined / 40)
    for made in (
        ms.train(path, features="region", classifier="lda"),
        ms.calibrate(path, model=models[0]),
    ):
        assert "6 not assessable" in str(made)
        assert made.model.card.validation[0].not_assessable == 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scores": "height"}, "no column 'height'"),
        ({"scores": "site"}, "Column site: 'north' is not a number"),
        ({"scores": "BI-RADS:9"}, "no BI-RADS category"),
        ({"scores": "age", "by": "patient"}, "too many for subgroups"),
        ({"scores": "stray_birads"}, "'9' is no BI-RADS category"),
        ({"scores": "risk:50"}, "between 0 and 1"),
        ({"scores": "age", "threshold": 0.2}, "NAME:THRESHOLD"),
        ({"scores": "age", "resamples": 3}, "between 100"),
        ({"models": []}, "nothing to evaluate"),
        ({"models": 3}, "path of a file"),
    ],
)
def test_a_wrong_comparison_names_its_cause(tmp_path, options, message):
    table = cohort().assign(stray_birads=lambda x: ["9", *x["BI-RADS"][1:]], risk=0.25)
    with pytest.raises(ms.InputError, match=message):
        ms.evaluate(written(tmp_path, table), **options)


def test_calls_in_words_and_two_thresholds_of_one_column_are_compared(tmp_path):
    table = cohort()
    table["call"] = np.where(table["BI-RADS"].isin(["4C", "5"]), "Malignant", "benign")
    evidence = ms.evaluate(written(tmp_path, table), scores=["call", "BI-RADS:4b", "BI-RADS:5"])
    call, lower, higher = (
        by_metric(evidence.metrics, x) for x in ("call", "BI-RADS:4b", "BI-RADS:5")
    )
    assert call["sensitivity"] == lower["sensitivity"] > higher["sensitivity"]
    assert "category 4B and up" in evidence.methods


def test_saved_predictions_give_their_figures_again(tmp_path, models):
    path = written(tmp_path, cohort(40))
    trained = ms.train(path, tmp_path / "m.onnx", features="region", classifier="lda")
    again = ms.evaluate(tmp_path / "m-report/predictions.csv", scores="p_malignant")
    assert by_metric(again.metrics, "p_malignant") == approx(by_metric(trained.metrics, "m"))
    ms.evaluate(path, models, out=tmp_path / "two")
    with pytest.raises(ms.InputError, match="mixes the models"):
        ms.evaluate(tmp_path / "two/predictions.csv", scores="p_malignant")


def test_rows_of_few_columns_are_recognised_by_their_digits(tmp_path):
    known = cohort(30)
    options = {"features": "nrv,age", "classifier": "lda"}
    model = ms.train(written(tmp_path, known), **options).model
    overlapping = pd.concat([known[:40:2], cohort(15, seed=1)])
    evidence = ms.evaluate(written(tmp_path, overlapping), model)
    assert set(evidence.tables["predictions"].patient) == set(cohort(15, seed=1).patient)


@pytest.mark.parametrize("scale", [1, 7], ids=["whole numbers", "with many digits"])
def test_a_table_of_categories_is_recognised_only_as_a_whole(tmp_path, scale):
    known, strangers = (x.assign(age=x.age % 6 / scale) for x in (cohort(30), cohort(40, seed=1)))
    model = ms.train(written(tmp_path, known), features="age", classifier="lda").model
    with pytest.raises(ms.InputError, match="All these patients"):
        ms.evaluate(written(tmp_path, known[::-1]), model)
    assert len(ms.evaluate(written(tmp_path, strangers), model).tables["predictions"]) == 80


def test_what_any_of_the_models_has_recognised_is_left_out_for_all(tmp_path, models):
    known, new = cohort(300, seed=9)[:20], cohort(10)
    first = ms.train(written(tmp_path, cohort(10, 1)), features="region", classifier="lda").model
    path = written(tmp_path, pd.concat([known, new]))
    for evidence in (ms.evaluate(path, [first, models[0]]), ms.calibrate(path, model=models[0])):
        assert set(evidence.tables["predictions"].patient) == set(new.patient)


def test_a_wildcard_takes_neither_the_label_nor_an_id(tmp_path):
    table = cohort(30).assign(p_1=lambda x: x.nrv, pa=lambda x: x.age, lag=lambda x: x.iec)
    path = written(tmp_path, table.assign(patient=table.index // 2))
    for features, columns in (("p_*", ("p_1",)), ("pa*,la*", ("pa", "lag"))):
        assert ms.train(path, features=features, classifier="lda").model.features == columns


@pytest.mark.parametrize("column", ["Label", "Pathology", "cancer", "id", "Patient ID", "lesion"])
def test_the_label_and_ids_are_no_features_under_any_name(tmp_path, column):
    table = cohort(30)[["nrv", "label"]]
    table = table.rename(columns={"label": "Pathology"}).assign(**{column: table.label})
    with pytest.raises(ms.InputError, match="cannot be a feature"):
        ms.train(written(tmp_path, table), features=["nrv", column])


def test_a_fold_is_scored_by_what_its_other_patients_alone_give(tmp_path, models):
    """So nothing of the fold itself has reached the scaler, the selection or the threshold."""
    table = cohort(40)
    options = {"features": "region", "classifier": "logistic", "select": True}
    for make in (
        lambda path: ms.train(path, **options),
        lambda path: ms.calibrate(path, model=models[0]),
    ):
        rows = make(written(tmp_path, table)).tables["predictions"][: len(table)]
        assert rows.groupby("patient").fold.nunique().max() == 1
        is_first = (rows.fold == "1").to_numpy()
        model = make(written(tmp_path, table[~is_first])).model
        expected = [model.predict(row) for row in table[is_first].to_dict("records")]
        # A model file computes in float32.
        assert rows.p_malignant[is_first].tolist() == approx(expected, abs=1e-5)
        assert rows.threshold[is_first].tolist() == approx([model.card.threshold] * len(expected))


def test_more_views_of_the_same_patients_do_not_change_a_calibration(tmp_path, models):
    table = cohort(12, shift=1.5).drop(columns="id")
    once, repeated = (
        ms.calibrate(written(tmp_path, rows), model=models[0]).model.card.calibration
        for rows in (table, pd.concat([table] * 4))
    )
    # The optimiser stops at about this precision.
    assert (repeated.slope, repeated.intercept) == approx((once.slope, once.intercept), rel=1e-3)


def test_calibration_undoes_a_shift_and_saves_an_ordinary_model(command, tmp_path, models):
    local, later = (written(tmp_path, cohort(n, n, shift=1.5), f"{n}.csv") for n in (60, 400))
    status, printed = command(
        "calibrate", local, "--model", models[0], "--out", tmp_path / "c.onnx"
    )
    assert (status, "the Brier score goes from" in printed) == (0, True)
    gain = pd.read_csv(tmp_path / "c-report/metrics.csv")
    for metric in ("auc", "lesion_auc"):  # pooling the folds' lines must not blur the order
        assert by_metric(gain, "c")[metric] == by_metric(gain, "a.onnx")[metric]
    evidence = ms.evaluate(later, [tmp_path / "c.onnx", models[0]])
    after, before = (by_metric(evidence.metrics, name) for name in ("c.onnx", "a.onnx"))
    assert after["auc"] == approx(before["auc"])
    # The shift moves the log odds by about 2. Sixty patients find that to about 0.3.
    assert after["brier"] < 0.7 * before["brier"]
    assert abs(after["calibration_intercept"]) < 0.5 < abs(before["calibration_intercept"])
    assert after["sensitivity"] > 0.8
    assert after["specificity"] > before["specificity"] + 0.15
    assert ["a.onnx" in caution for caution in evidence.cautions if "unlike" in caution] == [True]
    with pytest.raises(ms.InputError, match="All these patients"):
        ms.evaluate(local, tmp_path / "c.onnx")
    assert b"secret" not in (tmp_path / "c.onnx").read_bytes()


def test_a_prevalence_alone_is_bayes_rule_and_hides_no_mass(command, tmp_path, sample):
    assert "a prevalence, or both" in command("calibrate", "--out", tmp_path / "p.onnx")[1]
    assert (
        "between 0 and 1"
        in command("calibrate", "--prevalence", 5, "--out", tmp_path / "p.onnx")[1]
    )
    command("calibrate", "--prevalence", 0.2, "--out", tmp_path / "first.onnx")
    rare = ms.calibrate(
        None, tmp_path / "p.onnx", model=tmp_path / "first.onnx", prevalence=0.01
    ).model
    assert "prevalence of 0.01" in (tmp_path / "p-report/methods.txt").read_text()
    usual = ms.load_model()
    for box in sample.boxes.values():
        before, after = (ms.analyze(sample.image, box, model) for model in (usual, rare))
        shift = logit(0.01) - logit(usual.card.prevalence)
        assert logit(after.p_malignant) == approx(logit(before.p_malignant) + shift, abs=1e-3)
        assert after.prediction == before.prediction
        assert rare.uncalibrated(after.p_malignant) == approx(before.p_malignant, abs=1e-4)
    figures = rare.card.validation[0]
    assert figures.rates_at(rare.card.threshold) == (figures.sensitivity, figures.specificity)
    exams = ms.synthetic_exams(tmp_path / "exams") / "20240312"
    runs = [ms.analyze_cohort(exams, model=x, jobs=0) for x in ("default", tmp_path / "p.onnx")]
    assert runs[0][["id", "lesion"]].equals(runs[1][["id", "lesion"]])
    scores = [[row["score"] for row in run.attrs["images"]] for run in runs]
    assert scores[1] == approx(scores[0], abs=1e-4)


def test_calibrating_on_half_of_mias_helps_the_other_half(data, tmp_path):
    table = ms.analyze_cohort(data / "mias/boxes.csv", jobs=0)
    assert any("unlike" in note and "calibrate" in note for note in table.attrs["notes"])
    halves = [
        written(tmp_path, table[table.patient.factorize()[0] % 2 == n], f"{n}.csv") for n in (0, 1)
    ]
    scores = [
        ms.evaluate(other, [ms.calibrate(own).model, "default"]).metrics.query("metric == 'brier'")
        for own, other in (halves, halves[::-1])
    ]
    after, before = np.mean([each.value for each in scores], axis=0)
    assert after < 0.9 * before  # most splits gain 17% to 33%, as docs/own-models.md says


def test_a_run_on_familiar_images_says_nothing(data, tmp_path):
    table = pd.read_csv(data / "cbis-train/boxes.csv")[::16]
    table = table.assign(image=f"{data}/cbis-train/" + table.image)
    for rows in (table, table.query("label == 'malignant'").drop(columns="label")):
        notes = ms.analyze_cohort(written(tmp_path, rows), jobs=0).attrs["notes"]
        assert not any("unlike" in note for note in notes)


def test_training_drops_selects_and_says_what_it_relies_on(command, tmp_path):
    options = "--features", "region", "--classifier", "logistic", "--drop-redundant", 0.9
    model, report = tmp_path / "m.onnx", tmp_path / "m-report"
    status, printed = command(
        "train", written(tmp_path, cohort(200)), "--out", model, *options, "--select", "--tune"
    )
    assert (status, "chance" in printed, "too few" in printed) == (0, False, False)
    reliance = pd.read_csv(report / "tables/reliance.csv").set_index("feature")
    assert (reliance.final_model["iec"], reliance.brier_rise.idxmax()) == (
        "redundant",
        "circularity",
    )
    assert "iec" not in ms.load_model(model).features
    rows = pd.read_csv(report / "predictions.csv")
    assert rows.groupby("patient").fold.nunique().max() == 1
    assert rows.groupby("fold").threshold.first().nunique() > 1
    own = by_metric(pd.read_csv(report / "metrics.csv"), "m")
    assert own["auc"] == approx(roc_auc_score(rows.label == "malignant", rows.p_malignant))
    later = by_metric(ms.evaluate(written(tmp_path, cohort(1000, 1)), model).metrics, "m.onnx")
    # A tenth of 100 patients' cancers has a standard error of 0.03.
    assert (own["sensitivity"], later["sensitivity"]) == approx((0.9, 0.9), abs=0.07)


def test_selecting_among_noise_finds_nothing_and_says_so(tmp_path):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 150))).add_prefix("own_")
    table = noise.assign(label=np.arange(60) % 2, patient=np.arange(60))
    evidence = ms.train(written(tmp_path, table), features="own_*", classifier="lda", select=True)
    # Selected before the folds, the best of these 150 would give over 0.8.
    assert evidence.model.card.validation[0].auc < 0.65
    assert "better than chance" in evidence.cautions[0] == evidence.model.card.notes[0]
    with pytest.raises(ms.InputError, match="only a table has"):
        ms.analyze(None, np.ones((9, 9), bool), evidence.model)
    assert "too few cases" in str(
        ms.train(written(tmp_path, cohort(20)), features="region", classifier="lda")
    )


def test_leaving_out_a_site_shows_what_only_held_within_sites(tmp_path):
    table = cohort(120, signal=0)
    for site, column in zip(table.Site.unique(), COLUMNS, strict=True):
        table[column] = (table.Site == site) * (2 * table.label - 1) + np.sin(
            table.index * len(column)
        ) / 9
    path, options = written(tmp_path, table), {"features": "region", "classifier": "logistic"}
    assert ms.train(path, **options).model.card.validation[0].auc > 0.99
    evidence = ms.train(path, site="site", **options)
    assert evidence.model.card.validation[0].auc < 0.75
    assert evidence.tables["predictions"].fold.tolist() == table.Site.tolist()
    assert set(evidence.tables["subgroups"].subgroup) == set(table.Site)
    table.loc[0, "Site"] = "south"
    with pytest.raises(ms.InputError, match="two values"):
        ms.train(written(tmp_path, table), site="site", **options)


def test_sites_with_other_shares_of_cancers_are_judged_within_each(tmp_path):
    random, site = np.random.default_rng(0), np.repeat(np.arange(1, 10), 30)
    label = (random.random(len(site)) < site / 10).astype(int)
    table = pd.DataFrame({"centre": site, "label": label, "patient": np.arange(len(site))})
    path = written(tmp_path, table.assign(own=label + random.normal(size=len(site))))
    evidence = ms.train(path, features="own", classifier="logistic", site="centre")
    sites = evidence.tables["predictions"].assign(label=label).groupby("fold")
    areas = [roc_auc_score(x.label, x.p_malignant) for _, x in sites]
    expected, card = np.average(areas, weights=sites.label.sum()), evidence.model.card
    assert by_metric(evidence.metrics, "model")["auc_within_sites"] == approx(expected)
    assert card.validation[0].auc == approx(expected)
    assert set(evidence.tables["subgroups"].subgroup) == set("123456789")
    with pytest.raises(ms.InputError, match="has one patient"):
        ms.train(written(tmp_path, cohort(20)), features="region", site="patient")


def test_a_models_output_is_no_feature(command, tmp_path):
    table = cohort().assign(p_malignant=lambda x: expit(x.circularity))
    arguments = written(tmp_path, table), "--features", "P malignant", "--out", tmp_path / "m.onnx"
    assert "use calibrate" in command("train", *arguments)[1]
    fitted = LogisticRegression().fit(table[["p_malignant"]], table.label)
    with pytest.raises(ms.InputError, match="use calibrate"):
        ms.save_model(fitted, tmp_path / "m.onnx", table, table.label)
    assert not (tmp_path / "m.onnx").exists()


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    """Gives a manifest of twelve masses with boxes and masks, less the columns that are named."""
    folder = labelled_images(tmp_path_factory.mktemp("images"), 12)
    table = pd.read_csv(folder / "labelled.csv").merge(pd.read_csv(folder / "outlines.csv"))
    return lambda *without: written(folder, table.assign(spacing_mm=0.2).drop(columns=[*without]))


def test_default_features_suit_the_outlines_origin(images):
    paper = tuple(feature.name for feature in SETS["paper"])
    by_box, by_hand, alone = (ms.train(images(*x), jobs=0).model for x in (["mask"], [], ["image"]))
    assert by_box.features == ("learned_malignancy", "convexity", "radial_angle", "acutance")
    assert (by_hand.features, alone.features) == (("learned_malignancy", *paper), paper)


def test_unstable_features_are_those_that_another_outline_changes(images, tmp_path):
    evidence = ms.train(images(), features="area_mm2,stat_minimum", drop_unstable=0.75, jobs=0)
    assert evidence.model.features == ("area_mm2",)
    assert "max_diameter_mm" in evidence.tables["cohort"].characteristic.tolist()
    with pytest.raises(ms.InputError, match="no outlines"):
        ms.train(written(tmp_path, cohort()), features="region", drop_unstable=0.75)


def test_the_embedding_holds_the_networks_score_and_trains_a_model(images, sample, tmp_path):
    import onnx

    from mammoshape.modelfile import BUNDLED

    graph = onnx.load(BUNDLED / "network.onnx").graph
    arrays = [onnx.numpy_helper.to_array(each).astype(float) for each in graph.initializer]
    last = {x.shape[1]: x[0].ravel() for x in arrays if x.ndim == 4 and x.shape[0] == 14}
    rows = [ms.measure(sample.image, x, "embedding,learned") for x in sample.masses.values()]
    table, weights = pd.DataFrame(rows), np.r_[last[256], last[384]] / 2
    bias = table.learned_malignancy - table.filter(like="embedding_") @ weights
    assert np.ptp(bias) < 1e-3 < 1 < np.ptp(table.learned_malignancy)

    model = ms.train(images("mask"), features="embedding", classifier="logistic", jobs=0).model
    lobed = raster(flower_curve(7, 40, 0.25), margin=30)
    finding = ms.analyze(picture(lobed, seed=99), lobed, model)
    assert [factor.words for factor in finding.explain().factors] == [
        "look of the mass and around it"
    ]
    assert finding.p_malignant > 0.5
