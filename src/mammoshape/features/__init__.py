"""Measuring a mass."""

import functools
import math
from collections.abc import Mapping, Sequence

from mammoshape import fingerprints
from mammoshape.arguments import AnyImage, AnyMass, as_image, as_mass
from mammoshape.doubts import AT_EDGE, Doubt, absurd_spacing, yielding
from mammoshape.features.catalogue import MEASURER_OF, Selection, has_texture, names_in, select
from mammoshape.features.declaration import Measurer, Subject, Undefined
from mammoshape.mammogram import Spacing, as_spacing, why_absurd
from mammoshape.origins import TRACED, Origin
from mammoshape.texture_settings import USUAL, TextureSettings, as_texture


class FeatureRow(dict[str, float]):
    """A dict from column names to numbers, which also knows what may be wrong with them.

    Parameters
    ----------
    values : mapping, optional
        The numbers, by column. `measure` fills them in.

    Attributes
    ----------
    reasons : dict
        For each column that is NaN, the reason in words.
    doubts : list of Doubt
        What else may be wrong, such as a mass that the image's edge cuts.
    warnings : list of str
        The doubts' messages.
    origin : Origin or None
        Who made the outline: a segmenter, a person after it, or a person alone.
    texture : TextureSettings or None
        The settings of its texture features, if it has any.
    fingerprints : set of str
        Hashes by which a model recognises an image that it learnt from.

    Examples
    --------
    >>> import mammoshape as ms
    >>> mass = ms.synthetic_mammogram().masses["round"]
    >>> row = ms.measure(None, mass, "solidity,acutance")
    >>> row["acutance"], row.reasons
    (nan, {'acutance': 'there is no image, only a mask'})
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
    """Measure the features of one outlined mass.

    Parameters
    ----------
    image : Mammogram, array, path or None
        The image. It may be None for features of the outline alone.
    mass : Mass, mask or path
        The outline: a `Mass`, an array of the image's size, or a mask or outline file.
    features : str or sequence of str, default "shape"
        Names of sets and of single columns, such as `"paper,glcm"`. See docs/features.md.
    spacing : float or (float, float), optional
        The pixel size in mm, as one number or (row, column). By default the image's.
        Without one, sizes end in `_px` and `_px2`, and not in `_mm` and `_mm2`.
    texture : TextureSettings, optional
        How to resample and bin grey values for the texture features. By default 32 bins.

    Returns
    -------
    FeatureRow
        A value for each column. One that is undefined for this mass is NaN, and the row's
        `reasons` say why.

    Examples
    --------
    >>> import mammoshape as ms
    >>> import numpy as np
    >>> disc = np.hypot(*np.mgrid[-60:61, -60:61]) <= 50  # a radius of 5 mm
    >>> row = ms.measure(None, disc, spacing=0.1)
    >>> round(row["area_mm2"]), round(row["max_diameter_mm"])
    (78, 10)
    """
    subject = subject_of(image, mass, spacing)
    subject.texture = as_texture(texture) or USUAL
    return row_of(subject, features)


def row_of(subject: Subject, features: Selection) -> FeatureRow:
    """Measure these features. The subject keeps the steps that they shared."""
    row = FeatureRow()
    for measurer, columns in _plan(names_in(features), subject.is_calibrated).items():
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
) -> Subject:
    """Pair a mass with its image and its pixel size."""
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
    return subject


@functools.lru_cache(maxsize=64)
def _plan(features: Selection, calibrated: bool) -> dict[Measurer, list[tuple[int, str]]]:
    """Which functions to call, and which of their values go into which columns."""
    plan: dict[Measurer, list[tuple[int, str]]] = {}
    for feature in select(features):
        measurer = MEASURER_OF[feature]
        column = feature.name if calibrated else feature.name_in_pixels
        plan.setdefault(measurer, []).append((measurer.features.index(feature), column))
    return plan
