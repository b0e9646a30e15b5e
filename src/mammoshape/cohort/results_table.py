"""The table of a run's results."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from mammoshape.cohort.journal import Journal
from mammoshape.cohort.settings import NOT_EXPORTED, Settings
from mammoshape.diagnosis import NOT_ASSESSABLE
from mammoshape.exam.lesions import joint_probabilities
from mammoshape.exam.mark import Mark
from mammoshape.exam.rows import click_columns, mark_columns, place_columns
from mammoshape.exam.saved import SavedView
from mammoshape.exam.view import Marked, View
from mammoshape.features.catalogue import BY_COLUMN
from mammoshape.finding import FOR_PROGRAMS, PROVENANCE, SUGGESTIONS, VERDICT
from mammoshape.io.tables import Row, column_key
from mammoshape.mass import CORNERS

_EXTRAS = ("p_lesion", *SUGGESTIONS, "explanation")


class ResultsTable:
    """One row for each mark, in order, read from the journal as they are needed."""

    def __init__(
        self,
        marks: Sequence[Marked],
        settings: Settings,
        journal: Journal,
        folder: Path | None,
        resumed: int,
    ) -> None:
        self._marks, self._journal, self._folder, self.resumed = marks, journal, folder, resumed
        self.failures: list[str] = []
        self.unexported: list[str] = []
        self.files: list[str] = []
        present, own = set[str](), dict[str, None]()
        as_read, chances = list(marks), list[float | None]()
        for position, (view, mark) in enumerate(marks):
            row, saved, files = journal.entry(mark)
            present.update(row)
            own |= dict.fromkeys(self._own_cells(view, mark))
            self.files += files
            if row.get("error"):
                self.failures.append(f"{mark.id}: {row['error']}")
            elif NOT_EXPORTED in str(row["doubts"]).split():
                self.unexported.append(f"{mark.id}: {row['warning']}")
            assessable = row.get("prediction", NOT_ASSESSABLE) != NOT_ASSESSABLE
            chances.append(float(row["p_malignant"]) if assessable else None)
            if mark.lesion:  # a DICOM header may have told the side and the date
                read = SavedView.model_validate_json(saved)
                as_read[position] = replace(view, side=read.side, date=read.date), mark
        self._joint = joint_probabilities(as_read, chances)
        present.update(["p_lesion"] if self._joint else [])
        measured = [
            column
            for f in settings.pipeline.reported
            for column in [c for c in dict.fromkeys((f.name, f.name_in_pixels)) if c in present]
            or [f.name]
        ]
        extras = [column for column in _EXTRAS if column in present]
        place = ["image", *({"frame"} & present), *CORNERS]
        names = "id", *measured, *VERDICT, *extras, *PROVENANCE, *own, *place, *FOR_PROGRAMS
        self.columns = list(dict.fromkeys(names))

    def __len__(self) -> int:
        return len(self._marks)

    def __iter__(self) -> Iterator[Row]:
        for position, (view, mark) in enumerate(self._marks):
            row: Row = {"id": mark.id, **self._journal.entry(mark).row}
            row |= {name: cell for name, cell in self._own_cells(view, mark).items() if cell != ""}
            if position in self._joint:
                row["p_lesion"] = self._joint[position]
            yield row

    def _own_cells(self, view: View, mark: Mark) -> Row:
        """The manifest's cells, or what it would say. A name that a result has gets a prefix."""
        if not mark.cells:
            return place_columns(view, mark, self._folder) | mark_columns(view, mark)
        ours = ("id", "outline_origin", "doubts") if mark.mask or mark.mass else ("id",)
        return {
            f"manifest_{name}" if _is_result(name) else name: cell
            for name, cell in mark.cells.items()
            if name not in ours and (cell or name not in ("outline_origin", "doubts"))
        } | click_columns(mark)


@functools.cache
def _is_result(name: str) -> bool:
    return column_key(name) in (*BY_COLUMN, *VERDICT, *_EXTRAS, *PROVENANCE, *FOR_PROGRAMS)
