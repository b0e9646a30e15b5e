"""Measure: a labels layer gives a table."""

from typing import Any

from magicgui.widgets import ComboBox
from napari.components import ViewerModel

from mammoshape.features import FeatureRow, measure
from mammoshape.features.catalogue import SETS
from mammoshape.mammogram import Mammogram, Spacing
from mammoshape.mass import Mass
from mammoshape.plugin.canvas import layers
from mammoshape.plugin.parts.contours import show_contours, trace_contours
from mammoshape.plugin.parts.controls import count, row
from mammoshape.plugin.parts.exporting import export_button
from mammoshape.plugin.parts.mass_panel import Compute, MassPanel, Scene
from mammoshape.plugin.parts.pixel_size import PixelSize
from mammoshape.plugin.parts.table import FeatureTable


class MeasureWidget(MassPanel):
    part = "measure"

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Choose a labels layer and press Measure.")
        self.features = ComboBox(
            label="Features", choices=list(SETS), tooltip="Which set of features to measure."
        )
        self.pixel = PixelSize(self, lambda: self.image.value or self.masses.value)
        self.table = FeatureTable()
        self.run = self.button("Measure", "Measure every label.", self.compute)
        self.contours = self.button(
            "Contours",
            "Add the outline as points: triangles are convex, squares concave. "
            "Hover over one for its values.",
            lambda: self.compute(self._add_contours),
        )
        self.export = export_button(self, self.table, lambda: self.features.value)
        self.lay_out(
            [self.masses, self.image, *self.pixel.fields, self.features],
            row(self.run, self.contours, self.export),
        )
        self.body.addWidget(self.table, stretch=1)
        self.features.changed.connect(self.schedule)
        self.masses.changed.connect(self.table.show_layer)
        self.table.show_layer(self.masses.value)
        self.follow_choice()

    def schedule(self) -> None:
        super().schedule()
        if self.is_open:
            self.pixel.refresh()

    def computation(self) -> tuple[object, Compute]:
        features = self.features.value

        def compute(
            image: Mammogram | None, mass: Mass, spacing: Spacing | None
        ) -> tuple[dict[str, Any], FeatureRow, tuple[str, ...]]:
            measured = measure(image, mass, features, spacing=spacing)
            return dict(measured), measured, tuple(measured.notes())

        return features, compute

    def show_results(self, scene: Scene) -> None:
        self.say(f"Measured {count(len(scene.masses))}.")
        if layers.companion(self.viewer, scene.layer, "contours") is not None:
            self._add_contours(scene, select=False)

    def _add_contours(self, scene: Scene, select: bool = True) -> None:
        def show(traced: Any) -> None:
            points = show_contours(self.viewer, scene.layer, "contours", *traced)
            if select:  # only the active layer shows values on hover
                self.viewer.layers.selection.active = points
                self.say("Triangles are convex points, squares concave. Hover for their values.")

        self.in_background(lambda: trace_contours(scene, scene.masses), show, [scene.layer])
