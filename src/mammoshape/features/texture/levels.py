"""Grey levels, and how a texture family is declared.

A level image is uint16 and 0 outside the mask, with a border of 0 so that loops need no edge case.
"""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np

from mammoshape.checks import as_array
from mammoshape.compiled import compiled
from mammoshape.errors import InputError
from mammoshape.features import references
from mammoshape.features.declaration import Feature, Subject, Undefined, declare, shared
from mammoshape.features.texture.resampling import resampled
from mammoshape.mammogram import Array
from mammoshape.texture_settings import MAX_LEVEL

_NUDGE = 1e-5  # keeps a value on a bin's edge there under any gain. 16-bit steps exceed it
# (down, across): along rows, along columns, and the two diagonals.
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
UNDEFINED = "the mass has too few pixels or grey levels"
_FAMILY_DOCSTRING = """Compute IBSI's {title} features in 2D.

Parameters
----------
levels : array
    2D grey levels that are already quantised: whole numbers from 1 to 1024.
mask : array, optional
    Of the same shape, and not 0 where a pixel counts. By default all count.

Returns
-------
dict
    A number for each feature, by its column's name. An undefined one is NaN.

Examples
--------
>>> import mammoshape as ms
>>> round(ms.texture.{prefix}([[1, 1], [2, 2]])["{prefix}_{example[0]}"], 3)
{example[1]}
"""


class Family(Protocol):
    def __call__(self, levels: Array, mask: Array | None = None) -> dict[str, float]: ...


@shared
def grey_window(subject: Subject) -> tuple[Array, Array]:
    """With its mask."""
    if spacing := subject.texture.spacing:
        window, mask = resampled(subject, spacing)
    else:
        window, mask = subject.pixels[subject.mass.box.slices], subject.mass.crop
    return np.ascontiguousarray(window, float), np.ascontiguousarray(mask)


@shared
def grey_values(subject: Subject) -> Array:
    """The mass's grey values in rising order."""
    window, mask = grey_window(subject)
    values: Array = window[mask]
    values.sort()
    if not np.isfinite(values[0] + values[-1]):
        raise Undefined("some of the mass's pixels are not numbers")
    return values


@shared
def grey_levels(subject: Subject) -> tuple[Array, int]:
    """A level image, and its number of bins."""
    (window, mask), (low, high) = grey_window(subject), grey_values(subject)[[0, -1]]
    if bins := subject.texture.bins:
        return quantised(window, mask, low, high, bins), bins
    width = subject.texture.bin_width
    first, last = np.floor(np.array([low, high]) / width)
    if not last - first < MAX_LEVEL:
        raise Undefined(f"bins of width {width:g} give the mass over {MAX_LEVEL} levels")
    return _level_image(np.floor(window / width) - first + 1, mask), int(last - first) + 1


@compiled
def quantised(window: Array, mask: Array, low: float, high: float, bins: int) -> Array:
    """Equal bins from `low` to `high`, as a level image."""
    levels = np.zeros((window.shape[0] + 2, window.shape[1] + 2), np.uint16)
    scale = bins / (high - low) if high > low else 0.0
    for row in range(window.shape[0]):
        values, inside, out = window[row], mask[row], levels[row + 1, 1:]
        for column in range(len(values)):
            position = (values[column] - low) * scale + _NUDGE if inside[column] else -1.0
            out[column] = np.int32(min(position + 1, bins))
    return levels


def features_of(prefix: str, definitions: Mapping[str, tuple[str, str]]) -> list[Feature]:
    """Definitions map a name to its IBSI identifier and its meaning."""
    return [
        Feature(f"{prefix}_{name}", f"{meaning}. IBSI {identifier}.")
        for name, (identifier, meaning) in definitions.items()
    ]


def declare_family(
    prefix: str,
    definitions: Mapping[str, tuple[str, str]],
    compute: Callable[[Array, int], Array],
    title: str,
    example: tuple[str, float],
) -> Family:
    """Declare the features of `compute(level image, top level)`; return its public function.

    `example` is a feature and its value for the levels in that function's docstring.
    """
    features = features_of(prefix, definitions)

    @declare(prefix, references.IBSI, *features, undefined=UNDEFINED)
    def measure_family(subject: Subject) -> list[float]:
        values: list[float] = compute(*grey_levels(subject)).tolist()
        return values

    def family(levels: Array, mask: Array | None = None) -> dict[str, float]:
        image = _level_image(as_array(levels, "Levels must be numbers."), mask)
        values = compute(image, int(image.max())).tolist()
        return {feature.name: value for feature, value in zip(features, values, strict=True)}

    family.__name__ = family.__qualname__ = prefix
    family.__doc__ = _FAMILY_DOCSTRING.format(prefix=prefix, title=title, example=example)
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
