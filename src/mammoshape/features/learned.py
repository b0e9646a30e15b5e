"""The image network's outputs, as features that any classifier can use."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mammoshape.doubts import UNLIKE_TRAINING
from mammoshape.features import references
from mammoshape.features.declaration import Feature, Subject, Undefined, declare, shared
from mammoshape.imaging import framed
from mammoshape.mammogram import Array, Spacing
from mammoshape.mass import Mass
from mammoshape.modelfile import Graph, bundled_network
from mammoshape.segmentation.framing import mirrored, standardised, unmirrored
from mammoshape.segmentation.glance import Place

WORDS = {
    "shape": ("round", "oval", "lobulated", "irregular", "architectural_distortion"),
    "margin": ("circumscribed", "obscured", "microlobulated", "ill_defined", "spiculated"),
}
SIDE = 112
EXTENT = 1.9  # the input's side, in equivalent diameters of the mass
MIN_LIKENESS = 0.5

_Output = functools.partial(Feature, network="network")
FEATURES = (
    _Output("learned_malignancy", "The network's malignancy score, as uncalibrated log odds."),
    *(
        _Output(
            f"learned_{word}",
            f"The network's probability that the BI-RADS {kind} is {word.replace('_', ' ')}.",
        )
        for kind, words in WORDS.items()
        for word in words
    ),
    _Output("learned_likeness", "The network's probability that this is a mass on a mammogram."),
)


@dataclass(frozen=True)
class Answer:
    """One logit for each feature, and a map over the input whose mean is the malignancy logit."""

    logits: Array
    evidence: Array


def field_of_view(mass: Mass, pixel: Spacing) -> tuple[Array, Array]:
    """The centre and extent, in pixels, of the physical square that the network sees."""
    aspect = pixel[0] / pixel[1]
    place = Place.of_mass(mass, aspect)
    return place.centre, EXTENT * place.across / np.array([aspect, 1])


def network_input(pixels: Array, centre: Array, extent: Array) -> Array:
    return as_input(framed(pixels, centre, extent, SIDE))


def as_input(square: Array) -> Array:
    return standardised(square, len(square) // 7)


def ask(graph: Graph, seen: Array) -> Answer:
    mean = unmirrored(graph(mirrored(seen[None]))[0])
    return Answer(mean.mean(axis=(1, 2), dtype=float), mean[0])


def as_features(logits: Array) -> list[float]:
    return [logits[0], *expit(logits[1:])]


@shared
def seen_by_the_network(subject: Subject) -> Array:
    seen = network_input(subject.pixels, *field_of_view(subject.mass, subject.pixel))
    if np.ptp(seen) < 0.01:
        raise Undefined("the image around the mass is constant")
    return seen


@shared
def answer(subject: Subject) -> Answer:
    result = ask(bundled_network("network").graph, seen_by_the_network(subject))
    if expit(result.logits[-1]) < MIN_LIKENESS:
        subject.doubts.append(UNLIKE_TRAINING)
    return result


@declare("learned", references.OURS, *FEATURES)
def learned(subject: Subject) -> list[float]:
    return as_features(answer(subject).logits)
