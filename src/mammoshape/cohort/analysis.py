"""Analysing a cohort into a results folder."""

import contextlib
import functools
import hashlib
import itertools
import json
import shutil
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mammoshape.cohort import run_files
from mammoshape.cohort.batches import Failure, Progress, run_marks
from mammoshape.cohort.confirmed import ConfirmedLinks
from mammoshape.cohort.finished import FinishedRun, read_run
from mammoshape.cohort.folder import why_skipped
from mammoshape.cohort.gathering import Gathered, gather
from mammoshape.cohort.journal import Entry, Journal, entry_key, open_journal
from mammoshape.cohort.layout import (
    IMAGES_FILE,
    MARKS_FILE,
    NAMES_FILE,
    RESULTS_FILE,
    RUN_FILE,
    SKIPPED_FILE,
    UNFINISHED,
    WORKBOOK,
    results_folder,
)
from mammoshape.cohort.pseudonyms import Key, disguised
from mammoshape.cohort.publishing import publish
from mammoshape.cohort.results_table import ResultsTable
from mammoshape.cohort.run_record import RunRecord, read_record
from mammoshape.cohort.searching import Search
from mammoshape.cohort.settings import Settings
from mammoshape.cohort.sources import Source
from mammoshape.errors import InputError
from mammoshape.exam.mark import Mark
from mammoshape.exam.saved import SavedModel
from mammoshape.exam.view import View, marks_in
from mammoshape.io.file_names import FileNames
from mammoshape.io.files import OutputFolder, references, relative_path, write_atomically
from mammoshape.io.locks import Lock

_TABLES = RESULTS_FILE, WORKBOOK, NAMES_FILE, RUN_FILE, MARKS_FILE
_COPY_IDENTIFIERS = {"seg", "sr", "html"}


@contextlib.contextmanager
def analyzed(
    source: Source,
    settings: Settings,
    out: OutputFolder | None = None,
    *,
    search: Search | None = None,
    pseudonyms: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Iterator[ResultsTable]:
    """Analyse every mark. Given a folder, resume there, and fill it once all is done."""
    search = (search or Search.named("auto", None)) if source.has_searches else None
    key = _key(source, settings, out) if pseudonyms or (source.key and out) else None
    if out and results_folder(out.root):
        _check_earlier_run(out.root, key is not None)
    views = disguised(source.views, key) if key and not source.key else source.views
    marks = marks_in(views)
    names = FileNames(mark.id for _, mark in marks if settings.exports)
    if out:
        inputs = source.files()
        files = (settings.files_of(names[m.id]).values() for _, m in marks if not m.is_search)
        tables = *_TABLES, *((IMAGES_FILE, SKIPPED_FILE) if search else ())
        out.prepare(itertools.chain(tables, *files), inputs)
    elif settings.exports:
        raise InputError("Saving masks and exports needs an output folder.")
    record = settings.record()
    record["settings"] |= {"search": search.record()} if search else {}
    record["settings"] |= {"pseudonyms": True} if key else {}

    with contextlib.ExitStack() as stack:
        if out:
            root = out.root.absolute()
            staging = stack.enter_context(_staging(root, source, record))
            journal = stack.enter_context(open_journal(staging))
        else:  # nothing is written, so this works on a read-only file system too
            root = staging = Path()
            journal = Journal(stack.enter_context(contextlib.closing(sqlite3.connect(":memory:"))))
        if key:
            key.save()
        keys = {mark.id: entry_key(view, mark, names[mark.id]) for view, mark in marks}
        todo = [(v, m) for v, m in marks if not _is_done(journal.finished(m, keys[m.id]), staging)]
        journal.forget(mark for _, mark in todo)
        work = functools.partial(_apply, settings, search, root, names)
        for position, outcome in run_marks(todo, work, jobs, scheduler, progress):
            view, mark = todo[position]
            if isinstance(outcome, Failure):  # with no key, so that resuming tries it again
                journal.add(mark, b"", _failed(settings, root, view, mark, outcome, key))
                continue
            for name, content in outcome[1].items():
                write_atomically(staging / name, content)
            journal.add(mark, keys[mark.id], outcome[0])

        gathered, folder = Gathered(marks), root if out or search else None
        links = ConfirmedLinks(root if out else None)
        if search:
            gathered = gather(marks, journal, search.cutoff, root, links)
        gathered.skipped[:0] = source.skipped
        if search and not (gathered.marks or gathered.images):
            raise InputError(f"{source.path} holds no mammogram. {why_skipped(gathered.skipped)}")
        table = ResultsTable(
            gathered, settings, journal, folder, len(marks) - len(todo), links.count
        )
        if out:
            written = [
                *itertools.chain(*table.files.values()),
                *run_files.write_images(views, staging),
            ]
            out.prepare(written, inputs)
            written += run_files.write_marks(table, journal, staging)
            written += run_files.write_names(table, staging)
            written += run_files.write_searches(table, staging, root, key) if search else []
            written += run_files.write_results(table, staging, "xlsx" in settings.exports)
            write_atomically(staging / RUN_FILE, _record(source, settings, record, root, written))
            if key:
                key.save()
            publish(staging, [*written, RUN_FILE], out, inputs)
        yield table


def _apply(
    settings: Settings, search: Search | None, root: Path, names: FileNames, view: View, mark: Mark
) -> tuple[Entry, dict[str, bytes]]:
    if search and mark.is_search:
        return search.apply(settings, root, names, view, mark)
    return settings.apply(root, names, view, mark)


def _failed(
    settings: Settings, root: Path, view: View, mark: Mark, failure: Failure, key: Key | None
) -> Entry:
    reason = f"See {key.name('error', failure.reason)} in the key." if key else failure.reason
    entry = settings.failed(root, view, mark, reason)
    is_stray = failure.is_colour and mark.is_search and not mark.is_listed and not view.title
    return entry._replace(row={"skipped": "a colour picture"}) if is_stray else entry


def _check_earlier_run(folder: Path, has_pseudonyms: bool) -> None:
    """Both would stay in the folder, which could then not be shared."""
    try:
        had_pseudonyms = read_record(folder).has_pseudonyms
    except InputError:
        had_pseudonyms = False
    if had_pseudonyms != has_pseudonyms:
        kind = "with" if had_pseudonyms else "without"
        raise InputError(f"{folder} holds results {kind} pseudonyms. Choose another folder.")


def _key(source: Source, settings: Settings, out: OutputFolder | None) -> Key:
    if out is None:
        raise InputError("Pseudonyms need an output folder, beside which their key is kept.")
    if formats := _COPY_IDENTIFIERS & set(settings.exports):
        raise InputError(
            f"Exports as {', '.join(sorted(formats))} copy an image's header or its burnt-in text, "
            "so they do not go with pseudonyms."
        )
    inside = out.root.resolve()
    if not source.key and source.path and source.path.resolve().is_relative_to(inside):
        raise InputError(f"{out.root} holds the input, with its ids. Choose another folder.")
    key = Key(out.root)
    if source.key:
        key.take_over(source.key)
    return key


@contextlib.contextmanager
def _staging(root: Path, source: Source, record: dict[str, Any]) -> Iterator[Path]:
    """Each command has a folder of its own, so that none ends another's progress."""
    unfinished = root / UNFINISHED
    unfinished.mkdir(exist_ok=True)
    lock = Lock(
        unfinished / "lock", f"Another run is using {root}. Wait for it, or choose another folder."
    )
    command = record, source.path and relative_path(source.path, root)
    staging = unfinished / hashlib.sha256(json.dumps(command).encode()).hexdigest()[:12]
    try:
        yield staging
        shutil.rmtree(staging)
    finally:
        lock.release()
        with contextlib.suppress(OSError):  # it is not empty
            unfinished.rmdir()


def _is_done(entry: Entry | None, staging: Path) -> bool:
    return entry is not None and all((staging / name).exists() for name in entry.files)


def _record(
    source: Source, settings: Settings, fields: dict[str, Any], root: Path, files: list[str]
) -> bytes:
    model, near, absolute = settings.pipeline.model, None, None
    fields["sha256"]["manifest"] = source.sha256
    if source.path and "pseudonyms" not in fields["settings"]:
        near, absolute = references(source.path, root)
    saved = SavedModel.of(model, root) if model else None
    record = RunRecord(
        **fields, manifest=near, manifest_absolute=absolute, model=saved, files=files
    )
    return record.model_dump_json(indent=1).encode()


def run_in(
    folder: Path, source: Source, settings: Settings, jobs: int | None, progress: Progress | None
) -> FinishedRun:
    """A key to pseudonyms lies beside its results, so these go one folder down."""
    with analyzed(source, settings, OutputFolder(folder / "run"), jobs=jobs, progress=progress):
        return read_run(folder / "run")
