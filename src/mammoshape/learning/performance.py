"""The figures of one score, and the paired differences between several."""

import itertools
import math

import numpy as np

from mammoshape.learning.scores import Cases, Scores
from mammoshape.mammogram import Array
from mammoshape.stats.calibration import calibration_error, slope_and_intercept
from mammoshape.stats.differences import difference, resampled
from mammoshape.stats.intervals import Estimate, effective, share
from mammoshape.stats.roc import auc, delong_p, weighted_aucs

type Metrics = dict[str, Estimate]  # by their names in metrics.csv

PAIRED = ("auc", "sensitivity", "specificity", "brier")


def performance(cases: Cases, scores: Scores) -> Metrics:
    """A case that is not assessable counts by its score, and in the worst case as an error."""
    malignant, patients, declined = cases.malignant, cases.patients, scores.declined

    def among(values: Array, rows: Array) -> Estimate:
        return share(values[rows], patients[rows])

    figures = {"auc": auc(scores.ranking, malignant, patients)}
    if (called := scores.called) is not None:
        is_right = called == malignant
        figures["sensitivity"] = among(is_right, malignant)
        figures["specificity"] = among(is_right, ~malignant)
        figures["ppv"], figures["npv"] = among(is_right, called), among(is_right, ~called)
        if declined.any():
            figures["worst_case_sensitivity"] = among(is_right & ~declined, malignant)
            figures["worst_case_specificity"] = among(is_right & ~declined, ~malignant)
    if scores.is_probability:
        figures["brier"] = share((scores.values - malignant) ** 2, patients)
        line = slope_and_intercept(scores.values, malignant, patients)
        figures["calibration_slope"], figures["calibration_intercept"] = line
        figures["calibration_error"] = Estimate(calibration_error(scores.values, malignant))
    counts = {
        "cases": len(malignant),
        "malignant": malignant.sum(),
        "patients": len(np.unique(patients)),
        "not_assessable": declined.sum(),
        "not_assessable_malignant": (declined & malignant).sum(),
    }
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
        """By resample, by score, and by the figures of `PAIRED`."""
        totals = weights @ counted
        means = [weights @ each / np.where(totals, totals, np.nan) for each in terms]
        areas = [weighted_aucs(each.ranking, malignant, weights) for each in cases.scores]
        return np.stack([np.column_stack(x) for x in zip(areas, means, strict=True)], axis=1)

    drawn = resampled(figures, patients, resamples)
    sick, well, everyone = (effective(patients[rows > 0]) for rows in counted.T)
    # For each figure: the patients that it rests on, and what one more disagreement in each
    # direction would add to its standard error.
    support = {
        "auc": (min(sick, well), 1 / (sick * well)),
        "sensitivity": (sick, math.sqrt(2) / (sick + 2)),
        "specificity": (well, math.sqrt(2) / (well + 2)),
        "brier": (everyone, 0),
    }
    pairs: dict[str, Metrics] = {}
    for (i, first), (j, second) in itertools.combinations(enumerate(cases.scores), 2):
        own = pairs[f"{first.name} - {second.name}"] = {}
        for name, values in zip(PAIRED, (drawn[:, i] - drawn[:, j]).T, strict=True):
            if not np.isnan(values[0]):
                own[f"{name}_difference"], p = difference(values, *support[name])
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
