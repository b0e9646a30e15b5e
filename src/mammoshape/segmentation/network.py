"""A small U-Net that sees the box and the tissue around it."""

import functools

import numpy as np
from scipy.special import expit

from mammoshape.doubts import NO_MASS, UNSURE_OUTLINE, Doubt
from mammoshape.imaging import blurred, framed, resized, signed_distance, unit_range
from mammoshape.mammogram import Array
from mammoshape.mass import Box
from mammoshape.modelfile import BUNDLED, Graph, NetworkCard, read_model
from mammoshape.segmentation.framing import equalised, mirrored, standardised, unmirrored
from mammoshape.segmentation.polar import polar

# The box is stretched over the middle of the network's input.
SIDE, INSET = 128, 16
# In logits. The training masks are generous beside those of other sources.
_TIGHTENING, _GREY_PULL, _EDGE_PULL = 0.4, 0.5, 1.2
_EDGE_WIDTH = 5  # pixels of the input
_MIN_CONTRAST, _WEAK_CONTRAST = 0.07, 0.8
_MIN_PRESENCE = 0.2
_MIN_EXPECTED_DICE = 0.88


@functools.cache
def bundled_network() -> tuple[Graph, NetworkCard]:
    return read_model(BUNDLED / "segmenter.onnx", NetworkCard)


def around(pixels: Array, box: Box) -> Array:
    centre = np.array([box.y0 + box.y1, box.x0 + box.x1]) / 2
    return framed(pixels, centre, np.array(box.shape) * SIDE / (SIDE - 2 * INSET), SIDE)


def network_input(pixels: Array, box: Box) -> Array:
    square = around(pixels, box)
    return np.stack([standardised(square, INSET), equalised(square, INSET)])


def network(pixels: Array, box: Box, graph: Graph | None = None) -> tuple[Array, tuple[Doubt, ...]]:
    """The mask over the box, and any doubts about it."""
    seen = network_input(pixels, box)
    logits, presence = (graph or bundled_network()[0])(mirrored(seen))
    inner = np.s_[INSET:-INSET, INSET:-INSET]
    logit = unmirrored(logits)[0][inner] - _TIGHTENING
    inside = expit(logit)
    mask = resized(logit + _pull(seen[0][inner], inside), box.shape) > 0
    if logit.max() <= 0 or not mask.any():  # the likelier half, so that the box still gets a score
        likely = resized(logit, box.shape)
        return likely >= np.median(likely), (NO_MASS,)

    doubts: tuple[Doubt, ...] = ()
    contrast = max(_contrast(grey, logit) for grey in seen)
    if expit(presence.mean()) < _MIN_PRESENCE or contrast < _MIN_CONTRAST:
        doubts = (NO_MASS,)
    elif _expected_dice(inside) < _MIN_EXPECTED_DICE or contrast < _WEAK_CONTRAST:
        doubts = (UNSURE_OUTLINE,)
    return mask, doubts


def _pull(grey: Array, inside: Array) -> Array:
    """Where the network is unsure, prefer bright pixels, and the side of the strongest edge."""
    by_edges = -np.tanh(signed_distance(polar(unit_range(grey))) / _EDGE_WIDTH)
    grey, unsure = blurred(grey, 1), inside * (1 - inside) + 1e-6
    margin = np.average(grey, weights=unsure)
    contrast = max(np.average(grey, weights=inside + 1e-9) - margin, 0.05)
    by_grey = np.clip((grey - margin) / contrast, -1.5, 1.5)
    return np.asarray(_GREY_PULL * by_grey + _EDGE_PULL * by_edges, np.float32)


def _expected_dice(inside: Array) -> float:
    """Of the outline, if the network's probabilities are right."""
    return float(2 * inside[inside > 0.5].sum() / (inside.sum() + np.count_nonzero(inside > 0.5)))


def _contrast(grey: Array, logit: Array) -> float:
    """How far the mass stands above the tissue beside it, once a plain slope is taken away."""
    depth = signed_distance(np.pad(logit > 0, INSET))[::2, ::2]
    near = depth < INSET
    terms = np.c_[depth[near] < 0, np.argwhere(near), np.ones(np.count_nonzero(near))]
    values = blurred(grey, 1)[::2, ::2][near]
    weights = np.linalg.lstsq(terms, values)[0]
    # Noise that averaging would hide still counts against it.
    return float(weights[0] / (np.std(grey[::2, ::2][near] - terms @ weights) + 1e-6))
