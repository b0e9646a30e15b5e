"""Pseudonyms for a run's ids and paths, and the key to them, which lies beside its folder."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mammoshape.errors import InputError, writing
from mammoshape.exam.lesions import LINK
from mammoshape.exam.mark import Mark
from mammoshape.exam.rows import image_cells
from mammoshape.exam.view import View
from mammoshape.io.files import relative_path, write_atomically
from mammoshape.io.tables import read_table, table_bytes

_COLUMNS = ("pseudonym", "original")
_PATHS = ("image", "file")


def key_file(results: Path) -> Path:
    results = results.resolve()
    return results.parent / f"{results.name}-key.csv"


class PseudonymKey:
    """Pseudonyms, such as `patient-0001`, and what they stand for. None is ever reused."""

    def __init__(self, results: Path) -> None:
        self.path = key_file(results)
        self._originals: dict[str, str] = {}
        self._pseudonyms: dict[tuple[str, str], str] = {}
        self._counts = Counter[str]()
        if self.path.exists():
            table = read_table(self.path, set(_COLUMNS).issubset, "It is no key to pseudonyms.")
            for row in table.records():
                self._add(row["pseudonym"], row["original"])

    def name(self, kind: str, original: str) -> str:
        while (kind, original) not in self._pseudonyms:
            self._counts[kind] += 1
            if (pseudonym := f"{kind}-{self._counts[kind]:04}") not in self._originals:
                self._add(pseudonym, original)
        return self._pseudonyms[kind, original]

    def name_file(self, kind: str, file: Path) -> str:
        return self.name(kind, relative_path(file, self.path.parent))

    def file(self, pseudonym: str) -> Path | None:
        original = self._originals.get(pseudonym)
        return Path(os.path.normpath(self.path.parent / original)) if original else None

    def take_over(self, other: PseudonymKey) -> None:
        """Add another key's entries, to analyse results that have pseudonyms already."""
        for pseudonym, original in list(other._originals.items()):
            if pseudonym.startswith(_PATHS):
                original = relative_path(other.path.parent / original, self.path.parent)
            if self._originals.get(pseudonym, original) != original:
                raise InputError(f"{self.path} is another cohort's key. Choose another folder.")
            self._add(pseudonym, original)

    def save(self) -> None:
        rows = (dict(zip(_COLUMNS, pair, strict=True)) for pair in self._originals.items())
        with writing(self.path):
            write_atomically(self.path, table_bytes(_COLUMNS, rows), private=True)

    def _add(self, pseudonym: str, original: str) -> None:
        self._originals[pseudonym] = original
        self._pseudonyms[pseudonym.rpartition("-")[0], original] = pseudonym


def disguised(views: Sequence[View], key: PseudonymKey) -> list[View]:
    """The views under pseudonyms. Of a manifest's cells, only those stay that hold no name."""
    spelling: dict[str, str] = {}

    def disguise(view: View) -> View:
        patient = spelling.setdefault(view.person, view.patient or view.tagged_patient)
        alias = key.name_file("image", view.file) if view.file else key.name("view", view.name)
        hidden = replace(
            view,
            name=alias,
            alias=alias,
            patient=key.name("patient", patient) if view.person else "",
            tagged_patient="",
            visit=view.visit and key.name("visit", view.visit),
        )
        cells = image_cells(hidden)
        return replace(hidden, marks=tuple(_mark(m, view, alias, cells, key) for m in view.marks))

    return list(map(disguise, views))


def _mark(mark: Mark, view: View, alias: str, cells: dict[str, str], key: PseudonymKey) -> Mark:
    kind = LINK.rstrip("-") if mark.lesion.startswith(LINK) else "lesion"
    is_alone = mark.is_search and mark.frame is None and mark.id == view.name
    return replace(
        mark,
        id=alias if is_alone else key.name("row", mark.id),
        lesion=mark.lesion and key.name(kind, f"{view.person} {mark.lesion.casefold()}".strip()),
        cells=cells,
    )
