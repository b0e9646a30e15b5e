"""One fit, with all that is chosen from data: features, a setting, and the threshold.

Cross-validation repeats the whole of it in each fold, so no choice sees a held-out patient.
"""

import itertools
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from mammoshape.checks import as_share, checked_threshold
from mammoshape.errors import InputError, choose
from mammoshape.learning.classifiers import CLASSIFIERS, TUNED, make_classifier
from mammoshape.learning.stability import are_distinct, are_stable
from mammoshape.learning.validation import (
    SENSITIVITY,
    fewest_patients,
    patient_folds,
    threshold_for,
)
from mammoshape.mammogram import Array

_COUNTS = (1, 2, 4, 8, 16, 32)  # of features, that selection tries beside all of them
# Held-out patients of each class that fix a sensitivity of 90% to about one point. Once the inner
# folds have held out as many, the remaining folds are not fitted.
_ENOUGH_PATIENTS = 500


@dataclass(frozen=True)
class Recipe:
    """The user's choices for training, which `ms.train` explains under the same names."""

    classifier: str | None = None
    sensitivity: float = SENSITIVITY
    threshold: float | None = None
    drop_redundant: float | None = None
    drop_unstable: float | None = None
    select: bool = False
    tune: bool = False
    site: str | None = None

    def checked(self) -> Recipe:
        """With plain values. A wrong choice raises here, before any long work."""
        name = str(self.classifier or "").strip().lower()
        if name:
            choose("classifier", name, CLASSIFIERS)
        correlation, stability, threshold = self.drop_redundant, self.drop_unstable, self.threshold
        return replace(
            self,
            classifier=name or None,
            sensitivity=as_share(self.sensitivity, "The sensitivity"),
            threshold=None if threshold is None else checked_threshold(threshold),
            drop_redundant=as_share(correlation, "The correlation limit") if correlation else None,
            drop_unstable=as_share(stability, "The ICC limit") if stability else None,
        )


class TrainingArrays(NamedTuple):
    """A row for each mass. `nudged` has the values on moved outlines, if those were measured."""

    values: Array
    nudged: Array
    malignant: Array
    groups: Array

    def rows(self, kept: Array) -> TrainingArrays:
        return TrainingArrays(*(part[kept] for part in self))


@dataclass(frozen=True)
class Fit:
    """A fitted `pipeline`, and the positions of the `columns` that it takes.

    `dropped` says why each other column is not among them. `setting` is what tuning chose.
    """

    pipeline: Pipeline
    columns: Array
    threshold: float
    setting: dict[str, object]
    dropped: dict[int, str]

    def probabilities(self, values: Array) -> Array:
        return np.asarray(self.pipeline.predict_proba(values[:, self.columns])[:, 1])


def fitted(recipe: Recipe, masses: TrainingArrays) -> Fit:
    """Fit on these masses.

    A candidate is a number of features with a setting. Inner folds choose the one with the lowest
    Brier score, and its held-out probabilities give the threshold.
    """
    assert recipe.classifier is not None
    usable, dropped = _usable(recipe, masses)
    counts = [n for n in _COUNTS if recipe.select and n < len(usable)] + [len(usable)]
    name, tried = TUNED[recipe.classifier]
    settings = [{name: value} for value in tried] if recipe.tune else [{}]
    candidates = list(itertools.product(counts, settings))

    def fit(own: TrainingArrays, count: int, setting: dict[str, object]) -> Fit:
        columns = _best(own, usable, count)
        pipeline = make_classifier(str(recipe.classifier))
        last = pipeline[-1].set_params(**setting)
        if isinstance(last, KNeighborsClassifier):
            last.n_neighbors = min(last.n_neighbors, len(own.values))
        pipeline.fit(own.values[:, columns], own.malignant.astype(int))
        unselected = dict.fromkeys(np.setdiff1d(usable, columns).tolist(), "not selected")
        return Fit(pipeline, columns, recipe.threshold or 0, setting, dropped | unselected)

    if len(candidates) == 1 and recipe.threshold is not None:
        return fit(masses, *candidates[0])
    folds = patient_folds(masses.malignant, masses.groups)
    held_out = np.empty((len(candidates), len(folds)))
    for fold in np.unique(folds):
        own, rest = folds == fold, masses.rows(folds != fold)
        held_out[:, own] = [fit(rest, *x).probabilities(masses.values[own]) for x in candidates]
        done = folds <= fold
        if fewest_patients(masses.malignant[done], masses.groups[done]) >= _ENOUGH_PATIENTS:
            break
    held_out, malignant = held_out[:, done], masses.malignant[done]
    best = np.mean((held_out - malignant) ** 2, axis=1).argmin()
    final = fit(masses, *candidates[best])
    if recipe.threshold is not None:
        return final
    threshold = threshold_for(held_out[best], malignant, recipe.sensitivity)
    return replace(final, threshold=threshold)


def _usable(recipe: Recipe, masses: TrainingArrays) -> tuple[Array, dict[int, str]]:
    """The columns that are not constant, unstable or redundant, and why each other is dropped."""
    columns, dropped = np.arange(masses.values.shape[1]), dict[int, str]()

    def keep(kept: Array, otherwise: str) -> Array:
        if not kept.any():
            raise InputError(f"No feature is left: all are {otherwise}.")
        dropped.update(dict.fromkeys(columns[~kept].tolist(), otherwise))
        return np.asarray(columns[kept])

    columns = keep(np.fmax.reduce(masses.values) > np.fmin.reduce(masses.values), "constant")
    if least := recipe.drop_unstable:
        stable = are_stable(masses.values[:, columns], masses.nudged[:, columns], least)
        columns = keep(stable, "unstable")
    if most := recipe.drop_redundant:
        columns = keep(are_distinct(masses.values[:, columns], most), "redundant")
    return columns, dropped


def _best(masses: TrainingArrays, columns: Array, count: int) -> Array:
    """The `count` columns whose own AUC is furthest from 0.5, by Mann and Whitney's U."""
    if count == len(columns):
        return columns
    ranks = rankdata(masses.values[:, columns], axis=0, nan_policy="omit")
    known = np.count_nonzero(~np.isnan(ranks), axis=0)
    lead = np.nansum((ranks - (known + 1) / 2)[masses.malignant], axis=0)
    return np.sort(columns[np.argsort(-np.abs(lead), kind="stable")[:count]])
