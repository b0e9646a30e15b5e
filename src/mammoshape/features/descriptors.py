"""Descriptors of the whole outline: elongation, indentation and spectrum."""

import math

import cv2
import numpy as np

from mammoshape.features import polygons, sources
from mammoshape.features.declaration import Feature, Subject, Undefined, declare
from mammoshape.features.outline import BASE_POINTS, hull, outline
from mammoshape.imaging import filled
from mammoshape.mammogram import Array

CLOSING_RADIUS = 0.25  # of the equivalent radius
_CLOSING_PIXELS = 64  # the equivalent radius at which the closing is drawn
_MAX_CLOSING_SIDE = 40 * _CLOSING_PIXELS

INFLECTION_SMOOTHING = 0.08  # of the equivalent radius
_STRAIGHT = 0.15  # curvature below this, times the equivalent radius, is straight
_STAIR_SMOOTHING = 3.0  # pixels
_STAIR_BEND = 0.1  # pixels: the most that stair-steps bend the curve within the smoothing length


@declare(
    "shape",
    sources.GEOMETRY,
    Feature("eccentricity", "Of the ellipse with the same second moments. 0 for a disc."),
)
def eccentricity(subject: Subject) -> float:
    curve = outline(subject)
    moments = cv2.moments((curve.points / curve.radius).astype(np.float32))
    spread = math.hypot(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])
    return math.sqrt(2 * spread / (moments["mu20"] + moments["mu02"] + spread))


@declare("shape", sources.GEOMETRY, Feature("solidity", "Area over that of the convex hull."))
def solidity(subject: Subject) -> float:
    return min(outline(subject).area / hull(subject).area, 1.0)


@declare(
    "shape",
    sources.ALVARENGA,
    Feature(
        "closing_ratio",
        f"Area over the area after closing with a disc of {CLOSING_RADIUS} times the equivalent "
        "radius. 1 without narrow clefts.",
    ),
)
def closing_ratio(subject: Subject) -> float:
    _, inside, closed = closing(subject)
    return np.count_nonzero(inside) / np.count_nonzero(closed)


def closing(subject: Subject) -> tuple[Array, Array, Array]:
    """The outline drawn at a fixed size, the pixels inside it, and their closing."""
    curve, reach = outline(subject), CLOSING_RADIUS * _CLOSING_PIXELS
    points = polygons.upright(curve.points) * (_CLOSING_PIXELS / curve.radius)
    points += reach + 2 - points.min(axis=0)
    rows, columns = np.ceil(points.max(axis=0) + reach + 3).astype(int)
    if max(rows, columns) > _MAX_CLOSING_SIDE:
        raise Undefined("the mask is too thin to close")
    inside = filled(points, (rows, columns))
    dilated = cv2.distanceTransform(1 - inside, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) <= reach
    depth = cv2.distanceTransform(dilated.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return points, inside, depth > reach


@declare(
    "shape",
    sources.SPICULES,
    Feature(
        "fractional_concavity",
        "Share of the outline's length that is concave, after smoothing by "
        f"{INFLECTION_SMOOTHING} of the equivalent radius. Straight parts are not concave.",
    ),
)
def fractional_concavity(subject: Subject) -> float:
    return float(concave_points(subject).mean())


def concave_points(subject: Subject) -> Array:
    """For each point of the outline, whether it bends inward."""
    curve, pixel = outline(subject), max(subject.pixel)
    sigma = max(INFLECTION_SMOOTHING * curve.radius, _STAIR_SMOOTHING * pixel)
    straight = max(_STRAIGHT / curve.radius, _STAIR_BEND * pixel / sigma**2)
    return polygons.curvature(curve.points, sigma) < -straight


@declare(
    "shape",
    sources.FOURIER,
    Feature(
        "fourier_factor",
        "1 minus the outline's Fourier amplitudes, each divided by its frequency, over their plain "
        f"sum, up to frequency {BASE_POINTS // 2}. 0 for a disc; higher when rough.",
    ),
)
def fourier_factor(subject: Subject) -> float:
    amplitudes = np.abs(np.fft.fft(outline(subject).points.view(complex).ravel()))
    frequencies = np.arange(1, BASE_POINTS // 2)
    both_ways = amplitudes[frequencies] + amplitudes[-frequencies]
    return float(1 - (both_ways / frequencies).sum() / both_ways.sum())
