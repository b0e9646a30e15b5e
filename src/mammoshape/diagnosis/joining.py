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
    """Join the probabilities of malignancy of one lesion's views into one.

    Views show the same tissue, so their evidence is averaged and not added.

    Parameters
    ----------
    probabilities : sequence of float
        One for each view, from 0 to 1.

    Returns
    -------
    float
        The probability whose log odds are the mean of theirs. With several views, each first
        counts as at least 0.001 and at most 0.999.

    Examples
    --------
    >>> import mammoshape as ms
    >>> round(ms.joint_probability([0.5, 0.9]), 3)  # odds of 1 and of 9 give odds of 3
    0.75
    """
    expected = "Probabilities are one or more numbers from 0 to 1."
    values = np.ravel(as_array(probabilities, expected))
    if not (len(values) and ((values >= 0) & (values <= 1)).all()):
        raise InputError(f"{expected} These are {values}.")
    return float(values[0] if len(values) == 1 else expit(log_odds(values).mean()))
