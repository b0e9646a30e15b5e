"""Excel workbooks, read as they look."""

import datetime
import io
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries

type Sheet = list[list[str]]


def xlsx_sheets(path: Path) -> Iterator[Sheet]:
    """The rows of each sheet that is not hidden."""
    with path.open("rb") as file:
        reader: Any = ExcelReader(file, read_only=True, data_only=True)
        reader.read()
        members = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
        for sheet in reader.wb.worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # some programs record a wrong size
                rows = [[_text(c.value, c.number_format) for c in row] for row in sheet.iter_rows()]
                with reader.archive.open(members[sheet.title]) as xml:
                    yield _filled(rows, _merged_ranges(xml))


def xls_sheets(path: Path) -> Iterator[Sheet]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=path.read_bytes(),
        formatting_info=True,
        ragged_rows=True,
        logfile=io.StringIO(),
    )

    def text(cell: Any) -> str:
        value = cell.value
        if cell.ctype == xlrd.XL_CELL_DATE:
            value = xlrd.xldate_as_datetime(value, book.datemode)
        elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
            value = bool(value)
        elif cell.ctype == xlrd.XL_CELL_ERROR:
            value = xlrd.error_text_from_code[value]
        style = book.format_map.get(book.xf_list[cell.xf_index].format_key)
        return _text(value, style.format_str if style else "")

    for sheet in book.sheets():
        if not sheet.visibility:
            rows = [list(map(text, row)) for row in sheet.get_rows()]
            yield _filled(rows, ((top, end, left) for top, end, left, _ in sheet.merged_cells))


def _text(value: object, number_format: str | None) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int) and set(number_format or "") == {"0"}:  # an id such as 007
        return str(value).zfill(len(number_format or ""))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)


def _merged_ranges(xml: Any) -> Iterator[tuple[int, int, int]]:
    """openpyxl gives them only after loading a whole workbook, which takes far more memory."""
    for _, element in ElementTree.iterparse(xml):
        if element.tag.endswith("}mergeCell"):
            left, top, _, bottom = range_boundaries(element.attrib["ref"])
            if left and top and bottom:
                yield top - 1, bottom, left - 1
        element.clear()


def _filled(rows: Sheet, merged: Iterable[tuple[int, int, int]]) -> Sheet:
    """Copy the value of cells that are merged down a column into each row that has content."""
    for top, end, column in merged:
        if top < len(rows) and column < len(rows[top]):
            for row in rows[top + 1 : end]:
                if any(row):
                    row += [""] * (column + 1 - len(row))
                    row[column] = rows[top][column]
    return rows


def workbook_bytes(columns: Sequence[str], rows: Iterable[Mapping[Any, object]]) -> bytes:
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("masses")
    sheet.freeze_panes = "B2"

    def cell(value: object) -> object:
        if isinstance(value, float) and not math.isfinite(value):
            return None
        if not isinstance(value, str):
            return value
        if not value:
            return None
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", value))
        text.data_type = "s"  # or one that starts with = becomes a formula
        return text

    for values in (columns, *([row.get(column) for column in columns] for row in rows)):
        sheet.append([cell(value) for value in values])
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()
