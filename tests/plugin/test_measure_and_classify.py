import numpy as np
import pandas as pd
import pytest
from napari.utils.colormaps.standardize_color import transform_color
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog

import mammoshape as ms
from mammoshape.export.style import CLASS_COLOURS
from mammoshape.modelfile import BUNDLED

from drawing import picture, read_csv


@pytest.fixture
def labels(viewer, image, truth):
    return viewer.add_labels(truth * 5, name="painted", scale=image.scale, units=image.units)


def by_label(layer):
    return layer.features.set_index("index")


def column(table, heading):
    model = table.model()
    headings = [model.headerData(i, Qt.Orientation.Horizontal) for i in range(model.columnCount())]
    return headings.index(heading)


def cells(table, heading):
    model = table.model()
    return [model.index(row, column(table, heading)).data() for row in range(model.rowCount())]


def answer(monkeypatch, dialog, path):
    monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(path), ""))


def test_features_equal_the_api(measurer, image, labels, press):
    assert press(measurer) == "Measured 2 masses."
    for label in (5, 10):
        expected = ms.measure(image.data, labels.data == label, spacing=0.1)
        assert by_label(labels).loc[label, list(expected)].to_dict() == expected
    tooltip = measurer.table.model().headerData(
        column(measurer.table, "area (mm²)"), Qt.Orientation.Horizontal, Qt.ItemDataRole.ToolTipRole
    )
    assert "Area" in tooltip


def test_units(viewer, measurer, truth, press):
    labels, pixels = viewer.add_labels(truth), (truth == 1).sum()
    press(measurer)
    assert "in pixels" in measurer.pixel.source.value
    assert cells(measurer.table, "area (px²)")[0] == str(pixels)
    labels.scale, labels.units = (50, 100), ("um", "um")
    press(measurer, None)
    assert by_label(labels).loc[1, "area_mm2"] == pytest.approx(pixels * 0.005)
    assert by_label(labels).loc[1, "iec"] == pytest.approx(0.5, abs=0.02)
    assert "area_px2" not in labels.features


def test_typing_a_pixel_size_keeps_the_layers_aligned(viewer, measurer, truth, press):
    image, labels = viewer.add_image(truth), viewer.add_labels(truth)
    press(measurer)
    measurer.pixel.size.value = 0.07
    measurer.pixel.set.native.click()
    press(measurer, None)
    assert list(image.scale) == list(labels.scale) == [0.07, 0.07]
    assert by_label(labels).loc[1, "area_mm2"] == pytest.approx((truth == 1).sum() * 0.0049)


def test_a_scale_without_units_gives_the_shape_of_a_pixel(viewer, measurer, press):
    rows, columns = np.indices((60, 120))
    round_on_screen = np.hypot(2 * (rows - 30), columns - 60) < 50
    viewer.add_image(picture(round_on_screen), scale=(2, 1))
    labels = viewer.add_labels(round_on_screen.astype(np.uint8), scale=(2, 1))
    press(measurer)
    # The steps of the outline are a twenty-fifth of its radius.
    assert by_label(labels).loc[1, "iec"] == pytest.approx(1, abs=0.04)


def test_a_new_pixel_size_scales_the_offset_too(viewer, measurer, truth, press):
    layers = [add(truth, translate=(10, 40)) for add in (viewer.add_image, viewer.add_labels)]
    press(measurer)
    measurer.pixel.size.value = 0.5
    press(measurer, "pixel.set")
    assert [layer.translate.tolist() for layer in layers] == [[5, 20], [5, 20]]


def test_rows_and_labels_select_each_other_in_any_order(measurer, labels, press):
    press(measurer)
    table = measurer.table
    table.sortByColumn(column(table, "mass"), Qt.SortOrder.DescendingOrder)
    assert cells(table, "mass") == ["10", "5"]
    table.selectRow(0)
    assert labels.selected_label == 10
    labels.selected_label = 5
    press(measurer, None)
    assert [index.row() for index in table.selectionModel().selectedRows()] == [1]
    table.sortByColumn(column(table, "circularity"), Qt.SortOrder.DescendingOrder)
    assert [index.row() for index in table.selectionModel().selectedRows()] == [0]


def test_export(measurer, labels, press, export, tmp_path):
    assert "Measure a mass first" in export(measurer, tmp_path, "t", "csv")
    press(measurer)
    export(measurer, tmp_path, "t", "csv")
    rows = read_csv(tmp_path / "t.csv")
    assert [row["mass"] for row in rows] == ["5", "10"]
    assert [float(row["iec"]) for row in rows] == labels.features["iec"].tolist()


def test_another_plugins_columns_survive(measurer, labels, press):
    labels.features = pd.DataFrame({"index": [10, 5], "reader": ["B", "A"], "iec": [7, 8]})
    press(measurer)
    press(measurer)
    assert by_label(labels).loc[5, ["reader", "iec_before"]].tolist() == ["A", 8]


def test_contour_points(viewer, measurer, labels, press):
    press(measurer, "contours")
    points = viewer.layers["Contours"]
    lobed = points.features[points.features["mass"] == 10]
    assert lobed["kind"].value_counts()[["convex", "concave"]].tolist() == [5, 5]
    tips = lobed[lobed["kind"] == "convex"]
    assert tips["external_angle_deg"].sum() == pytest.approx(540, abs=0.1)
    assert tips["radius_mm"].tolist() == pytest.approx([3.2 * 1.2] * 5, abs=0.1)
    round_one = points.data[points.features["mass"] == 5]
    assert np.hypot(*(round_one - (60, 70)).T) == pytest.approx(30, abs=0.6)
    hover = str(points.get_status(points.data_to_world(points.data[tips.index[0]]), world=True))
    assert all(word in hover for word in ("convex", "radial_distance", "internal_angle"))


def test_classify_annotates_the_layer(viewer, measurer, classifier, image, labels, press):
    assert "Classified 2 masses" in press(classifier)
    for label in (5, 10):
        finding = ms.analyze(image.data, labels.data == label, spacing=0.1)
        assert by_label(labels).loc[label, "p_malignant"] == finding.p_malignant
        colour = transform_color(CLASS_COLOURS[finding.prediction])[0]
        assert labels.get_color(label) == pytest.approx(colour, abs=0.01)
    press(measurer)
    assert cells(measurer.table, "prediction") == labels.features["prediction"].tolist()
    assert "AUC" in classifier.choice.performance.value


def test_results_follow_painting_and_undo(measurer, classifier, labels, press):
    press(measurer)
    press(classifier)
    before = labels.features.copy()
    labels.paint((60, 100), 5)
    press(measurer, None)
    press(classifier, None)
    assert by_label(labels).loc[5, "area_mm2"] == pytest.approx((labels.data == 5).sum() / 100)
    assert labels.features["p_malignant"].notna().all()
    labels.undo()
    press(measurer, None)
    press(classifier, None)
    pd.testing.assert_frame_equal(labels.features, before)


def test_results_stay_current_in_a_layer_that_no_widget_shows(
    viewer, classifier, image, labels, press
):
    press(classifier)
    classifier.masses.value = viewer.add_labels(np.zeros_like(labels.data))
    labels.paint((60, 100), 5)
    press(classifier, None)
    expected = ms.analyze(image.data, labels.data == 5, spacing=0.1).p_malignant
    assert by_label(labels).loc[5, "p_malignant"] == expected


def test_model_files(classifier, labels, press, tmp_path, monkeypatch):
    (tmp_path / "bad.onnx").write_bytes(b"rubbish")
    answer(monkeypatch, "getOpenFileName", tmp_path / "bad.onnx")
    classifier.choice.open.native.click()
    assert "damaged" in press(classifier, None)
    assert classifier.choice.name.value == "default"
    answer(monkeypatch, "getOpenFileName", BUNDLED / "paper-knn.onnx")
    classifier.choice.open.native.click()
    press(classifier, None)
    press(classifier)
    assert "finely traced" in classifier.choice.performance.value
    expected = ms.analyze(None, labels.data == 10, "paper-knn").p_malignant
    assert by_label(labels).loc[10, "p_malignant"] == expected


@pytest.mark.parametrize("name", ["measurer", "classifier"])
def test_bad_layers_get_a_message(request, viewer, image, truth, press, name):
    widget = request.getfixturevalue(name)
    assert "no labels layer" in press(widget)
    for data, options, message in [
        (np.zeros_like(truth), {}, "is empty"),
        (np.stack([[truth] * 5] * 2), {}, "4D"),
        (truth[:100], {}, "does not lie on"),
        (truth, {"translate": (40, 0)}, "does not lie on"),
    ]:
        widget.masses.value = layer = viewer.add_labels(data, **options)
        widget.image.value = image
        assert message in press(widget)
        assert layer.features.empty


def test_moving_the_threshold(classifier, labels, press):
    press(classifier)
    classifier.choice.threshold.value = 0
    press(classifier, None)
    assert "sensitivity 100%, specificity 0%" in classifier.choice.rates.value
    assert set(labels.features["prediction"]) == {"malignant"}


def test_the_reasons_follow_the_selected_mass(classifier, image, labels, press):
    def reasons(label):
        return ms.analyze(image.data, labels.data == label, spacing=0.1).explain().factors[:6]

    assert "Select a mass first" in press(classifier, "explain")
    labels.selected_label = 10
    press(classifier, "explain")
    before = classifier.explainer.chart.factors
    assert (classifier.reasons.isVisible(), before) == (True, reasons(10))
    labels.paint((130, 240), 10)
    press(classifier, None)
    assert classifier.explainer.chart.factors == reasons(10) != before
