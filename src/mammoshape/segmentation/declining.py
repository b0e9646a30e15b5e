"""Whether an outline holds a mass at all and, if not, what it looks like."""

import numpy as np

from mammoshape.doubts import LOOKS_LIKE, NO_MASS, UNSURE_OUTLINE, Doubt
from mammoshape.mammogram import Array, Mammogram
from mammoshape.mass import Mass
from mammoshape.modelfile import bundled_network
from mammoshape.segmentation.glance import OTHER_KINDS, Glance, Place, glances

# Chosen on CBIS-DDSM and CDD-CESM. `benchmarks/declining.py` measures them.
# Few masses lie where a nipple, a speck or a label is the next best guess, so those need more.
_MIN_LOG_ODDS = {"tissue": -1.2, "muscle": -1.2, "nipple": 0.3, "calcification": 0.3, "label": 0.3}
_SMALLEST_MASS_MM = 3.0
_MIN_EXPECTED_DICE = 0.83


def doubts_of(glance: Glance, image: Mammogram, mass: Mass) -> tuple[Doubt, ...]:
    """About the outline that came of this glance."""
    if glance.kinds is None:
        return reasons_to_decline(image, mass)
    if reasons := _reasons(glance.kinds, image, mass):
        return reasons
    return (UNSURE_OUTLINE,) if glance.expected_dice < _MIN_EXPECTED_DICE else ()


def reasons_to_decline(image: Mammogram, mass: Mass) -> tuple[Doubt, ...]:
    """For an outline from anywhere else."""
    place = Place.of_mass(mass, image.pixel_aspect)
    (glance,) = glances(image, [place], bundled_network("segmenter").graph, views=4)
    assert glance.kinds is not None
    return _reasons(glance.kinds, image, mass)


def _reasons(kinds: Array, image: Mammogram, mass: Mass) -> tuple[Doubt, ...]:
    otherwise = OTHER_KINDS[int(kinds[1:].argmax())]
    if kinds[0] < _MIN_LOG_ODDS[otherwise]:
        return NO_MASS, LOOKS_LIKE[otherwise]
    # The network knows no sizes, and an enlarged speck can look like a round mass.
    if image.spacing and max(np.multiply(mass.box.shape, image.spacing)) < _SMALLEST_MASS_MM:
        return NO_MASS, LOOKS_LIKE["calcification"]
    return ()
