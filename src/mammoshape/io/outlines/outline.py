"""An outline as a file gives it, and its pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mammoshape.compiled import compiled
from mammoshape.errors import InputError
from mammoshape.imaging import filled
from mammoshape.io.limits import check_size
from mammoshape.mammogram import Array
from mammoshape.mass import Box, Mass, Shape

_MAX_POINTS = 200_000
_MAX_COORDINATE = 100_000


@dataclass(frozen=True, eq=False)
class Outline:
    """Either `rings` of (x, y) points, where pixel i spans i to i + 1, or a ready `mass`.

    A ring inside another is a hole. `on_pixels` says that a ring runs through border pixels, which
    belong to the mass. `image` (a file name or a DICOM UID) and `frame` say where it belongs, and
    `image_shape` how large that image was, if the file knows.
    """

    name: str
    rings: Sequence[Array] = ()
    mass: Mass | None = None
    on_pixels: bool = False
    image: str = ""
    image_shape: Shape | None = None
    frame: int | None = None

    def to_mass(self, image_shape: Shape | None) -> Mass:
        """Without any image size, the image is taken to be just large enough."""
        if self.mass:
            return self.mass
        rings = [np.asarray(ring, float).reshape(-1, 2) for ring in self.rings]
        if not rings or min(map(len, rings)) < 3 or sum(map(len, rings)) > _MAX_POINTS:
            raise InputError(f"outline '{self.name}' needs from 3 to {_MAX_POINTS:,} points.")
        points = np.concatenate(rings)
        if not (np.abs(points) < _MAX_COORDINATE).all():
            raise InputError(f"outline '{self.name}' has points that are no pixel positions.")
        bounds = Box(*np.floor(points.min(axis=0)), *np.floor(points.max(axis=0)) + 1)
        shape = self.image_shape or image_shape or (max(bounds.y1, 0) + 1, max(bounds.x1, 0) + 1)
        check_size(shape)
        box = bounds.clipped(shape)
        if 2 * math.prod(box.shape) < math.prod(bounds.shape):
            raise InputError(f"outline '{self.name}' lies mostly off the image.")
        rings = [ring[:, ::-1] - (box.y0 + 0.5, box.x0 + 0.5) for ring in rings]
        if self.on_pixels:
            inside = filled(rings[0], box.shape).view(bool)
        else:
            crossings = np.zeros((box.shape[0], box.shape[1] + 1), bool)
            for ring in rings:
                _mark_crossings(ring, crossings)
            inside = np.logical_xor.accumulate(crossings, axis=1)[:, :-1]
        return Mass.from_crop(inside, (box.y0, box.x0), shape)


@compiled
def _mark_crossings(ring: Array, crossings: Array) -> None:
    """In each row, flip the first pixel whose centre lies to the right of a side.

    OpenCV's fill also takes the pixels that a side touches, which inflates a mass.
    """
    for i in range(len(ring)):
        y0, x0, y1, x1 = ring[i - 1, 0], ring[i - 1, 1], ring[i, 0], ring[i, 1]
        for row in range(
            max(math.ceil(min(y0, y1)), 0), min(math.ceil(max(y0, y1)), len(crossings))
        ):
            column = math.ceil(x0 + (row - y0) * (x1 - x0) / (y1 - y0))
            crossings[row, min(max(column, 0), crossings.shape[1] - 1)] ^= True
