"""A decision stays with its mass, whatever happens to the cohort around it."""

import shutil

import pytest

import mammoshape as ms
from mammoshape.cohort.opening import open_review, review_folder_of
from mammoshape.exam import edits
from mammoshape.exam.assessing import with_outlines_loaded
from mammoshape.exam.boxes import Boxing, Placed, shapes_of
from mammoshape.exam.view import marks_in
from mammoshape.pipeline import Pipeline

from drawing import AUTOMATIC, disc, picture, read_csv, save

SHAPE = (100, 190)
LEFT, RIGHT, EMPTY = "20,20,80,80", "110,20,170,80", "82,2,108,28"


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate("ab"):
        masses = disc(22, SHAPE, (50, 50)) | disc(20, SHAPE, (50, 140))
        save(tmp_path / f"project/{name}.png", picture(masses, seed=seed))
    return tmp_path / "project"


def manifest(folder, header, *rows):
    (folder / "m.csv").write_text("\n".join([header.replace("box", "x0,y0,x1,y1"), *rows]))
    return folder / "m.csv"


def review(path, *changes):
    """Open it, make each change to its first view's first mark, and save."""
    opened = open_review(path, review_folder_of(path), Pipeline.load(), None)
    first, *others = opened.review.views
    first, _ = with_outlines_loaded(first, opened.pipeline)
    for change in changes:
        first = change(first, first.marks[0].id)
    opened.review.save([first, *others])
    return opened


def reviewed(path, *columns):
    rows = read_csv(review_folder_of(path) / "manifest.csv")
    return [tuple(row.get(column, "") for column in columns) for row in rows]


def test_another_cohort_with_the_same_ids_inherits_nothing(folder):
    out, header = folder / "results", "id,image,box"
    ms.analyze_cohort(manifest(folder, header, f"1,a.png,{LEFT}"), out, jobs=0)
    review(out, lambda view, mark: edits.corrected(view, mark, looser=3))
    corrected = ms.read_mask(out / "review/masks/1.png").fingerprint

    ms.analyze_cohort(manifest(folder, header, f"1,b.png,{LEFT}", f"2,a.png,{RIGHT}"), out, jobs=0)
    assert "1 earlier decisions" in review(out).notes[0]
    assert reviewed(out, "image", "review") == [("../../b.png", ""), ("../../a.png", "")]
    review(out, edits.accepted)
    assert ms.read_mask(out / "review/masks/1.png").fingerprint != corrected

    ms.analyze_cohort(manifest(folder, header, f"1,a.png,{LEFT}"), out, jobs=0)
    review(out)
    assert ms.read_mask(out / "review/masks/1.png").fingerprint == corrected


@pytest.mark.parametrize("header", ["image,box,label", "image,box,label,id"])
def test_a_reordered_or_renumbered_manifest(folder, header):
    def rows(*cells):
        return [f"{row},{i}" if "id" in header else row for i, row in enumerate(cells)]

    benign, malignant = f"a.png,{LEFT},B", f"a.png,{RIGHT},M"
    review(path := manifest(folder, header, *rows(benign, malignant)), edits.accepted)
    review(manifest(folder, header, *rows(malignant, benign)))
    assert reviewed(path, "x0", "label", "review") == [
        ("110", "malignant", ""),
        ("20", "benign", "accepted"),
    ]
    mask = ms.read_mask(folder / "m-review" / reviewed(path, "mask")[1][0])
    assert mask.box.x1 < 80


def test_an_image_that_is_replaced_loses_its_decision_and_one_that_moves_keeps_it(folder):
    review(path := manifest(folder, "id,image,box", f"1,a.png,{LEFT}"), edits.accepted)
    (folder / "a.png").rename(folder / "moved.png")
    shutil.copy(folder / "b.png", folder / "a.png")
    review(manifest(folder, "id,image,box", f"1,a.png,{LEFT}", f"2,moved.png,{LEFT}"))
    assert reviewed(path, "id", "review") == [("1", ""), ("2", "accepted")]


def test_later_fixes_count_and_pathology_is_never_overwritten(folder):
    header = "id,image,box,label,spacing_mm,patient"
    path = manifest(folder, header, f"1,a.png,{LEFT},,0.05,P")
    review(path, edits.accepted, lambda view, mark: edits.labelled(view, mark, "benign"))
    assert reviewed(path, "label", "relabelled") == [("benign", "yes")]

    manifest(folder, header, f"1,a.png,{LEFT},M,0.2,Q")
    table = ms.analyze_cohort(folder / "m-review", jobs=0)  # even before it is opened again
    assert table.loc[0, ["label", "pixel_size"]].tolist() == ["malignant", "0.2 mm (given)"]
    review(path)
    columns = "label", "reader_label", "relabelled", "spacing_mm", "patient", "review"
    assert reviewed(path, *columns) == [("malignant", "benign", "", "0.2", "Q", "accepted")]


def test_a_readers_pixel_size_holds_until_the_manifest_changes_it(folder):
    path = manifest(folder, "image,box,spacing_mm", f"a.png,{LEFT},0.2")
    review(path, lambda view, _: edits.recalibrated(view, (0.1, 0.15)))
    review(path)
    table = ms.analyze_cohort(folder / "m-review/manifest.csv", jobs=0)
    assert table["pixel_size"][0] == "0.1 x 0.15 mm (given)"
    review(manifest(folder, "image,box,spacing_mm", f"a.png,{LEFT},0.07"))
    assert reviewed(path, "spacing_mm") == [("0.07",)]


def test_an_accepted_outline_keeps_its_origin_and_doubts(folder):
    path = manifest(folder, "image,box", f"a.png,{EMPTY}")
    review(path, edits.accepted)
    for source in ("m-review", "m-review/manifest.csv"):
        row = ms.analyze_cohort(folder / source, jobs=0).loc[0]
        assert row[["prediction", "outline_origin"]].tolist() == [
            "not assessable",
            AUTOMATIC,
        ]
        assert "no-mass" in row["doubts"].split()


def add_a_mass(view, _):
    shapes = [*shapes_of(view).values(), Placed(ms.Box(110, 20, 170, 80))]
    return Boxing(view, Pipeline.load()).follow(shapes).view


def test_an_added_mass_is_a_row_of_its_own_and_survives_a_move(folder):
    review(manifest(folder, "id,image,box,label,patient", f"1,a.png,{LEFT},M,P"), add_a_mass)
    path = folder.rename(folder.with_name("moved")) / "m.csv"
    assert len(marks_in(review(path).review.views)) == 2
    assert reviewed(path, "x0", "label", "patient") == [("20", "malignant", "P"), ("110", "", "P")]
    assert not any(ms.analyze_cohort(path.with_name("m-review") / "manifest.csv", jobs=0)["error"])


def test_a_run_is_not_reviewed_against_a_changed_manifest(folder):
    ms.analyze_cohort(manifest(folder, "image,box,label", f"a.png,{LEFT},B"), folder / "r", jobs=0)
    review(folder / "r", edits.accepted)
    manifest(folder, "image,box,label", f"a.png,{LEFT},M")
    with pytest.raises(ms.InputError, match="has changed"):
        ms.analyze_cohort(folder / "r/review")
    with pytest.raises(ms.InputError, match="has changed"):
        review(folder / "r")


def test_masses_added_to_two_images_of_one_name_stay_apart(folder):
    for patient, name in (("p1", "a"), ("p2", "b")):
        (folder / patient).mkdir()
        shutil.copy(folder / f"{name}.png", folder / patient / "cc.png")
    path = manifest(folder, "image,box", f"p1/cc.png,{LEFT}", f"p2/cc.png,{LEFT}")
    opened = open_review(path, review_folder_of(path), Pipeline.load())
    opened.review.save([add_a_mass(view, None) for view in opened.review.views])
    added = [row for row in reviewed(path, "id", "mask") if row[1]]
    assert [len(set(column)) for column in zip(*added, strict=True)] == [2, 2]


def test_a_call_does_not_pass_to_another_mask_with_its_id(folder):
    for name, column in (("left", 50), ("right", 140)):
        save(folder / f"{name}.png", disc(20, SHAPE, (50, column)))
    path = manifest(folder, "id,image,mask", "1,a.png,left.png", "2,a.png,right.png")
    review(path, lambda view, mark: edits.labelled(view, mark, "malignant"))
    assert (
        "1 earlier decisions"
        in review(manifest(folder, "id,image,mask", "1,a.png,right.png")).notes[0]
    )
    assert reviewed(path, "label") == [("",)]
    (folder / "left.png").rename(folder / "renamed.png")
    review(manifest(folder, "id,image,mask", "1,a.png,renamed.png"))
    assert reviewed(path, "label") == [("malignant",)]
