import zlib

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import mammoshape as ms
from mammoshape.exam.manifest import read_manifest
from mammoshape.exam.mark import Mark
from mammoshape.exam.study import Study, write_study
from mammoshape.exam.view import View, marks_in
from mammoshape.learning import CLASSIFIER_NAMES
from mammoshape.learning.dataset import Dataset, Example
from mammoshape.learning.recipe import Recipe
from mammoshape.learning.reproduction import balanced_split
from mammoshape.learning.training import train
from mammoshape.learning.validation import validation

from drawing import flower_curve, picture, raster, read_csv, save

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
    trained = train(dataset(known), Recipe(classifier), "m", "generated")
    (tmp_path / "m.onnx").write_bytes(trained.to_bytes())
    expected = trained.final.pipeline.predict_proba(unseen[list(COLUMNS)].to_numpy())[:, 1]
    assert predictions(tmp_path / "m.onnx", unseen) == pytest.approx(expected, abs=1e-4)
    assert ms.load_model(tmp_path / "m.onnx").card == trained.card
    assert trained.card.validation[0].auc > 0.85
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
    binomial = 1.96 * np.sqrt(sensitivity * (1 - sensitivity) / malignant.sum())
    assert np.ptp(figures.sensitivity_interval) / 2 == pytest.approx(binomial, rel=0.15)
    assert figures.calibration_error < 0.03
    assert validation(
        claimed / 2, malignant, patients, 0.5, "", ""
    ).calibration_error == pytest.approx(0.25, abs=0.02)
    # Four copies of each mass are no more evidence than one.
    copied = validation(*(np.tile(a, 4) for a in (claimed, malignant, patients)), 0.5, "", "")
    assert copied.auc_interval == pytest.approx(figures.auc_interval)


@pytest.fixture
def cohort(tmp_path):
    """Twelve smooth and twelve lobed masses, with boxes and masks."""
    lines = {"masks": ["image,mask,label,patient"], "boxes": ["image,x0,y0,x1,y1,label,patient"]}
    for i in range(24):
        mask = raster(flower_curve(7, 30 + i, 0.25 + i / 200 if i % 2 else i / 800), margin=25)
        save(tmp_path / f"{i}-mask.png", mask)
        save(tmp_path / f"{i}.png", picture(mask, seed=i))
        about = f"{'BM'[i % 2]},secret{i}"
        lines["masks"].append(f"{i}.png,{i}-mask.png,{about}")
        lines["boxes"].append(f"{i}.png,{ms.Mass.from_mask(mask).box.grown(8, 8)},{about}")
    for name, rows in lines.items():
        (tmp_path / f"{name}.csv").write_text("\n".join(rows))
    return tmp_path


def test_training_from_a_manifest(command, cohort):
    with (cohort / "masks.csv").open("a") as file:
        file.write("\nlost.png,lost.png,B,x\n0.png,0-mask.png,,y")
    out = cohort / "mine.onnx"
    status, printed = command(
        "train", cohort / "masks.csv", "--out", out, "--classifier", "KNN", "--features", "shape"
    )
    assert status == 0
    for expected in ("AUC 1.00", "by patient", "training table", "lost", "no label", "area_mm2"):
        assert expected in printed
    assert b"secret" not in out.read_bytes()
    assert ms.analyze(None, raster(flower_curve(7, 50, 0.3)), out).prediction == "malignant"


def test_a_results_table_trains_the_same_model_as_its_manifest(command, cohort):
    command("analyze", cohort / "boxes.csv", "--out", cohort / "run")
    command("train", cohort / "boxes.csv", "--out", cohort / "a.onnx")
    assert command("train", cohort / "run/results.csv", "--out", cohort / "b.onnx")[0] == 0
    rows = pd.read_csv(cohort / "run/results.csv")
    assert predictions(cohort / "a.onnx", rows) == predictions(cohort / "b.onnx", rows)


def test_training_patients_are_recognised_and_left_out(command, cohort):
    header, *rows = (cohort / "masks.csv").read_text().splitlines()
    (cohort / "first.csv").write_text("\n".join([header, *rows[:14]]))
    command("train", cohort / "first.csv", "--out", cohort / "m.onnx", "--classifier", "lda")
    model = ["--model", cohort / "m.onnx"]
    assert "All these patients" in command("evaluate", cohort / "first.csv", *model)[1]

    # Other outlines, other patient names and another gain do not hide them...
    boxes = (cohort / "boxes.csv").read_text().replace("secret", "p").replace("p15", "p1")
    (cohort / "boxes.csv").write_text(boxes)
    save(cohort / "0.png", ms.read_image(cohort / "0.png").pixels * 4)
    status, printed = command("evaluate", cohort / "boxes.csv", *model, "--out", cohort / "e")
    assert status == 0
    assert "Left out 14 patients (15 masses)" in printed
    assert len(read_csv(cohort / "e/predictions.csv")) == 9
    assert (cohort / "e/performance.png").read_bytes().startswith(b"\x89PNG")
    # ...nor does a table without pixels.
    command("analyze", cohort / "masks.csv", "--out", cohort / "run")
    assert "Left out 14 patients" in command("evaluate", cohort / "run/results.csv", *model)[1]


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
    arguments = ["train", tmp_path / "t.csv", "--features", "region,age", "--out"]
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
    table = ms.analyze_cohort(cohort / "boxes.csv", results.parent)
    (cohort / "elsewhere").mkdir()
    table.to_excel(cohort / "elsewhere/copy.xlsx", index=False)
    old = table.drop(columns=["fingerprints", "outline_origin"])
    old.to_csv(cohort / "without-fingerprints.csv", index=False)
    roads = [
        results,
        results.parent,
        cohort / "elsewhere/copy.xlsx",
        cohort / "without-fingerprints.csv",
    ]
    models = [cohort / f"{number}.onnx" for number in range(len(roads) + 2)]
    for road, model in zip(roads, models, strict=False):
        assert command("train", road, "--out", model, "--classifier", "logistic")[0] == 0
    fitted = LogisticRegression().fit(table[list(COLUMNS)], table["label"])
    ms.save_model(fitted, models[-2], table, table["label"])
    masses = [(ms.read_image(cohort / f"{i}.png"), cohort / f"{i}-mask.png") for i in range(24)]
    rows = [ms.measure(image, ms.read_mask(mask), "region") for image, mask in masses]
    ms.save_model(fitted, models[-1], rows, table["label"])

    # Other boxes, and no patient's name.
    other = table[["image", "label"]].assign(x0=9, y0=9, x1=table["x1"].astype(int) + 5)
    other.assign(y1=other["x1"]).to_csv(cohort / "other.csv", index=False)
    for model in models:
        assert (
            "All these patients" in command("evaluate", cohort / "other.csv", "--model", model)[1]
        )
    command("analyze", cohort / "other.csv", "--out", cohort / "again", "--model", models[0])
    command("report", cohort / "again")
    assert "All these patients" in (cohort / "again/report.html").read_text()
    for model in models[:-1]:
        assert not ms.analyze(masses[0][0], ms.Box(15, 15, 95, 95), model).warnings
    assert "traced" in ms.analyze(masses[0][0], ms.Box(15, 15, 95, 95), models[-1]).warnings[0]


def test_a_model_that_cannot_know_its_images_claims_nothing(command, cohort):
    known = table(signal=1)
    fitted = LogisticRegression().fit(known[list(COLUMNS)], known["label"])
    ms.save_model(fitted, cohort / "m.onnx", known, known["label"])
    printed = command("evaluate", cohort / "boxes.csv", "--model", cohort / "m.onnx")[1]
    assert "not recognised as training data" in printed
    assert (
        "never trained on" in command("evaluate", cohort / "boxes.csv", "--model", "paper-knn")[1]
    )


def test_a_study_is_trained_on_and_evaluated(command, cohort):
    views = []
    for i in range(24):
        view = View(f"view {i}", cohort / f"{i}.png").read()
        mass, label = ms.read_mask(cohort / f"{i}-mask.png"), "malignant" if i % 2 else "benign"
        lesion = f"link-{i % 2}-{i // 4}"  # of two views, with no patient named
        views.append(view.with_mark(Mark("1", mass=mass, reader_label=label, lesion=lesion)))
    write_study(study := cohort / "s.mammoshape", Study(views))
    assert "24 masses of 12 patients" in command("train", study, "--out", cohort / "m.onnx")[1]
    assert ms.load_model(cohort / "m.onnx").card.origins == ("traced",)
    assert (
        "All these patients"
        in command("evaluate", cohort / "boxes.csv", "--model", cohort / "m.onnx")[1]
    )
    assert (
        "views joined"
        in command("evaluate", study, "--model", "paper-mlp", "--out", cohort / "e")[1]
    )
    row = read_csv(cohort / "e/predictions.csv")[0]
    assert (row["image"], row["outline_origin"], row["model"]) == (
        "../0.png",
        "traced",
        "paper-mlp",
    )
    assert command("evaluate", study, "--segmenter", "polar")[0] == 0


def test_the_segmenters_own_patients_are_not_scored(command, data, tmp_path):
    marks = marks_in(read_manifest(data / "cbis-train/outlines.csv"))[::20]
    rows = [f"{view.file},{mark.mask.path},{view.patient}" for view, mark in marks]
    (tmp_path / "m.csv").write_text("\n".join(["image,mask,patient", *rows]))
    printed = command("evaluate", tmp_path / "m.csv", "--segmenter", "auto", "--out", tmp_path)[1]
    assert "training data of the segmenter" in printed
    # The rule by which training/segmenter.py holds patients out.
    held_out = {v.file.name for v, _ in marks if zlib.crc32(v.patient.encode()) % 100 < 15}
    assert {row["image"] for row in read_csv(tmp_path / "outline-scores.csv")} == held_out != set()


def test_patients_under_another_name_stay_in_one_fold(command, tmp_path):
    frame = table(signal=0, views=4).rename(columns={"patient": "Patient ID", "label": "Pathology"})
    frame = frame.rename(columns={"iec": "original_shape2D_Sphericity"})  # as pyradiomics writes it
    frame.assign(Mask=[f"{i}.nrrd" for i in range(240)], Label=1).to_csv(
        tmp_path / "t.csv", index=False
    )
    arguments = "--features", "original_shape2D_Sphericity", "--out", tmp_path / "m.onnx"
    printed = command("train", tmp_path / "t.csv", *arguments)[1]
    assert "240 masses of 60 patients" in printed
    assert "'Pathology' for label; 'Patient ID' for patient" in printed


def test_a_headers_patient_keeps_its_fold_in_a_table_that_does_not_name_it(command, cohort):
    views = [
        View(str(i), cohort / f"{i}.png", tagged_patient=f"SECRET{i % 12}")
        .read()
        .with_mark(
            Mark("1", ms.Box(15, 15, 95, 95), reader_label="malignant" if i % 2 else "benign")
        )
        for i in range(24)
    ]
    write_study(cohort / "s.mammoshape", Study(views))
    command("analyze", cohort / "s.mammoshape", "--out", cohort / "run")
    assert "SECRET" not in (cohort / "run/results.csv").read_text().upper()
    printed = command("train", cohort / "run/results.csv", "--out", cohort / "m.onnx")[1]
    assert "24 masses of 12 patients" in printed
