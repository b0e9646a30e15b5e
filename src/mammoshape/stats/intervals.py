"""Means and shares with 95% intervals that hold for few patients, and for several rows of each."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from mammoshape.mammogram import Array

TAIL = 0.025


class Estimate(NamedTuple):
    """What the data cannot tell is NaN."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    def text(self, form: str = ".3f") -> str:
        if math.isnan(self.value):
            return "n/a"
        interval = "" if math.isnan(self.low) else f" ({self.low:{form}} to {self.high:{form}})"
        return f"{self.value:{form}}{interval}"


def share(values: Array, patients: Array) -> Estimate:
    """The mean of values from 0 to 1. For independent yes and no it is Clopper and Pearson's."""
    if not len(values):
        return Estimate()
    return bounded(float(np.mean(values)), _variance(values, patients), effective(patients), 1)


def mean(values: Array, patients: Array) -> Estimate:
    """Of unbounded values, by Student's t."""
    if (count := effective(patients)) < 2:
        return Estimate(float(np.mean(values)) if len(values) else math.nan)
    error = math.sqrt(_variance(values, patients) * count / (count - 1))
    return around(float(np.mean(values)), error, count)


def around(value: float, error: float, patients: float) -> Estimate:
    reach = float(special.stdtrit(patients - 1, 1 - TAIL)) * error
    return Estimate(value, value - reach, value + reach)


def bounded(value: float, variance: float, patients: float, unseen: float) -> Estimate:
    """For a figure from 0 to 1. Each limit allows for `unseen` patients who are wholly on its side.

    Without them, a sample with no errors would claim certainty. The limit is a quantile of the
    beta distribution that has the mean and the variance of the sample with those patients.
    """
    weight, limits = unseen / (patients + unseen), []
    for extreme, tail in ((0, TAIL), (1, 1 - TAIL)):
        centre = value + weight * (extreme - value)
        spread = (1 - weight) * (patients * variance + weight * (extreme - value) ** 2)
        if spread < 1e-15:
            limits.append(centre)
        else:
            size = max(centre * (1 - centre) * (patients + unseen + 1) / spread - 1, 1)
            limits.append(float(special.betaincinv(centre * size, (1 - centre) * size, tail)))
    return Estimate(value, min(limits[0], value), max(limits[1], value))


def effective(patients: Array) -> float:
    """Kish's number of patients, which is lower where a few have most of the rows."""
    sizes = np.bincount(patients)
    return float(len(patients) ** 2 / (sizes @ sizes)) if len(patients) else 0.0


def _variance(values: Array, patients: Array) -> float:
    """Of the mean, from how much each patient pulls at it."""
    pulls = np.bincount(patients, values - np.mean(values)) / len(values)
    return float(pulls @ pulls)
