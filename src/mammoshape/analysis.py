"""One mass, end to end."""

from dataclasses import dataclass
from os import PathLike

from mammoshape.diagnosis import Model, load_model
from mammoshape.errors import InputError
from mammoshape.features import FeatureRow, measure
from mammoshape.features.catalogue import Selection, names_in
from mammoshape.mammogram import ImageLike, Spacing
from mammoshape.mass import Box, Mass, MassLike, as_mass
from mammoshape.segmentation import segment


@dataclass(frozen=True)
class Finding:
    """`prediction` is `benign`, `malignant` or `not assessable`; `warnings` holds every doubt."""

    mass: Mass
    features: FeatureRow
    p_malignant: float
    prediction: str
    warnings: tuple[str, ...]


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
    row = measure(image, mass, (*shown, *model.features), spacing=spacing)
    diagnosis = model.diagnose(row)
    doubts = (*row.notes(), *diagnosis.warnings)
    if isinstance(box, Box) and model.card.segmenter is None:
        doubts += ("The model learnt from traced outlines, and this one is automatic.",)
    if features is not None:
        row = row.only(shown)
    return Finding(mass, row, diagnosis.p_malignant, diagnosis.prediction, doubts)


def locate(image: ImageLike | None, where: Box | MassLike, segmenter: str) -> Mass:
    """Outline the mass in a box, or take the given outline."""
    if not isinstance(where, Box):
        return as_mass(where)
    if image is None:
        raise InputError("A box needs an image.")
    return segment(image, where, segmenter)


def reported_features(model: Model, features: Selection | None) -> tuple[str, ...]:
    return ("shape", *model.features) if features is None else names_in(features)
