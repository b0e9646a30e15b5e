import json

import numpy as np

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
        (classifier, "explain"),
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
    assert set(viewer.layers["Contours"].data[:, 0]) == {2, 0}
    why = ms.analyze(ms.read_image(path, frame=2), BOX).explain()
    assert classifier.explainer.chart.factors == why.factors[:6]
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


def test_one_dialog_exports_several_formats(
    viewer, measurer, truth, press, export, open_in, tmp_path
):
    scan = save(tmp_path / "scan.png", picture(truth > 0))
    data = open_in(viewer, scan)[0].data
    viewer.add_labels(truth)
    press(measurer)
    message = export(measurer, tmp_path / "out", "a/b", "xlsx", "seg", "roi", "html")
    assert sorted(x.name for x in (tmp_path / "out").iterdir()) == [
        "a%2Fb.html",
        "a%2Fb.xlsx",
        "a%2Fb.zip",
    ]
    assert "DICOM segmentation: " in message  # a PNG has none, which stops no other format
    assert np.array_equal(ms.read_mask(tmp_path / "out/a%2Fb.zip", data, "2").to_mask(), truth == 2)

    assert "is an input" in export(measurer, tmp_path, "scan", "png")
    assert np.array_equal(ms.read_image(scan).pixels, data)
    (tmp_path / "t.csv").write_text("my own table")
    assert "earlier-1" in export(measurer, tmp_path, "t", "csv")
    assert (tmp_path / "earlier-1/t.csv").read_text() == "my own table"
