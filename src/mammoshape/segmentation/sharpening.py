"""Restoring the tips of spicules, which a network rounds off where it is unsure."""

import cv2
import numpy as np

from mammoshape.imaging import blurred
from mammoshape.mammogram import Array

# Chosen on generated masses, and checked on CBIS-DDSM.
_ALONG, _ACROSS = 0.13, 6  # the log of a zoom, and degrees
_GRAIN = 0.008  # of the square's side; finer ridges may be noise, and are no evidence
_GAIN, _STRAIGHTENING = 3.0, 0.6
_SMOOTH, _SPICULATED = 0.28, 0.4  # the ridges' strength, in log odds
_UNSURE = 3  # in log odds


def sharpened(logits: Array) -> Array:
    """Raise ridges that point away from the centre, but only in a margin that has many.

    One stray ridge on a smooth mass is more likely a strand of tissue.
    """
    along = _smeared(logits, zoom=_ALONG)
    ridges = along - _smeared(along, angle=_ACROSS)
    if not (margin := np.abs(along) < _UNSURE).any():
        return logits
    strength = np.sqrt(np.mean(blurred(ridges, _GRAIN * len(logits))[margin] ** 2))
    share = float(np.interp(strength, (_SMOOTH, _SPICULATED), (0, 1)))
    if not share:
        return logits
    return np.asarray(logits + share * (_STRAIGHTENING * (along - logits) + _GAIN * ridges))


def _smeared(square: Array, zoom: float = 0, angle: float = 0) -> Array:
    """The mean of copies that are zoomed or turned about the centre, by up to this either way."""
    centre, total = ((len(square) - 1) / 2,) * 2, square.copy()
    for step in (-1, -0.5, 0.5, 1):
        matrix = cv2.getRotationMatrix2D(centre, step * angle, np.exp(step * zoom))
        total += cv2.warpAffine(square, matrix, square.shape, borderMode=cv2.BORDER_REPLICATE)
    return total / 5
