import pytest

import mammoshape as ms
from mammoshape.exam.manifest import open_manifest

from drawing import disc, picture, save


@pytest.fixture
def manifest(tmp_path):
    def read(header, row, **options):
        (tmp_path / "m.csv").write_text(f"image;{header}\na.png;{row}", encoding="utf-8")
        return open_manifest(tmp_path / "m.csv", **options)

    return read


def only_mark(manifest):
    ((mark,),) = (view.marks for view in manifest.views)
    return mark


@pytest.mark.parametrize(
    "header", ["x;y", "Click X;Click Y", "X (px);Y (px)", "x_centre;y_centre", "x;y;image_width"]
)
def test_a_click_is_read_and_noted(manifest, header):
    read = manifest(header, "30,5;40" + ";9" * (header.count(";") - 1))
    assert only_mark(read).prompt == ms.Point(30.5, 40)
    assert "for a click" in read.notes[0]


@pytest.mark.parametrize("rest", ["x2;y2", "x1;y1", "w_px;h_px", "roi_width;roi_height", "dx;dy"])
def test_the_corner_of_an_unknown_box_is_no_click(manifest, rest):
    with pytest.raises(ms.InputError, match="A manifest needs"):
        manifest(f"x;y;{rest}", "10;10;50;50")


def test_half_a_box_does_not_fall_back_on_a_click(manifest):
    assert "lacks" in only_mark(manifest("x0;y0;x1;y1;x;y", "10;10;50;;30;30")).problem


def test_beside_a_mask_x_and_y_are_not_read(manifest):
    assert not only_mark(manifest("mask;x;y", "m.png;left;0,5")).problem


@pytest.mark.parametrize("cell", ["0.8", "0,8", "80%", "80 %"])
def test_p_mass(manifest, cell):
    assert only_mark(manifest("x0;y0;x1;y1;P_Mass", f"1;1;9;9;{cell}")).prompt.p_mass == 0.8


@pytest.mark.parametrize(
    ("cell", "meant"), [("WAHR", True), ("1,0", True), ("✓", True), ("0.00", False), ("", False)]
)
def test_overruled(manifest, cell, meant):
    mark = only_mark(manifest("x;y;overruled", f"5;5;{cell}"))
    assert (mark.overruled, mark.problem) == (meant, "")


@pytest.mark.parametrize(("column", "cell"), [("p_mass", "80"), ("overruled", "maybe")])
def test_a_cell_that_is_not_understood_fails_its_row(manifest, column, cell):
    assert column in only_mark(manifest(f"x0;y0;x1;y1;{column}", f"1;1;9;9;{cell}")).problem


def test_a_detectors_manifest_without_known_boxes_says_so(manifest):
    assert "every image is normal" in manifest("a;b;c;d", "1;1;9;9", allow_unmarked=True).notes[0]


def test_the_results_of_a_click_are_read_as_that_click(command, tmp_path):
    save(tmp_path / "a.png", picture(disc(20, (120, 120))))
    (tmp_path / "m.csv").write_text("image,x,y\na.png,55,62")
    command("analyze", tmp_path / "m.csv", "--out", tmp_path / "out")
    assert only_mark(open_manifest(tmp_path / "out/results.csv")).prompt == ms.Point(55, 62)
