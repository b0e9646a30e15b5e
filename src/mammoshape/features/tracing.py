"""The border of a mask as a chain of pixel edges."""

from dataclasses import dataclass

import numpy as np

from mammoshape.compiled import compiled
from mammoshape.doubts import HOLES, SPECKS
from mammoshape.features.declaration import Subject, Undefined, shared
from mammoshape.mammogram import Array

# Other pieces up to this share of the area are specks; more makes "the" outline ambiguous.
MAX_SPECK_SHARE = 0.1

# East, south, west, north: the step, and the pixel ahead on the right of a corner.
_STEPS = ((0, 1), (1, 0), (0, -1), (-1, 0))
_AHEAD_RIGHT = ((0, 0), (0, -1), (-1, -1), (-1, 0))


@dataclass(frozen=True)
class Border:
    """Midpoints of the outer pixel edges as (row, column) in the crop, and the pixels inside."""

    points: Array
    pixel_count: int


@shared
def border(subject: Subject) -> Border:
    """The outer border of the largest piece. Pixels that touch at a corner are connected."""
    crop = subject.mass.crop
    padded = np.zeros((crop.shape[0] + 2, crop.shape[1] + 2), bool)
    padded[1:-1, 1:-1] = crop
    top_edges = padded[1:] > padded[:-1]
    points, areas = _trace(padded, top_edges, np.flatnonzero(top_edges))
    largest = int(areas.max())
    if len(areas) > 1:
        pieces = areas[areas > 0]
        if largest < (1 - MAX_SPECK_SHARE) * pieces.sum():
            raise Undefined(f"the mask is in {len(pieces)} pieces, so it has no single outline")
        if len(pieces) > 1:
            subject.doubts.append(SPECKS)
        if len(pieces) < len(areas):
            subject.doubts.append(HOLES)
    return Border(points, largest)


@compiled
def _trace(padded: Array, unseen: Array, starts: Array) -> tuple[Array, Array]:
    """Walk every border. Return the largest one, and the area of each (negative for a hole)."""
    areas = np.empty(len(starts), np.int64)
    loops, largest, longest, origin = 0, 0, 0, (0, 0)
    nowhere = np.empty((0, 2))
    for start in starts:
        above, column = divmod(start, padded.shape[1])
        if unseen[above, column]:
            length, area = _walk(padded, unseen, above + 1, column, nowhere)
            areas[loops] = area
            loops += 1
            if area > largest:
                largest, longest, origin = area, length, (above + 1, column)
    points = np.empty((longest, 2))
    _walk(padded, unseen, origin[0], origin[1], points)
    return points, areas[:loops]


@compiled
def _walk(padded: Array, unseen: Array, top: int, left: int, points: Array) -> tuple[int, int]:
    """Go round from a pixel's top left corner, mask on the right. Fill `points` if it has room."""
    row, column, heading, length, area = top, left, 0, 0, 0
    while True:
        down, across = _STEPS[heading]
        if heading == 0:
            unseen[row - 1, column] = False
        if length < len(points):
            # Corner (r, c) of the padded mask is at (r - 1.5, c - 1.5) in the crop.
            points[length, 0] = row + down / 2 - 1.5
            points[length, 1] = column + across / 2 - 1.5
        length += 1
        area += column * down
        row += down
        column += across
        on_left, on_right = _AHEAD_RIGHT[(heading + 3) % 4], _AHEAD_RIGHT[heading]
        if padded[row + on_left[0], column + on_left[1]]:
            heading = (heading + 3) % 4
        elif not padded[row + on_right[0], column + on_right[1]]:
            heading = (heading + 1) % 4
        if row == top and column == left and heading == 0:
            return length, area
