"""A labels layer's features: our rows, beside what the user or another plugin put there."""

from collections.abc import Sequence

import pandas as pd

from mammoshape.io.tables import Row

NUMBER = "index"  # napari looks up a label's row by this column


def other_columns(table: pd.DataFrame, ours: Sequence[str] = ()) -> pd.DataFrame:
    """Those that are not ours, by label."""
    if NUMBER in table:
        table = table.set_index(NUMBER)
    elif "label" in table and pd.api.types.is_integer_dtype(table["label"]):
        table = table.set_index("label", drop=False)
    return table.drop(columns=list(ours), errors="ignore").rename_axis(NUMBER).dropna(how="all")


def with_rows(theirs: pd.DataFrame, rows: dict[int, Row]) -> tuple[pd.DataFrame, list[str]]:
    """The layer's features, and which columns are ours."""
    ours = pd.DataFrame(list(rows.values()), index=pd.Index(list(rows), dtype=int))
    theirs = theirs.rename(columns={name: f"{name}_before" for name in ours.columns})
    table = ours.join(theirs, how="outer") if len(theirs.columns) else ours
    return table.rename_axis(NUMBER).reset_index(), list(ours.columns)
