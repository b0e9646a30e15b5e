"""What people type into the cells of a table."""

import re

from mammoshape.errors import InputError
from mammoshape.io.tables import column_key, parse_number

_LABELS = {
    **dict.fromkeys(["benign", "b", "0", "0_0", "false", "benign_without_callback"], "benign"),
    **dict.fromkeys(["malignant", "malign", "m", "1", "1_0", "true"], "malignant"),
}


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
