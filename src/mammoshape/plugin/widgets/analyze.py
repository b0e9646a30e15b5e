"""Analyze: draw a box, and the outline, features and probability appear and stay up to date."""

from pathlib import Path
from typing import Any

from napari.components import ViewerModel
from napari.layers import Image, Layer
from qtpy.QtWidgets import QFileDialog, QSizePolicy, QTabWidget

from mammoshape.diagnosis import RESEARCH_ONLY
from mammoshape.errors import InputError
from mammoshape.plugin.canvas import layers, results
from mammoshape.plugin.canvas.annotation import annotate
from mammoshape.plugin.canvas.outlines import Plan, apply_plan, planner
from mammoshape.plugin.files import studies
from mammoshape.plugin.files.sources import file_layer
from mammoshape.plugin.parts.controls import page, plain_label, row
from mammoshape.plugin.parts.correction_tools import CorrectionTools
from mammoshape.plugin.parts.diagnosing import DiagnosingPanel
from mammoshape.plugin.parts.exporting import ask_where_to_save, export_button
from mammoshape.plugin.parts.inspector import Inspector
from mammoshape.plugin.parts.lesion_link import LesionLink
from mammoshape.plugin.parts.mass_panel import Scene
from mammoshape.plugin.parts.pixel_size import PixelSize
from mammoshape.plugin.parts.summary import summary_of
from mammoshape.plugin.parts.table import FeatureTable
from mammoshape.study import SUFFIX

_OPEN = "Open a mammogram or a saved study."
_DRAW = "Drag a loose box around a mass."


class AnalyzeWidget(DiagnosingPanel):
    part = "analyze"
    shown_features = ("shape",)
    segmenter = "auto"

    def __init__(self, napari_viewer: ViewerModel, hint: str = _OPEN) -> None:
        super().__init__(napari_viewer, hint)
        self._hint, self._boxes_changed = hint, False
        self._boxes: Any = None
        self.scene: Scene | None = None
        self.pixel = PixelSize(self, lambda: self.image.value)
        self.tools = CorrectionTools(self, self.image)
        self.draw = self.button("Draw box", f"{_DRAW} Its results then appear.", self.start_drawing)
        self.edit = self.button(
            "Edit boxes", "Move, resize or delete boxes.", lambda: self.start_drawing("select")
        )
        self.summary, self.table, self.link = plain_label(), FeatureTable(), LesionLink(self.viewer)
        self.export = export_button(self, self.table, lambda: "shape")
        self.inspector, self.tabs = Inspector(self), QTabWidget()
        self.build()
        self.tabs.addTab(self.inspector, "Contour")
        self.tabs.addTab(page([], self.explain, self.reasons), "Why")
        settings = [*self.pixel.fields, *self.choice.fields]
        self.tabs.addTab(page(settings, self.rates, self.performance), "Settings")
        self.tabs.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.tabs.setMinimumHeight(250)
        self.body.addWidget(self.tabs, stretch=1)
        self.add(plain_label(RESEARCH_ONLY))
        self.keep(self.masses, self.image, self.explain, self.reasons, *settings)

        self.tabs.currentChanged.connect(self._show_selection)
        self.image.changed.connect(self._on_image_chosen)
        self.show_card()
        self.adopt_open_image()

    def build(self) -> None:
        """The controls above the tabs, and the first tab."""
        self.open = self.button("Open", _OPEN, self._open)
        self.save = self.button("Save study", "Save the work on all open images.", self._save)
        buttons = row(self.draw, self.edit, self.save, self.export)
        self.lay_out([row(self.image, self.open, label="Image")], buttons, self.tools.row)
        self.add(self.summary)
        self.add_fields([self.link.field])
        self.tabs.addTab(self.table, "Table")

    def adopt_open_image(self) -> None:
        self.image.value = next(filter(layers.is_mammogram, reversed(self.viewer.layers)), None)

    # The image leads here, and the labels follow it.
    def follow_choice(self) -> None:
        self.watch()

    def on_layer_added(self, event: Any) -> None:
        if layers.is_mammogram(event.value):
            # Later, since the other layers of a sample or a study are still to come.
            self.later(self.adopt_open_image)

    def renews(self, layer: Layer) -> bool:
        return (
            self.is_open
            and layer is self.masses.value
            and layers.source_of(self.viewer, layer) is self.image.value
        )

    def schedule(self) -> None:
        super().schedule()
        if self.is_open:
            self.pixel.refresh()

    def _on_image_chosen(self) -> None:
        self.later(self._set_up)

    def _set_up(self) -> None:
        """Give the chosen image its layers, show them alone, and analyse what is there."""
        image, self.scene = self.image.value, None
        self.inspector.clear()
        if self._boxes is not None:
            self._boxes.events.data.disconnect(self._on_boxes_changed)
        self._boxes = None
        self.table.show_layer(None)
        self.summary.value = self.reasons.value = ""
        if image is None:
            self.say(self._hint or self.status.value)
            return
        labels, self._boxes = (
            layers.masses_of(self.viewer, image),
            layers.boxes_of(self.viewer, image),
        )
        self._boxes.events.data.connect(self._on_boxes_changed)
        for emitter in (labels.events.selected_label, labels.events.features):
            emitter.connect(self._show_selection)
        annotate(self.viewer, labels, ready=True)
        layers.show_alone(self.viewer, image)
        self.reset_choices()
        self.masses.value = labels
        self.table.show_layer(labels)
        if not self._boxes.nshapes:
            self.viewer.layers.selection.active, self._boxes.mode = self._boxes, "add_rectangle"
        self.say(_DRAW)
        if saved := layers.peek(labels, "model"):
            self.choice.restore(saved)
        self.when_idle(self._outline)

    def start_drawing(self, mode: str = "add_rectangle") -> None:
        image = self.chosen(self.image, _OPEN)
        if (
            self._boxes not in self.viewer.layers
            or layers.companion(self.viewer, image, "masses") is None
        ):
            self._set_up()
        self.tools.disarm()
        self.viewer.layers.selection.active, self._boxes.mode = self._boxes, mode

    def _on_boxes_changed(self, event: Any) -> None:
        if (
            event.action in ("added", "changed", "removed")
            and self.is_open
            and not self._boxes_changed
        ):
            self._boxes_changed = True  # several quick edits need only one more run
            self.when_idle(self._outline)

    def _outline(self) -> None:
        self._boxes_changed, image, boxes = False, self.image.value, self._boxes
        if image is None or boxes is None or layers.source_of(self.viewer, boxes) is not image:
            return
        self.masses.value = labels = layers.masses_of(self.viewer, image)
        self.table.show_layer(labels)

        def then(plan: Plan) -> None:
            apply_plan(plan, labels)
            if plan.draw:
                labels.selected_label = max(plan.draw)
            self.compute(quiet=self.scene is not None, allow_empty=True)
            self.say(*plan.messages() or [_DRAW * (not boxes.nshapes)])

        work = planner(image, boxes, labels, self.segmenter, live=True)
        self.in_background(work, then, [image, boxes, labels])

    def show_results(self, scene: Scene) -> None:
        super().show_results(scene)
        self.scene = scene
        if (
            scene.masses
            and scene.layer.selected_label not in scene.masses
            and scene.layer.mode == "pan_zoom"
        ):
            scene.layer.selected_label = max(scene.masses)
        self._show_selection()

    def _show_selection(self) -> None:
        layer = self.masses.value
        if not self.is_open or layer is None:
            return
        label = layer.selected_label
        self.summary.value = summary_of(layer, label)
        self.link.offer(layer, label)
        current = results.results_of(layer, self.part).get(label)
        inspecting = self.tabs.currentWidget() is self.inspector
        if (
            inspecting
            and current
            and self.scene
            and current.is_of(self.scene.masses.get(label), current.geometry)
        ):
            self.inspector.inspect(self.scene, label)
        else:
            self.inspector.clear()

    def _open(self) -> None:
        if not (name := QFileDialog.getOpenFileName(self.native, _OPEN)[0]):
            return
        if Path(name).suffix.lower() == SUFFIX:
            for data in studies.read(Path(name)):
                self.viewer.add_layer(Layer.create(*data))
        else:
            self.say("Opening.")
            self.when_idle(
                lambda: self.in_background(lambda: file_layer(Path(name)), self.show_image, [])
            )

    def show_image(self, layer: Any) -> Image:
        image = self.viewer.add_image(layer[0], **layer[1])
        self.viewer.canvas.overlays.scale_bar.visible = True
        self.viewer.reset_view()
        return image

    def _save(self) -> None:
        images = list(filter(layers.is_mammogram, self.viewer.layers))
        if not images:
            raise InputError(_OPEN)
        if path := ask_where_to_save(self, "study", {f"Study (*{SUFFIX})": SUFFIX}):
            self.when_idle(
                lambda: self.in_background(
                    studies.saver(self.viewer, images, path),
                    lambda _: self.say(f"Saved {path}."),
                    [],
                )
            )
