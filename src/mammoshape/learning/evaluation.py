"""How well a model does on labelled masses."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mammoshape.diagnosis import BUNDLED_MODELS, Model
from mammoshape.diagnosis.views import joint_probability
from mammoshape.exam.lesions import joined_views
from mammoshape.exam.rows import place_columns
from mammoshape.finding import model_columns
from mammoshape.io.tables import Row
from mammoshape.learning.dataset import Dataset
from mammoshape.learning.validation import check_patients, validation
from mammoshape.mammogram import Array, describe_spacing
from mammoshape.modelfile import Validation


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`by_lesion` is for the joint probability, where some lesion has several views."""

    data: Dataset
    probabilities: Array
    threshold: float
    figures: Validation
    by_lesion: Validation | None

    def __str__(self) -> str:
        f = self.figures
        benign = f.masses - f.malignant
        found, cleared = round(f.sensitivity * f.malignant), round(f.specificity * benign)
        lines = [
            f"{f.masses} masses of {f.patients} patients, {f.method}. 95% intervals by patient.",
            "AUC {:.3f} ({:.3f} to {:.3f})".format(f.auc, *f.auc_interval),
            f"Expected calibration error {f.calibration_error:.3f}",
            f"At threshold {self.threshold:.3g}:",
            "  sensitivity {:.1%} ({:.1%} to {:.1%})".format(
                f.sensitivity, *f.sensitivity_interval
            ),
            "  specificity {:.1%} ({:.1%} to {:.1%})".format(
                f.specificity, *f.specificity_interval
            ),
            f"  truly malignant: {found} called malignant, {f.malignant - found} called benign",
            f"  truly benign: {benign - cleared} called malignant, {cleared} called benign",
        ]
        if joint := self.by_lesion:
            lines.append(
                "AUC with views joined {:.3f} ({:.3f} to {:.3f})".format(
                    joint.auc, *joint.auc_interval
                )
            )
        return "\n".join(lines)


def evaluate(model: Model, data: Dataset) -> Evaluation:
    """Score a model on the patients that it did not learn from."""
    data = data.unseen(model.card.fingerprints)
    check_patients(data, 1, "Evaluation")
    diagnoses = [model.diagnose(example.row) for example in data.examples]
    if doubtful := sum(not diagnosis.is_assessable for diagnosis in diagnoses):
        data = data.with_note(f"{doubtful} masses are not assessable; their probability counts.")
    for change in model.changes:
        data = data.with_note(change)
    probabilities = np.array([diagnosis.p_malignant for diagnosis in diagnoses])
    return outside_evaluation(probabilities, data, model)


def outside_evaluation(probabilities: Array, data: Dataset, model: Model) -> Evaluation:
    """For masses that are `unseen`. Only fingerprints of images can vouch for that."""
    card, method = model.card, "never trained on"
    knows_images = card.knows_images
    if knows_images is None:  # such a card has a segmenter only if its images were at hand
        knows_images = model.source in BUNDLED_MODELS or card.segmenter is not None
    if not (knows_images and data.knows_images):
        method = "not recognised as training data"
        data = data.with_note(
            "The model or these masses lack fingerprints of their images, so a training image "
            "with another box would go unnoticed."
        )
    return evaluation(probabilities, data, card.threshold, "these masses", method)


def evaluation(
    probabilities: Array, data: Dataset, threshold: float | Array, description: str, method: str
) -> Evaluation:
    malignant, groups = data.malignant, data.groups
    figures = validation(probabilities, malignant, groups, threshold, description, method)
    # Views with different labels cannot be scored as one.
    joined = [rows for rows in joined_views(data.marks) if len(set(malignant[rows])) == 1]
    by_lesion = None
    if further_views := [row for rows in joined for row in rows[1:]]:
        joint, first = probabilities.copy(), np.delete(np.arange(len(groups)), further_views)
        for rows in joined:
            joint[rows] = joint_probability(probabilities[rows].tolist())
        limits = np.broadcast_to(threshold, malignant.shape)[first]
        about = f"{description}, views joined"
        by_lesion = validation(joint[first], malignant[first], groups[first], limits, about, method)
    return Evaluation(data, probabilities, float(np.mean(threshold)), figures, by_lesion)


def prediction_rows(result: Evaluation, model: Model, folder: Path) -> list[Row]:
    """Each mass's probability, with what it was computed from."""
    return [
        {"id": e.mark.id, "label": e.mark.best_label, "p_malignant": p}
        | place_columns(e.view, e.mark, folder)
        | {
            "pixel_size": e.mark.cells.get("pixel_size")
            or describe_spacing(e.view.spacing, e.view.spacing_source),
            "outline_origin": str(e.row.origin or "unknown"),
        }
        | model_columns(model)
        for e, p in zip(result.data.examples, result.probabilities.tolist(), strict=True)
    ]
