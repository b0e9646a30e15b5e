"""Manifests, studies, results folders and reviews, all as views."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mammoshape.cohort.finished import read_run
from mammoshape.cohort.folder import is_folder_of_exams, list_folder, with_its_header
from mammoshape.cohort.format_1 import on_todays_pixels
from mammoshape.cohort.layout import (
    MANIFEST,
    REJECTS,
    RESULTS_FILE,
    REVIEW_FILE,
    Skipped,
    is_review,
    readers_in,
    results_folder,
)
from mammoshape.cohort.pseudonyms import PseudonymKey
from mammoshape.cohort.review import Review, read_review_file, reviewed_cohort, tables_in
from mammoshape.errors import InputError, reading
from mammoshape.exam.manifest import open_manifest, open_manifest_to_search, read_manifest
from mammoshape.exam.mark import Mark
from mammoshape.exam.study import SUFFIX, Study, read_study
from mammoshape.exam.view import View, marks_in, views_of
from mammoshape.io.files import file_sha256


@dataclass(frozen=True)
class CohortSource:
    """A cohort's views, whose marks have unique ids, and where they are from.

    `sha256` is the hash of the file at `path` when it was read. For a results folder, `segmenter`
    is the run's, and `key` explains its pseudonyms. `notes` are for the user, and `skipped` are
    the files of a folder of exams that are no mammograms.
    """

    views: Sequence[View]
    path: Path | None = None
    sha256: str | None = None
    segmenter: str = "auto"
    notes: Sequence[str] = ()
    skipped: Sequence[Skipped] = ()
    key: PseudonymKey | None = None

    @property
    def has_searches(self) -> bool:
        return any(mark.is_search for view in self.views for mark in view.marks)

    def files(self) -> set[Path]:
        masks = (mark.mask.path for view in self.views for mark in view.marks if mark.mask)
        return {path for path in (self.path, *(view.file for view in self.views), *masks) if path}


def read_source(path: Path, allow_unmarked: bool = False) -> CohortSource:
    """Read a manifest, a study, a results folder or its table, or a review folder.

    With `allow_unmarked`, a manifest may list images that have no mass.
    """
    if path.is_dir() and is_review(path):
        source = review_source(path)
        kept = Review(path, path, source.views, source.segmenter).kept_views()
        file = next(file for file in (path / REVIEW_FILE, *tables_in(path)) if file.is_file())
        return CohortSource(
            kept, file.absolute(), file_sha256(file), notes=source.notes, key=source.key
        )
    if readers := readers_in(path):
        raise InputError(f"{path} holds named readers' work. Give one of them: {readers[0]}")
    folder = results_folder(path)
    if path.is_dir() and not folder:
        raise InputError(f"{path} is neither a results folder nor a review. Analyse it first.")
    file = folder / RESULTS_FILE if folder else path
    with reading(file):
        sha256 = file_sha256(file)  # first, so that a change while it is read shows as a change
    if folder:
        run = read_run(folder)
        notes = [run.change_notice] if run.is_outdated else []
        return CohortSource(run.views, file.absolute(), sha256, run.segmenter, notes, key=run.key)
    if path.suffix.lower() == SUFFIX:
        study = read_study(path)
        return CohortSource(
            _as_cohort(study, path), file.absolute(), sha256, notes=_unmeasured(study)
        )
    manifest = open_manifest(path, allow_unmarked=allow_unmarked)
    return CohortSource(manifest.views, file.absolute(), sha256, notes=manifest.notes)


def source_to_search(path: Path) -> CohortSource:
    """As `read_source`, or a folder of exams. An unmarked image gets a mark that `is_search`."""
    if is_folder_of_exams(path):
        contents = list_folder(path)
        return CohortSource(
            contents.views, path.resolve(), notes=contents.notes, skipped=contents.skipped
        )
    if path.is_dir() or results_folder(path) or path.suffix.lower() == SUFFIX:
        return read_source(path)
    with reading(path):
        sha256 = file_sha256(path)
    manifest = open_manifest_to_search(path)
    source = CohortSource(manifest.views, path.absolute(), sha256, notes=manifest.notes)
    return replace(source, views=_ready_to_search(source.views)) if source.has_searches else source


def _ready_to_search(views: Sequence[View]) -> list[View]:
    """Drop repeated searches of one image, and keep found masses from taking a listed row's id.

    They are named `<id of the search>_<number>`, so a search whose id starts a listed one gets
    another.
    """
    ids = {mark.id.casefold() for view in views for mark in view.marks}
    given = (mark.id.casefold() for view in views for mark in view.marks if not mark.is_search)
    stems = {name.rpartition("_")[0] for name in given}
    taken, ready = ids | stems, []
    for view in views:
        marks, frames = [], set()
        for mark in view.marks:
            if mark.is_search:
                if mark.frame in frames:
                    continue
                frames.add(mark.frame)
                if mark.id.casefold() in stems:
                    names = (f"{mark.id}_found{n or ''}" for n in itertools.count())
                    mark = replace(mark, id=next(x for x in names if x.casefold() not in taken))
            marks.append(mark)
        ready.append(replace(with_its_header(view), marks=tuple(marks)))
    return ready


def whole_images(path: Path, reader: str) -> CohortSource:
    """Every image of a folder, a manifest or a run, with the masses that it lists, if any.

    A named `reader` gets them without what an earlier reader said.
    """
    if not is_folder_of_exams(path) and (folder := results_folder(path)):
        run = read_run(folder)
        if run.is_outdated:
            raise InputError(run.change_notice)
        views = [*run.views, *(view for view, _ in run.searched if not view.marks)]
        source = CohortSource(views, folder / RESULTS_FILE, segmenter=run.segmenter, key=run.key)
    else:
        source = source_to_search(path)
    views = []
    for view in source.views:
        marks = [mark for mark in view.marks if not mark.is_search]
        if reader:
            marks = list(map(_without_a_reader, marks))
        # Masses are named after their image, and only a row's id is sure to be unique.
        name = view.marks[0].id if view.marks and not marks else view.name
        last = view.last_number if marks else 0
        view = replace(view, name=name, marks=tuple(marks), last_number=last)
        views.append(with_its_header(view) if marks and not view.shape else view)
    return replace(source, views=views)


def _without_a_reader(mark: Mark) -> Mark:
    theirs = {name for name in mark.cells if name.startswith(("reader", "relabelled", "review"))}
    cells = {name: cell for name, cell in mark.cells.items() if name not in theirs}
    if mark.reader_label and not mark.label:
        cells.pop("label", None)
    return replace(mark, reader_label="", cells=cells)


def review_source(folder: Path) -> CohortSource:
    """The cohort that a review is of or, if that is gone, the review's own copy of it."""
    if cohort := reviewed_cohort(folder):
        if (results := results_folder(cohort)) and (run := read_run(results)).is_outdated:
            raise InputError(run.change_notice)
        reader = read_review_file(folder).reader
        return whole_images(cohort, reader.name) if reader else read_source(cohort)
    rows = [
        (view, replace(mark, decision="rejected" if table.name == REJECTS else ""))
        for table in tables_in(folder)
        for view, mark in marks_in(read_manifest(table, allow_empty=True))
    ]
    if not (folder / REVIEW_FILE).is_file():
        rows = [(view, on_todays_pixels(view, mark)) for view, mark in rows]
    return CohortSource(views_of(rows), folder / MANIFEST)


def _unmeasured(study: Study) -> list[str]:
    return [
        f"The labels of '{layer.name}' were never measured, so they are left out."
        for layer in study.layers
        if layer.role == "other" and layer.labels
    ]


def _as_cohort(study: Study, path: Path) -> list[View]:
    views, uses = [], Counter[str]()
    pseudonyms: dict[str, str] = {}
    for view in study.views:
        if view.tagged_patient and not view.patient:  # folds need it, but no table may show it
            pseudonym = pseudonyms.setdefault(view.person, f"patient-{view.fingerprint[:8]}")
            view = replace(view, patient=pseudonym, tagged_patient="")
        marks = []
        for mark in view.marks:
            name = mark.id
            while uses[name]:  # two images may have one name
                uses[mark.id] += 1
                name = f"{mark.id}_{uses[mark.id]}"
            uses[name] += 1
            if mark.decision != "rejected":
                marks.append(replace(mark, id=name, cells={}))
        views.append(replace(view, marks=tuple(marks)))
    if not marks_in(views):
        raise InputError(f"{path} holds no mass.")
    return views
