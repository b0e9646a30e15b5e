"""A table's own column as `Scores`: a reader's categories or calls, or another tool's numbers."""

import re
from dataclasses import replace

import numpy as np

from mammoshape.diagnosis import NOT_ASSESSABLE
from mammoshape.errors import InputError
from mammoshape.io.cells import known_label
from mammoshape.io.tables import column_key, parse_number
from mammoshape.learning.categories import RECALL, category_rank, known_category
from mammoshape.learning.dataset import Dataset
from mammoshape.learning.scores import Scores

_NAME_AND_THRESHOLD = re.compile(r"(.+):\s*((?:[-+]?[\d.,]+|[IV]+)[abcABC]?)\s*")
_CATEGORY_COLUMN = re.compile("bi_?rads|category|assessment")
_RESULT_COLUMNS = "p_malignant", "p_lesion"
_CALLS = {"benign": 0, NOT_ASSESSABLE: 0.5, "malignant": 1}


def name_and_threshold(typed: str) -> tuple[str, str]:
    """Split `NAME:THRESHOLD`. For a plain `NAME`, the threshold is empty."""
    match = _NAME_AND_THRESHOLD.fullmatch(typed)
    return (match[1].strip(), match[2]) if match else (typed.strip(), "")


def column_scores(data: Dataset, typed: str) -> Scores:
    """`typed` is `NAME` or `NAME:THRESHOLD`. No cell of that column may be empty."""
    name, least = name_and_threshold(typed)
    try:
        scores = _as_scores(data, name)
        if not least:
            return scores
        threshold = category_rank(least) if scores.kind == "category" else parse_number(least)
        if scores.is_probability and not 0 <= threshold <= 1:
            raise InputError("it holds probabilities, so its threshold lies between 0 and 1")
    except InputError as error:
        raise InputError(f"Column {name}: {error}.") from None
    return replace(scores, thresholds=np.full(len(scores.values), threshold))


def _as_scores(data: Dataset, name: str) -> Scores:
    """The column's name and cells tell what kind of score it is."""
    cells, key = data.column(name), column_key(name)
    if key in _RESULT_COLUMNS:
        return _of_our_results(data, name, cells)
    halves, nobody = np.full(len(cells), 0.5), np.zeros(len(cells), bool)
    # One stray cell among categories is a slip, and must not change how the others are read.
    if _CATEGORY_COLUMN.search(key) and np.mean([bool(known_category(x)) for x in cells]) > 0.5:
        ranks = np.array([category_rank(cell) for cell in cells])
        return Scores(name, ranks, np.full(len(cells), RECALL), ranks == RECALL, "category")
    calls = [cell if cell == NOT_ASSESSABLE else known_label(cell) for cell in cells]
    if all(calls):
        values = np.array([_CALLS[call] for call in calls], float)
        return Scores(name, values, halves, np.equal(calls, NOT_ASSESSABLE), "number")
    values = np.array([parse_number(cell) for cell in cells])
    if values.min() >= 0 and values.max() <= 1:
        kind = "probability" if (values % 1).any() else "number"
        return Scores(name, values, halves, nobody, kind)
    return Scores(name, values, np.full(len(cells), np.nan), nobody, "number")


def _of_our_results(data: Dataset, name: str, cells: list[str]) -> Scores:
    """Such rows also say their threshold, and whether the mass was assessable."""
    values = np.array([parse_number(cell) for cell in cells])
    if len(models := {each.cell("model") or "" for each in data.examples} - {""}) > 1:
        raise InputError(f"it mixes the models {', '.join(sorted(models))}. Keep one model's rows")
    thresholds = [parse_number(each.cell("threshold") or "0.5") for each in data.examples]
    return Scores(name, values, np.array(thresholds), data.declined)
