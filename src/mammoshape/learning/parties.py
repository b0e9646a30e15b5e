"""One side of a comparison of readers: its masses by image, and what it says of each."""

import itertools
from collections import Counter
from collections.abc import Iterable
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
from mammoshape.learning.categories import known_category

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
    "category": (
        *("reader_category", "birads_category", "birads_assessment"),
        *("birads", "bi_rads", "category", "assessment"),
    ),
    "call": ("reader_label", "label"),
}
_OF_A_READER = {kind: names[0] for kind, names in _COLUMNS.items()}
_OF_THE_TOOL = {"shape": "birads5_shape", "margin": "birads5_margin", "call": "prediction"}
# The first word of an older or looser term, and the word of BI-RADS's fifth edition for it.
_SYNONYMS = {
    "lobulated": "oval",
    "lobular": "oval",
    "micro": "microlobulated",
    "ill": "indistinct",
    "well": "circumscribed",
}


@dataclass(frozen=True)
class Party:
    """A reader, or a run. Its `views` include the images on which it found nothing.

    `words` holds, by mark id and then by a kind in `WORDS`, what it said. `unknown` counts by kind
    the cells that are none of those words. `calls_are_labels` is true where its calls come from a
    `label` column, which may hold pathology and not an opinion.
    """

    name: str
    views: list[View]
    words: dict[str, dict[str, str]]
    unknown: Counter[str]
    notes: list[str]
    calls_are_labels: bool


def read_party(path: Path, name: str) -> Party:
    """The words of a run's results are the model's, whatever its manifest said."""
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
        # A review's other columns are the cohort's, and nothing that its reader said.
        columns = _OF_A_READER if is_review(path) else _columns_among(rows.values())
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


def _columns_among(rows: Iterable[Row]) -> dict[str, str]:
    """For each kind of word, the column that holds it."""
    present = set[str]().union(*rows)
    if present >= {"prediction", "p_malignant"} and present.isdisjoint(_OF_A_READER.values()):
        return _OF_THE_TOOL  # a run's table, away from its folder
    return {kind: next((x for x in names if x in present), "") for kind, names in _COLUMNS.items()}


def _cells(mark: Mark) -> Row:
    said = {f"reader_{kind}": word for kind, word in vars(mark.opinion).items()}
    cells = {column_key(name): cell for name, cell in mark.cells.items()}
    both = (*cells.items(), *said.items(), ("reader_label", mark.reader_label))
    return {name: cell for name, cell in both if cell}


def _word(kind: str, text: str) -> str:
    """Of several words in a cell, such as `ILL_DEFINED-SPICULATED`, the first counts."""
    if kind == "call":
        return known_label(text)
    if kind == "category":
        return known_category(text)
    word = column_key(text).split("_")[0]
    word = _SYNONYMS.get(word, word)
    return word if word in WORDS[kind] else ""
