"""Segment: an image and drawn shapes give a labels layer."""

from magicgui.widgets import ComboBox
from napari.components import ViewerModel
from napari.layers import Image, Shapes

from mammoshape.errors import InputError
from mammoshape.plugin.canvas import layers
from mammoshape.plugin.canvas.outlines import Plan, apply_plan, planner
from mammoshape.plugin.parts.controls import count, row
from mammoshape.plugin.parts.correction_tools import CorrectionTools
from mammoshape.plugin.parts.panel import Panel
from mammoshape.segmentation import SEGMENTERS

_NO_IMAGE = "Open a mammogram first."
_DRAW = "Drag a loose box around each mass, then press Segment."


class SegmentWidget(Panel):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, f"Press New boxes. {_DRAW}")
        self.image = self.layer_choice("Image", "The mammogram.", layers.is_mammogram)
        self.boxes = self.layer_choice(
            "Boxes",
            "A shapes layer with a rectangle, ellipse or polygon around each mass.",
            lambda x: isinstance(x, Shapes) and layers.role_of(x) != "constructions",
        )
        self.method = ComboBox(
            label="Method",
            choices=list(SEGMENTERS),
            tooltip="auto: the best available. polar: a shortest closed path. "
            "sobel: the paper's edge-weighted threshold.",
        )
        self.new_boxes = self.button(
            "New boxes", "Make a see-through layer, ready to draw boxes on.", self._add_boxes
        )
        self.run = self.button(
            "Segment",
            "Outline the mass in each shape. Masses that you corrected by hand are kept.",
            self._segment,
        )
        self.tools = CorrectionTools(self, self.image)
        self.lay_out(
            [self.image, self.boxes, self.method], row(self.new_boxes, self.run), self.tools.row
        )
        self.image.changed.connect(self._follow_image)

    def _follow_image(self, image: Image | None) -> None:
        if image is not None and (boxes := layers.companion(self.viewer, image, "boxes")):
            self.boxes.value = boxes

    def _add_boxes(self) -> None:
        image = self.chosen(self.image, _NO_IMAGE)
        self.boxes.value = self.viewer.layers.selection.active = boxes = layers.boxes_of(
            self.viewer, image
        )
        boxes.mode = "add_rectangle"
        self.say(_DRAW)

    def _segment(self) -> None:
        image = self.chosen(self.image, _NO_IMAGE)
        layers.full_resolution(image)
        boxes = self.chosen(self.boxes, "There is no shapes layer. Press New boxes.")
        labels = layers.companion(self.viewer, image, "masses")

        def then(plan: Plan) -> None:
            if not plan.outlined and not plan.kept:
                raise InputError("\n".join(plan.problems))
            apply_plan(plan, layers.masses_of(self.viewer, image))
            self.say(f"Outlined {count(plan.outlined)}.", *plan.messages())

        work = planner(image, boxes, labels, self.method.value)
        self.in_background(work, then, [x for x in (image, boxes, labels) if x is not None])
