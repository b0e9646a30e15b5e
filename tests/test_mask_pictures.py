"""A mask is its stored values, and each label is a mass."""

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter

import mammoshape as ms
from mammoshape.io.outlines import annotations_in, looks_like_mask

from drawing import dice, dicom, disc, picture, save, save_dicom

SHAPE = (120, 160)
MASS, OTHER = disc(25, SHAPE, (40, 50)), disc(15, SHAPE, (90, 120))
WHITE = MASS * np.uint8(255)


def coloured(inside, outside):
    return np.where(MASS[..., None], inside, outside).astype(np.uint8)


def indexed(path, indices, palette):
    image = Image.fromarray(indices.astype(np.uint8)).convert("P")
    image.putpalette(palette)
    image.save(path)


WRITERS = {
    "red.png": lambda p: save(p, coloured((255, 0, 0), (0, 0, 0))),
    "orange.bmp": lambda p: save(p, coloured((255, 128, 0), (0, 0, 0))),
    "viridis.png": lambda p: save(p, coloured((253, 231, 36, 255), (68, 1, 84, 255))),
    "alpha alone.png": lambda p: save(p, coloured((0, 0, 0, 255), (0, 0, 0, 0))),
    "grey and alpha.png": lambda p: save(p, coloured((255, 90), (255, 0))),
    "black on clear white.png": lambda p: save(p, coloured((0, 0, 0, 255), (255, 255, 255, 0))),
    "all clear.png": lambda p: save(p, coloured((1, 1, 1, 0), (0, 0, 0, 0))),
    "white palette ground.png": lambda p: indexed(p, MASS, [255, 255, 255, 0, 0, 0]),
    "reordered palette.png": lambda p: indexed(p, ~MASS, [255, 255, 255, 0, 0, 0]),
    "deep colour.png": lambda p: p.write_bytes(
        imagecodecs.png_encode(coloured((1, 1, 1), (0, 0, 0)).astype(np.uint16))
    ),
    "min is white.tif": lambda p: tifffile.imwrite(p, WHITE, photometric="miniswhite"),
    "bits.tif": lambda p: tifffile.imwrite(p, MASS),
    "signs.tif": lambda p: tifffile.imwrite(p, np.where(MASS, 1, -1).astype(np.int8)),
    "inverted.dcm": lambda p: save_dicom(p, dicom(WHITE, "MONOCHROME1", 8, RescaleIntercept=-9)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_mask_is_its_stored_values(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert np.array_equal(ms.read_mask(tmp_path / name, outline=1).to_mask(), MASS)
    assert looks_like_mask(tmp_path / name)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_mask_is_turned_as_its_image_is(tmp_path, orientation):
    image = Image.fromarray(WHITE)
    image.getexif()[274] = orientation
    image.save(tmp_path / "m.png", exif=image.getexif())
    tifffile.imwrite(tmp_path / "m.tif", WHITE, extratags=[(274, "H", 1, orientation)])
    for path in tmp_path.iterdir():
        assert np.array_equal(
            ms.read_mask(path).to_mask(), np.array(ImageOps.exif_transpose(image)) > 0
        )


@given(st.lists(st.integers(1, 65535), min_size=3, max_size=3, unique=True), st.sampled_from("Hfq"))
def test_each_label_is_a_mass(tmp_path_factory, values, dtype):
    core, path = disc(8, SHAPE, (40, 50)), tmp_path_factory.mktemp("labels") / "m.tif"
    masks = dict(zip(values, (MASS & ~core, core, OTHER), strict=True))
    tifffile.imwrite(path, sum(value * mask for value, mask in masks.items()).astype(dtype))
    assert [found.value for found in annotations_in(path, None)] == sorted(values)
    for value, mask in masks.items():
        assert np.array_equal(ms.read_mask(path, outline=value).to_mask(), mask)
    with pytest.raises(ms.InputError, match="3 outlines"):
        ms.read_mask(path)
    assert looks_like_mask(path)


def test_labels_of_one_pixel_colours_and_fractions(tmp_path):
    speck = WHITE.copy()
    speck[100, 100] = 9
    colours = coloured((255, 0, 0), (0, 0, 0)) + OTHER[..., None] * np.uint8([0, 128, 128])
    for pixels, names in (
        (speck, ["9", "255"]),
        (colours, ["0-128-128", "255-0-0"]),
        (np.float32(MASS + 0.25 * OTHER), ["0.25", "1"]),
    ):
        found = annotations_in(save(tmp_path / "m.tif", pixels), None)
        assert [item.name for item in found] == names
        assert found[1].where.area == MASS.sum()


def test_hundreds_of_touching_labels(tmp_path):
    labels = np.arange(300, dtype=np.uint16).reshape(15, 20).repeat(6, 0).repeat(6, 1)
    assert len(annotations_in(save(tmp_path / "m.png", labels), None)) == 299


def test_an_absent_label_is_not_taken_for_a_position(tmp_path):
    path = save(tmp_path / "m.png", np.uint8(MASS + 3 * OTHER))
    with pytest.raises(ms.InputError, match="'2' is not among them"):
        ms.read_mask(path, outline=2)
    assert [ms.read_mask(path, outline=text).area for text in ("#2", "3.0")] == [OTHER.sum()] * 2


def test_a_binary_mask_answers_to_1_and_to_its_value(tmp_path):
    for path in (save(tmp_path / "m.png", WHITE), save(tmp_path / "m.jpg", WHITE)):
        assert [ms.read_mask(path, outline=n).area for n in (1, 255)] == [MASS.sum()] * 2
        with pytest.raises(ms.InputError, match="not among"):
            ms.read_mask(path, outline=2)


def halved(pixels):
    return cv2.resize(pixels, (80, 60), interpolation=cv2.INTER_AREA)


SOFT = {
    "blurred.png": gaussian_filter(WHITE, 2),
    "blocky.png": gaussian_filter(WHITE, 1)[1::4, 1::4].repeat(4, 0).repeat(4, 1),
    "few levels.png": halved(WHITE).repeat(2, 0).repeat(2, 1),
    "overshooting.tif": cv2.resize(
        halved(np.float32(MASS)), (160, 120), None, 0, 0, cv2.INTER_CUBIC
    ),
    "dim.jpg": MASS * np.uint8(128),
    "orange.jpg": coloured((255, 128, 0), (0, 0, 0)),
}


@pytest.mark.parametrize("name", SOFT)
def test_soft_edges_are_not_labels(tmp_path, name):
    mass = ms.read_mask(save(tmp_path / name, SOFT[name]))
    assert dice(mass.to_mask(), MASS) > 0.94  # blocks of 4 pixels on a radius of 25


def test_blurred_labels_are_refused_not_dropped(tmp_path):
    labels = np.uint8(60 * MASS + 255 * OTHER)
    for path in (
        save(tmp_path / "m.jpg", labels),
        save(tmp_path / "m.png", gaussian_filter(labels, 1)),
    ):
        with pytest.raises(ms.InputError, match="several labels with blurred edges"):
            ms.read_mask(path)


@pytest.mark.parametrize(
    "options",
    [
        {"photometric": "minisblack"},
        {"imagej": True},
        {"photometric": "rgb", "planarconfig": "separate"},
    ],
)
def test_a_stack_of_masks(tmp_path, options):
    tifffile.imwrite(tmp_path / "s.tif", [picture(MASS)] * 3, photometric="minisblack")
    tifffile.imwrite(path := tmp_path / "m.tif", np.uint8([0 * MASS, MASS, 2 * OTHER]), **options)
    first, second, third = (ms.read_image(tmp_path / "s.tif", frame=k) for k in range(3))
    assert np.array_equal(ms.read_mask(path, second).to_mask(), MASS)
    assert [(a.frame, a.value) for a in annotations_in(path, first, True)] == [(1, 1), (2, 2)]
    for image, outline, message in ((first, None, "only for 1, 2"), (third, 1, "not among")):
        with pytest.raises(ms.InputError, match=message):
            ms.read_mask(path, image, outline)


def test_a_stack_of_masks_needs_as_many_images(tmp_path):
    tifffile.imwrite(tmp_path / "m.tif", [WHITE] * 5)
    with pytest.raises(ms.InputError, match="5 slices, but the image has 1"):
        ms.read_mask(tmp_path / "m.tif", ms.read_image(save(tmp_path / "a.png", picture(MASS))))


def test_images_do_not_look_like_masks(tmp_path, sample):
    noise = np.random.default_rng(0).integers(0, 255, (*SHAPE, 3), np.uint8)
    save(tmp_path / "photograph.png", gaussian_filter(noise, (3, 3, 0)))
    save(tmp_path / "mammogram.png", sample.image.pixels)
    save(tmp_path / "cut out.png", picture(MASS) * MASS)
    save(tmp_path / "blank.png", 0 * WHITE)
    (tmp_path / "text.png").write_text("a")
    assert not any(map(looks_like_mask, [tmp_path, *tmp_path.iterdir()]))


def test_real_films_do_not_look_like_masks(data):
    assert not any(map(looks_like_mask, (data / "mias-normal/images").iterdir()))
    assert all(map(looks_like_mask, (data / "mias/masks").iterdir()))
