"""Values from a DICOM header, in spite of the slips of vendors and anonymisers."""

import math
from collections.abc import Iterable

import numpy as np
from pydicom import Dataset

from mammoshape.mammogram import Spacing, is_believable

# Where a multi-frame file keeps what a single frame has at the top level.
_FRAME_GROUPS = (
    "FrameAnatomySequence",
    "FramePixelDataPropertiesSequence",
    "XRayGeometrySequence",
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
    "FrameVOILUTSequence",
)
# Magnification views reach about 2. More is a slip, such as one distance in centimetres.
_MAX_MAGNIFICATION = 4


def numbers(header: Dataset, keyword: str) -> list[float]:
    """Decimal commas count as points. What is absent, empty or no number gives none."""
    found: list[float] = []
    for text in map(str, np.ravel(header.get(keyword))):
        parts = text.split(",") if "." in text else [text.replace(",", ".")]
        try:
            found += map(float, parts)
        except ValueError:
            return []
    return found if all(map(math.isfinite, found)) else []


def number(header: Dataset, keyword: str) -> float:
    """The first value, or else 0."""
    return next(iter(numbers(header, keyword)), 0.0)


def code(header: Dataset, keyword: str) -> str:
    return str(header.get(keyword) or "").strip().upper()


def frame_groups(dataset: Dataset, frame: int) -> list[Dataset]:
    """The functional groups that all frames share, and then this frame's own."""
    shared = dataset.get("SharedFunctionalGroupsSequence") or []
    own = (dataset.get("PerFrameFunctionalGroupsSequence") or [])[frame : frame + 1]
    return [*shared, *own]


def referenced_frames(references: Iterable[Dataset]) -> list[int]:
    """The frames that these references to an image name, counted from 0."""
    stated = (np.ravel(item.get("ReferencedFrameNumber") or []) for item in references)
    return [int(frame) - 1 for frames in stated for frame in frames]


def frame_header(dataset: Dataset, frame: int) -> Dataset:
    """What the file says of one frame's geometry and grey values."""
    header = Dataset()
    header.file_meta = dataset.file_meta
    header.update(dataset[0x0018_0000:0x0029_0000])  # acquisition, geometry and pixel groups
    header.PresentationLUTShape = code(dataset, "PresentationLUTShape")
    for groups in frame_groups(dataset, frame):
        for name in _FRAME_GROUPS:
            for group in groups.get(name) or []:
                header.update(group)
        if groups.get("PixelMeasuresSequence"):  # these are measures in the patient
            header.PixelSpacingCalibrationType = "GEOMETRY"
    return header


def aspect_of(header: Dataset) -> float:
    height, width = _pair(header, "PixelAspectRatio") or (1, 1)
    return height / width


def spacing_of(header: Dataset) -> tuple[Spacing | None, str]:
    """The spacing in the breast, and its source (PS3.3 10.7.1 and C.8.11.5)."""
    stated, detector = _pair(header, "PixelSpacing"), _pair(header, "ImagerPixelSpacing")
    if detector is None:
        return stated, "PixelSpacing" if stated else ""
    if stated and is_believable(stated, (header.Rows, header.Columns)):
        is_calibrated = bool(code(header, "PixelSpacingCalibrationType"))
        if is_calibrated or not np.allclose(stated, detector, rtol=1e-3):
            return stated, "PixelSpacing"
    factor = _magnification(header)
    source = "ImagerPixelSpacing"
    if factor != 1:
        source += f" / magnification {factor:g}"
    return (detector[0] / factor, detector[1] / factor), source


def _magnification(header: Dataset) -> float:
    factors = [number(header, "EstimatedRadiographicMagnificationFactor")]
    if to_patient := number(header, "DistanceSourceToPatient"):
        factors.append(number(header, "DistanceSourceToDetector") / to_patient)
    return next((factor for factor in factors if 1 <= factor <= _MAX_MAGNIFICATION), 1.0)


def _pair(header: Dataset, keyword: str) -> Spacing | None:
    sides = numbers(header, keyword)
    return (sides[0], sides[-1]) if len(sides) in (1, 2) and min(sides) > 0 else None
