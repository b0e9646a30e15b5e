"""From a folder to findings, links, pseudonyms and pages, on the synthetic exams."""

import os
import re
import shutil
import subprocess
import sys
from html import unescape

import numpy as np
import pydicom
import pytest
from distributed import LocalCluster

import mammoshape as ms
from mammoshape.cohort.batches import IN_THIS_PROCESS
from mammoshape.cohort.opening import open_review
from mammoshape.cohort.sources import source_to_search
from mammoshape.exam import edits
from mammoshape.exam.assessing import with_outlines_loaded
from mammoshape.pipeline import Pipeline

from drawing import read_csv, save

NOW, THEN = "20240312", "20230307"


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    project = tmp_path_factory.mktemp("exams")
    ms.analyze_cohort(ms.synthetic_exams(project / "exams"), project / "out", jobs=IN_THIS_PROCESS)
    return project


@pytest.fixture
def project(originals, tmp_path):
    return shutil.copytree(originals, tmp_path / "Roe clinic")


@pytest.fixture(scope="module")
def small(sample):
    return sample.image.pixels[::3, ::3]


def retag(path, target=None, **tags):
    dataset = pydicom.dcmread(path)
    for keyword, value in tags.items():
        setattr(dataset, keyword, value)
    dataset.save_as(target or path)


def text_of(path):
    return unescape(re.sub(r'"data:[^"]*"', "", path.read_text(encoding="utf-8")))


def by_kind(rows, date):
    """Each lesion's rows, by the quadrant that the sample has it in."""
    kinds = {"upper outer": "round", "lower inner": "lobulated", "central": "spiculated"}
    found = {}
    for row in rows:
        if row["date"].replace("-", "") == date:
            found.setdefault(kinds[row["estimated_quadrant"]], []).append(row)
    return found


def test_the_sample_is_valid_dicom_and_holds_the_synthetic_mammogram(originals, sample):
    path = originals / f"exams/{NOW}/L-CC.dcm"
    assert np.array_equal(ms.read_image(path).pixels, sample.image.pixels)
    if not shutil.which("dciodvfy"):
        pytest.skip("needs dciodvfy, of dicom3tools")
    checked = subprocess.run(["dciodvfy", path], capture_output=True, text=True, check=False)
    assert "Error" not in checked.stderr


def test_each_mass_is_found_paired_and_described(originals, sample):
    rows, images = (read_csv(originals / f"out/{name}.csv") for name in ("results", "images"))
    assert [(x["side"], x["masses"], x["error"]) for x in images] == [
        (side, count, "") for side, count in ["L3", "L3", "R0", "R0"] * 2
    ]
    assert all((float(x["score"]) > 0.5) == (x["side"] == "L") for x in images)
    for kind, (cc, mlo) in by_kind(rows, NOW).items():
        assert (cc["patient"], cc["view"], mlo["view"]) == ("SYNTHETIC", "CC", "MLO")
        assert [row["lesion"] for row in rows].count(cc["lesion"]) == 2
        joint = ms.joint_probability([float(row["p_malignant"]) for row in (cc, mlo)])
        assert float(cc["p_lesion"]) == float(mlo["p_lesion"]) == pytest.approx(joint)
        true = sample.masses[kind]
        assert ms.Box(*(cc[corner] for corner in ("x0", "y0", "x1", "y1"))).holds(*true.box.centre)
        diameter = 0.12 * 2 * np.sqrt(true.area / np.pi)
        # The sample's masses fade into the tissue, so an outline finds their edge only roughly.
        assert float(cc["mean_diameter_mm"]) == pytest.approx(diameter, rel=0.1)


def test_results_are_a_manifest(project):
    rows = read_csv(project / "out/results.csv")
    copy = shutil.copy(project / "out/results.csv", project / "out/copy.csv")
    for source in (copy, project / "out"):
        again = ms.analyze_cohort(source, project / "again", jobs=IN_THIS_PROCESS)
        assert again["p_lesion"].tolist() == [float(row["p_lesion"]) for row in rows]
        assert again["lesion"].tolist() == [row["lesion"] for row in rows]
    assert (project / "again" / again["image"][0]).is_file()


def test_a_messy_folder_with_its_results_inside(command, tmp_path, small, sample):
    for name in ("P1_L_CC.png", "P1_L_CC (1).png", "copy.png"):
        save(tmp_path / name, small)
    save(tmp_path / "drawn.jpg", np.uint8(255) * sample.masses["round"].to_mask())
    save(
        tmp_path / "logo.png", np.random.default_rng(0).integers(255, size=(40, 40, 3), dtype="u1")
    )
    (tmp_path / "P2_R_CC.png").write_bytes((tmp_path / "copy.png").read_bytes()[:300])
    for out in (tmp_path / "out", tmp_path / "out", tmp_path, tmp_path):
        status, printed = command("analyze", tmp_path, "--out", out, "--save-masks", "--jobs", 1)
        assert (status, printed.partition(":")[0]) == (1, "P1")
        images = read_csv(out / "images.csv")
        assert [(x["patient"], x["masses"], "truncated" in x["error"]) for x in images] == [
            ("P1", "3", False),
            ("P2", "", True),
        ]
    skipped = {
        row["file"]: (row["reason"], row["same_as"]) for row in read_csv(out / "skipped.csv")
    }
    assert skipped["copy.png"] == skipped["P1_L_CC (1).png"] == ("a duplicate", "P1_L_CC.png")
    assert (skipped["drawn.jpg"][0], skipped["logo.png"][0]) == ("a mask", "a colour picture")
    assert len(skipped) == 4
    assert not list(tmp_path.rglob("earlier-*"))
    assert len(list(out.glob("masks/*"))) == 3


def test_a_manifest_of_boxes_and_images(command, tmp_path, small):
    save(tmp_path / "a.png", small)
    lines = [
        "id,image,x0,y0,x1,y1,pathology,spacing_mm,site",
        "a_1,a.png,109,130,158,184,benign,0.36,north",
        "a,a.png,,,,,malignant,0.36,south",
        "b,a.png,109,130,,,,0.36,",
        "c,gone.png,,,,,,,",
    ]
    (tmp_path / "m.csv").write_text("\n".join(lines))
    assert command("analyze", tmp_path / "m.csv", "--out", tmp_path / "out", "--jobs", 1)[0] == 1
    given, *found, faulty = read_csv(tmp_path / "out/results.csv")
    assert (given["id"], given["label"], "lacks x1" in faulty["error"]) == ("a_1", "benign", True)
    assert len({row["id"] for row in (given, *found)}) == 4
    # The image's label must not become that of each mark on it, under any name.
    assert {(x["label"], x["pathology"], x["image_label"], x["site"]) for x in found} == {
        ("", "", "malignant", "south")
    }
    images = read_csv(tmp_path / "out/images.csv")
    assert [(row["masses"], bool(row["error"])) for row in images] == [("3", False), ("", True)]
    assert command("report", tmp_path / "out", "--jobs", 1)[0] == 0


@pytest.mark.parametrize("options", [[], ["--pseudonyms"]])
def test_a_name_in_another_encoding_fails_alone(command, tmp_path, small, options):
    good = save(tmp_path / "in/good.png", small)
    for ending in ("png", "txt"):
        good.with_name(os.fsdecode(b"M\xfcller.") + ending).write_bytes(b"?")
    assert command("analyze", good.parent, "--out", tmp_path / "out", "--jobs", 1, *options)[0] == 1
    assert [row["masses"] for row in read_csv(tmp_path / "out/images.csv")] == ["", "3"]


def test_one_spacing_for_a_folder_of_pictures(command, tmp_path, small):
    save(tmp_path / "in/a.png", small)
    command("analyze", tmp_path / "in", "--spacing", 0.36, "--out", tmp_path / "out", "--jobs", 1)
    sizes = [float(row["mean_diameter_mm"]) for row in read_csv(tmp_path / "out/results.csv")]
    assert min(sizes) == pytest.approx(2 * 62 * 0.12, rel=0.1)  # an outline is about that exact


def test_a_bright_label_hides_no_mass(tmp_path, small):
    pixels = small.copy()
    pixels[:9, -30:] = 65535
    save(tmp_path / "a.png", pixels)
    (image,) = ms.analyze_cohort(tmp_path, jobs=IN_THIS_PROCESS).attrs["images"]
    assert (image["masses"], image["score"] > 0.9) == (3, True)


def test_a_given_mass_beside_a_search_is_of_the_same_exam(project):
    rows = [f"exams/{NOW}/L-CC.dcm,320,390,480,550", f"exams/{NOW}/L-MLO.dcm,,,,"]
    (project / "m.csv").write_text("\n".join(["image,x0,y0,x1,y1", *rows]))
    found = ms.analyze_cohort(project / "m.csv", project / "new", jobs=IN_THIS_PROCESS)
    assert set(zip(found["patient"], found["date"], strict=True)) == {("SYNTHETIC", "2024-03-12")}
    assert all((project / "new" / image).is_file() for image in found["image"])


def test_no_score_reassures_where_the_search_cannot_tell(tmp_path, small):
    save(tmp_path / "negative.png", 4095 - small)
    (image,) = ms.analyze_cohort(tmp_path, jobs=IN_THIS_PROCESS).attrs["images"]
    assert (np.isnan(image["score"]), "inverted" in image["warning"]) == (True, True)


@pytest.mark.parametrize("options", [{"model": None}, {"features": "region"}])
def test_pairs_need_no_particular_model_or_features(originals, options):
    found = ms.analyze_cohort(originals / "exams" / NOW, jobs=IN_THIS_PROCESS, **options)
    assert found["lesion"].value_counts().tolist() == [2, 2, 2]


def test_a_run_resumes_after_a_kill_and_a_crash_fails_one_image(project):
    code = """
import os, signal, sys, mammoshape.cli, mammoshape.io.dicom as dicom
real, (name, victim, *arguments) = dicom.read_dataset, sys.argv[1:]
def crashing(path):
    if path.match(name):
        os.kill(os.getppid(), signal.SIGINT) if victim == "run" else os.abort()
    return real(path)
dicom.read_dataset = crashing
signal.signal(signal.SIGINT, signal.default_int_handler)
mammoshape.cli.main(["analyze", "exams", "--out", "new", "--jobs", "1"])
"""

    def run(*arguments):
        command = [sys.executable, "-c", code, *arguments]
        return subprocess.run(command, cwd=project, capture_output=True, text=True, check=False)

    run(f"{NOW}/L-MLO.dcm", "run")
    assert not (project / "new/results.csv").exists()
    assert re.search(r"[3-7] were done before", run(f"{THEN}/L-CC.dcm", "worker").stderr)
    for name in ("results.csv", "images.csv"):
        assert (project / "new" / name).read_bytes() == (project / "out" / name).read_bytes()
    assert run(f"{THEN}/R-CC.dcm", "worker").returncode == 1
    errors = [row["error"] for row in read_csv(project / "new/images.csv")]
    assert [i for i, error in enumerate(errors) if "crashed" in error] == [2]


def test_a_cluster_gives_the_same_tables(project):
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", silence_logs=50, **options) as cluster:
        ms.analyze_cohort(project / "exams", project / "new", scheduler=cluster.scheduler_address)
    for name in ("results.csv", "images.csv"):
        assert (project / "new" / name).read_bytes() == (project / "out" / name).read_bytes()


def test_a_link_is_proposed_and_counts_only_once_confirmed(command, project):
    table = project / "out/results.csv"
    before, proposed = table.read_bytes(), read_csv(table)
    then, now = by_kind(proposed, THEN), by_kind(proposed, NOW)
    assert all(now[kind][0]["proposed_link"] == then[kind][0]["lesion"] for kind in now)
    assert not any(row["size_change"] for row in proposed)
    assert command("link", project / "out")[1].count("may be") == 3

    grown, earlier = (rows["spiculated"][0]["lesion"] for rows in (now, then))
    assert "doubling time" in command("link", project / "out", grown)[1]
    assert command("link", project / "out", earlier, "--undo")[0] == 0
    assert table.read_bytes() == before

    assert command("link", project / "out", "--all")[0] == 0
    linked = by_kind(read_csv(table), NOW)
    # The sample's mass had 0.62 of its diameter 371 days before. An error of 5% in the ratio of
    # the outlines' diameters is one of 10% here.
    expected = 371 * np.log(2) / (-3 * np.log(0.62))
    assert float(linked["spiculated"][0]["doubling_days"]) == pytest.approx(expected, rel=0.1)
    assert linked["round"][0]["size_change"].startswith("within measurement error")
    assert linked["round"][0]["doubling_days"] == ""

    confirmed = table.read_bytes()
    ms.analyze_cohort(project / "exams", project / "out", jobs=IN_THIS_PROCESS)
    assert table.read_bytes() == confirmed
    shutil.rmtree(project / "exams" / THEN)
    assert "lacks 3 links" in command("analyze", project / "exams", "--out", project / "out")[1]


def test_lesions_that_a_manifest_numbers_are_linked_by_number(tmp_path, small):
    save(tmp_path / "a.png", small)
    rows = [f"a.png,109,130,158,184,P,{n},202{n}-01-01,{0.2 * n}" for n in (1, 2)]
    header = "image,x0,y0,x1,y1,patient,lesion,date,spacing_mm"
    (tmp_path / "m.csv").write_text("\n".join([header, *rows]))
    ms.analyze_cohort(tmp_path / "m.csv", tmp_path / "out", jobs=IN_THIS_PROCESS)
    _, later = ms.link_lesions(tmp_path / "out", 2, 1)
    assert (later["lesion"], later["earlier_date"]) == ("1", "2021-01-01")


def test_links_that_cannot_be_change_nothing(project):
    for path in (project / "exams" / THEN).glob("L*"):
        retag(path, project / f"exams/other-{path.name}", PatientID="P2")
        retag(path, project / f"exams/right-{path.name}", ImageLaterality="R", StudyDate="20220101")
    ms.analyze_cohort(project / "exams", project / "out", jobs=IN_THIS_PROCESS)
    before = (project / "out/results.csv").read_bytes()
    for earlier, why in {
        "P2_L1": "one patient",
        "SYNTHETIC_R1": "two breasts",
        "SYNTHETIC_L5": "different dates",
        "L9": "no lesion",
    }.items():
        with pytest.raises(ms.InputError, match=why):
            ms.link_lesions(project / "out", "SYNTHETIC_L4", earlier)
    assert (project / "out/results.csv").read_bytes() == before


def test_the_report_starts_with_a_worklist_and_has_a_page_for_each_exam(command, project):
    for path in (project / "exams" / THEN).glob("R*"):
        retag(path, PatientID="<b>A</b>")
    (project / "exams/lost.dcm").write_bytes(b"")
    command("analyze", project / "exams", "--out", project / "out", "--jobs", 1)
    header, *lines = (project / "out/images.csv").read_text().splitlines()
    (project / "out/images.csv").write_text("\n".join([header, *reversed(lines)]))  # as if sorted
    assert command("report", project / "out", "--jobs", 1)[0] == 0
    raw = (project / "out/report.html").read_text(encoding="utf-8")
    assert raw.index("<h2>") == raw.index("<h2>Worklist")
    assert "<b>Predicted</b> by the model: 8 benign, 4 malignant" in raw
    assert "<b>A" not in raw
    links = re.findall(r'href="(report-exams/[^"]*)">([^<]*)', raw)
    names = [unescape(name) for _, name in links]
    assert names == ["unknown (lost.dcm)", "SYNTHETIC", "SYNTHETIC", "<b>A</b>"]
    pages = [text_of(project / "out" / link) for link, _ in links]
    latest = next(page for page in pages if "<h1>SYNTHETIC, 2024-03-12" in page)
    assert re.findall(r"<figcaption><b>([^<]*)", latest) == ["R CC", "L CC", "R MLO", "L MLO"]
    assert (latest.count("<path "), latest.count("It may be")) == (6, 3)
    assert "does not make the image normal" in pages[-1]
    assert not re.search(rf"Roe|{NOW}/", "".join([text_of(project / "out/report.html"), *pages]))


def everything_in(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    texts = (text_of(path) for path in files if path.suffix in (".csv", ".json", ".jsonl", ".html"))
    return "\n".join([*(str(path.relative_to(folder)) for path in files), *texts])


def test_pseudonyms_hide_ids_and_paths_and_the_key_lies_outside(command, project):
    exams, out = (project / "exams").rename(project / "Doe Jane"), project / "shared"
    (exams / "Doe.txt").write_text("notes")
    (exams / "Doe.dcm").write_bytes(b"")
    options = "--pseudonyms", "--jobs", 1
    assert command("analyze", exams, "--out", out, "--save-masks", *options)[0] == 1
    assert "results with pseudonyms" in command("analyze", exams, "--out", out)[1]
    assert command("link", out, "--all")[0] == 0
    opened = open_review(out, out / "review", Pipeline.load())
    view, _ = with_outlines_loaded(opened.review.views[0], opened.pipeline)
    opened.review.save([edits.accepted(view, view.marks[0].id), *opened.review.views[1:]])
    assert open_review(out, out / "review", Pipeline.load()).review.views[0].marks[0].decision
    for source in (out, out / "review"):
        assert command("report", source, "--jobs", 1)[0] == 0
    assert command("analyze", out, "--out", project / "again", "--jobs", 1)[0] == 0

    for folder in (out, project / "again"):
        assert not re.search(rf"SYNTHETIC|Doe|Roe|L-CC|{NOW}|/tmp", everything_in(folder))
    assert (out / "report.html").read_text().count("data:image/jpeg") == 12
    key = {row["pseudonym"]: row["original"] for row in read_csv(project / "shared-key.csv")}
    hidden, plain = (read_csv(folder / "results.csv") for folder in (out, project / "out"))
    assert [row["p_lesion"] for row in hidden] == [row["p_lesion"] for row in plain]
    assert key[hidden[0]["patient"]] == "SYNTHETIC"
    assert key[hidden[0]["image"]] == f"Doe Jane/{THEN}/L-CC.dcm"
    assert read_csv(project / "again/results.csv")[0]["patient"] == hidden[0]["patient"]

    (project / "shared-key.csv").unlink()
    status, printed = command("report", out, "--jobs", 1)
    assert (status, "key to the pseudonyms is not beside" in printed) == (0, True)


def test_pseudonyms_of_a_manifest_stay_as_it_grows(tmp_path, small, sample):
    save(tmp_path / "Doe.png", small)
    save(tmp_path / "Doe-mask.png", sample.masses["round"].to_mask()[::3, ::3])
    header = "id,image,mask,x0,y0,x1,y1,patient_name,lesion,pathology,nurse"
    rows = [
        "Doe-1,Doe.png,Doe-mask.png,,,,,Doe,Doe left,benign,Poe",
        "Doe-2,Doe.png,,Doe,1,9,9,Doe,,Doe's cyst,Poe",
    ]
    for lines in (rows, ["Moe-1,Doe.png,,109,130,158,184,Moe,,,Poe", *rows]):
        (tmp_path / "Doe.csv").write_text("\n".join([header, *lines]))
        found = ms.analyze_cohort(tmp_path / "Doe.csv", tmp_path / "out", pseudonyms=True, jobs=0)
        assert found[["id", "patient", "label"]].to_numpy()[-2].tolist() == [
            "row-0001",
            "patient-0001",
            "benign",
        ]
    assert not re.search("Doe|Poe|Moe", everything_in(tmp_path / "out"))
    assert "'Doe' is not a number" in (tmp_path / "out-key.csv").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "out"], "without pseudonyms"),
        (["--out", "exams"], "holds the input"),
        (["--out", "new", "--export", "sr"], "header"),
    ],
)
def test_what_would_undo_pseudonyms_is_refused(command, project, monkeypatch, options, message):
    monkeypatch.chdir(project)
    status, printed = command("analyze", "exams", "--pseudonyms", *options)
    assert (status, message in printed) == (2, True)


def test_a_folder_needs_no_options(command, project, monkeypatch):
    monkeypatch.chdir(project / "exams" / NOW)
    status, printed = command("analyze", ".", "--jobs", 1)
    out = project / "exams" / NOW / "mammoshape-results"
    score = max(float(row["score"]) for row in read_csv(out / "images.csv"))
    assert (status, printed.splitlines()[0]) == (0, f"SYNTHETIC, 2024-03-12: score {score:.2f}")
    assert len(read_csv(out / "results.csv")) == 6
    assert len(source_to_search(project / "exams").views) == 8
