import subprocess
import sys

import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from pydicom import uid

import mammoshape as ms

from drawing import dicom, disc, ellipse_curve, picture, raster, read_csv, save, save_dicom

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
    assert np.abs(pixels.astype(int) - SHALLOW).mean() < 3  # lossy; under the image's own noise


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
        ({"ImagerPixelSpacing": [0.15, 0.3]}, (0.1, 0.2)),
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
        "blank": save(tmp_path / "b.png", SHALLOW * 0),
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
    assert np.abs(one - other).mean() < 5  # of 1,024 or more grey levels


def read(tmp_path, dataset, **options):
    return ms.read_image(save_dicom(tmp_path / "a.dcm", dataset), **options)


@pytest.mark.parametrize("tags", [{}, {"PresentationLUTShape": "INVERSE"}])
@pytest.mark.parametrize("function", ["LINEAR", "SIGMOID"])
def test_monochrome_twins_with_a_window(tmp_path, function, tags):
    window = {"WindowWidth": [1000, 50], "VOILUTFunction": function}
    plain = read(tmp_path, dicom(DEEP, WindowCenter=[1800, 9], **window))
    twin = read(
        tmp_path, dicom(4095 - DEEP, "MONOCHROME1", WindowCenter=[2295, 9], **window, **tags)
    )
    sigmoid = 4095 / (1 + np.exp(-4 * (DEEP - 1800.0) / 1000))  # PS3.3 C.11.2.1.3.1
    # Grey values that are not whole are kept in float32.
    assert plain.pixels == pytest.approx(DEEP if function == "LINEAR" else sigmoid, abs=0.01)
    assert twin.pixels - twin.pixels.min() == pytest.approx(
        plain.pixels - plain.pixels.min(), abs=0.01
    )
    if function == "LINEAR":
        assert twin.display_range() == plain.display_range() == (1300, 2300)


def test_modality_and_voi_tables(tmp_path):
    signed = (DEEP - 2048.0).astype(np.int16)
    assert np.array_equal(
        read(tmp_path, dicom(signed, RescaleSlope=2, RescaleIntercept=4096)).pixels, 2 * DEEP
    )
    table = pydicom.Dataset()
    table.LUTDescriptor = [1000, 1200, 16]
    table.add_new("LUTData", "US", list(range(0, 3000, 3)))
    pixels = read(tmp_path, dicom(DEEP, VOILUTSequence=[table])).pixels
    assert np.array_equal(pixels, 3 * (DEEP.clip(1200, 2199) - 1200))


def test_padding_becomes_dark(tmp_path):
    padded = DEEP.copy()
    padded[0], padded[1] = 4095, 4090
    pixels = read(
        tmp_path, dicom(padded, PixelPaddingValue=4095, PixelPaddingRangeLimit=4090)
    ).pixels
    assert not pixels[:2].any()
    assert np.array_equal(pixels[2:], DEEP[2:])


def test_rle_and_lossy_twelve_bit_jpeg(tmp_path):
    dataset = dicom(DEEP)
    dataset.compress(uid.RLELossless)
    assert np.array_equal(read(tmp_path, dataset).pixels, DEEP)
    frame = imagecodecs.jpeg8_encode(DEEP, 95, bitspersample=12)
    pixels = read(tmp_path, compressed(uid.JPEGExtended12Bit, frame)).pixels
    assert pixels == pytest.approx(DEEP, abs=40)  # lossy: 1% of the range


def test_spacing_has_a_source_and_an_override(tmp_path):
    dataset = dicom(
        DEEP, ImagerPixelSpacing=[0.15, 0.15], EstimatedRadiographicMagnificationFactor=1.5
    )
    assert read(tmp_path, dataset).spacing_source == "ImagerPixelSpacing / magnification 1.5"
    assert read(tmp_path, dataset, spacing=0.07).spacing == (0.07, 0.07)


def test_the_aspect_of_oblong_pixels_is_height_over_width(tmp_path):
    assert read(tmp_path, dicom(DEEP, PixelAspectRatio=[3, 2])).pixel_aspect == 1.5
    assert read(tmp_path, dicom(DEEP, PixelSpacing=[0.1, 0.2])).pixel_aspect == 0.5


def test_a_spacing_is_believed_up_to_48_by_60_cm():
    pixels = np.zeros((600, 120))
    assert ms.Mammogram(pixels, (1, 4)).spacing == (1, 4)
    for spacing in ((4, 1), (1.01, 4), (1, 4.01)):
        image = ms.Mammogram(pixels, spacing)
        assert (image.spacing, image.absurd_spacing) == (None, spacing)


def test_a_physical_disc_on_oblong_pixels(tmp_path):
    mask = raster(ellipse_curve(8, 8), (0.1, 0.2), margin=20)
    image = read(tmp_path, dicom(picture(mask), PixelSpacing=[0.1, 0.2]))
    row = ms.analyze(image, ms.Mass.from_mask(mask).box.grown(16, 8)).features
    # The outline is the segmenter's, about one 0.2 mm pixel off on each side.
    assert row["circularity"] == pytest.approx(1, abs=0.015)
    assert row["max_diameter_mm"] == pytest.approx(16, abs=0.5)


def test_a_box_on_a_slice_is_analysed_on_that_slice(command, tmp_path):
    stack = np.stack([picture(disc(radius, (90, 90))) for radius in (20, 24, 28)])
    measures, groups = pydicom.Dataset(), pydicom.Dataset()
    measures.PixelSpacing, groups.PixelMeasuresSequence = [0.1, 0.1], [measures]
    save_dicom(tmp_path / "a.dcm", dicom(stack, SharedFunctionalGroupsSequence=[groups]))
    tifffile.imwrite(tmp_path / "a.tif", stack, photometric="minisblack")
    assert np.array_equal(ms.read_image(tmp_path / "a.tif", frame=1).pixels, stack[1])
    rows = [f"a.dcm,12,12,78,78,{frame}" for frame in (2, 0, "", 3)]
    (tmp_path / "m.csv").write_text("\n".join(["image,x0,y0,x1,y1,frame", *rows]))
    command("analyze", tmp_path / "m.csv", "--out", tmp_path, "--jobs", 1)
    last, first, *unclear = read_csv(tmp_path / "results.csv")
    diameters = [float(row["max_diameter_mm"]) for row in (first, last)]
    assert diameters == pytest.approx([4, 5.6], abs=0.2)  # a pixel on each side
    assert all("frame from 0 to 2" in row["error"] for row in unclear)


def test_shapes_and_types_of_array_give_one_result():
    box, twins = ms.Box(14, 6, 66, 58), (np.dstack([SHALLOW] * 3), SHALLOW[None], SHALLOW / 255)
    expected = ms.analyze(SHALLOW, box).features
    for twin in twins:
        assert ms.analyze(twin, box).features == pytest.approx(expected, abs=1e-3)  # float32


def test_reading_an_image_loads_no_library_that_it_does_not_need(tmp_path):
    files = [save_dicom(tmp_path / "a.dcm", dicom(DEEP, StudyDate="20240312"))]
    files += [save(tmp_path / name, DEEP) for name in ("a.png", "a.tif")]
    code = (
        "import sys; from mammoshape.arguments import as_image; "
        "[as_image(file) for file in sys.argv[1:]]; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code, *files], text=True).split()
    assert "tifffile" in loaded
    assert not {"scipy", "numba", "pandas", "dateutil", "nibabel", "highdicom"} & set(loaded)
