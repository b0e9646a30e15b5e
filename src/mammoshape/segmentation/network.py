"""A small U-Net that sees the box and the tissue around it."""

import functools

import numpy as np
from scipy.special import expit

from mammoshape.imaging import blurred, resized
from mammoshape.mammogram import Array
from mammoshape.mass import Box
from mammoshape.modelfile import BUNDLED, Graph, NetworkCard, read_model
from mammoshape.segmentation.framing import equalised, framed, mirrored, standardised, unmirrored

NO_MASS = "The box holds no region like a mass."
DOUBTFUL = "The outline is doubtful: check it."

# The box is stretched over the middle of the network's input.
SIDE, INSET = 128, 16
# In logits. The training masks are generous beside those of other sources.
_TIGHTENING, _GREY_PULL = 0.4, 0.5
_MIN_PRESENCE = 0.2
_MIN_EXPECTED_DICE = 0.89


@functools.cache
def bundled_network() -> tuple[Graph, NetworkCard]:
    return read_model(BUNDLED / "segmenter.onnx", NetworkCard)


def around(pixels: Array, box: Box) -> Array:
    centre = np.array([box.y0 + box.y1, box.x0 + box.x1]) / 2
    return framed(pixels, centre, np.array(box.shape) * SIDE / (SIDE - 2 * INSET), SIDE)


def network_input(pixels: Array, box: Box) -> Array:
    square = around(pixels, box)
    return np.stack([standardised(square, INSET), equalised(square, INSET)])


def network(pixels: Array, box: Box, graph: Graph | None = None) -> tuple[Array, tuple[str, ...]]:
    """The mask over the box, and any doubts about it."""
    seen = network_input(pixels, box)
    logits, presence = (graph or bundled_network()[0])(mirrored(seen))
    inner = np.s_[INSET:-INSET, INSET:-INSET]
    logit = unmirrored(logits)[0][inner] - _TIGHTENING
    inside = expit(logit)
    if logit.max() <= 0:
        return resized(logit, box.shape) >= np.median(logit), (NO_MASS,)

    expected_dice = 2 * inside[logit > 0].sum() / (inside.sum() + np.count_nonzero(logit > 0))
    doubts = (DOUBTFUL,) if expected_dice < _MIN_EXPECTED_DICE else ()
    if expit(presence.mean()) < _MIN_PRESENCE:
        doubts = (NO_MASS,)
    return resized(logit + _pull(seen[0][inner], inside), box.shape) > 0, doubts


def _pull(grey: Array, inside: Array) -> Array:
    """Where the network is unsure, prefer pixels that are brighter than the margin around them."""
    grey, unsure = blurred(grey, 1), inside * (1 - inside) + 1e-6
    margin = np.average(grey, weights=unsure)
    contrast = max(np.average(grey, weights=inside) - margin, 0.05)
    return np.asarray(_GREY_PULL * np.clip((grey - margin) / contrast, -1.5, 1.5), np.float32)
