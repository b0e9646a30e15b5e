"""The grey level co-occurrence matrix (GLCM): pairs of neighbours, averaged over 4 directions."""

import math

import numpy as np

from mammoshape.compiled import compiled
from mammoshape.features.texture.levels import DIRECTIONS, declare_family, entropy_term
from mammoshape.mammogram import Array

FEATURES = {
    "joint_maximum": ("GYBY", "Probability of the commonest pair of neighbouring levels"),
    "joint_average": ("60VM", "Mean level in pairs"),
    "joint_variance": ("UR99", "Variance of the levels in pairs"),
    "joint_entropy": ("TU9B", "Entropy of the pairs"),
    "difference_average": ("TF7R", "Mean difference within a pair"),
    "difference_variance": ("D3YU", "Variance of that difference"),
    "difference_entropy": ("NTRS", "Entropy of that difference"),
    "sum_average": ("ZGXS", "Mean sum of a pair"),
    "sum_variance": ("OEEB", "Variance of that sum"),
    "sum_entropy": ("P6QZ", "Entropy of that sum"),
    "uniformity": ("8ZQL", "Sum of the pairs' squared probabilities (angular second moment)"),
    "contrast": ("ACUI", "Mean squared difference within a pair"),
    "dissimilarity": ("8S9J", "Equal to the difference average"),
    "inverse_difference": ("IB1Z", "Mean of 1 / (1 + difference)"),
    "inverse_difference_normalised": ("NDRX", "The same, on differences over the top level"),
    "inverse_difference_moment": ("WF0Z", "Mean of 1 / (1 + difference squared)"),
    "inverse_difference_moment_normalised": ("1QCO", "The same, on differences over the top level"),
    "inverse_variance": ("E8JP", "Sum of probability / difference squared over unequal pairs"),
    "correlation": ("NI2N", "Correlation between neighbours"),
    "autocorrelation": ("QWB0", "Mean product of a pair"),
    "cluster_tendency": ("DG8W", "Equal to the sum variance"),
    "cluster_shade": ("7NFM", "Third central moment of a pair's sum"),
    "cluster_prominence": ("AE86", "Fourth central moment of a pair's sum"),
    "information_corr_1": ("R8DG", "Minus the neighbours' mutual information over level entropy"),
    "information_corr_2": ("JN9H", "Their mutual information, mapped to 0..1"),
}
_COUNT = len(FEATURES)


def _averaged(levels: Array, top: int) -> Array:
    """The mean over the directions that have any pair."""
    values = by_direction(levels, top)
    values = values[values[:, 0] > 0]
    return values.sum(axis=0) / len(values) if len(values) else np.full(_COUNT, np.nan)


@compiled
def by_direction(levels: Array, top: int) -> Array:
    counts = np.zeros((4, top + 1, top + 1), np.uint32)
    for row in range(1, levels.shape[0] - 1):
        here, below = levels[row], levels[row + 1]
        for i in range(1, len(here) - 1):
            if here[i]:
                # All four directions in one pass, in the order of DIRECTIONS.
                counts[0, here[i], here[i + 1]] += 1
                counts[1, here[i], below[i]] += 1
                counts[2, here[i], below[i + 1]] += 1
                counts[3, here[i], below[i - 1]] += 1
    values = np.empty((len(DIRECTIONS), _COUNT))
    for direction in range(len(DIRECTIONS)):
        for i, value in enumerate(_features(counts[direction])):
            values[direction, i] = value
    return values


@compiled
def _features(counts: Array) -> tuple[float, ...]:
    top, pairs = len(counts) - 1, 0.0
    for i in range(1, top + 1):
        for j in range(1, top + 1):
            pairs += counts[i, j]
    level, difference, total = np.zeros(top + 1), np.zeros(top), np.zeros(2 * top + 1)
    maximum = entropy = uniformity = autocorrelation = 0.0
    for i in range(1, top + 1):
        for j in range(1, i + 1):
            if counts[i, j] or counts[j, i]:
                # The symmetric matrix holds p at (i, j) and at (j, i).
                p, cells = (counts[i, j] + counts[j, i]) / (2 * pairs), 1 if i == j else 2
                maximum = max(maximum, p)
                entropy += cells * entropy_term(p)
                uniformity += cells * p * p
                autocorrelation += cells * p * i * j
                level[i] += cells * p / 2
                level[j] += cells * p / 2
                difference[i - j] += cells * p
                total[i + j] += cells * p

    mean, variance, _, _, level_entropy = _moments(level)
    mean_difference, difference_variance, _, _, difference_entropy = _moments(difference)
    mean_sum, sum_variance, shade, prominence, sum_entropy = _moments(total)
    inverse = inverse_normalised = moment = moment_normalised = inverse_variance = 0.0
    for k in range(top):
        inverse += difference[k] / (1 + k)
        inverse_normalised += difference[k] / (1 + k / top)
        moment += difference[k] / (1 + k * k)
        moment_normalised += difference[k] / (1 + (k / top) ** 2)
        inverse_variance += difference[k] / (k * k) if k else 0.0
    information = max(2 * level_entropy - entropy, 0.0)
    return (
        maximum,
        mean,
        variance,
        entropy,
        mean_difference,
        difference_variance,
        difference_entropy,
        mean_sum,
        sum_variance,
        sum_entropy,
        uniformity,
        difference_variance + mean_difference**2,
        mean_difference,
        inverse,
        inverse_normalised,
        moment,
        moment_normalised,
        inverse_variance,
        (autocorrelation - mean * mean) / variance if variance > 1e-12 else np.nan,
        autocorrelation,
        sum_variance,
        shade,
        prominence,
        -information / level_entropy if variance > 1e-12 else np.nan,
        math.sqrt(1 - math.exp(-2 * information)),
    )


@compiled
def _moments(probabilities: Array) -> tuple[float, float, float, float, float]:
    """Mean, three central moments and entropy of a distribution over 0, 1, 2, ..."""
    mean = second = third = fourth = entropy = 0.0
    for k in range(len(probabilities)):
        mean += k * probabilities[k]
    for k in range(len(probabilities)):
        second += (k - mean) ** 2 * probabilities[k]
        third += (k - mean) ** 3 * probabilities[k]
        fourth += (k - mean) ** 4 * probabilities[k]
        entropy += entropy_term(probabilities[k])
    return mean, second, third, fourth, entropy


glcm = declare_family("glcm", FEATURES, _averaged, "co-occurrence", ("contrast", 0.75))
