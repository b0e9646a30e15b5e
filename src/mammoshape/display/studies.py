"""The layers of a study, as they were when it was saved."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mammoshape.display import view_layers
from mammoshape.display.arrivals import ARRIVAL, Arrival
from mammoshape.display.layer_features import other_columns, with_rows
from mammoshape.display.view_layers import LayerData
from mammoshape.exam import painting
from mammoshape.exam.study import Study, open_study
from mammoshape.exam.study_format import SavedLayer
from mammoshape.exam.workspace import Workspace
from mammoshape.finding import for_the_screen
from mammoshape.io.limits import check_size
from mammoshape.io.tables import Row
from mammoshape.pipeline import Pipeline


def layers_of(study: Study) -> list[LayerData]:
    images = {
        i: view_layers.image_layer(view) for i, view in enumerate(study.views) if view.has_image
    }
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
            data, options, _ = view_layers.boxes_layer(view, lines)
        else:
            data, options, _ = view_layers.marks_layer(view, saved.group)
            theirs = other_columns(pd.DataFrame(saved.columns))
            if study.has_outdated_diagnoses:
                theirs = other_columns(with_rows(theirs, _saved_verdicts(study, saved))[0])
            options["features"], ours = with_rows(theirs, workspace.table((view.id, saved.group)))
        arrival = Arrival(saved.role, study, view.id if view else None, saved.group, tuple(ours))
        options |= {"name": saved.name, **grid, **saved.looks, "metadata": {ARRIVAL: arrival}}
        layers.append((data, options, saved.kind))
    return layers


def _saved_verdicts(study: Study, layer: SavedLayer) -> dict[int, Row]:
    """By mass number, what the model said when the study was saved, in columns named `*_saved`."""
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
    """For a study that was saved without a viewer, and so lists no layers."""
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
    if not items:
        return None, options
    if saved.kind == "shapes":
        return items, options
    if saved.kind == "points":
        return np.concatenate(items), options
    return np.array(items), options
