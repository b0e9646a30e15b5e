"""One mass, end to end."""

from dataclasses import dataclass, field
from os import PathLike

from mammoshape.diagnosis import Model, load_model
from mammoshape.diagnosis.explanation import Explanation, explain_mass
from mammoshape.diagnosis.words import suggested_words
from mammoshape.errors import InputError
from mammoshape.features import FeatureRow, measure
from mammoshape.features.catalogue import Selection, names_in, with_whole_network
from mammoshape.io.tables import Row
from mammoshape.mammogram import (
    ImageLike,
    Mammogram,
    Spacing,
    as_mammogram,
    as_spacing,
    describe_spacing,
)
from mammoshape.mass import Box, Mass, MassLike, as_mass
from mammoshape.segmentation import segment

VERDICT = ("p_malignant", "prediction", "warning", "error")


@dataclass(frozen=True, eq=False)
class Finding:
    """`prediction` is `benign`, `malignant` or `not assessable`; `warnings` holds every doubt.

    `words` has the probability of each BI-RADS `shape` and `margin` word, likeliest first.
    `spacing` is the one that overrode the image's, if any.
    """

    mass: Mass = field(repr=False)
    features: FeatureRow = field(repr=False)
    p_malignant: float
    prediction: str
    warnings: tuple[str, ...]
    words: dict[str, dict[str, float]] = field(repr=False)
    image: Mammogram | None = field(repr=False)
    spacing: Spacing | None = field(repr=False)
    model: Model = field(repr=False)

    def explain(self) -> Explanation:
        """What moved the probability, where the mass lies among the training masses, and where."""
        return explain_mass(self.image, self.mass, self.model, self.spacing)

    @property
    def pixel_size(self) -> str:
        """The spacing and where it came from."""
        if self.spacing or not self.image:
            return describe_spacing(self.spacing, "given")
        return describe_spacing(self.image.spacing, self.image.spacing_source)

    def suggestions(self) -> dict[str, str]:
        """The likeliest words as table cells, such as `oval (0.62)`."""
        return {
            f"suggested_{kind}": "{} ({:.2f})".format(*next(iter(chances.items())))
            for kind, chances in self.words.items()
        }

    def row(self) -> Row:
        """The finding as a row of the results table."""
        verdict = self.p_malignant, self.prediction, " ".join(self.warnings), ""
        cells: Row = {**self.features, **dict(zip(VERDICT, verdict, strict=True))}
        return cells | self.suggestions() | {"pixel_size": self.pixel_size}


def analyze(
    image: ImageLike | None,
    box: Box | MassLike,
    model: Model | str | PathLike[str] = "default",
    *,
    segmenter: str = "auto",
    features: Selection | None = None,
    spacing: float | Spacing | None = None,
) -> Finding:
    """Outline, measure and classify the mass in a box. Give a mask or a `Mass` to keep its outline.

    The finding's features are `shape` and what the model needs, unless `features` names others.
    """
    model = model if isinstance(model, Model) else load_model(model)
    image = None if image is None else as_mammogram(image)
    spacing = None if spacing is None else as_spacing(spacing)
    mass = locate(image, box, segmenter)
    shown = reported_features(model, features)
    row = measure(image, mass, with_whole_network((*shown, *model.features)), spacing=spacing)
    diagnosis = model.diagnose(row)
    doubts = (*row.notes(), *diagnosis.warnings)
    if isinstance(box, Box) and model.card.segmenter is None:
        doubts += ("The model learnt from traced outlines, and this one is automatic.",)
    words = suggested_words(row) if diagnosis.is_assessable else {}
    row = row if features is None else row.only(shown)
    return Finding(
        mass, row, diagnosis.p_malignant, diagnosis.prediction, doubts, words, image, spacing, model
    )


def locate(image: Mammogram | None, where: Box | MassLike, segmenter: str) -> Mass:
    """Outline the mass in a box, or take the given outline."""
    if not isinstance(where, Box):
        return as_mass(where).fitted_to(image.pixels) if image else as_mass(where)
    if image is None:
        raise InputError("A box needs an image.")
    return segment(image, where, segmenter)


def reported_features(model: Model, features: Selection | None) -> tuple[str, ...]:
    if features is None:
        return with_whole_network(("shape", *model.features))
    return names_in(features)
