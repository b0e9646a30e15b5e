"""Performance figures, always with patients kept whole."""

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import Pipeline

from mammoshape.errors import InputError
from mammoshape.learning.dataset import Dataset
from mammoshape.mammogram import Array
from mammoshape.modelfile import Validation

FOLDS = 5
_RESAMPLES = 1000


def cross_validated(pipeline: Pipeline, data: Dataset) -> Array:
    """Each mass's probability from a copy of the whole pipeline that never saw its patient."""
    for name, rows in (("benign", ~data.malignant), ("malignant", data.malignant)):
        if (patients := len(np.unique(data.groups[rows]))) < FOLDS:
            raise InputError(
                f"Training needs {name} masses of at least {FOLDS} patients; there are {patients}."
            )
    folds = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0)
    probabilities = cross_val_predict(
        pipeline, data.values, data.malignant, groups=data.groups, cv=folds, method="predict_proba"
    )
    return np.asarray(probabilities[:, 1])


def validation(
    probabilities: Array, data: Dataset, threshold: float, description: str, method: str
) -> Validation:
    """AUC with a 95% interval from resampling patients, and the rates at `threshold`."""
    malignant, called = data.malignant, probabilities >= threshold
    patients, patient_of = np.unique(data.groups, return_inverse=True)
    rank = np.unique(probabilities, return_inverse=True)[1]

    def auc(weights: Array) -> float:
        positives = np.bincount(rank, weights * malignant)
        negatives = np.bincount(rank, weights * ~malignant)
        pairs = positives.sum() * negatives.sum()
        return float(positives @ (negatives.cumsum() - negatives / 2) / pairs) if pairs else np.nan

    random = np.random.default_rng(0)
    draws = (random.integers(len(patients), size=len(patients)) for _ in range(_RESAMPLES))
    resampled = [auc(np.bincount(draw, minlength=len(patients))[patient_of]) for draw in draws]
    low, high = np.nanpercentile(resampled, [2.5, 97.5])
    return Validation(
        data=description,
        method=method,
        masses=len(malignant),
        patients=len(patients),
        auc=auc(np.ones(len(malignant))),
        auc_interval=(low, high),
        sensitivity=called[malignant].mean(),
        specificity=1 - called[~malignant].mean(),
    )
