"""Grey values across the outline. None changes with the image's gain, offset or bit depth."""

import math

import numpy as np

from mammoshape.compiled import compiled
from mammoshape.features import polygons, references
from mammoshape.features.declaration import Feature, Subject, Undefined, declare, shared
from mammoshape.features.surroundings import BANDS, RADIUS, surroundings
from mammoshape.imaging import blurred, gradient, sampled
from mammoshape.mammogram import Array

# Gaussian blur before taking gradients, in radii.
SCALES = {"fine": 0.025, "medium": 0.05, "coarse": 0.1}
_LIMITS = np.array([BANDS["inner"][0], *(high for _, high in BANDS.values())])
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
def _greys(subject: Subject) -> tuple[float, float, float]:
    """Mean grey of the mass, that of the outer band, and the deviation out to that band."""
    around = surroundings(subject)
    return _grey_statistics(around.pixels.ravel(), around.distance.ravel(), *BANDS["outer"])


@compiled
def _grey_statistics(
    grey: Array, distance: Array, near: float, far: float
) -> tuple[float, float, float]:
    in_mass = in_ring = in_all = 0
    of_mass = of_ring = of_all = squares = 0.0
    for i in range(len(grey)):
        is_mass, is_near = distance[i] <= 0, distance[i] < np.float32(far)
        is_ring = is_near & (distance[i] >= np.float32(near))
        value = np.float64(grey[i]) if is_near else 0.0
        in_mass, in_ring, in_all = in_mass + is_mass, in_ring + is_ring, in_all + is_near
        of_mass += value if is_mass else 0.0
        of_ring += value if is_ring else 0.0
        of_all += value
        squares += value * value
    variance = max(squares / in_all - (of_all / in_all) ** 2, 0.0)
    return of_mass / in_mass, of_ring / in_ring, math.sqrt(variance)


def grey_spread(subject: Subject) -> float:
    """Standard deviation of grey over the mass and its bands: the yardstick for contrast."""
    *_, spread = _greys(subject)
    if spread < 1e-6:
        raise Undefined("the image around the mass is constant")
    return spread


@declare(
    "margin",
    references.RADIAL_ANGLE,
    Feature(
        "radial_angle",
        "Mean angle on the outline between the gradient and the outward radius. Near 180 for a "
        "round bright mass, and lower when spiculated.",
        "°",
    ),
)
def radial_angle(subject: Subject) -> float:
    angles = radial_angles(subject)
    if not len(known := angles[~np.isnan(angles)]):
        raise Undefined("the grey is constant along the outline")
    return float(known.sum() / len(known))


def radial_angles(subject: Subject) -> Array:
    """For each point of the outline; NaN where the grey is flat or the image ends."""
    around = surroundings(subject)
    rows, columns = np.ascontiguousarray(around.points.T, np.float32)
    down, across = (sampled(part, rows, columns) for part in gradients(subject)["fine"])
    return _radial_angles(around.points, down, across, around.centroid, *around.pixels.shape)


@compiled
def _radial_angles(
    points: Array, down: Array, across: Array, centroid: Array, rows: int, columns: int
) -> Array:
    angles = np.full(len(points), np.nan)
    for i in range(len(points)):
        y, x = points[i, 0], points[i, 1]
        if 0 < y < rows - 1 and 0 < x < columns - 1 and down[i] ** 2 + across[i] ** 2 > 1e-10:
            angle = polygons.angle_between(down[i], across[i], y - centroid[0], x - centroid[1])
            angles[i] = math.degrees(angle)
    return angles


@declare(
    "margin",
    references.OURS,
    Feature(
        "ring_contrast",
        "Mean grey of the mass minus that of the band outside it, in standard deviations of grey.",
    ),
)
def ring_contrast(subject: Subject) -> float:
    of_mass, of_ring, _ = _greys(subject)
    if math.isnan(of_ring):
        raise Undefined("the margin is off the image")
    return (of_mass - of_ring) / grey_spread(subject)


@declare(
    "margin",
    references.OURS,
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
    bands, towards_y, towards_x = _bands_and_radii(around.distance, _LIMITS, *around.centroid)
    sums = [
        _band_sums(down.ravel(), across.ravel(), bands, towards_y, towards_x)
        for down, across in gradients(subject).values()
    ]
    count, energy, radial_energy, inward, magnitude = np.array(sums).T
    with np.errstate(invalid="ignore"):
        strength = np.sqrt(energy / count) * (RADIUS / grey_spread(subject))
        values = np.array([radial_energy / energy, inward / magnitude, strength])
    # Gradients this weak are rounding errors, whose direction means nothing.
    values[:2, strength <= 1e-3] = np.nan
    flattened: list[float] = values.ravel().tolist()
    return flattened


@compiled
def _bands_and_radii(
    distance: Array, limits: Array, centre_y: float, centre_x: float
) -> tuple[Array, Array, Array]:
    """For each pixel, how many of the bands' limits it has passed, and its way to the centre."""
    rows, columns = distance.shape
    bands = np.empty((rows, columns), np.int32)
    towards_y, towards_x = np.empty_like(distance), np.empty_like(distance)
    first, second, third, fourth = limits
    for row in range(rows):
        y = np.float32(centre_y - row)
        for column in range(columns):
            here, x = distance[row, column], np.float32(centre_x - np.int32(column))
            passed = (here >= first) + (here >= second) + (here >= third) + (here >= fourth)
            per_length = np.float32(1) / np.sqrt(y * y + x * x + np.float32(1e-12))
            bands[row, column] = passed
            towards_y[row, column], towards_x[row, column] = y * per_length, x * per_length
    return bands.ravel(), towards_y.ravel(), towards_x.ravel()


@compiled
def _band_sums(
    down: Array, across: Array, bands: Array, towards_y: Array, towards_x: Array
) -> list[tuple[np.float32, ...]]:
    """For each band: its pixels, and their energy, radial energy, inward gradient and magnitude."""
    sums: list[tuple[np.float32, ...]] = []
    zero, one = np.float32(0), np.float32(1)
    for band in range(1, len(_LIMITS)):
        count = energies = radial_energies = inwards = magnitudes = zero
        for i in range(len(bands)):
            # Weighing each pixel, where a branch would skip it, lets the loop vectorise.
            weight = one if bands[i] == np.int32(band) else zero
            energy = weight * (down[i] * down[i] + across[i] * across[i])
            inward = weight * (down[i] * towards_y[i] + across[i] * towards_x[i])
            count += weight
            energies += energy
            radial_energies += inward * inward
            inwards += inward
            magnitudes += np.sqrt(energy)
        sums.append((count, energies, radial_energies, inwards, magnitudes))
    return sums
