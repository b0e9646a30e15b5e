"""A classifier and its card."""

import functools
import hashlib
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from mammoshape.checks import as_path
from mammoshape.doubts import NOT_TRACED, Doubt
from mammoshape.errors import InputError, reading
from mammoshape.features import FeatureRow
from mammoshape.features.catalogue import BY_COLUMN, has_texture
from mammoshape.io.files import revision
from mammoshape.mammogram import Array
from mammoshape.modelfile import BUNDLED, Card, Graph, model_content, parse_model
from mammoshape.origins import Traced
from mammoshape.segmentation import SEGMENTERS
from mammoshape.texture_settings import USUAL, TextureSettings

BUNDLED_MODELS = ("default", "paper-knn", "paper-mlp")
NOT_ASSESSABLE = "not assessable"
_BARE_VALUES = Doubt(
    "bare-values", "These values come without their mass's doubts, so they get no class.", True
)


@dataclass(frozen=True)
class Diagnosis:
    """`prediction` is `benign`, `malignant` or `not assessable`."""

    p_malignant: float
    prediction: str
    doubts: tuple[Doubt, ...]

    @property
    def is_assessable(self) -> bool:
        return self.prediction != NOT_ASSESSABLE


@dataclass(frozen=True, eq=False)
class Model:
    """A classifier with its card, as `load_model` gives it.

    Attributes
    ----------
    name : str
        A bundled model's name, or a file's.
    features : tuple of str
        The columns that it needs. Pass them to `measure` as `features`.
    texture : TextureSettings or None
        The settings that its texture features need. Pass them to `measure` as `texture`.
    card : Card
        Its `threshold`, its `training_data`, and the figures of its `validation`.
    sha256 : str
        The hash of its file, which results record.

    Examples
    --------
    >>> import mammoshape as ms
    >>> sample = ms.synthetic_mammogram()
    >>> model = ms.load_model("paper-knn")
    >>> rows = [ms.measure(None, mass, model.features) for mass in sample.masses.values()]
    >>> [model.predict(row) > 0.5 for row in rows]  # round, lobulated, spiculated
    [False, False, True]
    """

    graph: Graph = field(repr=False)
    card: Card
    sha256: str = ""
    source: str = ""  # a bundled model's name, or a file's path
    content: bytes = field(default=b"", repr=False)  # the file as it was read

    def __reduce__(self) -> tuple[object, ...]:
        """A worker process gets this very model, whatever becomes of its file."""
        return _unpickled, (self.content, self.source, self.card.threshold)

    @property
    def name(self) -> str:
        return Path(self.source).name

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(self.card.features)

    @functools.cached_property
    def texture(self) -> TextureSettings | None:
        return (self.card.texture or USUAL) if has_texture(self.features) else None

    def uncalibrated(self, probability: float) -> float:
        """What it gave before any `calibrate`."""
        if (since := self.card.calibration) is None:
            return probability
        return float(expit((logit(probability) - since.intercept) / since.slope))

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
            if name in SEGMENTERS and SEGMENTERS[name].origin.version != version:
                changed.append(f"the '{name}' segmenter")
        return (f"Retrain this model: {', '.join(changed)} changed since.",) if changed else ()

    def with_threshold(self, threshold: float) -> Model:
        return replace(self, card=self.card.with_threshold(threshold))

    def predict(self, row: Mapping[str, float]) -> float:
        """Give the probability of malignancy.

        Parameters
        ----------
        row : mapping
            A number for each of `features`, as `measure` gives. NaN counts as the median of the
            training masses.

        Returns
        -------
        float
        """
        for change in self.changes:
            warnings.warn(change, stacklevel=2)
        return float(self.probabilities(self.inputs(row)[None])[0])

    def diagnose(self, row: Mapping[str, float]) -> Diagnosis:
        """Give the probability, the class at the card's threshold, and every doubt about them.

        Parameters
        ----------
        row : mapping
            A number for each of `features`, as `measure` gives. NaN counts as the median of the
            training masses.

        Returns
        -------
        Diagnosis
            Its `p_malignant`, `prediction` and `doubts`. Only a `FeatureRow` knows whether its mass
            is assessable, so a plain dict gets `not assessable`.
        """
        return self.diagnoses([row])[0]

    def diagnoses(self, rows: Sequence[Mapping[str, float]]) -> list[Diagnosis]:
        table = np.array([self.inputs(row) for row in rows])
        missing = np.isnan(table).sum(axis=1).tolist()
        return list(
            map(self._diagnosis, rows, self.probabilities(table).tolist(), missing, strict=True)
        )

    def _diagnosis(self, row: Mapping[str, float], p_malignant: float, missing: int) -> Diagnosis:
        doubts = list(row.all_doubts()) if isinstance(row, FeatureRow) else [_BARE_VALUES]
        doubts += [Doubt("model-outdated", change) for change in self.changes]
        if missing > len(self.features) / 2:
            lack = f"The model lacks {missing} of its {len(self.features)} features."
            doubts.append(Doubt("too-few-features", lack, blocks=True))
        origin = row.origin if isinstance(row, FeatureRow) else None
        if self.card.learnt_from_traced_only and origin not in (None, Traced()):
            doubts.append(NOT_TRACED)
        prediction = "malignant" if p_malignant >= self.card.threshold else "benign"
        if any(doubt.blocks for doubt in doubts):
            prediction = NOT_ASSESSABLE
        return Diagnosis(p_malignant, prediction, tuple(doubts))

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
        if not hasattr(row, "keys"):  # a row of a DataFrame is no Mapping
            raise InputError("A model takes a row of features, such as ms.measure gives.")
        if self.texture and isinstance(row, FeatureRow) and row.texture not in (None, self.texture):
            raise InputError(
                f"The model needs texture with {self.texture}, and this is with {row.texture}. "
                "Measure with texture=model.texture."
            )
        if missing := [name for name in self.features if name not in row]:
            if all(name in BY_COLUMN and BY_COLUMN[name].name_in_pixels in row for name in missing):
                raise InputError(f"The model needs the pixel size, for {', '.join(missing)}.")
            some = ", ".join(missing if len(missing) <= 3 else [*missing[:3], "..."])
            raise InputError(
                f"The model needs {len(missing)} more features ({some}). "
                "Measure with features=model.features."
            )
        try:
            values = np.array([row[name] for name in self.features], float).reshape(
                len(self.features)
            )
        except TypeError, ValueError:
            raise InputError("A model takes one row, with one number for each feature.") from None
        return np.where(np.isfinite(values), values, np.nan)


def load_model(model: str | PathLike[str] = "default", threshold: float | None = None) -> Model:
    """Load a classifier. Loading a file runs no code from it.

    Parameters
    ----------
    model : str or path, default "default"
        `default`, `paper-knn`, `paper-mlp`, or a model file. See docs/models.md.
    threshold : float, optional
        The probability from which a mass is called malignant. By default the model's own.

    Returns
    -------
    Model

    Examples
    --------
    >>> import mammoshape as ms
    >>> model = ms.load_model("paper-knn", threshold=0.3)
    >>> len(model.features), model.card.threshold
    (8, 0.3)
    """
    bundled = isinstance(model, str) and model.lower() in BUNDLED_MODELS
    path = BUNDLED / f"{model}.onnx".lower() if bundled else as_path(model)
    if not path.is_file():
        raise InputError(f"'{model}' is neither a file nor one of: {', '.join(BUNDLED_MODELS)}.")
    loaded = _load(path, revision(path), str(model).lower() if bundled else str(path.absolute()))
    return loaded if threshold is None else loaded.with_threshold(threshold)


def as_model(model: Model | str | PathLike[str], threshold: float | None = None) -> Model:
    model = model if isinstance(model, Model) else load_model(model)
    return model if threshold is None else model.with_threshold(threshold)


@functools.lru_cache(maxsize=8)
def _load(path: Path, revision: tuple[int, ...], source: str) -> Model:
    """Cached until the file changes, so that naming a model for each mass costs nothing."""
    with reading(path):
        return model_in(model_content(path), source)


@functools.lru_cache(maxsize=8)
def model_in(content: bytes, source: str) -> Model:
    """From a model file's content."""
    model = Model(*parse_model(content, Card), hashlib.sha256(content).hexdigest(), source, content)
    model.probabilities(np.zeros((1, len(model.features))))  # a broken graph fails here, once
    return model


def _unpickled(content: bytes, source: str, threshold: float) -> Model:
    return model_in(content, source).with_threshold(threshold)
