"""The margin straightened along the outline's normals: its sharpness and its texture."""

import numpy as np

from mammoshape.features import polygons, sources
from mammoshape.features.declaration import Feature, Subject, Undefined, declare, shared
from mammoshape.features.margin import grey_spread
from mammoshape.features.outline import BASE_POINTS
from mammoshape.features.surroundings import RADIUS, surroundings
from mammoshape.features.texture import cooccurrence, runs
from mammoshape.features.texture.levels import quantised
from mammoshape.imaging import sampled
from mammoshape.mammogram import Array
from mammoshape.texture_settings import BINS

_INSIDE, _OUTSIDE = RADIUS // 5, RADIUS // 2
_OFFSETS = np.arange(-_INSIDE, _OUTSIDE)[:, None] + 0.5
_NORMAL_SMOOTHING = 3.0  # points
_DIRECTIONS = {"along": 0, "across": 1}  # indices into the texture's directions
_COOCCURRENCE = {"contrast": "contrast", "correlation": "correlation", "joint_entropy": "entropy"}


@shared
def straightened(subject: Subject) -> tuple[Array, Array]:
    """Grey values, a row for each distance and a column for each normal; and which normals count.

    Normals that leave the image do not: there the outline follows the image's edge.
    """
    around = surroundings(subject)
    points = around.points[:: len(around.points) // BASE_POINTS].copy()
    smooth = polygons.smoothed(points, _NORMAL_SMOOTHING)
    down, across = (np.roll(smooth, -1, axis=0) - np.roll(smooth, 1, axis=0)).T
    length = np.hypot(down, across) + 1e-12
    rows, columns = (
        points[:, 0] - _OFFSETS * across / length,
        points[:, 1] + _OFFSETS * down / length,
    )
    height, width = around.pixels.shape
    on_image = (rows > -1) & (rows < height) & (columns > -1) & (columns < width)
    if not (usable := on_image.all(axis=0)).any():
        raise Undefined("the margin is off the image")
    return sampled(around.pixels, rows, columns), usable


@declare(
    "margin",
    sources.ACUTANCE,
    Feature(
        "acutance",
        "Root mean square fall in grey across the outline, nearer pixels weighing more, in twice "
        "the standard deviation of grey. Up to about 1, for a sharp edge on plain ground.",
    ),
)
def acutance(subject: Subject) -> float:
    band, usable = straightened(subject)
    falls = band[_INSIDE - 1 :: -1, usable] - band[_INSIDE : 2 * _INSIDE, usable]
    weights = 1 / _OFFSETS[_INSIDE : 2 * _INSIDE, 0]
    fall = weights @ falls / weights.sum()
    return float(np.sqrt(np.mean(fall**2)) / (2 * grey_spread(subject)))


@declare(
    "margin",
    sources.RUBBER_BAND,
    *(
        Feature(
            f"rbst_{name}_{direction}",
            f"{meaning} of the straightened band outside the mass, {direction} the outline.",
        )
        for direction in _DIRECTIONS
        for name, meaning in (
            *((name, f"Co-occurrence {name}") for name in _COOCCURRENCE.values()),
            ("run_percentage", "Runs per pixel"),
        )
    ),
    undefined="the band outside the mass is of constant grey",
)
def band_texture(subject: Subject) -> list[float]:
    """Spicules become stripes across the band: alike across the outline, unlike along it."""
    band, usable = straightened(subject)
    band = band[_INSIDE:] - band[_INSIDE:, usable].mean(axis=1, keepdims=True)
    low, high = float(band[:, usable].min()), float(band[:, usable].max())
    if high - low < 1e-5:
        return [np.nan] * len(_DIRECTIONS) * (len(_COOCCURRENCE) + 1)
    levels = quantised(band.astype(float), np.tile(usable, (len(band), 1)), low, high, BINS)
    pairs = cooccurrence.by_direction(levels, BINS)
    pairs = pairs[:, [list(cooccurrence.FEATURES).index(name) for name in _COOCCURRENCE]]
    shares = runs.by_direction(levels, BINS)[:, list(runs.FEATURES).index("run_percentage")]
    return [value for i in _DIRECTIONS.values() for value in (*pairs[i], shares[i])]
