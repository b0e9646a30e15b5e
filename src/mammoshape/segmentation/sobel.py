"""The paper's method: a Sobel filter and a threshold."""

import numpy as np

from mammoshape.imaging import blurred, gradient, resized
from mammoshape.mammogram import Array

_WORKING_SIDE = 192
_SMOOTHING = 0.012  # of the box's side


def sobel(window: Array) -> Array:
    """Keep what is brighter than the edges: the mean grey value, weighted by Sobel magnitude.

    The paper does not say how filter and threshold combine; this is the classic weighted mean.
    """
    rows, columns = window.shape
    shrink = min(1, _WORKING_SIDE / max(rows, columns))
    small = resized(window, (max(round(rows * shrink), 2), max(round(columns * shrink), 2)))
    small = blurred(small, _SMOOTHING * max(small.shape))
    edges = np.hypot(*gradient(small)) + 1e-9
    mask: Array = resized(small, (rows, columns)) > np.average(small, weights=edges)
    return mask
