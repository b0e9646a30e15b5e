"""From a box to the outline of the mass in it."""

from collections.abc import Callable

import cv2
import numpy as np

from mammoshape.errors import InputError, choose
from mammoshape.imaging import unit_range
from mammoshape.mammogram import Array, ImageLike, as_mammogram
from mammoshape.mass import Box, Mass
from mammoshape.segmentation.polar import polar
from mammoshape.segmentation.sobel import sobel

MIN_SIDE = 4

# Each takes the box's pixels, scaled to 0..1, and returns a boolean mask of the same shape.
SEGMENTERS: dict[str, Callable[[Array], Array]] = {"auto": polar, "polar": polar, "sobel": sobel}
# Raise one when its outlines change: a model's card records the version that it learnt from.
VERSIONS = {"auto": 1, "polar": 1, "sobel": 1}


def segment(image: ImageLike, box: Box, method: str = "auto") -> Mass:
    """Outline the mass in `box`. The result is one piece without holes.

    A box that is partly off the image is cut to it. `method` is `auto`, `polar` or `sobel`.
    """
    segmenter = choose("segmenter", method, SEGMENTERS)
    pixels = as_mammogram(image).pixels
    visible = _visible_part(box, pixels)
    window = unit_range(pixels[visible.slices])
    if np.isnan(window[0, 0]):
        constant = np.isfinite(pixels[visible.slices]).all()
        problem = "is of constant grey" if constant else "holds pixels that are not numbers"
        raise InputError(f"The box {box} {problem}, so there is no mass to outline.")
    found = segmenter(window)
    if not found.any():
        raise InputError(f"Nothing in the box {box} stands out as a mass.")
    mass = Mass.from_crop(_central_piece(found), (visible.y0, visible.x0), pixels.shape)
    return mass if visible == box else mass.with_warning("The box is partly off the image.")


def _visible_part(box: Box, pixels: Array) -> Box:
    if min(box.shape) < MIN_SIDE:
        raise InputError(f"The box {box} is under {MIN_SIDE} pixels a side.")
    visible = box.clipped(pixels.shape)
    if min(visible.shape) < MIN_SIDE:
        rows, columns = pixels.shape
        raise InputError(f"The box {box} is off the image ({columns} wide, {rows} high).")
    return visible


def _central_piece(mask: Array) -> Array:
    """The piece with most area near the box's centre, its holes filled."""
    pieces, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    size = np.array(mask.shape[::-1])

    def weight(piece: Array) -> float:
        offset = piece.mean(axis=(0, 1)) / size - 0.5
        return float((cv2.contourArea(piece) + 1) * np.exp(-8 * offset @ offset))

    filled = np.zeros(mask.shape, np.uint8)
    cv2.drawContours(filled, [max(pieces, key=weight)], 0, 1, cv2.FILLED)
    return filled.view(bool)
