import shutil
import zlib

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import mammoshape as ms
from mammoshape.exam.manifest import read_manifest
from mammoshape.exam.mark import Mark
from mammoshape.exam.study import Study, write_study
from mammoshape.exam.view import View, marks_in
from mammoshape.learning import CLASSIFIER_NAMES
from mammoshape.learning.classifiers import make_classifier
from mammoshape.learning.dataset import Dataset, Example
from mammoshape.learning.recipe import Recipe, TrainingArrays, fitted
from mammoshape.learning.reproduction import balanced_split
from mammoshape.learning.training import train
from mammoshape.learning.validation import patient_folds, threshold_for, validation

from drawing import flower_curve, raster, read_csv, save
from simulation import labelled_images

COLUMNS = ("circularity", "iec", "nrv")


def table(signal, patients=60, views=1, seed=0):
    random = np.random.default_rng(seed)
    patient = np.repeat(np.arange(patients), views)
    values = (random.normal(size=(patients, 3)) + signal * (np.arange(patients) % 2)[:, None])[
        patient
    ]
    frame = pd.DataFrame(values + random.normal(size=values.shape) * 0.01, columns=COLUMNS)
    return frame.assign(label=np.where(patient % 2, "malignant", "benign"), patient=patient)


def dataset(frame):
    rows = frame.to_dict("records")
    examples = (
        Example(View("", patient=str(r["patient"])), Mark("", label=r["label"]), ms.FeatureRow(r))
        for r in rows
    )
    return Dataset(tuple(examples), COLUMNS)


def predictions(path, frame):
    return [ms.load_model(path).predict(row) for row in frame.to_dict("records")]


@pytest.mark.parametrize("classifier", CLASSIFIER_NAMES)
def test_a_saved_model_equals_its_pipeline(tmp_path, classifier):
    known, unseen = table(signal=1.5), table(signal=1.5, seed=1)
    known.loc[::7, "iec"] = unseen.loc[0, "nrv"] = np.nan
    trained = train(dataset(known), Recipe(classifier, threshold=0.5), "m", "generated")
    (tmp_path / "m.onnx").write_bytes(trained.to_bytes())
    expected = trained.final.pipeline.predict_proba(unseen[list(COLUMNS)].to_numpy())[:, 1]
    assert predictions(tmp_path / "m.onnx", unseen) == pytest.approx(expected, abs=1e-4)
    assert ms.load_model(tmp_path / "m.onnx").card == trained.card
    assert trained.card.validation[0].auc > 0.85  # the best possible is 0.97, on 60 patients
    assert bool(trained.card.notes) == (classifier in ("knn", "svm"))


@pytest.mark.parametrize(
    "pipeline",
    [
        make_pipeline(PCA(2), LogisticRegression()),
        LinearDiscriminantAnalysis(),
        RandomForestClassifier(10, random_state=0),
    ],
)
def test_the_api_saves_a_users_pipeline(tmp_path, pipeline):
    known, unseen = table(signal=1), table(signal=1, seed=1)[list(COLUMNS)]
    pipeline.fit(known[list(COLUMNS)], known["label"])
    ms.save_model(pipeline, tmp_path / "m.onnx", known, known["label"], threshold=0.3)
    expected = pipeline.predict_proba(unseen)[:, 1]
    assert predictions(tmp_path / "m.onnx", unseen) == pytest.approx(expected, abs=1e-4)
    model = ms.load_model(tmp_path / "m.onnx")
    assert (model.features, model.card.threshold) == (COLUMNS, 0.3)
    assert 0 <= model.predict(dict.fromkeys(COLUMNS, np.nan)) <= 1


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        (KNeighborsClassifier(weights="distance"), "not saved"),
        (CalibratedClassifierCV(LogisticRegression(), method="isotonic"), "not saved"),
        (make_pipeline(FunctionTransformer(np.tanh), LogisticRegression()), "cannot hold"),
    ],
)
def test_a_pipeline_that_onnx_would_change_is_refused(tmp_path, pipeline, message):
    known = table(signal=1)
    pipeline.fit(known[list(COLUMNS)], known["label"])
    with pytest.raises(ms.InputError, match=message):
        ms.save_model(pipeline, tmp_path / "m.onnx", known, known["label"])
    assert not list(tmp_path.iterdir())


def test_views_of_one_patient_cannot_leak_into_validation():
    # Split by row, near-identical views would give KNN an AUC of 1 on this noise.
    assert (
        train(dataset(table(signal=0, views=8)), Recipe("knn"), "m", "").card.validation[0].auc
        < 0.7
    )


def test_inner_folds_choose_features_and_threshold_on_patients_that_they_held_out():
    random, patients = np.random.default_rng(0), np.repeat(np.arange(30), 2)
    values = random.normal(size=(30, 12))[patients] + random.normal(0, 0.1, (60, 12))
    malignant = patients % 2 == 1
    fit = fitted(
        Recipe("logistic", select=True), TrainingArrays(values, values, malignant, patients)
    )

    def far_from_chance(values, labels):
        """Of two that tie, the earlier column wins."""
        cancers, benign = values[labels == 1], values[labels == 0]
        ordered, pairs = mannwhitneyu(cancers, benign).statistic, len(cancers) * len(benign)
        return abs(ordered - pairs / 2) - np.arange(12) / 100

    def held_out(count):
        pipeline = make_pipeline(SelectKBest(far_from_chance, k=count), make_classifier("logistic"))
        folds = PredefinedSplit(patient_folds(malignant, patients))
        return cross_val_predict(pipeline, values, malignant, cv=folds, method="predict_proba")[
            :, 1
        ]

    tried = {count: held_out(count) for count in (1, 2, 4, 8, 12)}
    best = min(tried, key=lambda count: np.mean((tried[count] - malignant) ** 2))
    assert len(fit.columns) == best
    assert fit.threshold == pytest.approx(threshold_for(tried[best], malignant, 0.9))


def test_a_large_cohorts_threshold_keeps_its_sensitivity():
    malignant = np.arange(3000) % 2 == 1
    values = np.random.default_rng(0).normal(size=(3000, 1)) + 1.5 * malignant[:, None]
    fit = fitted(Recipe("lda"), TrainingArrays(values, values, malignant, np.arange(3000)))
    # It comes from 600 cancers, with a standard error of 0.012.
    found = fit.probabilities(values[malignant]) >= fit.threshold
    assert found.mean() == pytest.approx(0.9, abs=0.025)


def test_masses_that_share_a_patient_lesion_file_or_pixels_stay_together():
    links = [
        {"patient": "P1"},
        {"patient": "p1", "file": "b"},
        {"file": "b"},
        {"lesion": "L"},
        {"lesion": "L", "prints": {"x"}},
        {"prints": {"x", "y"}},
        {},
        {"patient": "P2", "lesion": "only one view names the patient"},
        {"lesion": "only one view names the patient"},
        {"patient": "P3", "lesion": "1"},
        {"patient": "P4", "lesion": "1"},
    ]

    def example(patient="", file=None, lesion="", prints=()):
        row = ms.FeatureRow()
        row.fingerprints = set(prints)
        return Example(View("", file, patient=patient), Mark("", lesion=lesion), row)

    data = Dataset(tuple(example(**link) for link in links), ())
    assert data.groups.tolist() == [0, 0, 0, 1, 1, 1, 2, 3, 3, 4, 5]


def test_figures_agree_with_their_definitions():
    random = np.random.default_rng(0)
    claimed = random.integers(1, 10, 4000) / 10
    malignant, patients = random.random(4000) < claimed, np.arange(4000)
    figures = validation(claimed, malignant, patients, 0.5, "", "")
    assert figures.auc == pytest.approx(roc_auc_score(malignant, claimed))
    sensitivity = np.mean(claimed[malignant] >= 0.5)
    assert (figures.sensitivity, figures.rates_at(0.5)[0]) == pytest.approx(
        [sensitivity] * 2, abs=1e-4
    )
    # With 2,000 cancers, the exact interval is within a few percent of the normal one.
    binomial = 1.96 * np.sqrt(sensitivity * (1 - sensitivity) / malignant.sum())
    assert np.ptp(figures.sensitivity_interval) / 2 == pytest.approx(binomial, rel=0.05)
    assert figures.calibration_error < 0.03  # chance alone gives 0.016 in nine bins of 444
    assert validation(
        claimed / 2, malignant, patients, 0.5, "", ""
    ).calibration_error == pytest.approx(0.25, abs=0.02)
    # Four copies of each mass are no more evidence than one.
    copied = validation(*(np.tile(a, 4) for a in (claimed, malignant, patients)), 0.5, "", "")
    assert copied.auc_interval == pytest.approx(figures.auc_interval)


@pytest.fixture(scope="module")
def drawn_once(tmp_path_factory):
    return labelled_images(tmp_path_factory.mktemp("images"), 16)


@pytest.fixture
def cohort(drawn_once, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(drawn_once, tmp_path / "cohort")


def test_training_from_a_manifest(command, cohort):
    with (cohort / "outlines.csv").open("a") as file:
        file.write("lost.png,B,x,,,lost.png\n0.png,,y,,,0-mask.png")
    out = cohort / "mine.onnx"
    status, printed = command(
        "train", cohort / "outlines.csv", "--out", out, "--classifier", "KNN", "--features", "shape"
    )
    assert status == 0
    for expected in ("AUC 1.00", "by patient", "training table", "lost", "no label", "area_mm2"):
        assert expected in printed
    assert b"secret" not in out.read_bytes()
    assert ms.analyze(None, raster(flower_curve(7, 50, 0.3)), out).prediction == "malignant"


def test_a_results_table_trains_the_same_model_as_its_manifest(cohort):
    rows = ms.analyze_cohort(cohort / "labelled.csv", cohort / "run", jobs=0).to_dict("records")
    a, b = (ms.train(cohort / x, jobs=0).model for x in ("labelled.csv", "run/results.csv"))
    assert list(map(a.predict, rows)) == list(map(b.predict, rows))


def test_training_patients_are_recognised_and_left_out(cohort):
    pd.read_csv(cohort / "outlines.csv")[:10].to_csv(cohort / "first.csv", index=False)
    model = ms.train(cohort / "first.csv", features="region", classifier="lda", jobs=0).model
    with pytest.raises(ms.InputError, match="All these patients"):
        ms.evaluate(cohort / "first.csv", model, jobs=0)

    # Other outlines, other patient names and another gain do not hide them...
    boxes = (cohort / "labelled.csv").read_text().replace("secret", "p").replace("p15", "p1")
    (cohort / "labelled.csv").write_text(boxes)
    save(cohort / "0.png", ms.read_image(cohort / "0.png").pixels * 4)
    evidence = ms.evaluate(cohort / "labelled.csv", model, jobs=0)
    assert "Left out 10 patients (11 masses)" in evidence.notes[0]
    assert evidence.tables["predictions"].patient.tolist() == [f"p{i}" for i in range(10, 15)]
    # ...nor does a table without pixels.
    ms.analyze_cohort(cohort / "outlines.csv", cohort / "run", model=None, jobs=0)
    assert "Left out 10 patients" in ms.evaluate(cohort / "run/results.csv", model).notes[0]


def test_training_leaves_out_the_networks_patients_only_for_its_features(data, tmp_path):
    table = pd.read_csv(data / "cbis-train/boxes.csv").drop_duplicates("patient")
    # The rule by which training/films.py holds patients out.
    is_new = np.array([zlib.crc32(patient.encode()) % 100 < 15 for patient in table.patient])
    new = table[is_new].groupby("label").head(5)
    table = pd.concat([new, table[~is_new][:2]])
    table.assign(image=f"{data}/cbis-train/" + table.image).to_csv(tmp_path / "t.csv", index=False)
    for feature, expected in (("learned_malignancy", new), ("circularity", table)):
        evidence = ms.train(tmp_path / "t.csv", features=feature, classifier="lda", jobs=0)
        assert evidence.tables["predictions"].id.tolist() == expected.id.tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[:6], "at least 5 patients; there are 3"),
        (lambda t: t.assign(label="B"), "malignant masses of at least 5 patients; there are 0"),
        (lambda t: t.drop(columns="iec"), "lacks 1 feature columns: iec"),
        (lambda t: t.drop(columns="label"), "`label` column"),
        (lambda t: t.assign(iec="high"), "line 2, column iec: 'high' is not a number"),
        (lambda t: t.assign(iec="1,234"), "one decimal mark"),
        (lambda t: t.assign(**dict.fromkeys(COLUMNS, np.nan)), "no row has both"),
    ],
)
def test_unusable_tables_get_a_clear_message(command, tmp_path, change, message):
    change(table(signal=1)).to_csv(tmp_path / "t.csv", index=False)
    status, printed = command(
        "train", tmp_path / "t.csv", "--out", tmp_path / "m.onnx", "--features", "region"
    )
    assert status == 2
    assert message in printed


def test_a_table_with_decimal_commas_gaps_and_its_own_column(command, tmp_path):
    frame = table(signal=2).assign(Age=np.arange(60.0))
    frame.loc[3, "iec"] = np.nan
    frame.to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False)
    arguments = [
        "train",
        tmp_path / "t.csv",
        "--features",
        "region,age",
        "--threshold",
        0.5,
        "--out",
    ]
    assert "1 masses lack some values" in command(*arguments, tmp_path / "m.onnx")[1]
    assert ms.load_model(tmp_path / "m.onnx").features == (*COLUMNS, "age")
    assert "is an input" in command(*arguments, tmp_path / "t.csv")[1]


@pytest.mark.parametrize(("patients", "sizes"), [(400, (240, 260)), (50, (48, 52))])
def test_the_papers_split_is_balanced_and_by_patient(patients, sizes):
    data = dataset(table(signal=0, patients=patients, views=2))
    fit, test = balanced_split(data, np.random.default_rng(0))
    assert (len(fit), len(test)) == sizes
    assert data.malignant[fit].mean() == data.malignant[test].mean() == 0.5
    assert not set(data.groups[fit]) & set(data.groups[test])


def test_reproduce_on_the_real_contours(command, data, tmp_path):
    status, printed = command(
        "reproduce", data / "contours/outlines.csv", "--repeats", 3, "--out", tmp_path
    )
    assert status == 0
    assert "XRDM" in printed
    rows = read_csv(tmp_path / "tables.csv")
    assert [row["table"] for row in rows] == list("3344555566")
    assert all(float(row["auc"]) > 0.8 for row in rows[-2:])


def test_a_model_knows_its_images_by_every_road(command, cohort):
    results = cohort / "run/results.csv"
    table = ms.analyze_cohort(cohort / "labelled.csv", results.parent, jobs=0)
    (cohort / "elsewhere").mkdir()
    table.to_excel(cohort / "elsewhere/copy.xlsx", index=False)
    bare = table.drop(columns=["fingerprints", "outline_origin"])
    bare.to_csv(cohort / "bare.csv", index=False)
    roads = results, results.parent, cohort / "elsewhere/copy.xlsx", cohort / "bare.csv"
    models = [ms.train(x, features="region", classifier="lda", jobs=0).model for x in roads]
    classifier = LogisticRegression().fit(table[list(COLUMNS)], table["label"])
    ms.save_model(classifier, cohort / "table.onnx", table, table["label"])
    images = [ms.read_image(cohort / f"{i}.png") for i in range(16)]
    rows = [ms.measure(x, cohort / f"{i}-mask.png", "region") for i, x in enumerate(images)]
    ms.save_model(classifier, cohort / "rows.onnx", rows, table["label"])
    models += [cohort / "table.onnx", cohort / "rows.onnx"]

    # Other boxes, and no patient's name.
    other = table[["image", "label"]].assign(x0=9, y0=9, x1=table["x1"].astype(int) + 5)
    other.assign(y1=other["x1"]).to_csv(cohort / "other.csv", index=False)
    for model in models:
        with pytest.raises(ms.InputError, match="All these patients"):
            ms.evaluate(cohort / "other.csv", model, segmenter="polar", jobs=0)
    ms.analyze_cohort(cohort / "other.csv", cohort / "again", model=models[-2], jobs=0)
    command("report", cohort / "again")
    assert "All these patients" in (cohort / "again/report.html").read_text()
    *of_boxes, of_masks = (ms.analyze(images[0], (15, 15, 95, 95), x).warnings for x in models)
    assert not any(of_boxes)
    assert "traced" in of_masks[0]


def test_a_model_that_cannot_know_its_images_claims_nothing(cohort):
    known = table(signal=1)
    classifier = LogisticRegression().fit(known[list(COLUMNS)], known["label"])
    ms.save_model(classifier, cohort / "m.onnx", known, known["label"])
    printed = str(ms.evaluate(cohort / "outlines.csv", [cohort / "m.onnx", "paper-knn"], jobs=0))
    assert "m.onnx, not recognised as training data" in printed
    assert "paper-knn, never trained on" in printed


def test_a_threshold_beside_a_segmenter_is_the_models(command, cohort):
    options = "--segmenter", "polar", "--threshold", 0.3, "--jobs", 1
    assert "at threshold 0.3:" in command("evaluate", cohort / "labelled.csv", *options)[1]


def test_the_interval_of_dice_ends_at_one(command, cohort):
    pd.read_csv(cohort / "outlines.csv")[:2].to_csv(cohort / "two.csv", index=False)
    (cohort / "theirs").mkdir()
    shutil.copy(cohort / "0-mask.png", cohort / "theirs")  # Dice is 1, and 0 for the missing one
    options = "--segmenter", cohort / "theirs", "--jobs", 1, "--out", cohort / "e"
    command("evaluate", cohort / "two.csv", *options)
    dice = pd.read_csv(cohort / "e/metrics.csv").query("model == 'theirs' and metric == 'dice'")
    assert dice[["value", "low", "high"]].to_numpy().tolist() == [[0.5, 0, 1]]


def test_a_study_is_trained_on_and_evaluated(command, cohort):
    views = []
    for i in range(16):
        view = View(f"view {i}", cohort / f"{i}.png").read()
        mass, label = ms.read_mask(cohort / f"{i}-mask.png"), "malignant" if i % 2 else "benign"
        lesion = f"link-{i % 2}-{max(i // 2, 1)}"  # the first two have two views, and no patient
        views.append(view.with_mark(Mark("1", mass=mass, reader_label=label, lesion=lesion)))
    write_study(study := cohort / "s.mammoshape", Study(views))
    trained = ms.train(study, features="region", classifier="lda", jobs=0)
    assert "16 masses of 14 patients" in str(trained)
    assert trained.model.card.origins == ("traced",)
    with pytest.raises(ms.InputError, match="All these patients"):
        ms.evaluate(cohort / "labelled.csv", trained.model, segmenter="polar", jobs=0)
    assert "views joined" in str(ms.evaluate(study, "paper-mlp", out=cohort / "e", jobs=0))
    assert (cohort / "e/performance.png").read_bytes().startswith(b"\x89PNG")
    row = read_csv(cohort / "e/predictions.csv")[0]
    assert (row["image"], row["outline_origin"]) == ("../0.png", "traced")
    assert row["model"] == "paper-mlp"
    assert command("evaluate", study, "--segmenter", "polar")[0] == 0


def test_the_segmenters_own_patients_are_not_scored(command, data, tmp_path):
    marks = marks_in(read_manifest(data / "cbis-train/outlines.csv"))[::20]
    rows = [f"{view.file},{mark.mask.path},{view.patient}" for view, mark in marks]
    (tmp_path / "m.csv").write_text("\n".join(["image,mask,patient", *rows]))
    printed = command("evaluate", tmp_path / "m.csv", "--segmenter", "auto", "--out", tmp_path)[1]
    assert "training data of the segmenter" in printed
    # The rule by which training/films.py holds patients out.
    held_out = {v.file.name for v, _ in marks if zlib.crc32(v.patient.encode()) % 100 < 15}
    assert {row["image"] for row in read_csv(tmp_path / "outline-scores.csv")} == held_out != set()


def test_a_row_that_stands_twice_in_a_table_without_patients_stays_in_one_fold(tmp_path):
    once = table(1).drop(columns="patient")
    pd.concat([once, once]).to_csv(tmp_path / "t.csv", index=False)
    ms.train(tmp_path / "t.csv", tmp_path / "m.onnx", features=COLUMNS, classifier="logistic")
    folds = [row["fold"] for row in read_csv(tmp_path / "m-report/predictions.csv")]
    assert folds[:60] == folds[60:]


def test_patients_under_another_name_stay_in_one_fold(tmp_path):
    frame = table(signal=0, views=4).rename(columns={"patient": "Patient ID", "label": "Pathology"})
    frame = frame.rename(columns={"iec": "original_shape2D_Sphericity"})  # as pyradiomics writes it
    frame.assign(Mask=[f"{i}.nrrd" for i in range(240)], Label=1).to_csv(
        tmp_path / "t.csv", index=False
    )
    evidence = ms.train(
        tmp_path / "t.csv", features="original_shape2D_Sphericity", classifier="lda"
    )
    assert "240 masses of 60 patients" in evidence.summary
    assert "'Pathology' for label; 'Patient ID' for patient" in evidence.notes[0]


def test_a_headers_patient_keeps_its_fold_in_a_table_that_does_not_name_it(cohort):
    views = [
        View(str(i), cohort / f"{i}.png", tagged_patient=f"SECRET{i % 12}")
        .read()
        .with_mark(
            Mark("1", ms.Box(15, 15, 95, 95), reader_label="malignant" if i % 2 else "benign")
        )
        for i in range(16)
    ]
    write_study(cohort / "s.mammoshape", Study(views))
    ms.analyze_cohort(cohort / "s.mammoshape", cohort / "run", jobs=0)
    assert "SECRET" not in (cohort / "run/results.csv").read_text().upper()
    assert "16 masses of 12 patients" in ms.train(cohort / "run/results.csv").summary
