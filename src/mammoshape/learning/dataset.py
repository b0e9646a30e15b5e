"""Labelled masses, and the feature table made of them."""

import functools
import math
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mammoshape import fingerprints
from mammoshape.errors import InputError
from mammoshape.exam.mark import Mark
from mammoshape.exam.rows import image_cells, mark_columns
from mammoshape.exam.view import Marked, View
from mammoshape.features import FeatureRow, learned
from mammoshape.features.catalogue import has_texture, needs_the_network
from mammoshape.finding import Finding
from mammoshape.io.tables import column_key, is_missing
from mammoshape.mammogram import Array
from mammoshape.modelfile import bundled_network
from mammoshape.texture_settings import USUAL, TextureSettings

# A row identifies its mass if it has this many fractional values, or this many digits in them.
# With less, two patients could have the same row.
_MIN_FRACTIONS, _MIN_DIGITS = 3, 9
_MIN_DISTINCT_SHARE = 0.9  # rows for each patient; fewer means that the values are categories
SIZE = "max_diameter_mm"
_THE_MODEL = "the model or of the network behind its features"


@dataclass(frozen=True)
class Example:
    """A labelled mark with its features, which know their outline's origin and their image.

    `nudged` has the same features on a slightly different outline, if those were asked for.
    """

    view: View
    mark: Mark
    row: FeatureRow
    nudged: FeatureRow | None = None

    @classmethod
    def of_finding(cls, view: View, mark: Mark, finding: Finding) -> Self:
        """It holds neither pixels nor outline, so that a large cohort fits in memory."""
        mark = replace(mark, prompt=finding.box, mass=None, stored=None)
        return cls(replace(view, pixels=None, marks=()), mark, finding.features)

    def cell(self, key: str) -> str | None:
        """Its text in a column of its source or of our results, or None without that column."""
        if key in self._cells:
            return self._cells[key]
        if key == "outline_origin" and self.row.origin:
            return str(self.row.origin)
        if (value := self.row.get(key)) is None:
            return None
        return "" if isinstance(value, float) and math.isnan(value) else str(value)

    @functools.cached_property
    def _cells(self) -> dict[str, str]:
        """By column key. Its source's first cell for a key counts, before what else is known."""
        known = image_cells(self.view) | mark_columns(self.view, self.mark)
        cells = {name: str(value) for name, value in known.items()}
        for name, text in reversed(list(self.mark.cells.items())):
            cells[column_key(name)] = "" if is_missing(text) else text
        return cells

    @property
    def malignant(self) -> bool:
        return self.mark.best_label == "malignant"

    @property
    def declined(self) -> bool:
        """Whether it is not assessable, whatever the model."""
        return any(doubt.blocks for doubt in self.row.doubts)


@dataclass(frozen=True)
class Dataset:
    """Labelled masses, and the names of the features that count.

    `left_out` counts, by the reason, the source's masses that are not here. `notes` are for the
    user, and may name those masses.
    """

    examples: tuple[Example, ...]
    columns: tuple[str, ...]
    notes: tuple[str, ...] = ()
    left_out: tuple[tuple[str, int], ...] = ()

    @property
    def marks(self) -> list[Marked]:
        return [(example.view, example.mark) for example in self.examples]

    @property
    def knows_images(self) -> bool:
        return all(example.row.fingerprints for example in self.examples)

    @property
    def texture(self) -> TextureSettings | None:
        """The settings of its texture columns, if it has any."""
        if not has_texture(self.columns):
            return None
        if len(found := {example.row.texture or USUAL for example in self.examples}) > 1:
            raise InputError("These masses have different texture settings. Measure them alike.")
        return found.pop()

    @functools.cached_property
    def values(self) -> Array:
        return self.table_of([example.row for example in self.examples])

    def table_of(self, rows: Sequence[Mapping[str, float]]) -> Array:
        """Rounded to float32, the precision of a model file."""
        cells = [[row.get(name, np.nan) for name in self.columns] for row in rows]
        values = np.array(cells, np.float32).reshape(len(rows), len(self.columns))
        return np.where(np.isfinite(values), values, np.nan).astype(float)

    def column(self, name: str) -> list[str]:
        """Any column of the source, by the name that the user typed."""
        cells = [example.cell(column_key(name)) for example in self.examples]
        if all(cell is None for cell in cells):
            raise InputError(f"These masses have no column '{name}'.")
        return [cell or "" for cell in cells]

    def categories(self, name: str) -> list[str]:
        """A column, with one spelling for cells that differ only in case, spaces or a final dot."""
        spelling: dict[str, str] = {}
        cells = (" ".join(unicodedata.normalize("NFKC", x).split()) for x in self.column(name))
        return [spelling.setdefault(re.sub(r"\.0?$", "", x.casefold()), x) for x in cells]

    @property
    def declined(self) -> Array:
        return np.array([example.declined for example in self.examples], bool)

    @functools.cached_property
    def malignant(self) -> Array:
        return np.array([example.malignant for example in self.examples], bool)

    @property
    def grouped_by(self) -> str:
        named = all(example.view.person for example in self.examples)
        return "patient" if named else "image, as not all patients are named"

    @functools.cached_property
    def groups(self) -> Array:
        """Each mass's patient as a number, for folds and intervals.

        Masses that share a patient, a lesion, a file or pixels get one number, even indirectly.
        So do equal rows of a table that names none of these.
        """
        first: dict[tuple[str, object], int] = {}
        links = [(row, row) for row in range(len(self.examples))]
        for row, e in enumerate(self.examples):
            file = e.view.file or (e.mark.mask and e.mark.mask.path) or e.view.id
            keys: list[tuple[str, object]] = [("patient", e.view.person), ("file", file)]
            keys += [("pixels", fingerprint) for fingerprint in e.row.fingerprints]
            if not (e.view.person or e.row.fingerprints):  # a row that was pasted twice
                keys += [("values", x) for x in _exact_fingerprints(e.row, self.columns)]
            links += [(row, first.setdefault(key, row)) for key in keys if key[1]]
        links += [(rows[0], row) for rows in self._maybe_one_lesion() for row in rows]
        ends, size = np.transpose(links), len(self.examples)
        graph = coo_array((np.ones(len(links)), (ends[0], ends[1])), shape=(size, size))
        return connected_components(graph, directed=False)[1]

    def _maybe_one_lesion(self) -> list[list[int]]:
        """Masses with one lesion name stay together, unless they are of two known patients."""
        marks = self.marks
        by_name: dict[str, list[int]] = {}
        for row, (_, mark) in enumerate(marks):
            if mark.lesion:
                by_name.setdefault(mark.lesion.casefold(), []).append(row)
        groups = []
        for rows in by_name.values():
            patients = {marks[row][0].person for row in rows} - {""}
            groups.append([row for row in rows if len(patients) < 2 or not marks[row][0].person])
        return groups

    def fingerprints(self, columns: Sequence[str] | None = None) -> list[set[str]]:
        """For each mass, the hashes by which a model with these columns knows it again."""
        columns = self.columns if columns is None else columns
        prints = [row_fingerprints(e.row, columns) | e.row.fingerprints for e in self.examples]
        if all(prints):
            return prints
        # Rows with few values and no image are known by their whole table, and by their exact
        # values unless those are categories that strangers share.
        rows = sorted(_rounded(e.row, columns).tolist() for e in self.examples)
        whole = {fingerprints.digest(np.array(rows, "S12"))}
        exact = [_exact_fingerprints(e.row, columns) for e in self.examples]
        patients = np.unique(self.groups[[bool(own) for own in exact]])
        if len(set().union(*exact)) < _MIN_DISTINCT_SHARE * len(patients):
            return [own or whole for own in prints]
        return [own or whole | more for own, more in zip(prints, exact, strict=True)]

    def subset(self, kept: Array) -> Dataset:
        return replace(
            self, examples=tuple(self.examples[i] for i in np.arange(len(self.examples))[kept])
        )

    def without(self, rows: Array, reason: str, note: str) -> Dataset:
        if not rows.any():
            return self
        left_out = (*self.left_out, (reason, int(rows.sum())))
        return replace(self.subset(~rows), left_out=left_out).with_note(note)

    def with_note(self, note: str) -> Dataset:
        return replace(self, notes=(*self.notes, note))

    def seen(self, known: Collection[str] = (), columns: Sequence[str] | None = None) -> Array:
        """Marks all masses of the patients who have one of the `known` fingerprints.

        If a column comes from the bundled network, the patients that it learnt from count too.
        """
        known = set(known)
        if needs_the_network(self.columns if columns is None else columns):
            known.update(bundled_network("network").card.fingerprints)
        is_known = [not known.isdisjoint(prints) for prints in self.fingerprints(columns)]
        return np.isin(self.groups, self.groups[is_known])

    def unseen(self, known: Collection[str] = (), whose: str = _THE_MODEL) -> Dataset:
        """Without the patients who have one of the `known` fingerprints."""
        return self.without_seen(self.seen(known), whose)

    def without_seen(self, seen: Array, whose: str = _THE_MODEL) -> Dataset:
        why = f"were in the training data of {whose}"
        if seen.all():
            raise InputError(f"All these patients {why}, so figures on them would be too good.")
        patients = len(np.unique(self.groups[seen]))
        note = f"Left out {patients} patients ({seen.sum()} masses) who {why}."
        return self.without(seen, f"patient in the training data of {whose}", note)

    def without_empty_columns(self) -> Dataset:
        by_column = zip(self.columns, self.values.T, strict=True)
        empty = [name for name, values in by_column if np.isnan(values).all()]
        reason = "They may need a spacing or an image."
        if len(empty) == len(self.columns):
            raise InputError(f"No mass has a value for any of these features. {reason}")
        data = replace(self, columns=tuple(name for name in self.columns if name not in empty))
        if empty:
            data = data.with_note(f"Left out {', '.join(empty)}: no mass has a value. {reason}")
        if gaps := np.isnan(data.values).any(axis=1).sum():
            data = data.with_note(f"{gaps} masses lack some values, which count as the median.")
        return data


def row_fingerprints(row: Mapping[str, float], columns: Sequence[str]) -> set[str]:
    """A hash of these columns if they identify the mass, and one of the network's outputs."""
    prints = set()
    if len(_fractions(row, columns)) >= _MIN_FRACTIONS:
        prints.add(fingerprints.digest(_rounded(row, columns)))
    outputs = [row.get(feature.name, math.nan) for feature in learned.FEATURES]
    if not any(map(math.isnan, outputs)):
        prints.add(fingerprints.digest(np.round(np.array(outputs) * 100).astype("<i4")))
    return prints


def _exact_fingerprints(row: Mapping[str, float], columns: Sequence[str]) -> set[str]:
    """A hash of the values with little rounding, if they have enough digits to identify a mass."""
    digits = sum(len(Decimal(str(value)).as_tuple().digits) for value in _fractions(row, columns))
    if digits < _MIN_DIGITS:
        return set()
    return {fingerprints.digest(_rounded(row, columns, _MIN_DIGITS))}


def _fractions(row: Mapping[str, float], columns: Sequence[str]) -> list[float]:
    return [row[name] for name in columns if row.get(name, math.nan) % 1 > 0]


def _rounded(row: Mapping[str, float], columns: Sequence[str], digits: int = 4) -> Array:
    """As text, with no more digits than a saved table keeps. Models store hashes of these bytes."""
    cells = [f"{row.get(name, math.nan):.{digits}g}" for name in sorted(columns)]
    return np.array(cells, f"S{digits + 8}")
