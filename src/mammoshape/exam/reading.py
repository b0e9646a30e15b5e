"""An exam's views read together: which candidates stand, their lesions, and each image's score."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mammoshape.diagnosis.views import joint_probability, log_odds
from mammoshape.exam.pairing import Seen, can_be_paired, joined, opposite_views
from mammoshape.exam.sightings import Sighting
from mammoshape.exam.view import View
from mammoshape.mammogram import Array

SCORE_TERMS = ("malignant", "mass", "intercept")
# Shares of the threshold, chosen on CBIS-DDSM to find as many masses with fewer false marks.
_WITH_A_PARTNER, _WITHOUT_ONE = 2 / 3, 1.45
_SUSPICIOUS = 0.5


@dataclass(frozen=True)
class Cutoff:
    """The least `p_mass` of a mark. If it `counts_pairs`, the breast's other view moves it."""

    threshold: float
    counts_pairs: bool

    def lowest(self, view: View) -> float:
        may_have_a_partner = self.counts_pairs and can_be_paired(view)
        return self.threshold * (_WITH_A_PARTNER if may_have_a_partner else 1)

    def lets_stand(self, single: Sighting, has_other_view: bool) -> bool:
        """Some cancers show on one view only, so a suspicious mass needs no partner."""
        lacks_one = self.counts_pairs and has_other_view and not single.p_malignant >= _SUSPICIOUS
        return single.p_mass >= self.threshold * (_WITHOUT_ONE if lacks_one else 1)


@dataclass(frozen=True)
class Reading:
    """`lesions` hold the candidates that stand. For each view, `terms` has a row for each that
    counts for its score, with the values of `SCORE_TERMS`."""

    lesions: list[list[Seen]]
    terms: list[Array]


def read_together(
    views: Sequence[View],
    sightings: Sequence[Sequence[Sighting]],
    cutoff: Cutoff,
    pairing: Array,
) -> Reading:
    """Each view's sightings come best first. The best counts for the score, however faint."""
    strong = [
        [each for each in own if each.p_mass >= cutoff.lowest(view)]
        for view, own in zip(views, sightings, strict=True)
    ]
    lesions = joined(views, strong, pairing)
    is_placed = [bool(own) and not math.isnan(own[0].behind) for own in sightings]
    opposed = {i for a, b in opposite_views(views) if is_placed[a] and is_placed[b] for i in (a, b)}
    paired = {seen for lesion in lesions for seen in lesion}
    for position, own in enumerate(strong):
        for rank, each in enumerate(own):
            if (position, rank) not in paired and cutoff.lets_stand(each, position in opposed):
                lesions.append([(position, rank)])
    lesions.sort(key=lambda lesion: -max(sightings[i][rank].p_mass for i, rank in lesion))

    standing = {seen for lesion in lesions for seen in lesion}
    faint = [[(i, 0)] for i, own in enumerate(sightings) if own and (i, 0) not in standing]
    terms: list[list[list[float]]] = [[] for _ in views]
    for lesion in (*lesions, *faint):
        chances = [sightings[i][rank].p_malignant for i, rank in lesion]
        # What is not assessable may be either, and must not pass for harmless.
        p_lesion = joint_probability([p for p in chances if not math.isnan(p)] or [0.5])
        for i, rank in lesion:
            terms[i].append(_terms(p_lesion, sightings[i][rank].p_mass))
    return Reading(lesions, [np.reshape(own, (-1, len(SCORE_TERMS))) for own in terms])


def _terms(p_lesion: float, p_mass: float) -> list[float]:
    return [log_odds([p_lesion])[0], math.log(max(p_mass, 1e-6)), 1]


def score_of(terms: Array, weights: Array) -> float:
    """The probability of a malignant mass on an image: that of its most suspicious candidate."""
    return float(expit(np.max(terms @ weights))) if len(terms) else math.nan
