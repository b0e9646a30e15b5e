import csv

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mammoshape as ms
from mammoshape.exam.manifest import read_manifest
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
        (CLEAN.replace("malignant", "maybe"), "line 3.*'maybe'"),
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


def test_other_encodings_get_advice(read):
    with pytest.raises(ms.InputError, match="CSV UTF-8"):
        read(CLEAN, "utf-16")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("91", "1.091", "ambiguous"),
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
