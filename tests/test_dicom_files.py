"""DICOM files with sound pixels, in rare encodings or under a header with a slip."""

import contextlib
import warnings

import imagecodecs
import numpy as np
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import Dataset, uid

import mammoshape as ms
from mammoshape.io.dicom import read_dataset, stored_values
from mammoshape.io.images import is_image_file

from drawing import dicom, disc, picture, save_dicom

DEEP = picture(disc(20, (64, 80)))
RAMP = np.arange(4096, dtype=np.uint16).reshape(64, 64)


@pytest.fixture
def read(tmp_path):
    def read(dataset, *typos):
        path = save_dicom(tmp_path / "a.dcm", dataset)
        for right, wrong in typos:
            assert right in path.read_bytes()
            path.write_bytes(path.read_bytes().replace(right, wrong))
        return ms.read_image(path)

    return read


def lut(descriptor, data):
    item = Dataset()
    item.add_new("LUTDescriptor", "US", descriptor)
    item.add_new("LUTData", "OW" if isinstance(data, bytes) else "US", data)
    return [item]


def compressed(syntax, frame, pixels=DEEP, **tags):
    dataset = dicom(pixels, **tags)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = pydicom.encaps.encapsulate([frame])
    return dataset


@pytest.mark.parametrize("keyword", ["VOILUTSequence", "ModalityLUTSequence"])
@pytest.mark.parametrize(
    ("bits", "packing"),
    [(8, "bytes"), (8, "pairs"), *((n, p) for n in (8, 9, 12, 16) for p in ("words", "list"))],
)
def test_a_lut_of_any_depth_and_packing(read, keyword, bits, packing):
    entries = (np.linspace(0, 1, 3000) ** 2 * (2**bits - 1)).astype("<u2")
    data = {
        "bytes": entries.astype("u1").tobytes(),
        "pairs": entries.astype("u1").view("<u2").tolist(),
        "words": entries.tobytes(),
        "list": entries.tolist(),
    }[packing]
    pixels = read(dicom(RAMP, **{keyword: lut([3000, 500, bits], data)})).pixels
    assert np.array_equal(pixels, entries[RAMP.clip(500, 3499) - 500])


@pytest.mark.parametrize(("entries", "top"), [(4095, 4094), (100, 4095), (0, 4095)])
def test_a_voi_lut_that_lacks_entries(read, entries, top):
    table = lut([4096, 0, 12], RAMP.ravel()[:entries].tobytes())
    assert np.array_equal(read(dicom(RAMP, VOILUTSequence=table)).pixels, RAMP.clip(0, top))


def test_a_lut_that_starts_below_zero(read):
    signed = RAMP.astype(np.int16) - 2048
    table = lut([4096, 2**16 - 2048, 12], RAMP.tobytes())
    assert np.array_equal(read(dicom(signed, VOILUTSequence=table)).pixels, RAMP)


DETECTOR = {"ImagerPixelSpacing": [0.1, 0.1]}
DISTANCES = {"DistanceSourceToDetector": 660, "DistanceSourceToPatient": 330}


@pytest.mark.parametrize(
    ("tags", "spacing"),
    [
        (DETECTOR | DISTANCES, 0.05),
        (DETECTOR | DISTANCES | {"PixelSpacing": [0.1, 0.1]}, 0.05),
        (DETECTOR | DISTANCES | {"EstimatedRadiographicMagnificationFactor": 1.25}, 0.08),
        (DETECTOR | DISTANCES | {"EstimatedRadiographicMagnificationFactor": 0}, 0.05),
        (DETECTOR | DISTANCES | {"DistanceSourceToPatient": 33}, 0.1),
        (DETECTOR | DISTANCES | {"DistanceSourceToPatient": 0}, 0.1),
        (DETECTOR | DISTANCES | {"PixelSpacing": [0.06, 0.06]}, 0.06),
        (
            DETECTOR | DISTANCES | {"PixelSpacing": 0.1, "PixelSpacingCalibrationType": "GEOMETRY"},
            0.1,
        ),
        (DISTANCES | {"PixelSpacing": [0.06, 0.06]}, 0.06),
        (DETECTOR | {"PixelSpacing": [100, 100]}, 0.1),
    ],
)
def test_magnification_counts_once(read, tags, spacing):
    assert read(dicom(DEEP, **tags)).spacing == pytest.approx((spacing, spacing))


def test_decimal_commas(read):
    tags = {"PixelSpacing": ["0.07", "0.08"], "WindowCenter": "2000.5", "WindowWidth": "1001"}
    typos = (b"0.07\\0.08", b"0,07\\0,08"), (b"2000.5", b"2000,5")
    image = read(dicom(DEEP, **tags), *typos)
    assert (image.spacing, image.window) == ((0.07, 0.08), (1500, 2501))


@pytest.mark.parametrize("remove", [True, False], ids=["absent", "empty"])
@pytest.mark.parametrize(
    "keyword",
    [
        *("BitsStored", "HighBit", "PixelRepresentation", "SamplesPerPixel", "NumberOfFrames"),
        *("PhotometricInterpretation", "RescaleSlope", "RescaleIntercept", "WindowCenter"),
        *("WindowWidth", "PixelAspectRatio", "PixelSpacing", "VOILUTSequence", "PixelPaddingValue"),
    ],
)
def test_a_value_that_was_left_out(read, keyword, remove):
    dataset = dicom(DEEP, RescaleSlope=1, RescaleIntercept=0, WindowCenter=9, WindowWidth=9)
    setattr(dataset, keyword, None)
    if remove:
        delattr(dataset, keyword)
    assert np.array_equal(read(dataset).pixels, DEEP)


OVERLAY = (disc(25, DEEP.shape) ^ disc(23, DEEP.shape)).astype(np.uint16) << 15


@pytest.mark.parametrize(
    ("words", "high_bit", "expected"),
    [
        pytest.param(DEEP << 4, 15, DEEP, id="in the high bits"),
        pytest.param(DEEP << 4 | 5, 15, DEEP, id="junk below them"),
        pytest.param(DEEP, 15, DEEP, id="HighBit is a slip"),
        pytest.param(DEEP | OVERLAY, 11, DEEP, id="an overlay in a spare bit"),
        pytest.param(DEEP * 3, 11, DEEP * 3, id="BitsStored is a slip"),
    ],
)
def test_which_bits_hold_the_image(read, words, high_bit, expected):
    dataset = dicom(DEEP, PixelData=words.tobytes(), HighBit=high_bit)
    assert np.array_equal(read(dataset).pixels, expected)


def test_signed_values_without_their_sign_bits(read):
    signed = DEEP.astype(np.int16) - 2048
    assert np.array_equal(read(dicom(signed, PixelData=(signed & 4095).tobytes())).pixels, signed)


@pytest.mark.parametrize("syntax", [uid.JPEG2000Lossless, uid.JPEG2000])
def test_a_codestream_with_more_bits_than_the_header(read, syntax):
    frame = imagecodecs.jpeg2k_encode(DEEP * 5, codecformat="j2k", bitspersample=14)
    assert np.array_equal(read(compressed(syntax, frame)).pixels, DEEP * 5)
    inverted = read(compressed(syntax, frame, photometric="MONOCHROME1"))
    assert np.array_equal(inverted.pixels, 2**14 - 1 - DEEP * 5)


FRAMES = {
    uid.JPEGLosslessSV1: imagecodecs.jpeg8_encode(DEEP, lossless=True, bitspersample=12),
    uid.JPEGExtended12Bit: imagecodecs.jpeg8_encode(DEEP, 95, bitspersample=12),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode(DEEP),
    uid.JPEG2000Lossless: imagecodecs.jpeg2k_encode(DEEP, reversible=True, codecformat="j2k"),
}


@pytest.mark.parametrize("syntax", FRAMES, ids=lambda syntax: syntax.keyword)
def test_what_follows_a_frame_does_not_count(read, syntax):
    frame = bytes(FRAMES[syntax])
    whole = read(compressed(syntax, frame)).pixels
    for end in (b"", b"\xff\xd9" + bytes(999), b"\xff\xd9" + b"\xff" * 64, b"\xff\xd9 junk" * 9):
        assert np.array_equal(read(compressed(syntax, frame[:-2] + end)).pixels, whole)
    for missing in (9, 50, 51, len(frame) // 2, len(frame) - 20):
        with pytest.raises(ms.InputError, match="cut short"):
            read(compressed(syntax, frame[:-missing]))


@pytest.mark.parametrize("layout", ["implicit", "explicit", "big endian", "meta header"])
def test_no_preamble_and_no_extension(tmp_path, layout):
    path, order = tmp_path / "IM0001", ">" if layout == "big endian" else "<"
    if layout == "meta header":
        path.write_bytes(save_dicom(path, dicom(DEEP)).read_bytes()[132:])
    else:
        dataset = Dataset(dict(dicom(DEEP, PixelData=DEEP.astype(f"{order}u2").tobytes())))
        pydicom.dcmwrite(
            path, dataset, implicit_vr=layout == "implicit", little_endian=order == "<"
        )
    assert is_image_file(path)
    assert np.array_equal(ms.read_image(path).pixels, DEEP)


def test_a_large_file_deflated_and_cut_short(tmp_path):
    large = np.tile(DEEP, (12, 12))
    dataset = dicom(large)
    path = save_dicom(tmp_path / "a.dcm", dataset)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ms.InputError, match="cut short"):
        ms.read_image(path)
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    assert np.array_equal(ms.read_image(save_dicom(path, dataset)).pixels, large)


def test_a_grey_palette(read):
    indices = (DEEP // 16).astype(np.uint8)
    dataset, greys = dicom(indices, "PALETTE COLOR", 8), np.arange(256, dtype="<u2")[::-1] * 257
    for colour in ("Red", "Green", "Blue"):
        dataset.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        dataset.add_new(f"{colour}PaletteColorLookupTableData", "OW", greys.tobytes())
    assert np.array_equal(read(dataset).pixels, greys[indices])


def test_frames_of_single_bits_that_share_bytes(tmp_path):
    masks = np.random.default_rng(0).integers(0, 2, (4, 5, 7), np.uint8)
    dataset = dicom(masks, bits=1, BitsAllocated=1, PixelData=pydicom.pixels.pack_bits(masks))
    dataset, frames = read_dataset(save_dicom(tmp_path / "a.dcm", dataset))
    assert np.array_equal([stored_values(dataset, n, frames) for n in range(frames)], masks)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(132, 700), st.integers(0, 255)), min_size=1, max_size=3))
def test_a_damaged_header_gives_an_image_or_an_input_error(tmp_path_factory, damage):
    dataset = dicom(DEEP, VOILUTSequence=lut([4, 1000, 8], bytes(range(4))), **DETECTOR)
    path = save_dicom(tmp_path_factory.getbasetemp() / "damaged.dcm", dataset)
    content = bytearray(path.read_bytes())
    for position, value in damage:
        content[position] = value
    path.write_bytes(content)
    with warnings.catch_warnings(action="ignore"):
        is_image_file(path)  # which never raises
        with contextlib.suppress(ms.InputError):
            assert ms.read_image(path).pixels.ndim == 2
