"""Labelled masses, and the feature table made of them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mammoshape import fingerprints
from mammoshape.errors import InputError
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import Marked, View
from mammoshape.features import FeatureRow, learned
from mammoshape.mammogram import Array

# Fewer values than this could be shared by two patients, so they identify nothing.
_MIN_FRACTIONS = 3
_MODEL = "the model or of the network behind its features"


@dataclass(frozen=True)
class Example:
    """A labelled mark with its features, which know their outline's origin and their image."""

    view: View
    mark: Mark
    row: FeatureRow

    @property
    def malignant(self) -> bool:
        return self.mark.best_label == "malignant"


@dataclass(frozen=True)
class Dataset:
    """`notes` says what was left out."""

    examples: tuple[Example, ...]
    columns: tuple[str, ...]
    notes: tuple[str, ...] = ()

    @property
    def marks(self) -> list[Marked]:
        return [(example.view, example.mark) for example in self.examples]

    @property
    def knows_images(self) -> bool:
        return all(example.row.fingerprints for example in self.examples)

    @property
    def values(self) -> Array:
        """Rounded to float32, the precision of a model file."""
        rows = [[e.row.get(name, np.nan) for name in self.columns] for e in self.examples]
        values = np.array(rows, np.float32).reshape(len(rows), len(self.columns))
        return np.where(np.isfinite(values), values, np.nan).astype(float)

    @property
    def malignant(self) -> Array:
        return np.array([example.malignant for example in self.examples], bool)

    @property
    def grouped_by(self) -> str:
        named = all(example.view.person for example in self.examples)
        return "patient" if named else "image, as not all patients are named"

    @property
    def groups(self) -> Array:
        """Numbers the patients: masses that share a patient, lesion, file or pixels are one."""
        first: dict[tuple[str, object], int] = {}
        links = [(row, row) for row in range(len(self.examples))]
        for row, e in enumerate(self.examples):
            file = e.view.file or (e.mark.mask and e.mark.mask.path) or e.view.id
            keys: list[tuple[str, object]] = [("patient", e.view.person), ("file", file)]
            keys += [("pixels", fingerprint) for fingerprint in e.row.fingerprints]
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

    def fingerprints(self) -> list[set[str]]:
        return [row_fingerprints(e.row, self.columns) | e.row.fingerprints for e in self.examples]

    def subset(self, kept: Array) -> "Dataset":
        return replace(
            self, examples=tuple(self.examples[i] for i in np.arange(len(self.examples))[kept])
        )

    def with_note(self, note: str) -> "Dataset":
        return replace(self, notes=(*self.notes, note))

    def unseen(self, known: Collection[str] = (), whose: str = _MODEL) -> "Dataset":
        """Without the patients that a model, or the network behind these columns, learnt from."""
        known = set(known)
        if any(feature.name in self.columns for feature in learned.FEATURES):
            known.update(learned.bundled_network()[1].fingerprints)
        groups = self.groups
        seen = np.unique(groups[[not known.isdisjoint(prints) for prints in self.fingerprints()]])
        kept = ~np.isin(groups, seen)
        why = f"were in the training data of {whose}"
        if not kept.any():
            raise InputError(f"All these patients {why}, so figures on them would be too good.")
        note = f"Left out {len(seen)} patients ({np.sum(~kept)} masses) who {why}."
        return self.subset(kept).with_note(note) if len(seen) else self

    def without_empty_columns(self) -> "Dataset":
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
    """One for these columns and one for the network's, rounded as a saved table may round them."""
    values = np.array([row.get(name, np.nan) for name in sorted(columns)])
    prints = set()
    if np.count_nonzero(values % 1 > 0) >= _MIN_FRACTIONS:
        prints.add(fingerprints.digest(np.array([f"{value:.4g}" for value in values], "S12")))
    outputs = np.array([row.get(feature.name, np.nan) for feature in learned.FEATURES])
    if not np.isnan(outputs).any():
        prints.add(fingerprints.digest(np.round(outputs * 100).astype("<i4")))
    return prints
