"""A folder that an archive exported, as views to search."""

import contextlib
import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from mammoshape.cohort.layout import (
    PAGES,
    REPORT_FILE,
    RESULTS_FILE,
    REVIEW_FILE,
    RUN_FILE,
    UNFINISHED,
    Skipped,
    is_review,
    readers_in,
)
from mammoshape.cohort.twins import namesakes, twins
from mammoshape.errors import InputError
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import View
from mammoshape.io.file_kinds import TABLE, Header, header_of

_ENDING = re.compile(r"\.[A-Za-z]\w{1,4}$")  # not the last number of a UID


@dataclass(frozen=True)
class FolderContents:
    views: list[View]
    skipped: list[Skipped]
    notes: list[str]


def is_folder_of_exams(path: Path) -> bool:
    """Any folder but a review or a results folder, unless the results lie among their own exams."""
    if not path.is_dir() or is_review(path) or readers_in(path):
        return False
    if not ((path / RUN_FILE).is_file() and (path / RESULTS_FILE).is_file()):
        return True
    from mammoshape.cohort.run_record import read_record

    return read_record(path).manifest == "."


def list_folder(root: Path) -> FolderContents:
    """Every file is a view with one mark that `is_search`, or is skipped with a reason, unless a
    run wrote it."""
    root = Path(os.path.normpath(root.absolute()))
    if _as_text(root) != root:
        raise InputError(f"The path {_as_text(root)} is not UTF-8 text. Rename it.")
    skipped: list[Skipped] = []
    headers: dict[Path, Header] = {}
    for name in _files(root, skipped):
        if (header := header_of(root / name, name)).why_skipped:
            skipped.append(Skipped(root / name, header.why_skipped))
        else:
            headers[root / name] = header
    numbered = namesakes(headers)
    headers |= numbered
    for file, (reason, twin) in twins(headers).items():
        del headers[file]
        skipped.append(Skipped(file, reason, _as_text(twin)))
    if not headers:
        raise InputError(f"{root} holds no mammogram. {why_skipped(skipped)}".strip())

    has_pictures = not all(header.is_dicom for header in headers.values())
    tables = [each.file for each in skipped if each.reason == TABLE and each.file.parent == root]
    listed, notes = _listed(tables) if has_pictures else ({}, [])
    if numbered:
        notes.append("Patients with one id but another issuer, birth date or name are numbered.")
    files, views = list(map(_as_text, headers)), []
    for (real, header), file, own in zip(headers.items(), files, _names(files, root), strict=True):
        problem = "" if file == real else "Its path is not UTF-8 text. Rename it."
        view = View(own, file, marks=(Mark(own, problem=problem, is_search=True),))
        if not header.is_dicom and (row := listed.get(file)):
            view = replace(row, name=own, file=file, marks=view.marks)
        views.append(view if problem else _identified(view, header))
    skipped = [each._replace(file=_as_text(each.file)) for each in skipped]
    return FolderContents(views, sorted(skipped, key=lambda each: each.file), notes)


def _as_text(path: Path) -> Path:
    """The path with any bytes that are not UTF-8 escaped, since no table could hold them."""
    text = str(path).encode(errors="backslashreplace").decode()
    return path if text == str(path) else Path(text)


def why_skipped(skipped: Sequence[Skipped]) -> str:
    reasons = Counter(each.reason for each in skipped).most_common()
    counted = "; ".join(f"{reason} ({count})" for reason, count in reasons)
    return f"Skipped: {counted}." if skipped else ""


def with_its_header(view: View) -> View:
    """With what its file's header or name says. The names of its folders do not count."""
    if view.file is None or not view.file.is_file():
        return view
    return _identified(view, header_of(view.file, PurePath(view.file.name)))


def _identified(view: View, header: Header) -> View:
    """With what a header or a name says, where the view does not say it already."""
    tags = header.tags
    if view.patient or not tags.patient:
        return view.told(tags)
    # A recall on the same day is another DICOM study, but the same exam: the date decides.
    is_dated = header.is_dicom and tags.date
    visit = _digest(tags.visit)[:12] if tags.visit and not is_dated else ""
    return replace(view.told(tags), patient=tags.patient, visit=visit)


def _files(root: Path, skipped: list[Skipped]) -> Iterator[PurePath]:
    """In order, and from the root. Linked folders are followed, each once."""
    visited, waiting = set(), [PurePath()]
    while waiting:
        name = waiting.pop()
        folder = root / name
        try:
            status = folder.stat()
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            raise InputError(f"Cannot read {folder}: {error.strerror}.") from None
        identity = status.st_dev, status.st_ino or folder.resolve()
        if identity in visited:
            skipped.append(Skipped(folder, "a link to a folder that is listed already"))
            continue
        visited.add(identity)
        ours, below = _own_output(folder, {entry.name for entry in entries}), []
        for entry in entries:
            if entry.name in ours:
                continue
            if entry.name.startswith(".") or entry.name == "__MACOSX":
                skipped.append(Skipped(Path(entry), "hidden"))
            elif entry.is_dir() and not os.access(entry, os.R_OK | os.X_OK):
                skipped.append(Skipped(Path(entry), "a folder that you may not read"))
            elif entry.is_dir():
                below.append(name / entry.name)
            elif entry.is_file() or not Path(entry).exists():  # a broken link fails when it is read
                yield name / entry.name
            else:
                skipped.append(Skipped(Path(entry), "not a file"))
        waiting += reversed(below)


def _own_output(folder: Path, names: set[str]) -> set[str]:
    """The entries that a run or a review wrote. The user's own images may lie beside a run's."""
    if REVIEW_FILE in names:
        return names
    ours = {UNFINISHED}
    if RUN_FILE in names:
        from mammoshape.cohort.run_record import read_record

        with contextlib.suppress(InputError):
            files = set(read_record(folder).files)
            ours |= {RUN_FILE, REPORT_FILE, PAGES, "review", *files}
            ours |= {name for name in names if re.fullmatch(r"earlier-\d+", name)}
            for part in {name.split("/")[0] for name in files if "/" in name} & names:
                if files.issuperset(f"{part}/{file.name}" for file in (folder / part).iterdir()):
                    ours.add(part)
    return ours


def _names(files: Sequence[Path], root: Path) -> list[str]:
    """Each file's own name. One that repeats gets a hash of its path, since a folder's name is
    often a patient's, and no page may show that."""
    names = [_ENDING.sub("", file.name) for file in files]
    for digits in (6, 64):
        uses = Counter(names)
        for position, (name, file) in enumerate(zip(names, files, strict=True)):
            if uses[name] > 1:
                names[position] = f"{name}-{_digest(file.relative_to(root).as_posix())[:digits]}"
    return names


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()


def _listed(tables: Sequence[Path]) -> tuple[dict[Path, View], list[str]]:
    """What manifests at the top of the folder say of its pictures, where they agree."""
    from mammoshape.exam.manifest import open_manifest_to_search

    said: dict[Path, dict[object, View]] = {}
    notes = []
    for table in tables:
        try:
            views = open_manifest_to_search(table).views
        except InputError:
            continue
        views = [view for view in views if view.file and view.file.is_file()]
        for view in views:
            about = view.patient, view.date, view.side, view.projection, view.spacing
            if any(about):
                said.setdefault(Path(os.path.normpath(str(view.file))), {})[about] = view
        if views:
            notes.append(
                f"Pictures take their patient, side, view, date and spacing from {table.name}. "
                "For its boxes, masks and labels, analyse that file in place of the folder."
            )
    agreed = {file: next(iter(views.values())) for file, views in said.items() if len(views) == 1}
    if disputed := len(said) - len(agreed):
        notes.append(f"Rows disagree about {disputed} pictures, so they are not used for those.")
    return agreed, notes
