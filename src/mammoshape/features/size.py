"""Physical sizes."""

import math

import numpy as np

from mammoshape.compiled import compiled
from mammoshape.features.declaration import Feature, Subject, declare
from mammoshape.features.outline import hull, in_image, outline
from mammoshape.features.references import GEOMETRY, PAPER
from mammoshape.features.region import residual
from mammoshape.features.tracing import border
from mammoshape.mammogram import Array


@declare("size", GEOMETRY, Feature("area_mm2", "Area of the pixels inside the outline.", "mm²"))
def area(subject: Subject) -> float:
    return border(subject).pixel_count * math.prod(subject.pixel)


@declare("size", GEOMETRY, Feature("perimeter_mm", "Length of the outline.", "mm"))
def perimeter(subject: Subject) -> float:
    return outline(subject).perimeter


@declare("size", GEOMETRY, Feature("max_diameter_mm", "Largest distance across the outline.", "mm"))
def max_diameter(subject: Subject) -> float:
    return math.hypot(*_longest_chord(subject))


def axes(subject: Subject) -> tuple[float, float]:
    """The largest distance across the outline, and the width at right angles to it."""
    down, across = _longest_chord(subject)
    long = math.hypot(down, across)
    return long, float(np.ptp(hull(subject).points @ (across, -down))) / long


def calipers(subject: Subject) -> Array:
    """The ends of both `axes`, as (row, column) places in the image.

    The short one crosses the long one halfway between the two points that set the width.
    """
    points = hull(subject).points
    start, end = points[list(_farthest_pair(points))]
    along = (end - start) / math.dist(start, end)
    across = np.array([along[1], -along[0]])
    sides = points[[np.argmin(points @ across), np.argmax(points @ across)]]
    short = np.outer(sides @ across, across) + np.mean(sides @ along) * along
    return in_image(subject, np.array([(start, end), short]))


@declare("size", PAPER, Feature("nrv_mm", "The normalised residual value, unscaled.", "mm"))
def nrv_unscaled(subject: Subject) -> float:
    return residual(subject)


def _longest_chord(subject: Subject) -> Array:
    points = hull(subject).points
    start, end = _farthest_pair(points)
    return np.asarray(points[end] - points[start])


@compiled
def _farthest_pair(points: Array) -> tuple[int, int]:
    largest, pair = 0.0, (0, 0)
    for i in range(len(points)):
        for j in range(i):
            down, across = points[i, 0] - points[j, 0], points[i, 1] - points[j, 1]
            if down * down + across * across > largest:
                largest, pair = down * down + across * across, (i, j)
    return pair
