"""How well two readers agree, on numbers and on words."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special
from sklearn.metrics import cohen_kappa_score

from mammoshape.mammogram import Array
from mammoshape.stats.intervals import TAIL, Estimate, around, effective, mean, share

_LIMIT = float(special.ndtri(1 - TAIL))


def icc(first: Array, second: Array, patients: Array) -> Estimate:
    """ICC(2,1), of absolute agreement. The interval is McGraw and Wong's, counting patients."""
    if (rows := len(first)) < 2 or not np.ptp([first, second]):
        return Estimate()
    masses, error = np.var(first + second, ddof=1) / 2, np.var(first - second, ddof=1) / 2
    shift = np.mean(first - second) ** 2 / 2  # the readers' mean square, for each row

    def ratio(between: float) -> float:
        return float((between - error) / (between + error + 2 * (shift - error / rows)))

    if masses + error * (1 - 2 / rows) + shift == 0:
        return Estimate()
    value, count = ratio(masses), effective(patients)
    if count < 3 or value > 1 - 1e-12:
        return Estimate(value, *((value, value) if count >= 3 else ()))
    of_readers = 2 * value / (1 - value) * shift
    of_error = (1 + 2 * value * (count - 1) / (count * (1 - value))) * error
    freedom = max((of_readers + of_error) ** 2 / (of_readers**2 + of_error**2 / (count - 1)), 1)
    low, high = (masses / special.fdtri(count - 1, freedom, tail) for tail in (1 - TAIL, TAIL))
    return Estimate(value, max(ratio(low), -1), ratio(high))


def bland_altman(first: Array, second: Array, patients: Array) -> tuple[Estimate, ...]:
    """The mean of first minus second, and the lower and the upper limit of 95% agreement."""
    differences, count = first - second, effective(patients)
    bias = mean(differences, patients)
    if count < 2:
        return bias, Estimate(), Estimate()
    spread = float(differences.std(ddof=1))
    error = spread * math.sqrt(1 / count + _LIMIT**2 / (2 * (count - 1)))
    return bias, *(around(bias.value + sign * _LIMIT * spread, error, count) for sign in (-1, 1))


def kappa(
    first: Sequence[str], second: Sequence[str], patients: Array, order: Sequence[str] = ()
) -> Estimate:
    """Cohen's, with linear weights for words that have an `order`.

    Its interval is that of the observed agreement, so that few agreeing pairs claim little.
    """
    words = list(order) or sorted({*first, *second})
    if len({*first, *second}) < 2:
        return Estimate()
    value = cohen_kappa_score(first, second, labels=words, weights="linear" if order else None)
    ours, theirs = (np.array([words.index(word) for word in each]) for each in (first, second))
    apart = np.abs(np.subtract.outer(*[np.arange(len(words))] * 2))
    credit = 1 - (apart / (len(words) - 1) if order else apart > 0)
    uses = [np.bincount(each, minlength=len(words)) / len(each) for each in (ours, theirs)]
    by_chance = uses[0] @ credit @ uses[1]
    _, *limits = share(credit[ours, theirs], patients)
    return Estimate(value, *(max(float((x - by_chance) / (1 - by_chance)), -1) for x in limits))
