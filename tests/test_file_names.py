"""Each mass has a file of its own, on any system."""

import csv
import hashlib
import unicodedata
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import mammoshape as ms
from mammoshape.cohort.opening import open_review, review_folder_of
from mammoshape.cohort.sources import read_source
from mammoshape.exam import edits
from mammoshape.exam.assessing import with_outlines_loaded
from mammoshape.exam.view import marks_in
from mammoshape.io.file_names import FileNames, safe_name
from mammoshape.learning.segmenter_trial import score_outlines
from mammoshape.pipeline import Pipeline

from drawing import disc, picture, read_csv, save

SHAPE = (70, 70)
IDS = ["P1", "p1", "Mass_7", "CON", "\u00e9", "e\u0301", "x" * 300, "dot."]


def folded(name):
    return unicodedata.normalize("NFC", name).casefold()


def cohort(folder, ids):
    """Each id has a disc of another size. Returns the manifest, and the areas by id."""
    masks = {name: disc(12 + number, SHAPE) for number, name in enumerate(ids)}
    with (folder / "m.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["id", "image", "mask"])
        for number, (name, mask) in enumerate(masks.items()):
            image = save(folder / f"{number}.png", picture(mask, seed=number))
            table.writerow([name, image.name, save(folder / f"m{number}.png", mask).name])
    return folder / "m.csv", {name: mask.sum() for name, mask in masks.items()}


@pytest.mark.parametrize(
    ("text", "name"),
    [
        *((text, text) for text in ("P_00001_LEFT_CC", "Zoë 1.2", "CONTROL", "COM10", "a.nul")),
        *(("CON", "%43ON"), ("nul.1", "%6Eul.1"), ("Aux .x", "%41ux .x"), ("LPT²", "%4CPT²")),
        *(("a.", "a%2E"), ("a ", "a%20"), ("a/b:c", "a%2Fb%3Ac")),
    ],
)
def test_names(text, name):
    assert safe_name(text) == name


@given(st.text(min_size=1) | st.text("con1. é腫", min_size=1, max_size=150))
@example("\udc80")
@example("con .1")
def test_any_id_gives_a_name_that_windows_takes(text):
    name = safe_name(text)
    assert PureWindowsPath(name).parts == (name,)
    assert name.split(".")[0].rstrip().upper() not in ("CON", "NUL", "COM1")
    assert name == name.rstrip(". ")
    assert len(name.encode()) <= 120
    assert len(text) > 10 or unquote(name, errors="surrogatepass") == text


@given(st.lists(st.text("aA\u00e5\u212b\u030a.", min_size=1, max_size=2), unique=True))
@example(["a", "A", f"a-{hashlib.sha256(b'a').hexdigest()[:16]}"])
def test_no_two_ids_share_a_file_whatever_their_order(ids):
    names, backwards = FileNames(ids), FileNames(ids[::-1])
    assert len({folded(names[text]) for text in ids}) == len(ids)
    assert all(names[text] == backwards[text] for text in ids)


def test_a_run_says_whose_each_file_is(tmp_path):
    manifest, areas = cohort(tmp_path, IDS)
    ms.analyze_cohort(manifest, out := tmp_path / "o", model=None, save_masks=True, jobs=1)
    listed = {row["id"]: row["file_name"] for row in read_csv(out / "file-names.csv")}
    assert set(IDS) - set(listed) == {"Mass_7", "CON", "dot."}
    names = listed | {"Mass_7": "Mass_7", "CON": "%43ON", "dot.": "dot%2E"}
    assert {text: ms.read_mask(out / f"masks/{names[text]}.png").area for text in IDS} == areas
    assert len({folded(path.name) for path in (out / "masks").iterdir()}) == len(IDS)

    marks = marks_in(read_source(manifest).views)
    for some in (marks, marks[1:]):
        rows, _ = score_outlines(some, [str(out / "masks")], jobs=0)
        assert [row["dice"] for row in rows if row["segmenter"] != "ellipse"] == [1] * len(some)


def test_a_users_folder_of_masks_may_name_them_plainly(tmp_path):
    manifest, _ = cohort(tmp_path, ids := ["Mass", "y" * 150, "dot."])
    for number, name in enumerate(ids):
        save(tmp_path / f"theirs/{name}.png", disc(12 + number, SHAPE))
    rows, _ = score_outlines(marks_in(read_source(manifest).views), [str(tmp_path / "theirs")], 0)
    assert [row["dice"] for row in rows if row["segmenter"] != "ellipse"] == [1] * 3


def test_a_resumed_run_renames_a_mask_that_got_a_twin(tmp_path, monkeypatch):
    manifest, _ = cohort(tmp_path, ["P1"])

    def run():
        ms.analyze_cohort(manifest, tmp_path / "o", model=None, save_masks=True, jobs=1)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("mammoshape.cohort.analysis.publish", interrupt)
        with pytest.raises(KeyboardInterrupt):
            run()
    with manifest.open("a") as file:
        file.write("p1,0.png,m0.png\n")
    run()
    listed = {row["file_name"] for row in read_csv(tmp_path / "o/file-names.csv")}
    assert {path.stem for path in (tmp_path / "o/masks").iterdir()} == listed


def test_a_review_keeps_twins_apart_also_when_one_is_added(tmp_path):
    manifest, areas = cohort(tmp_path, ["P1", "p1", "Q"])
    folder = review_folder_of(manifest)
    opened = open_review(manifest, folder, Pipeline.load(None), None)
    loaded = [with_outlines_loaded(view, opened.pipeline)[0] for view in opened.review.views]
    views = [edits.accepted(view, view.marks[0].id) for view in loaded]
    opened.review.save(views)
    assert read_csv(folder / "manifest.csv")[2]["mask"] == "masks/Q.png"

    added = replace(views[0].marks[0], id="q", number=2, position=None, cells={})
    opened.review.save([views[0].with_mark(added), *views[1:]])
    files = {row["id"]: Path(row["mask"]) for row in read_csv(folder / "manifest.csv")}
    assert len({folded(file.name) for file in files.values()}) == 4
    found = {name: ms.read_mask(folder / file).area for name, file in files.items()}
    assert found == areas | {"q": areas["P1"]}
