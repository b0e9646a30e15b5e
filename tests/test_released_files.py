"""Files that a release wrote, in a folder that has moved since. They are never regenerated."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from scipy.special import expit

import mammoshape as ms
from mammoshape.cohort.batches import IN_THIS_PROCESS
from mammoshape.cohort.desks import desk_for, open_reading
from mammoshape.cohort.opening import open_review
from mammoshape.cohort.sources import read_source
from mammoshape.display.studies import layers_of
from mammoshape.exam.mark import Opinion
from mammoshape.exam.study import open_study, read_study
from mammoshape.exam.view import marks_in
from mammoshape.exam.workspace import Workspace
from mammoshape.overview import write_report
from mammoshape.pipeline import Pipeline

from drawing import AUTOMATIC, disc, read_csv

RELEASED = Path(__file__).parent / "released"


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(RELEASED / "project-1", tmp_path / "renamed")


def test_a_model_of_format_1():
    model = ms.load_model(RELEASED / "model-1.onnx")  # log odds 2 - 4 circularity
    assert model.predict({"circularity": 0.25}) == pytest.approx(expit(1))


def test_a_calibrated_model_of_format_1():
    model = ms.load_model(RELEASED / "model-1-calibrated.onnx")  # from odds of 1:1 to 1:19
    probability = model.predict({"circularity": 0.25})
    assert probability == pytest.approx(expit(1 - np.log(19)))
    assert model.uncalibrated(probability) == pytest.approx(expit(1))
    assert model.card.threshold == pytest.approx(0.05)


def test_a_model_of_format_2_measures_texture_with_its_own_settings(sample):
    model = ms.load_model(RELEASED / "model-2.onnx")  # log odds 2 - 4 glcm_joint_maximum
    texture, mass = ms.TextureSettings(spacing=0.5, bins=16), sample.masses["round"]
    assert (model.card.format_version, model.card.threshold, model.texture) == (2, 0.4, texture)
    row = ms.measure(sample.image, mass, "glcm_joint_maximum", texture=texture)
    expected = expit(2 - 4 * row["glcm_joint_maximum"])
    assert ms.analyze(sample.image, mass, model).p_malignant == pytest.approx(expected)


def measured_anew(study):
    """Each group's table, once the viewer has computed what today's networks change."""
    workspace = Workspace(Pipeline.load())
    open_study(workspace, study)
    workspace.store((task, task.run()) for task in workspace.pending())
    return [workspace.table(group) for group in workspace.requests]


def test_a_study_of_format_1_with_its_image_inside():
    study = read_study(RELEASED / "study-1.mammoshape")
    (_, image, _), (boxes, _, _), (labels, masses, _) = layers_of(study)
    assert (list(image["scale"]), len(boxes)) == ([0.1, 0.1], 1)
    assert np.array_equal(labels, disc(18, (60, 60), (30, 30)))
    assert masses["features"]["p_malignant_saved"][0] == 0.26066267490386963
    assert measured_anew(study)[0][1]["area_mm2"] == pytest.approx(labels.sum() / 100)


def test_a_study_of_format_1_with_two_linked_views(project):
    path = project / "two-views.mammoshape"
    study = read_study(path)
    cc, mlo = study.views
    assert [(v.file, v.spacing, v.patient) for v in study.views] == [
        (project / f"images/{name}.png", (0.36, 0.36), "P1") for name in ("cc", "mlo")
    ]
    assert [(m.reader_label, m.mass.origin.kind, m.mass.warnings) for m in cc.marks] == [
        ("malignant", "automatic", ()),
        ("benign", "corrected", ()),
        ("", "automatic", ("There is no region like a mass here.",)),
    ]
    assert cc.marks[1].prompt.kind == "ellipse"
    assert cc.marks[0].lesion == mlo.marks[0].lesion != ""
    assert study.model.card.threshold == 0.4

    layers = layers_of(study)
    assert [options["shape_type"] for _, options, _ in layers if options["name"] == "Shapes"] == [
        ["line"]
    ]
    tables = [o["features"].set_index("index") for _, o, kind in layers if kind == "labels"]
    with zipfile.ZipFile(path) as archive:
        stored = [
            x for view in json.loads(archive.read("study.json"))["views"] for x in view["labels"]
        ]
    for table, anew, labels in zip(tables, measured_anew(study), stored, strict=True):
        for results in labels["results"].values():
            for number, result in results.items():
                saved = table.loc[int(number)].to_dict()
                if result["values"].get("prediction") == "not assessable":
                    result["values"]["p_malignant"] = np.nan  # no screen shows it
                for name, value in result["values"].items():
                    now = saved.get(f"{name}_saved", anew[int(number)][name])
                    assert now == pytest.approx(value, nan_ok=True), name
    joint = ms.joint_probability([table.loc[1, "p_malignant_saved"] for table in tables[:2]])
    assert joint == pytest.approx(0.993234, abs=1e-6)  # as it was shown
    assert "p_lesion" in measured_anew(study)[0][1]
    assert tables[2].loc[7, "reader"] == "B"


def test_the_commands_take_a_study_of_format_1(command, project):
    path = project / "two-views.mammoshape"
    assert command("analyze", path, "--out", project / "new")[0] == command("report", path)[0] == 0
    rows = read_csv(project / "new/results.csv")
    assert [(row["label"], row["outline_origin"], row["prediction"]) for row in rows[:3]] == [
        ("malignant", "automatic (auto 1)", "malignant"),
        ("benign", "corrected", "benign"),
        ("", "automatic (auto 1)", "not assessable"),
    ]
    assert (rows[0]["image"], len(rows)) == ("../images/cc.png", 5)
    assert (project / "two-views-report.html").read_text().count("data:image/jpeg") == 5


@pytest.mark.parametrize("name", ["results", "results-with-masks"])
def test_a_results_folder_of_format_1(command, project, name):
    assert command("report", project / name)[0] == 0
    page = (project / name / "report.html").read_text()
    assert (page.count("data:image/jpeg"), "under 4 pixels" in page) == (5, True)
    opened, stored = (
        open_review(project / name, project / name / "review", Pipeline.load()),
        read_csv(project / name / "results.csv"),
    )
    assert [opened.rows[row["id"]].get("p_malignant") for row in stored] == [
        float(row["p_malignant"]) if row["p_malignant"] else None for row in stored
    ]
    again = ms.analyze_cohort(project / name, jobs=0)
    for column in ("id", "prediction", "label", "site"):
        assert again[column].tolist() == [row[column] for row in stored]
    assert ["no-mass" in codes for codes in again["doubts"]] == [
        "no region like a mass" in row["warning"] for row in stored
    ]
    # Without masks, that release kept only the boxes.
    automatic = "automatic (auto 1)" if name == "results-with-masks" else AUTOMATIC
    assert again["outline_origin"].tolist()[2:4] == [automatic, "traced"]


@pytest.mark.parametrize("chosen", ["cohort.csv", "cohort-review", "cohort-review/manifest.csv"])
@pytest.mark.parametrize("cohort_is_gone", [False, True])
def test_a_review_of_format_1(project, chosen, cohort_is_gone):
    folder = project / "cohort-review"
    masks = {path.stem: ms.read_mask(path).fingerprint for path in folder.glob("masks/*")}
    if cohort_is_gone:
        (project / "cohort.csv").unlink()
        chosen = chosen.replace("cohort.csv", "cohort-review")
    for _ in range(2):  # as it was released, and as it is saved now
        review = open_review(project / chosen, folder, Pipeline.load()).review
        marks = {mark.id: mark for _, mark in marks_in(review.views)}
        assert {name: (mark.decision, mark.best_label) for name, mark in marks.items()} == {
            "round": ("accepted", "benign"),
            "star-cc": ("corrected", "malignant"),
            "star-mlo": ("", "malignant"),
            "traced": ("accepted", "benign"),
            "tissue": ("rejected", ""),
            "tiny": ("", ""),
        }
        assert {name: marks[name].mass.fingerprint for name in masks} == masks
        assert (marks["star-cc"].mass.origin.kind, review.strays) == ("corrected", [])
        assert len(marks_in(read_source(folder).views)) == 5
        review.save(review.views)
    assert [row["id"] for row in read_csv(folder / "rejected.csv")] == ["tissue"]
    kept = folder / "earlier-1/manifest.csv"
    assert kept.read_bytes() == (RELEASED / "project-1/cohort-review/manifest.csv").read_bytes()


@pytest.mark.parametrize("name", ["results-with-masks", "cohort-review"])
def test_outlines_follow_a_tiff_that_is_now_turned_upright(project, name):
    for path in (project / "images/cc.png", project / "images/mlo.png"):
        quarter_turn = [(274, "H", 1, 6, True)]
        tifffile.imwrite(path, ms.read_image(path).pixels, extratags=quarter_turn)
    if name == "cohort-review":  # the user's own manifest would need upright boxes
        (project / "cohort.csv").unlink()
    ms.analyze_cohort(project / name, project / "again", save_masks=True, jobs=0)
    for mass in ("round", "star-cc", "traced"):
        before, now = (ms.read_mask(project / f"{x}/masks/{mass}.png") for x in (name, "again"))
        assert np.array_equal(now.to_mask(), np.rot90(before.to_mask(), -1))


def with_the_first_projects_images(name, folder):
    shutil.copytree(RELEASED / "project-1/images", folder / "images")
    return shutil.copytree(RELEASED / name, folder, dirs_exist_ok=True)


@pytest.fixture
def project_2(tmp_path):
    return with_the_first_projects_images("project-2", tmp_path / "renamed")


@pytest.fixture
def project_3(tmp_path):
    return with_the_first_projects_images("project-3", tmp_path / "renamed")


@pytest.mark.parametrize(("name", "masses"), [("results", 5), ("searched", 3)])
def test_a_results_folder_of_format_2(command, project_2, name, masses):
    assert command("report", project_2 / name)[0] == 0
    assert (project_2 / name / "report.html").read_text().count("data:image/jpeg") == masses
    stored = [row for row in read_csv(project_2 / name / "results.csv") if not row["error"]]
    again = ms.analyze_cohort(project_2 / name, jobs=0).query("error == ''")
    for column in ("id", "prediction", "outline_origin"):
        assert again[column].tolist() == [row[column] for row in stored]
    assert again["area_mm2"].tolist() == pytest.approx([float(row["area_mm2"]) for row in stored])


def test_a_users_own_text_in_a_column_that_is_now_ours(command, project_2):
    path = project_2 / "results/results.csv"
    own = dict.fromkeys(("long_axis_mm", "short_axis_mm", "nipple_distance_mm"), "about 20")
    pd.read_csv(path, dtype=str).assign(**own).to_csv(path, index=False)
    assert command("report", path.parent)[0] == 0
    assert (path.parent / "report.html").read_text().count("data:image/jpeg") == 5


@pytest.mark.parametrize("kind", ["review", "study"])
def test_a_review_and_a_study_of_format_2(project_2, kind):
    if kind == "review":
        results = project_2 / "results"
        views = open_review(results, results / "review", Pipeline.load()).review.views
    else:
        views = read_study(project_2 / "two-views.mammoshape").views
    assert [(view.patient, view.title, str(view.date)) for view in views] == [
        ("P1", f"L {projection}", "2024-03-01") for projection in ("CC", "MLO")
    ]
    marks = {mark.id: mark for _, mark in marks_in(views)}
    assert {name: (mark.decision, mark.best_label) for name, mark in marks.items()} == {
        "round": ("accepted", "benign"),
        "star-cc": ("corrected", "malignant"),
        "star-mlo": ("", "malignant"),
        "traced": ("", "benign"),
        "tissue": ("rejected", ""),
        "tiny": ("", ""),
    }
    assert [marks[name].mass.area for name in ("round", "star-cc")] == [1364, 2224]
    assert (marks["round"].prompt, marks["star-cc"].prompt.p_mass) == (ms.Point(133, 157), 0.9)
    assert marks["tissue"].overruled


@pytest.mark.parametrize("kind", ["review", "study"])
def test_a_blind_reading_as_a_review_of_format_3_and_as_a_study(project_3, kind):
    if kind == "review":
        review = open_reading(desk_for(project_3 / "exams.csv", "reader a"), None).review
        reader, views = review.reader, review.views
        assert (reader.name, reader.is_blind, reader.has_seen) == ("Reader A", True, False)
        assert review.strays == []
    else:
        study = read_study(project_3 / "read.mammoshape")
        views, saved = study.views, [x for own in study.results for x in own.findings.values()]
        assert [x.prediction for x in saved] == ["malignant", "benign", "malignant"]
    assert [(view.file, view.spacing, view.is_read, view.dismissed) for view in views] == [
        (project_3 / "images/cc.png", (0.36, 0.36), True, ()),
        (project_3 / "images/mlo.png", (0.36, 0.36), False, ((None, (20, 210, 65, 255)),)),
    ]
    said = "malignant", Opinion("irregular", "spiculated", "4C", "née 1,5 cm"), "link-56268aff"
    marks = [mark for _, mark in marks_in(views)]
    assert [(m.prompt, m.mass.origin.kind, m.reader_label, m.opinion, m.lesion) for m in marks] == [
        (ms.Box(168, 214, 236, 288), "automatic", *said),
        (ms.Point(133, 157), "corrected", "", Opinion(), ""),
        (ms.Box(169, 216, 237, 289), "automatic", *said),
    ]
    masks = project_3 / "exams-review/readers/reader a/masks"
    for mark in marks:
        assert mark.mass.fingerprint == ms.read_mask(masks / f"{mark.id}.png").fingerprint


def test_a_review_of_format_3_gives_its_tables_again(project_3):
    review = open_reading(desk_for(project_3 / "exams.csv", "Reader A"), None).review
    tables = [review.folder / name for name in ("manifest.csv", "images.csv")]
    released = list(map(read_csv, tables))
    for table in tables:
        table.unlink()
    review.save(review.views)
    assert list(map(read_csv, tables)) == released


@pytest.mark.parametrize(("name", "patient"), [("searched", "P1"), ("shared", "patient-0001")])
def test_searched_exams_with_and_without_pseudonyms(project_3, name, patient):
    (exam,) = ms.read_exams(project_3 / name)
    assert (exam.patient, str(exam.date)) == (patient, "2024-03-01")
    assert [view.file for view in exam.views] == [
        project_3 / f"images/{projection}.png" for projection in ("cc", "mlo")
    ]
    write_report(project_3 / name, IN_THIS_PROCESS)
    page = (project_3 / name / "report-exams/exam-1.html").read_text(encoding="utf-8")
    assert (page.count("<path "), page.count("<h3>"), page.count("score 0.97")) == (6, 3, 2)


@pytest.mark.parametrize(
    "file", ["searched/run.json", "exams-review/readers/reader a/review.json", "read.mammoshape"]
)
@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 99}, "Upgrade"), (dict.fromkeys(["views", "files", "masks"]), "damaged")],
)
def test_a_newer_or_a_damaged_file_is_refused(project_3, file, change, message):
    source = path = project_3 / file
    if path.suffix == ".json":
        source = path.parent
        path.write_text(json.dumps(json.loads(path.read_bytes()) | change))
    else:
        with zipfile.ZipFile(path) as archive:
            fields = json.loads(archive.read("study.json"))
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("study.json", json.dumps(fields | change))
    with pytest.raises(ms.InputError, match=f"{path.name}: .*{message}"):
        ms.read_exams(source)
