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
from mammoshape.cohort.opening import open_review
from mammoshape.cohort.sources import read_source
from mammoshape.display.studies import layers_of
from mammoshape.exam.study import open_study, read_study
from mammoshape.exam.view import marks_in
from mammoshape.exam.workspace import Workspace
from mammoshape.pipeline import Pipeline

from drawing import AUTOMATIC, disc, read_csv

RELEASED = Path(__file__).parent / "released"


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(RELEASED / "project-1", tmp_path / "renamed")


def test_a_model_of_format_1():
    model = ms.load_model(RELEASED / "model-1.onnx")  # log odds 2 - 4 circularity
    assert model.predict({"circularity": 0.25}) == pytest.approx(expit(1))


def measured_anew(study):
    """Each group's table, once the viewer has computed what today's networks change."""
    workspace = Workspace(Pipeline.load())
    open_study(workspace, study)
    workspace.compute()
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
    again = ms.analyze_cohort(project / name, jobs=1)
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
    ms.analyze_cohort(project / name, project / "again", save_masks=True, jobs=1)
    for mass in ("round", "star-cc", "traced"):
        before, now = (ms.read_mask(project / f"{x}/masks/{mass}.png") for x in (name, "again"))
        assert np.array_equal(now.to_mask(), np.rot90(before.to_mask(), -1))


@pytest.fixture
def project_2(tmp_path):
    """It has the images of the first."""
    shutil.copytree(RELEASED / "project-1/images", tmp_path / "renamed/images")
    return shutil.copytree(RELEASED / "project-2", tmp_path / "renamed", dirs_exist_ok=True)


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
