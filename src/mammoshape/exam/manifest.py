"""Manifests: a table with one mass a row."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mammoshape.doubts import outline_doubts_in
from mammoshape.errors import InputError
from mammoshape.exam.mark import Mark, MaskFile
from mammoshape.exam.view import GIVEN, Marked, View, parse_date, parse_side, views_of
from mammoshape.io.cells import parse_coordinate, parse_label
from mammoshape.io.tables import column_key, is_missing, parse_number, read_table
from mammoshape.mammogram import Spacing, as_spacing
from mammoshape.mass import CORNERS, Box
from mammoshape.origins import Traced, parse_origin

_KNOWN = {"id", "image", "mask", *CORNERS, "label", "patient", "lesion", "view", "spacing_mm"}
_KNOWN |= {"frame", "outline", "outline_origin", "doubts"}
_EXPECTED = "A manifest needs `image` and `x0,y0,x1,y1`, or `mask`."


def read_manifest(path: Path, allow_empty: bool = False) -> list[View]:
    """Read every row. A repeated id or an unknown label is an error that names its line."""
    table = read_table(path, is_header, _EXPECTED)
    if not table.rows and not allow_empty:
        raise InputError(f"{path} has no rows below its header.")
    names = column_names(table.header)
    rows = {
        line: {name: cell for name, cell in zip(names, cells, strict=True) if name}
        for line, cells in table.rows.items()
    }
    try:
        ids, folder = _ids(rows), path.absolute().parent
        return views_of(row_as_mark(ids[line], cells, folder, line) for line, cells in rows.items())
    except InputError as error:
        raise InputError(f"{path}, {error}") from None


def column_names(header: Iterable[str]) -> list[str]:
    """Our own columns in their one spelling, and the others as they were typed."""
    return [key if (key := column_key(name)) in _KNOWN else name for name in header]


def is_header(keys: set[str]) -> bool:
    return "mask" in keys or {"image", *CORNERS} <= keys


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


def row_as_mark(name: str, cells: dict[str, str], folder: Path, line: int) -> Marked:
    """A mark, and what its row says of its view. `cells` are named by `column_names`."""
    by_key = {column_key(column): cell for column, cell in cells.items()}
    reader_label = _given(cells, "reader_label") if "relabelled" in cells else ""
    if label := _given(cells, "label"):
        cells["label"] = label = parse_label(label, line)
    if _given(cells, "relabelled").casefold() == "yes":
        label, reader_label = "", label
    image, mask = _path(folder, cells, "image"), _mask(folder, cells)
    box, spacing, frame, problem = None, None, None, ""
    try:
        if text := _given(cells, "frame"):
            frame = parse_coordinate(text)
        if text := _given(cells, "spacing_mm"):
            spacing = _spacing(text)
        if image and all(_given(cells, corner) for corner in CORNERS):
            box = Box(*(parse_coordinate(cells[corner]) for corner in CORNERS))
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
        date=parse_date(_given(by_key, "date")),
        side=parse_side(_given(by_key, "side")),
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


def _mask(folder: Path, cells: dict[str, str]) -> MaskFile | None:
    if (path := _path(folder, cells, "mask")) is None:
        return None
    origin = parse_origin(cells.get("outline_origin", "")) or Traced()
    doubts = outline_doubts_in(cells.get("doubts", ""))
    return MaskFile(path, _given(cells, "outline") or None, origin, doubts)


def _spacing(text: str) -> Spacing:
    """One number, or row and column as `0.1 x 0.2`."""
    sides = re.split(r"(?i)\s*x\s*", re.sub(r"(?i)\s*mm$", "", text))
    numbers: Any = tuple(map(parse_number, sides))
    return as_spacing(numbers if len(numbers) > 1 else numbers[0])
