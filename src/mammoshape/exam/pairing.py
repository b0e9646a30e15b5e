"""Which masses of a breast's CC and MLO views are one lesion."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from mammoshape.diagnosis.joining import log_odds
from mammoshape.exam.sightings import Sighting
from mammoshape.exam.view import View
from mammoshape.mammogram import Array

type Seen = tuple[int, int]  # a view's position in its exam, and a sighting's rank on that view

EVIDENCE = ("distance", "depth", "size", "malignancy", "words", "weaker", "surer", "intercept")
# Chosen on CBIS-DDSM: the least probability of a pair, and its lead over a rival in log odds.
_LEAST_CHANCE, _LEAD = 0.4, 0.5
_NEAR_THE_NIPPLE_MM = 20  # where an error in the nipple's place outweighs the distance
_MOST_REPEATS = 6  # of one view in an exam. More suggest that several patients share an id
_WORST_DISTANCE, _WORST_DEPTH_MM = 0.3, 50  # a larger difference counts as no worse


def can_be_paired(view: View) -> bool:
    return (
        bool(view.person and view.side) and view.projection in ("CC", "MLO") and not view.modifier
    )


def opposite_views(views: Sequence[View]) -> list[tuple[int, int]]:
    """The positions of each CC and MLO of one breast, among the views of an exam."""
    pairs: list[tuple[int, int]] = []
    for side in "LR":
        own = {i: view for i, view in enumerate(views) if view.side == side and can_be_paired(view)}
        cc, mlo = ([i for i in own if own[i].projection == name] for name in ("CC", "MLO"))
        # Without a date, a repeated view may be of another year.
        most = _MOST_REPEATS if all(view.date for view in own.values()) else 1
        if max(len(cc), len(mlo)) <= most:
            pairs += itertools.product(cc, mlo)
    return pairs


def evidence(one: Sighting, other: Sighting) -> list[float]:
    """The values of `EVIDENCE`: how two sightings differ, and how sure the detector is of each.

    A mass is about equally far from the nipple in both views.
    """
    near, far = sorted(math.hypot(each.behind, each.above) for each in (one, other))
    unlike = np.abs(np.subtract(one.looks, other.looks))
    return [
        min((far - near) / (far + near + 2 * _NEAR_THE_NIPPLE_MM), _WORST_DISTANCE),
        min(abs(one.behind - other.behind), _WORST_DEPTH_MM),
        abs(math.log(one.size / other.size)),
        unlike[0],
        unlike[1:].sum(),
        *sorted(log_odds([one.p_mass, other.p_mass])),
        1,
    ]


def matches(merits: Array, least: float, lead: float) -> list[tuple[int, int]]:
    """(row, column) pairs with at least the merit `least`, best first.

    A pair must be ahead of every rival for its row or column by `lead`, or both stay single.
    """
    merits, pairs = np.nan_to_num(merits, nan=-np.inf), []
    while merits.size and (best := merits.max()) >= least:
        row, column = map(int, np.unravel_index(merits.argmax(), merits.shape))
        merits[row, column] = -np.inf
        if best - max(merits[row].max(), merits[:, column].max()) >= lead:
            pairs.append((row, column))
        merits[row] = merits[:, column] = -np.inf
    return pairs


def joined(
    views: Sequence[View], sightings: Sequence[Sequence[Sighting]], weights: Array
) -> list[list[Seen]]:
    """The lesions of an exam that show on several views. None has two sightings on one view."""
    lesion_of: dict[Seen, list[Seen]] = {}
    for cc, mlo in opposite_views(views):
        merits = np.array(
            [[weights @ evidence(a, b) for b in sightings[mlo]] for a in sightings[cc]]
        )
        for row, column in matches(merits, logit(_LEAST_CHANCE), _LEAD):
            one, other = (lesion_of.get(seen, [seen]) for seen in ((cc, row), (mlo, column)))
            if {view for view, _ in one}.isdisjoint(view for view, _ in other):
                lesion_of |= dict.fromkeys(one + other, one + other)
    return [lesion for seen, lesion in lesion_of.items() if seen == lesion[0]]
