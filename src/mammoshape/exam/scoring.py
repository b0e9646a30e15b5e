"""An exam's views taken together: which candidates are reported, and each image's score."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mammoshape.diagnosis.joining import joint_probability, log_odds
from mammoshape.exam.pairing import Seen, can_be_paired, joined, opposite_views
from mammoshape.exam.sightings import Sighting
from mammoshape.exam.view import View
from mammoshape.mammogram import Array

SCORE_TERMS = ("malignant", "mass", "intercept")
# Factors on the threshold, chosen on CBIS-DDSM to find as many masses with fewer false marks.
_WITH_A_PARTNER, _WITHOUT_ONE = 2 / 3, 1.45
_SUSPICIOUS = 0.5


@dataclass(frozen=True)
class Cutoff:
    """The least `p_mass` of a reported mass.

    If it `counts_pairs`, a mass with a partner on the other view needs less, and one without more.
    """

    threshold: float
    counts_pairs: bool

    def lowest(self, view: View) -> float:
        may_have_a_partner = self.counts_pairs and can_be_paired(view)
        return self.threshold * (_WITH_A_PARTNER if may_have_a_partner else 1)

    def passes(self, single: Sighting, has_other_view: bool) -> bool:
        """Some cancers show on one view only, so a suspicious mass needs no partner."""
        is_suspicious = single.p_malignant >= _SUSPICIOUS
        lacks_a_partner = self.counts_pairs and has_other_view and not is_suspicious
        return single.p_mass >= self.threshold * (_WITHOUT_ONE if lacks_a_partner else 1)


@dataclass(frozen=True)
class JoinedCandidates:
    """`lesions` hold the candidates that are reported, the surest lesion first.

    `terms` has a table for each view, with a row of `SCORE_TERMS` for each candidate that counts
    for its score.
    """

    lesions: list[list[Seen]]
    terms: list[Array]


def read_together(
    views: Sequence[View],
    sightings: Sequence[Sequence[Sighting]],
    cutoff: Cutoff,
    pairing: Array,
) -> JoinedCandidates:
    """Each view's sightings come best first. Its best counts for its score even if unreported."""
    strong = [
        [each for each in own if each.p_mass >= cutoff.lowest(view)]
        for view, own in zip(views, sightings, strict=True)
    ]
    lesions = joined(views, strong, pairing)
    # A view on which no breast was found cannot speak against a mass on the other.
    is_placed = [bool(own) and not math.isnan(own[0].behind) for own in sightings]
    opposed = {i for a, b in opposite_views(views) if is_placed[a] and is_placed[b] for i in (a, b)}
    paired = {seen for lesion in lesions for seen in lesion}
    for position, own in enumerate(strong):
        for rank, each in enumerate(own):
            if (position, rank) not in paired and cutoff.passes(each, position in opposed):
                lesions.append([(position, rank)])
    lesions.sort(key=lambda lesion: -max(sightings[i][rank].p_mass for i, rank in lesion))
    return JoinedCandidates(lesions, _score_terms(sightings, lesions))


def _score_terms(sightings: Sequence[Sequence[Sighting]], lesions: list[list[Seen]]) -> list[Array]:
    reported = {seen for lesion in lesions for seen in lesion}
    faint = [[(i, 0)] for i, own in enumerate(sightings) if own and (i, 0) not in reported]
    terms: list[list[list[float]]] = [[] for _ in sightings]
    for lesion in (*lesions, *faint):
        chances = [sightings[i][rank].p_malignant for i, rank in lesion]
        # What is not assessable may be either, and must not pass for harmless.
        p_lesion = joint_probability([p for p in chances if not math.isnan(p)] or [0.5])
        for i, rank in lesion:
            p_mass = max(sightings[i][rank].p_mass, 1e-6)
            terms[i].append([log_odds([p_lesion])[0], math.log(p_mass), 1])
    return [np.reshape(own, (-1, len(SCORE_TERMS))) for own in terms]


def score_of(terms: Array, weights: Array) -> float:
    """The probability of a malignant mass on an image: that of its most suspicious candidate."""
    return float(expit(np.max(terms @ weights))) if len(terms) else math.nan
