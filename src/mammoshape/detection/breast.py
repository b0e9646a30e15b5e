"""What a detector sees: the breast alone, at one scale and contrast."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from mammoshape.imaging import blurred, only_numbers, resized, resized_to_unit_range
from mammoshape.mammogram import Array, Mammogram
from mammoshape.mass import Box, Mass

PIXEL_MM = 0.45
_USUAL_LENGTH_MM = 250  # of a whole mammogram's longer side
# Chosen on CBIS-DDSM and CDD-CESM.
_CROP_LENGTHS_MM = (100, 40)
_ROUGHEST_AIR = 0.08  # of the breast's brightness above it
_GRID = 128  # cells along the longer side, on which the breast is found
_AIR = 0.3  # of the way from black to Otsu's threshold
_THINNEST = 5  # cells; tape, borders and letters are thinner
_SMALLEST_PART = 0.25  # of the largest, so that an image may show both breasts
_MARGIN = 2  # cells
_FLATTENING, _FLATTENING_WIDTH = 0.6, 8  # a share, and cells
_CONTRAST_LIMIT = 5
_GLARE = 0.3  # of the grey range; 14 bits in 16 lie below it


@dataclass(frozen=True)
class Breast:
    """`seen` is a network's input, and `inside` says which of its pixels show the breast.

    It covers `window` of the image after that was resampled by `zoom` (rows, columns).
    """

    seen: Array
    inside: Array
    window: Box
    zoom: Array

    def in_image(self, points: Array) -> Array:
        """Take (row, column) places in `seen` to the image. Pixel i spans i to i + 1."""
        return np.asarray((points + np.array([self.window.y0, self.window.x0])) / self.zoom)


def pixel_size(image: Mammogram) -> Array:
    """Millimetres (down, across). Without a spacing, the image is taken for a whole mammogram."""
    return np.array(image.spacing or assumed_pixel_size(image.pixels.shape, image.aspect))


def assumed_pixel_size(
    shape: tuple[int, ...], aspect: float, length_mm: float = _USUAL_LENGTH_MM
) -> tuple[float, float]:
    """If the image's longer side has this length."""
    longest = max(aspect * shape[0], shape[1])
    return aspect * length_mm / longest, length_mm / longest


def at_likely_sizes(image: Mammogram) -> list[Mammogram]:
    """The image itself or, if it is a crop without a spacing, a copy for each size it may have."""
    if image.spacing:
        return [image]
    grey = at_scale(image, _USUAL_LENGTH_MM / _GRID)
    if shows_air(grey, breast_mask(grey)):
        return [image]
    sizes = (assumed_pixel_size(image.pixels.shape, image.aspect, mm) for mm in _CROP_LENGTHS_MM)
    return [replace(image, spacing=size) for size in sizes]


def shows_air(grey: Array, lit: Array) -> bool:
    """Whether it is dark and flat around the `breast_mask`. On a crop, more tissue lies there."""
    if lit.all():
        return False
    low, high = np.percentile(grey[~lit], [5, 30])
    return not lit.any() or bool(high - low < _ROUGHEST_AIR * (np.median(grey[lit]) - high))


def breast_in(image: Mammogram) -> Breast | None:
    """None if the image shows nothing as wide as a breast."""
    grey = at_scale(image, PIXEL_MM)
    inside = breast_mask(grey)
    if not inside.any():
        return None
    window = Mass.from_crop(inside, (0, 0), inside.shape).box
    seen = levelled(grey, inside)[window.slices]
    return Breast(seen, inside[window.slices], window, np.divide(grey.shape, image.pixels.shape))


def breast_mask(grey: Array) -> Array:
    """The large parts of an image in 0..1 that are brighter than air, with a margin."""
    coarse = _on_grid(grey)
    levels = cv2.normalize(coarse, coarse.copy(), 0, 255, cv2.NORM_MINMAX).astype(np.uint8)
    otsu, _ = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)
    black = np.percentile(levels[levels <= otsu], 25)
    lit = (levels > black + _AIR * (otsu - black)).view(np.uint8)
    solid = opened(lit, _THINNEST)
    parts, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    areas = [cv2.contourArea(part) for part in parts]
    kept = np.zeros_like(solid)
    for part, area in zip(parts, areas, strict=True):
        if area >= _SMALLEST_PART * max(areas):
            cv2.drawContours(kept, [part], 0, 255, cv2.FILLED)
    return np.asarray(resized(cv2.dilate(kept, disc(2 * _MARGIN + 1)), grey.shape) > 127)


def levelled(grey: Array, inside: Array) -> Array:
    """Take out most of the slow change in thickness, as digital systems do, and standardise."""
    coarse, weight = _on_grid(grey), _on_grid(inside.astype(np.float32)) + np.float32(1e-3)
    slow = blurred(coarse * weight, _FLATTENING_WIDTH) / blurred(weight, _FLATTENING_WIDTH)
    low, middle, high = np.percentile((coarse - _FLATTENING * slow)[weight > 0.5], [15, 55, 95])
    flat = grey - resized(_FLATTENING * slow + np.float32(middle), grey.shape)
    flat *= np.float32(2.7 / max(high - low, 0.01))
    return np.asarray(flat.clip(-_CONTRAST_LIMIT, _CONTRAST_LIMIT))


def at_scale(image: Mammogram, pixel_mm: float) -> Array:
    """The image in 0..1, with square pixels of this size."""
    pixels = image.pixels
    rows, columns = np.maximum(np.round(pixel_size(image) / pixel_mm * pixels.shape), 1)
    shape = int(rows), int(columns)
    # Averaging three by three samples for each pixel removes enough noise, and is far quicker.
    down, across = (max(old // (3 * new), 1) for old, new in zip(pixels.shape, shape, strict=True))
    samples = only_numbers(pixels[down // 2 :: down, across // 2 :: across])
    return np.nan_to_num(resized_to_unit_range(_without_glare(samples), shape), copy=False)


def _without_glare(pixels: Array) -> Array:
    """A label of pure white far above all else, as on 12 bits in 16, would leave the rest black."""
    sample, darkest, brightest = pixels[::4, ::4], float(pixels.min()), float(pixels.max())
    is_dim = sample < darkest + _GLARE * (brightest - darkest)
    if not 0.9 * sample.size < np.count_nonzero(is_dim) < sample.size:
        return pixels
    is_label = np.mean(sample[~is_dim] == brightest) >= 0.5
    top = np.percentile(sample[is_dim].astype(float), 99.9)
    return np.asarray(np.minimum(pixels, top)) if is_label and top > darkest else pixels


def _on_grid(grey: Array) -> Array:
    rows, columns = (math.ceil(side * _GRID / max(grey.shape)) for side in grey.shape)
    return resized(grey, (rows, columns))


def disc(across: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (across, across))


def opened(mask: Array, across: int) -> Array:
    """A uint8 mask without what is thinner than this, also along the image's edge."""
    return cv2.morphologyEx(
        mask, cv2.MORPH_OPEN, disc(across), borderType=cv2.BORDER_CONSTANT, borderValue=(0,)
    )
