"""The area under the ROC curve, with DeLong's variance as Obuchowski extended it to patients."""

import math

import numpy as np
from scipy import special

from mammoshape.mammogram import Array
from mammoshape.stats.intervals import Estimate, bounded, effective

# For `bounded`. `benchmarks/intervals.py` measures how often the intervals then hold the truth.
_UNSEEN = 0.5


def auc(scores: Array, malignant: Array, patients: Array) -> Estimate:
    if malignant.all() or not malignant.any():
        return Estimate()
    places = _placements(scores, malignant)
    fewest = min(effective(patients[rows]) for rows in (malignant, ~malignant))
    variance = _variance(places, malignant, patients)
    return bounded(float(places[malignant].mean()), variance, fewest, _UNSEEN)


def auc_within(scores: Array, malignant: Array, patients: Array, sites: Array) -> Estimate:
    """Each cancer is compared only with the benign masses of its own site (Janes and Pepe)."""
    by_site = [sites == site for site in np.unique(sites)]
    if not (mixed := [rows for rows in by_site if len(set(malignant[rows])) == 2]):
        return Estimate()
    used, value, variance = np.any(mixed, axis=0), 0.0, 0.0
    for rows in mixed:
        cancers, weight = malignant[rows], malignant[rows].sum() / malignant[used].sum()
        places = _placements(scores[rows], cancers)
        value += weight * places[cancers].mean()
        variance += weight**2 * _variance(places, cancers, patients[rows])
    fewest = min(effective(patients[used & rows]) for rows in (malignant, ~malignant))
    return bounded(min(float(value), 1), variance, fewest, _UNSEEN)


def delong_p(first: Array, second: Array, malignant: Array) -> float:
    """The two-sided p of DeLong's test of two scores' AUCs, on the same independent rows."""
    differences = _placements(first, malignant) - _placements(second, malignant)
    if not (variance := _variance(differences, malignant, np.arange(len(malignant)))):
        return math.nan if differences.any() else 1.0
    return float(2 * special.ndtr(-abs(differences[malignant].mean()) / math.sqrt(variance)))


def weighted_aucs(scores: Array, malignant: Array, weights: Array) -> Array:
    """An AUC for each row of `weights`, which say how often each mass counts."""
    order = np.argsort(scores[~malignant])
    benign = scores[~malignant][order]
    so_far = np.zeros((len(weights), len(benign) + 1))
    np.cumsum(weights[:, np.flatnonzero(~malignant)[order]], axis=1, out=so_far[:, 1:])
    below, up_to = (np.searchsorted(benign, scores[malignant], side) for side in ("left", "right"))
    cancers = weights[:, malignant]
    ordered = np.einsum("ij,ij->i", cancers, so_far[:, below] + so_far[:, up_to]) / 2
    pairs = cancers.sum(axis=1) * so_far[:, -1]
    return np.asarray(ordered / np.where(pairs, pairs, np.nan))


def _placements(scores: Array, malignant: Array) -> Array:
    """For each mass, the share of the other class that is rightly ordered against it."""
    places = np.empty(len(scores))
    for rows, sign in ((malignant, 1), (~malignant, -1)):
        others, own = np.sort(sign * scores[~rows]), sign * scores[rows]
        passed = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
        places[rows] = passed / (2 * len(others))
    return places


def _variance(places: Array, malignant: Array, patients: Array) -> float:
    """The variance of an AUC, from how far each patient's placements pull it."""
    pulls = np.empty(len(places))
    for rows in (malignant, ~malignant):
        count = len(np.unique(patients[rows]))
        unbiased = math.sqrt(count / max(count - 1, 1))
        pulls[rows] = unbiased * (places[rows] - places[rows].mean()) / np.count_nonzero(rows)
    by_patient = np.bincount(patients, pulls)
    return float(by_patient @ by_patient)
