"""Manifests: a table with one mass a row."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from mammoshape.errors import InputError
from mammoshape.io.tables import column_key, is_missing, parse_number, read_table
from mammoshape.mammogram import Spacing, as_spacing
from mammoshape.mass import Box

_CORNERS = ("x0", "y0", "x1", "y1")
_KNOWN = {"id", "image", "mask", *_CORNERS, "label", "patient", "lesion", "view", "spacing_mm"}
_KNOWN |= {"frame", "outline"}
_LABELS = {
    **dict.fromkeys(["benign", "b", "0", "0_0", "false", "benign_without_callback"], "benign"),
    **dict.fromkeys(["malignant", "malign", "m", "1", "1_0", "true"], "malignant"),
}
_EXPECTED = "A manifest needs `image` and `x0,y0,x1,y1`, or `mask`."


@dataclass(frozen=True, eq=False)
class Case:
    """One row. `problem` says why it cannot be analysed; `cells` is the row as text in `source`."""

    id: str
    image: Path | None = None
    mask: Path | None = None
    box: Box | None = None
    spacing: Spacing | None = None
    label: str = ""
    patient: str = ""
    lesion: str = ""
    problem: str = ""
    cells: dict[str, str] = field(default_factory=dict)
    source: Path | None = None
    frame: int | None = None
    outline: str | None = None


def read_manifest(path: Path, allow_empty: bool = False) -> list[Case]:
    """Read every row. A repeated id or an unknown label is an error that names its line."""
    table = read_table(path, is_header, _EXPECTED)
    if not table.rows and not allow_empty:
        raise InputError(f"{path} has no rows below its header.")
    names = [key if (key := column_key(name)) in _KNOWN else name for name in table.header]
    rows = {
        line: {name: cell for name, cell in zip(names, cells, strict=True) if name}
        for line, cells in table.rows.items()
    }
    try:
        ids = _ids(rows)
        return [_case(ids[line], cells, path.absolute(), line) for line, cells in rows.items()]
    except InputError as error:
        raise InputError(f"{path}, {error}") from None


def input_files(cases: Iterable[Case]) -> set[Path]:
    return {path for case in cases for path in (case.source, case.image, case.mask) if path}


def is_header(keys: set[str]) -> bool:
    return "mask" in keys or {"image", *_CORNERS} <= keys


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


def _case(name: str, cells: dict[str, str], source: Path, line: int) -> Case:
    if label := _given(cells, "label"):
        cells["label"] = label = parse_label(label, line)
    image, mask = _path(source.parent, cells, "image"), _path(source.parent, cells, "mask")
    box, spacing, frame, problem = None, None, None, ""
    try:
        if text := _given(cells, "frame"):
            frame = parse_coordinate(text)
        if text := _given(cells, "spacing_mm"):
            spacing = as_spacing(parse_number(re.sub(r"(?i)\s*mm$", "", text)))
        if image and all(_given(cells, corner) for corner in _CORNERS):
            box = Box(*(parse_coordinate(cells[corner]) for corner in _CORNERS))
        elif mask is None:
            raise InputError("it needs an image and x0, y0, x1, y1, or a mask")
    except InputError as error:
        problem = f"Line {line}: {str(error).rstrip('.')}."
    patient, lesion = _given(cells, "patient"), _given(cells, "lesion")
    about = label, patient, lesion, problem, cells, source
    return Case(name, image, mask, box, spacing, *about, frame, _given(cells, "outline") or None)


def parse_label(text: str, line: int | None = None) -> str:
    """`benign` or `malignant`."""
    if column_key(text) not in _LABELS or text.startswith("-"):
        place = f"line {line}: the" if line else "The"
        raise InputError(f"{place} label '{text}' is neither benign nor malignant.")
    return _LABELS[column_key(text)]


def parse_coordinate(text: str) -> int:
    """Read a pixel position, refusing one whose separator may mark thousands."""
    if re.fullmatch(r"[1-9][.,]\d{3}", text):
        whole = re.sub("[.,]", "", text)
        raise InputError(f"'{text}' is ambiguous: write {whole} or {text[0]}, without a separator")
    number = parse_number(text)
    if abs(number) > 1e9:
        raise InputError(f"'{text}' is not a pixel position")
    return int((number + 0.5) // 1)
