"""One side of a comparison of readers: its masses by image, and what it says of each."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from mammoshape.cohort.finished import read_run
from mammoshape.cohort.layout import MANIFEST, is_review, results_folder
from mammoshape.cohort.sources import read_source
from mammoshape.diagnosis import NOT_ASSESSABLE
from mammoshape.exam.manifest import is_unsure
from mammoshape.exam.mark import CATEGORIES, MARGINS, SHAPES, Mark
from mammoshape.exam.view import View
from mammoshape.io.cells import known_label
from mammoshape.io.tables import Row, column_key, is_missing

WORDS = {
    "shape": SHAPES,
    "margin": MARGINS,
    "category": CATEGORIES,
    "call": ("benign", "malignant"),
}
# The first of these columns that a source has is the one that counts.
_COLUMNS = {
    "shape": ("reader_shape", "birads_shape", "mass_shape", "shape"),
    "margin": ("reader_margin", "birads_margin", "mass_margins", "margin"),
    "category": ("reader_category", "birads_category", "birads_assessment", "birads", "bi_rads"),
    "call": ("reader_label", "label"),
}
_COLUMNS["category"] += ("category", "assessment")
_OF_A_READER = {names[0] for names in _COLUMNS.values()}
_OF_THE_TOOL = {"shape": "birads5_shape", "margin": "birads5_margin", "call": "prediction"}
# By the first word, as BI-RADS's fifth edition has them.
_SYNONYMS = {"lobulated": "oval", "lobular": "oval", "micro": "microlobulated"}
_SYNONYMS |= {"ill": "indistinct", "well": "circumscribed"}
_ROMAN = {"I": "1", "II": "2", "III": "3", "IV": "4", "V": "5", "VI": "6"}


@dataclass(frozen=True)
class Party:
    """`views` include images on which they found nothing. `words` are by mark id, then by kind.

    `unknown` counts by kind the cells that are no word of ours. Where its `calls_are_labels`, they
    may as well be pathology.
    """

    name: str
    views: list[View]
    words: dict[str, dict[str, str]]
    unknown: Counter[str]
    notes: list[str]
    calls_are_labels: bool


def read_party(path: Path, name: str) -> Party:
    """A run's results speak with the model's words, whatever their manifest said."""
    if path.name == MANIFEST and is_review(path.parent):
        path = path.parent  # which also knows the images without a mass
    source = read_source(path, allow_unmarked=True)
    views = [replace(x, marks=tuple(m for m in x.masses if not is_unsure(m))) for x in source.views]
    marks = [mark for view in views for mark in view.marks]
    if folder := results_folder(path):
        run = read_run(folder)
        views += [view for view, row in run.searched if not (view.marks or row.get("error"))]
        rows, columns = run.rows, _OF_THE_TOOL
    else:
        rows = {mark.id: _cells(mark) for mark in marks}
        present = set[str]().union(*rows.values())
        columns = {
            kind: next((x for x in names if x in present), "") for kind, names in _COLUMNS.items()
        }
        if is_review(path):  # its pathology is the cohort's, and nothing that its reader said
            columns = {kind: names[0] for kind, names in _COLUMNS.items()}
        elif present >= {"prediction", "p_malignant"} and not present & _OF_A_READER:
            columns = _OF_THE_TOOL  # a run's table, away from its folder
    words: dict[str, dict[str, str]] = {mark.id: {} for mark in marks}
    strange = []
    for mark, (kind, column) in itertools.product(marks, columns.items()):
        text = str(rows[mark.id].get(column, "")).strip()
        if word := _word(kind, text):
            words[mark.id][kind] = word
        elif not (is_missing(text) or text == NOT_ASSESSABLE):
            strange.append((kind, text))
    notes = [f"In {name}, '{text}' is no known {kind}." for kind, text in dict.fromkeys(strange)]
    unknown = Counter(kind for kind, _ in strange)
    return Party(name, views, words, unknown, [*source.notes, *notes], columns["call"] == "label")


def _cells(mark: Mark) -> Row:
    said = {f"reader_{kind}": word for kind, word in vars(mark.opinion).items()}
    cells = {column_key(name): cell for name, cell in mark.cells.items()}
    both = (*cells.items(), *said.items(), ("reader_label", mark.reader_label))
    return {name: cell for name, cell in both if cell}


def _word(kind: str, text: str) -> str:
    """Of several words in a cell, such as `ILL_DEFINED-SPICULATED`, the first counts."""
    if kind == "call":
        word = known_label(text)
    elif kind == "category":
        word = re.sub(r"(?i)bi-?rads|\s|[.,]0$", "", text).upper()
        word = re.sub(r"^[IV]+", lambda roman: _ROMAN.get(roman[0], roman[0]), word)
    else:
        word = column_key(text).split("_")[0]
    word = _SYNONYMS.get(word, word)
    return word if word in WORDS[kind] else ""
