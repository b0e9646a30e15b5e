"""Spiculation, from the corners of a polygon model of the outline."""

import math
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from mammoshape.compiled import compiled
from mammoshape.features import polygons, references
from mammoshape.features.declaration import Feature, Subject, declare, shared
from mammoshape.features.outline import outline
from mammoshape.mammogram import Array

# Of the equivalent radius. One polygon's corners come and go in jumps, so five are averaged.
TOLERANCES = (0.02, 0.025, 0.03, 0.037, 0.045)
_MIN_TOLERANCE = 0.7  # pixels


@dataclass(frozen=True)
class PolygonModel:
    """For each corner: the smaller angle there, its kind, and the side that leads on from it."""

    points: Array
    angles: Array
    convex: Array
    sides: Array


@shared
def polygon_models(subject: Subject) -> list[PolygonModel]:
    curve, least = outline(subject), _MIN_TOLERANCE * max(subject.pixel)
    tolerances = [max(share * curve.radius, least) for share in TOLERANCES]
    kept_up_to = _simplification(curve.points, min(tolerances))
    corners = (curve.points[kept_up_to > tolerance] for tolerance in tolerances)
    return [PolygonModel(points, *_corners(points)) for points in corners]


@compiled
def _corners(points: Array) -> tuple[Array, Array, Array]:
    count = len(points)
    angles, convex, sides = np.empty(count), np.empty(count, np.bool_), np.empty(count)
    for i in range(count):
        after = (i + 1) % count
        down, across = points[i, 0] - points[i - 1, 0], points[i, 1] - points[i - 1, 1]
        on_down, on_across = points[after, 0] - points[i, 0], points[after, 1] - points[i, 1]
        angles[i] = polygons.angle_between(-down, -across, on_down, on_across)
        convex[i] = across * on_down >= down * on_across
        sides[i] = math.hypot(on_down, on_across)
    return angles, convex, sides


@declare(
    "shape",
    references.SPICULES,
    Feature(
        "spiculation_index",
        "Mean of 1 + cos t over the spicules of a polygon model, weighted by their length; t is a "
        "spicule's mean narrow angle. About 0.1 when round, near 2 for needles.",
    ),
)
def spiculation_index(subject: Subject) -> float:
    models = polygon_models(subject)
    return fmean(_spiculation_index(model.angles, model.convex, model.sides) for model in models)


@compiled
def _spiculation_index(angles: Array, convex: Array, sides: Array) -> float:
    """A spicule runs from one concave corner to the next. A convex polygon is one spicule."""
    count, start = len(angles), 0
    while start < count - 1 and convex[start]:
        start += 1
    weighted = perimeter = 0.0
    first = start
    while first < start + count:
        last = first + 1
        while last < start + count and convex[last % count]:
            last += 1
        mean = _mean_convex_angle(angles, convex, first, last, math.pi)
        narrow = _mean_convex_angle(angles, convex, first, last, mean)
        for corner in range(first, last):
            weighted += (1 + math.cos(narrow)) * sides[corner % count]
            perimeter += sides[corner % count]
        first = last
    return weighted / perimeter


@compiled
def _mean_convex_angle(angles: Array, convex: Array, first: int, last: int, widest: float) -> float:
    """Over those of these corners that are no wider than `widest`; straight if there are none."""
    total, counted = 0.0, 0
    for corner in range(first, last):
        i = corner % len(angles)
        if convex[i] and angles[i] <= widest + 1e-9:
            total += angles[i]
            counted += 1
    return total / counted if counted else math.pi


@declare(
    "shape",
    references.TURNING,
    Feature(
        "turning_spiculation",
        "W, the mean of (1 + cos t) / 2 over the polygon model's convex corners, weighted by the "
        "length of their sides. Near 0 when round.",
    ),
    Feature(
        "turning_convexity",
        "1 minus the mean of W over the convex and W over the concave corners. Near 1 when round.",
    ),
)
def turning(subject: Subject) -> tuple[float, float]:
    models = polygon_models(subject)
    convex = fmean(_sharpness(model.angles, model.convex, model.sides) for model in models)
    concave = fmean(_sharpness(model.angles, ~model.convex, model.sides) for model in models)
    return convex, 1 - (convex + concave) / 2


@compiled
def _sharpness(angles: Array, counted: Array, sides: Array) -> float:
    """W over the `counted` corners, and 0 if there are none."""
    weighted = length = 0.0
    for i in range(len(angles)):
        if counted[i]:
            weighted += (1 + math.cos(angles[i])) / 2 * (sides[i - 1] + sides[i])
            length += sides[i - 1] + sides[i]
    return weighted / length if length else 0.0


@compiled
def _simplification(points: Array, finest: float) -> Array:
    """For each point, the tolerance up to which Douglas-Peucker keeps it; 0 if not at `finest`.

    It starts from point 0, the farthest, so that pose does not choose the corners. The first two
    rounds always split, which gives even a tiny outline a polygon.
    """
    count = len(points)
    kept_up_to = np.zeros(count)
    kept_up_to[0] = np.inf
    spans = [(0, count, 0)]
    while len(spans):
        first, last, depth = spans.pop()
        y, x = points[first, 0], points[first, 1]
        dy, dx = points[last % count, 0] - y, points[last % count, 1] - x
        per_length = 1 / (dy * dy + dx * dx + 1e-300)
        worst, split = finest**2 if depth > 1 else 0.0, -1
        for i in range(first + 1, last):
            py, px = points[i, 0] - y, points[i, 1] - x
            along = min(max((py * dy + px * dx) * per_length, 0.0), 1.0)
            distance = (py - along * dy) ** 2 + (px - along * dx) ** 2
            if distance > worst:
                worst, split = distance, i
        if split >= 0:
            own = math.sqrt(worst) if depth > 1 else np.inf
            kept_up_to[split] = min(own, kept_up_to[first], kept_up_to[last % count])
            spans.append((first, split, depth + 1))
            spans.append((split, last, depth + 1))
    return kept_up_to
