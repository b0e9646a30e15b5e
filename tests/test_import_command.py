import csv
import plistlib
import shutil

import numpy as np
import pytest
import xlwt

from mammoshape.exam.manifest import read_manifest
from mammoshape.exam.view import marks_in

from drawing import dicom, disc, picture, read_csv, save, save_dicom

MASK = disc(20, (120, 100))
GREY = (picture(MASK) // 16).astype(np.uint8)
QUICK = "--model", "none", "--jobs", 1
HEADER = [
    *("patient_id", "breast_density", "left or right breast", "image view", "abnormality id"),
    *("abnormality type", "mass shape", "mass margins", "assessment", "pathology", "subtlety"),
    *("image file path", "cropped image file path", "ROI mask file path"),
]


def write(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    save_dicom(path, dicom(pixels, bits=8)) if path.suffix == ".dcm" else save(path, pixels)


@pytest.mark.parametrize("layout", ["archive", "kaggle"])
def test_cbis_tells_crop_from_mask_by_content(command, tmp_path, layout):
    root = tmp_path / "download"
    root.mkdir()
    for split, numbers in (("train", (1, 2, 3)), ("test", (4,))):
        rows = [HEADER]
        for n in numbers:
            case = f"Mass-{split}_P_0000{n}_LEFT_CC"
            paths = [
                f"{case}/1.{n}/2.{n}/000000.dcm",
                *(f"{case}_1/3.{n}/4.{n}/00000{k}.dcm\n" for k in (0, 1)),
            ]
            rows.append(
                [
                    f"P_0000{n}",
                    2,
                    "LEFT",
                    "CC",
                    1,
                    "mass",
                    "OVAL",
                    "OBSCURED",
                    3,
                    "BENIGN_WITHOUT_CALLBACK",
                    4,
                    *paths,
                ]
            )
            whole, parts, suffix = (f"jpeg/2.{n}", f"jpeg/4.{n}", ".jpg")
            if layout == "archive":
                whole, parts, suffix = (
                    f"CBIS-DDSM/{case}/date/full",
                    f"CBIS-DDSM/{case}_1/date/ROI",
                    ".dcm",
                )
            write(root / whole / f"1-1{suffix}", GREY)
            files = [GREY[30:90, 20:80], MASK * np.uint8(255)][:: -1 if n == 2 else 1]
            for k, pixels in enumerate(files[: 1 if n == 3 else 2], 1):
                write(root / parts / f"1-{k}{suffix}", pixels)
        with (root / f"mass_case_description_{split}_set.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)

    status, printed = command("import", "cbis", root, "--out", tmp_path / "lists/m.csv")
    assert status == 0
    assert "P_00003_LEFT_CC_1: none of its 1 crop and mask files is a mask" in printed
    assert command("analyze", tmp_path / "lists/m.csv", "--out", tmp_path / "o", *QUICK)[0] == 0
    rows = sorted(read_csv(tmp_path / "o/results.csv"), key=lambda row: row["patient"])
    assert [(r["split"], r["label"], r["view"]) for r in rows] == [
        (s, "benign", "CC") for s in ("train", "train", "test")
    ]
    assert [float(row["area_px2"]) for row in rows] == [MASK.sum()] * 3


@pytest.mark.parametrize("table", ["INbreast.csv", "INbreast.xls"])
def test_inbreast_has_categories_and_no_labels(command, tmp_path, table):
    square = [f"({x}, {y})" for x, y in ((30, 40), (70, 40), (70, 80), (30, 80))]
    (tmp_path / "AllXML").mkdir()
    for number, view, names in (
        (1, "CC", ["Calcification", "Mass"]),
        (2, "ML", ["Mass"]),
        (3, "", ["Mass"]),
    ):
        rois = [{"Name": name, "Point_px": square} for name in names]
        (tmp_path / f"AllXML/{number}.xml").write_bytes(
            plistlib.dumps({"Images": [{"ROIs": rois}]})
        )
        if view:
            write(tmp_path / f"AllDICOMs/{number}_5530d57_MG_R_{view}_ANON.dcm", GREY)
    lines = ["Patient ID;Laterality;View;File Name;ACR;Bi-Rads", "removed;R;CC;1;2;4c"]
    if table.endswith(".csv"):
        (tmp_path / table).write_text("\n".join(lines))
    else:
        sheet = (book := xlwt.Workbook()).add_sheet("Sheet1")
        for row, line in enumerate(lines):
            for column, cell in enumerate(line.split(";")):
                sheet.write(row, column, int(cell) if cell.isdigit() else cell)
        book.save(tmp_path / table)
    assert (
        "3: there is no image"
        in command("import", "inbreast", tmp_path, "--out", tmp_path / "m.csv")[1]
    )
    command("analyze", tmp_path / "m.csv", "--out", tmp_path / "o", *QUICK)
    one, two = read_csv(tmp_path / "o/results.csv")
    assert (one["birads_assessment"], one["patient"], two["view"]) == ("4c", "5530d57", "MLO")
    assert one["lesion"] == two["lesion"] == "5530d57_R"
    assert "label" not in one
    assert float(one["area_mm2"]) == pytest.approx(1600 * 0.07**2)
    assert "is an input" in command("import", "inbreast", tmp_path, "--out", tmp_path / table)[1]


def test_a_folder_of_something_else(command, tmp_path):
    assert command("import", "mias", tmp_path) == (2, "Error: The folder has no Info.txt.\n")


def test_mias_counts_rows_from_the_bottom(command, tmp_path):
    (tmp_path / "Info.txt").write_text("mdb004 G CIRC M 300 900 20\nmdb004 G CALC B 9 9 9\n")
    for name in ("mdb004.pgm", "mdb004.png"):
        save(tmp_path / name, GREY)
    command("import", "mias", tmp_path, "--out", tmp_path / "m.csv")
    (row,) = read_csv(tmp_path / "m.csv")
    assert [row[name] for name in ("x0", "y0", "x1", "y1")] == ["280", "104", "320", "144"]
    assert (row["image"], row["label"], row["patient"]) == ("mdb004.pgm", "malignant", "mias002")


def test_real_mias_boxes_fall_on_the_masses(command, data, tmp_path):
    status, printed = command("import", "mias", data / "mias", "--out", tmp_path / "m.csv")
    assert status == 0
    assert "mdb059: Info.txt gives no coordinates" in printed
    imported = marks_in(read_manifest(tmp_path / "m.csv"))
    for view, mark in marks_in(read_manifest(data / "mias/boxes.csv")):
        x, y = (mark.prompt.x0 + mark.prompt.x1) / 2, (mark.prompt.y0 + mark.prompt.y1) / 2
        same = [(v, m.prompt, m.label) for v, m in imported if v.file.resolve() == view.file]
        hit = [(v.patient, label) for v, b, label in same if b.x0 < x < b.x1 and b.y0 < y < b.y1]
        assert hit[0] == (view.patient, mark.label)


def test_the_real_cbis_table(command, data, tmp_path):
    shutil.copy(data / "formats/cbis/mass_case_description_train_set.csv", tmp_path)
    write(tmp_path / "Mass-Training_P_00001_LEFT_CC/a/b/1-1.dcm", GREY)
    write(tmp_path / "Mass-Training_P_00001_LEFT_CC_1/a/b/1-2.dcm", MASK * np.uint8(255))
    assert (
        "manifest: 1. Left out, and listed above: 1317"
        in command("import", "cbis", tmp_path, "--out", tmp_path / "m.csv")[1]
    )
