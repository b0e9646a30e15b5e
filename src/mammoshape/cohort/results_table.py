"""The table of a run's results."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from mammoshape import description, texture_settings
from mammoshape.cohort.gathering import PROPOSED_LINK, Gathered
from mammoshape.cohort.journal import Journal
from mammoshape.cohort.settings import NOT_EXPORTED, Settings
from mammoshape.diagnosis.familiarity import Familiarity
from mammoshape.exam.lesion_columns import NEEDED, lesion_columns
from mammoshape.exam.mark import Mark
from mammoshape.exam.priors import GROWTH
from mammoshape.exam.rows import click_columns, image_cells, mark_columns, place_columns
from mammoshape.exam.saved import SavedView
from mammoshape.exam.view import Marked, View
from mammoshape.features.catalogue import BY_COLUMN
from mammoshape.finding import FOR_PROGRAMS, PROVENANCE, SUGGESTIONS, VERDICT
from mammoshape.io.files import relative_path
from mammoshape.io.tables import Row, column_key
from mammoshape.mass import CORNERS
from mammoshape.pipeline import Pipeline

_EXTRAS = ("p_lesion", *SUGGESTIONS, *description.COLUMNS, PROPOSED_LINK, *GROWTH, "explanation")
_EXTRAS += (texture_settings.COLUMN,)
_OF_A_SEARCH = ("patient", "side", "view", "date", "lesion", "p_mass")


class ResultsTable:
    """One row for each mark, in order, read from the journal as they are needed.

    `images` and `skipped` are those of a search. `files` has each mark's exports by its id.
    `lost_links` says how many more links to earlier exams the folder's last run had. `unfamiliar`
    has a sentence if the images are unlike those of the model.
    """

    def __init__(
        self,
        gathered: Gathered,
        settings: Settings,
        journal: Journal,
        folder: Path | None,
        resumed: int,
        earlier_links: int,
    ) -> None:
        self.marks, self.images, self.skipped = gathered.marks, gathered.images, gathered.skipped
        self._journal, self._folder, self.resumed = journal, folder, resumed
        self.failures: list[str] = []
        self.unexported: list[str] = []
        self.files: dict[str, list[str]] = {}
        present = {"p_lesion"} if self.images else set[str]()
        own = dict.fromkeys(_OF_A_SEARCH if self.images else ())
        linked: dict[int, tuple[Marked, Row]] = {}
        familiarity = Familiarity(settings.pipeline.model)
        for position, (view, mark) in enumerate(self.marks):
            row, saved, files, _ = journal.entry(mark)
            familiarity.add(row, mark.best_label, view.person or view.id)
            present.update(row)
            own |= dict.fromkeys(self._own_cells(view, mark))
            if files:
                self.files[mark.id] = files
            if row.get("error"):
                self.failures.append(f"{mark.id}: {row['error']}")
            elif NOT_EXPORTED in str(row["doubts"]).split():
                self.unexported.append(f"{mark.id}: {row['warning']}")
            if mark.lesion:
                view = _as_read(view, SavedView.model_validate_json(saved))
                linked[position] = (view, mark), {k: row[k] for k in NEEDED if k in row}
        self.unfamiliar = familiarity.notes()
        self._of_lesions, links = _across_views(linked)
        self.lost_links = max(earlier_links - links, 0)
        present.update(*self._of_lesions.values())
        self.has_proposals = PROPOSED_LINK in present
        if self.images and not present.isdisjoint((PROPOSED_LINK, *GROWTH)):
            present.update([PROPOSED_LINK], GROWTH)  # so that confirming a link adds no column
        self.columns = _columns(settings.pipeline, present, own)

    def __len__(self) -> int:
        return len(self.marks)

    def __iter__(self) -> Iterator[Row]:
        return map(self.row, range(len(self)))

    def row(self, position: int) -> Row:
        view, mark = self.marks[position]
        row: Row = {"id": mark.id, **self._journal.entry(mark).row}
        row |= {name: cell for name, cell in self._own_cells(view, mark).items() if cell != ""}
        return row | self._of_lesions.get(position, {})

    def _own_cells(self, view: View, mark: Mark) -> Row:
        """The manifest's cells, or what it would say. A name that a result has gets a prefix."""
        ours = ("id", "outline_origin", "doubts") if mark.mask or mark.mass else ("id",)
        cells = {
            f"manifest_{name}" if _is_result(name) else name: cell
            for name, cell in mark.cells.items()
            if name not in ours and (cell or name not in ("outline_origin", "doubts"))
        }
        if "image" not in cells and "mask" not in cells:  # it is from no manifest
            return place_columns(view, mark, self._folder) | cells | mark_columns(view, mark)
        row = cells | click_columns(mark)
        return row | self._as_if_found(view, mark) if self.images else row

    def _as_if_found(self, view: View, mark: Mark) -> Row:
        """In a table with found masses, a listed one gets the same facts and kind of path."""
        row: Row = {
            name: cell for name, cell in image_cells(view).items() if not mark.cells.get(name)
        }
        if view.file:
            row["image"] = place_columns(view, mark, self._folder)["image"]
        if mark.mask and self._folder:
            row["mask"] = relative_path(mark.mask.path, self._folder)
        return row


def _as_read(view: View, read: SavedView) -> View:
    """With what the worker has learnt from the image's header."""
    return replace(
        view, side=read.side, date=read.date, projection=read.projection, modifier=read.modifier
    )


def _columns(pipeline: Pipeline, present: set[str], own: Iterable[str]) -> list[str]:
    """In the table's order. `present` are those that any row has, and `own` the manifest's."""
    measured = []
    for feature in pipeline.reported:
        names = [name for name in (feature.name, feature.name_in_pixels) if name in present]
        measured += names or [feature.name]
    extras = [column for column in _EXTRAS if column in present]
    place = ["image", "frame", *CORNERS] if "frame" in present else ["image", *CORNERS]
    columns = "id", *measured, *VERDICT, *extras, *PROVENANCE, *own, *place, *FOR_PROGRAMS
    return list(dict.fromkeys(columns))


def _across_views(linked: dict[int, tuple[Marked, Row]]) -> tuple[dict[int, Row], int]:
    """Each mark's columns by position, and the number of links from an exam to the one before."""
    marks = [marked for marked, _ in linked.values()]
    columns = lesion_columns(marks, [row for _, row in linked.values()])
    links = {
        (view.person, view.side, mark.lesion, view.date)
        for (view, mark), own in zip(marks, columns, strict=True)
        if "earlier_date" in own
    }
    return dict(zip(linked, columns, strict=True)), len(links)


@functools.cache
def _is_result(name: str) -> bool:
    return column_key(name) in (*BY_COLUMN, *VERDICT, *_EXTRAS, *PROVENANCE, *FOR_PROGRAMS)
