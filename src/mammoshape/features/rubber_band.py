"""The margin straightened along the outline's normals: its sharpness and its texture."""

import math

import numpy as np

from mammoshape.compiled import compiled
from mammoshape.features import polygons, references
from mammoshape.features.declaration import Feature, Subject, Undefined, declare, shared
from mammoshape.features.margin import grey_spread
from mammoshape.features.outline import BASE_POINTS
from mammoshape.features.surroundings import RADIUS, surroundings
from mammoshape.features.texture import cooccurrence, run_lengths
from mammoshape.features.texture.levels import quantised
from mammoshape.imaging import sampled
from mammoshape.mammogram import Array
from mammoshape.texture_settings import BINS

_INSIDE, _OUTSIDE = RADIUS // 5, RADIUS // 2
_OFFSETS = np.arange(-_INSIDE, _OUTSIDE) + 0.5
# These take each pixel outside the outline from its twin inside, the nearer pairs weighing more.
_FALL_WEIGHTS = -1 / _OFFSETS[: 2 * _INSIDE] / (1 / _OFFSETS[_INSIDE : 2 * _INSIDE]).sum()
_NORMAL_SMOOTHING = 3.0  # points
_DIRECTIONS = {"along": 0, "across": 1}  # indices into the texture's directions
_COOCCURRENCE = {"contrast": "contrast", "correlation": "correlation", "joint_entropy": "entropy"}
_COOCCURRENCE_COLUMNS = np.array([list(cooccurrence.FEATURES).index(x) for x in _COOCCURRENCE])
_RUN_PERCENTAGE = list(run_lengths.FEATURES).index("run_percentage")


@shared
def straightened(subject: Subject) -> tuple[Array, Array]:
    """Grey values, a row for each distance and a column for each normal; and which normals count.

    Normals that leave the image do not: there the outline follows the image's edge.
    """
    around = surroundings(subject)
    points = around.points[:: len(around.points) // BASE_POINTS].copy()
    smooth = polygons.smoothed(points, _NORMAL_SMOOTHING)
    rows, columns, usable = _along_normals(points, smooth, *around.pixels.shape)
    if not usable.any():
        raise Undefined("the margin is off the image")
    return sampled(around.pixels, rows, columns), usable


@compiled
def _along_normals(
    points: Array, smooth: Array, height: int, width: int
) -> tuple[Array, Array, Array]:
    """Rows and columns of `_OFFSETS` from each point, and which normals stay on the image."""
    count = len(points)
    rows = np.empty((len(_OFFSETS), count), np.float32)
    columns, usable = np.empty_like(rows), np.ones(count, np.bool_)
    for i in range(count):
        after = (i + 1) % count
        down, across = smooth[after, 0] - smooth[i - 1, 0], smooth[after, 1] - smooth[i - 1, 1]
        length = math.sqrt(down * down + across * across) + 1e-12
        outward_y, outward_x = -across / length, down / length
        for step in range(len(_OFFSETS)):
            rows[step, i] = points[i, 0] + _OFFSETS[step] * outward_y
            columns[step, i] = points[i, 1] + _OFFSETS[step] * outward_x
        for end in (0, -1):
            usable[i] &= -1 < rows[end, i] < height and -1 < columns[end, i] < width
    return rows, columns, usable


@declare(
    "margin",
    references.ACUTANCE,
    Feature(
        "acutance",
        "Root mean square fall in grey across the outline, nearer pixels weighing more, in twice "
        "the standard deviation of grey. Up to about 1, for a sharp edge on plain ground.",
    ),
)
def acutance(subject: Subject) -> float:
    band, usable = straightened(subject)
    fall = (_FALL_WEIGHTS @ band[: 2 * _INSIDE])[usable]
    return math.sqrt(fall @ fall / len(fall)) / (2 * grey_spread(subject))


@declare(
    "margin",
    references.RUBBER_BAND,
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
    outside, low, high = _without_the_fall(band[_INSIDE:], usable)
    if high - low < 1e-5:
        return [math.nan] * len(_DIRECTIONS) * (len(_COOCCURRENCE) + 1)
    levels = quantised(outside, usable[None].repeat(len(outside), axis=0), low, high, BINS)
    pairs, values = cooccurrence.by_direction(levels, BINS), []
    runs = run_lengths.by_direction(levels, BINS, len(_DIRECTIONS))
    for direction in _DIRECTIONS.values():
        values += pairs[direction, _COOCCURRENCE_COLUMNS].tolist()
        values.append(runs[direction, _RUN_PERCENTAGE])
    return values


@compiled
def _without_the_fall(band: Array, usable: Array) -> tuple[Array, float, float]:
    """Each row less its mean, with the lowest and the highest value of the usable normals."""
    level, low, high = np.empty(band.shape), 0.0, 0.0
    for row in range(len(band)):
        total = count = 0.0
        for i in range(len(usable)):
            total += band[row, i] if usable[i] else 0.0
            count += usable[i]
        mean = total / count
        for i in range(len(usable)):
            level[row, i] = band[row, i] - mean if usable[i] else 0.0
            low, high = min(low, level[row, i]), max(high, level[row, i])
    return level, low, high
