"""Short hashes that recognise a training mass without saying whose it is."""

import hashlib
import math
from collections.abc import Mapping, Sequence

import numpy as np

from mammoshape.features import learned
from mammoshape.mammogram import Array, Mammogram
from mammoshape.mass import Mass

# Less than this could be shared by two patients, so it identifies nothing.
_MIN_BITS = 100
_MIN_FRACTIONS = 3
_MIN_OUTLINE_PIXELS = 1000


def of_pixels(image: Mammogram | None, mass: Mass) -> set[str]:
    """One for the whole image, which holds for any box on it, and one for the mass alone."""
    if image is None:
        large = np.count_nonzero(mass.crop) >= _MIN_OUTLINE_PIXELS
        return {_digest(mass.crop)} if large else set()
    return of_image(image.pixels) | of_image(image.pixels[mass.box.slices])


def of_image(pixels: Array) -> set[str]:
    """Which pixels are brighter than their neighbour: gain, offset and file format do not count."""
    step = math.ceil(max(pixels.shape) / 256)
    rises = pixels[::step, 1::step] > pixels[::step, :-1:step]
    return {_digest(rises)} if np.count_nonzero(rises) >= _MIN_BITS else set()


def of_row(row: Mapping[str, float], columns: Sequence[str]) -> set[str]:
    """One for these columns and one for the network's, rounded as a saved table may round them."""
    values = np.array([row.get(name, np.nan) for name in sorted(columns)])
    prints = set()
    if np.count_nonzero(values % 1 > 0) >= _MIN_FRACTIONS:
        prints.add(_digest(np.array([f"{value:.4g}" for value in values], "S12")))
    outputs = np.array([row.get(feature.name, np.nan) for feature in learned.FEATURES])
    if not np.isnan(outputs).any():
        prints.add(_digest(np.round(outputs * 100).astype("<i4")))
    return prints


def _digest(array: Array) -> str:
    return hashlib.blake2b(str(array.shape).encode() + array.tobytes(), digest_size=8).hexdigest()
