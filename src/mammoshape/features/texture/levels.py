"""Grey levels, and how a texture family is declared.

A level image is uint16 and 0 outside the mask, with a border of 0 so that loops need no edge case.
"""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np

from mammoshape.checks import as_array
from mammoshape.compiled import compiled
from mammoshape.errors import InputError
from mammoshape.features import sources
from mammoshape.features.declaration import Feature, Subject, Undefined, declare, shared
from mammoshape.mammogram import Array

BINS = 32
MAX_LEVEL = 1024
# (down, across): along rows, along columns, and the two diagonals.
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
UNDEFINED = "the mass has too few pixels or grey levels"


class Family(Protocol):
    def __call__(self, levels: Array, mask: Array | None = None) -> dict[str, float]: ...


@shared
def grey_window(subject: Subject) -> Array:
    return np.ascontiguousarray(subject.pixels[subject.mass.box.slices], float)


@shared
def grey_values(subject: Subject) -> Array:
    """The mass's grey values in rising order."""
    values: Array = grey_window(subject)[subject.mass.crop]
    values.sort()
    if not np.isfinite(values[0] + values[-1]):
        raise Undefined("some of the mass's pixels are not numbers")
    return values


@shared
def grey_levels(subject: Subject) -> Array:
    values, mask = grey_values(subject), np.ascontiguousarray(subject.mass.crop)
    return quantised(grey_window(subject), mask, values[0], values[-1])


@compiled
def quantised(window: Array, mask: Array, low: float, high: float) -> Array:
    """`BINS` equal bins from `low` to `high`, as a level image."""
    levels = np.zeros((window.shape[0] + 2, window.shape[1] + 2), np.uint16)
    scale = BINS / (high - low) if high > low else 0.0
    for row in range(window.shape[0]):
        values, inside, out = window[row], mask[row], levels[row + 1, 1:]
        for column in range(len(values)):
            # A value on a bin's edge stays there under any gain. 16-bit steps exceed this nudge.
            position = (values[column] - low) * scale + 1e-5 if inside[column] else -1.0
            out[column] = np.int32(min(position + 1, BINS))
    return levels


def features_of(prefix: str, definitions: Mapping[str, tuple[str, str]]) -> list[Feature]:
    """Definitions map a name to its IBSI identifier and its meaning."""
    return [
        Feature(f"{prefix}_{name}", f"{meaning}. IBSI {identifier}.")
        for name, (identifier, meaning) in definitions.items()
    ]


def declare_family(
    prefix: str, definitions: Mapping[str, tuple[str, str]], compute: Callable[[Array, int], Array]
) -> Family:
    """Declare the features of `compute(level image, top level)`; return its public function."""
    features = features_of(prefix, definitions)

    @declare(prefix, sources.IBSI, *features, undefined=UNDEFINED)
    def measure_family(subject: Subject) -> list[float]:
        values: list[float] = compute(grey_levels(subject), BINS).tolist()
        return values

    def family(levels: Array, mask: Array | None = None) -> dict[str, float]:
        image = _level_image(as_array(levels, "Levels must be numbers."), mask)
        values = compute(image, int(image.max())).tolist()
        return {feature.name: value for feature, value in zip(features, values, strict=True)}

    family.__name__ = family.__qualname__ = prefix
    family.__doc__ = f"The {prefix.upper()} features of 2D levels from 1 up, within `mask`."
    return family


def _level_image(levels: Array, mask: Array | None) -> Array:
    mask = (
        np.ones(levels.shape, bool) if mask is None else as_array(mask, "A mask is an array.") != 0
    )
    if levels.ndim != 2 or mask.shape != levels.shape or not mask.any():
        raise InputError("Levels must be 2D, with a mask of the same size that is not empty.")
    inside = levels[mask]
    if not (inside.min() >= 1 and inside.max() <= MAX_LEVEL) or (inside % 1).any():
        raise InputError(f"Levels must be whole numbers from 1 to {MAX_LEVEL}.")
    return np.pad(np.where(mask, levels, 0).astype(np.uint16, order="C"), 1)


@compiled
def entropy_term(probability: float) -> float:
    return -probability * np.log2(probability) if probability > 0 else 0.0
