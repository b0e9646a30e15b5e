"""What a model or a reader has said of each mass, and what that means for lesions and patients."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mammoshape.diagnosis import NOT_ASSESSABLE
from mammoshape.diagnosis.views import joint_probability
from mammoshape.errors import InputError
from mammoshape.exam.lesions import joined_views
from mammoshape.io.cells import known_label
from mammoshape.io.tables import column_key, parse_number
from mammoshape.learning.dataset import Dataset
from mammoshape.mammogram import Array

_CATEGORY = re.compile(r"(?:bi-?rads)?\s*([0-6](?:[.,]0)?|4 ?[abc])", re.IGNORECASE)
_OF_CATEGORIES = re.compile("bi_?rads|category|assessment")
# Category 0 asks for more images. It is a recall, and less than a call for biopsy.
_RANKS = {"0": 3.5, "4a": 4, "4b": 4.3, "4c": 4.6}
_OURS = "p_malignant", "p_lesion"


@dataclass(frozen=True, eq=False)
class Scores:
    """A value counts as malignant from its threshold up, which is NaN if there is none.

    Those that are `declined` are not assessable. `method` says why these masses are new to a
    model. `kind` is `probability`, `category` or `number`. Values that were calibrated fold by
    fold are `ranked_by` those from before, since calibration keeps the order that pooling blurs.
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
        """What is not assessable counts only where nothing else of its group is."""
        values, declined = self.values.tolist(), self.declined.tolist()
        counted = [[row for row in rows if not declined[row]] or rows for rows in groups]
        joint = [
            join([values[r] for r in rows]) if rows[1:] else values[rows[0]] for rows in counted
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
    """Without a level that joins nothing. A patient has their worst lesion's label and score."""
    masses = Cases("mass", data.malignant, data.groups, scores)
    # Views with different labels cannot be scored as one.
    views = [rows for rows in joined_views(data.marks) if len(set(data.malignant[rows])) == 1]
    alone = set(range(len(data.examples))).difference(*views)
    lesions = _joined(masses, "lesion", sorted([*views, *([row] for row in alone)]))
    by_patient: dict[int, list[int]] = {}
    for row, patient in enumerate(lesions.patients.tolist()):
        by_patient.setdefault(patient, []).append(row)
    levels = [masses, lesions, _joined(lesions, "patient", list(by_patient.values()))]
    is_one_each = len(by_patient) == len(masses.malignant)
    return [x for x in levels if x is masses or not (is_one_each or (x is lesions and not views))]


def _joined(cases: Cases, level: str, groups: list[list[int]]) -> Cases:
    labels = cases.malignant.tolist()
    malignant = np.array([any(labels[row] for row in rows) for rows in groups])
    scores = [
        each.joined(groups, joint_probability if level == "lesion" and each.is_probability else max)
        for each in cases.scores
    ]
    return Cases(level, malignant, cases.patients[[rows[0] for rows in groups]], scores)


def column_in(typed: str) -> tuple[str, str]:
    """`NAME` or `NAME:THRESHOLD`, as the name and the threshold's text."""
    match = re.fullmatch(r"(.+):\s*([-+]?[\d.,]+[abcABC]?)\s*", typed)
    return (match[1].strip(), match[2]) if match else (typed.strip(), "")


def column_scores(data: Dataset, typed: str) -> Scores:
    """A higher value is more suspicious. No cell may be empty."""
    name, least = column_in(typed)
    try:
        scores = _as_scores(data, name)
        if not least:
            return scores
        threshold = _rank(least) if scores.kind == "category" else parse_number(least)
        if scores.is_probability and not 0 <= threshold <= 1:
            raise InputError("it holds probabilities, so its threshold lies between 0 and 1")
    except InputError as error:
        raise InputError(f"Column {name}: {error}.") from None
    return replace(scores, thresholds=np.full(len(scores.values), threshold))


def categories_from(rank: float) -> str:
    """In words, those that count as positive from this rank."""
    lowest = {_RANKS["0"]: "4", _RANKS["4b"]: "4B", _RANKS["4c"]: "4C"}.get(rank, f"{rank:g}")
    return f"category {lowest} and up" + (", or 0" if rank <= _RANKS["0"] else "")


def _as_scores(data: Dataset, name: str) -> Scores:
    cells, key = data.column(name), column_key(name)
    halves, none = np.full(len(cells), 0.5), np.zeros(len(cells), bool)
    # One stray cell among categories is a slip, and must not change how the others are read.
    if _OF_CATEGORIES.search(key) and np.mean([bool(_CATEGORY.fullmatch(x)) for x in cells]) > 0.5:
        values, recall = np.array(list(map(_rank, cells))), _RANKS["0"]
        return Scores(name, values, np.full(len(cells), recall), values == recall, "category")
    calls = [NOT_ASSESSABLE if x == NOT_ASSESSABLE else known_label(x) for x in cells]
    if all(calls) and key not in _OURS:
        values = np.array([{"benign": 0, "malignant": 1}.get(call, 0.5) for call in calls], float)
        return Scores(name, values, halves, np.equal(calls, NOT_ASSESSABLE), "number")
    values = np.array(list(map(parse_number, cells)))
    if key in _OURS:  # they come with their thresholds and their doubts
        if len(models := {e.cell("model") or "" for e in data.examples} - {""}) > 1:
            raise InputError(f"it mixes the models {', '.join(sorted(models))}. Keep one's rows")
        thresholds = [parse_number(e.cell("threshold") or "0.5") for e in data.examples]
        return Scores(name, values, np.array(thresholds), data.declined)
    if values.min() >= 0 and values.max() <= 1:
        return Scores(name, values, halves, none, "probability" if (values % 1).any() else "number")
    return Scores(name, values, np.full(len(cells), np.nan), none, "number")


def _rank(text: str) -> float:
    if not (match := _CATEGORY.fullmatch(text)):
        raise InputError(f"'{text}' is no BI-RADS category. For another scale, rename the column")
    category = re.sub(r" |[.,]0$", "", match[1].lower())
    return _RANKS.get(category) or float(category)
