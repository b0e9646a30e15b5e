"""DICOM mammograms: pydicom reads the header and imagecodecs decodes the frames."""

from collections.abc import Callable
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels.utils import pixel_array

from mammoshape.errors import InputError
from mammoshape.io.dicom_grey import presented, stored_range
from mammoshape.io.limits import check_size
from mammoshape.mammogram import Array, Mammogram, Spacing, Tags, as_grey

_END_OF_IMAGE = b"\xff\xd9"
_DECODERS: dict[str, Callable[[bytes], Array]] = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, imagecodecs.jpeg8_decode),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, imagecodecs.jpegls_decode),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, imagecodecs.jpeg2k_decode),
}
# Where a multi-frame file keeps what a single frame has at the top level.
_FRAME_GROUPS = ("PixelMeasuresSequence", "PixelValueTransformationSequence", "FrameVOILUTSequence")


def read_dataset(path: Path) -> tuple[Dataset, int]:
    """The file, with its pixels not yet loaded, and its number of frames."""
    dataset = pydicom.dcmread(path, defer_size="1 MB", force=True)
    if "PixelData" not in dataset:
        raise InputError("it holds no DICOM image, or is cut short.")
    # The standard's default, for files without a meta header.
    dataset.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian)
    frames = int(dataset.get("NumberOfFrames") or 1)
    check_size((dataset.Rows, dataset.Columns), frames)
    return dataset, frames


def open_dicom(path: Path) -> tuple[int, Callable[[int], Mammogram]]:
    dataset, frames = read_dataset(path)
    if dataset.get("PresentationIntentType") == "FOR PROCESSING":
        raise InputError("it is a raw 'for processing' image. Use its 'for presentation' twin.")
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        raise InputError("it is a colour image. A mammogram must be grey.")

    def decode(number: int) -> Mammogram:
        header = _frame_header(dataset, number)
        pixels, window = presented(as_grey(stored_values(dataset, number, frames)), header)
        height, width = header.get("PixelAspectRatio") or (1, 1)
        spacing, source = _spacing(header)
        aspect = height / width if height and width else 1.0
        return Mammogram(pixels, spacing, aspect, source, window, tags=_tags(dataset))

    return frames, decode


def stored_values(dataset: Dataset, number: int, frames: int) -> Array:
    decode = _DECODERS.get(dataset.file_meta.TransferSyntaxUID)
    if decode is None:
        return pixel_array(dataset, index=number)
    frame = get_frame(dataset.PixelData, number, number_of_frames=frames)
    if _END_OF_IMAGE not in frame[-16:]:  # libjpeg would fill the missing part with grey
        raise InputError("its compressed pixels are cut short.")
    pixels = decode(frame)
    if pixels.shape[:2] != (dataset.Rows, dataset.Columns):
        raise InputError("its pixels are not of the size that its header gives.")
    if dataset.PixelRepresentation and pixels.dtype.kind == "u":
        spare = 8 * pixels.itemsize - dataset.BitsStored
        pixels = (pixels << spare).view(f"i{pixels.itemsize}") >> spare
    return np.clip(pixels, *stored_range(dataset))  # lossy frames overshoot


def _tags(dataset: Dataset) -> Tags:
    return Tags(
        patient=str(dataset.get("PatientID") or ""),
        date=str(dataset.get("StudyDate") or ""),
        side=str(dataset.get("ImageLaterality") or dataset.get("Laterality") or ""),
        projection=str(dataset.get("ViewPosition") or ""),
    )


def _frame_header(dataset: Dataset, number: int) -> Dataset:
    header = Dataset()
    header.file_meta = dataset.file_meta
    header.update(dataset[0x0018_0000:0x0029_0000])
    header.PresentationLUTShape = dataset.get("PresentationLUTShape")
    shared = dataset.get("SharedFunctionalGroupsSequence") or []
    own = (dataset.get("PerFrameFunctionalGroupsSequence") or [])[number : number + 1]
    for groups in (*shared, *own):
        for name in _FRAME_GROUPS:
            for group in groups.get(name) or []:
                header.update(group)
    return header


def _spacing(header: Dataset) -> tuple[Spacing | None, str]:
    """The spacing in the breast. PixelSpacing is already corrected if it is not the detector's."""
    stated, detector = (
        np.array(header.get(keyword) or 0, float) * np.ones(2)
        for keyword in ("PixelSpacing", "ImagerPixelSpacing")
    )
    source = "PixelSpacing"
    if detector.all() and (not stated.all() or np.allclose(stated, detector, rtol=1e-3)):
        magnification = float(header.get("EstimatedRadiographicMagnificationFactor") or 1)
        stated = detector / magnification
        source = "ImagerPixelSpacing" + f" / magnification {magnification:g}" * (magnification != 1)
    return ((float(stated[0]), float(stated[1])), source) if (stated > 0).all() else (None, "")
