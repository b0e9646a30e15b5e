"""The paper's boundary features."""

import math

from mammoshape.compiled import compiled
from mammoshape.features.declaration import Feature, Subject, declare
from mammoshape.features.lobes import lobe_angles, lobes
from mammoshape.features.outline import BASE_POINTS, hull, outline
from mammoshape.features.references import PAPER
from mammoshape.mammogram import Array

_D = "d, the distance from the centroid over its maximum"
_EXTREMA = "over the convex and concave points alone; 0 when there are none."


@declare(
    "rdm",
    PAPER,
    Feature("rdm_sdev", f"Standard deviation of {_D}. 0 for a disc."),
    Feature("rdm_roughness", f"Mean change of d between neighbours among {BASE_POINTS} points."),
    Feature("rdm_area_ratio", "Mean excess of d over its mean, as a share of that mean."),
)
def rdm(subject: Subject) -> tuple[float, float, float]:
    radii = outline(subject).radii
    return _radial_statistics(radii / radii[0], len(radii) // BASE_POINTS)


@declare(
    "xrdm",
    PAPER,
    Feature("xrdm_sdev", f"Standard deviation of {_D}, {_EXTREMA}"),
    Feature("xrdm_roughness", f"Mean change of d between neighbours, {_EXTREMA}"),
    Feature("xrdm_area_ratio", f"Mean excess of d over its mean, as a share of it, {_EXTREMA}"),
)
def xrdm(subject: Subject) -> tuple[float, float, float]:
    radii, extrema = outline(subject).radii, lobes(subject).extrema
    return _radial_statistics(radii[extrema] / radii[0], 1) if len(extrema) else (0.0, 0.0, 0.0)


@declare(
    "boundary",
    PAPER,
    Feature(
        "index_angle",
        "Sum of the angles at the convex points towards their concave neighbours, over the sum "
        "towards their convex neighbours. 1 or more when round, under 0.5 when deeply lobed; "
        "1 with fewer than three convex points, and it jumps when a lobe appears.",
    ),
)
def index_angle(subject: Subject) -> float:
    if len(lobes(subject).convex) < 3:
        return 1.0
    internal, external = lobe_angles(subject)
    return float(internal.sum() / external.sum())


@declare(
    "boundary",
    PAPER,
    Feature("convexity", "Perimeter of the convex hull over that of the outline. 1 when convex."),
)
def convexity(subject: Subject) -> float:
    return min(hull(subject).perimeter / outline(subject).perimeter, 1.0)


@declare("shape", PAPER, Feature("lobe_count", "Number of convex points. 2 for an oval."))
def lobe_count(subject: Subject) -> float:
    return len(lobes(subject).convex)


@compiled
def _radial_statistics(distances: Array, stride: int) -> tuple[float, float, float]:
    count, mean = len(distances), distances.mean()
    variance = roughness = excess = 0.0
    for distance in distances:
        variance += (distance - mean) ** 2
        excess += max(distance - mean, 0.0)
    for i in range(0, count, stride):
        roughness += abs(distances[i] - distances[i - stride])
    return math.sqrt(variance / count), roughness * stride / count, excess / count / mean
