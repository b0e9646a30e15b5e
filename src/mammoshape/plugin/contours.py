"""The points layer that shows each outline with its convex and concave points."""

import contextlib

import numpy as np
import pandas as pd
from napari.components import ViewerModel
from napari.layers import Labels, Points

from mammoshape.errors import InputError
from mammoshape.features.declaration import Undefined
from mammoshape.features.inspection import contour_points
from mammoshape.mammogram import Array
from mammoshape.plugin import layers
from mammoshape.plugin.mass_panel import Scene

# Colour, symbol and size as a share of the mass's width.
_LOOKS = {
    "plain": ("white", "disc", 0.01),
    "convex": ("#D55E00", "triangle_up", 0.12),
    "concave": ("#0072B2", "square", 0.08),
}
_MAX_MASSES = 200


def trace_contours(scene: Scene, dimensions: int) -> tuple[Array, pd.DataFrame, Array]:
    """Positions, hover values and marker sizes for all masses that have an outline."""
    if len(scene.masses) > _MAX_MASSES:
        raise InputError(f"Contours are shown for up to {_MAX_MASSES} masses.")
    places, tables, sizes = [np.empty((0, dimensions))], [], [np.empty(0)]
    for label, mass in scene.masses.items():
        with contextlib.suppress(Undefined):
            points, columns = contour_points(scene.image_of(mass), mass, scene.spacing)
            places.append(layers.on_plane(mass.plane, points))
            tables.append(pd.DataFrame({"mass": label, **columns}).round(3))
            sizes.append(np.array([_LOOKS[k][2] for k in columns["kind"]]) * max(mass.box.shape))
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame({"kind": []})
    return np.concatenate(places), table, np.concatenate(sizes)


def show_contours(
    viewer: ViewerModel, layer: Labels, places: Array, table: pd.DataFrame, sizes: Array
) -> Points:
    points = layers.companion(viewer, layer, "contours")
    if points is None:
        points = Points(
            ndim=layer.ndim,
            name="Contours",
            border_width=0,
            canvas_size_limits=(2, 14),
            **layers.grid_of(layer),
        )
        layers.add_companion(viewer, layer, "contours", points)
    points.data = places
    points.features = table
    if len(places):
        points.size = sizes
        points.face_color = points.border_color = [_LOOKS[kind][0] for kind in table["kind"]]
        points.symbol = [_LOOKS[kind][1] for kind in table["kind"]]
    points.selected_data = set()
    points.editable = False
    return points
