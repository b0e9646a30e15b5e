"""Opening a folder, a manifest or a run for one reader, whose work is a review of its own."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from mammoshape.cohort.folder import why_skipped
from mammoshape.cohort.layout import MANIFEST, READERS, is_review, readers_in, results_folder
from mammoshape.cohort.opening import review_folder_of
from mammoshape.cohort.review import Reader, Review, read_review_file, reviewed_cohort
from mammoshape.cohort.sources import whole_images
from mammoshape.errors import InputError
from mammoshape.exam.edits import is_one_place
from mammoshape.exam.mark import Mark
from mammoshape.exam.saved import SavedMark
from mammoshape.exam.view import View
from mammoshape.io.file_names import safe_name
from mammoshape.io.files import files_at
from mammoshape.mass import Box
from mammoshape.prompts import Detection


class Desk(NamedTuple):
    """Who reads which cohort, and the review folder that all its readers share."""

    cohort: Path
    shared: Path
    reader: str

    @property
    def folder(self) -> Path:
        """For this reader's work."""
        name = self.reader.casefold()
        return self.shared / READERS / safe_name(name) if name else self.shared

    @property
    def colleagues(self) -> list[Path]:
        return [folder for folder in readers_in(self.shared) if folder != self.folder]


@dataclass
class SecondOpinions:
    """What the other readers have said, by image file."""

    said: dict[Path, list[tuple[str, Box, SavedMark]]] = field(default_factory=dict)

    def on(self, view: View, mark: Mark) -> list[str]:
        if view.file is None or mark.mass is None:
            return []
        lines = []
        for reader, box, theirs in self.said.get(view.file.resolve(), ()):
            is_here = theirs.frame == mark.frame and is_one_place(box, mark.mass.box)
            if is_here and (words := theirs.opinion.in_words(theirs.reader_label)):
                lines.append(f"{reader}: {words}")
        return lines


@dataclass(frozen=True)
class OpenedReading:
    review: Review
    others: SecondOpinions
    notes: list[str]


def desk_for(path: Path, reader: str) -> Desk:
    """The desk for a cohort's path, or for a review's, which is then resumed.

    The `manifest.csv` of someone else's review counts as a new cohort.
    """
    path, reader = path.absolute(), " ".join(reader.split())
    if not is_review(path) and (readers := readers_in(path)):
        return desk_for(readers[0], reader)._replace(reader=reader)
    shared = review_folder_of(path)
    if shared in (path, path.parent) and is_review(shared):
        owner = (read_review_file(shared).reader or Reader()).name
        if path.name == MANIFEST and reader and reader.casefold() != owner.casefold():
            shared = path.with_name(f"{path.stem}-review")
        elif not (cohort := reviewed_cohort(shared)):
            raise InputError(f"The images that {shared} is about have moved. Put them back.")
        elif owner and shared.parent.name == READERS:
            path, shared, reader = cohort, shared.parents[1], reader or owner
        else:
            path = cohort
    return Desk(path, shared, reader)


def has_blind_readers(shared: Path) -> bool:
    return any(_reader_of(folder).is_blind for folder in readers_in(shared))


def open_reading(desk: Desk, blind: bool | None) -> OpenedReading:
    """With `blind` None, a reader goes on as they left off."""
    before = read_review_file(desk.folder).reader
    is_blind = bool(before and before.is_blind) if blind is None else blind
    if is_blind and not desk.reader:
        raise InputError("A blind reading needs a reader. Type your name first.")
    if not desk.reader and has_blind_readers(desk.shared):
        raise InputError("A blind study is under way on these images. Type your name first.")
    source = whole_images(desk.cohort, desk.reader)
    prompts = (mark.prompt for view in source.views for mark in view.marks)
    if is_blind and results_folder(desk.cohort) and any(isinstance(x, Detection) for x in prompts):
        raise InputError(
            "The model found these masses, so they cannot be read blind. "
            "Open the folder of exams itself, or a manifest."
        )
    has_seen = not is_blind or bool(before and before.has_seen)
    reader = Reader(
        name=before.name if before else desk.reader, is_blind=is_blind, has_seen=has_seen
    )
    cohort = source.path or desk.cohort
    review = Review(desk.folder, cohort, source.views, source.segmenter, reader)
    notes = [] if is_blind else list(source.notes)
    if source.skipped:
        notes.append(why_skipped(source.skipped))
    others = SecondOpinions() if is_blind else _second_opinions(desk.colleagues)
    return OpenedReading(review, others, [*notes, *review.notes])


def _reader_of(folder: Path) -> Reader:
    with contextlib.suppress(InputError):  # a colleague's damaged file must not stop this reader
        return read_review_file(folder).reader or Reader()
    return Reader()


def _second_opinions(folders: list[Path]) -> SecondOpinions:
    others = SecondOpinions()
    for folder in folders:
        if name := _reader_of(folder).name:
            for decision in read_review_file(folder).decisions:
                if box := decision.place:
                    said = name, box, decision.view.marks[0]
                    for file in files_at(decision.view.paths, folder):
                        others.said.setdefault(file.resolve(), []).append(said)
    return others
