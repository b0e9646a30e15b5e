"""The second stage: the outlining network looks closely at the best candidates."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import log_expit

from mammoshape.detection.peaks import Candidate
from mammoshape.mammogram import Array, Mammogram
from mammoshape.modelfile import bundled_network
from mammoshape.segmentation.glance import Place, glances

LOOKED_AT = 8
WEIGHTS = ("first stage", "second stage", "intercept")
RIVAL_WEIGHTS = ("alone", "rival", "rival intercept")
_VIEWS = 2
_FILLING = 0.92  # a mass's diameter over the mean side of its bounds
_NOT_LOOKED_AT = -4.0  # the log odds that count for the other candidates


def place_of_candidate(candidate: Candidate, aspect: float) -> Place:
    return Place(candidate.centre, _FILLING * float(np.sqrt(candidate.size.prod() * aspect)))


def evidence(image: Mammogram, found: Sequence[Candidate]) -> Array:
    """For each candidate, the values that `WEIGHTS` multiply."""
    places = [place_of_candidate(each, image.pixel_aspect) for each in found[:LOOKED_AT]]
    second = np.full(len(found), _NOT_LOOKED_AT)
    graph = bundled_network("segmenter").graph
    for index, glance in enumerate(glances(image, places, graph, _VIEWS)):
        assert glance.kinds is not None
        second[index] = glance.kinds[0]
    return np.column_stack([[each.logit for each in found], second, np.ones(len(found))])


def with_rivals(logits: Array) -> Array:
    """The values that `RIVAL_WEIGHTS` multiply. A breast seldom holds two masses."""
    none_here = log_expit(-logits)
    another = 1 - np.exp(none_here.sum() - none_here)
    return np.column_stack([logits, another, np.ones(len(logits))])


def weighed(values: Array, constants: Mapping[str, float]) -> Array:
    """From the `evidence` of one image's candidates to their log odds."""
    alone = values @ [constants[name] for name in WEIGHTS]
    return np.asarray(with_rivals(alone) @ [constants[name] for name in RIVAL_WEIGHTS])


def has_second_look(constants: Mapping[str, float]) -> bool:
    return constants.keys() >= {*WEIGHTS, *RIVAL_WEIGHTS}


def reconsidered(
    image: Mammogram, found: list[Candidate], constants: Mapping[str, float]
) -> list[Candidate]:
    """With calibrated log odds, best first. A detector without these constants keeps its own."""
    if not found or not has_second_look(constants):
        return found
    logits = weighed(evidence(image, found), constants)
    found = [replace(each, logit=logit) for each, logit in zip(found, logits.tolist(), strict=True)]
    return sorted(found, key=lambda each: -each.logit)
