"""What moves a probability, in plain words. Each figure comes from asking the model again."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from mammoshape.diagnosis.model import Model
from mammoshape.diagnosis.phrases import phrase_for
from mammoshape.features import learned
from mammoshape.features.declaration import Subject
from mammoshape.imaging import framed, signed_distance
from mammoshape.mammogram import Array
from mammoshape.modelfile import PERCENTILES

SCORE = "learned_malignancy"
LEAST_PUSH = 0.05
_MARGIN = 0.3  # of the mass's radius, to each side of the outline
_SURE = 1e-6
_BENIGN_MARGINS = ("circumscribed", "obscured")


@dataclass(frozen=True)
class Factor:
    """`push` is the change in log odds from this, against a typical training mass."""

    words: str
    push: float

    def __str__(self) -> str:
        towards = "malignant" if self.push > 0 else "benign"
        return f"{self.push:+.2f} towards {towards}: {self.words}"


def factors_of(model: Model, values: Array, subject: Subject) -> tuple[Factor, ...]:
    """The strongest first, without those that hardly move it. `values` are the model's inputs."""
    typical: dict[str, Array] = {}  # the inputs, had this one thing been as usual
    for column, (name, value) in enumerate(zip(model.features, values, strict=True)):
        usual = _usual(model, name)
        if np.isnan(value):
            continue
        if name == SCORE:
            for words, excess in _zones(subject, usual or 0.0):
                typical.setdefault(words, values.copy())[column] -= excess
        else:
            words = phrase_for(name, None if usual is None else bool(value > usual))
            typical.setdefault(words, values.copy())[column] = np.nan  # taken as the median
    chances = model.probabilities(np.array([values, *typical.values()]))
    own, *without = logit(chances.clip(_SURE, 1 - _SURE))
    factors = (Factor(w, float(own - x)) for w, x in zip(typical, without, strict=True))
    strong = (factor for factor in factors if abs(factor.push) >= LEAST_PUSH)
    return tuple(sorted(strong, key=lambda factor: -abs(factor.push)))


def typical_probability(model: Model) -> float:
    """Where the factors start. The model takes a missing input as the median."""
    inputs = [(_usual(model, x) or 0.0) if x == SCORE else np.nan for x in model.features]
    return float(model.probabilities(np.array([inputs]))[0])


def _usual(model: Model, name: str) -> float | None:
    """The median among the training masses."""
    if (profile := model.card.profiles.get(name)) is None:
        return None
    values, malignant = np.sort([*profile.benign, *profile.malignant]), model.card.prevalence
    below = (1 - malignant) * np.interp(values, profile.benign, PERCENTILES)
    below += malignant * np.interp(values, profile.malignant, PERCENTILES)
    return float(np.interp(50, below, values))


def _zones(subject: Subject, usual: float) -> Iterator[tuple[str, float]]:
    """The network's score is the mean of its map, so each zone has an exact share of it."""
    answer, mass = learned.answer(subject), subject.mass
    centre, extent = learned.field_of_view(mass, subject.pixel)
    room = mass.box.grown(*mass.box.shape)
    inside = framed(
        mass.within(room).view(np.uint8), centre - (room.y0, room.x0), extent, len(answer.evidence)
    )
    radius = len(inside) / (2 * learned.EXTENT)
    distance = signed_distance(inside > inside.max() / 2) / radius
    excess = (answer.evidence - usual) / answer.evidence.size
    at_the_margin = float(excess[np.abs(distance) <= _MARGIN].sum())
    yield _margin_words(answer.logits, at_the_margin > 0), at_the_margin
    yield "look of its centre", float(excess[distance < -_MARGIN].sum())
    yield "look of the tissue around", float(excess[distance > _MARGIN].sum())


def _margin_words(logits: Array, is_suspicious: bool) -> str:
    """The network's word names the margin only if it is likely, and points the same way."""
    names = (feature.name.removeprefix("learned_") for feature in learned.FEATURES)
    chances = dict(zip(names, expit(logits), strict=True))
    word = max(learned.WORDS["margin"], key=chances.__getitem__)
    if chances[word] < 0.5 or (word in _BENIGN_MARGINS) == is_suspicious:
        return "look of its margin"
    return f"{'indistinct' if word == 'ill_defined' else word} margin"
