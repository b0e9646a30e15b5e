"""Labelled masses from a table of features."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from mammoshape import fingerprints, texture_settings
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

NO_LABEL, NOT_MEASURED = "not labelled benign or malignant", "could not be measured"
_READ = {*NAMES, *CORNERS}
_DECLINED = Doubt("declined", "Its table calls it not assessable.", blocks=True)


def with_provenance(row: FeatureRow, cells: Mapping[str, object]) -> FeatureRow:
    """Give a row the origin, fingerprints, texture settings and doubt that its cells state."""
    row.origin = parse_origin(str(cells.get("outline_origin", "")))
    row.fingerprints = fingerprints.in_cell(str(cells.get("fingerprints", "")))
    if isinstance(settings := cells.get(texture_settings.COLUMN), str) and settings:
        row.texture = texture_settings.TextureSettings.in_cell(settings)
    if cells.get("prediction") == NOT_ASSESSABLE:
        row.doubts.append(_DECLINED)
    return row


def lacking(table: Table, columns: Sequence[str]) -> list[str]:
    """The columns that the table has neither in millimetres nor in pixels."""
    keys = set(map(column_key, table.header))
    in_pixels = {x for x in columns if x in BY_COLUMN and BY_COLUMN[x].name_in_pixels in keys}
    return [name for name in columns if name not in keys and name not in in_pixels]


def table_dataset(table: Table, columns: tuple[str, ...], folder: Path) -> Dataset:
    """`folder` is the one that the table's paths start from."""
    keys = [column_key(name) for name in table.header]
    if missing := lacking(table, columns):
        shown = ", ".join([*missing[:5], "..."] if len(missing) > 5 else missing)
        raise InputError(f"it is no manifest, and lacks {len(missing)} feature columns: {shown}.")
    numeric = [key for key in keys if key in columns or key.startswith("learned_")]
    labelled, left_out = named(table), Counter[str]()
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
        # The values are in the row, and need not be kept twice.
        about = labelled.rows[line].items()
        labelled.rows[line] = {k: cell for k, cell in about if k in _READ or k not in row}
        view, mark = row_as_mark(text.get("id", f"line {line}"), labelled, line, folder)
        if not mark.best_label or (columns and all(map(math.isnan, row.values()))):
            notes.append(f"Left out line {line}: it has no label, or no values.")
            left_out[NOT_MEASURED if mark.best_label else NO_LABEL] += 1
            continue
        examples.append(Example(view, mark, with_provenance(row, text)))
    if not examples:
        raise InputError(" ".join(["no row has both a label and values.", *labelled.notes]))
    return Dataset(tuple(examples), columns, (*notes, *labelled.notes), tuple(left_out.items()))
