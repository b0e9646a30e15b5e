"""Measure: a labels layer gives a table."""

from typing import Annotated

from napari.components import ViewerModel
from napari.layers import Layer

from mammoshape.features.catalogue import SETS
from mammoshape.plugin.binding.marks_layer import MarksLayer
from mammoshape.plugin.jobs import Job, as_job
from mammoshape.plugin.parts.choices import PixelSize, home_choice, masses_choice
from mammoshape.plugin.parts.contour_layer import showing_contours
from mammoshape.plugin.parts.controls import count, row
from mammoshape.plugin.parts.export_dialog import ExportDialog
from mammoshape.plugin.parts.feature_table import FeatureTable
from mammoshape.plugin.parts.panel import Panel
from mammoshape.plugin.parts.view_menu import ViewMenu

_FEATURES = {"label": "Features", "choices": list(SETS), "tooltip": "Which features to measure."}
_CONTOURS = "Triangles are convex points, squares concave. Hover over one for its values."


class MeasureWidget(Panel):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Choose a labels layer and press Measure.", min_height=238)
        self.masses, self.image = masses_choice(self), home_choice(self)
        self.pixel = PixelSize(self, self._anchor)
        self.table = FeatureTable(self, lambda: self.binding.tied(self.scene.labels))
        self._form = self.form(self._measure)
        self.features = self._form["features"]
        self.run = self.button("Measure", "Measure every label.", self._form)
        self.contours = self.button(
            "Contours", f"Add the outlines as points. {_CONTOURS}", self._add_contours
        )
        self.exporter, self.view_menu = ExportDialog(self, self.table), ViewMenu(self)
        pixel = row(self.pixel.size, self.pixel.set, self.pixel.source, label="Pixel size")
        pixel.native.layout().setStretch(2, 1)
        self.lay_out([row(self.masses, self.image, label="Masses"), pixel])
        self.lay_out([], row(self.features, self.run, self.contours, self.exporter.button))
        self.lay_out([], self.spinner, self.status)
        self.body.addWidget(self.table, stretch=1)
        self.features.changed.connect(
            lambda: self.attempt(self._form) if self.table.masses else None
        )
        self.watch(self._renew_contours)

    def _anchor(self) -> Layer | None:
        labels = self.scene.labels
        return self.scene.image if labels is None else self.scene.homes.get(labels) or labels

    def _measure(self, features: Annotated[str, _FEATURES] = "shape") -> None:
        masses = self.binding.current_masses()
        shown = (
            ("shape", features) if self.editor.live_widgets else (features,)
        )  # Analyze gives sizes
        self.workspace.request(masses.key, tuple(dict.fromkeys(shown)))

        def summarise() -> None:
            self.say(f"Measured {count(len(masses.results()))}.")

        self.editor.with_results(as_job(summarise), self.say)

    def _add_contours(self) -> None:
        self._form()
        masses = self.binding.current_masses()

        def job() -> Job:
            # Only the active layer shows values on hover.
            self.scene.viewer.layers.selection.active = yield from self._tracing(masses)
            self.say(_CONTOURS)

        self.editor.with_results(job(), self.say)

    def _renew_contours(self) -> None:
        masses = self.table.masses
        points = masses.derived.get("contours") if masses else None
        if masses and points is not None and points in self.scene.derived and not len(points.data):
            self.editor.with_results(self._tracing(masses), self.say)

    def _tracing(self, masses: MarksLayer) -> Job:
        return (yield from showing_contours(masses, "contours", list(masses.marks.values())))
