"""CSV tables, as people and spreadsheets really save them."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mammoshape.errors import InputError, reading

MAX_TABLE_BYTES = 200_000_000
_SEPARATORS = ",;\t|"
_TITLE_LINES = 50
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Column names as they were typed, and each row's cells by its line number."""

    header: list[str]
    rows: dict[int, list[str]]


def column_key(name: str) -> str:
    """`Spacing (mm)`, `spacing-mm` and `SPACING_MM` name one column."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def read_table(path: Path, is_header: Callable[[set[str]], bool], expected: str) -> Table:
    """Read the table that starts at the first line whose column keys satisfy `is_header`."""
    with reading(path):
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"it is over the limit of {MAX_TABLE_BYTES // 10**6} MB.")
        try:
            lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
        except UnicodeDecodeError:
            raise InputError("it is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
        for start, line in enumerate(lines[:_TITLE_LINES]):
            for separator in _SEPARATORS:
                names = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                if is_header({column_key(name) for name in names}):
                    return _parse(lines, start, separator)
        raise InputError(f"no line names the columns. {expected}")


def _parse(lines: list[str], start: int, separator: str) -> Table:
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    header = [name.strip() for name in next(reader)]
    keys = [column_key(name) for name in header]
    if repeated := [key for key in keys if key and keys.count(key) > 1]:
        raise InputError(f"two columns are named '{repeated[0]}'.")
    rows = {}
    previous = start + 1
    for cells in reader:
        line = start + reader.line_num
        if line > previous + 1 and "".join(lines[previous:line]).count('"') % 2:
            raise InputError(f"line {previous + 1} opens a quote that is never closed.")
        previous = line
        cells = [cell.strip() for cell in cells]
        if any(cells[len(header) :]):
            raise InputError(
                f"line {line} has more cells than the header. "
                f"Put quotes around a value that holds '{separator}'."
            )
        if any(cells) and cells != header:
            rows[line] = (cells + [""] * len(header))[: len(header)]
    return Table(header, rows)


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def parse_number(text: str) -> float:
    """Read a number with a decimal point or a decimal comma."""
    if not _NUMBER.fullmatch(text):
        raise InputError(f"'{text}' is not a number")
    return float(text.replace(",", "."))


def columns_of(rows: Iterable[Mapping[str, object]]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row))


def table_bytes(columns: Sequence[str], rows: Iterable[Mapping[Any, object]]) -> bytes:
    """CSV in UTF-8. Missing values and NaN are empty cells."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue().encode()


def _cell(value: object) -> object:
    if isinstance(value, float) and math.isnan(value):
        return ""
    if isinstance(value, str) and re.match(r"[=+\-@\t\r].", value) and not _NUMBER.fullmatch(value):
        return "'" + value  # a spreadsheet would run it as a formula
    return value
