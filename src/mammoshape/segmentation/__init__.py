"""From a click, a box or a detection to the outline of the mass there."""

from dataclasses import replace

import numpy as np

from mammoshape.arguments import AnyImage, AnyPrompt, as_image, as_prompt
from mammoshape.doubts import BESIDE_THE_CLICK, BOX_OFF_IMAGE, NO_MASS
from mammoshape.errors import InputError
from mammoshape.imaging import filled
from mammoshape.mammogram import Array
from mammoshape.mass import Box, Mass
from mammoshape.prompts import Detection, Point, Region, bounds
from mammoshape.segmentation.segmenters import (
    SEGMENTERS,
    AnySegmenter,
    Segmenter,
    as_segmenter,
    segmenter_or,
)

__all__ = [
    "MIN_SIDE",
    "SEGMENTERS",
    "AnySegmenter",
    "Segmenter",
    "as_segmenter",
    "segment",
    "segmenter_or",
]

MIN_SIDE = 4


def segment(image: AnyImage, box: AnyPrompt, method: AnySegmenter = "auto") -> Mass:
    """Outline the mass at a box, a click or a detection.

    Parameters
    ----------
    image : Mammogram, array or path
        The image. An array is 2D, with dense tissue bright.
    box : Box, Point, Detection or four numbers
        Where the mass is. The outline stays within a `Box`, which is first cut to the image.
    method : str or path, default "auto"
        `auto`, `polar`, `levelset`, `sobel`, or an ONNX file. See docs/outlines.md.

    Returns
    -------
    Mass
        One piece without holes. Its `warnings` say if the place seems to hold no mass.

    Raises
    ------
    InputError
        If the place is off the image or of constant grey, or a box is under 4 pixels a side.

    Examples
    --------
    >>> import mammoshape as ms
    >>> sample = ms.synthetic_mammogram()
    >>> mass = ms.segment(sample.image, ms.Point(x=605, y=753))
    >>> found, true = mass.to_mask(), sample.masses["spiculated"].to_mask()
    >>> print(2 * (found & true).sum() / (found.sum() + true.sum()) > 0.9)  # Dice
    True
    """
    prompt, segmenter, image = as_prompt(box), as_segmenter(method), as_image(image)
    rows, columns = image.pixels.shape
    limit = Box(0, 0, columns, rows)
    if isinstance(prompt, Point):
        _check_click(prompt, image.pixels)
        mass = replace(segmenter.outline(image, prompt, limit), origin=segmenter.origin)
        is_as_asked = NO_MASS in mass.doubts or mass.within(bounds(prompt).grown(1, 1)).any()
        return mass if is_as_asked else mass.with_doubt(BESIDE_THE_CLICK)

    whole = bounds(prompt)
    visible = _usable_part(whole, image.pixels)
    # A detection's box is only a guess at the size.
    mass = segmenter.outline(image, visible, limit if isinstance(prompt, Detection) else visible)
    if isinstance(prompt, Region):
        allowed = filled(prompt.polygon - (mass.box.y0, mass.box.x0), mass.box.shape).view(bool)
        if not (allowed & mass.crop).any():
            raise InputError(f"Nothing in the box {whole} stands out as a mass.")
        mass = mass.limited_to(allowed)
    doubts = mass.doubts if visible == whole else (BOX_OFF_IMAGE, *mass.doubts)
    return replace(mass, origin=segmenter.origin, doubts=doubts)


def _check_click(click: Point, pixels: Array) -> None:
    rows, columns = pixels.shape
    if not (pixel := bounds(click).clipped(pixels.shape)).area:
        raise InputError(f"The point {click} is off the image ({columns} wide, {rows} high).")
    if min(rows, columns) < MIN_SIDE:
        raise InputError(f"The image is under {MIN_SIDE} pixels a side.")
    if not np.isfinite(pixels[pixel.slices]).all():
        raise InputError(f"The pixel at {click} is not a number.")
    # The first look saves reading a whole image that is plainly not constant.
    if all(part.min() == part.max() for part in (pixels[::16, ::16], pixels)):
        raise InputError("The image is of constant grey, so there is no mass to outline.")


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
