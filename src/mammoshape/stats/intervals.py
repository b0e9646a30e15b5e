"""Means and shares with 95% intervals that hold for few patients, and for several rows of each."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from mammoshape.mammogram import Array

TAIL = 0.025


class Estimate(NamedTuple):
    """A figure with its 95% interval. Whatever the data cannot tell is NaN."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    def text(self, form: str = ".3f") -> str:
        if math.isnan(self.value):
            return "n/a"
        interval = "" if math.isnan(self.low) else f" ({self.low:{form}} to {self.high:{form}})"
        return f"{self.value:{form}}{interval}"

    def within(self, least: float, most: float) -> Estimate:
        """With the interval cut to what the figure can be."""
        return Estimate(self.value, *np.clip([self.low, self.high], least, most).tolist())


def share(values: Array, patients: Array) -> Estimate:
    """The mean of values from 0 to 1.

    For values of 0 and 1, one for each patient, the interval is Clopper and Pearson's.
    """
    if not len(values):
        return Estimate()
    return bounded(float(np.mean(values)), _variance(values, patients), effective(patients), 1)


def mean(values: Array, patients: Array) -> Estimate:
    """The mean of any values, with Student's t interval."""
    if not len(values):
        return Estimate()
    value, count = float(np.mean(values)), effective(patients)
    if count < 2:
        return Estimate(value)
    error = math.sqrt(_variance(values, patients) * count / (count - 1))
    return around(value, error, count)


def around(value: float, error: float, patients: float) -> Estimate:
    """Student's t interval of a value with this standard error."""
    reach = float(special.stdtrit(patients - 1, 1 - TAIL)) * error
    return Estimate(value, value - reach, value + reach)


def bounded(value: float, variance: float, patients: float, unseen: float) -> Estimate:
    """The interval of a figure that lies between 0 and 1.

    A sample without errors has no variance, and would claim certainty. So the lower limit is that
    of the sample with `unseen` more patients at 0, and the upper with as many at 1. Each is a
    quantile of the beta distribution that has the mean and the variance of that larger sample.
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
    """Kish's effective number of patients: lower than their count where a few have most rows."""
    sizes = np.bincount(patients)
    return float(len(patients) ** 2 / (sizes @ sizes)) if len(patients) else 0.0


def _variance(values: Array, patients: Array) -> float:
    """The cluster-robust variance of the mean, from how far each patient's rows pull it."""
    pulls = np.bincount(patients, values - np.mean(values)) / len(values)
    return float(pulls @ pulls)
