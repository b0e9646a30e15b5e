import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog

import mammoshape as ms
from mammoshape.exam.study import read_study

from drawing import corners, dice, save
from mouse import on_canvas

TISSUE = ms.Box(130, 640, 270, 780)


@pytest.fixture
def breast(viewer, sample):
    return viewer.add_image(
        sample.image.pixels, name="scan", scale=(0.12, 0.12), units=("mm", "mm")
    )


def suggested(widget):
    return len(widget.finder.waiting())


def marks(widget):
    return widget.binding.tiles[widget.scene.image].view.marks


def test_a_found_mass_is_a_suggestion_until_accepted(viewer, analyzer, breast, sample, press):
    found = ms.detect(sample.image)
    press(analyzer, "finder.find")
    assert (suggested(analyzer), marks(analyzer)) == (3, ())

    press(analyzer, "finder.dismiss")
    assert press(analyzer, "finder.accept") == "Outlined 1 mass."
    table = analyzer.bench.masses().layer.features
    assert (suggested(analyzer), table["p_mass"].tolist()) == (1, [found[1].p_mass])
    assert table["p_malignant"][0] == ms.analyze(sample.image, found[1]).p_malignant

    press(analyzer, "bench.tools.undo")
    assert (suggested(analyzer), marks(analyzer)) == (2, ())


def test_an_undone_suggestion_takes_its_place_in_the_list(analyzer, breast, press):
    for button in ("finder.find", "finder.accept", "bench.tools.undo", None):
        press(analyzer, button)
    assert [analyzer.finder.chosen.native.itemText(i)[0] for i in range(3)] == ["A", "B", "C"]


@pytest.mark.parametrize("step", ["finder.find", "bench.tools.undo"])
def test_a_dismissed_suggestion_comes_back(analyzer, breast, press, step):
    for button in ("finder.find", "finder.dismiss"):
        press(analyzer, button)
    assert suggested(analyzer) == 2
    press(analyzer, step)
    assert suggested(analyzer) == 3


def test_the_slider_shows_more_or_fewer_at_once(viewer, segmenter, breast, sample, press):
    press(segmenter, "finder.find")
    segmenter.finder.least.value = 0
    assert suggested(segmenter) == len(ms.detect(sample.image, threshold=0))
    segmenter.finder.least.value = 1
    assert suggested(segmenter) == 0
    press(segmenter, None)
    assert "does not make the image normal" in segmenter.finder.state.value


def test_searching_again_suggests_no_mass_twice(viewer, segmenter, analyzer, breast, press):
    press(segmenter, "finder.find")
    assert press(analyzer, "finder.accept_all") == "Outlined 3 masses."
    press(analyzer, "finder.find")
    press(segmenter)
    assert (suggested(analyzer), len(marks(analyzer)), len(viewer.layers["Boxes"].data)) == (
        0,
        3,
        3,
    )


def test_suggestions_belong_to_their_image(viewer, analyzer, breast, sample, press):
    press(analyzer, "finder.find")
    viewer.add_image(sample.image.pixels[::-1].copy(), name="other")
    assert "No suggestion" in press(analyzer, "finder.accept")
    assert (suggested(analyzer), marks(analyzer)) == (0, ())
    viewer.layers.remove(breast)
    press(analyzer, None)
    assert suggested(analyzer) == 0


def test_a_new_pixel_size_ends_a_search(viewer, analyzer, breast, press):
    press(analyzer, "finder.find")
    analyzer.bench.pixel.size.value = 0.2
    press(analyzer, "bench.pixel.set")
    assert suggested(analyzer) == 0


def test_in_a_stack_the_slice_in_sight_is_searched(viewer, analyzer, sample, press):
    small = sample.image.pixels[::3, ::3]
    viewer.add_image(np.stack([small * 0, small * 0, small, small * 0, small * 0 + 1]))
    viewer.dims.set_point(0, 2)
    press(analyzer, "finder.find")
    viewer.dims.set_point(0, 0)
    press(analyzer, "finder.find")
    assert analyzer.finder.state.value.startswith("Searched only slice 0, 2. 3 suggestions")
    press(analyzer, "finder.accept_all")
    assert [mark.frame for mark in marks(analyzer)] == [2, 2, 2]


def test_a_declined_mass_shows_no_probability_until_overruled(
    viewer, analyzer, breast, sample, press, tmp_path, monkeypatch
):
    press(analyzer, "bench.draw")
    viewer.layers.selection.active.add_rectangles(corners(TISSUE))
    press(analyzer, None)
    labels, bench = analyzer.bench.masses().layer, analyzer.bench
    assert "has no probability" in bench.explainer.remark.value
    assert (bench.explainer.chart.factors, bench.card.bar.isHidden()) == ((), True)
    assert labels.features["p_malignant"].isna().all()
    assert "normal tissue" in bench.card.text
    assert "p(malignant)" not in bench.card.text
    assert not bench.overrule.native.isHidden()

    press(analyzer, "bench.overrule")
    row = labels.features.iloc[0]
    assert row["p_malignant"] == ms.analyze(sample.image, TISSUE).p_malignant
    assert (row["overruled"], bench.overrule.native.isHidden()) == ("yes", True)
    monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "s.mammoshape"), "")
    )
    press(analyzer, "save")
    assert read_study(tmp_path / "s.mammoshape").views[0].marks[0].overruled


def test_a_click_outlines_a_mass_or_accepts_a_suggestion(ui, window, sample, press, tmp_path):
    ui.add("Analyze")
    ui.open(save(tmp_path / "scan.png", sample.image.pixels))

    def click(kind):
        QTest.qWait(100)
        place = on_canvas(window, ui.canvas, sample.masses[kind].box.centre[::-1])
        QTest.mouseClick(ui.canvas, Qt.MouseButton.LeftButton, pos=place)
        return ui.settle()

    press(ui.analyze, "finder.click")
    click("round")
    assert "mass 1 again" in click("round")
    press(ui.analyze, "finder.find")
    click("lobulated")
    clicked, accepted = marks(ui.analyze)
    assert (type(clicked.prompt), type(accepted.prompt)) == (ms.Point, ms.Detection)
    assert dice(clicked.mass.to_mask(), sample.masses["round"].to_mask()) > 0.95

    ui.answer("getSaveFileName", path := tmp_path / "work.mammoshape")
    press(ui.analyze, "save")
    assert [mark.prompt for mark in read_study(path).views[0].marks] == [
        clicked.prompt,
        accepted.prompt,
    ]
    press(ui.analyze, "bench.edit")
    window.layers["Boxes"].selected_data = {0}
    window.layers["Boxes"].remove_selected()
    ui.settle()
    assert marks(ui.analyze) == (accepted,)
