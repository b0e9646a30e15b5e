"""What is needed of a found mass to know it again on another view."""

import functools
import json
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mammoshape.description import Description
from mammoshape.description.landmarks import Landmarks
from mammoshape.detection.breast import pixel_size
from mammoshape.diagnosis import NOT_ASSESSABLE
from mammoshape.diagnosis.joining import log_odds
from mammoshape.features import learned, measure
from mammoshape.finding import Finding
from mammoshape.mammogram import Array
from mammoshape.modelfile import BUNDLED

WEIGHTS_FILE = BUNDLED / "exam.json"
_VOUCHED_FOR = 0.9  # the `p_mass` of a mass that a person marked
_LOOKS = [feature.name for feature in learned.FEATURES[:-1]]


class Sighting(NamedTuple):
    """A mass as one view shows it. Lengths are in mm, and what is unknown is NaN.

    `size` is the diameter of a disc of its area. It lies `behind` the nipple and `above` the
    nipple's line, in a breast of this `length`. `looks` are the network's malignancy score and
    the probabilities of its words.
    """

    p_mass: float
    p_malignant: float = math.nan
    size: float = math.nan
    behind: float = math.nan
    above: float = math.nan
    length: float = math.nan
    looks: tuple[float, ...] = (math.nan,) * len(_LOOKS)


def sighting_of(finding: Finding, description: Description) -> Sighting:
    image, mass, row = finding.image, finding.mass, finding.features
    assert image is not None
    assert finding.p_mass is not None
    if not row.keys() >= set(_LOOKS):
        row = measure(image, mass, "learned")
    sighting = _unplaced(finding, finding.p_mass, row, pixel_size(image))
    if place := description.position:
        return sighting._replace(behind=place.behind, above=place.above, length=place.length)
    return sighting


def marked_sighting(finding: Finding, landmarks: Landmarks) -> Sighting:
    """Of a mass that a person has marked, and so vouches for."""
    behind, above = landmarks.offsets(np.array(finding.mass.box.centre[::-1]))
    looks = {"learned_malignancy": log_odds([_as_trained(finding)])[0]}
    for chances in finding.words.values():
        looks |= {f"learned_{word.replace(' ', '_')}": p for word, p in chances.items()}
    sighting = _unplaced(finding, _VOUCHED_FOR, looks, landmarks.pixel)
    return sighting._replace(behind=behind, above=above, length=landmarks.length)


def _unplaced(finding: Finding, p_mass: float, row: Mapping[str, float], pixel: Array) -> Sighting:
    return Sighting(
        p_mass,
        math.nan if finding.prediction == NOT_ASSESSABLE else _as_trained(finding),
        2 * math.sqrt(finding.mass.area * pixel.prod() / math.pi),
        looks=tuple(row.get(name, math.nan) for name in _LOOKS),
    )


def _as_trained(finding: Finding) -> float:
    """The probability before any calibration.

    The weights of pairing and the score were fitted to that. And after a shift to a low
    prevalence, a suspicious mass on one view alone would no longer be reported.
    """
    return finding.model.uncalibrated(finding.p_malignant) if finding.model else math.nan


@functools.cache
def bundled_weights() -> Mapping[str, Array]:
    """For `pairing` and `score`, as `training/exam_weights.py` fitted them."""
    fitted = json.loads(WEIGHTS_FILE.read_bytes())
    return {name: np.array(list(weights.values())) for name, weights in fitted.items()}
