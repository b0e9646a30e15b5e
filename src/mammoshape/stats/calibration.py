"""Whether probabilities mean what they say, and what acting on them is worth."""

import warnings

import numpy as np
from scipy import special

from mammoshape.mammogram import Array
from mammoshape.stats.intervals import Estimate, around, effective

_BINS = 10
_SURE = 1e-6
_SEPARATED = 50  # no coefficient is this large unless the fit has run away


def calibration_error(probabilities: Array, malignant: Array) -> float:
    """The mean gap between what is claimed and what is found, by tenths of the range."""
    bins = np.minimum(probabilities * _BINS, _BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, probabilities - malignant)).sum() / len(bins))


def slope_and_intercept(
    probabilities: Array, malignant: Array, patients: Array
) -> tuple[Estimate, Estimate]:
    """Of a logistic regression on the log odds. The intercept is that with the slope held at 1."""
    odds = special.logit(probabilities.clip(_SURE, 1 - _SURE))
    if malignant.all() or not malignant.any():
        return Estimate(), Estimate()
    ones = np.ones((len(odds), 1))
    intercept = _last_coefficient(ones, odds, malignant, patients)
    cancers, benign = odds[malignant], odds[~malignant]
    if cancers.min() >= benign.max() or cancers.max() <= benign.min():  # the slope has no end
        return Estimate(), intercept
    return _last_coefficient(np.c_[ones, odds], 0 * odds, malignant, patients), intercept


def net_benefit(called: Array, malignant: Array, risks: Array) -> Array:
    """`called` has a row for each risk at which a biopsy is thought worth its harm."""
    found, false = ((called & rows).mean(axis=-1) for rows in (malignant, ~malignant))
    return np.asarray(found - false * risks / (1 - risks))


def _last_coefficient(terms: Array, offset: Array, malignant: Array, patients: Array) -> Estimate:
    """With few patients their own variance runs low, so it is never taken under the model's."""
    from statsmodels.genmod import families, generalized_linear_model  # slow to import

    model = generalized_linear_model.GLM(1.0 * malignant, terms, families.Binomial(), offset)
    with warnings.catch_warnings(action="ignore"):  # of a fit that runs away, which is seen below
        plain = model.fit()
        value, count = float(plain.params[-1]), effective(patients)
        if not abs(value) < _SEPARATED:
            return Estimate()
        if count < 3:
            return Estimate(value)
        by_patient = model.fit(plain.params, cov_type="cluster", cov_kwds={"groups": patients})
        return around(value, float(max(plain.bse[-1], by_patient.bse[-1])), count)
