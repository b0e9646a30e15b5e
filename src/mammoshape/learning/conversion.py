"""A fitted pipeline as a model file."""

import warnings

import numpy as np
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


def pipeline_bytes(pipeline: Pipeline, card: Card, examples: Array) -> bytes:
    """Convert to ONNX, and refuse a result that disagrees with scikit-learn."""
    # The import is slow, and warns of the way skl2onnx uses scikit-learn.
    with warnings.catch_warnings(action="ignore"):
        from skl2onnx import to_onnx
    examples = examples[:: len(examples) // _CHECKED_ROWS + 1]
    # Some faults hide on the training rows themselves, so check between them too.
    examples = np.r_[examples, 0.7 * examples + 0.3 * np.roll(examples, 1, 0)].astype(np.float32)
    try:
        with warnings.catch_warnings(action="ignore"):  # skl2onnx's own deprecations
            graph = to_onnx(
                pipeline,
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
