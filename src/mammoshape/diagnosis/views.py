"""One probability for several views of a lesion."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from mammoshape.checks import as_array
from mammoshape.errors import InputError
from mammoshape.mammogram import Array

_SURE = 1e-3  # KNN gives probabilities of exactly 0 and 1


def log_odds(probabilities: Array | Sequence[float]) -> Array:
    return np.asarray(logit(np.clip(probabilities, _SURE, 1 - _SURE)))


def joint_probability(probabilities: Sequence[float]) -> float:
    """The mean in log odds. Views show the same tissue, so their evidence does not add up."""
    expected = "Probabilities are one or more numbers from 0 to 1."
    values = np.ravel(as_array(probabilities, expected))
    if not (len(values) and ((values >= 0) & (values <= 1)).all()):
        raise InputError(f"{expected} These are {values}.")
    return float(values[0] if len(values) == 1 else expit(log_odds(values).mean()))
