"""How well a model does on labelled masses."""

from dataclasses import dataclass

import numpy as np

from mammoshape.diagnosis import Model
from mammoshape.diagnosis.views import joint_probability
from mammoshape.learning.dataset import Dataset
from mammoshape.learning.validation import check_patients, validation
from mammoshape.mammogram import Array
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
    return evaluation(probabilities, data, model.card.threshold, "these masses", "never trained on")


def evaluation(
    probabilities: Array, data: Dataset, threshold: float | Array, description: str, method: str
) -> Evaluation:
    malignant, groups = data.malignant, data.groups
    figures = validation(probabilities, malignant, groups, threshold, description, method)
    views: dict[object, list[int]] = {}
    for row, example in enumerate(data.examples):
        key = (groups[row], example.lesion.casefold(), example.malignant) if example.lesion else row
        views.setdefault(key, []).append(row)
    by_lesion = None
    if len(views) < len(malignant):
        first = [rows[0] for rows in views.values()]
        joint = np.array(
            [joint_probability(probabilities[rows].tolist()) for rows in views.values()]
        )
        limits = np.broadcast_to(threshold, malignant.shape)[first]
        about = f"{description}, views joined"
        by_lesion = validation(joint, malignant[first], groups[first], limits, about, method)
    return Evaluation(data, probabilities, float(np.mean(threshold)), figures, by_lesion)
