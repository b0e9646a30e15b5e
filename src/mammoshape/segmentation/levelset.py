"""A level set, which the paper names among the ways to find a mass's contour."""

import numpy as np

from mammoshape.imaging import blurred, resized
from mammoshape.mammogram import Array

_SIDE = 64
# Chosen on the CBIS-DDSM training split. Left to converge, the contour leaks into dense tissue.
_START_RADIUS, _LENGTH_COST, _STEPS, _STEP = 0.8, 0.2, 40, 6


def levelset(window: Array) -> Array:
    """Chan and Vese's two regions of even grey, starting from an ellipse in the box."""
    from skimage.segmentation import chan_vese  # slow to import

    y, x = (np.mgrid[:_SIDE, :_SIDE] + 0.5) * 2 / _SIDE - 1
    _, level, _ = chan_vese(
        blurred(resized(window, (_SIDE, _SIDE)), 1),
        mu=_LENGTH_COST,
        tol=0,
        max_num_iter=_STEPS,
        dt=_STEP,
        init_level_set=(_START_RADIUS - np.hypot(y, x)) * _SIDE / 2,
        extended_output=True,
    )
    mask: Array = resized(level.astype(np.float32), window.shape) > 0
    return mask
