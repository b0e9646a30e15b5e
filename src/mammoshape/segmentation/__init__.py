"""From a box to the outline of the mass in it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mammoshape.errors import InputError, choose
from mammoshape.imaging import unit_range
from mammoshape.mammogram import Array, ImageLike, as_mammogram
from mammoshape.mass import Box, Mass
from mammoshape.segmentation.network import network
from mammoshape.segmentation.pieces import central_piece
from mammoshape.segmentation.polar import polar
from mammoshape.segmentation.sobel import sobel

MIN_SIDE = 4


@dataclass(frozen=True)
class Segmenter:
    """`outline(pixels, box)` gives a boolean mask of the box's shape, and any doubts about it.

    Raise `version` when its outlines change: a model's card records the one it learnt from.
    """

    outline: Callable[[Array, Box], tuple[Array, tuple[str, ...]]]
    version: int = 1


SEGMENTERS = {
    "auto": Segmenter(network),
    "polar": Segmenter(lambda pixels, box: (polar(unit_range(pixels[box.slices])), ())),
    "sobel": Segmenter(lambda pixels, box: (sobel(unit_range(pixels[box.slices])), ())),
}


def segment(image: ImageLike, box: Box, method: str | Segmenter = "auto") -> Mass:
    """Outline the mass in `box`. The result is one piece without holes; see its `warnings`.

    A box that is partly off the image is cut to it. `method` is `auto`, `polar` or `sobel`.
    """
    segmenter = choose("segmenter", method, SEGMENTERS) if isinstance(method, str) else method
    pixels = as_mammogram(image).pixels
    visible = _usable_part(box, pixels)
    found, doubts = segmenter.outline(pixels, visible)
    if not found.any():
        raise InputError(f"Nothing in the box {box} stands out as a mass.")
    if visible != box:
        doubts = ("The box is partly off the image.", *doubts)
    mass = Mass.from_crop(central_piece(found), (visible.y0, visible.x0), pixels.shape)
    return replace(mass, warnings=doubts)


def _usable_part(box: Box, pixels: Array) -> Box:
    if min(box.shape) < MIN_SIDE:
        raise InputError(f"The box {box} is under {MIN_SIDE} pixels a side.")
    visible = box.clipped(pixels.shape)
    if min(visible.shape) < MIN_SIDE:
        rows, columns = pixels.shape
        raise InputError(f"The box {box} is off the image ({columns} wide, {rows} high).")
    low, high = pixels[visible.slices].min(), pixels[visible.slices].max()
    if not (np.isfinite(low) and np.isfinite(high)):
        raise InputError(f"The box {box} holds pixels that are not numbers.")
    if low == high:
        raise InputError(f"The box {box} is of constant grey, so there is no mass to outline.")
    return visible
