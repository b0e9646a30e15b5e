"""The results that a labels layer carries in `layer.features`, keyed by label."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from napari.layers import Labels

from mammoshape.plugin.layers import peek, state

# napari looks up a label's row by this column.
LABEL = "index"


@dataclass(frozen=True)
class Result:
    """One widget's values for one mass. `basis` identifies the pixels and spacing behind them."""

    basis: tuple[object, ...]
    values: dict[str, Any]
    warnings: tuple[str, ...]
    reasons: dict[str, str] = field(default_factory=dict)


def results_of(layer: Labels, part: str) -> dict[int, Result]:
    results: dict[int, Result] = (peek(layer, "results") or {}).get(part, {})
    return results


def reason_for(layer: Labels, label: int, column: str) -> str:
    """Why a cell is empty."""
    parts = (peek(layer, "results") or {}).values()
    return next((why for p in parts if label in p and (why := p[label].reasons.get(column))), "")


def store_results(layer: Labels, part: str, results: dict[int, Result]) -> None:
    """Replace one widget's results, and drop the other's for masses that have changed since."""
    parts = state(layer).get("results", {}) | {part: results}
    state(layer)["results"] = {
        name: {
            label: result
            for label, result in parts[name].items()
            if label in results and result.basis == results[label].basis
        }
        for name in sorted(parts)
    }
    publish(layer)


def publish(layer: Labels) -> None:
    """Write the results and the user's marks into `layer.features`."""
    parts, marks = (peek(layer, "results") or {}).values(), peek(layer, "marks") or {}
    rows = {}
    for label in sorted({label for results in parts for label in results} or marks):
        found = [results[label] for results in parts if label in results]
        warnings = dict.fromkeys(warning for result in found for warning in result.warnings)
        rows[label] = {name: value for result in found for name, value in result.values.items()}
        rows[label] |= {**marks.get(label, {}), "warning": " ".join(warnings)}
    ours = pd.DataFrame.from_dict(rows, orient="index")
    ours = ours[sorted(ours.columns, key=lambda name: name == "warning")]
    theirs = _foreign_columns(layer)
    theirs = theirs.rename(columns={name: f"{name}_before" for name in ours.columns})
    state(layer)["columns"] = list(ours.columns)
    table = ours.join(theirs, how="outer") if len(theirs.columns) else ours
    layer.features = table.rename_axis(LABEL).reset_index()


def _foreign_columns(layer: Labels) -> pd.DataFrame:
    """What the user or another plugin put into the features, by label."""
    table: pd.DataFrame = layer.features
    key = next((name for name in (LABEL, "label") if name in table), None)
    if key and pd.api.types.is_integer_dtype(table[key]):
        table = table.set_index(key, drop=key == LABEL)
    return table.drop(columns=state(layer).get("columns", []), errors="ignore")
