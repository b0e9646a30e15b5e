"""A points layer that shows outlines with their convex and concave points."""

import contextlib

import numpy as np
import pandas as pd
from napari.components import ViewerModel
from napari.layers import Labels, Points
from napari.utils.colormaps import ensure_colormap

from mammoshape.errors import InputError
from mammoshape.export.style import KIND_COLOURS
from mammoshape.features.declaration import Undefined
from mammoshape.features.inspection import contour_points
from mammoshape.mammogram import Array
from mammoshape.mass import Mass
from mammoshape.plugin.canvas import layers
from mammoshape.plugin.parts.mass_panel import Scene

_SYMBOLS = {"plain": "disc", "convex": "triangle_up", "concave": "square"}
_SIZES = {"plain": 0.015, "convex": 0.12, "concave": 0.08}  # shares of the mass's width
_MAX_MASSES = 200


def trace_contours(scene: Scene, masses: dict[int, Mass]) -> tuple[Array, pd.DataFrame, Array]:
    """Positions, hover values and marker sizes for those masses that have an outline."""
    if len(masses) > _MAX_MASSES:
        raise InputError(f"Contours are shown for up to {_MAX_MASSES} masses.")
    places, tables, sizes = [np.empty((0, scene.layer.ndim))], [], [np.empty(0)]
    for label, mass in masses.items():
        with contextlib.suppress(Undefined):
            points, columns = contour_points(scene.image_of(mass), mass, scene.spacing)
            places.append(layers.on_plane(mass.plane, points))
            tables.append(pd.DataFrame({"mass": label, **columns}).round(3))
            sizes.append(np.array([_SIZES[kind] for kind in columns["kind"]]) * max(mass.box.shape))
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame({"kind": []})
    return np.concatenate(places), table, np.concatenate(sizes)


def show_contours(
    viewer: ViewerModel, layer: Labels, role: str, places: Array, table: pd.DataFrame, sizes: Array
) -> Points:
    points = layers.companion(viewer, layer, role)
    if points is None:
        looks = {"border_width": 0, "canvas_size_limits": (2, 14), **layers.grid_of(layer)}
        points = Points(ndim=layer.ndim, name=role.capitalize(), **looks)
        layers.add_companion(viewer, layers.made_for(layer, role, points))
    points.selected_data = set()
    with points.events.set_data.blocker(), points.events.highlight.blocker():  # draw once
        points.data = places
        points.features = table
        if len(places):
            points.size = sizes
            points.symbol = [_SYMBOLS[kind] for kind in table["kind"]]
    colour_contours(points, "kind")
    return points


def colour_contours(points: Points, column: str) -> None:
    """Numbers run from purple, the lowest, to yellow."""
    if len(points.data):
        values = points.features[column]
        if column == "kind":
            colours = [KIND_COLOURS[kind] for kind in values]
        else:
            shares = (values - values.min()) / (values.max() - values.min())
            colours = ensure_colormap("viridis").map(shares.fillna(0.5).to_numpy())
        points.face_color = points.border_color = colours
    points.refresh()
