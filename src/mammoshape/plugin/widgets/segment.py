"""Segment: an image and drawn shapes give a labels layer."""

from dataclasses import replace
from typing import Annotated

from napari.components import ViewerModel
from napari.layers import Shapes
from qtpy.QtWidgets import QFileDialog

from mammoshape.errors import InputError
from mammoshape.exam.mark import OWN
from mammoshape.plugin.binding.marks_layer import MarksLayer
from mammoshape.plugin.binding.tile import Tile
from mammoshape.plugin.jobs import Job
from mammoshape.plugin.parts.choices import image_choice, named
from mammoshape.plugin.parts.controls import count, row
from mammoshape.plugin.parts.correction_tools import CorrectionTools
from mammoshape.plugin.parts.finder import Finder
from mammoshape.plugin.parts.panel import Panel
from mammoshape.segmentation import SEGMENTERS, as_segmenter

_DRAW = "Drag a loose box around each mass, then press Segment."
_BOXES = {"label": "Boxes", "tooltip": "A rectangle, ellipse or polygon around each mass."}
_METHOD = {
    "label": "Method",
    "tooltip": "auto: the best available. polar: a shortest closed path. "
    "levelset: two regions of even grey. sobel: the paper's edge-weighted threshold.",
}


class SegmentWidget(Panel):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, f"Press New boxes. {_DRAW}")
        form = self.form(self._segment, boxes=self._shapes_layers)
        self._segmenters = dict(SEGMENTERS)
        methods = self._methods, lambda: self.workspace.pipeline.segmenter.source
        self.image, self.boxes = image_choice(self), form["boxes"]
        self.method = self.form(self._use, True, method=methods)["method"]
        self.new_boxes = self.button(
            "New boxes", "Make a see-through layer, ready to draw boxes on.", self._add_boxes
        )
        tooltip = "Outline the mass in each shape. Masses that you corrected by hand are kept."
        self.run = self.button("Segment", tooltip, form)
        self.tools = CorrectionTools(self, self._masses)
        self.editor.message.connect(self.say)
        self.finder = finder = Finder(self, self._tile)
        self.open = self.button("Open", "Load a segmenter of your own (.onnx).", self._ask)
        self.lay_out([self.image, self.boxes, row(self.method, self.open, label="Method")])
        self.lay_out([], row(finder.find, finder.click, self.new_boxes, self.run), finder.decisions)
        self.lay_out([], self.tools.row, self.spinner, self.status)

    def _shapes_layers(self) -> list[tuple[str, Shapes]]:
        """Not those on another image."""
        homes, image = self.scene.homes, self.scene.image
        return [pair for pair in named(self, Shapes)() if homes.get(pair[1]) in (image, None)]

    def _tile(self) -> Tile:
        if self.scene.image is None:
            raise InputError("Open a mammogram first.")
        return self.binding.tile(self.scene.image)

    def _masses(self) -> MarksLayer | None:
        tile = self.binding.tiles.get(self.scene.image)
        return tile.groups.get(OWN) if tile else None

    def _use(self, method: Annotated[str, _METHOD]) -> None:
        self.workspace.use(replace(self.workspace.pipeline, segmenter=self._segmenters[method]))

    def _methods(self) -> list[tuple[str, str]]:
        now = self.workspace.pipeline.segmenter
        self._segmenters[now.source] = now
        return [(each.origin.segmenter, source) for source, each in self._segmenters.items()]

    def _ask(self) -> None:
        name, _ = QFileDialog.getOpenFileName(self.native, "Open segmenter", "", "ONNX (*.onnx)")

        def job() -> Job:
            segmenter = yield lambda: as_segmenter(name)
            self.workspace.use(replace(self.workspace.pipeline, segmenter=segmenter))
            self.say(f"Loaded {segmenter.origin.segmenter}.")

        if name:
            self.run_job(job())

    def _add_boxes(self) -> None:
        self.session.tool_chosen.emit()
        self.boxes.value = self.scene.viewer.layers.selection.active = self._tile().boxes_layer()
        self.boxes.value.mode = "add_rectangle"
        self.say(_DRAW)

    def _segment(self, boxes: Annotated[Shapes, _BOXES]) -> None:
        tile = self._tile()
        if boxes is None:
            raise InputError("There is no shapes layer. Press New boxes.")

        def job() -> Job:
            done = yield from tile.outlining(boxes, again=True)
            self.say(
                f"Outlined {count(len(set(done.outlined)))}.", *done.messages(), *done.doubts()
            )

        self.run_job(job())
