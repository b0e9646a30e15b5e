"""Measuring a mass."""

import functools
import math
from collections.abc import Mapping, Sequence

from mammoshape import fingerprints
from mammoshape.arguments import (
    AnyImage,
    AnyMass,
    as_image,
    as_mass,
)
from mammoshape.doubts import AT_EDGE, Doubt, absurd_spacing, yielding
from mammoshape.features.catalogue import MEASURER_OF, Selection, has_texture, names_in, select
from mammoshape.features.declaration import Measurer, Subject, Undefined
from mammoshape.mammogram import Spacing, as_spacing, why_absurd
from mammoshape.origins import TRACED, Origin
from mammoshape.texture_settings import USUAL, TextureSettings, as_texture


class FeatureRow(dict[str, float]):
    """Values by column. `reasons` says why a column is NaN, and `doubts` what else may be wrong.

    `origin` is the outline's, and `fingerprints` let a model recognise the image later.
    `texture` has the settings of its texture features, if it has any.
    """

    def __init__(self, values: Mapping[str, float] | None = None) -> None:
        super().__init__(values or {})
        self.reasons: dict[str, str] = {}
        self.doubts: list[Doubt] = []
        self.origin: Origin | None = None
        self.fingerprints: set[str] = set()
        self.texture: TextureSettings | None = None

    @property
    def warnings(self) -> list[str]:
        return [doubt.message for doubt in self.doubts]

    def only(self, features: Selection) -> FeatureRow:
        """A copy with just these sets and columns."""
        kept = {name for f in select(features) for name in (f.name, f.name_in_pixels)}
        row = FeatureRow({name: value for name, value in self.items() if name in kept})
        row.reasons = {name: why for name, why in self.reasons.items() if name in kept}
        row.doubts, row.origin, row.fingerprints = self.doubts, self.origin, self.fingerprints
        row.texture = self.texture if has_texture(row) else None
        return row

    def all_doubts(self) -> tuple[Doubt, ...]:
        """The doubts, then one for each reason."""
        by_reason: dict[str, list[str]] = {}
        for column, reason in self.reasons.items():
            by_reason.setdefault(reason, []).append(column)
        doubts = list(self.doubts)
        for reason, names in by_reason.items():
            which = ", ".join(names) if len(names) < 4 else f"{len(names)} features"
            doubts.append(Doubt("no-value", f"No value for {which}: {reason}."))
        return tuple(doubts)


def measure(
    image: AnyImage | None,
    mass: AnyMass,
    features: Selection = "shape",
    *,
    spacing: float | Spacing | None = None,
    texture: TextureSettings | None = None,
) -> FeatureRow:
    """Measure one mass.

    `features` is a set's name, or several set and column names. `image` may be None for outline
    features. `spacing`, in mm, overrides the image's; without one, sizes end in `_px` and `_px2`.
    A feature that is undefined for the mass is NaN, with its reason in the row's `reasons`.
    `texture` says how to resample and bin grey values for the texture features.
    """
    subject, calibrated = subject_of(image, mass, spacing)
    subject.texture = as_texture(texture) or USUAL
    plan = _plan(names_in(features), calibrated)
    row = FeatureRow()
    for measurer, columns in plan.items():
        reason = measurer.undefined
        try:
            result = measurer.function(subject)
            values = result if isinstance(result, Sequence) else [result]
        except Undefined as undefined:
            values, reason = [math.nan] * len(measurer.features), str(undefined)
        for position, column in columns:
            row[column] = value = float(values[position])
            if math.isnan(value):
                row.reasons[column] = reason
    row.origin, row.texture = subject.mass.origin, subject.texture if has_texture(row) else None
    row.doubts = yielding(subject.doubts) if row.origin == TRACED else subject.doubts
    if subject.image is not None:
        row.fingerprints = fingerprints.at_a_glance(subject.image)
    return row


def subject_of(
    image: AnyImage | None, mass: AnyMass, spacing: float | Spacing | None = None
) -> tuple[Subject, bool]:
    """Pair a mass with its image, and say whether its sizes are in millimetres."""
    image = None if image is None else as_image(image)
    mass, pixels, aspect = as_mass(mass, image), None, 1.0
    if image is not None:
        pixels, aspect = image.pixels, image.aspect
        spacing = image.spacing if spacing is None else spacing
    pixel = (aspect, 1.0) if spacing is None else as_spacing(spacing)
    subject = Subject(mass, pixels, pixel, list(mass.doubts), is_calibrated=spacing is not None)
    if image and image.absurd_spacing and spacing is None:
        why = why_absurd(image.absurd_spacing, image.spacing_source, image.pixels.shape)
        subject.doubts.append(absurd_spacing(why))
    if pixels is not None and mass.touches_edge:
        subject.doubts.append(AT_EDGE)
    return subject, spacing is not None


@functools.lru_cache(maxsize=64)
def _plan(features: Selection, calibrated: bool) -> dict[Measurer, list[tuple[int, str]]]:
    """Which functions to call, and which of their values go into which columns."""
    plan: dict[Measurer, list[tuple[int, str]]] = {}
    for feature in select(features):
        measurer = MEASURER_OF[feature]
        column = feature.name if calibrated else feature.name_in_pixels
        plan.setdefault(measurer, []).append((measurer.features.index(feature), column))
    return plan
