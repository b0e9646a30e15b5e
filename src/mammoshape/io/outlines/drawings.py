"""What annotation tools draw, and its pixels. Points are (x, y), and pixel i spans i to i + 1.

A drawing is checked only when it is drawn, so that a faulty one spoils no other.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from mammoshape.errors import InputError
from mammoshape.io.limits import MAX_PIXELS, check_size
from mammoshape.mammogram import Array
from mammoshape.mass import Box, Mass, Shape

MAX_POINTS = 200_000
# The boxes of an outline's parts, or of a slice's labels, together.
MAX_DRAWN_PIXELS = 10 * MAX_PIXELS
_MAX_COORDINATE = 100_000
# A traced line is an outline when its ends are closer than this share of its length.
_MAX_GAP = 0.05
_SIDES_AT_ONCE = 256  # which bounds the memory, since each side may cross every row


class Drawing(Protocol):
    def drawn(self, image_shape: Shape | None) -> Mass | Box:
        """Without a size, the image is taken to be just large enough."""


@dataclass(frozen=True)
class Polygons:
    """The union of `parts`. Each is a list of rings, where a ring inside another is a hole."""

    parts: Sequence[Sequence[Any]]

    def drawn(self, image_shape: Shape | None) -> Mass:
        parts = [[as_points(ring) for ring in part] for part in self.parts]
        _check_points([len(ring) for part in parts for ring in part])
        points = np.concatenate([ring for part in parts for ring in part])
        box, shape = _window(_bounds(points), image_shape)
        parts = [part for part in parts if sum(map(len, part))]
        boxes = [_bounds(np.concatenate(part)).shared_with(box) for part in parts]
        if sum(own.area for own in boxes) > MAX_DRAWN_PIXELS:
            raise InputError("its parts are too many and too large.")
        inside = np.zeros(box.shape, bool)
        for part, own in zip(parts, boxes, strict=True):
            if own.area:
                rings = [_within(ring, own) for ring in part]
                inside[own.slices_within(box)] |= _centres_inside(rings, own.shape)
        return Mass.from_crop(inside, (box.y0, box.x0), shape)


@dataclass(frozen=True)
class BorderChain:
    """A ring through the border pixels, which belong to the mass."""

    points: Array

    def drawn(self, image_shape: Shape | None) -> Mass:
        from mammoshape.imaging import filled  # that module loads Numba

        _check_points([len(self.points)])
        box, shape = _window(_bounds(as_points(self.points)), image_shape)
        inside = filled(_within(self.points, box), box.shape).view(bool)
        return Mass.from_crop(inside, (box.y0, box.x0), shape)


@dataclass(frozen=True)
class Ellipse:
    """`angle` is in radians, clockwise on the screen."""

    centre: Sequence[float]
    radii: Sequence[float]
    angle: float = 0.0

    def drawn(self, image_shape: Shape | None) -> Mass:
        ring = turned(unit_circle() * as_points(self.radii), self.angle) + as_points(self.centre)
        return polygon(ring).drawn(image_shape)


@dataclass(frozen=True)
class BoxAround:
    """The upright box around these points."""

    points: Any

    def drawn(self, image_shape: Shape | None) -> Box:
        points = as_points(self.points)
        box = Box(*points.min(axis=0), *points.max(axis=0))
        if not box.area:
            raise InputError("it is a box with no area.")
        if image_shape and not box.clipped(image_shape).area:
            raise InputError("it lies off the image.")
        return box


@dataclass(frozen=True)
class Bitmap:
    """Pixels that `decode` gives as booleans, with their top left one at (row, column) `corner`."""

    decode: Callable[[], Array]
    corner: tuple[int, int] = (0, 0)

    def drawn(self, image_shape: Shape | None) -> Mass:
        pixels, (top, left) = self.decode(), self.corner
        whole = Mass.from_crop(pixels, self.corner, ())
        size = top + pixels.shape[0], left + pixels.shape[1]
        box, shape = _window(whole.box, image_shape or size)
        return Mass.from_crop(whole.within(box), (box.y0, box.x0), shape)


@dataclass(frozen=True)
class MaskPixels:
    """What came from a mask, and so needs no drawing."""

    mass: Mass

    def drawn(self, image_shape: Shape | None) -> Mass:
        return self.mass


@dataclass(frozen=True)
class NoArea:
    """It encloses nothing. A point or a ruler `is_marker`: it was never meant as an outline."""

    kind: str
    is_marker: bool = False

    def drawn(self, image_shape: Shape | None) -> Mass:
        raise InputError(f"it is {self.kind}, which is neither an outline nor a box.")


POINT = NoArea("a point", is_marker=True)
LINE = NoArea("a line", is_marker=True)
OPEN_LINE = NoArea("an open line")


def polygon(ring: Any) -> Polygons:
    return Polygons([[ring]])


def traced_line(points: Any) -> Drawing:
    """An outline if it comes back to where it began."""
    line = np.asarray(points, float).reshape(-1, 2)
    if len(line) < 3:
        return LINE
    if np.isfinite(line).all():
        length = np.hypot(*np.diff(line, axis=0).T).sum()
        if math.dist(line[0], line[-1]) > _MAX_GAP * length:
            return OPEN_LINE
    return polygon(line)


def unknown(kind: object) -> NoArea:
    return NoArea(f"a shape of the kind '{kind}'")


def rectangle(centre: Sequence[float], size: Sequence[float], angle: float = 0.0) -> BoxAround:
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * as_points(size) / 2
    return BoxAround(turned(corners, angle) + centre)


def run_lengths(counts: Any, shape: Shape) -> Array:
    """The pixels, row by row, of runs that are in turn outside and inside."""
    check_size(shape)
    counts = np.asarray(counts, np.int64)
    if (counts < 0).any() or counts.sum(dtype=float) != math.prod(shape):
        raise InputError("its run lengths do not add up to its size.")
    return np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(shape)


def ellipse_on_axes(centre: Array, half_axes: Array) -> Polygons:
    """`half_axes` has two (x, y) steps, each from the centre to the end of an axis."""
    return polygon(unit_circle() @ half_axes + centre)


def unit_circle() -> Array:
    angles = np.linspace(0, 2 * np.pi, 720, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def turned(points: Array, angle: float) -> Array:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.asarray(points @ np.array([[cos, sin], [-sin, cos]]))


def as_points(values: Any) -> Array:
    points = np.asarray(values, float)
    if points.size % 2 or (points.ndim > 1 and points.shape[-1] != 2):
        raise InputError("its points are not pairs of x and y.")
    if not (np.abs(points) < _MAX_COORDINATE).all():
        raise InputError("it has points that are no pixel positions.")
    return points.reshape(-1, 2)


def _check_points(of_each_ring: list[int]) -> None:
    if max(of_each_ring, default=0) < 3 or sum(of_each_ring) > MAX_POINTS:
        raise InputError(f"it needs from 3 to {MAX_POINTS:,} points.")


def _bounds(points: Array) -> Box:
    return Box(*np.floor(points.min(axis=0)), *np.floor(points.max(axis=0)) + 1)


def _window(bounds: Box, image_shape: Shape | None) -> tuple[Box, Shape]:
    """The part of these bounds that lies on the image, and the image's size."""
    shape = image_shape or (max(bounds.y1, 0) + 1, max(bounds.x1, 0) + 1)
    check_size(shape)
    box = bounds.clipped(shape)
    if 2 * box.area < bounds.area:
        raise InputError("it lies mostly off the image.")
    return box, shape


def _within(ring: Array, box: Box) -> Array:
    """As (row, column) in the box, where whole numbers are pixel centres."""
    return np.asarray(ring[:, ::-1] - (box.y0 + 0.5, box.x0 + 0.5))


def _centres_inside(rings: list[Array], shape: tuple[int, int]) -> Array:
    """The pixels whose centres have an odd number of sides to their left.

    OpenCV's fill also takes the pixels that a side touches, which inflates a mass.
    """
    starts = np.concatenate([np.roll(ring, 1, axis=0) for ring in rings])
    ends = np.concatenate(rings)
    flips = np.zeros((shape[0], shape[1] + 1), bool)
    for first in range(0, len(ends), _SIDES_AT_ONCE):
        some = slice(first, first + _SIDES_AT_ONCE)
        np.logical_xor.at(flips, _crossings(starts[some], ends[some], shape), True)
    return np.asarray(np.logical_xor.accumulate(flips, axis=1)[:, :-1])


def _crossings(starts: Array, ends: Array, shape: tuple[int, int]) -> tuple[Array, Array]:
    """In each row that a side crosses, the first pixel whose centre is not left of the side."""
    top, bottom = np.ceil(np.sort([starts[:, 0], ends[:, 0]], axis=0)).clip(0, shape[0]).astype(int)
    heights = bottom - top
    side = np.repeat(np.arange(len(heights)), heights)
    rows = top[side] + np.arange(len(side)) - (heights.cumsum() - heights)[side]
    (y0, x0), (y1, x1) = starts[side].T, ends[side].T
    columns = np.ceil(x0 + (rows - y0) * (x1 - x0) / (y1 - y0))
    return rows, columns.clip(0, shape[1]).astype(int)
