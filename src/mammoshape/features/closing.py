"""Morphological closing: what a disc that rolls around the outline cannot reach."""

import math

import numpy as np

from mammoshape.compiled import compiled
from mammoshape.features import polygons
from mammoshape.features.declaration import Subject, Undefined
from mammoshape.features.outline import outline
from mammoshape.imaging import filled
from mammoshape.mammogram import Array

CLOSING_RADIUS = 0.25  # of the equivalent radius
_DRAWN_RADIUS = 64  # pixels: the equivalent radius at which the outline is drawn
_MAX_SIDE = 40 * _DRAWN_RADIUS
_REACH = round(CLOSING_RADIUS * _DRAWN_RADIUS)
_DISC_HALF_WIDTHS = np.array([math.isqrt(_REACH**2 - y**2) for y in range(-_REACH, _REACH + 1)])


def closing(subject: Subject) -> tuple[Array, Array, Array]:
    """The outline drawn at a fixed size, the pixels inside it, and their closing."""
    curve = outline(subject)
    points = polygons.upright(curve.points) * (_DRAWN_RADIUS / curve.radius)
    top, left, bottom, right = polygons.bounds(points)
    points += (_REACH + 2 - top, _REACH + 2 - left)
    rows, columns = (math.ceil(side + 2 * _REACH + 5) for side in (bottom - top, right - left))
    if max(rows, columns) > _MAX_SIDE:
        raise Undefined("the mask is too thin to close")
    inside = filled(points, (rows, columns)).view(bool)
    # An erosion is a dilation of the background.
    return points, inside, ~_dilated(~_dilated(inside))


@compiled
def _dilated(mask: Array) -> Array:
    """By the disc. Each run along a row widens as a whole, so only its ends cost anything."""
    rows, columns = mask.shape
    # +1 where a widened run starts and -1 after it ends, with room for the disc on every side.
    changes = np.zeros((rows + 2 * _REACH, columns + 2 * _REACH + 1), np.int16)
    for row in range(rows):
        before = False
        for column in range(columns + 1):
            here = column < columns and mask[row, column]
            if here != before:
                change = 1 if here else -1
                for down, half_width in enumerate(_DISC_HALF_WIDTHS):
                    changes[row + down, column + _REACH - change * half_width] += change
                before = here
    dilated = np.empty((rows, columns), np.bool_)
    for row in range(rows):
        covering = changes[row + _REACH, :_REACH].sum()
        line = changes[row + _REACH, _REACH:]
        for column in range(columns):
            covering += line[column]
            dilated[row, column] = covering > 0
    return dilated
