"""ImageJ .roi files and RoiSet.zip."""

from pathlib import Path

import numpy as np
import roifile
from roifile import ROI_TYPE

from mammoshape.io.outlines.outline import Outline

_AREAS = (ROI_TYPE.POLYGON, ROI_TYPE.RECT, ROI_TYPE.OVAL, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)


def read_imagej(path: Path) -> list[Outline]:
    """The selections that enclose an area; lines and points are left out."""
    rois = roifile.roiread(path)
    return [
        Outline(
            roi.name,
            _rings(roi),
            frame=position - 1 if (position := roi.position or roi.z_position) else None,
        )
        for roi in (rois if isinstance(rois, list) else [rois])
        if roi.roitype in _AREAS
    ]


def _rings(roi: roifile.ImagejRoi) -> list[np.ndarray]:
    if roi.roitype == ROI_TYPE.OVAL:  # roifile gives only 32 corners, which would lose area
        angles = np.linspace(0, 2 * np.pi, 720, endpoint=False)
        unit = (np.column_stack([np.cos(angles), np.sin(angles)]) + 1) / 2
        return [unit * (roi.right - roi.left, roi.bottom - roi.top) + (roi.left, roi.top)]
    return list(roi.coordinates(multi=True))
