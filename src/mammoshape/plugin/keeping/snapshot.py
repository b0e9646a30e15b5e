"""The viewer as a study."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Image, Labels, Layer, Points, Shapes, Vectors

from mammoshape.display.layer_features import other_columns
from mammoshape.exam.painting import painted_in
from mammoshape.exam.saved import SavedMass
from mammoshape.exam.study import Study, study_of
from mammoshape.exam.study_format import SavedLayer
from mammoshape.plugin.binding import grids
from mammoshape.plugin.binding.tile import Tile, lines_in
from mammoshape.plugin.binding.viewer import Binding

# What is kept of a layer that is the user's own, beside its data, features and placement.
_LOOKS: dict[type[Layer], tuple[str, ...]] = {
    Image: (),
    Labels: (),
    Shapes: ("shape_type", "edge_width", "edge_color", "face_color"),
    Points: ("size", "symbol", "face_color", "border_color"),
    Vectors: ("edge_width", "edge_color", "length"),
}


def snapshot(
    binding: Binding, tiles: Sequence[Tile], layers: Sequence[Layer] = ()
) -> tuple[Callable[[], Study], list[str]]:
    """These tiles with all that lies on them, and these further layers, as they are now.

    Gives a function that may run off the GUI thread, and the names of layers that it cannot hold.
    """
    study = study_of(binding.workspace, [tile.view_id for tile in tiles])
    positions = {tile.anchor: position for position, tile in enumerate(tiles)}
    saved, left_out = [], []
    for layer in binding.scene.of_kind(Layer)[::-1]:
        position = positions.get(layer, positions.get(binding.scene.homes.get(layer)))
        kind = next((kind for kind in _LOOKS if isinstance(layer, kind)), None)
        if position is None and layer not in layers:
            continue
        if kind is None or layer.ndim > 3 or (kind is Image and position is None):
            left_out.append(layer.name)
            continue
        about = _content(binding, layer, kind)
        about["looks"] = about.get("looks", {}) | {
            "visible": layer.visible,
            "opacity": binding.scene.veiled.get(layer, layer.opacity),
        }
        about |= {"kind": kind.__name__.lower(), "name": layer.name, "grid": grids.grid_of(layer)}
        is_own_labels = kind is Labels and about["role"] == "other"
        labels = grids.full_resolution(layer) if is_own_labels else None
        saved.append((SavedLayer(view=position, **about), labels))

    def finished() -> Study:
        whole = [x if labels is None else _with_labels(x, labels) for x, labels in saved]
        return replace(study, layers=whole)

    return finished, left_out


def _content(binding: Binding, layer: Any, kind: type[Layer]) -> dict[str, Any]:
    if kind is Image:
        return {"role": "image", "contrast": layer.contrast_limits, "looks": {"gamma": layer.gamma}}
    if tied := binding.tied(layer):
        theirs = other_columns(layer.features, tied.columns).reset_index()
        return {"role": "marks", "group": tied.group, "columns": _json_columns(theirs)}
    if any(layer is tile.boxes for tile in binding.tiles.values()):
        return {"role": "boxes", "vertices": [points.tolist() for points, _ in lines_in(layer)]}
    about: dict[str, Any] = {"role": "other", "columns": _json_columns(layer.features)}
    if kind is not Labels and len(layer.data):
        about["vertices"] = [np.atleast_2d(item).tolist() for item in layer.data]
        about["looks"] = {name: _json_values(getattr(layer, name)) for name in _LOOKS[kind]}
        texts = [] if kind is Vectors else np.ravel(layer.text.values).tolist()
        if any(texts):  # one for each item, or one for all
            array = np.resize(texts, len(layer.data)).tolist()
            about["looks"]["text"] = {"string": {"array": array}}
    return about


def _with_labels(saved: SavedLayer, labels: Any) -> SavedLayer:
    """With the data of a labels layer that is the user's own. A label may span slices."""
    slices = enumerate(labels) if labels.ndim > 2 else [(None, labels)]
    pieces = [
        (number, frame, SavedMass.of(mass))
        for frame, plane in slices
        for number, (_, mass) in painted_in(plane).items()
    ]
    return saved.model_copy(update={"labels": pieces, "shape": labels.shape})


def _json_columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    return {str(name): _json_values(cells) for name, cells in table.items()}


def _json_values(values: Any) -> Any:
    """What JSON cannot hold becomes text."""
    return json.loads(json.dumps(np.asarray(values).tolist(), default=str))
