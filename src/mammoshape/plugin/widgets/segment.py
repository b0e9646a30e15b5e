"""Segment: an image and drawn shapes give a labels layer."""

from typing import Annotated

from napari.components import ViewerModel
from napari.layers import Shapes

from mammoshape.errors import InputError
from mammoshape.plugin.jobs import Job
from mammoshape.plugin.parts.choices import SegmenterChoice, image_choice, named
from mammoshape.plugin.parts.controls import count, row
from mammoshape.plugin.parts.correction_tools import CorrectionTools
from mammoshape.plugin.parts.finder import Finder
from mammoshape.plugin.parts.panel import Panel
from mammoshape.plugin.parts.view_menu import ViewMenu
from mammoshape.plugin.warming import before_a_layer

_DRAW = "Drag a loose box around each mass, then press Segment."
_BOXES = {"label": "Boxes", "tooltip": "A rectangle, ellipse or polygon around each mass."}


class SegmentWidget(Panel):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, f"Press New boxes. {_DRAW}", min_height=205)
        form = self.form(self._segment, boxes=self._shapes_layers)
        self.image, self.boxes = image_choice(self), form["boxes"]
        self.choice = SegmenterChoice(self)
        self.new_boxes = self.button(
            "New boxes", "Make a see-through layer, ready to draw boxes on.", self._add_boxes
        )
        tooltip = "Outline the mass in each shape. Masses that you corrected by hand are kept."
        self.run = self.button("Segment", tooltip, form)
        self.tools = CorrectionTools(self, self.binding.own_masses)
        self.editor.message.connect(self.say)
        self.finder = finder = Finder(self, self.binding.current_tile)
        self.view_menu, sources = ViewMenu(self), row(self.image, self.boxes, label="Image")
        method = row(self.choice.field, self.view_menu.button, label="Method")
        self.lay_out([sources, method])
        self.lay_out([], row(finder.find, finder.click, self.new_boxes, self.run), self.tools.row)
        self.lay_out([], self.spinner, self.status, finder.decisions)

    def _shapes_layers(self) -> list[tuple[str, Shapes]]:
        """Not those on another image."""
        homes, image = self.scene.homes, self.scene.image
        return [pair for pair in named(self, Shapes)() if homes.get(pair[1]) in (image, None)]

    def _add_boxes(self) -> None:
        def job() -> Job:
            yield from before_a_layer()
            boxes = self.binding.current_tile().boxes_layer()
            self.boxes.value = self.scene.viewer.layers.selection.active = boxes
            boxes.mode = "add_rectangle"
            self.say(_DRAW)

        self.session.tool_chosen.emit()
        self.run_job(job())

    def _segment(self, boxes: Annotated[Shapes, _BOXES]) -> None:
        tile = self.binding.current_tile()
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
