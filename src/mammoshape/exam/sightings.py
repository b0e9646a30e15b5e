"""What is needed of a found mass to know it again on another view."""

import functools
import json
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mammoshape.description import Description
from mammoshape.detection.breast import pixel_size
from mammoshape.diagnosis import NOT_ASSESSABLE
from mammoshape.features import learned, measure
from mammoshape.finding import Finding
from mammoshape.mammogram import Array
from mammoshape.modelfile import BUNDLED

WEIGHTS_FILE = BUNDLED / "exam.json"
_LOOKS = [feature.name for feature in learned.FEATURES[:-1]]


class Sighting(NamedTuple):
    """`size` is the diameter of a disc of its area, and the rest of its lengths are a `Position`'s.

    `looks` are the network's malignancy score and its words. What is unknown is NaN.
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
    sighting = Sighting(
        finding.p_mass,
        math.nan if finding.prediction == NOT_ASSESSABLE else finding.p_malignant,
        2 * math.sqrt(mass.area * pixel_size(image).prod() / math.pi),
        looks=tuple(row[name] for name in _LOOKS),
    )
    if place := description.position:
        return sighting._replace(behind=place.behind, above=place.above, length=place.length)
    return sighting


@functools.cache
def bundled_weights() -> Mapping[str, Array]:
    """For `pairing` and `score`, as `training/exam_weights.py` fitted them."""
    fitted = json.loads(WEIGHTS_FILE.read_bytes())
    return {name: np.array(list(weights.values())) for name, weights in fitted.items()}
