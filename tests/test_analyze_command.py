import json
import re

import numpy as np
import pytest
from PIL import Image

import mammoshape as ms

from drawing import disc, picture, read_csv, save

MASK = disc(25, (100, 120))
BOX = "28,18,92,82"


@pytest.fixture
def cohort(tmp_path):
    save(tmp_path / "a.png", picture(MASK))
    save(tmp_path / "b.png", picture(MASK, seed=1))
    save(tmp_path / "flat.png", np.full(MASK.shape, 9, np.uint8))
    save(tmp_path / "masks/traced.png", MASK)

    def write(*rows, header="id,image,x0,y0,x1,y1,mask,spacing_mm,note"):
        (tmp_path / "m.csv").write_text("\n".join([header, *rows]))
        return tmp_path / "m.csv"

    return write


def test_results_match_the_api_in_manifest_order(command, cohort, tmp_path):
    manifest = cohort(
        f"007,a.png,{BOX},,0.1,x", f"2,b.png,{BOX},,,y", "3,a.png,,,,,masks/traced.png,0.1,z"
    )
    assert command("analyze", manifest, "--out", tmp_path / "out", "--save-masks")[0] == 0
    rows = read_csv(tmp_path / "out/results.csv")
    assert [(row["id"], row["note"]) for row in rows] == [("007", "x"), ("2", "y"), ("3", "z")]

    finding = ms.analyze(picture(MASK), ms.Box(28, 18, 92, 82), spacing=0.1)
    assert {name: float(rows[0][name]) for name in finding.features} == finding.features
    assert float(rows[0]["p_malignant"]) == finding.p_malignant
    assert np.array_equal(
        ms.read_mask(tmp_path / "out/masks/007.png").to_mask(), finding.mass.to_mask()
    )
    assert rows[1]["area_mm2"] == rows[0]["area_px2"] == ""
    assert float(rows[2]["area_mm2"]) == pytest.approx(MASK.sum() / 100)


def test_a_bad_row_fails_alone_and_a_doubt_keeps_its_score(command, cohort, tmp_path):
    manifest = cohort(
        f"missing,no.png,{BOX}",
        f"flat,flat.png,{BOX}",
        "off,a.png,500,500,600,600",
        "tiny,a.png,5,5,8,8",
        "partly,a.png,28,-5,92,82",
        "outline,,,,,,masks/traced.png",
    )
    status, printed = command("analyze", manifest, "--out", tmp_path / "out")
    assert status == 1
    assert "Scored 2 of 6" in printed
    *failed, partly, outline = read_csv(tmp_path / "out/results.csv")
    for row, cause in zip(failed, ["no.png", "constant", "off the image", "under 4"], strict=True):
        assert cause in row["error"]
        assert (row["p_malignant"], row["prediction"]) == ("", "not assessable")
    for row, doubt in ((partly, "partly off"), (outline, "no image")):
        assert doubt in row["warning"]
        assert 0 <= float(row["p_malignant"]) <= 1
    assert outline["prediction"] == "not assessable"


def test_features_and_model_options(command, cohort, tmp_path):
    manifest = cohort("masks/traced.png,kept", header="mask,iec")
    command(
        "analyze", manifest, "--out", tmp_path / "o", "--features", "region", "--model", "paper-knn"
    )
    (row,) = read_csv(tmp_path / "o/results.csv")
    assert list(row)[:8] == [
        "id",
        "circularity",
        "iec",
        "nrv",
        "p_malignant",
        "prediction",
        "warning",
        "error",
    ]
    assert (row["prediction"], row["manifest_iec"]) == ("benign", "kept")


def test_text_stays_text(command, cohort, tmp_path):
    manifest = cohort(f"../../up,a.png,{BOX},,,=1+1", f"{'é' * 300},a.png,{BOX},,,-1.5")
    assert command("analyze", manifest, "--out", tmp_path / "out", "--save-masks")[0] == 0
    assert [row["note"] for row in read_csv(tmp_path / "out/results.csv")] == ["'=1+1", "-1.5"]
    assert len(list((tmp_path / "out/masks").iterdir())) == 2


def test_nothing_is_lost(command, cohort, tmp_path):
    manifest, out = cohort("traced,a.png,,,,,masks/traced.png"), tmp_path / "out"
    status, printed = command("analyze", manifest, "--out", tmp_path, "--save-masks")
    assert status == 2
    assert "is an input" in printed

    command("analyze", manifest, "--out", out)
    first = (out / "results.csv").read_bytes()
    assert "kept" not in command("analyze", manifest, "--out", out)[1]
    assert "earlier-1" in command("analyze", manifest, "--out", out, "--features", "paper")[1]
    assert (out / "earlier-1/results.csv").read_bytes() == first


@pytest.mark.parametrize("where", [("--box", BOX), ("--mask", "masks/traced.png")])
def test_one_image(command, cohort, tmp_path, monkeypatch, where):
    monkeypatch.chdir(tmp_path)
    status, printed = command("analyze", "a.png", *where, "--spacing", "0.1")
    assert re.match(r"a: predicted \w+, p\(malignant\) .*\n  5 x 5 mm, round", printed)
    assert "circularity" not in printed
    status, printed = command("analyze", "a.png", *where, "--spacing", "0.1", "--show-features")
    values = dict(line.split(maxsplit=1) for line in printed.splitlines() if line)
    assert status == 0
    assert float(values["area_mm2"]) == pytest.approx(MASK.sum() / 100, rel=0.05)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.png", "--overrule"], "--box"),
        (["a.png", "--box", "1,2,3"], "four numbers"),
        (["a.png", "--box", BOX, "--segmenter", "magic"], "polar"),
        (["a.png", "--box", BOX, "--model", "a.png"], "not an ONNX"),
        (["a.png", "--box", BOX, "--save-masks"], "output folder"),
        (["m.csv", "--out", "a.png"], "exists"),
    ],
)
def test_mistakes_get_one_line(command, cohort, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(cohort(f"1,a.png,{BOX}").parent)
    status, printed = command("analyze", *arguments)
    assert (status, printed.count("\n")) == (2, 1)
    assert message in printed


def test_demo_without_a_display(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    status, printed = command("demo")
    assert status == 0
    assert printed.startswith("SYNTHETIC, 2024-03-12: score")
    assert all(word in printed for word in ("spiculated", "doubling time", "measurement error"))
    assert len(list((tmp_path / "mammoshape-demo/results/report-exams").iterdir())) == 2
    with Image.open(tmp_path / "mammoshape-demo.png") as overlay:
        assert np.ptp(np.array(overlay.convert("RGB")), axis=2).max() > 100  # coloured outlines


def test_all_of_mias_is_scored(command, data, tmp_path):
    assert command("analyze", data / "mias/boxes.csv", "--out", tmp_path)[0] == 0
    rows = read_csv(tmp_path / "results.csv")
    assert sum(0 <= float(row["p_malignant"]) <= 1 for row in rows) == 53


def test_every_label_of_a_mask_is_a_mass_unless_one_is_picked(command, tmp_path):
    labels = 3 * disc(15, (100, 120), (30, 30)) + 7 * disc(20, (100, 120), (70, 85))
    image = save(tmp_path / "a.png", picture(labels > 0))
    mask = save(tmp_path / "labels.png", labels.astype(np.uint8))

    def areas(*options):
        out = tmp_path / f"out{len(options)}"
        assert command("analyze", image, "--mask", mask, "--out", out, *options)[0] == 0
        return [float(row["area_px2"]) for row in read_csv(out / "results.csv")]

    assert areas() == [(labels == 3).sum(), (labels == 7).sum()]
    assert [row["outline"] for row in read_csv(tmp_path / "out0/results.csv")] == ["3", "7"]
    assert areas("--outline", 7) == [(labels == 7).sum()]


def test_a_box_in_an_annotation_file_is_a_prompt(command, cohort, tmp_path):
    shape = {"label": "mass", "shape_type": "rectangle", "points": [(28, 18), (92, 82)]}
    (tmp_path / "a.json").write_text(json.dumps({"shapes": [shape], "imagePath": "a.png"}))
    manifest = cohort(f"typed,a.png,{BOX},,0.1,", "filed,a.png,,,,,a.json,0.1,")
    typed, filed = ms.analyze_cohort(manifest, tmp_path / "out", jobs=1).to_dict("records")
    for column in ("p_malignant", "area_mm2", "outline_origin"):
        assert filed[column] == typed[column]
    assert ms.analyze(tmp_path / "a.png", tmp_path / "a.json").box == ms.Box(28, 18, 92, 82)
    # Its outline is the segmenter's own, so it cannot score that segmenter.
    assert "no reference" in command("evaluate", manifest, "--segmenter", "auto")[1]
