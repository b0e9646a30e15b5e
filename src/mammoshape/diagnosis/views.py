"""One probability for several views of a lesion."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from mammoshape.mammogram import Array

_SURE = 1e-3  # KNN gives probabilities of exactly 0 and 1


def log_odds(probabilities: Array | Sequence[float]) -> Array:
    return np.asarray(logit(np.clip(probabilities, _SURE, 1 - _SURE)))


def joint_probability(probabilities: Sequence[float]) -> float:
    """The mean in log odds. Views show the same tissue, so their evidence does not add up."""
    if len(probabilities) == 1:
        return probabilities[0]
    return float(expit(log_odds(probabilities).mean()))
