"""A fitted pipeline as a model file."""

import warnings
from typing import Any
from unittest import mock

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, NuSVC

from mammoshape.diagnosis import Model
from mammoshape.errors import InputError
from mammoshape.mammogram import Array
from mammoshape.modelfile import Card, model_bytes, parse_model

MAX_GAP = 1e-4
_OPSETS = {"": 18, "ai.onnx.ml": 3}
_CHECKED_ROWS = 200
_REMOVED_FROM_SKLEARN = "PassiveAggressiveClassifier", "PassiveAggressiveRegressor"


def pipeline_bytes(pipeline: Pipeline, card: Card, examples: Array) -> bytes:
    """Convert to ONNX, and refuse a result that disagrees with scikit-learn."""
    to_onnx = _converter()
    examples = examples[:: len(examples) // _CHECKED_ROWS + 1]
    # Some faults hide on the training rows themselves, so check between them too.
    examples = np.r_[examples, 0.7 * examples + 0.3 * np.roll(examples, 1, 0)].astype(np.float32)
    try:
        with warnings.catch_warnings(action="ignore"):  # skl2onnx's own deprecations
            graph = to_onnx(
                _convertible(pipeline),
                examples[:1],
                card.classifier,
                options={"zipmap": False},
                target_opset=_OPSETS,
            )
    except Exception as error:
        raise InputError(f"ONNX cannot hold this pipeline: {str(error).splitlines()[0]}") from error
    content = model_bytes(graph, card)
    converted = Model(*parse_model(content, Card)).probabilities(examples)
    gap = np.abs(converted - probabilities_of(pipeline, examples.astype(float))).max()
    if gap > MAX_GAP:
        raise InputError(
            f"As ONNX, this classifier's probabilities are off by up to {gap:.2g}, so it is not "
            "saved. Known causes: KNN with distance weights or tied masses; isotonic calibration."
        )
    return content


def probabilities_of(pipeline: Pipeline, values: Array) -> Array:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        return np.asarray(pipeline.predict_proba(values)[:, 1])


def holds_training_rows(pipeline: Pipeline) -> bool:
    parts = pipeline.get_params().values()
    return any(isinstance(part, KNeighborsClassifier | SVC | NuSVC) for part in parts)


def _converter() -> Any:
    """Import skl2onnx, which is slow.

    Its latest release, 1.20, imports two classes that scikit-learn 1.10 no longer has, and so
    cannot be imported at all. Empty classes stand in for them during the import only.
    """
    stand_ins: Any = {name: type(name, (), {}) for name in _REMOVED_FROM_SKLEARN}
    with mock.patch.multiple("sklearn.linear_model", create=True, **stand_ins):
        from skl2onnx import to_onnx
    return to_onnx


def _convertible(pipeline: Pipeline) -> Pipeline:
    """skl2onnx gets binary LDA wrong, but LDA's probability is that of a logistic model."""
    name, last = pipeline.steps[-1]
    if not isinstance(last, LinearDiscriminantAnalysis):
        return pipeline
    linear = LogisticRegression()
    linear.coef_, linear.intercept_, linear.classes_ = last.coef_, last.intercept_, last.classes_
    return Pipeline([*pipeline.steps[:-1], (name, linear)])
