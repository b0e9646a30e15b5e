"""What a network sees: a rectangle of the image, at a fixed size and a standard contrast."""

import math

import cv2
import numpy as np

from mammoshape.imaging import resized, unit_range
from mammoshape.mammogram import Array
from mammoshape.mass import Box

# A network sees all four mirror images, so that no side of the body is special.
FLIPS = ((), (-1,), (-2,), (-2, -1))
_CONTRAST_LIMIT = 4.0
_KNOTS = 17


def framed(pixels: Array, centre: Array, extent: Array, side: int) -> Array:
    """Resample the rectangle of this (row, column) centre and extent to a square, in 0..1.

    Pixel i spans i to i + 1. The image's edge repeats beyond it; pixels that are not numbers
    count as the darkest.
    """
    top, left = np.floor(centre - extent / 2).astype(int) - 2
    bottom, right = np.ceil(centre + extent / 2).astype(int) + 2
    box = Box(left, top, right, bottom).clipped(pixels.shape)
    window = pixels[box.slices]
    if window.dtype.kind == "f" and not (finite := np.isfinite(window)).all():
        window = np.where(finite, window, window[finite].min() if finite.any() else 0)
    window = np.nan_to_num(unit_range(window), copy=False)

    rows, columns = (
        math.ceil(n * min(side / e, 1)) for n, e in zip(box.shape, extent, strict=True)
    )
    zoom = np.array([rows, columns]) / box.shape
    step = extent / side * zoom
    start = (centre - extent / 2 - (box.y0, box.x0)) * zoom + step / 2 - 0.5
    return cv2.warpAffine(
        resized(window, (rows, columns)),
        np.array([[step[1], 0, start[1]], [0, step[0], start[0]]]),
        (side, side),
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )


def standardised(square: Array, inset: int) -> Array:
    """Give the part within `inset` of the border a mean of 0 and a standard deviation of 1."""
    mean, deviation = cv2.meanStdDev(square[inset:-inset, inset:-inset])
    scaled = (square - np.float32(mean[0, 0])) / np.float32(deviation[0, 0] + 1e-6)
    return np.asarray(scaled.clip(-_CONTRAST_LIMIT, _CONTRAST_LIMIT))


def equalised(square: Array, inset: int) -> Array:
    """Grey values as ranks within the same part, from -2 to 2.

    No tone curve changes them, and a faint mass keeps its contrast beside skin or a film's edge.
    """
    sample = np.sort(square[inset:-inset:2, inset:-inset:2], axis=None)
    knots = sample[np.linspace(0, len(sample) - 1, _KNOTS).astype(int)]
    # A slight slope keeps a flat ground from turning rounding errors into texture.
    knots = knots + np.linspace(-0.005, 0.005, _KNOTS) * (knots[-1] - knots[0] + 1e-6)
    return np.asarray(np.interp(square, knots, np.linspace(-2, 2, _KNOTS)), np.float32)


def mirrored(seen: Array) -> Array:
    return np.stack([np.flip(seen, axes) for axes in FLIPS])


def unmirrored(maps: Array) -> Array:
    """The mean of a network's answers to `mirrored`, each turned back."""
    return np.asarray(
        np.mean([np.flip(m, axes) for m, axes in zip(maps, FLIPS, strict=True)], axis=0)
    )
