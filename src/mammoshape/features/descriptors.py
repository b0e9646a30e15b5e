"""Descriptors of the whole outline: elongation, indentation and spectrum."""

import math

import cv2
import numpy as np

from mammoshape.features import references
from mammoshape.features.closing import CLOSING_RADIUS, closing
from mammoshape.features.declaration import Feature, Subject, declare
from mammoshape.features.outline import BASE_POINTS, curvature, hull, outline, spectrum
from mammoshape.mammogram import Array

INFLECTION_SMOOTHING = 0.08  # of the equivalent radius
_STRAIGHT = 0.15  # curvature below this, times the equivalent radius, is straight
_STAIR_SMOOTHING = 3.0  # pixels
_STAIR_BEND = 0.1  # pixels: the most that stair-steps bend the curve within the smoothing length


@declare(
    "shape",
    references.GEOMETRY,
    Feature("eccentricity", "Of the ellipse with the same second moments. 0 for a disc."),
)
def eccentricity(subject: Subject) -> float:
    curve = outline(subject)
    moments = cv2.moments((curve.points / curve.radius).astype(np.float32))
    spread = math.hypot(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])
    return math.sqrt(2 * spread / (moments["mu20"] + moments["mu02"] + spread))


@declare("shape", references.GEOMETRY, Feature("solidity", "Area over that of the convex hull."))
def solidity(subject: Subject) -> float:
    return min(outline(subject).area / hull(subject).area, 1.0)


@declare(
    "shape",
    references.ALVARENGA,
    Feature(
        "closing_ratio",
        f"Area over the area after closing with a disc of {CLOSING_RADIUS} times the equivalent "
        "radius. 1 without narrow clefts.",
    ),
)
def closing_ratio(subject: Subject) -> float:
    _, inside, closed = closing(subject)
    return np.count_nonzero(inside) / np.count_nonzero(closed)


@declare(
    "shape",
    references.SPICULES,
    Feature(
        "fractional_concavity",
        "Share of the outline's length that is concave, after smoothing by "
        f"{INFLECTION_SMOOTHING} of the equivalent radius. Straight parts are not concave.",
    ),
)
def fractional_concavity(subject: Subject) -> float:
    concave = concave_points(subject)
    return np.count_nonzero(concave) / len(concave)


def concave_points(subject: Subject) -> Array:
    """For each point of the outline, whether it bends inward."""
    curve, pixel = outline(subject), max(subject.pixel)
    sigma = max(INFLECTION_SMOOTHING * curve.radius, _STAIR_SMOOTHING * pixel)
    straight = max(_STRAIGHT / curve.radius, _STAIR_BEND * pixel / sigma**2)
    return curvature(subject, sigma) < -straight


@declare(
    "shape",
    references.FOURIER,
    Feature(
        "fourier_factor",
        "1 minus the outline's Fourier amplitudes, each divided by its frequency, over their plain "
        f"sum, up to frequency {BASE_POINTS // 2}. 0 for a disc; higher when rough.",
    ),
)
def fourier_factor(subject: Subject) -> float:
    amplitudes = np.abs(spectrum(subject))
    frequencies = np.arange(1, BASE_POINTS // 2)
    both_ways = amplitudes[frequencies] + amplitudes[-frequencies]
    return float(1 - (both_ways / frequencies).sum() / both_ways.sum())
