"""Segment: an image and drawn shapes give a labels layer."""

from typing import Annotated

from napari.components import ViewerModel
from napari.layers import Shapes

from mammoshape.errors import InputError
from mammoshape.exam.mark import OWN
from mammoshape.plugin.binding.marks_layer import MarksLayer
from mammoshape.plugin.binding.tile import Tile
from mammoshape.plugin.jobs import Job
from mammoshape.plugin.parts.choices import SegmenterChoice, image_choice, named
from mammoshape.plugin.parts.controls import count, row
from mammoshape.plugin.parts.correction_tools import CorrectionTools
from mammoshape.plugin.parts.finder import Finder
from mammoshape.plugin.parts.panel import Panel
from mammoshape.plugin.parts.viewing import Viewing
from mammoshape.plugin.warming import before_a_layer

_DRAW = "Drag a loose box around each mass, then press Segment."
_BOXES = {"label": "Boxes", "tooltip": "A rectangle, ellipse or polygon around each mass."}


class SegmentWidget(Panel):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, f"Press New boxes. {_DRAW}", min_height=205)
        form = self.form(self._segment, boxes=self._shapes_layers)
        self.image, self.boxes, self.choice = (
            image_choice(self),
            form["boxes"],
            SegmenterChoice(self),
        )
        self.new_boxes = self.button(
            "New boxes", "Make a see-through layer, ready to draw boxes on.", self._add_boxes
        )
        tooltip = "Outline the mass in each shape. Masses that you corrected by hand are kept."
        self.run = self.button("Segment", tooltip, form)
        self.tools = CorrectionTools(self, self._masses)
        self.editor.message.connect(self.say)
        self.finder = finder = Finder(self, self._tile)
        self.viewing, sources = Viewing(self), row(self.image, self.boxes, label="Image")
        method = row(self.choice.field, self.viewing.button, label="Method")
        self.lay_out([sources, method])
        self.lay_out([], row(finder.find, finder.click, self.new_boxes, self.run), self.tools.row)
        self.lay_out([], self.spinner, self.status, finder.decisions)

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

    def _add_boxes(self) -> None:
        def job() -> Job:
            yield from before_a_layer()
            self.boxes.value = self.scene.viewer.layers.selection.active = (
                self._tile().boxes_layer()
            )
            self.boxes.value.mode = "add_rectangle"
            self.say(_DRAW)

        self.session.tool_chosen.emit()
        self.run_job(job())

    def _segment(self, boxes: Annotated[Shapes, _BOXES]) -> None:
        tile = self._tile()
        if boxes is None:
            raise InputError("There is no shapes layer. Press New boxes.")

        def job() -> Job:
            done = yield from tile.outlining(boxes, again=True)
            self.say(
                f"Outlined {count(len(set(done.outlined)))}.",
                *done.messages(),
                *self.editor.doubts_of(done),
            )

        self.run_job(job())
