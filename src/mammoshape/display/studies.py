"""A study as layers, and layers as the part of a study that says how it was shown."""

import json
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mammoshape.display import views
from mammoshape.display.tables import other_columns, with_rows
from mammoshape.display.views import LayerData
from mammoshape.exam import painting
from mammoshape.exam.mark import OWN
from mammoshape.exam.saved import SavedMass
from mammoshape.exam.study import Study, open_study
from mammoshape.exam.study_format import SavedLayer
from mammoshape.exam.workspace import Workspace
from mammoshape.finding import for_the_screen
from mammoshape.io.limits import check_size
from mammoshape.io.tables import Row
from mammoshape.pipeline import Pipeline

ARRIVAL = "mammoshape"
OUTDATED = (
    "The model or its networks have changed since this study was saved, so its diagnoses are "
    "computed anew. The saved ones stay in the table, in the columns that end in _saved."
)


@dataclass(frozen=True)
class Arrival:
    """What a new layer shows. A reader leaves it in the metadata, and the binding takes it out.

    `columns` are ours among its features.
    """

    role: str
    study: Study | None = None
    view_id: str | None = None
    group: str = OWN
    columns: tuple[str, ...] = ()


def layers_of(study: Study) -> list[LayerData]:
    images = {i: views.image_layer(view) for i, view in enumerate(study.views) if view.has_image}
    held = [
        replace(v, pixels=images[i][0]) if i in images else v for i, v in enumerate(study.views)
    ]
    study, workspace = replace(study, views=held), Workspace(Pipeline.load())
    open_study(workspace, study)
    layers: list[LayerData] = []
    # An image must be there before what lies on it.
    for saved in sorted(study.layers or _usual_layers(study), key=lambda x: x.role != "image"):
        view = None if saved.view is None else held[saved.view]
        grid, ours = saved.grid.model_dump() if saved.grid else {}, list[str]()
        if saved.view is None or view is None or saved.role == "other":
            data, options = _users_own(saved)
        elif saved.role == "image":
            data, options, _ = images[saved.view]
            options["contrast_limits"] = saved.contrast or options["contrast_limits"]
        elif saved.role == "boxes":
            lines = [(np.array(vertices), "path") for vertices in saved.vertices]
            data, options, _ = views.boxes_layer(view, lines)
        else:
            data, options, _ = views.marks_layer(view, saved.group)
            theirs = other_columns(pd.DataFrame(saved.columns))
            if study.has_outdated_diagnoses:
                theirs = other_columns(with_rows(theirs, _saved_verdicts(study, saved))[0])
            options["features"], ours = with_rows(theirs, workspace.table((view.id, saved.group)))
        arrival = Arrival(saved.role, study, view.id if view else None, saved.group, tuple(ours))
        options |= {"name": saved.name, **grid, **saved.looks, "metadata": {ARRIVAL: arrival}}
        layers.append((data, options, saved.kind))
    return layers


def _saved_verdicts(study: Study, layer: SavedLayer) -> dict[int, Row]:
    """By number, what an earlier model or network said, under names that no result has."""
    assert layer.view is not None
    rows = {}
    for results in study.results:
        is_own = (results.view, results.group) == (layer.view, layer.group)
        if is_own and not study.can_keep(results):
            for number, mark in study.views[layer.view].group(layer.group).items():
                if found := results.findings.get(mark.id):
                    row = for_the_screen(found.from_networks())
                    rows[number] = {f"{name}_saved": cell for name, cell in row.items()}
    return rows


def _usual_layers(study: Study) -> list[SavedLayer]:
    """For a study that no viewer made."""
    layers = []
    for i, view in enumerate(study.views):
        if view.has_image:
            layers.append(SavedLayer(role="image", kind="image", name=view.name, view=i))
        if view.has_image and any(mark.prompt for mark in view.marks):
            layers.append(SavedLayer(role="boxes", kind="shapes", name="Boxes", view=i))
        for group in dict.fromkeys(mark.group for mark in view.marks if mark.mass):
            name = group or "Masses"
            layers.append(SavedLayer(role="marks", kind="labels", name=name, view=i, group=group))
    return layers


def _users_own(saved: SavedLayer) -> tuple[Any, dict[str, Any]]:
    options: dict[str, Any] = {"features": saved.columns} if saved.columns else {}
    if saved.kind == "labels":
        check_size(saved.shape[-2:], math.prod(saved.shape[:-2]))
        labels = painting.blank_labels((number for number, _, _ in saved.labels), saved.shape)
        for number, frame, packed in saved.labels:
            plane = labels if frame is None else labels[frame]
            plane[packed.to_mass(saved.shape).indices()] = number
        return labels, options
    options["ndim"] = len(saved.grid.scale) if saved.grid else 2
    items = [np.array(item) for item in saved.vertices]
    if not items or saved.kind == "shapes":
        return items or None, options
    return np.concatenate(items) if saved.kind == "points" else np.array(items), options


def with_labels(saved: SavedLayer, labels: Any) -> SavedLayer:
    """With the data of a labels layer that is the user's own. A label may span slices."""
    slices = enumerate(labels) if labels.ndim > 2 else [(None, labels)]
    pieces = [
        (number, frame, SavedMass.of(mass))
        for frame, plane in slices
        for number, (_, mass) in painting.painted_in(plane).items()
    ]
    return saved.model_copy(update={"labels": pieces, "shape": labels.shape})


def plain_columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    return {str(name): plain(cells) for name, cells in table.items()}


def plain(values: Any) -> Any:
    """As JSON can hold them."""
    return json.loads(json.dumps(np.asarray(values).tolist(), default=str))
