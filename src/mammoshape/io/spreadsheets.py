"""Excel workbooks."""

import io
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE


def sheets_as_text(path: Path) -> Iterator[list[list[str]]]:
    """Each sheet's rows, as the text that they show."""
    with path.open("rb") as file:
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs record a wrong size
            yield [[_text(cell) for cell in row] for row in sheet.iter_rows()]


def _text(cell: Any) -> str:
    if cell.value is None:
        return ""
    if isinstance(cell.value, int) and set(cell.number_format) == {"0"}:  # an id such as 007
        return str(cell.value).zfill(len(cell.number_format))
    return str(cell.value)


def workbook_bytes(columns: Sequence[str], rows: Iterable[Mapping[Any, object]]) -> bytes:
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("masses")
    sheet.freeze_panes = "B2"

    def cell(value: object) -> object:
        if isinstance(value, float) and not math.isfinite(value):
            return None
        if not isinstance(value, str) or not value:
            return value if value != "" else None
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", value))
        text.data_type = "s"  # or one that starts with = becomes a formula
        return text

    for values in (columns, *([row.get(column) for column in columns] for row in rows)):
        sheet.append([cell(value) for value in values])
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()
