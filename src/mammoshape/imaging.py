"""Small image operations that segmentation and measurement share."""

import math

import cv2
import numpy as np

from mammoshape.mammogram import Array
from mammoshape.mass import Box


def unit_range(pixels: Array) -> Array:
    """Map grey values to 0..1 in float32, which removes gain, offset and bit depth.

    The result is NaN throughout when the pixels are constant or not all finite.
    """
    low, high = float(pixels.min()), float(pixels.max())
    if not 0 < high - low < np.inf:
        return np.full(pixels.shape, np.nan, np.float32)
    # Subtract at a precision that holds the input exactly: a large offset must not cost digits.
    shifted = np.subtract(pixels, low, dtype=np.result_type(pixels.dtype, np.float32))
    shifted /= high - low
    return np.asarray(shifted, np.float32)


def numbers_in_unit_range(pixels: Array) -> Array:
    """As `unit_range`, but pixels that are not numbers count as the darkest, and constant as 0."""
    if pixels.dtype.kind == "f" and not (finite := np.isfinite(pixels)).all():
        pixels = np.where(finite, pixels, pixels[finite].min() if finite.any() else 0)
    grey = unit_range(pixels)
    return np.zeros_like(grey) if np.isnan(grey[0, 0]) else grey


def resized(pixels: Array, shape: tuple[int, int]) -> Array:
    """Resample to `shape`, averaging along an axis that shrinks so that noise does not alias."""
    rows, columns = shape
    smaller = min(columns, pixels.shape[1]), min(rows, pixels.shape[0])
    pixels = cv2.resize(pixels, smaller, interpolation=cv2.INTER_AREA)
    return cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_LINEAR)


def blurred(pixels: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(pixels, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)


def gradient(pixels: Array) -> tuple[Array, Array]:
    """Sobel derivatives (down, across), in grey levels per pixel."""
    down, across = (
        cv2.Sobel(pixels, cv2.CV_32F, dx, 1 - dx, scale=1 / 8, borderType=cv2.BORDER_REPLICATE)
        for dx in (0, 1)
    )
    return down, across


def sampled(pixels: Array, rows: Array, columns: Array) -> Array:
    """Bilinear values at these positions; off the image, the nearest edge value."""
    # OpenCV takes under 32,768 positions a side, so fold them.
    fold = math.gcd(rows.size, 256)
    x, y = (axis.astype(np.float32).reshape(-1, fold) for axis in (columns, rows))
    values = cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return values.reshape(rows.shape)


def filled(points: Array, shape: tuple[int, int]) -> Array:
    """A uint8 image that is 1 on and inside a polygon of (row, column) points."""
    inside = np.zeros(shape, np.uint8)
    cv2.fillPoly(inside, [np.round(points[:, ::-1] * 16).astype(np.int32)], 1, shift=4)
    return inside


def signed_distance(mask: Array) -> Array:
    """Pixels to the border of a boolean or 0/1 mask, within 2%; negative inside."""
    inside = np.ascontiguousarray(mask).view(np.uint8)
    within, without = (cv2.distanceTransform(side, cv2.DIST_L2, 5) for side in (inside, 1 - inside))
    return np.asarray((without - within + inside - np.float32(0.5)).clip(-1e6, 1e6))


def framed(pixels: Array, centre: Array, extent: Array, side: int) -> Array:
    """Resample the rectangle of this (row, column) centre and extent to a square, in 0..1.

    Pixel i spans i to i + 1. The image's edge repeats beyond it; pixels that are not numbers
    count as the darkest.
    """
    top, left = np.floor(centre - extent / 2).astype(int) - 2
    bottom, right = np.ceil(centre + extent / 2).astype(int) + 2
    box = Box(left, top, right, bottom).clipped(pixels.shape)
    window = numbers_in_unit_range(pixels[box.slices])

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
