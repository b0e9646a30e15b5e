"""A classifier and its card."""

import functools
import hashlib
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from mammoshape.errors import InputError, reading
from mammoshape.features.catalogue import BY_COLUMN
from mammoshape.features.learned import UNLIKE_TRAINING
from mammoshape.mammogram import Array
from mammoshape.modelfile import BUNDLED, Card, Graph, read_model
from mammoshape.segmentation import SEGMENTERS
from mammoshape.segmentation.network import NO_MASS

BUNDLED_MODELS = ("default", "paper-knn", "paper-mlp")
NOT_ASSESSABLE = "not assessable"


@dataclass(frozen=True)
class Diagnosis:
    """`prediction` is `benign`, `malignant` or `not assessable`."""

    p_malignant: float
    prediction: str
    warnings: tuple[str, ...]

    @property
    def is_assessable(self) -> bool:
        return self.prediction != NOT_ASSESSABLE


@dataclass(frozen=True, eq=False)
class Model:
    graph: Graph
    card: Card
    sha256: str = ""

    @property
    def features(self) -> tuple[str, ...]:
        """The columns that the model needs; `measure` takes them as its `features`."""
        return tuple(self.card.features)

    @functools.cached_property
    def changes(self) -> tuple[str, ...]:
        """What is computed differently now than when the model was trained."""
        changed = [
            name
            for name, version in self.card.features.items()
            if name in BY_COLUMN and BY_COLUMN[name].version != version
        ]
        if self.card.segmenter:
            name, version = self.card.segmenter
            if name not in SEGMENTERS or SEGMENTERS[name].version != version:
                changed.append(f"the '{name}' segmenter")
        return (f"Retrain this model: {', '.join(changed)} changed since.",) if changed else ()

    def with_threshold(self, threshold: float) -> "Model":
        return Model(self.graph, self.card.with_threshold(threshold), self.sha256)

    def predict(self, row: Mapping[str, float]) -> float:
        """The probability of malignancy. NaN features count as the training set's median."""
        for change in self.changes:
            warnings.warn(change, stacklevel=2)
        return self.diagnose(row).p_malignant

    def diagnose(self, row: Mapping[str, float]) -> Diagnosis:
        """The probability, the class at the card's threshold, and any doubts about them."""
        values = self.inputs(row)
        p_malignant = float(self.probabilities(values[None])[0])
        doubts = self.changes
        prediction = "malignant" if p_malignant >= self.card.threshold else "benign"
        if (missing := int(np.isnan(values).sum())) > len(values) / 2:
            prediction = NOT_ASSESSABLE
            doubts += (f"The model lacks {missing} of its {len(values)} features.",)
        if {NO_MASS, UNLIKE_TRAINING} & set(getattr(row, "warnings", ())):
            prediction = NOT_ASSESSABLE
        return Diagnosis(p_malignant, prediction, doubts)

    def probabilities(self, table: Array) -> Array:
        """One probability for each row of a table whose columns are `features`."""
        try:
            malignant = np.asarray(self.graph(table)[-1], float).reshape(len(table), 2)[:, 1]
        except Exception:
            raise InputError("The model does not take the features that its card lists.") from None
        if not (np.abs(malignant - 0.5) <= 0.5001).all():
            raise InputError("The model's output is not a probability.")
        return np.asarray(malignant.clip(0, 1))

    def inputs(self, row: Mapping[str, float]) -> Array:
        if missing := [name for name in self.features if name not in row]:
            if all(name in BY_COLUMN and BY_COLUMN[name].name_in_pixels in row for name in missing):
                raise InputError(f"The model needs the pixel size, for {', '.join(missing)}.")
            raise InputError(
                f"The model needs {len(missing)} more features ({', '.join(missing[:3])}"
                f"{', ...' * (len(missing) > 3)}). Measure with features=model.features."
            )
        values = np.array([row[name] for name in self.features], float)
        return np.where(np.isfinite(values), values, np.nan)


def load_model(model: str | PathLike[str] = "default", threshold: float | None = None) -> Model:
    """Load a bundled model (`default`, `paper-knn`, `paper-mlp`) or a model file."""
    bundled = isinstance(model, str) and model.lower() in BUNDLED_MODELS
    path = BUNDLED / f"{model}.onnx".lower() if bundled else Path(model)
    if not path.is_file():
        raise InputError(f"'{model}' is neither a file nor one of: {', '.join(BUNDLED_MODELS)}.")
    file = path.stat()
    loaded = _load(path, (file.st_ino, file.st_size, file.st_mtime_ns))
    return loaded if threshold is None else loaded.with_threshold(threshold)


@functools.lru_cache(maxsize=8)
def _load(path: Path, revision: tuple[int, ...]) -> Model:
    """Cached until the file changes, so that naming a model for each mass costs nothing."""
    loaded = Model(*read_model(path, Card), hashlib.sha256(path.read_bytes()).hexdigest())
    with reading(path):  # so that a broken graph fails here, and not for each mass
        loaded.probabilities(np.zeros((1, len(loaded.features))))
    return loaded
