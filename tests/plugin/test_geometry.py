"""From the mouse to the file's pixels, whatever the flips, pixel shapes and units on the way."""

import numpy as np
import pytest
from napari.utils.notifications import notification_manager

import mammoshape as ms

from drawing import dicom, disc, picture, read_csv, save, save_dicom

FIRST = ms.Box(32, 22, 108, 98)


@pytest.fixture
def warnings_shown():
    notification_manager.records.clear()
    return lambda: [record.message for record in notification_manager.records]


@pytest.fixture
def exams(tmp_path, truth):
    """One patient with a right and a left view, and one with a single view, all at 0.1 mm."""
    (folder := tmp_path / "exams").mkdir()
    for seed, (patient, side) in enumerate(("AR", "AL", "BL")):
        tags = {"PatientID": patient, "ImageLaterality": side, "ViewPosition": "CC"}
        dataset = dicom(picture(truth > 0, seed=seed), PixelSpacing=[0.1, 0.1], **tags)
        save_dicom(folder / f"{patient}{side}.dcm", dataset)
    return folder


def names(window):
    return sorted(layer.name for layer in window.layers)


def test_work_on_a_mirrored_view_is_saved_in_the_files_coordinates(window, ui, tmp_path):
    mass = disc(25, (200, 280), (60, 215))
    pixels = picture(mass | disc(25, (200, 280), (140, 230)))
    pixels[:, :120] //= 8  # a left breast that points to the left, so it is mirrored to hang
    tags = {"ImageLaterality": "L", "ViewPosition": "CC", "PixelSpacing": [0.2, 0.1]}
    (folder := tmp_path / "exams").mkdir()
    path = save_dicom(folder / "a.dcm", dicom(pixels, **tags))
    ui.add("Reading room")
    ui.room.open_cohort(folder)
    ui.settle()
    tile = ui.room.exam_browser.tile
    assert tile.anchor.scale.tolist() == [0.2, -0.1]

    def drag(*places):
        ui.drag(*(tile.anchor.data_to_world((y, x)) for x, y in places))

    ui.room.bench.draw.native.click()
    ui.settle()
    drag((180.5, 25.5), (250.5, 95.5))
    ui.room.finder.least.value = 1  # so that the click accepts no suggestion
    ui.keys("C")
    ui.click(tile, 230, 140)
    boxed, clicked = tile.view.marks
    # The mouse is at whole pixels of the screen, which are about as large as the image's.
    assert boxed.prompt.corners == pytest.approx((181, 26, 251, 96), abs=1)
    assert (clicked.prompt.x, clicked.prompt.y) == pytest.approx((230, 140), abs=1)
    assert np.array_equal(boxed.mass.to_mask(), ms.segment(path, boxed.prompt).to_mask())

    ui.keys("Esc")
    ui.click(tile, 215, 60)
    labels = tile.masses().layer
    assert labels.selected_label == 1
    labels.mode, labels.brush_size = "paint", 7
    drag((215, 60), (265, 60))
    review = folder.with_name("exams-review")
    saved = ms.read_mask(review / read_csv(review / "manifest.csv")[0]["mask"]).to_mask()
    assert np.array_equal(saved, labels.data == 1)
    stroke = np.argwhere(saved & ~boxed.mass.to_mask())
    assert (stroke[:, 0].mean(), stroke[:, 1].max()) == pytest.approx((60, 265 + 3), abs=1.5)


def test_a_click_finds_its_pixel_when_the_world_is_in_other_units(window, ui, truth, press):
    window.add_image(picture(truth > 0), scale=(0.1, 0.1), translate=(3, -2), units=("mm", "mm"))
    window.add_points([(4000, 0)], units=("um", "um"))
    ui.add("Segment")
    press(ui.segment, "finder.click")
    window.scene.camera.center, window.scene.camera.zoom = (16000, 18300), 0.02
    ui.drag((16000, 18300), (16000, 18300))  # at row 130 and column 203
    (mark,) = ui.segment.binding.current_tile().view.marks
    assert (mark.prompt.x, mark.prompt.y) == pytest.approx((203, 130), abs=0.5)  # a screen pixel


def test_an_exam_has_one_layer_for_each_of_its_views(window, ui, exams, truth, warnings_shown):
    tags = {"PatientID": "B", "ImageLaterality": "L", "ViewPosition": "CC"}
    save_dicom(exams / "BL.dcm", dicom(picture(truth > 0, seed=5), **tags))  # with no pixel size
    ui.add("Reading room")
    ui.room.open_cohort(exams)
    ui.settle()
    assert names(window) == ["Boxes", "L CC", "Masses", "R CC"]
    ui.keys("PgDown")
    assert names(window) == ["Boxes", "L CC", "Masses"]
    ui.keys("PgUp")
    assert (names(window), warnings_shown()) == (["Boxes", "L CC", "Masses", "R CC"], [])


@pytest.mark.parametrize("opener", ["Analyze", "napari"])
def test_an_image_in_pixels_beside_a_cohort_in_millimetres(
    window, ui, exams, truth, tmp_path, warnings_shown, opener
):
    def state():
        ui.canvas.grabFramebuffer()  # napari looks at the units when it draws
        return names(window), str(window.layers.units[-1]), warnings_shown()

    own = ["Boxes", "Masses", "own"], "pixel", []
    cohort = ["Boxes", "L CC", "Masses", "R CC"], "millimeter", []
    ui.add("Analyze", "Reading room")
    ui.room.open_cohort(exams)
    ui.settle()
    path = save(tmp_path / "own.png", picture(truth > 0, seed=9))
    (ui.open if opener == "napari" else ui.analyze.open_file)(path)
    ui.settle()
    area = ui.box(FIRST).features["area_px2"][0]
    assert state() == own

    ui.analyze.image.native.setCurrentText("L CC")
    ui.settle()
    assert state() == cohort
    assert ui.box(FIRST).features["area_mm2"][0] == pytest.approx(np.pi * 3**2, rel=0.1)
    ui.analyze.image.native.setCurrentText("own")
    ui.settle()
    assert (state(), window.layers["Masses"].features["area_px2"][0]) == (own, area)

    ui.keys("PgDown", "PgUp")
    assert state() == cohort
    ui.analyze.image.native.setCurrentText("own")
    ui.room.session.cohort.close()
    ui.settle()
    assert (state(), len(ui.analyze.image.choices)) == (own, 1)


def test_views_of_which_one_has_no_pixel_size_never_get_a_scale_bar(
    window, ui, exams, truth, tmp_path
):
    tags = {"PatientID": "A", "ImageLaterality": "R", "ViewPosition": "CC"}
    save_dicom(exams / "AR.dcm", dicom(picture(truth > 0, seed=5), **tags))
    ui.add("Analyze", "Reading room")
    ui.room.open_cohort(exams)
    ui.settle()
    bar = window.canvas.overlays.scale_bar
    shown = [bar.visible]
    ui.open(save(tmp_path / "own.png", picture(truth > 0, seed=9)))
    shown.append(bar.visible)
    ui.analyze.image.native.setCurrentText("L CC")
    assert [*shown, bar.visible] == [False, True, False]
