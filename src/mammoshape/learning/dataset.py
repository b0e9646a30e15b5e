"""Labelled masses, and the feature table made of them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mammoshape.errors import InputError
from mammoshape.features import learned
from mammoshape.learning import fingerprints
from mammoshape.mammogram import Array


@dataclass(frozen=True)
class Example:
    """One labelled mass. `file` is its image, and `prints` the fingerprints of its pixels."""

    id: str
    malignant: bool
    row: Mapping[str, float]
    patient: str = ""
    lesion: str = ""
    file: str = ""
    prints: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Dataset:
    """`segmenter` made the outlines, if they are automatic. `notes` says what was left out."""

    examples: tuple[Example, ...]
    columns: tuple[str, ...]
    segmenter: str | None = None
    notes: tuple[str, ...] = ()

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
        named = all(example.patient for example in self.examples)
        return "patient" if named else "image, as not all patients are named"

    @property
    def groups(self) -> Array:
        """Numbers the patients: masses that share a patient, lesion, file or pixels are one."""
        first: dict[tuple[str, str], int] = {}
        links = [(row, row) for row in range(len(self.examples))]
        for row, e in enumerate(self.examples):
            keys = [("patient", e.patient.casefold()), ("file", e.file)]
            keys += [("lesion", "" if e.patient else e.lesion.casefold())]
            keys += [("pixels", fingerprint) for fingerprint in e.prints]
            links += [(row, first.setdefault(key, row)) for key in keys if key[1]]
        ends, size = np.transpose(links), len(self.examples)
        graph = coo_array((np.ones(len(links)), (ends[0], ends[1])), shape=(size, size))
        return connected_components(graph, directed=False)[1]

    def fingerprints(self) -> list[set[str]]:
        return [fingerprints.of_row(e.row, self.columns) | e.prints for e in self.examples]

    def subset(self, kept: Array) -> "Dataset":
        return replace(
            self, examples=tuple(self.examples[i] for i in np.arange(len(self.examples))[kept])
        )

    def with_note(self, note: str) -> "Dataset":
        return replace(self, notes=(*self.notes, note))

    def unseen(self, known: Collection[str] = ()) -> "Dataset":
        """Without the patients that a model, or the network behind these columns, learnt from."""
        known = set(known)
        if any(feature.name in self.columns for feature in learned.FEATURES):
            known.update(learned.bundled_network()[1].fingerprints)
        groups = self.groups
        seen = np.unique(groups[[not known.isdisjoint(prints) for prints in self.fingerprints()]])
        kept = ~np.isin(groups, seen)
        why = "were in the training data of the model or of the network behind its features"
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
