"""A model file: one ONNX graph with its card in the metadata. Loading it runs no code."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

import numpy as np
import onnxruntime
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mammoshape.errors import InputError, reading
from mammoshape.mammogram import Array

if TYPE_CHECKING:
    import onnx

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 500_000_000
BUNDLED = Path(__file__).parent / "bundled"
_CARD_KEY = "mammoshape.card"

Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]
Graph: TypeAlias = Callable[[Array], list[Array]]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Validation(Record):
    """Performance on masses that the model was not fitted on."""

    data: str
    method: str
    masses: int
    patients: int
    auc: Share
    auc_interval: tuple[Share, Share]
    sensitivity: Share
    specificity: Share

    def __str__(self) -> str:
        low, high = self.auc_interval
        return (
            f"AUC {self.auc:.2f} (95% interval {low:.2f} to {high:.2f}), sensitivity "
            f"{self.sensitivity:.0%}, specificity {self.specificity:.0%} on {self.data} "
            f"({self.masses} masses, {self.method})"
        )


class Card(Record):
    """What a classifier needs and how good it is. `features` maps its inputs to their versions."""

    format_version: int = FORMAT_VERSION
    name: str
    classifier: str
    features: Annotated[dict[str, int], Field(min_length=1)]
    segmenter: tuple[str, int] | None = None
    threshold: Share = 0.5
    prevalence: Share
    training_data: str
    validation: tuple[Validation, ...] = ()
    notes: tuple[str, ...] = ()


def model_bytes(graph: "onnx.ModelProto", card: Record) -> bytes:
    """Put the card into the graph and serialise it."""
    del graph.metadata_props[:]
    graph.metadata_props.add(key=_CARD_KEY, value=card.model_dump_json())
    return bytes(graph.SerializeToString())


def read_model(path: Path) -> tuple[Graph, Card]:
    with reading(path):
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise InputError(f"it is over the limit of {MAX_MODEL_BYTES // 10**6} MB.")
        return parse_model(path.read_bytes())


def parse_model(content: bytes) -> tuple[Graph, Card]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # cohorts are spread over processes instead
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    except Exception:
        raise InputError("it is damaged, or not an ONNX model.") from None
    card = _parse_card(session.get_modelmeta().custom_metadata_map.get(_CARD_KEY))

    def run(batch: Array) -> list[Array]:
        return list(session.run(None, {session.get_inputs()[0].name: batch.astype(np.float32)}))

    return run, card


def _parse_card(text: str | None) -> Card:
    if text is None:
        raise InputError("it is an ONNX model, but not one of Mammoshape's: it has no model card.")
    try:
        fields = json.loads(text)
        if fields["format_version"] <= FORMAT_VERSION:
            return Card.model_validate(fields)
    except (ValidationError, ValueError, KeyError, TypeError):
        raise InputError("its model card is damaged.") from None
    raise InputError("a newer Mammoshape made it. Upgrade napari-mammoshape to use it.")
