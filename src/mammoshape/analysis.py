"""One mass, end to end."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from os import PathLike

from mammoshape.diagnosis import Model, load_model
from mammoshape.diagnosis.explanation import Explanation, explain_mass
from mammoshape.diagnosis.words import suggested_words
from mammoshape.errors import InputError
from mammoshape.features import FeatureRow, measure
from mammoshape.features.catalogue import Selection, names_in, with_whole_network
from mammoshape.mammogram import ImageLike, Spacing
from mammoshape.mass import Box, Mass, MassLike, as_mass
from mammoshape.segmentation import segment


@dataclass(frozen=True)
class Finding:
    """`prediction` is `benign`, `malignant` or `not assessable`; `warnings` holds every doubt.

    `words` has the probability of each BI-RADS `shape` and `margin` word, likeliest first.
    """

    mass: Mass
    features: FeatureRow
    p_malignant: float
    prediction: str
    warnings: tuple[str, ...]
    words: dict[str, dict[str, float]]
    explain: Callable[[], Explanation] = field(repr=False, compare=False)

    def suggestions(self) -> dict[str, str]:
        """The likeliest words as table cells, such as `oval (0.62)`."""
        return {
            f"suggested_{kind}": "{} ({:.2f})".format(*next(iter(chances.items())))
            for kind, chances in self.words.items()
        }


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
    mass = locate(image, box, segmenter)
    shown = reported_features(model, features)
    row = measure(image, mass, with_whole_network((*shown, *model.features)), spacing=spacing)
    diagnosis = model.diagnose(row)
    doubts = (*row.notes(), *diagnosis.warnings)
    if isinstance(box, Box) and model.card.segmenter is None:
        doubts += ("The model learnt from traced outlines, and this one is automatic.",)
    words = suggested_words(row) if diagnosis.is_assessable else {}
    explain = functools.partial(explain_mass, image, mass, model, spacing)
    row = row if features is None else row.only(shown)
    return Finding(mass, row, diagnosis.p_malignant, diagnosis.prediction, doubts, words, explain)


def locate(image: ImageLike | None, where: Box | MassLike, segmenter: str) -> Mass:
    """Outline the mass in a box, or take the given outline."""
    if not isinstance(where, Box):
        return as_mass(where)
    if image is None:
        raise InputError("A box needs an image.")
    return segment(image, where, segmenter)


def reported_features(model: Model, features: Selection | None) -> tuple[str, ...]:
    return (
        with_whole_network(("shape", *model.features)) if features is None else names_in(features)
    )
