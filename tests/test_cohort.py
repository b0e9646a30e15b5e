import hashlib
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import mammoshape as ms
from mammoshape.cohort.analysis import analyzed
from mammoshape.cohort.batches import IN_THIS_PROCESS, Failure, run_marks
from mammoshape.cohort.finished import read_run
from mammoshape.cohort.settings import Settings
from mammoshape.cohort.sources import read_source
from mammoshape.exam import edits
from mammoshape.exam.assessing import outline_of
from mammoshape.exam.manifest import read_manifest
from mammoshape.exam.study import Study, write_study
from mammoshape.exam.view import marks_in
from mammoshape.io.files import OutputFolder
from mammoshape.mass import CORNERS
from mammoshape.modelfile import BUNDLED
from mammoshape.overview import write_report
from mammoshape.pipeline import Pipeline

from drawing import AUTOMATIC, flower_curve, picture, raster, read_csv, save

ROWS = 96


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder, lines = tmp_path_factory.mktemp("cohort"), ["id,image,x0,y0,x1,y1,label,patient"]
    for i in range(ROWS):
        mask = raster(flower_curve(6, 20, i / 300), margin=20)
        save(folder / f"{i}.png", picture(mask, seed=i))
        lines.append(
            f"{i},{i}.png,{ms.Mass.from_mask(mask).box.grown(6, 6)},{int(i >= ROWS / 2)},{i}"
        )
    (folder / "m.csv").write_text("\n".join(lines))
    (folder / "few.csv").write_text("\n".join([*lines[::12], "<b>lost,no.png,1,1,9,9,1,x"]))
    return folder


@pytest.fixture(scope="module")
def table(originals):
    return ms.analyze_cohort(originals / "m.csv", originals / "whole", jobs=2)


@pytest.fixture
def folder(originals, table, tmp_path):
    return shutil.copytree(originals, tmp_path / "cohort")


def start(folder, *options, **settings):
    command = [
        sys.executable,
        "-m",
        "mammoshape",
        "analyze",
        folder / "m.csv",
        "--out",
        folder / "out",
    ]
    return subprocess.Popen(
        [*command, "--save-masks", "--jobs", "1", *options],
        stderr=subprocess.PIPE,
        text=True,
        **settings,
    )


def wait_for_masks(folder, run, count):
    while len(list(folder.glob("out/unfinished-mammoshape-run/*/masks/*.png"))) < count:
        assert run.poll() is None
        time.sleep(0.01)


def wait_for_saved_progress(folder, run):
    """The journal is saved twice a second, and a mask that follows shows that a save is over."""
    wait_for_masks(folder, run, 1)
    (journal,) = folder.glob("out/*/*/rows.sqlite")
    while journal.stat().st_size < 30_000:  # several rows
        assert run.poll() is None
        time.sleep(0.01)
    wait_for_masks(folder, run, len(list(journal.parent.glob("masks/*.png"))) + 1)


def interrupt(folder, how):
    # A test run in the background ignores Ctrl-C, which its children would inherit.
    with start(folder, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as run:
        wait_for_saved_progress(folder, run)
        run.send_signal(how)
        assert "Traceback" not in run.communicate()[1]
    assert not (folder / "out/results.csv").exists()


def same_table(folder, name="out"):
    return (folder / name / "results.csv").read_bytes() == (
        folder / "whole/results.csv"
    ).read_bytes()


def test_the_python_call_returns_the_table(originals, table):
    assert table["id"].tolist() == [str(i) for i in range(ROWS)]
    view, mark = marks_in(read_manifest(originals / "m.csv"))[7]
    assert table["p_malignant"][7] == ms.analyze(ms.read_image(view.file), mark.prompt).p_malignant
    saved = pd.read_csv(originals / "whole/results.csv", float_precision="round_trip")
    assert (list(saved), saved["iec"].tolist()) == (list(table), table["iec"].tolist())
    measured = ms.analyze_cohort(originals / "few.csv", model=None, features=["region"])
    assert measured["p_malignant"].isna().all()
    assert measured["iec"].notna().sum() == len(measured) - 1


def test_a_run_records_what_made_it(originals, table):
    run = json.loads((originals / "whole/run.json").read_text())
    assert (
        run["sha256"]["model"]
        == hashlib.sha256((BUNDLED / "default.onnx").read_bytes()).hexdigest()
    )
    assert (run["settings"]["segmenter"], run["versions"]["numpy"]) == ("auto", np.__version__)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes(command, folder, how):
    interrupt(folder, how)
    status, printed = command("analyze", folder / "m.csv", "--out", folder / "out", "--save-masks")
    assert (status, "were done before" in printed) == (0, True)
    assert same_table(folder)
    assert len(list(folder.glob("out/masks/*.png"))) == ROWS
    assert not (folder / "out/unfinished-mammoshape-run").exists()


def test_a_full_disk_loses_nothing(command, folder):
    with start(
        folder, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))
    ) as run:
        assert "Run again to resume" in run.communicate()[1]
    assert run.returncode == 2
    command("analyze", folder / "m.csv", "--out", folder / "out", "--save-masks")
    assert same_table(folder)


def run_here(source, out, stop_after=None, segmenter="auto"):
    """In this process, with masks. Returns the number of rows that were done before."""

    def progress(done, total):
        if done == stop_after:
            raise KeyboardInterrupt

    settings = Settings(Pipeline.load(segmenter=segmenter), ("png",))
    options = {"jobs": IN_THIS_PROCESS, "progress": progress}
    with analyzed(read_source(source), settings, OutputFolder(out), **options) as table:
        return table.resumed


def stopped_after_six_rows(source, out):
    with pytest.raises(KeyboardInterrupt):
        run_here(source, out, stop_after=6)
    (staging,) = (path.parent for path in out.glob("*/*/rows.sqlite"))
    return staging


def is_as_if_never_stopped(source, out, **options):
    run_here(source, fresh := out.with_name("fresh"), **options)
    names = [path.relative_to(fresh) for path in fresh.rglob("*") if path.is_file()]
    return all((out / name).read_bytes() == (fresh / name).read_bytes() for name in names)


@pytest.mark.parametrize(
    ("change", "reused"), [("none", 6), ("image", 5), ("label", 5), ("mask", 5), ("segmenter", 0)]
)
def test_a_row_is_reused_only_if_all_that_made_it_is_the_same(folder, change, reused):
    manifest, out = folder / "few.csv", folder / "out"
    staging = stopped_after_six_rows(manifest, out)
    if change == "image":
        shutil.copy(folder / "95.png", folder / "11.png")
    elif change == "label":
        manifest.write_text(manifest.read_text().replace(",0,11\n", ",1,11\n"))
    elif change == "mask":
        (staging / "masks/11.png").unlink()
    segmenter = "sobel" if change == "segmenter" else "auto"
    assert run_here(manifest, out, segmenter=segmenter) == reused
    assert is_as_if_never_stopped(manifest, out, segmenter=segmenter)


def test_a_studys_new_opinion_reaches_a_resumed_run(folder):
    views = [view.read() for view in read_manifest(folder / "few.csv")[:-1]]
    write_study(study := folder / "a.mammoshape", Study(views))
    stopped_after_six_rows(study, folder / "out")
    views[0] = edits.described(views[0], views[0].marks[0].id, comment="a cyst")
    write_study(study, Study(views))
    assert run_here(study, folder / "out") == 5
    assert read_run(folder / "out").views[0].marks[0].opinion.comment == "a cyst"


def test_an_earlier_run_moves_aside_whole(command, folder):
    out = folder / "out"
    command("analyze", folder / "few.csv", "--out", out, "--save-masks")
    (out / "masks/mine.txt").write_text("not the run's")
    command("analyze", folder / "few.csv", "--out", out, "--segmenter", "polar")
    assert [path.name for path in (out / "masks").iterdir()] == ["mine.txt"]
    assert {"23.png", "results.csv", "run.json"} <= {p.name for p in (out / "earlier-1").rglob("*")}


def test_a_crash_fails_its_row_alone(originals):
    code = f"""
import os, signal, sys, PIL.Image, mammoshape.cli
real = PIL.Image.open
def crashing(path, **options):
    return os.kill(os.getpid(), signal.SIGSEGV) if path.name == "59.png" else real(path, **options)
PIL.Image.open = crashing
mammoshape.cli.main(["analyze", r"{originals / "few.csv"}", "--out", r"{originals / "crash"}"])
"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (run.returncode, "2 failed" in run.stderr) == (1, True)
    errors = {
        row["id"]: row["error"] for row in read_csv(originals / "crash/results.csv") if row["error"]
    }
    assert list(errors) == ["59", "<b>lost"]
    assert "crashed" in errors["59"]


def test_a_crash_in_a_fresh_worker_process(originals):
    def work(view, mark):
        return os._exit(1) if mark.id == "59" else mark.id

    marks = marks_in(read_manifest(originals / "few.csv"))[:-1]
    with ThreadPoolExecutor() as threads:  # with threads about, no worker is forked
        results = threads.submit(lambda: dict(run_marks(marks, work, jobs=2))).result()
    assert [isinstance(results[i], Failure) for i in range(len(marks))] == [
        mark.id == "59" for _, mark in marks
    ]


def test_a_cluster_that_loses_a_worker_gives_the_same_table(folder):
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "dashboard_address": None,
        "silence_logs": 50,
    }
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        victim = next(iter(client.run(os.getpid).values()))
        with start(folder, "--scheduler", cluster.scheduler_address) as run:
            wait_for_masks(folder, run, 20)
            os.kill(victim, signal.SIGKILL)
            assert f"Scored {ROWS} of {ROWS}" in run.communicate()[1]
    assert same_table(folder)


def test_the_overview(command, folder):
    command("analyze", folder / "few.csv", "--out", folder / "out")
    assert command("report", folder / "out")[0] == 0
    text = (folder / "out/report.html").read_text(encoding="utf-8")
    assert (text.count("data:image/jpeg"), text.count("data:image/png")) == (8, 2)
    for expected in ("&lt;b&gt;lost", "no.png", "AUC", "Sort by"):
        assert expected in text
    (folder / "few.csv").write_text("mask\na.png")
    assert "has changed" in command("report", folder / "out")[1]


def test_a_script_that_has_used_opencvs_threads_can_run_a_cohort(originals):
    code = f"""
import cv2, numpy, mammoshape as ms
cv2.resize(numpy.zeros((3000, 3000), "f4"), (2000, 2000))
print(len(ms.analyze_cohort(r"{originals / "few.csv"}")))
"""
    assert subprocess.check_output([sys.executable, "-c", code], timeout=120).strip() == b"9"


def test_a_scheduler_that_dies_gives_a_message_and_keeps_the_progress(command, folder):
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    where = ["--scheduler-file", folder / "scheduler.json"]
    dask, quiet = [sys.executable, "-m", "dask"], {"stderr": subprocess.DEVNULL}
    working = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", folder]
    with (
        subprocess.Popen([*dask, "scheduler", "--port", "0", *where, *local], **quiet) as scheduler,
        subprocess.Popen([*dask, *working, *where, *local], **quiet) as worker,
    ):
        try:
            while not where[1].exists() or not where[1].read_text().endswith("}"):
                assert scheduler.poll() is None
                time.sleep(0.05)
            with start(folder, "--scheduler", json.loads(where[1].read_text())["address"]) as run:
                wait_for_masks(folder, run, 20)
                scheduler.kill()
                printed = run.communicate()[1]
        finally:
            scheduler.kill()
            worker.kill()
    assert (run.returncode, "Traceback" in printed) == (2, False), printed
    assert "stopped answering" in printed
    printed = command("analyze", folder / "m.csv", "--out", folder / "out", "--save-masks")[1]
    assert "were done before" in printed
    assert same_table(folder)


@pytest.mark.parametrize("damage", ["zeros", "cut", "digits"])
def test_a_damaged_journal_costs_only_time(folder, damage):
    manifest, out = folder / "few.csv", folder / "out"
    journal = stopped_after_six_rows(manifest, out) / "rows.sqlite"
    content = journal.read_bytes()
    damaged = {
        "zeros": bytes(8192),
        "cut": content[: len(content) // 2],
        "digits": content.replace(b'"p_malignant": 0.', b'"p_malignant": 1.'),
    }
    journal.write_bytes(damaged[damage])
    assert run_here(manifest, out) == 0
    assert is_as_if_never_stopped(manifest, out)


def test_a_second_command_in_the_folder_ends_no_progress(command, folder):
    one_image = "analyze", folder / "0.png", "--box", "14,14,68,68", "--out", folder / "out"
    with start(folder) as run:
        wait_for_saved_progress(folder, run)
        run.send_signal(signal.SIGSTOP)
        try:
            status, printed = command(*one_image)
        finally:
            run.kill()
    assert (status, "Another run is using" in printed) == (2, True)
    assert "another command's progress" in command(*one_image)[1]
    printed = command("analyze", folder / "m.csv", "--out", folder / "out", "--save-masks")[1]
    assert "were done before" in printed
    assert same_table(folder)


def test_a_run_records_its_inputs_as_it_read_them(command, folder):
    manifest, model = folder / "m.csv", shutil.copy(BUNDLED / "default.onnx", folder / "m.onnx")
    as_read = hashlib.sha256(manifest.read_bytes()).hexdigest()
    with start(folder, "--model", model) as run:
        wait_for_masks(folder, run, 5)
        manifest.write_text(manifest.read_text().replace(",0,", ",1,"))
        shutil.copy(BUNDLED / "paper-knn.onnx", model)
        run.communicate()
    assert json.loads((folder / "out/run.json").read_text())["sha256"]["manifest"] == as_read
    rows, whole = (read_csv(folder / name / "results.csv") for name in ("out", "whole"))
    assert [(r["p_malignant"], r["label"]) for r in rows] == [
        (r["p_malignant"], r["label"]) for r in whole
    ]
    assert "has changed" in command("report", folder / "out")[1]


def test_a_moved_run_is_reported_with_its_own_outlines(command, folder, monkeypatch):
    command("analyze", folder / "few.csv", "--out", folder / "out", "--segmenter", "sobel")
    moved = folder.rename(folder.with_name("moved"))
    monkeypatch.setattr("mammoshape.pipeline.segment", None)  # so that outlining would fail
    run = read_run(moved / "out")
    for view, mark in marks_in(run.views)[:-1]:
        kept = outline_of(mark, view.image(), Pipeline.load(None))
        assert (kept.area, str(kept.origin)) == (
            run.rows[mark.id]["area_px2"],
            "automatic (sobel 1)",
        )
    write_report(moved / "out", IN_THIS_PROCESS)
    page = (moved / "out/report.html").read_text()
    assert page.count("data:image/jpeg") == page.count("automatic (sobel 1)") == 8


def test_every_row_names_what_it_came_from(originals, table):
    row = read_csv(originals / "whole/results.csv")[0]
    names = "image", "pixel_size", "outline_origin", "model", "threshold"
    assert [row[name] for name in names] == [
        "0.png",
        "unknown",
        AUTOMATIC,
        "default",
        str(ms.load_model().card.threshold),
    ]
    finding = ms.analyze(
        ms.read_image(originals / "0.png"), ms.Box(*(int(row[c]) for c in CORNERS))
    )
    ms.save(finding, originals / "one.csv")
    (saved,) = read_csv(originals / "one.csv")
    assert {name: row[name] for name in saved} == saved | {"id": "0"}


def test_views_are_joined_within_one_breast_and_exam(folder):
    rows = [
        "P,L,2020-01-05",
        "P,L,2020-01-05",
        "P,R,2020-01-05",
        "P,L,2018-02-01",
        "Q,L,2020-01-05",
    ]
    lines = [f"{20 * i}.png,14,14,68,68,1,{row}" for i, row in enumerate(rows[:4])]
    lines.append(f"90.png,14,14,68,68,1,{rows[4]}")
    (folder / "v.csv").write_text("\n".join(["image,x0,y0,x1,y1,lesion,patient,Side,Date", *lines]))
    table = ms.analyze_cohort(folder / "v.csv", jobs=0)
    own, joint = table["p_malignant"].tolist(), table["p_lesion"].tolist()
    assert joint == [*[ms.joint_probability(own[:2])] * 2, *own[2:]]
    assert [len(exam.views) for exam in ms.read_exams(folder / "v.csv")] == [1, 3, 1]


def test_a_lesion_is_never_joined_across_unknown_patients(folder):
    lines = ["image,x0,y0,x1,y1,lesion", "0.png,14,14,68,68,1", "90.png,14,14,68,68,1"]
    (folder / "v.csv").write_text("\n".join(lines))
    table = ms.analyze_cohort(folder / "v.csv", jobs=0)
    assert table["p_lesion"].tolist() == table["p_malignant"].tolist()
    assert "not joined" in table.attrs["notes"][0]
