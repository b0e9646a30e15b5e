"""The results that a labels layer carries in `layer.features`, keyed by label."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from napari.components import ViewerModel
from napari.layers import Labels

from mammoshape.diagnosis import NOT_ASSESSABLE
from mammoshape.diagnosis.views import joint_probability
from mammoshape.mass import Mass
from mammoshape.plugin.canvas.layers import Geometry, peek, state

# napari looks up a label's row by this column.
LABEL = "index"


@dataclass(frozen=True)
class Result:
    """One widget's values for one mass. `inputs` identifies the image and the settings."""

    mass: Mass
    geometry: Geometry
    inputs: object
    values: dict[str, Any]
    warnings: tuple[str, ...]
    reasons: dict[str, str] = field(default_factory=dict)

    def is_of(self, mass: Mass | None, geometry: Geometry) -> bool:
        same_pixels = mass is not None and mass.fingerprint() == self.mass.fingerprint()
        return same_pixels and geometry == self.geometry


def _parts(layer: Labels) -> dict[str, dict[int, Result]]:
    return peek(layer, "results") or {}


def results_of(layer: Labels, part: str) -> dict[int, Result]:
    return _parts(layer).get(part, {})


def has_results(layer: Labels, part: str | None = None) -> bool:
    return part in _parts(layer) if part else any(_parts(layer).values())


def diagnoses_of(layer: Labels) -> dict[int, Result]:
    parts = _parts(layer).values()
    return {label: r for part in parts for label, r in part.items() if "prediction" in r.values}


def reason_for(layer: Labels, label: int, column: str) -> str:
    """Why a cell is empty."""
    parts = _parts(layer).values()
    return next((why for p in parts if label in p and (why := p[label].reasons.get(column))), "")


def store_results(layer: Labels, part: str, results: dict[int, Result]) -> None:
    state(layer)["results"] = dict(sorted((_parts(layer) | {part: results}).items()))


def drop_stale(layer: Labels, masses: dict[int, Mass], geometry: Geometry) -> bool:
    """Forget the results of masses that have changed; say whether there were any."""
    before = _parts(layer)
    state(layer)["results"] = after = {
        part: {label: r for label, r in results.items() if r.is_of(masses.get(label), geometry)}
        for part, results in before.items()
    }
    return any(len(after[part]) < len(before[part]) for part in before)


def set_marks(layer: Labels, label: int, /, **marks: str) -> None:
    """Note a mass's `label`, `patient` or `lesion`. An empty value takes the mark away."""
    everything = state(layer).setdefault("marks", {})
    everything[label] = {k: v for k, v in (everything.get(label, {}) | marks).items() if v}


def marks_of(layer: Labels, label: int) -> dict[str, str]:
    marks: dict[str, str] = (peek(layer, "marks") or {}).get(label, {})
    return marks


def publish_all(viewer: ViewerModel, changed: Labels | None = None) -> None:
    """Join the views of each lesion across layers, and publish the layers that this changes."""
    ours = [layer for layer in viewer.layers if peek(layer, "results") or layer is changed]
    views: dict[str, list[float]] = {}
    for layer in ours:
        for label, result in diagnoses_of(layer).items():
            if result.values["prediction"] != NOT_ASSESSABLE and "lesion" in marks_of(layer, label):
                views.setdefault(marks_of(layer, label)["lesion"], []).append(
                    result.values["p_malignant"]
                )
    joint = {lesion: joint_probability(p) for lesion, p in views.items() if len(p) > 1}
    for layer in ours:
        if layer is changed or joint != (peek(layer, "joint") or {}):
            state(layer)["joint"] = joint
            publish(layer)


def publish(layer: Labels) -> None:
    """Write the results and the user's marks into `layer.features`."""
    parts, joint = _parts(layer).values(), peek(layer, "joint") or {}
    rows = {}
    for label in sorted(
        {label for p in parts for label in p} if parts else peek(layer, "marks") or ()
    ):
        found, marks = (
            [results[label] for results in parts if label in results],
            marks_of(layer, label),
        )
        rows[label] = {
            name: value for result in found for name, value in result.values.items()
        } | marks
        if marks.get("lesion") in joint:
            rows[label]["p_lesion"] = joint[marks["lesion"]]
        rows[label]["warning"] = " ".join(
            dict.fromkeys(w for result in found for w in result.warnings)
        )
    ours = pd.DataFrame.from_dict(rows, orient="index")
    ours = ours[sorted(ours.columns, key=lambda name: name == "warning")]
    theirs = foreign_columns(layer).rename(
        columns={name: f"{name}_before" for name in ours.columns}
    )
    state(layer)["columns"] = list(ours.columns)
    table = ours.join(theirs, how="outer") if len(theirs.columns) else ours
    layer.features = table.rename_axis(LABEL).reset_index()


def foreign_columns(layer: Labels) -> pd.DataFrame:
    """What the user or another plugin put into the features, by label."""
    table: pd.DataFrame = layer.features
    key = next((name for name in (LABEL, "label") if name in table), None)
    if key and pd.api.types.is_integer_dtype(table[key]):
        table = table.set_index(key, drop=key == LABEL)
    return table.drop(columns=peek(layer, "columns") or [], errors="ignore")
