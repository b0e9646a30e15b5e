"""Folds, thresholds and a card's figures, always with patients kept whole."""

import numpy as np
from scipy.special import expit, logit

from mammoshape.errors import InputError
from mammoshape.learning.dataset import Dataset
from mammoshape.mammogram import Array
from mammoshape.modelfile import THRESHOLDS, Validation
from mammoshape.stats.calibration import calibration_error
from mammoshape.stats.intervals import share
from mammoshape.stats.roc import auc

FOLDS = 5
SENSITIVITY = 0.9
_SURE = 1e-6


def fewest_patients(malignant: Array, groups: Array) -> int:
    """The number of patients in the smaller class."""
    return min(len(np.unique(groups[rows])) for rows in (malignant, ~malignant))


def check_patients(data: Dataset, least: int, purpose: str) -> None:
    groups, malignant = data.groups, data.malignant
    for name, rows in (("benign", ~malignant), ("malignant", malignant)):
        if (patients := len(np.unique(groups[rows]))) < least:
            raise InputError(
                f"{purpose} needs {name} masses of at least {least} patients; there are {patients}."
            )


def patient_folds(malignant: Array, groups: Array) -> Array:
    """Each mass's fold. There are `FOLDS`, or as many as the smaller class has patients."""
    from sklearn.model_selection import StratifiedGroupKFold  # slow, and evaluating needs no folds

    fold_of, count = np.zeros(len(groups), int), min(FOLDS, fewest_patients(malignant, groups))
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=0)
    for fold, (_, held_out) in enumerate(splitter.split(groups, malignant, groups)):
        fold_of[held_out] = fold
    return fold_of


def threshold_for(probabilities: Array, malignant: Array, sensitivity: float) -> float:
    """The threshold at which this share of new cancers is found, on average.

    Weibull's quantile of the cancers' probabilities does that; the usual quantile would fall short,
    the more so with few cancers. It is then lowered halfway, in log odds, to the next benign mass.
    """
    highest = np.quantile(probabilities[malignant], 1 - sensitivity, method="weibull")
    below = probabilities[~malignant & (probabilities < highest)]
    lowest = below.max() if len(below) else highest
    if lowest > 0:
        middle = expit(logit(np.clip([lowest, highest], _SURE, 1 - _SURE)).mean())
    else:  # which has no log odds
        middle = highest / 2
    rounded = float(f"{middle:.3g}")
    return rounded if lowest < rounded <= highest else float(min(middle, highest))


def validation(
    probabilities: Array,
    malignant: Array,
    groups: Array,
    threshold: float | Array,
    description: str,
    method: str,
) -> Validation:
    """The figures for a model's card. Each mass may have its own threshold."""
    is_right = (probabilities >= threshold) == malignant
    area = auc(probabilities, malignant, groups)
    found, cleared = (share(is_right[rows], groups[rows]) for rows in (malignant, ~malignant))
    above = probabilities >= THRESHOLDS[:, None]
    rates = np.c_[above[:, malignant].mean(1), 1 - above[:, ~malignant].mean(1)]
    return Validation(
        data=description,
        method=method,
        masses=len(malignant),
        patients=len(np.unique(groups)),
        malignant=int(malignant.sum()),
        auc=area.value,
        sensitivity=found.value,
        specificity=cleared.value,
        auc_interval=area[1:],
        sensitivity_interval=found[1:],
        specificity_interval=cleared[1:],
        calibration_error=calibration_error(probabilities, malignant),
        rates=rates.round(4).tolist(),
    )
