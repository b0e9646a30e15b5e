"""A model file: one ONNX graph with its card in the metadata. Loading it runs no code."""

import functools
import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError

from mammoshape.checks import as_path, checked_threshold
from mammoshape.errors import InputError, check_format, reading
from mammoshape.mammogram import Array
from mammoshape.origins import Traced
from mammoshape.runtime import LoadedGraph
from mammoshape.texture_settings import TextureSettings

if TYPE_CHECKING:
    import onnx

FORMAT_VERSION = 2  # only a card with texture settings of its own needs it; the rest stay at 1
MAX_MODEL_BYTES = 500_000_000
BUNDLED = Path(__file__).parent / "bundled"
THRESHOLDS = np.arange(101) / 100
PERCENTILES = np.arange(0, 101, 5)
_CARD_KEY = "mammoshape.card"
_BLANK_CARD = json.dumps({"format_version": 1, "name": "", "training_data": ""})

type Share = Annotated[float, Field(ge=0, le=1)]
type Graph = Callable[[Array], list[Array]]


def _length_of(items: Array) -> object:
    return Field(min_length=len(items), max_length=len(items))


class CardPart(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Validation(CardPart):
    """Performance on masses that the model was not fitted on, with 95% intervals.

    `rates` holds (sensitivity, specificity) at each of `THRESHOLDS`. The masses that are
    `not_assessable` count by their probability.
    """

    data: str
    method: str
    masses: int
    patients: int
    malignant: int
    auc: Share
    sensitivity: Share
    specificity: Share
    auc_interval: tuple[Share, Share]
    sensitivity_interval: tuple[Share, Share]
    specificity_interval: tuple[Share, Share]
    calibration_error: Share
    not_assessable: int = 0
    threshold: Share | None = None
    rates: Annotated[tuple[tuple[Share, Share], ...], _length_of(THRESHOLDS), Field(repr=False)]

    def rates_at(self, threshold: float) -> tuple[float, float]:
        if threshold == self.threshold:
            return self.sensitivity, self.specificity
        return self.rates[int(np.abs(THRESHOLDS - threshold).argmin())]

    def __str__(self) -> str:
        low, high = self.auc_interval
        declined = f", {self.not_assessable} not assessable" if self.not_assessable else ""
        return (
            f"AUC {self.auc:.2f} (95% interval {low:.2f} to {high:.2f}), sensitivity "
            f"{self.sensitivity:.0%}, specificity {self.specificity:.0%} on {self.data} "
            f"({self.masses} masses{declined}, {self.method})"
        )


class Profile(CardPart):
    """A value's `PERCENTILES` among the training masses."""

    benign: Annotated[tuple[float, ...], _length_of(PERCENTILES)]
    malignant: Annotated[tuple[float, ...], _length_of(PERCENTILES)]


class Calibration(CardPart):
    """What was done to a model's log odds since its training, and for masses like which."""

    slope: Annotated[FiniteFloat, Field(gt=0)] = 1
    intercept: FiniteFloat = 0
    profiles: dict[str, Profile] = Field({}, repr=False)


class NetworkCard(CardPart):
    """What a model learnt from. `figures` are measured on data that it did not learn from.

    `constants` were fitted after the network, and are used with it.
    """

    format_version: int = 1
    name: str
    training_data: str
    notes: tuple[str, ...] = ()
    figures: dict[str, float] = {}
    constants: dict[str, FiniteFloat] = {}
    fingerprints: tuple[str, ...] = Field((), repr=False)


class Card(NetworkCard):
    """What a classifier needs and how good it is. `features` maps its inputs to their versions.

    `origins` are the kinds of outline that it learnt from, as far as they are known.
    `knows_images` says that `fingerprints` cover every training image, whatever the box.
    Either is None in a card that does not say.
    """

    classifier: str
    features: Annotated[dict[str, int], Field(min_length=1)]
    segmenter: tuple[str, int] | None = None
    origins: tuple[str, ...] | None = None
    knows_images: bool | None = None
    threshold: Share = 0.5
    prevalence: Share
    validation: tuple[Validation, ...] = ()
    profiles: dict[str, Profile] = Field({}, repr=False)
    texture: TextureSettings | None = None
    calibration: Calibration | None = None

    @property
    def learnt_from_traced_only(self) -> bool:
        return self.segmenter is None if self.origins is None else self.origins == (Traced.kind,)

    def with_threshold(self, threshold: float) -> Self:
        return self.model_copy(update={"threshold": checked_threshold(threshold)})


def model_bytes(graph: onnx.ModelProto, card: NetworkCard) -> bytes:
    """Put the card into the graph and serialise it."""
    del graph.metadata_props[:]
    graph.metadata_props.add(key=_CARD_KEY, value=card.model_dump_json())
    return bytes(graph.SerializeToString())


def read_model[AnyCard: NetworkCard](path: Path, kind: type[AnyCard]) -> tuple[Graph, AnyCard]:
    with reading(path):
        return parse_model(model_content(path), kind)


def model_content(path: Path) -> bytes:
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise InputError(f"it is over the limit of {MAX_MODEL_BYTES // 10**6} MB.")
    return path.read_bytes()


@dataclass(frozen=True)
class BundledNetwork:
    graph: Graph
    card: NetworkCard


@functools.cache
def bundled_network(name: Literal["segmenter", "refiner", "network"]) -> BundledNetwork:
    """`network` is the one that diagnoses."""
    return BundledNetwork(*read_model(BUNDLED / f"{name}.onnx", NetworkCard))


@functools.cache
def bundled_sha256(*names: str) -> str:
    """Of one bundled file, or of several after each other."""
    content = b"".join((BUNDLED / f"{name}.onnx").read_bytes() for name in names)
    return hashlib.sha256(content).hexdigest()


def version_of(sha256: str) -> int:
    """The version of whatever depends on a network follows from the network's hash."""
    return int(sha256[:7], 16)


@dataclass(frozen=True)
class NetworkFile:
    """A segmenter or a detector, which needs no card. Workers get its content, not its path."""

    path: Path
    content: bytes = field(repr=False)

    @classmethod
    def read(cls, path: Path) -> Self:
        with reading(path):
            file = cls(path.absolute(), model_content(path))
            _parse_network(file.content)
        return file

    @classmethod
    def named(cls, kind: str, name: object, others: Iterable[str]) -> Self:
        """From what a user typed in place of one of the `others`."""
        if not isinstance(name, str | PathLike) or not (path := as_path(name)).is_file():
            choices = ", ".join(others)
            raise InputError(f"Unknown {kind} '{name}'. Choose from: {choices}, or an ONNX file.")
        return cls.read(path)

    @functools.cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @property
    def fingerprints(self) -> tuple[str, ...]:
        return _parse_network(self.content)[1].fingerprints

    @property
    def constants(self) -> dict[str, float]:
        return _parse_network(self.content)[1].constants

    def run(self, batch: Array) -> list[Array]:
        try:
            return [np.asarray(each, np.float32) for each in _parse_network(self.content)[0](batch)]
        except Exception as error:
            problem = f"{self.path.name} does not take an input of shape {batch.shape}."
            raise InputError(f"{problem} The manual says what it must take.") from error


@functools.lru_cache(maxsize=4)
def _parse_network(content: bytes) -> tuple[Graph, NetworkCard]:
    graph = LoadedGraph(content)
    return graph, _parse_card(graph.metadata.get(_CARD_KEY) or _BLANK_CARD, NetworkCard)


def parse_model[AnyCard: NetworkCard](content: bytes, kind: type[AnyCard]) -> tuple[Graph, AnyCard]:
    graph = LoadedGraph(content)
    return graph, _parse_card(graph.metadata.get(_CARD_KEY), kind)


def _parse_card[AnyCard: NetworkCard](text: str | None, kind: type[AnyCard]) -> AnyCard:
    if text is None:
        raise InputError("it is an ONNX model, but not one of Mammoshape's: it has no model card.")
    try:
        fields = json.loads(text)
        check_format(fields, FORMAT_VERSION)
        return kind.model_validate(fields)
    except ValidationError, json.JSONDecodeError, KeyError, TypeError:
        raise InputError("its model card is damaged.") from None
