"""Correcting an outline with clicks, or making it tighter or looser."""

import math
from collections.abc import Sequence
from dataclasses import astuple

import numpy as np

from mammoshape.arguments import AnyImage, AnyMass, as_image, as_mass
from mammoshape.checks import as_array, as_number
from mammoshape.errors import InputError
from mammoshape.imaging import blurred, resized, resized_to_unit_range, signed_distance
from mammoshape.mammogram import Array
from mammoshape.mass import Box, Mass
from mammoshape.prompts import Point
from mammoshape.segmentation.pieces import central_piece

type XY = tuple[float, float]

# Lengths are shares of the mass's equivalent radius.
_STEP = 0.05
_CLICK_MARGIN = 0.05
_CLICK_WIDTH = 0.35
_MAX_CLICK_DISTANCE = 2.0
_GREY_INFLUENCE = 0.5
_MAX_STEPS = 20
_FINEST_RADIUS = 100  # pixels; the grey is blurred, so a larger mass is shrunk to this first


def correct(
    image: AnyImage,
    mass: AnyMass,
    *,
    include: Sequence[XY | Point] = (),
    exclude: Sequence[XY | Point] = (),
    looser: float = 0,
) -> Mass:
    """Move an outline past some points, or make it looser or tighter all round.

    The outline grows further into bright tissue than into dark, and retreats further from dark.

    Parameters
    ----------
    image : Mammogram, array or path
        The image. An array is 2D, with dense tissue bright.
    mass : Mass, mask or path
        The outline to correct.
    include : sequence of Point or (x, y), optional
        Points that must end up inside, each within two radii of the outline.
    exclude : sequence of Point or (x, y), optional
        Points that must end up outside.
    looser : float, default 0
        Steps outward, or inward if negative, up to 20. A step is about 5% of the mass's radius.

    Returns
    -------
    Mass
        The new outline. An automatic one now counts as corrected, and a mass that was not
        assessable stays so.

    Examples
    --------
    >>> import mammoshape as ms
    >>> sample = ms.synthetic_mammogram()
    >>> mass = sample.masses["round"]
    >>> x, y = mass.box.x1 + 5, round(mass.box.centre[1])
    >>> corrected = ms.correct(sample.image, mass, include=[(x, y)])
    >>> bool(mass.to_mask()[y, x]), bool(corrected.to_mask()[y, x])
    (False, True)
    """
    image = as_image(image)
    pixels, mass = image.pixels, as_mass(mass, image)
    include, exclude, looser = _points(include), _points(exclude), as_number(looser, "`looser`")
    if not abs(looser) <= _MAX_STEPS:
        raise InputError(f"An outline moves by at most {_MAX_STEPS} steps at once.")
    radius = math.sqrt(mass.area / math.pi)
    reach = max(0.3 + 2 * _STEP * abs(looser), _reach_of(include, mass, radius)) * radius
    box = mass.box.grown(math.ceil(reach) + 2, math.ceil(reach) + 2).clipped(pixels.shape)
    depth = -signed_distance(mass.within(box))
    brightness = _brightness(pixels[box.slices], depth, radius)

    def push(sign: float, where: tuple[int | slice, ...] = ()) -> Array:
        return sign + _GREY_INFLUENCE * brightness[where]

    depth += abs(looser) * max(_STEP * radius, 1) * push(np.sign(looser))
    clicks = [(*_pixel(point, box), 1) for point in include]
    clicks += [(*_pixel(point, box), -1) for point in exclude if box.holds(*point)]
    for row, column, sign in clicks * 3:  # again, since a click can undo its neighbour
        if (short := -sign * depth[row, column]) >= 0:
            if short > _MAX_CLICK_DISTANCE * radius + 1:
                raise InputError("That point is too far from the mass.")
            near, bump = _bump(row, column, _bump_radius(short, radius), box.shape)
            height = short + max(_CLICK_MARGIN * radius, 0.5)
            depth[near] += height * bump * push(sign, near) / abs(push(sign, (row, column)))
    if not (depth > 0).any():
        raise InputError("That would leave nothing of the mass.")
    return mass.changed_to(Mass.from_crop(central_piece(depth > 0), (box.y0, box.x0), pixels.shape))


def _bump_radius(distance: float, radius: float) -> float:
    """How far around it a click moves the outline, if it lies this far from the outline."""
    return 2.4 * max(_CLICK_WIDTH * radius, distance, 1)


def _bump(
    row: int, column: int, radius: float, shape: tuple[int, int]
) -> tuple[tuple[slice, slice], Array]:
    """The window around a click, and weights that fall smoothly from 1 there to 0."""
    reach = math.ceil(radius)
    near = Box(column, row, column + 1, row + 1).grown(reach, reach).clipped(shape)
    rows, columns = np.ogrid[near.slices]
    falling = np.maximum(1 - ((rows - row) ** 2 + (columns - column) ** 2) / radius**2, 0)
    return near.slices, falling * falling * falling


def _reach_of(include: list[XY], mass: Mass, radius: float) -> float:
    """In radii: how far beyond the mass these clicks can move its outline."""
    if not include:
        return 0
    rows, columns = mass.indices()
    farthest = max(math.sqrt(((columns - x) ** 2 + (rows - y) ** 2).min()) for x, y in include)
    return min((farthest + _bump_radius(farthest, radius)) / radius, _MAX_CLICK_DISTANCE + 1)


def _points(given: object) -> list[XY]:
    """One point may stand without a list around it."""
    if isinstance(given, Point):
        given = [given]
    if isinstance(given, list | tuple):
        given = [astuple(each) if isinstance(each, Point) else each for each in given]
    expected = "Points are pairs of numbers, (x, y)."
    points = as_array(given, expected)
    if points.size and (points.shape[-1:] != (2,) or not np.isfinite(points).all()):
        raise InputError(expected)
    return [(x, y) for x, y in points.reshape(-1, 2).tolist()]


def _brightness(window: Array, depth: Array, radius: float) -> Array:
    """From -1 to 1: darker or brighter than the present outline."""
    zoom = min(_FINEST_RADIUS / radius, 1)
    rows, columns = (math.ceil(side * zoom) for side in window.shape)
    small = np.nan_to_num(resized_to_unit_range(window, (rows, columns)))
    grey = resized(blurred(small, max(0.04 * radius * zoom, 0.5)), window.shape)
    near = grey[np.abs(depth) <= max(0.3 * radius, 1)]
    if not len(near):
        return np.zeros_like(grey)
    return np.asarray(np.tanh((grey - near.mean()) / (near.std() + 1e-6)))


def _pixel(point: XY, box: Box) -> tuple[int, int]:
    if not box.holds(*point):
        raise InputError("That point is too far from the mass, or off the image.")
    return int(point[1] + 0.5) - box.y0, int(point[0] + 0.5) - box.x0
