"""The fine outline: a second, small network redraws the rough one on the image's own pixels."""

import cv2
import numpy as np

from mammoshape.imaging import blurred, resized
from mammoshape.mammogram import Array, Mammogram
from mammoshape.mass import Box
from mammoshape.modelfile import Graph
from mammoshape.segmentation.framing import facing_flip, standardised
from mammoshape.segmentation.glance import SIDE, Glance, Place
from mammoshape.segmentation.sharpening import sharpened

SIDE_MULTIPLE, MAX_SIDE = 16, 384
_LOGIT_LIMIT = 6
_FAINT, _CLEAR = 0.86, 0.92  # the rough outline's expected Dice; chosen on CBIS-DDSM


def inner(side: int) -> slice:
    """The part of a square that is refined. Hardly anything lies farther out."""
    inset = side // SIDE * 8
    return slice(inset, -inset)


def network_input(square: Array, rough_logits: Array) -> Array:
    rough, part = _enlarged(rough_logits, len(square)), inner(len(square))
    return np.stack([standardised(square, len(square) // 6), rough])[:, part, part]


def _enlarged(logits: Array, side: int) -> Array:
    return resized(logits.clip(-_LOGIT_LIMIT, _LOGIT_LIMIT), (side, side))


def refined(image: Mammogram, glance: Glance, graph: Graph) -> Array:
    """Logits over the glance's square, with a pixel for each of the image's, up to `MAX_SIDE`.

    A faint margin stays rough, since any detail there would be the tissue's.
    """
    share = float(np.interp(glance.expected_dice, (_FAINT, _CLEAR), (0, 1)))
    if share == 0:
        return glance.logits
    extent = glance.place.extent(image.pixel_aspect).max()
    side = min(max(SIDE_MULTIPLE * round(extent / SIDE_MULTIPLE), SIDE), MAX_SIDE)
    seen = network_input(glance.place.square(image, side), glance.logits)
    axes = facing_flip(seen[0])
    rough = _enlarged(glance.logits, side)
    fine = rough.copy()
    fine[inner(side), inner(side)] = np.flip(graph(np.flip(seen, axes)[None])[0][0, 0], axes)
    fine = sharpened(fine.clip(-_LOGIT_LIMIT, _LOGIT_LIMIT))
    return np.asarray(rough + share * (fine - rough))


def on_the_image(logits: Array, place: Place, aspect: float, limit: Box) -> tuple[Array, Box]:
    """The logits of a place's square on the image's pixels, and the window that they cover."""
    extent = place.extent(aspect)
    corner = place.centre - extent / 2
    window = limit.shared_with(Box(*corner[::-1], *(corner + extent)[::-1]))
    step = len(logits) / extent
    logits = logits.clip(-_LOGIT_LIMIT, _LOGIT_LIMIT)
    if step.max() > 2:  # one pixel of the image holds several logits
        logits = blurred(logits, step.max() / 4)
    start = (np.add((window.y0, window.x0), 0.5) - corner) * step - 0.5
    matrix = np.array([[step[1], 0, start[1]], [0, step[0], start[0]]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    placed = cv2.warpAffine(logits, matrix, window.shape[::-1], None, flags, cv2.BORDER_REPLICATE)
    return placed, window
