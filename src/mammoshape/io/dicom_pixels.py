"""The stored values of one DICOM frame. Only that frame is read from the file."""

import contextlib
import io
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.utils import as_pixel_options, get_expected_length

from mammoshape.errors import InputError
from mammoshape.mammogram import Array

_START_OF_SCAN, _END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"
DECODERS: dict[str, Callable[[bytes], Array]] = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, imagecodecs.jpeg8_decode),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, imagecodecs.jpegls_decode),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, imagecodecs.jpeg2k_decode),
}
_LOSSY = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLSNearLossless, uid.JPEG2000)
_OVERSHOOT = 0.25  # of the range: lossy codecs ring at sharp edges


def stored_values(dataset: Dataset, number: int, frames: int) -> Array:
    """They may need more bits than BitsStored, where the header understates them."""
    pixels = decoded_frame(dataset, number, frames)
    syntax = dataset.file_meta.TransferSyntaxUID
    has_spare_bits = syntax not in DECODERS  # a codec gives values, and nothing above them
    if dataset.PixelRepresentation and pixels.dtype.kind == "u":  # this codec knows no sign
        pixels, has_spare_bits = pixels.view(f"i{pixels.itemsize}"), True
    bits = dataset.BitsStored
    low, high = value_range(bits, dataset)
    if bits >= 8 * pixels.itemsize:
        return pixels
    least, most = int(pixels.min()), int(pixels.max())
    excess = max(low - least, most - high, 0)
    shift = (dataset.get("HighBit") or 0) + 1 - bits
    # A HighBit of 15 is also a common slip, over values that lie in the low bits.
    may_be_shifted = 0 < shift <= 8 * pixels.itemsize - bits
    if may_be_shifted and (excess or not (pixels & ((1 << shift) - 1)).any()):
        return low_bits(pixels >> shift, bits)
    if not excess:
        return pixels
    if not has_spare_bits:
        is_ringing = syntax in _LOSSY and excess < _OVERSHOOT * (high - low)
        return np.clip(pixels, low, high) if is_ringing else pixels
    # Spare bits may hold an overlay or junk. If they are part of the values, dropping them tears
    # the image apart.
    masked = low_bits(pixels, bits)
    if least >= 0 and most < 1 << bits:  # they lack only the sign
        return masked
    return pixels if _jumps(pixels, bits) < _jumps(masked, bits) else masked


def value_range(bits: int, header: Dataset) -> tuple[int, int]:
    levels = 1 << bits
    low = -levels // 2 if header.PixelRepresentation else 0
    return low, low + levels - 1


def low_bits(pixels: Array, bits: int) -> Array:
    spare = max(8 * pixels.itemsize - bits, 0)
    return (pixels << spare) >> spare


def _jumps(pixels: Array, bits: int) -> int:
    """How many neighbours differ by over half the range."""
    lines = (side[:: len(side) // 64 + 1] for side in (pixels, pixels.swapaxes(0, 1)))
    steps = (np.diff(line.astype(int), axis=1) for line in lines)
    return sum(int(np.count_nonzero(np.abs(step) > 1 << (bits - 1))) for step in steps)


def decoded_frame(dataset: Dataset, number: int, frames: int) -> Array:
    """With every bit that the file has."""
    syntax = dataset.file_meta.TransferSyntaxUID
    with _pixel_data(dataset) as (data, length):
        if syntax in DECODERS:
            pixels = _decompressed(get_frame(data, number, number_of_frames=frames), syntax)
        elif not syntax.is_encapsulated and length < get_expected_length(dataset):
            raise InputError("its pixels are cut short.")
        elif not syntax.is_encapsulated and dataset.BitsAllocated == 1:
            pixels = _single_bits(data, number, (dataset.Rows, dataset.Columns))
        else:
            kind = dataset.get_item("PixelData", keep_deferred=True).VR
            options = as_pixel_options(
                dataset, pixel_keyword="PixelData", pixel_vr=kind or "OW", correct_unused_bits=False
            )
            pixels, _ = get_decoder(syntax).as_array(data, index=number, **options)
    if pixels.shape[:2] != (dataset.Rows, dataset.Columns):
        raise InputError("its pixels are not of the size that its header gives.")
    return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)


@contextlib.contextmanager
def _pixel_data(dataset: Dataset) -> Iterator[tuple[BinaryIO, int]]:
    """A stream at the start of the pixels, and how many bytes they have at most."""
    element: Any = dataset.get_item("PixelData", keep_deferred=True)
    if element.value is not None or dataset.file_meta.TransferSyntaxUID.is_deflated:
        yield io.BytesIO(dataset.PixelData), len(dataset.PixelData)
        return
    with Path(dataset.filename).open("rb") as file:
        left = file.seek(0, os.SEEK_END) - element.value_tell
        file.seek(element.value_tell)
        yield file, min(left, element.length)


def _decompressed(frame: bytes, syntax: str) -> Array:
    decode = DECODERS[syntax]
    end = frame.rfind(_END_OF_IMAGE)
    if end > 0 and frame.find(_START_OF_SCAN, end) < 0:
        return decode(frame[: end + 2])
    # Some writers leave out only the marker. A last zero may then be data, or make the length even.
    for data in dict.fromkeys((frame, frame.removesuffix(b"\0"))):
        with contextlib.suppress(RuntimeError):
            pixels = decode(data + _END_OF_IMAGE)
            # libjpeg fills what is missing with grey. A whole frame is the same whatever follows.
            if syntax not in uid.JPEGTransferSyntaxes or np.array_equal(
                pixels, decode(data + bytes(range(1, 255)) + _END_OF_IMAGE)
            ):
                return pixels
    raise InputError("its compressed pixels are cut short.")


def _single_bits(data: BinaryIO, number: int, shape: tuple[int, int]) -> Array:
    """pydicom fails on a frame that starts within a byte."""
    size = shape[0] * shape[1]
    start, skip = divmod(number * size, 8)
    data.seek(start, os.SEEK_CUR)
    bits = np.unpackbits(np.frombuffer(data.read(size // 8 + 2), np.uint8), bitorder="little")
    return bits[skip : skip + size].reshape(shape)
