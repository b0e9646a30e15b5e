"""Tables, as people and spreadsheets really save them."""

import csv
import functools
import io
import locale
import math
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from mammoshape.errors import InputError, reading
from mammoshape.io.limits import check_text_size

type Row = dict[str, float | str]
type Lines = Iterable[tuple[int, list[str]]]

_SEPARATORS = ",;\t|"
_TITLE_LINES = 50
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "?", "unknown"}
_XLS_SIGNATURE = bytes.fromhex("d0cf11e0a1b11ae1")
_GUARDED = re.compile(r"^'(?=[=+\-@])")  # how `table_bytes` writes what looks like a formula
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Column names as they were typed, and each row's cells by its line number."""

    header: list[str]
    rows: dict[int, list[str]]

    def records(self) -> list[dict[str, str]]:
        """Each row by column key."""
        keys = [column_key(name) for name in self.header]
        return [dict(zip(keys, cells, strict=True)) for cells in self.rows.values()]


@functools.lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """`Spacing (mm)`, `spacing-mm` and `SPACING_MM` name one column."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


def read_table(path: Path, is_header: Callable[[set[str]], bool], expected: str) -> Table:
    """Read the table that starts at the first line whose column keys satisfy `is_header`."""
    with reading(path):
        check_text_size(path)
        with path.open("rb") as file:
            is_xls = file.read(len(_XLS_SIGNATURE)) == _XLS_SIGNATURE
        is_workbook = is_xls or zipfile.is_zipfile(path)
        readings = _sheet_readings(path, is_xls) if is_workbook else _text_readings(path)
        for first, rest in readings:
            if is_header(set(map(column_key, first))):
                return _table(first, rest)
        raise InputError(f"no line names the columns. {expected}")


def _sheet_readings(path: Path, is_xls: bool) -> Iterator[tuple[list[str], Lines]]:
    """Each line that could be the header, with the lines below it."""
    from mammoshape.io.spreadsheets import xls_sheets, xlsx_sheets

    for rows in xls_sheets(path) if is_xls else xlsx_sheets(path):
        width = max(map(len, rows), default=0)
        for start, first in enumerate(rows[:_TITLE_LINES], 1):
            yield first + [""] * (width - len(first)), enumerate(rows[start:], start + 1)


def _text_readings(path: Path) -> Iterator[tuple[list[str], Lines]]:
    """Each line that could be the header, split at each separator, with the lines below it."""
    from bs4.dammit import UnicodeDammit

    # Excel saves "Unicode text" as marked UTF-16, and plain CSV in its computer's code page. These
    # are tried in order, since a statistical guess takes some sound UTF-8 for another encoding.
    encodings = ["utf-8", locale.getencoding(), "cp1252"]
    text = UnicodeDammit(path.read_bytes(), user_encodings=encodings).unicode_markup
    lines = io.StringIO(text, newline=None).readlines()

    def records(start: int, separator: str) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
        previous = start
        for cells in reader:
            line = start + reader.line_num
            if line > previous + 1 and "".join(lines[previous:line]).count('"') % 2:
                raise InputError(f"line {previous + 1} opens a quote that is never closed.")
            yield line, cells
            previous = line

    for start, line in enumerate(lines[:_TITLE_LINES]):
        for separator in _SEPARATORS:
            first = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            yield first, records(start + 1, separator)


def _table(first: list[str], lines: Lines) -> Table:
    header = [name.strip() for name in first]
    if repeated := [key for key, n in Counter(map(column_key, header)).items() if key and n > 1]:
        raise InputError(f"two columns are named '{repeated[0]}'.")
    rows = {}
    for line, cells in lines:
        cells = [_GUARDED.sub("", cell.strip()) for cell in cells]
        if any(cells[len(header) :]):
            raise InputError(
                f"line {line} has more cells than the header. "
                "Put quotes around a value that holds the separator."
            )
        if any(cells) and cells != header:
            rows[line] = (cells + [""] * len(header))[: len(header)]
    return Table(header, rows)


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def parse_number(text: str) -> float:
    """Read a number with a decimal point or a decimal comma."""
    if not _NUMBER.fullmatch(plain := unicodedata.normalize("NFKC", text)):
        raise InputError(f"'{text}' is not a number")
    return float(plain.replace(",", "."))


def columns_of(rows: Iterable[Mapping[str, object]]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row))


def table_bytes(columns: Sequence[str], rows: Iterable[Mapping[Any, object]]) -> bytes:
    text = io.StringIO()
    write_table(text, columns, rows)
    return text.getvalue().encode()


def write_table(file: TextIO, columns: Sequence[str], rows: Iterable[Mapping[Any, object]]) -> None:
    """CSV, in which missing values and NaN are empty cells."""
    writer = csv.writer(file)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, float) and math.isnan(value):
        return ""
    if isinstance(value, str) and re.match(r"[=+\-@\t\r].", value) and not _NUMBER.fullmatch(value):
        return "'" + value  # a spreadsheet would run it as a formula
    return value
