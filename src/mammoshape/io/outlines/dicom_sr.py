"""The regions of a DICOM measurement report (TID 1500)."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pydicom
from pydicom import Dataset

from mammoshape.errors import InputError
from mammoshape.io.dicom_fields import referenced_frames
from mammoshape.io.limits import check_text_size
from mammoshape.io.outlines import drawings
from mammoshape.io.outlines.reader_types import Outline, Target
from mammoshape.origins import TRACED, noted_origin

_MEASUREMENT_GROUP, _TRACKING_IDENTIFIER = "125007", "112039"


def read(path: Path, target: Target) -> list[Outline]:
    """One for each measurement group on this image, named by its tracking identifier."""
    check_text_size(path)
    groups, outlines = list(_groups(pydicom.dcmread(path, force=True))), []
    own = None if target.header is None else target.header.get("SOPInstanceUID")
    for number, items in enumerate(groups, 1):
        images = [image for item in items for image in _images(item)]
        if own and all(own != image.ReferencedSOPInstanceUID for image in images):
            continue
        texts = {_code(item): str(item.TextValue) for item in items if "TextValue" in item}
        origins = (noted_origin(str(item.get("TextValue", ""))) for item in items)
        frames = set(referenced_frames(images))
        if len(frames) > 1 or (target.frames > 1 and not frames):
            raise InputError("it does not say which one slice each of its regions is on.")
        outlines.append(
            Outline(
                texts.get(_TRACKING_IDENTIFIER, str(number)),
                _drawing([item for item in items if item.ValueType == "SCOORD"]),
                frame=min(frames, default=None),
                origin=next(filter(None, origins), TRACED),
            )
        )
    if groups and not outlines:
        raise InputError("it has no outline for this image.")
    return outlines


def _groups(container: Dataset) -> Iterator[list[Dataset]]:
    for item in container.get("ContentSequence") or []:
        if _code(item) == _MEASUREMENT_GROUP:
            yield list(item.get("ContentSequence") or [])
        else:
            yield from _groups(item)


def _code(item: Dataset) -> str:
    names = item.get("ConceptNameCodeSequence")
    return str(names[0].get("CodeValue", "")) if names else ""


def _images(item: Dataset) -> Iterator[Dataset]:
    yield from item.get("ReferencedSOPSequence") or []
    for child in item.get("ContentSequence") or []:
        yield from _images(child)


def _drawing(regions: list[Dataset]) -> drawings.Drawing:
    if len(regions) != 1:
        return drawings.NoArea("a finding without one region on the image")
    points = drawings.as_points(regions[0].GraphicData)
    match regions[0].GraphicType:
        case "POLYLINE":
            return drawings.traced_line(points)
        case "CIRCLE":  # the centre, and a point on the rim
            return drawings.Ellipse(points[0], [float(np.hypot(*(points[1] - points[0])))] * 2)
        case "ELLIPSE":  # the ends of the major axis, and then of the minor one
            half_axes = (points[[1, 3]] - points[[0, 2]]) / 2
            return drawings.ellipse_on_axes(points[:2].mean(axis=0), half_axes)
        case "POINT" | "MULTIPOINT":
            return drawings.POINT
        case kind:
            return drawings.unknown(kind)
