"""A fitted pipeline as a model file."""

import warnings

import numpy as np
from skl2onnx import to_onnx
from sklearn.pipeline import Pipeline

from mammoshape.diagnosis import Model
from mammoshape.errors import InputError
from mammoshape.mammogram import Array
from mammoshape.modelfile import Card, model_bytes, parse_model

MAX_GAP = 1e-4
_OPSETS = {"": 18, "ai.onnx.ml": 3}
_CHECKED_ROWS = 500


def pipeline_bytes(pipeline: Pipeline, card: Card, examples: Array) -> bytes:
    """Convert to ONNX, and refuse a result that disagrees with scikit-learn on `examples`."""
    examples = examples[:: len(examples) // _CHECKED_ROWS + 1].astype(np.float32)
    with warnings.catch_warnings(action="ignore"):  # skl2onnx's own deprecations
        graph = to_onnx(
            pipeline, examples[:1], card.classifier, options={"zipmap": False}, target_opset=_OPSETS
        )
    content = model_bytes(graph, card)
    converted = Model(*parse_model(content)).probabilities(examples)
    gap = np.abs(converted - pipeline.predict_proba(examples.astype(float))[:, 1]).max()
    if gap > MAX_GAP:
        raise InputError(
            f"As ONNX, this classifier's probabilities are off by up to {gap:.2g}, so it is not "
            "saved. With KNN the usual cause is identical masses with different labels."
        )
    return content
