"""Analysing a cohort into a results folder."""

import contextlib
import functools
import hashlib
import itertools
import json
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mammoshape.cohort import run_files
from mammoshape.cohort.batches import Failure, Progress, run_marks
from mammoshape.cohort.confirmed import ConfirmedLinks
from mammoshape.cohort.finished import FinishedRun, read_run
from mammoshape.cohort.folder import why_skipped
from mammoshape.cohort.gathering import Gathered, gather
from mammoshape.cohort.journal import NOT_REUSABLE, Entry, Journal, entry_key, open_journal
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
from mammoshape.cohort.pseudonyms import PseudonymKey, disguised
from mammoshape.cohort.publishing import publish
from mammoshape.cohort.results_table import ResultsTable
from mammoshape.cohort.run_record import RunRecord, read_record
from mammoshape.cohort.searching import SearchSettings
from mammoshape.cohort.settings import Settings
from mammoshape.cohort.sources import CohortSource
from mammoshape.errors import InputError
from mammoshape.exam.mark import Mark
from mammoshape.exam.saved import SavedModel
from mammoshape.exam.view import Marked, View, marks_in
from mammoshape.io.file_names import FileNames
from mammoshape.io.files import OutputFolder, paths_to_store, relative_path, write_atomically
from mammoshape.io.locks import Lock

_COPY_IDENTIFIERS = {"seg", "sr", "html"}


@contextlib.contextmanager
def analyzed(
    source: CohortSource,
    settings: Settings,
    out: OutputFolder | None = None,
    *,
    search: SearchSettings | None = None,
    pseudonyms: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Iterator[ResultsTable]:
    """Analyse every mark, and give the table of results for as long as the block lasts.

    Given a folder, this resumes an interrupted run there, and fills the folder once all is done.
    """
    if not source.has_searches:
        search = None
    elif search is None:
        search = SearchSettings.named("auto", None)
    key = _key(source, settings, out) if pseudonyms or (source.key and out) else None
    if out and results_folder(out.root):
        _check_earlier_run(out.root, key is not None)
    views = disguised(source.views, key) if key and not source.key else source.views
    marks = marks_in(views)
    names = FileNames(mark.id for _, mark in marks if settings.exports)
    if out:
        inputs = source.files()
        out.prepare(_expected_files(marks, settings, names, search is not None), inputs)
    elif settings.exports:
        raise InputError("Saving masks and exports needs an output folder.")
    record = settings.record()
    if search:
        record["settings"]["search"] = search.record()
    if key:
        record["settings"]["pseudonyms"] = True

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
            if isinstance(outcome, Failure):
                entry = _failed(settings, root, view, mark, outcome, key)
                journal.add(mark, NOT_REUSABLE, entry)
                continue
            entry, files = outcome
            for name, content in files.items():
                write_atomically(staging / name, content)
            journal.add(mark, keys[mark.id], entry)

        links = ConfirmedLinks(root if out else None)
        gathered = gather(marks, journal, search.cutoff, root, links) if search else Gathered(marks)
        gathered.skipped = [*source.skipped, *gathered.skipped]
        if search and not (gathered.marks or gathered.images):
            raise InputError(f"{source.path} holds no mammogram. {why_skipped(gathered.skipped)}")
        folder = root if out or search else None
        resumed = len(marks) - len(todo)
        table = ResultsTable(gathered, settings, journal, folder, resumed, links.count)
        if out:
            written = [*itertools.chain(*table.files.values())]
            written += run_files.write_images(views, staging)
            out.prepare(written, inputs)
            written += run_files.write_marks(table, journal, staging)
            written += run_files.write_names(table, staging)
            if search:
                written += run_files.write_searches(table, staging, root, key)
            written += run_files.write_results(table, staging, "xlsx" in settings.exports)
            write_atomically(staging / RUN_FILE, _record(source, settings, record, root, written))
            if key:
                key.save()
            publish(staging, [*written, RUN_FILE], out, inputs)
        yield table


def _expected_files(
    marks: Sequence[Marked], settings: Settings, names: FileNames, has_searches: bool
) -> Iterator[str]:
    """Those that are known before the run, so that it can refuse at once to replace an input."""
    yield from (RESULTS_FILE, WORKBOOK, NAMES_FILE, RUN_FILE, MARKS_FILE)
    if has_searches:
        yield from (IMAGES_FILE, SKIPPED_FILE)
    for _, mark in marks:
        if not mark.is_search:
            yield from settings.files_of(names[mark.id]).values()


def _apply(
    settings: Settings,
    search: SearchSettings | None,
    root: Path,
    names: FileNames,
    view: View,
    mark: Mark,
) -> tuple[Entry, dict[str, bytes]]:
    if search and mark.is_search:
        return search.apply(settings, root, names, view, mark)
    return settings.apply(root, names, view, mark)


def _failed(
    settings: Settings,
    root: Path,
    view: View,
    mark: Mark,
    failure: Failure,
    key: PseudonymKey | None,
) -> Entry:
    reason = f"See {key.name('error', failure.reason)} in the key." if key else failure.reason
    entry = settings.failed(root, view, mark, reason)
    is_stray = failure.is_colour and mark.is_search and not mark.is_listed and not view.title
    return entry._replace(row={"skipped": "a colour picture"}) if is_stray else entry


def _check_earlier_run(folder: Path, has_pseudonyms: bool) -> None:
    """An earlier run stays in the folder, so one without pseudonyms would give away the names."""
    try:
        had_pseudonyms = read_record(folder).has_pseudonyms
    except InputError:
        had_pseudonyms = False
    if had_pseudonyms != has_pseudonyms:
        kind = "with" if had_pseudonyms else "without"
        raise InputError(f"{folder} holds results {kind} pseudonyms. Choose another folder.")


def _key(source: CohortSource, settings: Settings, out: OutputFolder | None) -> PseudonymKey:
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
    key = PseudonymKey(out.root)
    if source.key:
        key.take_over(source.key)
    return key


@contextlib.contextmanager
def _staging(root: Path, source: CohortSource, record: dict[str, Any]) -> Iterator[Path]:
    """The folder for this command's progress, which a command with other settings leaves alone."""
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
    source: CohortSource, settings: Settings, fields: dict[str, Any], root: Path, files: list[str]
) -> bytes:
    model, near, absolute = settings.pipeline.model, None, None
    fields["sha256"]["manifest"] = source.sha256
    if source.path and "pseudonyms" not in fields["settings"]:
        near, absolute = paths_to_store(source.path, root)
    saved = SavedModel.of(model, root) if model else None
    record = RunRecord(
        **fields, manifest=near, manifest_absolute=absolute, model=saved, files=files
    )
    return record.model_dump_json(indent=1).encode()


def run_in(
    folder: Path,
    source: CohortSource,
    settings: Settings,
    jobs: int | None,
    progress: Progress | None,
) -> FinishedRun:
    """Analyse into a temporary folder: into a subfolder, so that a key beside that is within."""
    with analyzed(source, settings, OutputFolder(folder / "run"), jobs=jobs, progress=progress):
        return read_run(folder / "run")
