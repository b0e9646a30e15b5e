"""Analysing a cohort into a results folder."""

import contextlib
import functools
import hashlib
import io
import itertools
import json
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from mammoshape.cohort.batches import Failure, Progress, run_marks
from mammoshape.cohort.finished import FinishedRun, read_run
from mammoshape.cohort.journal import Entry, Journal, entry_key, open_journal
from mammoshape.cohort.publishing import publish
from mammoshape.cohort.results_table import ResultsTable
from mammoshape.cohort.run_record import MARKS_FILE, RESULTS_FILE, RUN_FILE, RunRecord
from mammoshape.cohort.settings import Settings, copy_name
from mammoshape.cohort.sources import Source
from mammoshape.errors import InputError
from mammoshape.exam.saved import SavedModel
from mammoshape.exam.view import Marked, View, marks_in
from mammoshape.io.file_names import FileNames
from mammoshape.io.files import OutputFolder, references, relative_path, write_atomically
from mammoshape.io.locks import Lock
from mammoshape.io.tables import Row, table_bytes, write_table
from mammoshape.mammogram import as_grey

UNFINISHED = "unfinished-mammoshape-run"
_WORKBOOK, _NAMES_FILE = "results.xlsx", "file-names.csv"


@contextlib.contextmanager
def analyzed(
    source: Source,
    settings: Settings,
    out: OutputFolder | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Iterator[ResultsTable]:
    """Analyse every mark. Given a folder, resume there, and fill it once all is done."""
    marks = marks_in(source.views)
    file_names = FileNames(mark.id for _, mark in marks if settings.exports)
    files = {mark.id: list(settings.files_of(mark, file_names).values()) for _, mark in marks}
    if out:
        tables = RESULTS_FILE, _WORKBOOK, _NAMES_FILE, RUN_FILE, MARKS_FILE
        out.prepare(itertools.chain(tables, *files.values()), source.files())
    elif settings.exports:
        raise InputError("Saving masks and exports needs an output folder.")

    with contextlib.ExitStack() as stack:
        if out:
            root = out.root.absolute()
            staging = stack.enter_context(_staging(root, source, settings))
            journal = stack.enter_context(open_journal(staging))
        else:  # nothing is written, so this works on a read-only file system too
            root = staging = Path()
            journal = Journal(stack.enter_context(contextlib.closing(sqlite3.connect(":memory:"))))
        keys = {mark.id: entry_key(view, mark) for view, mark in marks}
        todo = [
            (view, mark)
            for view, mark in marks
            if not _is_done(journal.finished(mark, keys[mark.id]), files[mark.id], staging)
        ]
        journal.forget(mark for _, mark in todo)
        work = functools.partial(settings.apply, root, file_names)
        for position, outcome in run_marks(todo, work, jobs, scheduler, progress):
            view, mark = todo[position]
            if isinstance(outcome, Failure):  # with no key, so that resuming tries it again
                journal.add(mark, b"", settings.failed(root, view, mark, outcome.reason))
                continue
            for name, content in outcome[1].items():
                write_atomically(staging / name, content)
            journal.add(mark, keys[mark.id], outcome[0])

        table = ResultsTable(
            marks, settings, journal, root if out else None, len(marks) - len(todo)
        )
        if out:
            names = [*table.files, *_write_images(source.views, staging), MARKS_FILE]
            with (staging / MARKS_FILE).open("w", encoding="utf-8", newline="") as file:
                file.writelines(f"{journal.entry(mark).view}\n" for _, mark in marks)
            names += _write_names(marks, file_names, staging) if table.files else []
            names += _write_tables(table, staging, "xlsx" in settings.exports)
            write_atomically(staging / RUN_FILE, _record(source, settings, root, names))
            publish(staging, [*names, RUN_FILE], out, source.files())
        yield table


@contextlib.contextmanager
def _staging(root: Path, source: Source, settings: Settings) -> Iterator[Path]:
    """Each command has a folder of its own, so that none ends another's progress."""
    unfinished = root / UNFINISHED
    unfinished.mkdir(exist_ok=True)
    lock = Lock(
        unfinished / "lock", f"Another run is using {root}. Wait for it, or choose another folder."
    )
    command = settings.record(), source.path and relative_path(source.path, root)
    staging = unfinished / hashlib.sha256(json.dumps(command).encode()).hexdigest()[:12]
    try:
        yield staging
        shutil.rmtree(staging)
    finally:
        lock.release()
        with contextlib.suppress(OSError):  # it is not empty
            unfinished.rmdir()


def _is_done(entry: Entry | None, files: list[str], staging: Path) -> bool:
    """A new row with nearly the same id changes the names of a finished row's files."""
    return entry is not None and all(
        name in files and (staging / name).exists() for name in entry.files
    )


def _record(source: Source, settings: Settings, root: Path, files: list[str]) -> bytes:
    fields, model = settings.record(), settings.pipeline.model
    fields["sha256"]["manifest"] = source.sha256
    if source.search:
        fields["settings"]["search"] = source.search
    near, absolute = references(source.path, root) if source.path else (None, None)
    saved = SavedModel.of(model, root) if model else None
    record = RunRecord(
        **fields, manifest=near, manifest_absolute=absolute, model=saved, files=files
    )
    return record.model_dump_json(indent=1).encode()


def _write_images(views: Sequence[View], folder: Path) -> list[str]:
    """Those that a study holds inside itself."""
    copies = {name: view for view in views if view.marks and (name := copy_name(view))}
    for name, view in copies.items():
        import tifffile

        slices = view.pixels if len(view.shape) > 2 else [view.pixels]
        file = io.BytesIO()
        tifffile.imwrite(file, np.stack(list(map(as_grey, slices))), photometric="minisblack")
        write_atomically(folder / name, file.getvalue())
    return list(copies)


def _write_names(marks: Sequence[Marked], names: FileNames, folder: Path) -> list[str]:
    """Whose files are whose, where the name alone does not tell."""
    rows: list[Row] = [
        {"id": mark.id, "file_name": names[mark.id]}
        for _, mark in marks
        if unquote(names[mark.id]) != mark.id
    ]
    if not rows:
        return []
    write_atomically(folder / _NAMES_FILE, table_bytes(["id", "file_name"], rows))
    return [_NAMES_FILE]


def _write_tables(table: ResultsTable, folder: Path, workbook: bool) -> list[str]:
    with (folder / RESULTS_FILE).open("w", encoding="utf-8", newline="") as file:
        write_table(file, table.columns, table)
    if not workbook:
        return [RESULTS_FILE]
    from mammoshape.io.spreadsheets import workbook_bytes

    write_atomically(folder / _WORKBOOK, workbook_bytes(table.columns, table))
    return [_WORKBOOK, RESULTS_FILE]


def run_in(
    folder: Path, source: Source, settings: Settings, jobs: int | None, progress: Progress | None
) -> FinishedRun:
    with analyzed(source, settings, OutputFolder(folder), jobs=jobs, progress=progress):
        return read_run(folder)
