"""Saving a user's own scikit-learn pipeline as a model file."""

import warnings
from collections.abc import Iterable, Iterator
from os import PathLike
from typing import Any

import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline

from mammoshape.checks import as_path
from mammoshape.errors import InputError
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import View
from mammoshape.features import FeatureRow
from mammoshape.io.cells import parse_label
from mammoshape.io.files import OutputFolder
from mammoshape.learning.cards import describe
from mammoshape.learning.conversion import pipeline_bytes, probabilities_of
from mammoshape.learning.dataset import Dataset, Example
from mammoshape.learning.tables import described
from mammoshape.modelfile import Card


def save_model(
    pipeline: Any,
    path: str | PathLike[str],
    features: Any,
    labels: Iterable[object],
    *,
    threshold: float = 0.5,
    training_data: str = "not described",
) -> Card:
    """Save a fitted scikit-learn classifier or pipeline, and return its card.

    `features` (a DataFrame, or a list of feature rows) and `labels` are what it was fitted on.
    Give the rows themselves or the whole table of results: the model then knows its images.
    """
    features = list(features) if isinstance(features, Iterator) else features
    try:
        table, labels = pd.DataFrame(features), list(labels)
    except TypeError, ValueError:
        raise InputError(
            "Give the table of features and the labels that it was fitted on."
        ) from None
    path = as_path(path)
    pipeline = pipeline if isinstance(pipeline, Pipeline) else make_pipeline(pipeline)
    if not (hasattr(pipeline, "classes_") and hasattr(pipeline, "predict_proba")):
        raise InputError("A fitted classifier with predict_proba is needed.")
    if [parse_label(str(name)) for name in pipeline.classes_] != ["benign", "malignant"]:
        raise InputError("The classes must be benign and malignant, or 0 and 1.")
    columns = list(getattr(pipeline, "feature_names_in_", table.columns))
    classes = [parse_label(str(label)) for label in labels]
    named = all(isinstance(name, str) and name in table for name in columns)
    if not named or len(columns) != pipeline.n_features_in_ or len(classes) != len(table):
        raise InputError("Give the named feature columns and the labels that it was fitted on.")
    records: list[dict[Any, Any]] = table.to_dict("records")
    rows = [described(FeatureRow(_numbers(record)), record) for record in records]
    if isinstance(features, list | tuple):
        rows = [
            x if isinstance(x, FeatureRow) else row for x, row in zip(features, rows, strict=True)
        ]
    examples = (
        Example(View(""), Mark("", label=label), row)
        for label, row in zip(classes, rows, strict=True)
    )
    data = Dataset(tuple(examples), tuple(columns))

    if not any(isinstance(step, SimpleImputer) for _, step in pipeline.steps):
        imputer = SimpleImputer(strategy="median", keep_empty_features=True).fit(data.values)
        pipeline = Pipeline([("missing-values", imputer), *pipeline.steps])
    card = describe(
        pipeline, data, probabilities_of(pipeline, data.values), path.stem, training_data
    )
    card = card.with_threshold(threshold)
    folder = OutputFolder(path.parent)
    folder.write(path.name, pipeline_bytes(pipeline, card, data.values))
    for note in card.notes:
        warnings.warn(note, stacklevel=2)
    return card


def _numbers(record: dict[str, Any]) -> dict[str, float]:
    return {name: value for name, value in record.items() if isinstance(value, int | float)}
