"""Performance figures, always with patients kept whole."""

import numpy as np
from sklearn.model_selection import PredefinedSplit, StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import Pipeline

from mammoshape.errors import InputError
from mammoshape.learning.dataset import Dataset
from mammoshape.mammogram import Array
from mammoshape.modelfile import THRESHOLDS, Validation

FOLDS = 5
_RESAMPLES = 1000
_CALIBRATION_BINS = 10


def check_patients(data: Dataset, least: int, purpose: str) -> None:
    groups, malignant = data.groups, data.malignant
    for name, rows in (("benign", ~malignant), ("malignant", malignant)):
        if (patients := len(np.unique(groups[rows]))) < least:
            raise InputError(
                f"{purpose} needs {name} masses of at least {least} patients; there are {patients}."
            )


def patient_folds(malignant: Array, groups: Array) -> Array:
    """Each mass's fold."""
    fold_of = np.zeros(len(groups), int)
    splitter = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0)
    for fold, (_, held_out) in enumerate(splitter.split(groups, malignant, groups)):
        fold_of[held_out] = fold
    return fold_of


def cross_validated(pipeline: Pipeline, data: Dataset) -> Array:
    """Each mass's probability from a copy of the whole pipeline that never saw its patient."""
    check_patients(data, FOLDS, "Training")
    folds = PredefinedSplit(patient_folds(data.malignant, data.groups))
    both = cross_val_predict(
        pipeline, data.values, data.malignant, cv=folds, method="predict_proba"
    )
    return np.asarray(both[:, 1])


def calibration_bins(probabilities: Array, malignant: Array) -> tuple[Array, Array, Array]:
    """For each tenth of the probability range that has masses: count, mean, share malignant."""
    bins = np.minimum(probabilities * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    count, claimed, found = (
        np.bincount(bins, weights) for weights in (None, probabilities, malignant)
    )
    used = count > 0
    return count[used], claimed[used] / count[used], found[used] / count[used]


def calibration_error(probabilities: Array, malignant: Array) -> float:
    count, claimed, found = calibration_bins(probabilities, malignant)
    return float(np.average(np.abs(claimed - found), weights=count))


def validation(
    probabilities: Array,
    malignant: Array,
    groups: Array,
    threshold: float | Array,
    description: str,
    method: str,
) -> Validation:
    """The figures, with 95% intervals from resampling patients. Thresholds may vary by mass."""
    called = probabilities >= threshold
    patients, patient_of = np.unique(groups, return_inverse=True)
    rank = np.unique(probabilities, return_inverse=True)[1]

    def figures(weights: Array) -> Array:
        sick, well = weights * malignant, weights * ~malignant
        positives, negatives = np.bincount(rank, sick), np.bincount(rank, well)
        ordered = positives @ (negatives.cumsum() - negatives / 2)
        totals = np.array([sick.sum() * well.sum(), sick.sum(), well.sum()])
        return np.divide([ordered, sick @ called, well @ ~called], np.where(totals, totals, np.nan))

    random = np.random.default_rng(0)
    draws = (random.integers(len(patients), size=len(patients)) for _ in range(_RESAMPLES))
    resampled = [figures(np.bincount(draw, minlength=len(patients))[patient_of]) for draw in draws]
    intervals = [tuple(pair) for pair in np.nanpercentile(resampled, [2.5, 97.5], axis=0).T]
    auc, sensitivity, specificity = figures(np.ones(len(malignant)))
    above = probabilities >= THRESHOLDS[:, None]
    return Validation(
        data=description,
        method=method,
        masses=len(malignant),
        patients=len(patients),
        malignant=int(malignant.sum()),
        auc=auc,
        sensitivity=sensitivity,
        specificity=specificity,
        auc_interval=intervals[0],
        sensitivity_interval=intervals[1],
        specificity_interval=intervals[2],
        calibration_error=calibration_error(probabilities, malignant),
        rates=np.c_[above[:, malignant].mean(1), 1 - above[:, ~malignant].mean(1)]
        .round(4)
        .tolist(),
    )
