"""Whether probabilities mean what they say, and what acting on them is worth."""

import numpy as np
from scipy import special

from mammoshape.mammogram import Array
from mammoshape.stats.intervals import Estimate, around, effective

_BINS = 10
_SURE = 1e-6
_SEPARATED = 50  # a larger coefficient means that the classes hardly overlap, and says nothing


def calibration_error(probabilities: Array, malignant: Array) -> float:
    """The mean gap between the probability and the share of cancers, in ten bins of equal width."""
    bins = np.minimum(probabilities * _BINS, _BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, probabilities - malignant)).sum() / len(bins))


def slope_and_intercept(
    probabilities: Array, malignant: Array, patients: Array
) -> tuple[Estimate, Estimate]:
    """From logistic regressions of the label on the log odds.

    The intercept is fitted with the slope held at 1.
    """
    odds = special.logit(probabilities.clip(_SURE, 1 - _SURE))
    if malignant.all() or not malignant.any():
        return Estimate(), Estimate()
    ones = np.ones((len(odds), 1))
    intercept = _last_coefficient(ones, odds, malignant, patients)
    cancers, benign = odds[malignant], odds[~malignant]
    if cancers.min() >= benign.max() or cancers.max() <= benign.min():  # an infinite slope
        return Estimate(), intercept
    return _last_coefficient(np.c_[ones, odds], 0, malignant, patients), intercept


def net_benefit(called: Array, malignant: Array, risks: Array) -> Array:
    """The decision curve at `risks`: the probabilities from which a biopsy is worth its harm.

    `called` says which masses get a biopsy, in one row for all risks or in a row for each.
    """
    found, false = ((called & rows).mean(axis=-1) for rows in (malignant, ~malignant))
    return np.asarray(found - false * risks / (1 - risks))


def _last_coefficient(
    terms: Array, offset: Array | float, malignant: Array, patients: Array
) -> Estimate:
    """Fit a logistic regression. Its error is the larger of the plain and the cluster-robust one.

    The latter alone runs low with few patients.
    """
    from scipy.optimize import minimize  # slow to import, and analysing a mass never needs it

    def misfit(coefficients: Array) -> tuple[float, Array]:
        odds = terms @ coefficients + offset
        loss = -special.log_expit(np.where(malignant, odds, -odds)).sum()
        return loss, terms.T @ (special.expit(odds) - malignant)

    def information(coefficients: Array) -> Array:
        chances = special.expit(terms @ coefficients + offset)
        return np.asarray(terms.T * (chances * (1 - chances)) @ terms)

    rows, columns = terms.shape
    start = np.zeros(columns)
    fitted = minimize(misfit, start, method="trust-exact", jac=True, hess=information, tol=1e-8).x
    value, count = float(fitted[-1]), effective(patients)
    if abs(value) > _SEPARATED:
        return Estimate()
    if count < 3:
        return Estimate(value)
    covariance = np.linalg.pinv(information(fitted))[-1]
    residuals = malignant - special.expit(terms @ fitted + offset)
    pulls = np.bincount(patients, residuals * (terms @ covariance))
    groups = len(np.unique(patients))
    robust = pulls @ pulls * groups / (groups - 1) * (rows - 1) / (rows - columns)
    return around(value, float(np.sqrt(max(covariance[-1], robust))), count)
