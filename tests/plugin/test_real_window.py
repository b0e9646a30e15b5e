import numpy as np
import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QOpenGLWidget

import mammoshape as ms
from mammoshape.plugin.demo import PLUGIN

from drawing import dice, dicom, disc, picture, save, save_dicom
from mouse import analyze_the_sample, drag, on_canvas, open_widget


def test_a_dragged_box_on_inbreast_gives_the_apis_numbers(data, window, press):
    path = data / "formats/inbreast/22580192.png"
    window.open(path)
    segmenter, canvas = open_widget(window, "Segment")
    measurer, classifier = (open_widget(window, name)[0] for name in ("Measure", "Classify"))
    press(segmenter, "new_boxes")
    window.scene.camera.center, window.scene.camera.zoom = (1377, 1840), 1
    QTest.qWait(200)
    drag(canvas, on_canvas(window, canvas, (1245, 1690)), on_canvas(window, canvas, (1510, 1990)))
    for widget in (segmenter, measurer, classifier):
        press(widget)

    (drawn,) = segmenter.boxes.value.data
    (y0, x0), (y1, x1) = np.ceil(drawn.min(0)), np.ceil(drawn.max(0))
    assert (x0, y0, x1, y1) == pytest.approx((1690, 1245, 1990, 1510), abs=2)
    image = ms.read_image(path)
    finding, labels = ms.analyze(image, ms.Box(x0, y0, x1, y1)), measurer.masses.value
    assert np.array_equal(labels.data == 1, finding.mass.to_mask())
    expected = {**ms.measure(image, finding.mass), "p_malignant": finding.p_malignant}
    assert labels.features.loc[0, list(expected)].to_dict() == expected
    assert (
        dice(labels.data == 1, ms.read_mask(path.with_name("22580192-mask.png")).to_mask()) > 0.85
    )


def test_the_demo_shows_results_and_a_click_selects_a_row(window, sample, press):
    analyzer = analyze_the_sample(window)
    labels = analyzer.bench.masses().layer
    expected = [ms.analyze(sample.image, box).p_malignant for box in sample.boxes.values()]
    assert labels.features["p_malignant"].tolist() == expected
    assert "Synthetic" in window.layers[0].name

    (canvas,) = analyzer.native.window().findChildren(QOpenGLWidget)
    QTest.qWait(200)
    centre = labels.data_to_world(np.mean(sample.masses["spiculated"].indices(), axis=1))
    QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=on_canvas(window, canvas, centre))
    press(analyzer, None)
    analyzer.bench.tabs.setCurrentWidget(analyzer.bench.table)
    assert [index.row() for index in analyzer.bench.table.selectionModel().selectedRows()] == [2]


def test_dicom_opens_upright_and_in_millimetres(window, tmp_path):
    pixels = picture(disc(20))
    dataset = dicom(4095 - pixels, "MONOCHROME1", PixelSpacing=[0.1, 0.2])
    (layer,) = window.open(save_dicom(tmp_path / "MG1_J2KI", dataset), plugin=None)
    assert window.canvas.overlays.scale_bar.visible
    assert np.array_equal(layer.data, pixels)
    assert (list(layer.scale), str(layer.units[0])) == ([0.1, 0.2], "millimeter")


def test_include_and_exclude_clicks(window, press):
    window.add_image(
        picture(disc(40, (200, 200), (100, 100))), scale=(0.1, 0.1), units=("mm", "mm")
    )
    segmenter, canvas = open_widget(window, "Segment")
    press(segmenter, "new_boxes")
    segmenter.boxes.value.add_rectangles([[50, 50], [150, 150]])
    press(segmenter)
    labels = window.layers["Masses"]
    before = labels.data.copy()
    for button, (row, column) in (("include", (100, 155)), ("exclude", (70, 100))):
        getattr(segmenter.tools, button).native.click()
        QTest.qWait(100)
        QTest.mouseClick(
            canvas,
            Qt.MouseButton.LeftButton,
            pos=on_canvas(window, canvas, (row / 10, column / 10)),
        )
        press(segmenter, None)
        assert labels.data[row, column] == (button == "include") != before[row, column]
    for _ in range(2):
        QTest.keyClick(canvas, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert np.array_equal(labels.data, before)


def test_draw_correct_undo_save_and_reopen(window, press, truth, tmp_path):
    window.open(save(tmp_path / "scan.png", picture(truth > 0)), plugin=PLUGIN)
    analyzer, canvas = open_widget(window, "Analyze")
    press(analyzer, None)
    window.reset_view()
    QTest.qWait(100)
    drag(canvas, on_canvas(window, canvas, (22, 32)), on_canvas(window, canvas, (98, 108)))
    press(analyzer, None)
    labels = analyzer.bench.masses().layer
    assert dice(labels.data == 1, truth == 1) > 0.95

    window.layers.selection.active, labels.mode, areas = labels, "paint", []
    for row in (50, 70):
        drag(canvas, on_canvas(window, canvas, (row, 95)), on_canvas(window, canvas, (row, 115)))
        press(analyzer, None)
        areas.append(labels.features["area_px2"][0])
    QTest.keyClick(canvas, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    press(analyzer, None)
    assert labels.features["area_px2"][0] == (labels.data == 1).sum() == areas[0] < areas[1]

    analyzer.bench.tabs.setCurrentWidget(analyzer.bench.inspector)
    press(analyzer, None)
    click_plot(analyzer.bench.inspector.plot, 40)
    assert window.layers["Contour"].selected_data == {40}

    table = labels.features.copy()
    window.layers.save(str(tmp_path / "a.mammoshape"), plugin=PLUGIN)
    window.layers.clear()
    press(analyzer, None)
    window.open(tmp_path / "a.mammoshape", plugin=None)
    press(analyzer, None)
    assert np.array_equal(analyzer.bench.masses().layer.data, labels.data)
    assert analyzer.bench.masses().layer.features.equals(table)


def click_plot(plot, index):
    QTest.qWait(200)
    x, y = plot.axes.transData.transform(plot.points[index]) / plot.devicePixelRatioF()
    QTest.mouseClick(
        plot, Qt.MouseButton.LeftButton, pos=QPoint(round(x), round(plot.height() - y))
    )


def test_reviewing_by_key_and_by_scatter_plot(window, press, tmp_path):
    for r in (15, 25, 35):
        save(tmp_path / f"{r}.png", picture(disc(r, (99, 99))))
    rows = [f"{r}.png,{45 - r},{45 - r},{55 + r},{55 + r}" for r in (15, 25, 35)]
    (tmp_path / "m.csv").write_text("\n".join(["image,x0,y0,x1,y1", *rows]))
    reviewer, canvas = open_widget(window, "Review")
    reviewer.open_cohort(tmp_path / "m.csv")
    press(reviewer, None)
    canvas.window().activateWindow()
    QTest.qWait(200)
    QTest.keyClick(canvas, Qt.Key.Key_A, Qt.KeyboardModifier.AltModifier)
    press(reviewer, None)
    assert reviewer.position.value.startswith("2 of 3 (1 reviewed)")
    QTest.keyClick(canvas, Qt.Key.Key_PageUp)
    press(reviewer, None)
    assert reviewer.scene.image.name == "15"
    reviewer.scatter.across.value = "area_px2"
    click_plot(reviewer.scatter.plot, 2)
    press(reviewer, None)
    assert reviewer.scene.image.name == "35"
