"""DICOM mammograms: pydicom reads the header, and imagecodecs decodes compressed frames."""

from pathlib import Path

import pydicom
from pydicom import Dataset, uid
from pydicom.pixels.processing import apply_color_lut

from mammoshape.errors import InputError
from mammoshape.io import dicom_fields
from mammoshape.io.dicom_fields import code, number
from mammoshape.io.dicom_grey import presented
from mammoshape.io.dicom_pixels import stored_values
from mammoshape.io.dicom_tags import tags_of
from mammoshape.io.frames import ImageFile
from mammoshape.io.limits import check_size
from mammoshape.mammogram import Mammogram, split_colour

__all__ = ["holds_an_image", "open_dicom", "read_dataset", "read_header", "stored_values"]

_DEFER_SIZE = "1 MB"


def read_header(path: Path) -> Dataset:
    return pydicom.dcmread(path, defer_size=_DEFER_SIZE, stop_before_pixels=True, force=True)


def holds_an_image(path: Path) -> bool:
    """By the header alone. A segmentation is no image."""
    header = read_header(path)
    return "Rows" in header and "SegmentSequence" not in header


def read_dataset(path: Path) -> tuple[Dataset, int]:
    """The file, with its pixels not yet loaded, and its number of frames."""
    dataset = pydicom.dcmread(path, defer_size=_DEFER_SIZE, force=True)
    if "PixelData" not in dataset:
        raise InputError("it holds no DICOM image, or is cut short.")
    for keyword in ("Rows", "Columns", "BitsAllocated"):
        if not dataset.get(keyword):
            raise InputError(f"its header lacks {keyword}.")
    if not dataset.file_meta.get("TransferSyntaxUID"):
        _, is_little_endian = dataset.original_encoding
        syntax = uid.ImplicitVRLittleEndian if is_little_endian else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    _fill_in(dataset)
    frames = dataset.NumberOfFrames
    check_size((dataset.Rows, dataset.Columns), frames)
    return dataset, int(frames)


def _fill_in(dataset: Dataset) -> None:
    """Give the usual value to what describes the pixels and was left out."""
    allocated = dataset.BitsAllocated
    dataset.BitsStored = min(dataset.get("BitsStored") or allocated, allocated)
    dataset.SamplesPerPixel = dataset.get("SamplesPerPixel") or 1
    dataset.PixelRepresentation = dataset.get("PixelRepresentation") or 0
    dataset.PlanarConfiguration = dataset.get("PlanarConfiguration") or 0
    dataset.add_new("NumberOfFrames", "IS", max(int(number(dataset, "NumberOfFrames")), 1))
    usual = "MONOCHROME2" if dataset.SamplesPerPixel == 1 else "RGB"
    dataset.PhotometricInterpretation = code(dataset, "PhotometricInterpretation") or usual


def open_dicom(path: Path) -> ImageFile:
    dataset, frames = read_dataset(path)
    if code(dataset, "PresentationIntentType") == "FOR PROCESSING":
        raise InputError("it is a raw 'for processing' image. Use its 'for presentation' twin.")

    def decode(frame: int) -> Mammogram:
        header = dicom_fields.frame_header(dataset, frame)
        stored = stored_values(dataset, frame, frames)
        if dataset.PhotometricInterpretation == "PALETTE COLOR":
            pixels, coloured = split_colour(apply_color_lut(stored, dataset))
            window = None
        else:
            stored, coloured = split_colour(stored)
            pixels, window = presented(stored, header)
        spacing, source = dicom_fields.spacing_of(header)
        aspect, tags = dicom_fields.aspect_of(header), tags_of(dataset)
        return Mammogram(pixels, spacing, aspect, source, window, tags=tags, coloured=coloured)

    return ImageFile(path, frames, decode)
