"""A points layer that shows outlines with their convex and concave points."""

import functools

from napari.layers import Points
from napari.utils.colormaps import ensure_colormap

from mammoshape.display.contour_data import contours
from mammoshape.exam.mark import Mark
from mammoshape.export.style import KIND_COLOURS
from mammoshape.plugin.binding.marks_layer import MarksLayer
from mammoshape.plugin.jobs import Job

_SYMBOLS = {"plain": "disc", "convex": "triangle_up", "concave": "square"}


def showing_contours(masses: MarksLayer, role: str, marks: list[Mark]) -> Job:
    """Returns the layer."""
    key = masses.key
    places, table, sizes = yield functools.partial(contours, masses.view, marks)
    if masses.key != key:  # the layer shows another image by now
        places, table, sizes = contours(masses.view, [])
    looks = {"name": role.capitalize(), "border_width": 0, "canvas_size_limits": (2, 14)}
    points = masses.derived_layer(role, functools.partial(Points, ndim=masses.layer.ndim, **looks))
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
