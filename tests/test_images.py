import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from pydicom import uid

import mammoshape as ms

from drawing import dicom, disc, picture, save, save_dicom

DEEP = picture(disc(20, (64, 80)))
SHALLOW = (DEEP // 16).astype(np.uint8)


@pytest.mark.parametrize("suffix", [".png", ".TIF", ".pgm"])
@pytest.mark.parametrize("pixels", [SHALLOW, DEEP * 16], ids=["8", "16"])
def test_lossless_formats(tmp_path, suffix, pixels):
    image = ms.read_image(save(tmp_path / f"a{suffix}", pixels))
    assert np.array_equal(image.pixels, pixels)
    assert image.spacing is None


def test_jpeg(tmp_path):
    pixels = ms.read_image(str(save(tmp_path / "a.jpg", SHALLOW))).pixels
    assert np.abs(pixels.astype(int) - SHALLOW).mean() < 3


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA", "P"])
def test_grey_saved_as_colour(tmp_path, mode, suffix):
    Image.fromarray(SHALLOW).convert(mode).save(tmp_path / f"a.{suffix}")
    pixels = ms.read_image(tmp_path / f"a.{suffix}").pixels
    assert pixels / pixels.max() == pytest.approx(SHALLOW / SHALLOW.max())


def test_tiff_in_which_white_is_zero(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", 255 - SHALLOW, photometric="miniswhite")
    assert np.array_equal(ms.read_image(tmp_path / "a.tif").pixels, SHALLOW)


@pytest.mark.parametrize(("bits", "pixels"), [(12, DEEP), (16, DEEP * 16)])
def test_monochrome1_equals_its_twin(tmp_path, bits, pixels):
    inverted = dicom(2**bits - 1 - pixels, "MONOCHROME1", bits)
    assert np.array_equal(ms.read_image(save_dicom(tmp_path / "IM01", inverted)).pixels, pixels)


@pytest.mark.parametrize(
    ("tags", "spacing"),
    [
        ({}, None),
        ({"PixelSpacing": [0, 0]}, None),
        ({"PixelSpacing": [0.1, 0.2]}, (0.1, 0.2)),
        ({"ImagerPixelSpacing": [0.15, 0.15]}, (0.1, 0.1)),
        ({"ImagerPixelSpacing": [0.15, 0.15], "PixelSpacing": [0.15, 0.15]}, (0.1, 0.1)),
        ({"ImagerPixelSpacing": [0.15, 0.15], "PixelSpacing": [0.1, 0.1]}, (0.1, 0.1)),
    ],
)
def test_spacing_is_corrected_once_for_magnification(tmp_path, tags, spacing):
    dataset = dicom(DEEP, EstimatedRadiographicMagnificationFactor=1.5, **tags)
    assert ms.read_image(save_dicom(tmp_path / "a.dcm", dataset)).spacing == pytest.approx(spacing)


def compressed(syntax, frame):
    dataset = dicom(DEEP)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = pydicom.encaps.encapsulate([frame])
    return dataset


LOSSLESS = {
    uid.JPEGLosslessSV1: imagecodecs.jpeg8_encode(DEEP, lossless=True, bitspersample=12),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode(DEEP),
    uid.JPEG2000Lossless: imagecodecs.jpeg2k_encode(DEEP, reversible=True, codecformat="j2k"),
}


@pytest.mark.parametrize("syntax", LOSSLESS)
def test_compressed_dicom(tmp_path, syntax):
    path = save_dicom(tmp_path / "a.dcm", compressed(syntax, LOSSLESS[syntax]))
    assert np.array_equal(ms.read_image(path).pixels, DEEP)
    save_dicom(path, compressed(syntax, LOSSLESS[syntax][:2000]))
    with pytest.raises(ms.InputError, match="cut short"):
        ms.read_image(path)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm", "a.jpg", "a.dcm"])
def test_a_truncated_file_is_an_error_that_names_it(tmp_path, name):
    path = tmp_path / name
    save_dicom(path, dicom(DEEP)) if name == "a.dcm" else save(path, SHALLOW)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(ms.InputError, match=name):
        ms.read_image(path)


def test_what_cannot_be_analysed_is_refused_by_name(tmp_path):
    (tmp_path / "notes.png").write_text("not a picture")
    files = {
        "No such file": tmp_path / "missing.png",
        "not a PNG": tmp_path / "notes.png",
        "colour": save(tmp_path / "c.png", np.dstack([SHALLOW, SHALLOW, 255 - SHALLOW])),
        "5 frames": save_dicom(tmp_path / "s.dcm", dicom(np.stack([DEEP] * 5))),
        "limit": save_dicom(tmp_path / "h.dcm", dicom(DEEP, Rows=60000, Columns=60000)),
        "for processing": save_dicom(
            tmp_path / "r.dcm", dicom(DEEP, PresentationIntentType="FOR PROCESSING")
        ),
    }
    for message, path in files.items():
        with pytest.raises(ms.InputError, match=message):
            ms.read_image(path)


def test_real_dicom_files(data):
    folder = data / "formats/dicom"
    digital = ms.read_image(folder / "ge-ffdm-jpeg-lossless.dcm")
    assert digital.pixels.shape == (3062, 2394)
    assert digital.spacing == pytest.approx((0.0941, 0.0941), abs=1e-4)
    film = ms.read_image(folder / "MG1_J2KI")
    assert np.array_equal(film.pixels, pydicom.dcmread(folder / "MG1_J2KI").pixel_array)
    # One radiograph under two lossy codecs.
    one, other = (
        ms.read_image(folder / f"monochrome1-jpeg-{x}.dcm").pixels.astype(int)
        for x in ("ls", "12bit")
    )
    assert np.abs(one - other).mean() < 5
