"""DICOM mammograms: pydicom reads the header and imagecodecs decodes the frame."""

from collections.abc import Callable
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.pixels.processing import apply_modality_lut

from mammoshape.errors import InputError
from mammoshape.io.limits import check_size
from mammoshape.mammogram import Array, Mammogram, Spacing, as_grey

_END_OF_IMAGE = b"\xff\xd9"
_NO_META = uid.ImplicitVRLittleEndian  # the standard's default, for files without a meta header
_DECODERS: dict[str, Callable[[bytes], Array]] = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, imagecodecs.jpeg8_decode),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, imagecodecs.jpegls_decode),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, imagecodecs.jpeg2k_decode),
}


def read_dicom(path: Path) -> Mammogram:
    """Apply the modality LUT and invert MONOCHROME1. Display windows are not applied."""
    dataset = pydicom.dcmread(path, force=True)
    if "PixelData" not in dataset:
        raise InputError("it holds no DICOM image, or is cut short.")
    if dataset.get("PresentationIntentType") == "FOR PROCESSING":
        raise InputError("it is a raw 'for processing' image. Use its 'for presentation' twin.")
    if (frames := int(dataset.get("NumberOfFrames") or 1)) > 1:
        raise InputError(f"it is a stack of {frames} frames. One 2D image is needed.")
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        raise InputError("it is a colour image. A mammogram must be grey.")
    check_size((dataset.Rows, dataset.Columns))

    stored = as_grey(_stored_values(dataset))
    pixels = _modality_values(stored, dataset)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        ends = _modality_values(np.array(_stored_range(dataset), stored.dtype), dataset)
        pixels = ends.sum(dtype=pixels.dtype) - pixels
    height, width = dataset.get("PixelAspectRatio") or (1, 1)
    return Mammogram(pixels, _spacing(dataset), height / width if height and width else 1.0)


def _stored_range(dataset: pydicom.Dataset) -> tuple[int, int]:
    levels = 1 << dataset.BitsStored
    low = -levels // 2 if dataset.PixelRepresentation else 0
    return low, low + levels - 1


def _stored_values(dataset: pydicom.Dataset) -> Array:
    decode = _DECODERS.get(dataset.file_meta.setdefault("TransferSyntaxUID", _NO_META).value)
    if decode is None:
        return dataset.pixel_array
    frame = get_frame(dataset.PixelData, 0, number_of_frames=1)
    if _END_OF_IMAGE not in frame[-16:]:  # libjpeg would fill the missing part with grey
        raise InputError("its compressed pixels are cut short.")
    pixels = decode(frame)
    if pixels.shape[:2] != (dataset.Rows, dataset.Columns):
        raise InputError("its pixels are not of the size that its header gives.")
    if dataset.PixelRepresentation and pixels.dtype.kind == "u":
        spare = 8 * pixels.itemsize - dataset.BitsStored
        pixels = (pixels << spare).view(f"i{pixels.itemsize}") >> spare
    return np.clip(pixels, *_stored_range(dataset))  # lossy frames overshoot


def _modality_values(stored: Array, dataset: pydicom.Dataset) -> Array:
    rescale = dataset.get("RescaleSlope") or 1, dataset.get("RescaleIntercept") or 0
    if rescale == (1, 0) and "ModalityLUTSequence" not in dataset:
        return stored  # as float64 it would take four times the memory
    return np.asarray(apply_modality_lut(stored, dataset), np.float32)


def _spacing(dataset: pydicom.Dataset) -> Spacing | None:
    """The spacing in the breast. PixelSpacing is already corrected if it is not the detector's."""
    stated, detector = (
        np.array(dataset.get(keyword) or 0, float) * np.ones(2)
        for keyword in ("PixelSpacing", "ImagerPixelSpacing")
    )
    if detector.all() and (not stated.all() or np.allclose(stated, detector, rtol=1e-3)):
        stated = detector / float(dataset.get("EstimatedRadiographicMagnificationFactor") or 1)
    return (float(stated[0]), float(stated[1])) if (stated > 0).all() else None
