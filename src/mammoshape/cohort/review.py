"""A reader's decisions on a cohort.

`review.json` holds only what the reader changed, so that later fixes to the cohort still count.
The two tables and the masks are written from it, for `analyze` and `train`.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mammoshape.cohort.decisions import SavedDecision, decisions_on, taken_up
from mammoshape.cohort.format_1 import format_1_decisions
from mammoshape.cohort.image_states import state_of, with_states
from mammoshape.cohort.layout import IMAGES_FILE, MANIFEST, REJECTS, REVIEW_FILE, is_review
from mammoshape.errors import check_format, reading
from mammoshape.exam.mark import Mark
from mammoshape.exam.rows import image_cells, mark_columns, outline_columns, place_columns
from mammoshape.exam.saved import Part, SavedView, validated
from mammoshape.exam.view import View, marks_in
from mammoshape.export.outlines import masses_png
from mammoshape.io.file_names import FileNames
from mammoshape.io.files import (
    OutputFolder,
    files_at,
    paths_to_store,
    relative_path,
    write_atomically,
)
from mammoshape.io.tables import Row, columns_of, table_bytes
from mammoshape.origins import Traced

FORMAT_VERSION = 3
_LEAST_COLUMNS = ("id", "image", "mask")


class Reader(Part):
    """`has_seen` says that they have, at some time, read with the labels and results on show."""

    name: str = ""
    is_blind: bool = False
    has_seen: bool = False


class ReviewFile(Part):
    """`cohort` is where to look for the source. `masks` has the fingerprint of each mask file.

    Only a review of whole images, in the reading room, has a `reader` and `images`.
    """

    format_version: int = FORMAT_VERSION
    cohort: tuple[str, ...] = ()
    decisions: list[SavedDecision] = []
    masks: dict[str, str] = {}
    reader: Reader | None = None
    images: list[SavedView] = []


@dataclass(frozen=True)
class _Encoded:
    """What is written of one state of a view, kept so that a save encodes only what changed."""

    view: View
    decisions: list[SavedDecision]
    state: SavedView | None
    rows: dict[str, Row]


class Review:
    """`views` are the cohort's with the earlier decisions taken up.

    `strays` are decisions on masses that the cohort no longer has. They are saved again, unused.
    """

    def __init__(
        self,
        folder: Path,
        cohort: Path,
        views: Sequence[View],
        segmenter: str,
        reader: Reader | None = None,
    ) -> None:
        saved = read_review_file(folder)
        self.folder, self.cohort, self.reader = folder, cohort, reader or saved.reader
        self._masks = dict(saved.masks)
        self._is_format_1 = is_review(folder) and not (folder / REVIEW_FILE).exists()
        with reading(folder):
            decisions = saved.decisions
            if self._is_format_1:
                decisions = format_1_decisions(tables_in(folder), folder, views, segmenter)
            self._sources = {view.id: view for view in views}
            views, self._stray_states = with_states(saved.images, views, folder)
            self.views, self.strays = taken_up(decisions, views, folder)
        # A named reader's folder records from the start whether they read blind.
        self.has_files = bool(decisions or saved.images or (self.reader and self.reader.name))
        self._ids = _ids_in(self.views)
        self._file_names = FileNames(self._ids)
        self._encoded: dict[str, _Encoded] = {}

    @property
    def notes(self) -> list[str]:
        if not self.strays:
            return []
        return [
            f"{len(self.strays)} earlier decisions are on masses that this cohort does not have. "
            "They are kept, and not used."
        ]

    def save(self, views: Sequence[View]) -> None:
        """Write the cohort as it is now. Until there is a decision, that writes nothing."""
        self._name_masks(views)
        encoded = list(map(self._encode, views))
        decisions = [decision for each in encoded for decision in each.decisions]
        states = [each.state for each in encoded if each.state]
        if not (decisions or states or self.has_files):
            return
        self.has_files, marks = True, marks_in(views)
        if self._is_format_1:  # its tables are all that it had, so they are kept
            earlier = OutputFolder(self.folder).earlier
            for table in tables_in(self.folder):
                write_atomically(earlier / table.name, table.read_bytes())
        masses = {self._mask_name(m): m.mass for _, m in marks if m.mass and _has_own_outline(m)}
        changed = {n: mass for n, mass in masses.items() if self._masks.get(n) != mass.fingerprint}
        if changed:
            # The decisions go first, since everything else can be written from them again.
            self._masks = {name: held for name, held in self._masks.items() if name not in changed}
            self._write_decisions(decisions, states)
        for name, mass in changed.items():
            write_atomically(self.folder / name, masses_png([mass]))
            self._masks[name] = mass.fingerprint
        unused = self._masks.keys() - masses.keys()
        self._masks = {name: self._masks[name] for name in masses}
        self._write_decisions(decisions, states)
        rows = [self._encoded[view.id].rows[mark.id] for view, mark in marks]
        self._write_tables(rows, views)
        if unused:
            self._remove_masks(unused - {str(row.get("mask")) for row in rows})

    def _encode(self, view: View) -> _Encoded:
        if view.id not in self._encoded or self._encoded[view.id].view is not view:
            source = self._sources[view.id]
            self._encoded[view.id] = _Encoded(
                view,
                decisions_on(view, source, self.folder),
                state_of(view, source, self.folder),
                {mark.id: self.row(view, mark) for mark in view.marks},
            )
        return self._encoded[view.id]

    def _write_tables(self, rows: Sequence[Row], views: Sequence[View]) -> None:
        columns = columns_of(rows) or _LEAST_COLUMNS
        rejected = [row for row in rows if row.get("review") == "rejected"]
        kept = [row for row in rows if row.get("review") != "rejected"]
        write_atomically(self.folder / REJECTS, table_bytes(columns, rejected))
        write_atomically(self.folder / MANIFEST, table_bytes(columns, kept))
        if self.reader:
            images = [self._image_row(view) for view in views if view.is_read]
            columns = columns_of([dict.fromkeys(("image", "masses")), *images])
            write_atomically(self.folder / IMAGES_FILE, table_bytes(columns, images))

    def _remove_masks(self, names: set[str]) -> None:
        """Where letter case does not count, an old name may lead to a mask that is in use."""
        in_use = {name.casefold() for name in self._masks}
        for file in self.folder.glob("masks/*.png"):
            if (name := f"masks/{file.name}") in names and name.casefold() not in in_use:
                file.unlink()

    def _image_row(self, view: View) -> Row:
        place = place_columns(view, Mark(""), self.folder)
        return place | {"masses": len(view.masses), **image_cells(view), **self._reader_cells()}

    def _reader_cells(self) -> Row:
        if not (self.reader and self.reader.name):
            return {}
        return {"reader": self.reader.name, "reader_blind": "no" if self.reader.has_seen else "yes"}

    def _name_masks(self, views: Sequence[View]) -> None:
        """A new id that differs from another only in case changes that one's file name and row."""
        if (ids := _ids_in(views)) != self._ids:
            before, self._file_names, self._ids = self._file_names, FileNames(ids), ids
            for view in views:
                if any(before[mark.id] != self._file_names[mark.id] for mark in view.marks):
                    self._encoded.pop(view.id, None)

    def _mask_name(self, mark: Mark) -> str:
        return f"masks/{self._file_names[mark.id]}.png"

    def _write_decisions(self, decisions: list[SavedDecision], states: list[SavedView]) -> None:
        cohort = paths_to_store(self.cohort, self.folder)
        if any(view.alias for view in self.views):  # the whole path may hold a name
            cohort = cohort[:1]
        saved = ReviewFile(
            cohort=cohort,
            decisions=decisions + self.strays,
            masks=self._masks,
            reader=self.reader,
            images=states + self._stray_states,
        )
        write_atomically(self.folder / REVIEW_FILE, saved.model_dump_json().encode())
        self._is_format_1 = False

    def row(self, view: View, mark: Mark) -> Row:
        """The mark as a row of the reviewed manifest."""
        row: Row = {"id": mark.id, **mark.cells}
        if not mark.problem:
            may_have_gone = "lesion", "patient", "p_mass", "click_x", "click_y"
            row |= {name: "" for name in may_have_gone if name in row}
        row |= place_columns(view, mark, self.folder) | mark_columns(view, mark)
        row |= self._reader_cells()
        if mark.reader_label:
            row["relabelled"] = "" if mark.label else "yes"
        for name, cell in image_cells(view).items():
            if name == "spacing_mm" or not mark.cells:
                row[name] = cell
        if mark.mass and _has_own_outline(mark):
            row |= {"mask": self._mask_name(mark), **outline_columns(mark.mass)}
            if "outline" in row:  # it chose from the cohort's file, which this mask replaces
                row["outline"] = ""
        elif mark.mask:
            row["mask"] = relative_path(mark.mask.path, self.folder)
            if mark.mask.origin != Traced():
                row |= outline_columns(mark.mask)
        return row

    def kept_views(self) -> list[View]:
        """Without the rejected masses, and with the cells that the reviewed manifest has.

        An image that nobody has looked at is left out, as it would pass for a normal one.
        """
        return [
            replace(
                view,
                marks=tuple(
                    replace(mark, cells={k: str(v) for k, v in self.row(view, mark).items()})
                    for mark in view.masses
                ),
            )
            for view in self.views
            if view.marks or view.is_read
        ]


def tables_in(folder: Path) -> list[Path]:
    return [folder / name for name in (MANIFEST, REJECTS) if (folder / name).is_file()]


def reviewed_cohort(folder: Path) -> Path | None:
    """The manifest, results or folder of exams that a review is of, if it is still there."""
    folder = folder.resolve()
    places: Iterable[Path] = files_at(read_review_file(folder).cohort, folder)
    if not places and folder.name == "review":
        places = [folder.parent / "results.csv"]
    elif not places and folder.name.endswith("-review"):
        stem = folder.name.removesuffix("-review")
        places = [folder.with_name(stem + suffix) for suffix in (".csv", ".xlsx", ".tsv", ".txt")]
    return next((place for place in places if place.exists() and place.parent != folder), None)


def read_review_file(folder: Path) -> ReviewFile:
    if not (path := folder / REVIEW_FILE).exists():
        return ReviewFile()
    with reading(path):
        fields = json.loads(path.read_bytes())
        check_format(fields, FORMAT_VERSION)
        return validated(ReviewFile, fields)


def _has_own_outline(mark: Mark) -> bool:
    return bool(mark.decision) or not mark.is_listed


def _ids_in(views: Sequence[View]) -> set[str]:
    return {mark.id for view in views for mark in view.marks}
