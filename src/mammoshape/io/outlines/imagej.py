"""ImageJ .roi files and RoiSet.zip."""

import itertools
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from mammoshape.errors import InputError
from mammoshape.io.limits import check_text_size
from mammoshape.io.outlines import drawings
from mammoshape.io.outlines.reader_types import Outline, Target
from mammoshape.io.outlines.recognising import roi_members
from mammoshape.mammogram import Array
from mammoshape.mass import Mass, Shape

# The steps of a composite selection's path, and how many points follow each.
MOVE, LINE, QUADRATIC, CUBIC, CLOSE = range(5)
_POINTS_AFTER = {MOVE: 1, LINE: 1, QUADRATIC: 2, CUBIC: 3, CLOSE: 0}
_CURVE_STEPS = np.linspace(0, 1, 33)[1:, None]


def read(path: Path, target: Target) -> list[Outline]:
    check_text_size(path)
    if not zipfile.is_zipfile(path):
        return [_outline(path.read_bytes(), path.name)]
    with zipfile.ZipFile(path) as archive:
        return [_outline(archive.read(name), name) for name in roi_members(archive)]


def _outline(content: bytes, file: str) -> Outline:
    roi = ImagejRoi.frombytes(content)
    position = roi.z_position or roi.position
    frame = position - 1 if position > 0 else None
    return Outline(roi.name or PurePosixPath(file).stem, _drawing(roi), frame=frame)


def _drawing(roi: ImagejRoi) -> drawings.Drawing:
    if roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE):
        return drawings.NoArea("a caption", is_marker=True)
    if roi.multi_coordinates is not None:
        return _Path(roi.multi_coordinates)
    corner, size = (
        np.array([roi.left, roi.top]),
        np.array([roi.right - roi.left, roi.bottom - roi.top]),
    )
    match roi.roitype:
        case ROI_TYPE.OVAL:
            return drawings.Ellipse((corner + size / 2).tolist(), (size / 2).tolist())
        case ROI_TYPE.RECT:
            return drawings.polygon(_rounded(size, roi.rounded_rect_arc_size) + corner)
        case ROI_TYPE.POLYGON | ROI_TYPE.FREEHAND | ROI_TYPE.TRACED:
            points = np.asarray(roi.coordinates())
            is_spline = roi.options & ROI_OPTIONS.SPLINE_FIT and len(points) > 2
            return drawings.polygon(_spline(points) if is_spline else points)
        case ROI_TYPE.POLYLINE | ROI_TYPE.FREELINE:
            return drawings.traced_line(roi.coordinates())
        case ROI_TYPE.LINE | ROI_TYPE.ANGLE:
            return drawings.LINE
        case ROI_TYPE.POINT:
            return drawings.POINT
        case kind:
            return drawings.unknown(kind.value)


def _rounded(size: Array, diameter: int) -> Array:
    """A rectangle at the origin. Each corner is a quarter of an ellipse that fits inside it."""
    radii, circle = np.minimum(max(diameter, 0), size) / 2, drawings.unit_circle()
    signs = np.repeat([(1, 1), (-1, 1), (-1, -1), (1, -1)], len(circle) // 4, axis=0)
    return np.asarray(size / 2 + signs * (size / 2 - radii) + circle * radii)


def _spline(points: Array) -> Array:
    """A closed cubic whose parameter grows by the root of each side's length, as ImageJ's does."""
    from scipy.interpolate import CubicSpline

    # ImageJ closes it by going on for up to seven points at each end.
    extra = min(len(points), 7)
    nodes = drawings.as_points(points.take(range(-extra, len(points) + extra + 1), 0, mode="wrap"))
    sides = np.hypot(*np.diff(nodes, axis=0).T)
    knots = np.concatenate([[0], np.cumsum(np.maximum(np.sqrt(sides), 0.001))])
    count = int(np.clip(sides[extra:-extra].sum() / 2, 100, drawings.MAX_POINTS))
    steps = np.linspace(knots[extra], knots[-1 - extra], count)
    return np.asarray(CubicSpline(knots, nodes, bc_type="natural")(steps))


@dataclass(frozen=True)
class _Path:
    """A composite selection. roifile reads only those without curves."""

    values: Array

    def drawn(self, image_shape: Shape | None) -> Mass:
        rings: list[list[Array]] = []
        index = count = 0
        while index < len(self.values) and count <= drawings.MAX_POINTS:
            step = self.values[index].item()
            if step not in _POINTS_AFTER:
                raise InputError("its path is damaged.")
            end = index + 1 + 2 * _POINTS_AFTER[step]
            points, index = drawings.as_points(self.values[index + 1 : end]), end
            if step == MOVE:
                rings.append([])
            if step in (QUADRATIC, CUBIC):
                points = _bezier([rings[-1][-1][-1], *points])
            if step != CLOSE:
                rings[-1].append(points)
            count += len(points)
        return drawings.Polygons([[np.concatenate(ring) for ring in rings]]).drawn(image_shape)


def _bezier(controls: list[Array]) -> Array:
    while len(controls) > 1:
        controls = [a + (b - a) * _CURVE_STEPS for a, b in itertools.pairwise(controls)]
    return controls[0]
