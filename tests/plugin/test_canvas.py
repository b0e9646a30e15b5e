"""What a reader sees in a real window, on the synthetic four-view exam."""

import io
import itertools

import numpy as np
import pytest
from PIL import Image
from qtpy.QtCore import QBuffer, QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QScrollArea

import mammoshape as ms
from mammoshape.exam.study import read_study
from mammoshape.plugin.demo import PLUGIN

from drawing import picture, save
from mouse import on_canvas

MASS = 610, 760  # the spiculated one on the left CC view, as (x, y)


@pytest.fixture
def tiles(ui, synthetic_exams):
    """By title, with the likeliest suggestion accepted."""
    ui.add("Reading room")
    ui.room.open_cohort(synthetic_exams)
    ui.settle()
    ui.keys("A")
    return {tile.view.title: tile for tile in ui.room.exam_browser.tiles}


def screen(ui):
    ui.canvas.grabFramebuffer().save(file := QBuffer(), "BMP")
    return np.asarray(Image.open(io.BytesIO(bytes(file.data().data()))), int)


def coloured(ui):
    return np.ptp(screen(ui), axis=2) > 40


def place(window, ui, tile, x, y):
    point = on_canvas(window, ui.canvas, tile.anchor.data_to_world((y, x)))
    return point.y(), point.x()


def test_an_exam_hangs_back_to_back_with_names_and_a_band(window, ui, tiles):
    written = dict(ui.written())
    corners = {title: written[f"{title}\n2024-03-12"] for title in tiles}
    assert corners["R CC"].left == corners["R MLO"].left < corners["L MLO"].left
    assert corners["R CC"].top == corners["L CC"].top < corners["L MLO"].top
    assert not any(a.meets(b) for a, b in itertools.combinations(written.values(), 2))
    (mark,) = tiles["L CC"].view.marks
    distance = ms.analyze(tiles["L CC"].view.file, mark.mass).describe().row()["nipple_distance_mm"]
    assert written[f"{distance:.0f} ± 20 mm"].top > corners["L MLO"].top

    ui.keys("C")
    ui.click(tiles["L MLO"], 640, 790)
    assert "Link to mass 1, L CC?" in ui.room.confirm.text
    ui.keys("L")
    sketches = ui.room.session.aids.sketches()
    selected = [x.text for each in sketches for x in each.captions if x.is_selected]
    assert sum(text.startswith("1 malignant") for text in selected) == 2
    assert "With its other view" in ui.room.bench.card.text
    assert not any("±" in text for text in ui.texts())


def test_enlarging_and_comparing_keep_the_selection_and_the_layers(window, ui, tiles):
    layers, zoom = list(window.layers), window.scene.camera.zoom
    ui.keys("A", "G")
    assert [x.name for x in layers[:4] if x.visible] == ["L CC"]
    assert window.scene.camera.zoom > 1.5 * zoom
    ui.keys("Y")
    assert ui.texts()[:2] == ["L CC\n2023-03-07\nearlier", "L CC\n2024-03-12"]
    assert ui.room.bench.card.text.startswith("Mass 2, L CC")
    names = [x.name for x in window.layers]
    assert names == ["L CC 2024-03-12", "L CC 2023-03-07", "Masses", "Boxes"]
    ui.keys("Y")
    assert (len(ui.room.exam_browser.tiles), window.scene.camera.zoom) == (4, pytest.approx(zoom))
    layers = list(window.layers)
    ui.keys("PgDown", "PgUp")
    assert list(window.layers) == layers
    assert [x.name for x in layers] == ["L MLO", "R MLO", "L CC", "R CC", "Masses", "Boxes"]


def test_lines_are_thin_at_any_zoom_and_a_held_key_hides_them(window, ui, tiles):
    tile = tiles["L CC"]
    ui.keys("D", "D", "J")
    (mark,) = tile.view.marks
    for _ in range(2):
        row, column = place(window, ui, tile, *MASS)
        rows = np.pad(coloured(ui)[row - 60 : row + 60, column:], 1)
        crossings = np.diff(rows.ravel().astype(int))
        widths = np.flatnonzero(crossings < 0) - np.flatnonzero(crossings > 0)
        assert 1 <= np.percentile(widths, 25) <= 3  # a row crosses most of the line at a slant
        assert not coloured(ui)[row - 20 : row + 20, column - 20 : column + 20].any()
        window.scene.camera.zoom *= 2.5

    QTest.keyPress(ui.canvas, Qt.Key.Key_H)
    assert (coloured(ui).any(), ui.texts()) == (False, [])
    QTest.keyRelease(ui.canvas, Qt.Key.Key_H)
    assert coloured(ui).any()

    masses = tile.masses().layer
    for mode, is_filled in (("paint", True), ("pan_zoom", False)):
        masses.mode = mode
        row, column = place(window, ui, tile, *MASS)
        assert (np.ptp(screen(ui)[row, column]) > 10) == is_filled
    assert tile.view.marks == (mark,)


def test_zoom_window_presets_and_inversion_change_only_the_display(window, ui, tiles):
    images, card = [tile.anchor for tile in tiles.values()], ui.room.bench.card.text
    image, camera = tiles["L CC"].anchor, window.scene.camera
    usual, zoom = tuple(image.contrast_limits), camera.zoom
    ui.keys("J")
    assert image.world_to_data(camera.center[1:]) == pytest.approx(MASS[::-1], abs=15)
    assert np.ptp(image.contrast_limits) < 0.7 * np.ptp(usual)
    ui.keys("J")
    assert (tuple(image.contrast_limits), camera.zoom) == (usual, zoom)

    QTest.mousePress(ui.canvas, Qt.MouseButton.RightButton, pos=QPoint(100, 100))
    QTest.mouseMove(ui.canvas, QPoint(400, 100))
    QTest.mouseRelease(ui.canvas, Qt.MouseButton.RightButton, pos=QPoint(400, 100))
    assert [np.ptp(x.contrast_limits) for x in images] == pytest.approx([2 * np.ptp(usual)] * 4)
    ui.keys("W")
    assert "Preset: dense tissue" in ui.texts()
    ui.keys("W", "W")
    assert tuple(image.contrast_limits) == usual

    spot = place(window, ui, tiles["R MLO"], 800, 700)
    before = screen(ui)[spot][0]
    ui.keys("I")
    assert screen(ui)[spot][0] == pytest.approx(255 - before, abs=2)
    assert ui.room.bench.card.text == card


def test_calipers_click_marks_doubts_and_the_legend(window, ui, tiles):
    tile = tiles["L CC"]
    ui.keys("J", "K")
    words = ms.analyze(tile.view.file, tile.view.marks[0].mass).describe()
    assert {f"{words.long_axis:.1f} mm", f"{words.short_axis:.1f} mm"} <= set(ui.texts())
    ui.keys("K", "-")
    ui.click(tile, MASS[0] + 40, MASS[1])
    red, green, _ = screen(ui)[place(window, ui, tile, MASS[0] + 40, MASS[1])]
    assert red > green + 80

    ui.room.bench.explainer.heat_map.value = True
    ui.settle()
    assert any(text.startswith("The network's evidence") for text in ui.texts())
    ui.room.bench.pixel.size.value = 2.5
    ui.room.bench.pixel.set.native.click()
    ui.settle()
    assert "Doubt:" in ui.room.bench.card.text
    assert any(text.startswith("1 malignant? ") for text in ui.texts())


def test_five_images_make_three_layers_and_all_are_saved(window, ui, truth, tmp_path, press):
    ui.add("Analyze")
    for seed in range(5):
        ui.analyze.open_file(save(tmp_path / f"{seed}.png", picture(truth > 0, seed=seed)))
        ui.settle()
        ui.box(ms.Box(32, 22, 108, 98) if seed % 2 else ms.Box(158, 85, 248, 176))
        assert sorted(layer.name for layer in window.layers) == [str(seed), "Boxes", "Masses"]
    ui.analyze.image.native.setCurrentText("1")
    ui.settle()
    assert sorted(layer.name for layer in window.layers) == ["1", "Boxes", "Masses"]
    assert window.layers["Masses"].data[[60, 130], [70, 200]].tolist() == [1, 0]
    ui.answer("getSaveFileName", tmp_path / "all.mammoshape")
    press(ui.analyze, "save")
    views = read_study(tmp_path / "all.mammoshape").views
    assert {x.name: x.marks[0].mass.box.x0 < 100 for x in views} == {
        str(seed): bool(seed % 2) for seed in range(5)
    }

    ui.keys("J")
    while window.layers:
        window.layers.clear()
        ui.settle()
    assert "Select a mass" in ui.keys("J")  # and not back to a zoom on an image that is gone
    ui.analyze.open_file(tmp_path / "all.mammoshape")
    ui.settle()
    assert (len(window.layers), len(ui.analyze.image.choices)) == (3, 5)


def test_three_widgets_stacked_on_a_small_screen_need_no_scrolling(window, press):
    window.open_sample(PLUGIN, "synthetic")
    names = "Segment", "Measure", "Classify"
    widgets = [window.window.add_plugin_dock_widget(PLUGIN, name)[1] for name in names]
    press(widgets[0], "finder.find")
    for widget in widgets:
        press(widget)
    QTest.qWait(200)
    assert widgets[0].native.window().height() == 768
    bars = [widget.native.findChild(QScrollArea).verticalScrollBar() for widget in widgets]
    assert [bar.maximum() for bar in bars] == [0, 0, 0]
    table = widgets[1].table
    assert table.rowViewportPosition(2) + table.rowHeight(2) <= table.viewport().height()
