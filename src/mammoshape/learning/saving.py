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
from mammoshape.learning.feature_tables import with_provenance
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
    """Save a fitted scikit-learn classifier or pipeline as a model file.

    The file serves wherever a model is taken. A pipeline without an imputer gets one, which fills
    missing values with the training median. See docs/own-models.md.

    Parameters
    ----------
    pipeline : sklearn.pipeline.Pipeline or classifier
        Fitted, with `predict_proba`. Its classes are `benign` and `malignant`, or 0 and 1.
    path : str or path
        The ONNX file to write.
    features : pandas.DataFrame or list of FeatureRow
        What it was fitted on. Give the whole table of results, or the rows from `measure`
        themselves: they hold the fingerprints by which `evaluate` knows the training images.
        A pipeline that was fitted on a DataFrame takes only its own columns from them.
    labels : iterable
        Each row's label: `benign` or `malignant`, or 0 or 1.
    threshold : float, default 0.5
        The probability from which a mass is called malignant.
    training_data : str, default "not described"
        A description of the training data, for the model's card.

    Returns
    -------
    Card
        The model's card, as `load_model(path).card` gives it.

    Raises
    ------
    InputError
        If ONNX cannot hold the pipeline, or would change a probability by more than 0.0001, as with
        distance-weighted KNN and isotonic calibration. Also if a feature is the label, an id or
        another model's output. Nothing is written then.

    Warns
    -----
    UserWarning
        If the file contains training rows, as that of a KNN or an SVM does.

    Examples
    --------
    >>> import mammoshape as ms
    >>> import pandas as pd
    >>> from sklearn.linear_model import LogisticRegression
    >>> table = pd.DataFrame({"circularity": [0.95, 0.9, 0.8, 0.5, 0.4, 0.3]})
    >>> labels = ["benign"] * 3 + ["malignant"] * 3
    >>> card = ms.save_model(LogisticRegression().fit(table, labels), "mine.onnx", table, labels)
    >>> card.classifier, card.threshold
    ('LogisticRegression', 0.5)
    >>> ms.load_model("mine.onnx").predict({"circularity": 0.35}) > 0.5
    True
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
    rows = [with_provenance(FeatureRow(_numbers(record)), record) for record in records]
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
