"""Physical sizes."""

import math

import numpy as np

from mammoshape.compiled import compiled
from mammoshape.features.declaration import Feature, Subject, declare
from mammoshape.features.outline import hull, outline
from mammoshape.features.region import residual
from mammoshape.features.sources import GEOMETRY, PAPER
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
