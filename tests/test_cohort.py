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
from mammoshape.cohort.running import Failure, run_cases
from mammoshape.io.manifest import read_manifest
from mammoshape.modelfile import BUNDLED

from drawing import flower_curve, picture, raster, read_csv, save

ROWS = 160


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder, lines = tmp_path_factory.mktemp("cohort"), ["id,image,x0,y0,x1,y1,label,patient"]
    for i in range(ROWS):
        mask = raster(flower_curve(6, 20, i / 500), margin=20)
        save(folder / f"{i}.png", picture(mask, seed=i))
        lines.append(
            f"{i},{i}.png,{ms.Mass.from_mask(mask).box.grown(6, 6)},{int(i >= ROWS / 2)},{i}"
        )
    (folder / "m.csv").write_text("\n".join(lines))
    (folder / "few.csv").write_text("\n".join([*lines[::20], "<b>lost,no.png,1,1,9,9,1,x"]))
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


def interrupt(folder, how):
    # A test run in the background ignores Ctrl-C, which its children would inherit.
    with start(folder, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as run:
        while (
            len(list(folder.glob("out/unfinished-mammoshape-run/masks/*.png"))) < ROWS * 0.6
            and run.poll() is None
        ):
            time.sleep(0.01)
        run.send_signal(how)
        assert "Traceback" not in run.communicate()[1]
    assert not (folder / "out/results.csv").exists()


def same_table(folder, name="out"):
    return (folder / name / "results.csv").read_bytes() == (
        folder / "whole/results.csv"
    ).read_bytes()


def test_the_python_call_returns_the_table(originals, table):
    assert table["id"].tolist() == [str(i) for i in range(ROWS)]
    case = read_manifest(originals / "m.csv")[7]
    assert table["p_malignant"][7] == ms.analyze(ms.read_image(case.image), case.box).p_malignant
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


def test_changed_inputs_and_settings_are_not_mixed_with_old_results(command, folder, table):
    interrupt(folder, signal.SIGKILL)
    shutil.copytree(folder / "out", folder / "other")
    shutil.copy(folder / "159.png", folder / "0.png")
    command("analyze", folder / "m.csv", "--out", folder / "out", "--save-masks")
    first, second, *_ = read_csv(folder / "out/results.csv")
    assert float(first["iec"]) != table["iec"][0]
    assert float(second["iec"]) == table["iec"][1]
    printed = command(
        "analyze",
        folder / "m.csv",
        "--out",
        folder / "other",
        "--save-masks",
        "--segmenter",
        "sobel",
        "--model",
        "none",
    )[1]
    assert "were done before" not in printed


def test_an_earlier_run_moves_aside_whole(command, folder):
    out = folder / "out"
    command("analyze", folder / "few.csv", "--out", out, "--save-masks")
    (out / "masks/mine.txt").write_text("not the run's")
    command("analyze", folder / "few.csv", "--out", out, "--segmenter", "polar")
    assert [path.name for path in (out / "masks").iterdir()] == ["mine.txt"]
    assert {"19.png", "results.csv", "run.json"} <= {p.name for p in (out / "earlier-1").rglob("*")}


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
    def work(image, where, case):
        return os._exit(1) if case.id == "59" else case.id

    cases = read_manifest(originals / "few.csv")[:-1]
    with ThreadPoolExecutor() as threads:  # with threads about, no worker is forked
        results = threads.submit(lambda: dict(run_cases(cases, work, jobs=2))).result()
    assert [isinstance(results[i], Failure) for i in range(len(cases))] == [
        c.id == "59" for c in cases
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
            while (
                len(list(folder.glob("out/unfinished-mammoshape-run/masks/*.png"))) < 20
                and run.poll() is None
            ):
                time.sleep(0.01)
            assert run.poll() is None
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
