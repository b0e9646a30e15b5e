"""Fractal dimensions of the outline and of its radial signature."""

import math

import numpy as np

from mammoshape.compiled import compiled
from mammoshape.features import polygons, sources
from mammoshape.features.declaration import Feature, Subject, declare, shared
from mammoshape.features.outline import outline
from mammoshape.mammogram import Array

BOXES_A_SIDE = np.array([128, 64, 32, 16, 8, 4])
RULERS = np.linspace(0.05, 0.2, 7)
_ORIENTATIONS = np.arange(8) * np.pi / 16

_CONTOUR = "the outline scaled to unit size"
_SIGNATURE = "d against arc length from 0 to 1"


@shared
def unit_contours(subject: Subject) -> list[Array]:
    """The closed outline at eight angles to its farthest point, each centred in a unit square."""
    points = polygons.upright(outline(subject).points)
    return [_in_unit_square(points, angle) for angle in _ORIENTATIONS]


@shared
def signature(subject: Subject) -> Array:
    radii = outline(subject).radii
    return np.column_stack([np.linspace(0, 1, len(radii) + 1), np.r_[radii / radii[0], 1]])


@declare(
    "shape",
    sources.FRACTAL,
    Feature("fractal_box_2d", f"Box-counting dimension (1/4 to 1/128) of {_CONTOUR}."),
    Feature("fractal_box_1d", f"Box-counting dimension (1/4 to 1/128) of {_SIGNATURE}."),
)
def box_dimensions(subject: Subject) -> list[float]:
    counts = (
        np.mean([_boxes(curve, BOXES_A_SIDE) for curve in unit_contours(subject)], axis=0),
        _boxes(signature(subject), BOXES_A_SIDE),
    )
    return [_slope(BOXES_A_SIDE, count) for count in counts]


@declare(
    "shape",
    sources.FRACTAL,
    Feature("fractal_ruler_2d", f"Ruler dimension (0.05 to 0.2) of {_CONTOUR}."),
    Feature("fractal_ruler_1d", f"Ruler dimension (0.05 to 0.2) of {_SIGNATURE}."),
)
def ruler_dimensions(subject: Subject) -> list[float]:
    # Walking both ways makes a mirror image give the same value.
    return [
        -_slope(RULERS, _steps(curve, RULERS) + _steps(curve[::-1].copy(), RULERS))
        for curve in (unit_contours(subject)[0], signature(subject))
    ]


def _slope(sizes: Array, counts: Array) -> float:
    centred = np.log(sizes) - np.log(sizes).mean()
    return float(centred @ np.log(counts) / (centred @ centred))


@compiled
def _in_unit_square(points: Array, angle: float) -> Array:
    curve = np.empty((len(points) + 1, 2))
    cos, sin = math.cos(angle), math.sin(angle)
    top = bottom = left = right = 0.0
    for i in range(len(curve)):
        y, x = points[i % len(points), 0], points[i % len(points), 1]
        y, x = cos * y - sin * x, sin * y + cos * x
        curve[i, 0], curve[i, 1] = y, x
        if i == 0:
            top, bottom, left, right = y, y, x, x
        top, bottom, left, right = min(top, y), max(bottom, y), min(left, x), max(right, x)
    size = max(bottom - top, right - left)
    for i in range(len(curve)):
        curve[i, 0] = (curve[i, 0] - (top + bottom) / 2) / size + 0.5
        curve[i, 1] = (curve[i, 1] - (left + right) / 2) / size + 0.5
    return curve


@compiled
def _boxes(curve: Array, sides: Array) -> Array:
    """How many boxes a curve in the unit square meets, on grids that halve from `sides[0]`."""
    finest = sides[0]
    met, counts = np.zeros((len(sides), finest, finest), np.bool_), np.zeros(len(sides))
    for i in range(1, len(curve)):
        dy, dx = curve[i, 0] - curve[i - 1, 0], curve[i, 1] - curve[i - 1, 1]
        samples = int(4 * finest * max(abs(dy), abs(dx))) + 1
        for sample in range(samples):
            share = (sample + 0.5) / samples
            row = min(int((curve[i - 1, 0] + share * dy) * finest), finest - 1)
            column = min(int((curve[i - 1, 1] + share * dx) * finest), finest - 1)
            for grid in range(len(sides)):
                if met[grid, row >> grid, column >> grid]:
                    break
                met[grid, row >> grid, column >> grid] = True
                counts[grid] += 1
    return counts


@compiled
def _steps(curve: Array, rulers: Array) -> Array:
    """How many times each ruler fits along an open curve, with the last part as a fraction."""
    steps = np.zeros(len(rulers))
    for k, ruler in enumerate(rulers):
        y, x = curve[0, 0], curve[0, 1]
        for i in range(1, len(curve)):
            while (curve[i, 0] - y) ** 2 + (curve[i, 1] - x) ** 2 >= ruler**2:
                # Move to where this side leaves the circle around the last stop.
                dy, dx = curve[i, 0] - curve[i - 1, 0], curve[i, 1] - curve[i - 1, 1]
                py, px = curve[i - 1, 0] - y, curve[i - 1, 1] - x
                a, b, c = dy * dy + dx * dx, py * dy + px * dx, py * py + px * px - ruler**2
                share = (math.sqrt(max(b * b - a * c, 0.0)) - b) / a
                y, x = curve[i - 1, 0] + share * dy, curve[i - 1, 1] + share * dx
                steps[k] += 1
        steps[k] += math.hypot(curve[-1, 0] - y, curve[-1, 1] - x) / ruler
    return steps
