"""What people type into the cells of a table."""

import datetime
import functools
import math
import re
import unicodedata
from collections.abc import Iterable

from mammoshape.errors import InputError
from mammoshape.io.tables import parse_number
from mammoshape.mammogram import Spacing, as_spacing

_BENIGN = ("benign", "b", "0", "false", "benign without callback", "benign mass")
_MALIGNANT = ("malignant", "malign", "m", "1", "true", "malignant mass", "cancer", "carcinoma")
_LABELS = dict.fromkeys(_BENIGN, "benign") | dict.fromkeys(_MALIGNANT, "malignant")
_SIDES = {"l": "L", "left": "L", "r": "R", "right": "R"}
_MAYBE_THOUSANDS = re.compile(r"[1-9]([.,])\d{3}")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?\d\d")


def known_label(text: str) -> str:
    """`benign`, `malignant`, or empty for anything else, such as `benign?`."""
    text = unicodedata.normalize("NFKC", text)
    words = re.sub(r"(?<=\w)[\s_-]+(?=\w)", " ", text.strip().casefold())
    return _LABELS.get(re.sub(r"\.$|(?<=\d)[.,]0+$", "", words), "")


def parse_label(text: str) -> str:
    if not (label := known_label(text)):
        raise InputError(f"The label '{text}' is neither benign nor malignant.")
    return label


def parse_yes(text: str, column: str) -> bool:
    """Also as a spreadsheet in another language writes it. Empty is no."""
    word = re.sub(r"[.,]0+$", "", text.strip().casefold())
    if word in ("yes", "y", "true", "1", "x", "✓", "ja", "oui", "si", "sí", "wahr", "vrai"):
        return True
    if word in ("", "no", "n", "false", "0", "nein", "non", "falsch", "faux"):
        return False
    raise InputError(f"'{text}' under {column} is neither yes nor no")


def parse_side(text: str) -> str:
    """`L`, `R`, or empty for anything else."""
    return _SIDES.get(text.strip().casefold(), "")


def decimal_marks(numbers: Iterable[str]) -> str:
    """Which of `.` and `,` these numbers plainly use for decimals, as in `0,07` but not `1,234`."""
    marks = {
        match[1]
        for text in numbers
        if (match := re.search(r"\d([.,])\d", text)) and not _MAYBE_THOUSANDS.fullmatch(text)
    }
    return "".join(sorted(marks))


def parse_position(text: str, decimal_marks: str = "") -> float:
    """In pixels. `1.234` is a number only if its mark is among `decimal_marks`."""
    if (match := _MAYBE_THOUSANDS.fullmatch(text)) and match[1] not in decimal_marks:
        whole = text.replace(match[1], "")
        raise InputError(f"'{text}' is ambiguous: write {whole} or {text[0]}, without a separator")
    if abs(number := parse_number(text)) > 1e9:
        raise InputError(f"'{text}' is not a pixel position")
    return number


def parse_frame(text: str) -> int:
    if (number := parse_position(text)) != math.floor(number):
        raise InputError(f"'{text}' is not the number of a slice")
    return int(number)


def parse_spacing(text: str) -> Spacing:
    """One number, or row and column: `0.1 x 0.2`, DICOM's `0.1\\0.2`, or a list in brackets."""
    text = re.sub(r"(?i)\s*mm$", "", text)
    listed = re.fullmatch(r"[\[(](.*)[\])]", text)
    sides = listed[1].split(",") if listed else re.split(r"[xX\\]", text)
    numbers = [parse_number(side.strip(" '")) for side in sides]
    if len(numbers) > 2:
        raise InputError(f"'{text}' is not a pixel size")
    return as_spacing(numbers[0] if len(numbers) == 1 else (numbers[0], numbers[1]))


def is_day_first(texts: Iterable[str]) -> bool | None:
    """The order of a column's dates such as `03/04/2020`, or None if nothing in it tells."""
    found = [match for text in texts if (match := _YEAR_LAST.match(text))]
    if any(int(match[3]) > 12 for match in found):
        return False
    if any(int(match[1]) > 12 or match[2] == "." for match in found):
        return True
    order_matters = any(int(match[1]) != int(match[3]) for match in found)
    return None if order_matters else True


@functools.lru_cache(maxsize=4096)
def parse_date(text: str, day_first: bool = True) -> datetime.date | None:
    """None unless the text states a year, a month and a day."""
    from dateutil import parser as dates

    day_first = day_first and bool(_YEAR_LAST.match(text))
    try:
        # Whatever the text leaves out comes from the default, and so differs between these two.
        first, second = (
            dates.parse(text, dayfirst=day_first, ignoretz=True, default=default).date()
            for default in (datetime.datetime(2000, 1, 1), datetime.datetime(2004, 3, 3))
        )
    except ValueError, OverflowError:
        return None
    return first if first == second else None


def calendar_day(year: str, month: str, day: str) -> datetime.date | None:
    """From digits. None if there is no such day."""
    try:
        return datetime.date(int(year), int(month), int(day))
    except ValueError:
        return None
