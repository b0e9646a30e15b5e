"""Correcting an outline with clicks, or making it tighter or looser."""

import math
from collections.abc import Sequence
from dataclasses import astuple

import numpy as np

from mammoshape.arguments import (
    AnyImage,
    AnyMass,
    as_image,
    as_mass,
)
from mammoshape.checks import as_array, as_number
from mammoshape.errors import InputError
from mammoshape.imaging import blurred, signed_distance, unit_range
from mammoshape.mammogram import Array
from mammoshape.mass import Box, Mass
from mammoshape.prompts import Point
from mammoshape.segmentation.pieces import central_piece

XY = tuple[float, float]

# Lengths are shares of the mass's equivalent radius.
_STEP = 0.05
_CLICK_MARGIN = 0.05
_CLICK_WIDTH = 0.35
_MAX_CLICK_DISTANCE = 2.0
_GREY_INFLUENCE = 0.5
_MAX_STEPS = 20


def correct(
    image: AnyImage,
    mass: AnyMass,
    *,
    include: Sequence[XY | Point] = (),
    exclude: Sequence[XY | Point] = (),
    looser: float = 0,
) -> Mass:
    """Move the outline past some (x, y) points, and out by `looser` steps (in, if negative).

    A step is about 5% of the radius. The outline grows further into bright tissue than into dark,
    and retreats further from dark. A mass that was not assessable stays so.
    """
    pixels, mass = (image := as_image(image)).pixels, as_mass(mass, image)
    include, exclude, looser = _points(include), _points(exclude), as_number(looser, "`looser`")
    if not abs(looser) <= _MAX_STEPS:
        raise InputError(f"An outline moves by at most {_MAX_STEPS} steps at once.")
    radius = math.sqrt(np.count_nonzero(mass.crop) / math.pi)
    reach = (_MAX_CLICK_DISTANCE + 1 if len(include) else 0.3 + 2 * _STEP * abs(looser)) * radius
    box = mass.box.grown(math.ceil(reach) + 2, math.ceil(reach) + 2).clipped(pixels.shape)
    depth = -signed_distance(mass.within(box))
    brightness = _brightness(pixels[box.slices], depth, radius)

    def push(sign: float) -> Array:
        return sign + _GREY_INFLUENCE * brightness

    depth += abs(looser) * max(_STEP * radius, 1) * push(np.sign(looser))
    clicks = [(*_pixel(point, box), 1) for point in include]
    clicks += [(*_pixel(point, box), -1) for point in exclude if box.holds(*point)]
    rows, columns = np.ogrid[: box.shape[0], : box.shape[1]]
    for row, column, sign in clicks * 3:  # again, since a click can undo its neighbour
        if (short := -sign * depth[row, column]) >= 0:
            if short > _MAX_CLICK_DISTANCE * radius + 1:
                raise InputError("That point is too far from the mass.")
            width = max(_CLICK_WIDTH * radius, short, 1)
            distance = np.hypot(rows - row, columns - column) / (2.4 * width)
            bump = np.maximum(1 - distance**2, 0) ** 3 * push(sign)
            depth += (short + max(_CLICK_MARGIN * radius, 0.5)) * bump / abs(bump[row, column])
    if not (depth > 0).any():
        raise InputError("That would leave nothing of the mass.")
    return mass.changed_to(Mass.from_crop(central_piece(depth > 0), (box.y0, box.x0), pixels.shape))


def _points(given: object) -> list[XY]:
    """One point may stand without a list around it."""
    if isinstance(given, Point):
        given = [given]
    if isinstance(given, list | tuple):
        given = [astuple(each) if isinstance(each, Point) else each for each in given]
    points = as_array(given, expected := "Points are pairs of numbers, (x, y).")
    if points.size and (points.shape[-1:] != (2,) or not np.isfinite(points).all()):
        raise InputError(expected)
    return [(x, y) for x, y in points.reshape(-1, 2).tolist()]


def _brightness(window: Array, depth: Array, radius: float) -> Array:
    """From -1 to 1: darker or brighter than the present outline."""
    grey = blurred(np.nan_to_num(unit_range(window)), max(0.04 * radius, 0.5))
    near = grey[np.abs(depth) <= max(0.3 * radius, 1)]
    if not len(near):
        return np.zeros_like(grey)
    return np.asarray(np.tanh((grey - near.mean()) / (near.std() + 1e-6)))


def _pixel(point: XY, box: Box) -> tuple[int, int]:
    if not box.holds(*point):
        raise InputError("That point is too far from the mass, or off the image.")
    return int(point[1] + 0.5) - box.y0, int(point[0] + 0.5) - box.x0
