"""Manifests: a table with one mass a row."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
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
    parse_yes,
)
from mammoshape.io.columns import NamedTable, has_columns, named
from mammoshape.io.tables import is_missing, parse_number, read_table
from mammoshape.io.view_names import view_in
from mammoshape.mass import CORNERS, Box
from mammoshape.origins import TRACED, parse_origin
from mammoshape.prompts import Detection, Point, Prompt

_EXPECTED = "A manifest needs `image` with a box `x0,y0,x1,y1` or a click `x,y`, or `mask`."


@dataclass(frozen=True)
class Manifest:
    """`notes` say which column was taken for what, and what was not understood."""

    views: list[View]
    notes: list[str]


def read_manifest(path: Path, allow_empty: bool = False) -> list[View]:
    return open_manifest(path, allow_empty).views


def open_manifest(path: Path, allow_empty: bool = False, allow_unmarked: bool = False) -> Manifest:
    """Read every row. A repeated id is an error that names its line.

    With `allow_unmarked`, a row with only an image gives a view without marks.
    """
    manifest = _opened(path, allow_empty, "normal" if allow_unmarked else None)
    return replace(manifest, views=[_without_searches(view) for view in manifest.views])


def open_manifest_to_search(path: Path) -> Manifest:
    """As `open_manifest`, but a row with only an image gives a mark that `is_search`."""
    return _opened(path, allow_empty=False, unmarked_is="searched")


def _without_searches(view: View) -> View:
    if not any(mark.is_search for mark in view.marks):
        return view
    return replace(view, marks=tuple(m for m in view.marks if m.problem or not m.is_search))


def _opened(path: Path, allow_empty: bool, unmarked_is: str | None) -> Manifest:
    """`unmarked_is` tells the user what becomes of a row with only an image. None fails it."""
    allow_unmarked = unmarked_is is not None

    def is_wanted(names: Collection[str]) -> bool:
        return is_header(names) or (allow_unmarked and has_columns(names, "image"))

    typed = read_table(path, is_wanted, _EXPECTED)
    if not typed.rows and not allow_empty:
        raise InputError(f"{path} has no rows below its header.")
    try:
        table = named(typed)
        ids, folder = _ids(table.rows), path.absolute().parent
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
    marks = [row_as_mark(ids[line], table, line, folder, allow_unmarked) for line in table.rows]
    if unjoined := sum(bool(mark.lesion) and not is_joinable(view, mark) for view, mark in marks):
        table.notes.append(f"{unjoined} rows name a lesion but no patient, so they are not joined.")
    if not is_header(typed.header):
        table.notes.append(
            f"No column is known as a box or a mask, so every image is {unmarked_is}."
        )
    elif unmarked := sum(mark.is_search for _, mark in marks):
        table.notes.append(f"{unmarked} rows have no box, click or mask, so each is {unmarked_is}.")
    return Manifest(views_of(marks), table.notes)


def is_header(names: Collection[str]) -> bool:
    return has_columns(names, "mask") or any(
        has_columns(names, "image", place) for place in ("box", "point")
    )


def row_as_mark(
    name: str, table: NamedTable, line: int, folder: Path, allow_unmarked: bool = False
) -> Marked:
    """A mark, and what its row says of its view. Paths start from `folder`."""
    cells = table.rows[line]
    label = known_label(cells.get("label", ""))
    reader_label = known_label(cells.get("reader_label", "")) if "relabelled" in cells else ""
    if _given(cells, "relabelled").casefold() == "yes":
        label, reader_label = "", label
    image, mask = _path(folder, cells, "image"), _mask(folder, cells)
    has_a_place = any(_given(cells, column) for column in (*CORNERS, *table.point_columns))
    is_search = allow_unmarked and image is not None and not (mask or has_a_place)
    prompt, spacing, frame, overruled, problem = None, None, None, False, ""
    try:
        overruled = parse_yes(_given(cells, "overruled"), "overruled")
        if text := _given(cells, "frame"):
            frame = parse_frame(text)
        if text := _given(cells, "spacing_mm"):
            spacing = parse_spacing(text)
        prompt = _prompt(cells, table, mask is not None) if image else None
        if prompt is None and mask is None and not is_search:
            raise InputError("it needs an image and x0, y0, x1, y1 or x, y, or a mask")
    except InputError as error:
        problem = f"Line {line}: {str(error).rstrip('.')}."
    named_view = view_in(_given(cells, "view"))
    date = parse_date(_given(cells, "date"), table.day_first)
    view = View(
        image.stem if image else name,
        image,
        spacing=spacing,
        spacing_source=GIVEN,
        patient=_given(cells, "patient"),
        date=date,
        visit="" if date else _given(cells, "date"),  # such as `baseline`, or a year
        side=parse_side(_given(cells, "side")) or named_view.side,
        projection=named_view.projection or _given(cells, "view").upper(),
        modifier=_given(cells, "view_modifier") or named_view.modifier,
    )
    mark = Mark(
        name,
        prompt=prompt,
        mask=mask,
        frame=frame,
        label=label,
        reader_label=reader_label,
        lesion=_given(cells, "lesion"),
        overruled=overruled,
        cells=cells,
        problem=problem,
        is_search=is_search,
    )
    return view, mark


def is_unsure(mark: Mark) -> bool:
    """Whether its row says that it may or may not be a mass."""
    return parse_yes(_given(mark.cells, "unsure"), "unsure")


def _prompt(cells: dict[str, str], table: NamedTable, has_mask: bool) -> Prompt | None:
    """A mask or a box comes before a plain `x` and `y`. A box with a `p_mass` is a detector's."""
    if table.clicks_come_first and (point := _click(cells, table)):
        return point
    if corners := _positions(cells, CORNERS, table, "box"):
        box = Box(*(math.floor(corner + 0.5) for corner in corners))
        p_mass = _given(cells, "p_mass")
        return Detection(box, _p_mass(p_mass)) if p_mass else box
    if has_mask:
        return None
    missing = [corner for corner in CORNERS if not _given(cells, corner)]
    if len(missing) < len(CORNERS):
        raise InputError(f"its box lacks {', '.join(missing)}")
    return _click(cells, table)


def _click(cells: dict[str, str], table: NamedTable) -> Point | None:
    point = _positions(cells, table.point_columns, table, "click")
    return Point(*point) if point else None


def _p_mass(text: str) -> float:
    p_mass = parse_number(text.removesuffix("%").strip()) / (100 if text.endswith("%") else 1)
    if not 0 <= p_mass <= 1:
        raise InputError(f"its p_mass, {text}, is not between 0 and 1")
    return p_mass


def _positions(
    cells: dict[str, str], columns: Collection[str], table: NamedTable, what: str
) -> list[float]:
    """The numbers in these columns, or none if any of them is empty."""
    if not columns or not all(_given(cells, column) for column in columns):
        return []
    numbers = [parse_position(cells[column], table.decimal_marks) for column in columns]
    if max(numbers) <= 1 and any(number % 1 for number in numbers):
        raise InputError(f"its {what} is in fractions of the image's size. Give it in pixels")
    return numbers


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
        if name := cells.get("id"):
            if name in lines:
                raise InputError(f"line {line}: the id '{name}' is also on line {lines[name]}.")
            lines[name] = line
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


def _given(cells: Mapping[str, str], column: str) -> str:
    text = cells.get(column, "")
    return "" if is_missing(text) else text


def _path(folder: Path, cells: dict[str, str], column: str) -> Path | None:
    text = _given(cells, column)
    return folder / text.replace("\\", "/") if text else None
