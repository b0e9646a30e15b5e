"""The paper's region features."""

import math

import cv2
import numpy as np

from mammoshape.features.declaration import Feature, Subject, declare
from mammoshape.features.inscribed import inscribed_circle
from mammoshape.features.outline import hull, outline
from mammoshape.features.references import PAPER

type Circle = tuple[float, float, float]  # radius, row, column


@declare("region", PAPER, Feature("circularity", "4 pi area / perimeter squared. 1 for a disc."))
def circularity(subject: Subject) -> float:
    curve = outline(subject)
    return 4 * math.pi * curve.area / curve.perimeter**2


@declare(
    "region",
    PAPER,
    Feature(
        "iec",
        "Radius of the largest inscribed circle over that of the smallest enclosing circle. "
        "1 for a disc, near 0 when elongated.",
    ),
)
def iec(subject: Subject) -> float:
    inscribed, enclosing = circles(subject)
    return inscribed[0] / enclosing[0]


def circles(subject: Subject) -> tuple[Circle, Circle]:
    """The largest inscribed and the smallest enclosing circle."""
    curve = outline(subject)
    # OpenCV pads the radius by a fixed 1e-4, so give it the same size in any unit.
    size = 1000 / curve.radius
    centre, radius = cv2.minEnclosingCircle((hull(subject).points * size).astype(np.float32))
    return inscribed_circle(curve.points), (radius / size, centre[0] / size, centre[1] / size)


def residual(subject: Subject) -> float:
    """The area between the outline and its convex hull, over the hull's perimeter."""
    convex = hull(subject)
    return max(convex.area - outline(subject).area, 0) / convex.perimeter


@declare(
    "region",
    PAPER,
    Feature(
        "nrv",
        "Normalised residual value: area between the outline and its convex hull over the hull's "
        "perimeter, with the mass scaled to the area of a unit disc. 0 when convex.",
    ),
)
def nrv(subject: Subject) -> float:
    return residual(subject) / outline(subject).radius
