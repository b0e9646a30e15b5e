"""Geometry of closed polygons, each an (n, 2) array of float64."""

import cmath
import math

import numpy as np

from mammoshape.compiled import compiled
from mammoshape.mammogram import Array


@compiled
def perimeter(points: Array) -> float:
    total = 0.0
    for i in range(len(points)):
        total += _side(points, i)
    return total


@compiled
def area_and_centroid(points: Array) -> tuple[float, float, float]:
    twice_area = row = column = 0.0
    for i in range(len(points)):
        cross = points[i - 1, 0] * points[i, 1] - points[i, 0] * points[i - 1, 1]
        twice_area += cross
        row += (points[i - 1, 0] + points[i, 0]) * cross
        column += (points[i - 1, 1] + points[i, 1]) * cross
    return abs(twice_area) / 2, row / (3 * twice_area), column / (3 * twice_area)


@compiled
def bounds(points: Array) -> tuple[float, float, float, float]:
    """Top, left, bottom and right."""
    top = bottom = points[0, 0]
    left = right = points[0, 1]
    for i in range(len(points)):
        top, bottom = min(top, points[i, 0]), max(bottom, points[i, 0])
        left, right = min(left, points[i, 1]), max(right, points[i, 1])
    return top, left, bottom, right


@compiled
def placed(points: Array, scale: Array, shift: Array) -> Array:
    """`points * scale + shift`, at which NumPy is slow for rows of two."""
    result = np.empty((len(points), 2))
    for i in range(len(points)):
        for axis in range(2):
            result[i, axis] = points[i, axis] * scale[axis] + shift[axis]
    return result


@compiled
def resampled(points: Array, count: int, start: int) -> Array:
    """`count` points at equal steps of arc length, beginning at vertex `start`."""
    step = perimeter(points) / count
    result = np.empty((count, 2))
    vertex, passed, side = start, 0.0, 0.0
    for i in range(count):
        while passed + side <= i * step:
            passed += side
            vertex = vertex + 1 if vertex + 1 < len(points) else 0
            side = _side(points, vertex)
        share = (i * step - passed) / side
        for axis in range(2):
            result[i, axis] = (1 - share) * points[vertex - 1, axis] + share * points[vertex, axis]
    return result


@compiled
def smoothed(points: Array, sigma: float) -> Array:
    """A Gaussian filter along the curve, `sigma` in vertices."""
    count, reach = len(points), math.ceil(3.5 * sigma)
    wrapped = np.empty(2 * (count + 2 * reach))
    vertex = -reach % count
    for i in range(count + 2 * reach):
        wrapped[2 * i], wrapped[2 * i + 1] = points[vertex, 0], points[vertex, 1]
        vertex = vertex + 1 if vertex + 1 < count else 0
    result, total = np.zeros(2 * count), 0.0
    for offset in range(2 * reach + 1):
        weight = math.exp(-0.5 * ((offset - reach) / sigma) ** 2)
        total += weight
        shifted = wrapped[2 * offset :]
        for i in range(2 * count):
            result[i] += weight * shifted[i]
    for i in range(2 * count):
        result[i] /= total
    return result.reshape(count, 2)


@compiled
def angles(before: Array, at: Array, after: Array) -> Array:
    """The smaller angle, in radians, at each point of `at` between its two given neighbours."""
    result = np.empty(len(at))
    for i in range(len(at)):
        ay, ax = before[i, 0] - at[i, 0], before[i, 1] - at[i, 1]
        by, bx = after[i, 0] - at[i, 0], after[i, 1] - at[i, 1]
        result[i] = angle_between(ay, ax, by, bx)
    return result


@compiled
def angle_between(ay: float, ax: float, by: float, bx: float) -> float:
    """Of two vectors, from 0 to pi."""
    return math.atan2(abs(ay * bx - ax * by), ay * by + ax * bx)


@compiled
def _side(points: Array, end: int) -> float:
    down, across = points[end, 0] - points[end - 1, 0], points[end, 1] - points[end - 1, 1]
    return math.sqrt(down * down + across * across)


def upright(points: Array) -> Array:
    """Turn about the origin until the first point lies on an axis, which removes the pose."""
    turn = cmath.rect(1, -math.atan2(points[0, 1], points[0, 0]))
    return np.asarray((points.view(complex) * turn).view(float))
