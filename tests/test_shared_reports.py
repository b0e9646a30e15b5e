"""A report names files, never their folders."""

import json
import re
import shutil
from dataclasses import replace
from html import unescape
from pathlib import Path

import pytest

import mammoshape as ms
from mammoshape.doubts import Doubt
from mammoshape.modelfile import BUNDLED

from drawing import disc, picture, read_csv, save

RELEASED = Path(__file__).parent / "released/project-1"
MASK, BOX = disc(22, (90, 90)), "15,15,75,75"


def text_of(path):
    """Without the pictures, whose letters can spell anything."""
    return unescape(re.sub(r'"data:[^"]*"', "", path.read_text(encoding="utf-8")))


@pytest.mark.parametrize("is_moved", [False, True])
def test_a_runs_report(command, tmp_path, is_moved):
    project = tmp_path / "Roe clinic"
    patient = project / "Doe, J. 1961"
    good = save(patient / "good.png", picture(MASK))
    (patient / "broken.png").write_bytes(good.read_bytes()[:200])
    model = shutil.copy(BUNDLED / "paper-mlp.onnx", patient / "mine.onnx")
    rows = [
        f'"{good}","{good}",,{BOX}',
        f'"{patient.name}/good","{good}",,{BOX}',
        f'gone,"{patient.name}/cc.dcm",,{BOX}',
        f'broken,"{patient}/broken.png",,{BOX}',
        f'no mask,"{good}","{patient}/../{patient.name}/mask.png",,,,',
        f'windows,"C:\\scans\\Doe Jane\\mlo.dcm",,{BOX}',
        f'folder,"{patient}",,{BOX}',
        f'2020/7,"{good}",,500,500,600,600',
    ]
    (project / "m.csv").write_text("\n".join(["id,image,mask,x0,y0,x1,y1", *rows]))
    command("analyze", project / "m.csv", "--out", project / "o", "--model", model, "--jobs", 1)
    assert str(patient) in read_csv(project / "o/results.csv")[2]["error"]
    if is_moved:
        project = project.rename(tmp_path / "Poe clinic")
    assert command("report", project / "o", "--jobs", 1)[0] == 0

    page = text_of(project / "o/report.html")
    exams = [text_of(path) for path in (project / "o/report-exams").iterdir()]
    assert len(exams) == 5
    assert not re.search(rf"Doe|Roe|Poe|scans|{tmp_path.name}", "".join([page, *exams]))
    for name in ("cc.dcm", "mask.png", "mlo.dcm"):
        assert f"Cannot read {name}: No such file" in page
    for expected in ("Cannot read broken.png", "good.png", "mine.onnx", "2020/7", "off the image"):
        assert expected in page


@pytest.mark.parametrize("folder", ["/home/Doe Jane/", "C:\\Users\\Doe Jane\\"])
def test_the_report_of_a_released_run(command, tmp_path, folder):
    out = shutil.copytree(RELEASED, tmp_path / "project") / "results"
    record = json.loads((out / "run.json").read_text())
    record["settings"]["model"] = f"{folder}mine.onnx"
    (out / "run.json").write_text(json.dumps(record))
    table = (out / "results.csv").read_text(encoding="utf-8")
    failure = f"Cannot read {folder}cc.png: No such file or directory"
    table = table.replace("The box 5,5,7,7 is under 4 pixels a side.", failure)
    (out / "results.csv").write_text(table, encoding="utf-8")
    assert command("report", out, "--jobs", 1)[0] == 0
    page = text_of(out / "report.html")
    assert not re.search(rf"Doe|elsewhere|{tmp_path.name}", page)
    assert "mine.onnx" in page
    assert "Cannot read cc.png: No such file" in page


def test_a_case_report(tmp_path):
    path = save(tmp_path / "Doe Jane/cc.png", picture(MASK))
    model = shutil.copy(BUNDLED / "paper-mlp.onnx", path.with_name("mine.onnx"))
    mass = ms.Mass.from_mask(MASK).with_doubt(Doubt("other", "No access to Doe Jane\\x.dcm"))
    finding = ms.analyze(replace(ms.read_image(path), name=str(path)), mass, model)
    ms.save({str(path): finding, "D:\\Doe\\cc.png": finding}, tmp_path / "r.html")
    page = text_of(tmp_path / "r.html")
    assert not re.search(rf"Doe|{tmp_path.name}", page)
    for expected in ("Mass 1 (cc.png)", "Mass 2 (cc.png)", "Image: cc.png", "Model: mine.onnx"):
        assert expected in page
