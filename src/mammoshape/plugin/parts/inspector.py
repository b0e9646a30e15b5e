"""Why the selected mass has its values: its contour, constructions and signature."""

import contextlib
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, ComboBox
from napari.layers import Points, Shapes
from qtpy.QtWidgets import QVBoxLayout, QWidget

from mammoshape.export.figures import draw_signature
from mammoshape.features.declaration import Undefined
from mammoshape.features.inspection import constructions
from mammoshape.mammogram import Array
from mammoshape.plugin.canvas import layers
from mammoshape.plugin.parts.contours import colour_contours, show_contours, trace_contours
from mammoshape.plugin.parts.controls import plain_label, row
from mammoshape.plugin.parts.mass_panel import Scene
from mammoshape.plugin.parts.panel import Panel
from mammoshape.plugin.parts.plots import Plot

_COLOUR_BY = {
    "kind": "kind",
    "radial distance": "radial_distance",
    "curvature": "curvature",
    "radial angle": "radial_angle_deg",
}
# Each switch: its tooltip, and the colour of each construction that it shows.
_SWITCHES = {
    "centroid": ("The point from which distances are measured.", {"centroid": "white"}),
    "circles": ("The inscribed and enclosing circles of iec.", {"circles": "#009E73"}),
    "hull": (
        "The convex hull, and the residual region of nrv.",
        {"hull": "#CC79A7", "residual": "#CC79A7"},
    ),
    "rays": (
        "Of index_angle: internal blue, external orange.",
        {"internal": "#56B4E9", "external": "#E69F00"},
    ),
}
_ROLES = ("contour", "constructions")


class Inspector(QWidget):
    def __init__(self, panel: Panel) -> None:
        super().__init__()
        self._panel = panel
        self._lines: dict[str, list[Array]] = {}
        self._points: Points | None = None
        self._shapes: Shapes | None = None
        self.colour = ComboBox(choices=list(_COLOUR_BY.items()), tooltip="What colours the points.")
        self.switches = {
            name: CheckBox(text=name, tooltip=tip, value=name == "centroid")
            for name, (tip, _) in _SWITCHES.items()
        }
        self.plot = Plot(
            panel.viewer, "Distance from the centroid. Click to select a point.", self._pick
        )
        self._rows = row(plain_label("Colour by"), self.colour), row(*self.switches.values())
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 4, 2, 0)
        for line in self._rows:
            layout.addWidget(line.native)
        layout.addWidget(self.plot, stretch=1)
        self.colour.changed.connect(self._recolour)
        for switch in self.switches.values():
            switch.changed.connect(self._draw_lines)

    def inspect(self, scene: Scene, label: int) -> None:
        mass = scene.masses[label]

        def work() -> tuple[Any, dict[str, list[Array]]]:
            lines = {}
            with contextlib.suppress(Undefined):
                lines = constructions(scene.image_of(mass), mass, scene.spacing)
            lines = {
                name: [layers.on_plane(mass.plane, x) for x in group]
                for name, group in lines.items()
            }
            return trace_contours(scene, {label: mass}), lines

        def then(outcome: tuple[Any, dict[str, list[Array]]]) -> None:
            (places, table, sizes), self._lines = outcome
            viewer, layer = self._panel.viewer, scene.layer
            if self._points is not layers.companion(viewer, layer, "contour"):
                self.clear()
            if (shapes := layers.companion(viewer, layer, "constructions")) is None:
                shapes = Shapes(
                    ndim=layer.ndim, name="Constructions", opacity=0.8, **layers.grid_of(layer)
                )
                layers.add_companion(viewer, layers.made_for(layer, "constructions", shapes))
            shapes.current_edge_width = max(mass.box.shape) / 120
            self._shapes, self._points = (
                shapes,
                show_contours(viewer, layer, "contour", places, table, sizes),
            )
            self._points.selected_data.events.items_changed.connect(self._mark, unique=True)
            columns = {str(name): values.to_numpy() for name, values in table.items()}
            if len(table):
                signature = table[["arc", "radial_distance"]].to_numpy()
                self.plot.show_points(
                    signature, lambda axes, ink: draw_signature(axes, columns, ink)
                )
            else:
                self.plot.show_points(np.empty((0, 2)), None)
            self._recolour()
            self._draw_lines()

        self._panel.when_idle(lambda: self._panel.in_background(work, then, [scene.layer]))

    def clear(self) -> None:
        layers.remove(self._panel.viewer, [self._points, self._shapes])
        if self._points is not None:
            self.plot.show_points(np.empty((0, 2)), None)
        self._points = self._shapes = None

    def _recolour(self) -> None:
        if self._points is not None:
            colour_contours(self._points, self.colour.value)

    def _draw_lines(self) -> None:
        if self._shapes is None:
            return
        shown = [
            (line, "polygon" if name == "residual" else "path", colour)
            for switch, (_, colours) in _SWITCHES.items()
            if self.switches[switch].value
            for name, colour in colours.items()
            for line in self._lines.get(name, ())
        ]
        self._shapes.data = []
        if shown:
            lines, kinds, _ = map(list, zip(*shown, strict=True))
            faces = [
                f"{colour}88" if kind == "polygon" else "transparent" for _, kind, colour in shown
            ]
            edges = ["transparent" if kind == "polygon" else colour for _, kind, colour in shown]
            self._shapes.add(lines, shape_type=kinds, edge_color=edges, face_color=faces)
        self._shapes.editable = False

    def _pick(self, index: int) -> None:
        if self._points is not None:
            self._panel.viewer.layers.selection.active = self._points
            self._points.mode = "select"
            self._points.selected_data = {index}

    def _mark(self) -> None:
        if self._points is not None:
            self.plot.mark(list(self._points.selected_data))
