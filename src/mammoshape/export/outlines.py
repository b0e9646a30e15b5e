"""Outlines as PNG masks and ImageJ ROIs."""

import io
import zipfile
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from mammoshape.errors import InputError
from mammoshape.export.formats import Findings
from mammoshape.features import subject_of
from mammoshape.features.declaration import Undefined
from mammoshape.features.tracing import border
from mammoshape.finding import Finding
from mammoshape.io.file_names import FileNames
from mammoshape.io.outlines.drawings import MAX_POINTS
from mammoshape.io.outlines.label_images import MAX_LABELS
from mammoshape.mammogram import Array
from mammoshape.mass import Mass, Shape


def mask_png(findings: Findings) -> bytes:
    if len({slice_of(finding) for finding in findings.values()}) > 1:
        raise InputError("A PNG holds the masses of one slice. Export a stack's as NRRD or NIfTI.")
    return masses_png([finding.mass for finding in findings.values()])


def masses_png(masses: list[Mass]) -> bytes:
    """One mass is 255; several are numbered from 1."""
    from PIL import Image

    labels = np.zeros(common_shape(masses), np.uint8 if len(masses) < 256 else np.uint16)
    for number, mass in enumerate(masses, 1):
        if not paint(labels, mass, number if len(masses) > 1 else 255):
            raise overlap_error("PNG")
    file = io.BytesIO()
    Image.fromarray(labels).save(file, "PNG", compress_level=3)
    return file.getvalue()


def slice_of(finding: Finding) -> int | None:
    return finding.image.frame if finding.image else None


def common_shape(masses: Iterable[Mass]) -> Shape:
    shapes = [mass.image_shape for mass in masses]
    if len(set(shapes)) > 1:
        raise InputError("This format holds the findings of one image.")
    if len(shapes) > MAX_LABELS:
        raise InputError(f"A label image holds up to {MAX_LABELS:,} masses.")
    return shapes[0]


def paint(labels: Array, mass: Mass, value: int) -> bool:
    """False, with nothing painted, if another mass is in the way."""
    window = labels[mass.box.slices]
    is_free = not window[mass.crop].any()
    if is_free:
        window[mass.crop] = value
    return is_free


def overlap_error(kind: str) -> InputError:
    return InputError(
        f"These masses overlap, and a {kind} mask has one value for each pixel. Export them as "
        "NRRD, ImageJ ROIs or DICOM SEG, or one at a time."
    )


def roi_set(findings: Findings) -> bytes:
    file, file_names = io.BytesIO(), FileNames(findings)
    with zipfile.ZipFile(file, "w") as archive:
        for name, finding in findings.items():
            roi, frame = _selection(finding.mass), slice_of(finding)
            roi.name = name
            roi.position = 0 if frame is None else frame + 1
            # No date, so that the same outlines give the same file.
            archive.writestr(zipfile.ZipInfo(f"{file_names[name]}.roi"), roi.tobytes())
    return file.getvalue()


def _selection(mass: Mass) -> Any:
    """A polygon or, for a mass with holes or in pieces, a composite selection."""
    import roifile

    from mammoshape.io.outlines.imagej import CLOSE, LINE, MOVE

    rings = _pixel_borders(mass)
    if 2 * sum(map(len, rings)) > MAX_POINTS:
        raise InputError("This mass is too ragged for an ImageJ ROI. Export it as a mask.")
    if len(rings) == 1:
        roi = roifile.ImagejRoi.frompoints(polygon_of(mass))
        roi.roitype = roifile.ROI_TYPE.POLYGON
        return roi
    path: list[float] = []
    for first, *others in rings:
        path += [MOVE, *first, *(value for point in others for value in (LINE, *point)), CLOSE]
    roi = roifile.ImagejRoi(roitype=roifile.ROI_TYPE.RECT, shape_roi_size=len(path))
    roi.left, roi.top, roi.right, roi.bottom = mass.box.corners
    roi.multi_coordinates = np.array(path, np.float32)
    return roi


def _pixel_borders(mass: Mass) -> list[Array]:
    """The (x, y) pixel corners around each piece and hole."""
    # OpenCV walks through border pixels. At twice the size, each lies in a pixel's corner.
    doubled = mass.crop.repeat(2, axis=0).repeat(2, axis=1).view(np.uint8)
    contours, _ = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    rings = [(contour[:, 0] + 1) // 2 + (mass.box.x0, mass.box.y0) for contour in contours]
    return [ring[(ring != np.roll(ring, 1, axis=0)).any(axis=1)] for ring in rings]


def polygon_of(mass: Mass) -> Array:
    """(x, y) points, where pixel i spans i to i + 1, that enclose exactly the mass's pixels."""
    try:
        points = border(subject_of(None, mass)).points
    except Undefined as reason:
        raise InputError(f"A polygon cannot hold this mass: {reason}.") from None
    turns = (np.roll(points, 1, axis=0) + np.roll(points, -1, axis=0) != 2 * points).any(axis=1)
    return np.add(points[turns, ::-1], (mass.box.x0 + 0.5, mass.box.y0 + 0.5), dtype=np.float32)
