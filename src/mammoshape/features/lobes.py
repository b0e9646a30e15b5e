"""Convex and concave points: the peaks and dips of the distance from the centroid."""

from dataclasses import dataclass

import numpy as np

from mammoshape.compiled import compiled
from mammoshape.features import polygons
from mammoshape.features.declaration import Subject, shared
from mammoshape.features.outline import outline
from mammoshape.mammogram import Array

PROMINENCE = 0.02  # of the largest radius
_MIN_PROMINENCE = 1.0  # pixels: drawing a disc on a grid makes bumps up to this high


@dataclass(frozen=True)
class Lobes:
    """Indices into the outline, alternating convex and concave, beginning with a convex point."""

    extrema: Array

    @property
    def convex(self) -> Array:
        return self.extrema[::2]

    @property
    def concave(self) -> Array:
        return self.extrema[1::2]


@shared
def lobes(subject: Subject) -> Lobes:
    radii = outline(subject).radii
    prominence = max(PROMINENCE * radii[0], _MIN_PROMINENCE * max(subject.pixel))
    return Lobes(_extrema(radii, prominence))


def lobe_angles(subject: Subject) -> tuple[Array, Array]:
    """At each convex point, the angle to its concave neighbours and to its convex neighbours."""
    points, extrema = outline(subject).points, lobes(subject).extrema
    at = np.arange(0, len(extrema), 2)
    around = points[extrema.take(at + np.arange(-2, 3)[:, None], mode="wrap")]
    internal = polygons.angles(around[1], around[2], around[3])
    external = polygons.angles(around[0], around[2], around[4])
    return internal, external


@compiled
def _extrema(radii: Array, prominence: float) -> Array:
    """Alternate peaks and dips, from the highest peak at index 0 once round."""
    found = np.empty(len(radii) + 1, np.int64)
    count, candidate, sign = 0, 0, 1.0
    for step in range(1, len(radii) + 1):
        i = step if step < len(radii) else 0
        change = sign * (radii[i] - radii[candidate])
        if change > 0:
            candidate = i
        elif change <= -prominence:
            found[count] = candidate
            count, candidate, sign = count + 1, i, -sign
    return found[: count - count % 2]
