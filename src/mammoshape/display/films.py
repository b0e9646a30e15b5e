"""A view made ready to hang: decoded, reduced for quick drawing, and turned the usual way."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from mammoshape.description.landmarks import Landmarks, is_upside_down, landmarks_of
from mammoshape.detection.breast import at_scale, breast_mask
from mammoshape.display.view_layers import lazy_stack, middle_image
from mammoshape.errors import InputError
from mammoshape.exam.view import View
from mammoshape.mammogram import Array, Mammogram

_SMALLEST_LEVEL = 500
_CELL_MM = 1.5


@dataclass(frozen=True, eq=False)
class Film:
    """`levels` are the pixels at full size, half size and so on. `breast` is a coarse mask.

    `flips` say whether the (rows, columns) are reversed for display. Holding on to `decoded`
    keeps the file in the views' cache, so that analysing a mass does not decode it again.
    """

    levels: list[Any]
    window: tuple[float, float]
    grey_range: tuple[float, float]
    landmarks: Landmarks | None
    breast: Array
    flips: tuple[bool, bool]
    decoded: Mammogram


def film_of(view: View) -> Film:
    if view.file is None:
        raise InputError("This case has no image.")
    view = view.read()
    is_stack = len(view.shape) > 2
    decoded, image = view.decoded(view.shape[0] // 2 if is_stack else None), middle_image(view)
    pixels = image.pixels.view()
    pixels.flags.writeable = False  # they are the cache's
    window, landmarks = image.display_range(), landmarks_of(image)
    extremes = *window, np.nanmin(pixels), np.nanmax(pixels)
    grey_range = float(min(extremes)), float(max(extremes))
    levels = [lazy_stack(view, pixels)] if is_stack else pyramid(pixels)
    breast = breast_mask(at_scale(image, _CELL_MM))
    return Film(levels, window, grey_range, landmarks, breast, _flips(image, landmarks), decoded)


def pyramid(pixels: Array) -> list[Array]:
    levels = [pixels]
    while max(levels[-1].shape) > _SMALLEST_LEVEL and min(levels[-1].shape) > 1:
        rows, columns = (side // 2 for side in levels[-1].shape)
        even = levels[-1][: 2 * rows, : 2 * columns]
        if even.dtype not in (np.uint8, np.uint16, np.int16):
            even = even.astype(np.float32)
        half = cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA)
        levels.append(half.astype(pixels.dtype, copy=False))
    return levels


def _flips(image: Mammogram, landmarks: Landmarks | None) -> tuple[bool, bool]:
    """The head is up, or on a CC view the outer side, and a left breast points to the right."""
    tags = image.tags
    if not tags.side:
        return False, False
    is_outer_side_down = tags.projection == "CC" and tags.downward[:1] == tags.side
    if landmarks:
        faces_right = landmarks.faces_right
    else:
        brightness = np.nanmean(image.pixels[::16, ::16], axis=0)
        third = len(brightness) // 3 + 1
        faces_right = bool(brightness[:third].mean() > brightness[-third:].mean())
    return is_upside_down(image) or is_outer_side_down, faces_right != (tags.side == "L")
