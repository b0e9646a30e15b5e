"""From labelled masses to a validated model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.inspection import permutation_importance

from mammoshape.cohort.batches import Progress
from mammoshape.errors import InputError
from mammoshape.features.catalogue import BY_COLUMN, needs_the_network
from mammoshape.learning.cards import check_inputs, describe
from mammoshape.learning.classifiers import one_thread
from mammoshape.learning.conversion import pipeline_bytes
from mammoshape.learning.dataset import Dataset
from mammoshape.learning.evaluation import Evaluation
from mammoshape.learning.recipe import Fit, Recipe, TrainingArrays, fitted
from mammoshape.learning.scores import Scores
from mammoshape.learning.validation import FOLDS, check_patients, fewest_patients, patient_folds
from mammoshape.mammogram import Array
from mammoshape.modelfile import Card

_PATIENTS_A_FEATURE = 10  # in the smaller class
_LEAST_TO_FIT = FOLDS - 1
_SHUFFLES = 200  # about the most in a fold, shared among the features


@dataclass(frozen=True)
class Trained:
    """The `final` fit, on all masses, and its cross-validation.

    `data` has every column that was on offer. `folds` names each mass's fold, and `fits` has the
    fit that left out each fold. `reliance` is, for each column, the rise in the held-out Brier
    score when its values are shuffled.
    """

    recipe: Recipe
    data: Dataset
    final: Fit
    card: Card
    evaluation: Evaluation
    folds: list[str]
    fits: list[Fit]
    reliance: Array
    cautions: list[str]

    def to_bytes(self, **card_changes: Any) -> bytes:
        card, values = self.card.model_copy(update=card_changes), self.data.values
        return pipeline_bytes(self.final.pipeline, card, values[:, self.final.columns])


@one_thread()
def train(
    data: Dataset, recipe: Recipe, name: str, description: str, progress: Progress | None = None
) -> Trained:
    """Cross-validate for the card's figures, then fit on everything."""
    check_inputs(data.columns)
    data, recipe = data.without_empty_columns().unseen(), recipe.checked()
    if recipe.classifier is None:
        recipe = replace(recipe, classifier="lda" if needs_the_network(data.columns) else "mlp")
    data, folds, method = _folds(data, recipe.site)
    nudged = data.table_of([example.nudged or example.row for example in data.examples])
    masses = TrainingArrays(data.values, nudged, data.malignant, data.groups)
    probabilities, thresholds = np.empty((2, len(folds)))
    fits, reliance, names = [], np.zeros(len(data.columns)), np.unique(folds)
    for done, fold in enumerate(names, 1):
        own = folds == fold
        fit = fitted(recipe, masses.rows(~own))
        fits.append(fit)
        probabilities[own], thresholds[own] = fit.probabilities(data.values[own]), fit.threshold
        reliance[fit.columns] += own.mean() * _reliance(fit, masses.rows(own))
        if progress:
            progress(done, len(names) + 1)
    final = fitted(recipe, masses)
    used = replace(data, columns=tuple(data.columns[column] for column in final.columns))
    scores = Scores.of_model(name, probabilities, thresholds, data, method)
    evaluation = Evaluation(data, [scores], site=recipe.site)
    figures = evaluation.card_figures(description)[0].model_copy(
        update={"threshold": final.threshold}
    )
    card = describe(final.pipeline, used, probabilities, name, description)
    cautions = _cautions(used)
    if figures.auc_interval[0] <= 0.5:
        cautions.insert(0, "This model is not shown to be better than chance. Do not use it.")
    notes = (*cautions, *card.notes)
    changes = {"validation": (figures,), "threshold": final.threshold, "notes": notes}
    card = card.model_copy(update=changes)
    return Trained(recipe, data, final, card, evaluation, folds.tolist(), fits, reliance, [*notes])


def _folds(data: Dataset, site: str | None) -> tuple[Dataset, Array, str]:
    """The masses that can be used, each one's fold, and the method in words."""
    if site is None:
        check_patients(data, FOLDS, "Training")
        folds = (patient_folds(data.malignant, data.groups) + 1).astype(str)
        return data, folds, f"{FOLDS}-fold cross-validation by {data.grouped_by}"
    unknown = np.array(data.column(site)) == ""
    data = data.without(unknown, f"no {site}", f"Left out {unknown.sum()} masses without a {site}.")
    check_patients(data, FOLDS, "Training")
    folds = np.array(data.categories(site))
    if len(set(zip(data.groups, folds, strict=True))) > len(np.unique(data.groups)):
        raise InputError(
            f"A patient has masses under two values of '{site}'. Give each patient a single one."
        )
    for fold in np.unique(folds):
        rest = folds != fold
        if fewest_patients(data.malignant[rest], data.groups[rest]) < _LEAST_TO_FIT:
            raise InputError(
                f"Without {site} '{fold}', fewer than {_LEAST_TO_FIT} patients of a class are left."
            )
    return data, folds, f"leaving out one {site} at a time"


def _reliance(fit: Fit, held_out: TrainingArrays) -> Array:
    def score(pipeline: Any, values: Array, malignant: Array) -> float:
        return -float(np.mean((pipeline.predict_proba(values)[:, 1] - malignant) ** 2))

    found = permutation_importance(
        fit.pipeline,
        held_out.values[:, fit.columns],
        held_out.malignant,
        scoring=score,
        n_repeats=int(np.clip(_SHUFFLES // len(fit.columns), 1, 5)),
        random_state=0,
    )
    return np.asarray(found.importances_mean)


def _cautions(data: Dataset) -> list[str]:
    cautions, fewest = [], fewest_patients(data.malignant, data.groups)
    if fewest < _PATIENTS_A_FEATURE * len(data.columns):
        cautions.append(
            f"There are too few cases for {len(data.columns)} features: the smaller class has "
            f"{fewest} patients, and the usual minimum is {_PATIENTS_A_FEATURE} for each feature. "
            "Select fewer features, or calibrate the default model."
        )
    if own := [name for name in data.columns if name not in BY_COLUMN]:
        cautions.append(
            f"It takes columns that only a table has ({', '.join(own[:3])}), so it can be "
            "evaluated on tables, but cannot analyse images."
        )
    return cautions
