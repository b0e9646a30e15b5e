"""Fractal dimensions of the outline and of its radial signature."""

import math

import numpy as np

from mammoshape.compiled import compiled
from mammoshape.features import polygons, references
from mammoshape.features.declaration import Feature, Subject, declare, shared
from mammoshape.features.outline import outline
from mammoshape.mammogram import Array

BOXES_A_SIDE = np.array([128.0, 64, 32, 16, 8, 4])  # each half of the one before
_FINEST = int(BOXES_A_SIDE[0])
RULERS = np.linspace(0.05, 0.2, 7)
_ORIENTATIONS = [step * math.pi / 16 for step in range(8)]

_CONTOUR = "the outline scaled to unit size"
_SIGNATURE = "d against arc length from 0 to 1"


@shared
def unit_contour(subject: Subject) -> Array:
    """The closed outline, turned to its farthest point and centred in a unit square."""
    return _in_unit_square(polygons.upright(outline(subject).points), 0.0)


@shared
def signature(subject: Subject) -> Array:
    """Rows of (arc length, d), both from 0 to 1."""
    radii = outline(subject).radii
    curve = np.ones((len(radii) + 1, 2))
    curve[:-1, 0], curve[:-1, 1] = np.arange(len(radii)) / len(radii), radii / radii[0]
    return curve


@declare(
    "shape",
    references.FRACTAL,
    Feature("fractal_box_2d", f"Box-counting dimension (1/4 to 1/128) of {_CONTOUR}."),
    Feature("fractal_box_1d", f"Box-counting dimension (1/4 to 1/128) of {_SIGNATURE}."),
)
def box_dimensions(subject: Subject) -> list[float]:
    points = polygons.upright(outline(subject).points)
    at_all_angles = np.sum([_boxes(_in_unit_square(points, a)) for a in _ORIENTATIONS], axis=0)
    return [_slope(BOXES_A_SIDE, each) for each in (at_all_angles, _boxes(signature(subject)))]


@declare(
    "shape",
    references.FRACTAL,
    Feature("fractal_ruler_2d", f"Ruler dimension (0.05 to 0.2) of {_CONTOUR}."),
    Feature("fractal_ruler_1d", f"Ruler dimension (0.05 to 0.2) of {_SIGNATURE}."),
)
def ruler_dimensions(subject: Subject) -> list[float]:
    # Walking both ways makes a mirror image give the same value.
    return [
        -_slope(RULERS, _steps(curve, RULERS) + _steps(curve[::-1].copy(), RULERS))
        for curve in (unit_contour(subject), signature(subject))
    ]


@compiled
def _slope(sizes: Array, counts: Array) -> float:
    """Of the least-squares line through their logarithms."""
    mean = covariance = variance = 0.0
    for size in sizes:
        mean += math.log(size) / len(sizes)
    for i in range(len(sizes)):
        covariance += (math.log(sizes[i]) - mean) * math.log(counts[i])
        variance += (math.log(sizes[i]) - mean) ** 2
    return covariance / variance


@compiled
def _in_unit_square(points: Array, angle: float) -> Array:
    """Turned by this angle, scaled and centred, and closed by its first point again."""
    count, cos, sin = len(points), math.cos(angle), math.sin(angle)
    curve = np.empty((count + 1, 2))
    for i in range(count):
        curve[i, 0] = cos * points[i, 0] - sin * points[i, 1]
        curve[i, 1] = sin * points[i, 0] + cos * points[i, 1]
    curve[count, 0], curve[count, 1] = curve[0, 0], curve[0, 1]
    top, left, bottom, right = polygons.bounds(curve)
    scale = 1 / max(bottom - top, right - left)
    for i in range(count + 1):
        curve[i, 0] = (curve[i, 0] - (top + bottom) / 2) * scale + 0.5
        curve[i, 1] = (curve[i, 1] - (left + right) / 2) * scale + 0.5
    return curve


@compiled
def _boxes(curve: Array) -> Array:
    """How many boxes a curve in the unit square meets, on each grid of `BOXES_A_SIDE`."""
    met = np.zeros((_FINEST, _FINEST), np.bool_)
    for i in range(1, len(curve)):
        y, x = curve[i - 1, 0] * _FINEST, curve[i - 1, 1] * _FINEST
        dy, dx = curve[i, 0] * _FINEST - y, curve[i, 1] * _FINEST - x
        samples = int(4 * max(abs(dy), abs(dx))) + 1
        dy, dx = dy / samples, dx / samples
        for sample in range(samples):
            row = min(max(int(y + (sample + 0.5) * dy), 0), _FINEST - 1)
            column = min(max(int(x + (sample + 0.5) * dx), 0), _FINEST - 1)
            met[row, column] = True
    counts = np.empty(len(BOXES_A_SIDE))
    for grid in range(len(counts)):
        coarser, count = np.empty((len(met) // 2, len(met) // 2), np.bool_), 0
        for row in range(len(coarser)):
            upper, lower = met[2 * row], met[2 * row + 1]
            for i in range(len(coarser)):
                within = upper[2 * i] + upper[2 * i + 1] + lower[2 * i] + lower[2 * i + 1]
                coarser[row, i] = within > 0
                count += within
        met, counts[grid] = coarser, count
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
