"""Labelled masses from a table of features."""

import math
from collections.abc import Mapping
from pathlib import Path

from mammoshape import fingerprints
from mammoshape.diagnosis import NOT_ASSESSABLE
from mammoshape.doubts import Doubt
from mammoshape.errors import InputError
from mammoshape.exam.manifest import row_as_mark
from mammoshape.features import FeatureRow
from mammoshape.features.catalogue import BY_COLUMN
from mammoshape.io.columns import NAMES, named
from mammoshape.io.tables import Table, column_key, is_missing, parse_number
from mammoshape.learning.dataset import Dataset, Example
from mammoshape.mass import CORNERS
from mammoshape.origins import parse_origin

_DESCRIPTIVE = {*NAMES, *CORNERS, "pixel_size", "reader_label", "relabelled"}
_DECLINED = Doubt("declined", "Its table calls it not assessable.", blocks=True)


def described(row: FeatureRow, cells: Mapping[str, object]) -> FeatureRow:
    """Give a row what our tables say beside its values."""
    row.origin = parse_origin(str(cells.get("outline_origin", "")))
    row.fingerprints = fingerprints.in_cell(str(cells.get("fingerprints", "")))
    if cells.get("prediction") == NOT_ASSESSABLE:
        row.doubts.append(_DECLINED)
    return row


def table_dataset(table: Table, columns: tuple[str, ...], folder: Path) -> Dataset:
    """`folder` is the one that the table's paths start from."""
    keys = [column_key(name) for name in table.header]
    in_pixels = {
        name for name in columns if name in BY_COLUMN and BY_COLUMN[name].name_in_pixels in keys
    }
    if missing := [name for name in columns if name not in keys and name not in in_pixels]:
        shown = ", ".join(missing[:5]) + (", ..." if len(missing) > 5 else "")
        raise InputError(f"it is no manifest, and lacks {len(missing)} feature columns: {shown}.")
    numeric = [key for key in keys if key in columns or key.startswith("learned_")]
    labelled = named(table)
    examples, notes, decimal_marks = [], [], set()
    for line, cells in table.rows.items():
        text = {key: cell for key, cell in zip(keys, cells, strict=True) if not is_missing(cell)}
        row = FeatureRow(dict.fromkeys(numeric, math.nan))
        for key in text.keys() & row.keys():
            decimal_marks.update(set(text[key]) & set(".,"))
            try:
                row[key] = parse_number(text[key])
            except InputError as error:
                raise InputError(f"line {line}, column {key}: {error}.") from None
        if len(decimal_marks) > 1:
            raise InputError(f"line {line}: numbers have both '.' and ','. Use one decimal mark.")
        name = text.get("id", f"line {line}")
        about = {k: cell for k, cell in labelled.rows[line].items() if k in _DESCRIPTIVE}
        labelled.rows[line] = about  # the values are in the row, and need not be kept twice
        view, mark = row_as_mark(name, labelled, line, folder)
        if not mark.best_label or all(map(math.isnan, row.values())):
            notes.append(f"Left out line {line}: it has no label, or no values.")
            continue
        examples.append(Example(view, mark, described(row, text)))
    if not examples:
        raise InputError(" ".join(["no row has both a label and values.", *labelled.notes]))
    return Dataset(tuple(examples), columns, (*notes, *labelled.notes))
