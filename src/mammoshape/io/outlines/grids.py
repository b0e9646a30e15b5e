"""Where an image's pixels lie in the patient, in millimetres along DICOM's axes (LPS)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mammoshape.io.outlines.reader_types import Target
from mammoshape.mammogram import Array, Spacing


@dataclass(frozen=True, eq=False)
class Grid:
    """`axes` has the unit steps along a row, down a column and through the slices as its rows.

    An image that is not `is_placed` lies at the origin, as ITK puts it. `spacings` are the (row,
    column) spacings that a program may have given it, likeliest first. `positions` has the first
    pixel of each slice, if the header tells the slices apart.
    """

    origin: Array
    axes: Array
    spacings: list[Spacing]
    is_placed: bool
    positions: Array | None
    slice_step: Array

    def affine(self) -> Array:
        """From (column, row, slice, 1) to the patient."""
        down, across = self.spacings[0]
        steps = [self.axes[0] * across, self.axes[1] * down, self.slice_step]
        return affine_of(steps, self.origin)


def affine_of(steps: Any, origin: Any) -> Array:
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = np.transpose(steps), origin
    return affine


def grid_of(target: Target, spacing: Spacing | None = None) -> Grid:
    """`spacing` stands in for the image's, but a DICOM header's comes first."""
    header, spacings = target.header, []
    origin = axes = positions = None
    thickness = 1.0
    if header is not None:
        frame = target.frame or 0
        origin, axes = position_of(header, frame), axes_of(header, frame)
        # ITK gives a projection the detector's spacing, even where it is magnified.
        stated = [header.get("ImagerPixelSpacing"), spacing_of(header, frame)]
        if "SharedFunctionalGroupsSequence" in header or not _is_projection(header):
            stated.reverse()
        spacings = [(float(s[0]), float(s[1])) for s in stated if _is_filled(s, 2) and min(s) > 0]
        gap = tag_of(header, frame, "PixelMeasuresSequence", "SpacingBetweenSlices")
        thickness = abs(gap) if isinstance(gap, float) and gap else 1.0
    spacings += filter(None, [spacing, target.image.spacing if target.image else None])
    is_placed = origin is not None and axes is not None
    origin = np.zeros(3) if origin is None else origin
    axes = np.eye(3) if axes is None else axes
    step = axes[2] * thickness
    if is_placed and target.frames > 1:
        each = [position_of(header, number) for number in range(target.frames)]
        each = [origin if position is None else position for position in each]
        origin = each[0]
        if len(np.unique(np.round(np.array(each) @ axes[2], 3))) == target.frames:
            positions = np.array(each)
            step = (positions[-1] - positions[0]) / (target.frames - 1)
    return Grid(np.asarray(origin), axes, [*spacings, (1.0, 1.0)], is_placed, positions, step)


def groups_of(header: Any, frame: int, keyword: str) -> list[Any]:
    """A frame's items of a functional group, which may be shared by all frames."""
    each = header.get("PerFrameFunctionalGroupsSequence") or []
    own = [each[frame]] if frame < len(each) else []
    for groups in (*own, *(header.get("SharedFunctionalGroupsSequence") or [])):
        if groups.get(keyword):
            return list(groups.get(keyword))
    return []


def tag_of(header: Any, frame: int, group: str, keyword: str) -> Any:
    """From the frame's functional group, or else from the top level."""
    for holder in (*groups_of(header, frame, group), header):
        if holder.get(keyword) is not None:
            return holder.get(keyword)
    return None


def position_of(header: Any, frame: int) -> Array | None:
    position = tag_of(header, frame, "PlanePositionSequence", "ImagePositionPatient")
    return np.array(position, float) if _is_filled(position, 3) else None


def spacing_of(header: Any, frame: int) -> Any:
    return tag_of(header, frame, "PixelMeasuresSequence", "PixelSpacing")


def axes_of(header: Any, frame: int) -> Array | None:
    cosines = tag_of(header, frame, "PlaneOrientationSequence", "ImageOrientationPatient")
    if not _is_filled(cosines, 6):
        return None
    across, down = np.array(cosines, float).reshape(2, 3)
    axes = np.array([across, down, np.cross(across, down)])
    return axes if np.allclose(axes @ axes.T, np.eye(3), atol=0.01) else None


def _is_projection(header: Any) -> bool:
    return "Secondary Capture" not in getattr(header.get("SOPClassUID"), "name", "")


def _is_filled(values: Any, count: int) -> bool:
    return np.shape(values) == (count,) and all(isinstance(value, float) for value in values)
