"""Outlines as PNG masks and ImageJ ROIs."""

import io
import zipfile

import numpy as np
from PIL import Image

from mammoshape.errors import InputError
from mammoshape.export.formats import Findings
from mammoshape.features import subject_of
from mammoshape.features.declaration import Undefined
from mammoshape.features.tracing import border
from mammoshape.io.files import safe_name
from mammoshape.mammogram import Array
from mammoshape.mass import Mass


def mask_png(findings: Findings) -> bytes:
    return masses_png([finding.mass for finding in findings.values()])


def masses_png(masses: list[Mass]) -> bytes:
    """One mass is 255; several are numbered from 1."""
    labels = np.zeros(masses[0].image_shape, np.uint8 if len(masses) < 256 else np.uint16)
    for number, mass in enumerate(masses, 1):
        labels[mass.box.slices][mass.crop] = number if len(masses) > 1 else 255
    file = io.BytesIO()
    Image.fromarray(labels).save(file, "PNG", compress_level=3)
    return file.getvalue()


def roi_set(findings: Findings) -> bytes:
    import roifile

    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, finding in findings.items():
            roi = roifile.ImagejRoi.frompoints(polygon_of(finding.mass), name=name)
            roi.roitype = roifile.ROI_TYPE.POLYGON
            if finding.image and finding.image.frame is not None:
                roi.position = finding.image.frame + 1
            # No date, so that the same outlines give the same file.
            archive.writestr(zipfile.ZipInfo(f"{safe_name(name)}.roi"), roi.tobytes())
    return file.getvalue()


def polygon_of(mass: Mass) -> Array:
    """(x, y) points, where pixel i spans i to i + 1, that enclose exactly the mass's pixels."""
    try:
        points = border(subject_of(None, mass)[0]).points
    except Undefined as reason:
        raise InputError(f"A polygon cannot hold this mass: {reason}.") from None
    turns = (np.roll(points, 1, axis=0) + np.roll(points, -1, axis=0) != 2 * points).any(axis=1)
    return np.add(points[turns, ::-1], (mass.box.x0 + 0.5, mass.box.y0 + 0.5), dtype=np.float32)
