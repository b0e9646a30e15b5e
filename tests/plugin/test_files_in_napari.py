import json

import numpy as np
import pytest
from qtpy.QtWidgets import QFileDialog

import mammoshape as ms
from mammoshape.plugin.readers import get_reader

from drawing import corners, dicom, disc, picture, save, save_dicom

BOX = ms.Box(12, 12, 78, 78)


def test_masses_on_the_slices_of_a_stack(
    viewer, segmenter, measurer, classifier, press, open_in, tmp_path
):
    stack = np.stack([picture(disc(radius, (90, 90))) for radius in (20, 24, 28)])
    path = save_dicom(tmp_path / "a.dcm", dicom(stack, PixelSpacing=[0.1, 0.1]))
    open_in(viewer, path)
    press(segmenter, "new_boxes")
    segmenter.boxes.value.add_rectangles([np.c_[[frame] * 4, corners(BOX)] for frame in (2, 0)])
    press(segmenter)
    viewer.layers["Masses"].selected_label = 1
    for widget, button in (
        (measurer, "contours"),
        (classifier, "explainer.button"),
    ):
        press(widget, button)
    labels = viewer.layers["Masses"]
    assert not labels.data[1].any()
    for row, frame in enumerate((2, 0)):
        finding = ms.analyze(ms.read_image(path, frame=frame), BOX)
        assert labels.features.loc[row, ["area_mm2", "p_malignant"]].tolist() == [
            finding.features["area_mm2"],
            finding.p_malignant,
        ]
    assert viewer.layers["Diagnoses"].data[:, 0].tolist() == [2, 0]
    assert viewer.layers["Heat map"].extent.world[0, 0] == 2
    assert measurer.pixel.source.value == "0.1 mm (PixelSpacing)"
    before = (labels.data[2] == 1).sum()
    segmenter.tools.looser.native.click()
    press(segmenter, None)
    assert (labels.data[2] == 1).sum() > before


def test_outlines_open_on_the_grid_of_the_open_image(viewer, image, tmp_path, monkeypatch):
    monkeypatch.setattr("napari.current_viewer", lambda: viewer)
    shapes = [{"label": "upper", "points": [(10, 20), (30, 20), (30, 35), (10, 35)]}]
    (path := tmp_path / "a.json").write_text(json.dumps({"shapes": shapes}))
    ((labels, options, kind),) = get_reader(str(path))(str(path))
    assert (kind, labels.shape, labels[20:35, 10:30].sum(), labels.sum()) == (
        "labels",
        image.data.shape,
        300,
        300,
    )
    assert (list(options["scale"]), options["features"]["name"]) == ([0.1, 0.1], ["upper"])


@pytest.mark.parametrize("name", ["t.xlsx", "RoiSet.zip", "r.html", "scan.png"])
def test_export_from_the_widget(
    viewer, measurer, truth, press, open_in, tmp_path, monkeypatch, name
):
    scan = save(tmp_path / "scan.png", picture(truth > 0))
    data = open_in(viewer, scan)[0].data
    viewer.add_labels(truth)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / name), ""))
    press(measurer)
    assert ("is open as an input" if name == "scan.png" else "Saved") in press(measurer, "export")
    assert np.array_equal(ms.read_image(scan).pixels, data)
    if name == "RoiSet.zip":
        assert np.array_equal(ms.read_mask(tmp_path / name, data, "2").to_mask(), truth == 2)
