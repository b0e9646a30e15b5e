"""PNG and TIFF as other programs write them, and which files are ours."""

import tracemalloc

import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image, ImageOps
from pydicom.pixels.encoders import RLELosslessEncoder

import mammoshape as ms
from mammoshape.exam.view import View
from mammoshape.io.images import is_image_file, open_image

from drawing import dicom, disc, picture, save, save_dicom

DEEP = picture(disc(20, (64, 80), (25, 30)))
SHALLOW = (DEEP // 16).astype(np.uint8)
STACK = np.stack([np.roll(DEEP, 7 * shift, 1) for shift in range(5)])
PHOTOGRAPH = np.random.default_rng(0).integers(0, 256, (64, 80, 3), np.uint8)


@pytest.mark.parametrize(("greys", "alphas"), [(1, 0), (1, 1), (3, 0), (3, 1)])
def test_a_png_keeps_16_bits_in_every_colour_type(tmp_path, greys, alphas):
    channels = np.dstack([DEEP] * greys + [np.full_like(DEEP, 65535)] * alphas)
    (tmp_path / "ä.png").write_bytes(imagecodecs.png_encode(channels))
    assert np.array_equal(ms.read_image(tmp_path / "ä.png").pixels, DEEP)


def test_a_ppm_keeps_16_bits(tmp_path):
    content = b"P6 80 64 65535\n" + np.dstack([DEEP] * 3).astype(">u2").tobytes()
    (tmp_path / "a.ppm").write_bytes(content)
    assert np.array_equal(ms.read_image(tmp_path / "a.ppm").pixels, DEEP)


def test_a_deep_png_that_is_cut_short(tmp_path):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(np.dstack([DEEP] * 3))[:5000])
    with pytest.raises(ms.InputError, match="truncated"):
        ms.read_image(tmp_path / "a.png")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_that_of_pillow(tmp_path, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(SHALLOW).save(tmp_path / "a.png", exif=exif)
    tifffile.imwrite(tmp_path / "a.tif", SHALLOW, extratags=[(274, "H", 1, orientation, True)])
    with Image.open(tmp_path / "a.png") as shown:
        expected = np.array(ImageOps.exif_transpose(shown))
    for name in ("a.png", "a.tif"):
        assert np.array_equal(ms.read_image(tmp_path / name).pixels, expected)


def appended(path):
    for page in STACK:
        tifffile.imwrite(path, page, append=True)


def by_pillow(path):
    first, *others = map(Image.fromarray, STACK)
    first.save(path, save_all=True, append_images=others, compression="tiff_lzw")


def with_previews(path):
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(SHALLOW[::4, ::4])
        for page in STACK:
            tiff.write(page)
            tiff.write(page[::2, ::2], subfiletype=1)


STACK_WRITERS = {
    "appended": appended,
    "Pillow": by_pillow,
    "previews": with_previews,
    "ImageJ": lambda path: tifffile.imwrite(path, STACK, imagej=True),
    "large ImageJ": lambda p: tifffile.imwrite(p, STACK, imagej=True, truncate=True, byteorder=">"),
    "OME": lambda path: tifffile.imwrite(path, STACK, ome=True, compression="zlib"),
    "volume": lambda path: tifffile.imwrite(path, STACK, volumetric=True, tile=(16, 16)),
    "planes": lambda path: tifffile.imwrite(
        path, np.stack([STACK] * 3, 1), photometric="rgb", planarconfig="separate", bigtiff=True
    ),
}


@pytest.mark.parametrize("writer", STACK_WRITERS)
def test_every_page_of_a_tiff_is_a_frame(tmp_path, writer):
    STACK_WRITERS[writer](path := tmp_path / "a.tif")
    assert np.array_equal([ms.read_image(path, frame=n).pixels for n in range(5)], STACK)
    with pytest.raises(ms.InputError, match="5 frames"):
        ms.read_image(path)


def test_pages_of_two_sizes(tmp_path):
    for page in (DEEP, DEEP[:50]):
        tifffile.imwrite(tmp_path / "a.tif", page, append=True)
    assert np.array_equal(ms.read_image(tmp_path / "a.tif", frame=1).pixels, DEEP[:50])
    with pytest.raises(ms.InputError, match="differ in size"):
        View("a", tmp_path / "a.tif").read()


def test_too_many_pages(tmp_path):
    pages = np.zeros((10_001, 2, 2), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", pages, photometric="minisblack")
    with pytest.raises(ms.InputError, match="limit is 10,000"):
        open_image(tmp_path / "a.tif")


@pytest.mark.parametrize("kind", ["tiff", "dicom", "rle"])
def test_one_slice_takes_the_memory_of_one_slice(tmp_path, kind):
    stack = np.random.default_rng(0).integers(0, 4096, (60, 256, 256), np.uint16)
    path, dataset = tmp_path / "stack", dicom(stack)
    if kind == "rle":
        # pydicom's encoder is slow, so all frames but the one that is read are the first.
        first, wanted = (RLELosslessEncoder.encode(dataset, index=index) for index in (0, 41))
        dataset.PixelData = pydicom.encaps.encapsulate([*[first] * 41, wanted, *[first] * 18])
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.RLELossless
    tifffile.imwrite(path, stack) if kind == "tiff" else save_dicom(path, dataset)
    ms.read_image(path, frame=0)  # imports the reader
    tracemalloc.start()
    pixels = ms.read_image(path, frame=41).pixels
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.array_equal(pixels, stack[41])
    assert peak < stack.nbytes / 4


@pytest.mark.parametrize("dtype", ["f4", "i2", "u2"])
def test_white_is_zero_in_any_type(tmp_path, dtype):
    tifffile.imwrite(tmp_path / "a.tif", (4095 - DEEP).astype(dtype), photometric="miniswhite")
    assert np.ptp(ms.read_image(tmp_path / "a.tif").pixels - DEEP.astype(float)) == 0


def test_grey_saved_as_cmyk(tmp_path):
    Image.fromarray(SHALLOW).convert("CMYK").save(tmp_path / "a.tif")
    assert np.array_equal(ms.read_image(tmp_path / "a.tif").pixels, SHALLOW)


def test_which_files_are_images(tmp_path):
    marked = np.dstack([SHALLOW] * 3)
    marked[:5, :20] = 255, 255, 0
    dicom(DEEP).save_as(tmp_path / "whole", enforce_file_format=True)
    pydicom.dcmwrite(tmp_path / "bare", pydicom.Dataset(dict(dicom(DEEP))), implicit_vr=True)
    appended(tmp_path / "stack.tif")
    ours = [
        *(tmp_path / name for name in ("whole", "bare", "stack.tif")),
        save(tmp_path / "grey.png", DEEP).rename(tmp_path / "png.dcm"),
        save(tmp_path / "rgb.jpg", np.dstack([SHALLOW] * 3)),
        save(tmp_path / "marked.png", marked),
    ]
    report = dicom(DEEP)
    del report.Rows, report.PixelData
    (tmp_path / "text.dcm").write_text("not a picture\n" * 20)
    (tmp_path / "empty.png").touch()
    others = [
        *(save(tmp_path / f"photograph.{suffix}", PHOTOGRAPH) for suffix in ("jpg", "png", "tif")),
        *(tmp_path / name for name in ("text.dcm", "empty.png", "missing.png", "", "nul\0")),
        save_dicom(tmp_path / "report.dcm", report),
    ]
    assert [path for path in ours + others if is_image_file(path)] == ours
    assert np.array_equal(ms.read_image(tmp_path / "png.dcm").pixels, DEEP)
