"""Spiculation, from the corners of a polygon model of the outline."""

import math
from dataclasses import dataclass

import numpy as np

from mammoshape.compiled import compiled
from mammoshape.features import polygons, sources
from mammoshape.features.declaration import Feature, Subject, declare, shared
from mammoshape.features.outline import Outline, outline
from mammoshape.mammogram import Array

# Of the equivalent radius. One polygon's corners come and go in jumps, so five are averaged.
TOLERANCES = (0.02, 0.025, 0.03, 0.037, 0.045)
_MIN_TOLERANCE = 0.7  # pixels


@dataclass(frozen=True)
class Corners:
    """For each corner: the smaller angle there, its kind, and the side that leads on from it."""

    points: Array
    angles: Array
    convex: Array
    sides: Array


@shared
def polygon_models(subject: Subject) -> list[Corners]:
    curve, least = outline(subject), _MIN_TOLERANCE * max(subject.pixel)
    return [_corners(curve, max(share * curve.radius, least)) for share in TOLERANCES]


def _corners(curve: Outline, tolerance: float) -> Corners:
    points = curve.points[_simplified(curve.points, tolerance)]
    before, after = np.roll(points, 1, axis=0), np.roll(points, -1, axis=0)
    (down, across), (on_down, on_across) = (points - before).T, (after - points).T
    convex = across * on_down >= down * on_across
    return Corners(
        points, polygons.angles(before, points, after), convex, np.hypot(on_down, on_across)
    )


@declare(
    "shape",
    sources.SPICULES,
    Feature(
        "spiculation_index",
        "Mean of 1 + cos t over the spicules of a polygon model, weighted by their length; t is a "
        "spicule's mean narrow angle. About 0.1 when round, near 2 for needles.",
    ),
)
def spiculation_index(subject: Subject) -> float:
    return float(np.mean([_spiculation_index(model) for model in polygon_models(subject)]))


def _spiculation_index(model: Corners) -> float:
    # A spicule runs from one concave corner to the next; the first and last are the same one.
    spicule = np.cumsum(~model.convex) % max(np.count_nonzero(~model.convex), 1)
    lengths = np.bincount(spicule, model.sides)

    def mean_angle(counted: Array) -> Array:
        count = np.bincount(spicule, counted)
        total = np.bincount(spicule, counted * model.angles)
        return np.where(count, total / np.maximum(count, 1), math.pi)

    narrow = model.convex & (model.angles <= mean_angle(model.convex)[spicule] + 1e-9)
    return float(np.average(1 + np.cos(mean_angle(narrow)), weights=lengths))


@declare(
    "shape",
    sources.TURNING,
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
    spiculation, convexity = np.mean([_turning(model) for model in polygon_models(subject)], axis=0)
    return spiculation, convexity


def _turning(model: Corners) -> tuple[float, float]:
    sharpness, lengths = (1 + np.cos(model.angles)) / 2, model.sides + np.roll(model.sides, 1)
    convex, concave = (
        float(sharpness[kind] @ lengths[kind] / lengths[kind].sum()) if kind.any() else 0.0
        for kind in (model.convex, ~model.convex)
    )
    return convex, 1 - (convex + concave) / 2


@compiled
def _simplified(points: Array, tolerance: float) -> Array:
    """Douglas-Peucker from point 0, the farthest, so that pose does not choose the corners.

    The first two rounds always split, which gives even a tiny outline a polygon.
    """
    count = len(points)
    kept = np.zeros(count, np.bool_)
    kept[0] = True
    spans = [(0, count, 0)]
    while len(spans):
        first, last, depth = spans.pop()
        y, x = points[first, 0], points[first, 1]
        dy, dx = points[last % count, 0] - y, points[last % count, 1] - x
        worst, split = tolerance**2 if depth > 1 else 0.0, -1
        for i in range(first + 1, last):
            py, px = points[i, 0] - y, points[i, 1] - x
            along = min(max((py * dy + px * dx) / (dy * dy + dx * dx + 1e-300), 0.0), 1.0)
            distance = (py - along * dy) ** 2 + (px - along * dx) ** 2
            if distance > worst:
                worst, split = distance, i
        if split >= 0:
            kept[split] = True
            spans.append((first, split, depth + 1))
            spans.append((split, last, depth + 1))
    return kept
