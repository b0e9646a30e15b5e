"""What a model or a reader has said of each mass, and what that means for lesions and patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mammoshape.diagnosis.joining import joint_probability
from mammoshape.exam.lesions import joined_views
from mammoshape.learning.dataset import Dataset
from mammoshape.mammogram import Array


@dataclass(frozen=True, eq=False)
class Scores:
    """One model's or reader's value for each mass. A higher value is more suspicious.

    A mass is called malignant from its threshold up; a score that makes no calls has NaN there.
    `declined` marks the masses that are not assessable. `kind` is `probability`, `category` or
    `number`. `method` says how it is known that a model did not learn from these masses.

    Calibration keeps the order of masses, but pooling folds that each have their own calibration
    does not. So such values are `ranked_by` the scores from before.
    """

    name: str
    values: Array
    thresholds: Array
    declined: Array
    kind: str = "probability"
    method: str = ""
    ranked_by: Scores | None = None

    @classmethod
    def of_model(
        cls, name: str, probabilities: Array, threshold: float | Array, data: Dataset, method: str
    ) -> Self:
        thresholds = np.broadcast_to(threshold, probabilities.shape)
        return cls(name, probabilities, thresholds, data.declined, method=method)

    @property
    def is_probability(self) -> bool:
        return self.kind == "probability"

    @property
    def ranking(self) -> Array:
        return (self.ranked_by or self).values

    @property
    def called(self) -> Array | None:
        return None if np.isnan(self.thresholds).any() else self.values >= self.thresholds

    def rows(self, kept: Array) -> Scores:
        parts = {name: getattr(self, name)[kept] for name in ("values", "thresholds", "declined")}
        return replace(self, **parts, ranked_by=self.ranked_by and self.ranked_by.rows(kept))

    def joined(
        self, groups: Sequence[Sequence[int]], join: Callable[[list[float]], float]
    ) -> Scores:
        """One score for each group of rows, from its assessable rows if it has any."""
        values, declined = self.values.tolist(), self.declined.tolist()
        counted = [[row for row in rows if not declined[row]] or rows for rows in groups]
        joint = [
            join([values[row] for row in rows]) if len(rows) > 1 else values[rows[0]]
            for rows in counted
        ]
        firsts = self.rows(np.array([rows[0] for rows in counted]))
        ranked_by = self.ranked_by and self.ranked_by.joined(groups, join)
        return replace(firsts, values=np.array(joint), ranked_by=ranked_by)


@dataclass(frozen=True, eq=False)
class Cases:
    """The scores at one `level`: `mass`, `lesion` or `patient`."""

    level: str
    malignant: Array
    patients: Array
    scores: Sequence[Scores]

    def rows(self, kept: Array) -> Cases:
        scores = [each.rows(kept) for each in self.scores]
        return Cases(self.level, self.malignant[kept], self.patients[kept], scores)


def at_each_level(data: Dataset, scores: Sequence[Scores]) -> list[Cases]:
    """By mass and, where that joins any masses, by lesion and by patient."""
    masses = Cases("mass", data.malignant, data.groups, scores)
    if len(np.unique(data.groups)) == len(data.groups):
        return [masses]
    # Views with different labels cannot be scored as one.
    linked = [rows for rows in joined_views(data.marks) if len(set(data.malignant[rows])) == 1]
    alone = set(range(len(data.examples))).difference(*linked)
    lesions = _joined(masses, "lesion", sorted([*linked, *([row] for row in alone)]))
    by_patient: dict[int, list[int]] = {}
    for row, patient in enumerate(lesions.patients.tolist()):
        by_patient.setdefault(patient, []).append(row)
    patients = _joined(lesions, "patient", list(by_patient.values()))
    return [masses, lesions, patients] if linked else [masses, patients]


def _joined(cases: Cases, level: str, groups: list[list[int]]) -> Cases:
    """A group is malignant if any row is. It has its highest score, or its views' joint one."""
    labels = cases.malignant.tolist()
    malignant = np.array([any(labels[row] for row in rows) for rows in groups])
    scores = [
        each.joined(groups, joint_probability if level == "lesion" and each.is_probability else max)
        for each in cases.scores
    ]
    return Cases(level, malignant, cases.patients[[rows[0] for rows in groups]], scores)
