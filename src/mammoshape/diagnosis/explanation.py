"""Why a mass got its probability."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from mammoshape.arguments import AnyImage, AnyMass
from mammoshape.diagnosis.factors import SCORE, Factor, factors_of, typical_probability
from mammoshape.diagnosis.joining import log_odds
from mammoshape.diagnosis.model import Model
from mammoshape.features import learned, row_of, subject_of
from mammoshape.features.declaration import Subject
from mammoshape.imaging import blurred
from mammoshape.mammogram import Array, Spacing
from mammoshape.mass import Box
from mammoshape.modelfile import PERCENTILES, Profile

_SMOOTHING = 2.0  # hides the blocks of the network's coarse map


@dataclass(frozen=True)
class Standing:
    """A value, and the percentage of benign and of malignant training masses below it."""

    name: str
    value: float
    among_benign: float
    among_malignant: float

    def __str__(self) -> str:
        if np.isnan(self.among_benign):
            return f"{self.name} is {self.value:.3g}"
        return (
            f"{self.name} is {self.value:.3g}, above {self.among_benign:.0f}% of benign and "
            f"{self.among_malignant:.0f}% of malignant training masses"
        )


@dataclass(frozen=True)
class Reason(Standing):
    """`push` is the change in log odds from this feature, against its training median."""

    push: float

    def __str__(self) -> str:
        towards = "malignant" if self.push > 0 else "benign"
        return f"{self.push:+.2f} towards {towards}: {super().__str__()}"


@dataclass(frozen=True, eq=False)
class HeatMap:
    """The network's evidence over `box`, in log odds: positive speaks for malignancy."""

    values: Array
    box: Box

    @property
    def limit(self) -> float:
        """The value that gets full colour. A map of weak evidence stays faint."""
        return max(float(np.abs(self.values).max()), 3.0)


@dataclass(frozen=True)
class Explanation:
    """Why a mass got its probability. `str()` gives the five strongest factors.

    docs/models.md#explanations has the method.

    Attributes
    ----------
    factors : tuple of Factor
        The reasons in plain `words`, strongest first. Each has its `push`: the change in log odds
        that it makes, against a typical training mass.
    typical : float
        The probability of that typical mass.
    probability : Standing
        The mass's probability as `value`. `among_benign` and `among_malignant` are the
        percentages of those training masses that lie below it.
    reasons : tuple of Reason
        The same for each feature by `name`, with its `push`, strongest first.
    heat_map : HeatMap or None
        The network's evidence as `values` in log odds, over a `box` of the image. None for a
        model without the network.
    """

    probability: Standing
    reasons: tuple[Reason, ...]
    factors: tuple[Factor, ...]
    typical: float
    heat_map: HeatMap | None

    def __str__(self) -> str:
        return "\n".join(f"{line}." for line in (self.probability, *self.factors[:5]))


def explain_mass(
    image: AnyImage | None, mass: AnyMass, model: Model, spacing: float | Spacing | None = None
) -> Explanation:
    subject = subject_of(image, mass, spacing)
    subject.texture = model.texture or subject.texture
    row = row_of(subject, model.features)
    factors = factors_of(model, model.inputs(row), subject)
    heat_map = None if np.isnan(row.get(SCORE, np.nan)) else _heat_map(subject)
    return Explanation(*_reasons(row, model), factors, typical_probability(model), heat_map)


def _reasons(row: Mapping[str, float], model: Model) -> tuple[Standing, tuple[Reason, ...]]:
    values, profiles = model.inputs(row), model.card.profiles
    # Row 0 is the mass. Each other row lacks one feature, which the model then takes as typical.
    table = np.tile(values, (len(values) + 1, 1))
    np.fill_diagonal(table[1:], np.nan)
    probabilities = model.probabilities(table)
    own, *without = log_odds(probabilities)
    reasons = [
        Reason(name, value, *_standing(value, profiles.get(name)), own - other)
        for name, value, other in zip(model.features, values.tolist(), without, strict=True)
        if abs(own - other) > 1e-6
    ]
    p = float(probabilities[0])
    probability = Standing("p_malignant", p, *_standing(p, profiles.get("p_malignant")))
    return probability, tuple(sorted(reasons, key=lambda reason: -abs(reason.push)))


def _standing(value: float, profile: Profile | None) -> tuple[float, float]:
    if profile is None:
        return np.nan, np.nan
    benign, malignant = (
        float(np.interp(np.nextafter(value, -np.inf), quantiles, PERCENTILES))
        for quantiles in (profile.benign, profile.malignant)
    )
    return benign, malignant


def _heat_map(subject: Subject) -> HeatMap:
    centre, extent = learned.field_of_view(subject.mass, subject.pixel)
    (y0, x0), (y1, x1) = centre - extent / 2, centre + extent / 2
    whole = Box(x0, y0, x1, y1)
    evidence = blurred(learned.answer(subject).evidence, _SMOOTHING)
    values = cv2.resize(evidence, whole.shape[::-1], interpolation=cv2.INTER_CUBIC)
    box = whole.clipped(subject.mass.image_shape)
    return HeatMap(values[box.slices_within(whole)], box)
