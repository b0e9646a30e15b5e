"""Hashes that recognise an image or a mass without saying whose it is."""

import hashlib
import math

import numpy as np

from mammoshape.mammogram import Array, Mammogram, as_grey
from mammoshape.mass import Mass

# Less than this could be shared by two patients, so it identifies nothing.
_MIN_BITS = 100
_MIN_OUTLINE_PIXELS = 1000
_FINE_GRID, _COARSE_GRID = 256, 64


def pixel_hash(pixels: Array) -> str:
    """Equal for exactly the same grey values, whatever their type or the file's format."""
    digest, pixels = hashlib.sha256(), as_grey(pixels)
    for top in range(0, len(pixels), 64):
        digest.update(np.ascontiguousarray(pixels[top : top + 64], "<f4").data)
    return digest.hexdigest()


def of_pixels(image: Mammogram | None, mass: Mass) -> set[str]:
    """One for the whole image, which holds for any box on it, and one for the mass alone."""
    if image is None:
        large = np.count_nonzero(mass.crop) >= _MIN_OUTLINE_PIXELS
        return {digest(mass.crop)} if large else set()
    return of_image(image.pixels) | of_image(image.pixels[mass.box.slices])


def at_a_glance(pixels: Array) -> set[str]:
    """An image's fingerprint from so few pixels that every feature row can carry it."""
    return of_image(pixels, _COARSE_GRID)


def of_image(pixels: Array, grid: int = _FINE_GRID) -> set[str]:
    """Which pixels are brighter than their neighbour: gain, offset and file format do not count."""
    step = math.ceil(max(pixels.shape) / grid)
    rises = pixels[::step, 1::step] > pixels[::step, :-1:step]
    return {digest(rises)} if np.count_nonzero(rises) >= _MIN_BITS else set()


def digest(array: Array) -> str:
    return hashlib.blake2b(str(array.shape).encode() + array.tobytes(), digest_size=8).hexdigest()


def as_cell(prints: set[str]) -> str:
    """The sign keeps a spreadsheet from reading one as a number."""
    return " ".join(f"#{fingerprint}" for fingerprint in sorted(prints))


def in_cell(text: str) -> set[str]:
    return {word[1:] for word in text.split() if word.startswith("#")}
