"""How well two readers agree, on numbers and on words."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from mammoshape.mammogram import Array
from mammoshape.stats.intervals import TAIL, Estimate, around, effective, mean, share

_LIMIT = float(special.ndtri(1 - TAIL))  # 1.96 standard deviations


def icc(first: Array, second: Array, patients: Array) -> Estimate:
    """ICC(2,1), of absolute agreement. The interval is McGraw and Wong's, counting patients."""
    if (rows := len(first)) < 2 or not np.ptp([first, second]):
        return Estimate()
    # The mean squares of a two-way ANOVA. That of the readers is divided by the number of rows.
    masses, error = np.var(first + second, ddof=1) / 2, np.var(first - second, ddof=1) / 2
    shift = np.mean(first - second) ** 2 / 2

    def ratio(between: float) -> float:
        return float((between - error) / (between + error + 2 * (shift - error / rows)))

    if masses + error * (1 - 2 / rows) + shift == 0:
        return Estimate()
    value, count = ratio(masses), effective(patients)
    if count < 3:
        return Estimate(value)
    if value > 1 - 1e-12:
        return Estimate(value, value, value)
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
    """Cohen's kappa, with linear weights for words that have an `order`.

    Its interval follows from that of the share of pairs that agree, so it stays wide when a few
    pairs all agree.
    """
    used = sorted({*first, *second})
    if len(used) < 2:
        return Estimate()
    words = list(order) or used
    ours, theirs = (np.array([words.index(word) for word in each]) for each in (first, second))
    places = np.arange(len(words))
    credit = 1 - np.abs(places[:, None] - places) / places[-1] if order else np.eye(len(words))
    uses = [np.bincount(each, minlength=len(words)) / len(each) for each in (ours, theirs)]
    by_chance = float(uses[0] @ credit @ uses[1])
    agreeing = share(credit[ours, theirs], patients)
    return Estimate(*((x - by_chance) / (1 - by_chance) for x in agreeing)).within(-1, 1)
