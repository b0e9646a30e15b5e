"""Why the selected mass has its values: its contour, constructions and signature."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from magicgui.widgets import CheckBox
from napari.layers import Points
from qtpy.QtWidgets import QVBoxLayout, QWidget

from mammoshape.display.contour_data import construction_lines
from mammoshape.display.sketches import Stroke
from mammoshape.exam.mark import Mark
from mammoshape.export.figures import draw_signature
from mammoshape.mammogram import Array
from mammoshape.plugin.binding.marks_layer import MarksLayer
from mammoshape.plugin.jobs import Job, pause
from mammoshape.plugin.parts.contour_layer import colour_contours, showing_contours
from mammoshape.plugin.parts.controls import plain_label, row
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
_COLOUR = {"choices": list(_COLOUR_BY.items()), "tooltip": "What colours the points."}


class Inspector(QWidget):
    def __init__(self, panel: Panel, masses: Callable[[], MarksLayer | None]) -> None:
        super().__init__()
        self._panel, self._masses, self._is_on = panel, masses, False
        self._inspected: object = None
        self._lines: dict[str, list[Array]] = {}
        self._points: Points | None = None
        self._key = "", ""
        self.colour = panel.form(self._recolour, live=True)["colour"]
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
        panel.watch(self._refresh)
        panel.on_close.append(lambda: panel.session.aids.construct(None))
        for switch in self.switches.values():
            switch.changed.connect(self._draw_lines)

    def switch(self, on: bool) -> None:
        self._is_on = on
        self._refresh()

    def _refresh(self) -> None:
        masses = self._masses() if self._is_on else None
        mark, inspected = None, None
        if masses and (selection := masses.selection):
            view, mark = selection
            inspected = masses, mark.mass, view.spacing
        if inspected == self._inspected:
            return
        self._inspected = inspected
        if masses is None or mark is None or self._points not in masses.derived.values():
            self._clear()
        if masses and mark:
            self._panel.run_job(self._inspecting(masses, mark))

    def _clear(self) -> None:
        if self._points is not None:
            self._panel.session.aids.construct(None)
            self._panel.scene.remove(self._points)
            self._points = None
            self.plot.show_points(np.empty((0, 2)), None)

    def _inspecting(self, masses: MarksLayer, mark: Mark) -> Job:
        view, inspected, self._lines = masses.view, self._inspected, {}
        if mark not in view.marks:
            return
        self._lines = yield lambda: construction_lines(view, mark)
        self._key = view.id, mark.id
        self._points = points = yield from showing_contours(masses, "contour", [mark])
        yield from pause()
        if inspected is None or inspected != self._inspected:  # the user has moved on meanwhile
            self._clear()
            return
        points.selected_data.events.items_changed.connect(self._mark, unique=True)
        columns = {str(name): values.to_numpy() for name, values in points.features.items()}
        if len(points.data):
            signature = np.column_stack([columns["arc"], columns["radial_distance"]])
            self.plot.show_points(signature, lambda axes, ink: draw_signature(axes, columns, ink))
        else:
            self.plot.show_points(np.empty((0, 2)), None)
        self._recolour(self.colour.value)
        self._draw_lines()

    def _recolour(self, colour: Annotated[str, _COLOUR]) -> None:
        if self._points is not None:
            colour_contours(self._points, colour)

    def _draw_lines(self) -> None:
        strokes = []
        for switch, (_, colours) in _SWITCHES.items():
            if self.switches[switch].value:
                for name, colour in colours.items():
                    lines = self._lines.get(name, ())
                    strokes += [Stroke(x, colour, is_filled=name == "residual") for x in lines]
        if self._points is not None:
            self._panel.session.aids.construct((self._key, strokes))

    def _pick(self, index: int) -> None:
        if self._points is not None:
            self._panel.scene.viewer.layers.selection.active = self._points
            self._points.mode = "select"
            self._points.selected_data = {index}

    def _mark(self) -> None:
        if self._points is not None:
            self.plot.mark(list(self._points.selected_data))
