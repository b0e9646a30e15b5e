"""Small image operations that segmentation and measurement share."""

import math

import cv2
import numpy as np

from mammoshape.compiled import compiled
from mammoshape.mammogram import Array
from mammoshape.mass import Box

_COMMON_TYPES = (np.uint8, np.uint16, np.float32)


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


def only_numbers(pixels: Array) -> Array:
    """With the darkest value in place of pixels that are not numbers."""
    if pixels.dtype.kind != "f" or (finite := np.isfinite(pixels)).all():
        return pixels
    return np.where(finite, pixels, pixels[finite].min() if finite.any() else 0)


def resized(pixels: Array, shape: tuple[int, int]) -> Array:
    """Resample to `shape`, averaging along an axis that shrinks so that noise does not alias."""
    rows, columns = shape
    smaller = min(columns, pixels.shape[1]), min(rows, pixels.shape[0])
    pixels = cv2.resize(pixels, smaller, interpolation=cv2.INTER_AREA)
    if pixels.shape == shape:
        return pixels
    return cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_LINEAR)


def resized_to_unit_range(pixels: Array, shape: tuple[int, int]) -> Array:
    """`resized(unit_range(pixels), shape)`, without making a float copy of a large window."""
    # Numba compiles once for each type and layout, so the rare ones become common ones.
    if pixels.dtype not in _COMMON_TYPES:
        pixels = unit_range(pixels)
    pixels = np.require(pixels, requirements=["C_CONTIGUOUS", "WRITEABLE"])
    darkest, brightest = pixels.min(), pixels.max()
    if not 0 < (span := float(brightest) - float(darkest)) < np.inf:
        return np.full(shape, np.nan, np.float32)
    rows, columns = map(min, shape, pixels.shape, strict=True)
    fewer_rows = _rows_averaged(pixels, rows, darkest, span)
    smaller = cv2.transpose(_rows_averaged(cv2.transpose(fewer_rows), columns, np.float32(0), 1.0))
    return resized(smaller, shape)


@compiled
def _rows_averaged(pixels: Array, count: int, darkest: np.number, span: float) -> Array:
    """`count` rows of (pixels - darkest) / span, each the mean of the rows that it covers."""
    averaged, step = np.zeros((count, pixels.shape[1]), np.float32), len(pixels) / count
    for index in range(count):
        line, start, stop = averaged[index], index * step, (index + 1) * step
        for row in range(int(start), min(math.ceil(stop), len(pixels))):
            weight = np.float32((min(row + 1, stop) - max(row, start)) / step / span)
            source = pixels[row]
            for column in range(len(line)):
                # A float32 zero keeps whole numbers from being widened to 64 bits, which is slow.
                line[column] += weight * np.float32(source[column] - (darkest + np.float32(0)))
    return averaged


def blurred(pixels: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(pixels, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)


def gradient(pixels: Array) -> tuple[Array, Array]:
    """Sobel derivatives (down, across) of a float32 image, in grey levels per pixel."""
    return _sobel(cv2.copyMakeBorder(pixels, 1, 1, 1, 1, cv2.BORDER_REPLICATE))


@compiled
def _sobel(padded: Array) -> tuple[Array, Array]:
    """Both derivatives in one pass, which takes a quarter of the time of OpenCV's two."""
    rows, columns = padded.shape[0] - 2, padded.shape[1] - 2
    down, across = np.empty((rows, columns), np.float32), np.empty((rows, columns), np.float32)
    quarter, eighth = np.float32(1 / 4), np.float32(1 / 8)
    for row in range(rows):
        above, here, below = padded[row], padded[row + 1], padded[row + 2]
        down_here, across_here = down[row], across[row]
        for i in range(columns):
            diagonal, other = below[i + 2] - above[i], below[i] - above[i + 2]
            down_here[i] = (diagonal + other) * eighth + (below[i + 1] - above[i + 1]) * quarter
            across_here[i] = (diagonal - other) * eighth + (here[i + 2] - here[i]) * quarter
    return down, across


def sampled(pixels: Array, rows: Array, columns: Array) -> Array:
    """Bilinear values at these positions; off the image, the nearest edge value."""
    # OpenCV takes under 32,768 positions a side, so fold them.
    fold = math.gcd(rows.size, 256)
    x, y = (np.asarray(axis, np.float32).reshape(-1, fold) for axis in (columns, rows))
    values = cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return values.reshape(rows.shape)


def filled(points: Array, shape: tuple[int, int]) -> Array:
    """A uint8 image that is 1 on and inside a polygon of (row, column) points."""
    inside = np.zeros(shape, np.uint8)
    cv2.fillPoly(inside, [np.rint(points * 16).astype(np.int32)[:, ::-1]], 1, shift=4)
    return inside


def signed_distance(mask: Array) -> Array:
    """Pixels to the border of a boolean or 0/1 mask, within 2%; negative inside."""
    inside = np.ascontiguousarray(mask).view(np.uint8)
    distance = cv2.distanceTransform(1 - inside, cv2.DIST_L2, 5) - np.float32(0.5)
    left, top, width, height = cv2.boundingRect(inside)
    near = np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
    distance[near] += inside[near] - cv2.distanceTransform(inside[near], cv2.DIST_L2, 5)
    return np.asarray(distance.clip(-1e6, 1e6, out=distance))


def framed(pixels: Array, centre: Array, extent: Array, side: int) -> Array:
    """Resample the rectangle of this (row, column) centre and extent to a square, in 0..1.

    Pixel i spans i to i + 1. The image's edge repeats beyond it; pixels that are not numbers
    count as the darkest.
    """
    top, left = np.floor(centre - extent / 2).astype(int) - 2
    bottom, right = np.ceil(centre + extent / 2).astype(int) + 2
    box = Box(left, top, right, bottom).clipped(pixels.shape)
    rows, columns = (
        math.ceil(n * min(side / e, 1)) for n, e in zip(box.shape, extent, strict=True)
    )
    zoom = np.array([rows, columns]) / box.shape
    step = extent / side * zoom
    start = (centre - extent / 2 - (box.y0, box.x0)) * zoom + step / 2 - 0.5
    window = resized_to_unit_range(only_numbers(pixels[box.slices]), (rows, columns))
    if math.isnan(window[0, 0]):
        return np.zeros((side, side), np.float32)
    return cv2.warpAffine(
        window,
        np.array([[step[1], 0, start[1]], [0, step[0], start[0]]]),
        (side, side),
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
