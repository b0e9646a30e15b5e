"""The tables of a results folder. Each function gives the names of what it wrote."""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from mammoshape.cohort.journal import Journal
from mammoshape.cohort.layout import (
    IMAGES_FILE,
    MARKS_FILE,
    NAMES_FILE,
    RESULTS_FILE,
    SKIPPED_FILE,
    WORKBOOK,
)
from mammoshape.cohort.pseudonyms import PseudonymKey
from mammoshape.cohort.results_table import ResultsTable
from mammoshape.cohort.settings import copy_name
from mammoshape.exam.view import View
from mammoshape.export.formats import format_of
from mammoshape.io.files import relative_path, write_atomically
from mammoshape.io.tables import Row, columns_of, write_table
from mammoshape.mammogram import as_grey

_IMAGE_COLUMNS = ("image", "patient", "side", "view", "date", "masses", "score", "error", "warning")


def write_images(views: Sequence[View], folder: Path) -> list[str]:
    """Those that a study holds inside itself."""
    copies = {name: view for view in views if view.marks and (name := copy_name(view))}
    for name, view in copies.items():
        import tifffile

        slices = view.pixels if len(view.shape) > 2 else [view.pixels]
        file = io.BytesIO()
        tifffile.imwrite(file, np.stack(list(map(as_grey, slices))), photometric="minisblack")
        write_atomically(folder / name, file.getvalue())
    return list(copies)


def write_marks(table: ResultsTable, journal: Journal, folder: Path) -> list[str]:
    marks = [mark for _, mark in table.marks] + [view.marks[0] for view, _ in table.images]
    with (folder / MARKS_FILE).open("w", encoding="utf-8", newline="") as file:
        file.writelines(f"{journal.entry(mark).view}\n" for mark in marks)
    return [MARKS_FILE]


def write_names(table: ResultsTable, folder: Path) -> list[str]:
    """Whose files are whose, where the name alone does not tell."""
    rows: list[Row] = []
    for mark_id, (first, *_) in table.files.items():
        name = first.partition("/")[2].removesuffix(format_of(Path(first)).suffix)
        if unquote(name) != mark_id:
            rows.append({"id": mark_id, "file_name": name})
    return _write(folder, NAMES_FILE, ["id", "file_name"], rows) if rows else []


def write_searches(
    table: ResultsTable, folder: Path, root: Path, key: PseudonymKey | None
) -> list[str]:
    """`root` is where the tables will lie."""

    def shown(file: Path | None, kind: str) -> str:
        if file is None:
            return ""
        return key.name_file(kind, file) if key else relative_path(file, root)

    rows = [row for _, row in table.images]
    columns = list(dict.fromkeys([*_IMAGE_COLUMNS, *columns_of(rows)]))
    skipped: list[Row] = [
        {
            "file": shown(each.file, "file"),
            "reason": each.reason,
            "same_as": shown(each.same_as, "image"),
        }
        for each in table.skipped
    ]
    names = _write(folder, SKIPPED_FILE, list(skipped[0]), skipped) if skipped else []
    return _write(folder, IMAGES_FILE, columns, rows) + names


def write_results(table: ResultsTable, folder: Path, workbook: bool) -> list[str]:
    names = _write(folder, RESULTS_FILE, table.columns, table)
    if not workbook:
        return names
    from mammoshape.io.spreadsheets import workbook_bytes

    write_atomically(folder / WORKBOOK, workbook_bytes(table.columns, table))
    return [WORKBOOK, *names]


def _write(folder: Path, name: str, columns: Sequence[str], rows: Iterable[Row]) -> list[str]:
    with (folder / name).open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        write_table(file, columns, rows)
    return [name]
