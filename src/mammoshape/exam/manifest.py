"""Manifests: a table with one mass a row."""

import math
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from mammoshape.doubts import outline_doubts_in
from mammoshape.errors import InputError
from mammoshape.exam.lesions import is_joinable
from mammoshape.exam.mark import Mark, MaskFile
from mammoshape.exam.view import GIVEN, Marked, View, views_of
from mammoshape.io.cells import (
    known_label,
    parse_date,
    parse_frame,
    parse_position,
    parse_side,
    parse_spacing,
)
from mammoshape.io.columns import NamedTable, has_columns, named
from mammoshape.io.tables import is_missing, read_table
from mammoshape.mass import CORNERS, Box
from mammoshape.origins import TRACED, parse_origin

_EXPECTED = "A manifest needs `image` and `x0,y0,x1,y1`, or `mask`."


@dataclass(frozen=True)
class Manifest:
    """`notes` say which column was taken for what, and what was not understood."""

    views: list[View]
    notes: list[str]


def read_manifest(path: Path, allow_empty: bool = False) -> list[View]:
    return open_manifest(path, allow_empty).views


def open_manifest(path: Path, allow_empty: bool = False) -> Manifest:
    """Read every row. A repeated id is an error that names its line."""
    typed = read_table(path, is_header, _EXPECTED)
    if not typed.rows and not allow_empty:
        raise InputError(f"{path} has no rows below its header.")
    try:
        table = named(typed)
        ids, folder = _ids(table.rows), path.absolute().parent
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
    marks = [row_as_mark(ids[line], table, line, folder) for line in table.rows]
    if unjoined := sum(bool(mark.lesion) and not is_joinable(view, mark) for view, mark in marks):
        table.notes.append(f"{unjoined} rows name a lesion but no patient, so they are not joined.")
    return Manifest(views_of(marks), table.notes)


def is_header(names: Collection[str]) -> bool:
    return has_columns(names, "mask") or has_columns(names, "image", "box")


def row_as_mark(name: str, table: NamedTable, line: int, folder: Path) -> Marked:
    """A mark, and what its row says of its view. Paths start from `folder`."""
    cells = table.rows[line]
    label = known_label(cells.get("label", ""))
    reader_label = known_label(cells.get("reader_label", "")) if "relabelled" in cells else ""
    if _given(cells, "relabelled").casefold() == "yes":
        label, reader_label = "", label
    image, mask = _path(folder, cells, "image"), _mask(folder, cells)
    box, spacing, frame, problem = None, None, None, ""
    try:
        if text := _given(cells, "frame"):
            frame = parse_frame(text)
        if text := _given(cells, "spacing_mm"):
            spacing = parse_spacing(text)
        if image and all(_given(cells, corner) for corner in CORNERS):
            box = _box([parse_position(cells[corner], table.decimal_marks) for corner in CORNERS])
        elif mask is None:
            raise InputError("it needs an image and x0, y0, x1, y1, or a mask")
    except InputError as error:
        problem = f"Line {line}: {str(error).rstrip('.')}."
    view = View(
        image.stem if image else name,
        image,
        spacing=spacing,
        spacing_source=GIVEN,
        patient=_given(cells, "patient"),
        date=parse_date(_given(cells, "date"), table.day_first),
        side=parse_side(_given(cells, "side")) or _side_of_view(_given(cells, "view")),
        projection=_given(cells, "view").upper(),
    )
    mark = Mark(
        name,
        prompt=box,
        mask=mask,
        frame=frame,
        label=label,
        reader_label=reader_label,
        lesion=_given(cells, "lesion"),
        cells=cells,
        problem=problem,
    )
    return view, mark


def _side_of_view(text: str) -> str:
    """Such as `RCC` or `Left MLO`. `LM` is a projection, and names no side."""
    match = re.fullmatch(r"(l|r|left|right)[\W_]*(cc|mlo|ml|lm|xccl)", text, re.IGNORECASE)
    return parse_side(match[1]) if match else ""


def _box(corners: list[float]) -> Box:
    if max(corners) <= 1 and any(corner % 1 for corner in corners):
        raise InputError("its box is in shares of the image. Give it in pixels")
    return Box(*(math.floor(corner + 0.5) for corner in corners))


def _mask(folder: Path, cells: dict[str, str]) -> MaskFile | None:
    if (path := _path(folder, cells, "mask")) is None:
        return None
    origin = parse_origin(cells.get("outline_origin", "")) or TRACED
    doubts = outline_doubts_in(cells.get("doubts", ""))
    return MaskFile(path, _given(cells, "outline") or None, origin, doubts)


def _ids(rows: dict[int, dict[str, str]]) -> dict[int, str]:
    """The given ids; a row without one is named after its file."""
    lines: dict[str, int] = {}
    for line, cells in rows.items():
        if (name := cells.get("id")) and lines.setdefault(name, line) != line:
            raise InputError(f"line {line}: the id '{name}' is also on line {lines[name]}.")
    uses: Counter[str] = Counter()
    for line, cells in rows.items():
        if not cells.get("id"):
            file = _path(Path(), cells, "mask") or _path(Path(), cells, "image")
            name = stem = file.stem if file else "row"
            while name in lines:
                uses[stem] += 1
                name = f"{stem}_{uses[stem] + 1}"
            lines[name] = line
    return {line: name for name, line in lines.items()}


def _given(cells: dict[str, str], column: str) -> str:
    text = cells.get(column, "")
    return "" if is_missing(text) else text


def _path(folder: Path, cells: dict[str, str], column: str) -> Path | None:
    text = _given(cells, column)
    return folder / text.replace("\\", "/") if text else None
