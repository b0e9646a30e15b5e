"""A results folder, read back."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from mammoshape.cohort.format_1 import on_todays_pixels
from mammoshape.cohort.layout import IMAGES_FILE, MARKS_FILE, RESULTS_FILE, SKIPPED_FILE, Skipped
from mammoshape.cohort.pseudonyms import PseudonymKey
from mammoshape.cohort.run_record import RunRecord, read_record
from mammoshape.description import LENGTHS
from mammoshape.diagnosis import Model
from mammoshape.errors import InputError, reading
from mammoshape.exam import format_1
from mammoshape.exam.manifest import row_as_mark
from mammoshape.exam.mark import MaskFile
from mammoshape.exam.saved import SavedView
from mammoshape.exam.view import Marked, View, sameness, views_of
from mammoshape.features.catalogue import BY_COLUMN
from mammoshape.finding import VERDICT
from mammoshape.io.columns import named
from mammoshape.io.file_names import released_name
from mammoshape.io.tables import Row, Table, parse_number, read_table
from mammoshape.origins import Automatic
from mammoshape.segmentation import SEGMENTERS, segmenter_or

NUMERIC = {*BY_COLUMN, "p_malignant", "p_lesion"}
DESCRIBED_IN_NUMBERS = {*LENGTHS, "density_rank", "size_change_mm", "doubling_days"}
_NOT_THE_MANIFESTS = {*NUMERIC, *VERDICT, "explanation", "pixel_size"}
_NOT_THE_MANIFESTS |= {"suggested_shape", "suggested_margin"}


@dataclass(frozen=True)
class FinishedRun:
    """`views` are as the run read them, with its outlines. `rows` are its results by mark id.

    `manifest` is where its input is, and `is_outdated` says that this has changed since.
    `searched` has each view that was searched, with its row of `images.csv`. One where nothing was
    found is not among the `views`. `key` is that of its pseudonyms.
    """

    folder: Path
    record: RunRecord
    views: list[View]
    rows: dict[str, Row]
    manifest: Path | None
    is_outdated: bool
    searched: list[tuple[View, Row]]
    key: PseudonymKey | None

    @property
    def segmenter(self) -> str:
        """What outlines new boxes: the run's, or `auto` if that was a file and is gone."""
        return segmenter_or(str(self.record.settings.get("segmenter")), SEGMENTERS["auto"]).source

    @property
    def model(self) -> Model | None:
        """None if there was none, or it is gone or has changed."""
        return self.record.model.to_model(self.folder) if self.record.model else None

    @property
    def skipped(self) -> list[Skipped]:
        if SKIPPED_FILE not in self.record.files or not (self.folder / SKIPPED_FILE).exists():
            return []
        table = read_table(self.folder / SKIPPED_FILE, {"file", "reason"}.issubset, "")
        return [Skipped(self.folder / row["file"], row["reason"]) for row in table.records()]

    @property
    def change_notice(self) -> str:
        name = self.manifest.name if self.manifest else ""
        return f"{name} has changed since these results were made. Analyse it again."


def read_run(folder: Path) -> FinishedRun:
    record = read_record(folder)
    table = read_table(
        folder / RESULTS_FILE, {"id", "p_malignant"}.issubset, "It is no table of results."
    )
    manifest = record.manifest_file(folder)
    with reading(folder / RESULTS_FILE):
        rows = _rows_by_id(table, _value)
    key = PseudonymKey(folder) if record.has_pseudonyms else None
    unmarked: list[View] = []
    if record.format_version > 1:
        with reading(folder / MARKS_FILE):
            views = views_of(_marks(folder, key, unmarked))
    elif manifest is None:
        raise InputError(f"{folder} holds the results of one image, and does not name it.")
    else:
        with reading(folder / RESULTS_FILE):
            views = views_of(_marks_of_format_1(folder, record, table, manifest.parent))
    marked = [mark.id for view in views for mark in view.marks]
    if missing := [name for name in marked if name not in rows]:
        raise InputError(f"Cannot read {folder / RESULTS_FILE}: it has no row for '{missing[0]}'.")
    if len(marked) < len(rows):
        raise InputError(f"Cannot read {folder / MARKS_FILE}: it lacks some of the masses.")
    is_outdated = manifest is not None and manifest.is_file() and not record.is_input(manifest)
    return FinishedRun(
        folder, record, views, rows, manifest, is_outdated, _searched(folder, unmarked, views), key
    )


def _rows_by_id(table: Table, parse: Callable[[str, str], float | str]) -> dict[str, Row]:
    """Without their empty cells."""
    return {
        cells["id"]: {column: parse(column, cell) for column, cell in cells.items() if cell}
        for cells in table.records()
    }


def _value(column: str, cell: str) -> float | str:
    """An earlier release's results may have the user's own text under a name that is now ours."""
    if column in DESCRIBED_IN_NUMBERS:
        with contextlib.suppress(InputError):
            return parse_number(cell)
    return parse_number(cell) if column in NUMERIC else cell


def _searched(folder: Path, searched: list[View], views: list[View]) -> list[tuple[View, Row]]:
    if not searched:
        return []
    table = read_table(folder / IMAGES_FILE, {"id", "score"}.issubset, "It lists no images.")
    marked = {sameness(view): view for view in views}
    with reading(folder / IMAGES_FILE):
        rows = _rows_by_id(table, lambda name, x: parse_number(x) if name == "score" else x)
        if missing := [view.name for view in searched if view.name not in rows]:
            raise InputError(f"it has no row for '{missing[0]}'.")
    return [(marked.get(sameness(view), view), rows[view.name]) for view in searched]


def _marks(folder: Path, key: PseudonymKey | None, unmarked: list[View]) -> Iterator[Marked]:
    """A line without a mark is that of a searched image, and goes to `unmarked`."""
    with (folder / MARKS_FILE).open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                view = SavedView.model_validate_json(line).to_view(folder, packed=True)
            except ValidationError:
                raise InputError(f"line {number} is damaged.") from None
            if key and view.alias:
                view = replace(view, file=key.file(view.alias) or view.file)
            if not view.marks:
                unmarked.append(view)
            yield from ((view, mark) for mark in view.marks)


def _marks_of_format_1(
    folder: Path, record: RunRecord, table: Table, manifest_folder: Path
) -> Iterator[Marked]:
    """The table holds the manifest's cells. Outlines are there only if masks were asked for."""
    origin, files = Automatic(record.settings["segmenter"], 1), set(record.files)
    kept = [i for i, name in enumerate(table.header) if name not in _NOT_THE_MANIFESTS]
    cells = {line: [values[i] for i in kept] for line, values in table.rows.items()}
    manifest = named(Table([table.header[i] for i in kept], cells))
    for line, row in zip(table.rows, table.records(), strict=True):
        view, mark = row_as_mark(row["id"], manifest, line, manifest_folder)
        if not mark.mask and (name := f"masks/{released_name(mark.id)}.png") in files:
            mask = MaskFile(folder / name, None, origin, format_1.doubts_in(row["warning"]))
            mark = replace(mark, mask=mask) if mask.path.is_file() else mark
        yield view, on_todays_pixels(view, mark)
