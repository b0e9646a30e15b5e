"""Grey values across the outline. None changes with the image's gain, offset or bit depth."""

import math

import numpy as np

from mammoshape.compiled import compiled
from mammoshape.features import sources
from mammoshape.features.declaration import Feature, Subject, Undefined, declare, shared
from mammoshape.features.surroundings import BANDS, RADIUS, surroundings
from mammoshape.imaging import blurred, gradient, sampled
from mammoshape.mammogram import Array

# Gaussian blur before taking gradients, in radii.
SCALES = {"fine": 0.025, "medium": 0.05, "coarse": 0.1}
_WHERE = {"inner": "inside", "edge": "on", "outer": "outside"}
_BAND_STATISTICS = {
    "radial_energy": "Share of the gradient's energy that is radial, not tangential, {}. "
    "0.5 without a direction; spicules lower it.",
    "inward_gradient": "Mean gradient towards the centroid over its mean magnitude, {}. "
    "1 when brightness falls evenly outward.",
    "gradient_strength": "Root mean square gradient {}, in standard deviations of grey per radius.",
}


@shared
def gradients(subject: Subject) -> dict[str, tuple[Array, Array]]:
    pixels = surroundings(subject).pixels
    return {name: gradient(blurred(pixels, sigma * RADIUS)) for name, sigma in SCALES.items()}


@shared
def grey_spread(subject: Subject) -> float:
    """Standard deviation of grey over the mass and its bands: the yardstick for contrast."""
    around = surroundings(subject)
    spread = float(around.pixels[around.distance < BANDS["outer"][1]].std())
    if spread < 1e-6:
        raise Undefined("the image around the mass is constant")
    return spread


@declare(
    "margin",
    sources.RADIAL_ANGLE,
    Feature(
        "radial_angle",
        "Mean angle on the outline between the gradient and the outward radius. Near 180 for a "
        "round bright mass, and lower when spiculated.",
        "°",
    ),
)
def radial_angle(subject: Subject) -> float:
    angles = radial_angles(subject)
    if np.isnan(angles).all():
        raise Undefined("the grey is constant along the outline")
    return float(np.nanmean(angles))


def radial_angles(subject: Subject) -> Array:
    """For each point of the outline; NaN where the grey is flat or the image ends."""
    around = surroundings(subject)
    rows, columns = around.points.T
    down, across = (sampled(part, rows, columns) for part in gradients(subject)["fine"])
    y, x = (around.points - around.centroid).T
    angles = np.degrees(np.arctan2(np.abs(down * x - across * y), down * y + across * x))
    inset = np.minimum(around.points, np.array(around.pixels.shape) - 1 - around.points)
    return np.where((np.hypot(down, across) > 1e-5) & (inset.min(axis=1) > 0), angles, np.nan)


@declare(
    "margin",
    sources.OURS,
    Feature(
        "ring_contrast",
        "Mean grey of the mass minus that of the band outside it, in standard deviations of grey.",
    ),
)
def ring_contrast(subject: Subject) -> float:
    around, (near, far) = surroundings(subject), BANDS["outer"]
    ring = around.pixels[(around.distance >= near) & (around.distance < far)]
    if not len(ring):
        raise Undefined("the margin is off the image")
    return float(around.pixels[around.distance <= 0].mean() - ring.mean()) / grey_spread(subject)


@declare(
    "margin",
    sources.OURS,
    *(
        Feature(
            f"{statistic}_{band}_{scale}",
            meaning.format(f"in the band {_WHERE[band]} the outline, at the {scale} scale"),
        )
        for statistic, meaning in _BAND_STATISTICS.items()
        for band in BANDS
        for scale in SCALES
    ),
    undefined="a band around the outline is off the image or of constant grey",
)
def band_gradients(subject: Subject) -> list[float]:
    around = surroundings(subject)
    limits = np.array([BANDS["inner"][0], *(high for _, high in BANDS.values())])
    sums = [
        _band_sums(down, across, around.distance, limits, *around.centroid)
        for down, across in gradients(subject).values()
    ]
    count, energy, radial_energy, inward, magnitude = np.stack(sums, axis=-1)
    with np.errstate(invalid="ignore"):
        strength = np.sqrt(energy / count) * RADIUS / grey_spread(subject)
        # Gradients this weak are rounding errors, whose direction means nothing.
        flat = np.where(strength > 1e-3, 0, np.nan)
        values = [radial_energy / energy + flat, inward / magnitude + flat, strength]
    return list(np.ravel(values))


@compiled
def _band_sums(
    down: Array, across: Array, distance: Array, limits: Array, centre_y: float, centre_x: float
) -> Array:
    sums = np.zeros((5, 3))
    for row in range(distance.shape[0]):
        for column in range(distance.shape[1]):
            here = distance[row, column]
            if limits[0] <= here < limits[3]:
                band = int(here >= limits[1]) + int(here >= limits[2])
                y, x = centre_y - row, centre_x - column
                gy, gx = down[row, column], across[row, column]
                inward = (gy * y + gx * x) / math.sqrt(y * y + x * x + 1e-12)
                energy = gy * gy + gx * gx
                sums[0, band] += 1
                sums[1, band] += energy
                sums[2, band] += inward * inward
                sums[3, band] += inward
                sums[4, band] += math.sqrt(energy)
    return sums
