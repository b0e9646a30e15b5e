"""The figures of one score, and the paired differences between several. Names are metrics."""

import itertools
import math

import numpy as np

from mammoshape.learning.scores import Cases, Scores
from mammoshape.mammogram import Array
from mammoshape.stats.calibration import calibration_error, slope_and_intercept
from mammoshape.stats.differences import difference, resampled
from mammoshape.stats.intervals import Estimate, effective, share
from mammoshape.stats.roc import auc, delong_p, weighted_aucs

type Metrics = dict[str, Estimate]

PAIRED = ("auc", "sensitivity", "specificity", "brier")


def performance(cases: Cases, scores: Scores) -> Metrics:
    """A case that is not assessable counts by its score, and in the worst case as an error."""
    malignant, patients, declined = cases.malignant, cases.patients, scores.declined

    def among(values: Array, rows: Array) -> Estimate:
        return share(values[rows], patients[rows])

    figures = {"auc": auc(scores.ranking, malignant, patients)}
    if (called := scores.called) is not None:
        is_right, kinds = called == malignant, {"sensitivity": malignant, "specificity": ~malignant}
        for name, rows in (kinds | {"ppv": called, "npv": ~called}).items():
            figures[name] = among(is_right, rows)
        for name, rows in kinds.items() if declined.any() else ():
            figures[f"worst_case_{name}"] = among(is_right & ~declined, rows)
    if scores.is_probability:
        figures["brier"] = share((scores.values - malignant) ** 2, patients)
        line = slope_and_intercept(scores.values, malignant, patients)
        figures["calibration_slope"], figures["calibration_intercept"] = line
        figures["calibration_error"] = Estimate(calibration_error(scores.values, malignant))
    counts = {"cases": len(malignant), "malignant": malignant.sum()}
    counts |= {"patients": len(np.unique(patients)), "not_assessable": declined.sum()}
    counts["not_assessable_malignant"] = (declined & malignant).sum()
    if called is not None:
        counts["true_positives"] = (called & malignant).sum()
        counts["true_negatives"] = (~called & ~malignant).sum()
    return figures | {name: Estimate(int(count)) for name, count in counts.items()}


def differences(cases: Cases, resamples: int) -> dict[str, Metrics]:
    """By `A - B`, for each pair of scores. Each resample of the patients serves them all."""
    malignant, patients = cases.malignant, cases.patients
    if len(cases.scores) < 2 or malignant.all() or not malignant.any():
        return {}
    counted = np.column_stack([malignant, ~malignant, np.ones(len(malignant))])
    terms = [_terms(each, malignant) for each in cases.scores]

    def figures(weights: Array) -> Array:
        totals = weights @ counted
        means = [weights @ each / np.where(totals, totals, np.nan) for each in terms]
        areas = [weighted_aucs(each.ranking, malignant, weights) for each in cases.scores]
        return np.stack([np.column_stack(x) for x in zip(areas, means, strict=True)], axis=1)

    drawn = resampled(figures, patients, resamples)
    sick, well, everyone = (effective(patients[rows > 0]) for rows in counted.T)
    behind = min(sick, well), sick, well, everyone
    # What one more disagreement in each direction would add to the standard error.
    steps = 1 / (sick * well), *(math.sqrt(2) / (count + 2) for count in (sick, well)), 0
    pairs: dict[str, Metrics] = {}
    for (i, first), (j, second) in itertools.combinations(enumerate(cases.scores), 2):
        own = pairs[f"{first.name} - {second.name}"] = {}
        for name, values, *about in zip(
            PAIRED, (drawn[:, i] - drawn[:, j]).T, behind, steps, strict=True
        ):
            if not np.isnan(values[0]):
                own[f"{name}_difference"], p = difference(values, *about)
                own[f"{name}_difference_p"] = Estimate(p)
        if len(np.unique(patients)) == len(patients):
            own["delong_p"] = Estimate(delong_p(first.ranking, second.ranking, malignant))
    return pairs


def _terms(scores: Scores, malignant: Array) -> Array:
    """Each case's part of the sensitivity, the specificity and the Brier score."""
    terms = np.full((len(malignant), 3), np.nan)
    if (called := scores.called) is not None:
        terms[:, 0], terms[:, 1] = called & malignant, ~called & ~malignant
    if scores.is_probability:
        terms[:, 2] = (scores.values - malignant) ** 2
    return terms
