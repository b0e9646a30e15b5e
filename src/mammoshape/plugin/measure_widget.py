"""Measure: a labels layer gives a table."""

from typing import Any

from magicgui.widgets import ComboBox, FloatSpinBox
from napari.components import ViewerModel
from napari.layers import Labels

from mammoshape.errors import InputError
from mammoshape.features import FeatureRow, measure
from mammoshape.features.catalogue import SETS
from mammoshape.mammogram import Mammogram, Spacing, describe_spacing
from mammoshape.mass import Mass
from mammoshape.plugin import layers
from mammoshape.plugin.contours import show_contours, trace_contours
from mammoshape.plugin.exporting import ask_for_file, exporter
from mammoshape.plugin.mass_panel import Compute, MassPanel, Scene
from mammoshape.plugin.panel import count, plain_label, row
from mammoshape.plugin.table import FeatureTable


class MeasureWidget(MassPanel):
    part = "measure"

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Choose a labels layer and press Measure.")
        self.features = ComboBox(
            label="Features", choices=list(SETS), tooltip="Which set of features to measure."
        )
        self.pixel_size = FloatSpinBox(
            min=0, max=10, step=0.0001, tooltip="The side of a pixel in millimetres."
        )
        self.pixel_size.native.setSpecialValueText("unknown")
        self.pixel_size.native.setDecimals(4)
        self.pixel_size.native.setSuffix(" mm")
        self.calibrate = self.button(
            "Set", "Give this pixel size to the image and the layers on it.", self._calibrate
        )
        self.run = self.button("Measure", "Measure every label.", self.compute)
        self.contours = self.button(
            "Contours",
            "Add the outline as points: triangles are convex, squares concave. "
            "Hover over one for its values.",
            lambda: self.compute(afterwards=self._add_contours),
        )
        self.export = self.button(
            "Export", "Save the table, the outlines, DICOM objects or a report.", self._export
        )
        self.pixel_source = plain_label()
        self.pixel_source.label = " "
        size = row(self.pixel_size, self.calibrate, label="Pixel size")
        self.lay_out(
            [self.masses, self.image, size, self.pixel_source, self.features],
            row(self.run, self.contours, self.export),
        )
        self.table = FeatureTable()
        self.body.addWidget(self.table, stretch=1)
        self.features.changed.connect(self.schedule)
        self.masses.changed.connect(self.table.show_layer)
        self.table.show_layer(self.masses.value)
        self.follow_choice()

    def schedule(self) -> None:
        super().schedule()
        layer = self.masses.value if self.image.value is None else self.image.value
        spacing = layers.pixel_geometry(layer)[0] if layer else None
        self.pixel_size.value = min(spacing[1], self.pixel_size.max) if spacing else 0
        self.pixel_source.value = (
            describe_spacing(spacing, layers.spacing_source(layer)) if spacing else ""
        )
        self.pixel_source.visible = bool(spacing)

    def computation(self) -> tuple[object, Compute]:
        features = self.features.value

        def compute(
            image: Mammogram | None, mass: Mass, spacing: Spacing | None
        ) -> tuple[dict[str, Any], FeatureRow, tuple[str, ...]]:
            measured = measure(image, mass, features, spacing=spacing)
            return dict(measured), measured, tuple(measured.notes())

        return features, compute

    def show_results(self, layer: Labels, scene: Scene) -> None:
        unknown = scene.spacing is None
        self.say(f"Measured {count(len(scene.masses))}." + unknown * " Sizes are in pixels.")
        if layers.companion(self.viewer, layer, "contours") is not None:
            self._add_contours(layer, scene, select=False)

    def _add_contours(self, layer: Labels, scene: Scene, select: bool = True) -> None:
        def show(traced: Any) -> None:
            points = show_contours(self.viewer, layer, *traced)
            if select:  # only the active layer shows values on hover
                self.viewer.layers.selection.active = points
                self.say("Triangles are convex points, squares concave. Hover for their values.")

        self.in_background(lambda: trace_contours(scene, layer.ndim), show, [layer])

    def _calibrate(self) -> None:
        layer = self.image.value or self.chosen(self.masses, "There is no layer to calibrate.")
        layers.full_resolution(layer)
        if not self.pixel_size.value:
            raise InputError("Type the side of a pixel in millimetres, then press Set.")
        self.say(f"Pixels are now {self.pixel_size.value:g} mm.")
        layers.recalibrate(self.viewer, layer, self.pixel_size.value)

    def _export(self) -> None:
        self.table.check_not_empty()
        if not (path := ask_for_file(self)):
            return

        def export(layer: Labels, scene: Scene) -> None:
            if path.suffix.lower() in (".csv", ".xlsx"):
                work = self.table.exporter(path)
            else:
                work = exporter(scene, layers.peek(layer, "model") or (), self.features.value, path)
            self.in_background(work, lambda _: self.say(f"Saved {path}."), [])

        self.compute(afterwards=export)  # so that nothing stale is saved
