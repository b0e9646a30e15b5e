import csv
import datetime

import openpyxl
import pytest
import xlwt
from hypothesis import example, given
from hypothesis import strategies as st

import mammoshape as ms
from mammoshape.exam.lesions import lesions
from mammoshape.exam.manifest import open_manifest, read_manifest
from mammoshape.exam.view import marks_in

CLEAN = """id,image,x0,y0,x1,y1,label,spacing_mm,Site
007,scans/a.png,10,20,90,120,benign,0.1,north
8,scans/b.png,11,21,91,121,malignant,0.25,south
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("manifests") / "m.csv"

    def read_text(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return marks_in(read_manifest(path))

    return read_text


def essentials(marks):
    return [
        (m.id, v.file, m.prompt, m.label, v.spacing, m.problem, m.cells["Site"]) for v, m in marks
    ]


def test_a_clean_manifest(read):
    (view, first), (second, _) = read(CLEAN)
    assert (first.id, first.prompt, first.label) == ("007", ms.Box(10, 20, 90, 120), "benign")
    assert (view.file.is_absolute(), view.file.parts[-2:]) == (True, ("scans", "a.png"))
    assert second.spacing == (0.25, 0.25)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace("0.", "0,"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=,\nMasses of 2026, by site\n\n" + CLEAN.replace("\n8", "\n\n,,,,,,,,\n8") + "\n\n",
        "Image,scanner 2\n" + CLEAN,
        CLEAN.replace("id,image,x0", "ID,Image,X0").replace("spacing_mm", "Spacing (mm)"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("benign", "BENIGN_WITHOUT_CALLBACK").replace("malignant", "M"),
        CLEAN.replace("benign", "0").replace("malignant", "1.0"),
        CLEAN.replace(",10,", ",10.0,").replace("0.25", '"0,25 mm"'),
        CLEAN.replace("\n", ",,\n"),
    ],
)
def test_files_as_people_save_them(read, text):
    assert essentials(read(text)) == essentials(read(CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("\n8,", "\n007,"), "line 3.*'007'.*line 2"),
        (CLEAN.replace("0.25", "0,25"), "line 3 has more cells"),
        (CLEAN.replace("Site", "Label"), "two columns"),
        (CLEAN.replace("x0", "left"), "x0,y0,x1,y1"),
        (CLEAN.replace("north", '"north'), "quote"),
        (CLEAN.splitlines()[0], "no rows"),
        ("", "no line names"),
    ],
)
def test_a_faulty_manifest_names_the_cause(read, text, message):
    with pytest.raises(ms.InputError, match=message):
        read(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
@pytest.mark.parametrize("name", ["é", "Müller", "Ñandú-São", "Søren Å", "œuf", "Œ"])
def test_what_excel_saves(read, encoding, name):
    (view, mark), _ = read(CLEAN.replace("north", name).replace("a.png", f"{name}.png"), encoding)
    assert (view.file.stem, mark.cells["Site"]) == (name, name)


@example("\u22121")
@given(st.text(st.characters(categories=["L", "N", "S"], exclude_characters="=+"), max_size=30))
def test_utf_8_is_never_taken_for_anything_else(read, note):
    assert read(CLEAN.replace("north", note))[0][1].cells["Site"] == note


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("91", '"1,091"', "ambiguous"),
        ("91", "wide", "'wide'"),
        ("91", "", "x1"),
        ("0.25", "-1", "positive"),
    ],
)
def test_a_faulty_row_fails_alone(read, old, new, message):
    (_, good), (_, bad) = read(CLEAN.replace(old, new))
    assert not good.problem
    assert bad.problem.startswith("Line 3")
    assert message in bad.problem


def test_rows_without_an_id_are_named_after_their_file(read):
    assert [mark.id for _, mark in read("mask\na.png\nb.png\nx/a.png\n")] == ["a", "b", "a_2"]


@given(
    st.text(st.sampled_from('ab1 ,;"\t\né='), max_size=8).map(str.strip), st.sampled_from(",;\t")
)
def test_any_text_passes_through(tmp_path_factory, note, separator):
    path = tmp_path_factory.mktemp("notes") / "m.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([["mask", "note"], ["a.png", note]])
    assert [view.marks[0].cells["note"] for view in read_manifest(path)] == [note]


@given(st.text(st.sampled_from('a01e.,;"\n\r\0-'), max_size=60))
def test_noise_gives_rows_or_a_clear_error(read, noise):
    try:
        marks = read("image,x0,y0,x1,y1\n" + noise)
    except ms.InputError:
        return
    assert all(mark.prompt or mark.problem for _, mark in marks)


def test_a_workbook_gives_the_same_as_text(read, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on this study"])
    sheet = workbook.create_sheet()
    for row in (
        ["Masses"],
        CLEAN.splitlines()[0].upper().replace("SITE", "Site").split(","),
        [7, "scans\\a.png", 10, 20, 90.0, 120, "B", 0.1, "north"],
        [],
        [8, "scans/b.png", 11, 21, 91, 121, 1, "0,25", "south"],
    ):
        sheet.append(row)
    sheet["A3"].number_format = "000"
    clean = read(CLEAN)
    workbook.save(path := clean[0][0].file.parents[1] / "m.xlsx")
    assert essentials(marks_in(read_manifest(path))) == essentials(clean)


@pytest.mark.parametrize("suffix", [".xlsx", ".xls"])
def test_workbooks_read_as_they_look(tmp_path, suffix):
    header = ["Patient ID", "Study date", "image", "x0", "y0", "x1", "y1", "label"]
    day, box = datetime.datetime(2021, 3, 4), [10.0, 20, 90, 120]
    rows = [["Masses"], header, [7, day, "a.png", *box, True], [None, day, "b.png", *box, None]]
    path = tmp_path / f"m{suffix}"
    if suffix == ".xlsx":
        sheet = (workbook := openpyxl.Workbook()).active
        for row in rows:
            sheet.append(row)
        sheet["A3"].number_format = "000"
        for cells in ("A1:H1", "A3:A4", "H3:H4"):
            sheet.merge_cells(cells)
    else:
        sheet = (workbook := xlwt.Workbook()).add_sheet("masses")
        formats = {0: "000", 1: "DD.MM.YYYY"}
        for r, row in enumerate(rows):
            for c, value in enumerate(row):
                style = xlwt.easyxf(num_format_str=formats.get(c, "General"))
                if r == 2 and c in (0, 7):
                    sheet.write_merge(2, 3, c, c, value, style)
                elif value is not None:
                    sheet.write(r, c, value, style)
    workbook.save(path)
    marks = marks_in(read_manifest(path))
    assert [(v.patient, v.date, m.label, m.prompt) for v, m in marks] == [
        ("007", day.date(), "malignant", ms.Box(10, 20, 90, 120))
    ] * 2


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("xmin,ymin,xmax,ymax", "10,20,90,120"),
        ("width,height,x_min,y_min,x_max,y_max", "2800,3518,10,20,90,120"),
        ("X1,Y1,X2,Y2", "10,20,90,120"),
        ("X,Y,Width,Height", "10,20,80,100"),
        ("X,Y,BX,BY,Width,Height", "50,70,10,20,80,100"),
        ("bbox_x,bbox_y,bbox_w,bbox_h", "10.25,20,79.9,100"),
        ("x_centre,y_centre,w,h", "50,70,80,100"),
        ("x0,y0,x1,y1", "9.833,20.125,90,120"),
    ],
)
def test_the_usual_names_of_a_box(read, header, cells):
    ((_, mark),) = read(f"File Name,{header}\na.png,{cells}")
    assert (mark.prompt, mark.problem) == (ms.Box(10, 20, 90, 120), "")


@pytest.mark.parametrize(
    ("cells", "message"), [("9.833,20,90,120", "ambiguous"), ("0.1,0.2,0.4,0.5", "in pixels")]
)
def test_boxes_that_are_not_guessed_at(read, cells, message):
    assert message in read(f"image,x0,y0,x1,y1\na.png,{cells}")[0][1].problem


@pytest.mark.parametrize("patient", ["patient_id", "PatientID", "Patient ID", "Subject"])
def test_other_names_are_taken_and_said(tmp_path, patient):
    header = f"{patient},ImagePath,Slice,Laterality,ViewPosition,Class,PixelSpacing,x0,y0,x1,y1"
    (path := tmp_path / "m.csv").write_text(
        f"{header}\nP1,a.dcm,12,Left,cc,cancer,0.1\\0.2,1,1,9,9"
    )
    manifest = open_manifest(path)
    ((view, mark),) = marks_in(manifest.views)
    assert (view.patient, view.file.name, view.side, view.projection) == ("P1", "a.dcm", "L", "CC")
    assert (mark.frame, mark.label, view.spacing) == (12, "malignant", (0.1, 0.2))
    assert mark.cells[patient] == mark.cells["patient"]
    assert all(f"'{name}' for" in manifest.notes[0] for name in header.split(",")[:7])


@pytest.mark.parametrize(
    ("header", "cells", "labels", "outlines"),
    [
        ("Image,Mask,Label", "1 1", ["", ""], ["1", "1"]),
        ("image,mask,label", "255 255", ["", ""], ["255", "255"]),
        ("Image,Mask,Label", "0 1", ["benign", "malignant"], [None, None]),
        ("image,mask,label", "1 1", ["malignant", "malignant"], [None, None]),
        ("image,mask,label", "1 2", ["", ""], [None, None]),
        ("image,mask,class", "0 1", ["", ""], [None, None]),
    ],
)
def test_numbers_that_are_no_pathology(read, header, cells, labels, outlines):
    marks = read("\n".join([header, *(f"a.png,m.png,{cell}" for cell in cells.split())]))
    assert [(m.label, m.mask.outline) for _, m in marks] == list(zip(labels, outlines, strict=True))


@pytest.mark.parametrize("label", ["Normal", "benign?", "malignant?", ">1", "\u22121", "-1", "B/M"])
def test_an_odd_label_affects_only_its_row(tmp_path, label):
    (path := tmp_path / "m.csv").write_text(CLEAN.replace("malignant", label), encoding="utf-8")
    manifest = open_manifest(path)
    assert [(m.label, m.problem) for _, m in marks_in(manifest.views)] == [("benign", ""), ("", "")]
    assert f"'{label}' (line 3)" in manifest.notes[0]


@pytest.mark.parametrize(
    ("typed", "meant", "note"),
    [
        (
            ["2020-03-04", "2020/03/14", "20200304", "2020-03-04 09:30:00"],
            "0304 0314 0304 0304",
            "",
        ),
        (["04.03.2020", "4. 3. 2020", "4 March 2020", "Mar 4, 2020"], "0304 0304 0304 0304", ""),
        (["04/03/2020", "14/03/2020", "2020-03-04"], "0304 0314 0304", ""),
        (["03/04/2020", "3/14/20"], "0304 0314", ""),
        (["04/03/2020", "05/03/2020"], "0304 0305", "day first"),
        (["2020-03-04", "2020", "follow-up"], "0304 - -", "'2020', 'follow-up'"),
    ],
)
def test_dates_as_people_type_them(tmp_path, typed, meant, note):
    rows = (f"{i}.png;{date}" for i, date in enumerate(typed))
    (path := tmp_path / "m.csv").write_text("\n".join(["mask;date", *rows]))
    manifest = open_manifest(path)
    dates = [f"{view.date:%Y%m%d}" if view.date else "2020-" for view in manifest.views]
    assert dates == [f"2020{day}" for day in meant.split()]
    assert [note in said for said in manifest.notes] == [True] * bool(note)


def test_full_width_characters_read_as_plain_ones(read):
    def wide(text):
        return "".join(chr(ord(c) + 0xFEE0) if c.isalnum() else c for c in text)

    ((_, mark),) = read(f"{wide('image,x0,y0,x1,y1,label')}\na.png,{wide('1,2,30,40,benign')}")
    assert (mark.prompt, mark.label) == (ms.Box(1, 2, 30, 40), "benign")


@pytest.mark.parametrize(
    ("text", "frame"),
    [
        ("image,X,Y,Width,Height,Slice\na.dcm,1,2,30,40,12", 12),
        ("image,BX,BY,Width,Height,Slice\na.tif,1,2,30,40,12", 11),
        ("image,X,Y,Width,Height,Slice\na.png,1,2,30,40,12", None),
    ],
)
def test_slices_count_as_their_tool_counts(read, text, frame):
    ((_, mark),) = read(text)
    assert mark.frame == frame


@pytest.mark.parametrize("classes", [("0", "0"), ("mass", "mass"), ("1", "0")])
def test_a_detectors_label_gives_way_to_pathology(read, classes):
    marks = read("mask,label,pathology\na.png,{},MALIGNANT\nb.png,{},BENIGN".format(*classes))
    assert [mark.label for _, mark in marks] == ["malignant", "benign"]


@pytest.mark.parametrize("size", ["w,h", "box_width,box_height"])
def test_the_images_size_is_not_the_boxs(read, size):
    ((_, mark),) = read(f"image,width,height,x,y,{size}\na.png,280,200,35,25,70,60")
    assert mark.prompt == ms.Box(35, 25, 105, 85)


@pytest.mark.parametrize(
    ("one", "other", "joined"),
    [
        ("7,RCC", "7.0,R-MLO", True),
        ("7,RCC", "7,LCC", False),
        ("Anonymous,CC", "Anonymous,ML", False),
    ],
)
def test_which_rows_are_one_lesion(read, one, other, joined):
    marks = read(f"mask,lesion,patient,view\na.png,1,{one}\nb.png,1,{other}")
    assert (lesions(marks) == [[0, 1]]) == joined
