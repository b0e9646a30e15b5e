"""Paired differences between scores of the same masses, from resampling whole patients."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy import special

from mammoshape.mammogram import Array
from mammoshape.stats.intervals import Estimate, around

RESAMPLES = 2000
_CELLS_AT_ONCE = 200_000  # few enough to stay in the processor's cache


def resampled_weights(patients: Array, resamples: int) -> Iterator[Array]:
    """In batches: how often each row is drawn, when patients are drawn with replacement."""
    numbers, random = np.unique(patients, return_inverse=True)[1], np.random.default_rng(0)
    count, step = numbers.max() + 1, max(_CELLS_AT_ONCE // len(patients), 1)
    for start in range(0, resamples, step):
        size = min(step, resamples - start)
        draws = random.integers(count, size=(size, count)) + count * np.arange(size)[:, None]
        drawn = np.bincount(draws.ravel(), minlength=size * count).reshape(size, count)
        yield drawn[:, numbers].astype(float)


def resampled(figures: Callable[[Array], Array], patients: Array, resamples: int) -> Array:
    """The figures of the sample itself, in the first row, and then those of each resample.

    `figures` takes a batch of `resampled_weights`, and gives a row for each resample in it.
    """
    own = figures(np.ones((1, len(patients))))
    return np.concatenate([own, *map(figures, resampled_weights(patients, resamples))])


def difference(values: Array, patients: float, step: float) -> tuple[Estimate, float]:
    """A difference and its two-sided p, from its `resampled` values on this many `patients`.

    Resampling cannot show a disagreement that the sample lacks. So `step`, the error that one more
    in each direction would cause, is added to the standard error.
    """
    own, others = float(values[0]), values[1:][~np.isnan(values[1:])]
    if math.isnan(own) or patients < 2 or not len(others):
        return Estimate(own), math.nan
    error = math.sqrt(others.var() * patients / (patients - 1) + step**2)
    p = float(2 * special.stdtr(patients - 1, -abs(own) / error)) if error else 1.0
    return around(own, error, patients).within(-1, 1), p
