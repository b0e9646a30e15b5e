"""Segment: an image and drawn shapes give a labels layer."""

import numpy as np
from magicgui.widgets import ComboBox
from napari.components import ViewerModel
from napari.layers import Image, Labels, Shapes

from mammoshape.errors import InputError
from mammoshape.plugin import layers
from mammoshape.plugin.correction_tools import CorrectionTools
from mammoshape.plugin.outlines import Plan, apply_plan, plan_outlines, records_of, regions_of
from mammoshape.plugin.panel import Panel, count, row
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
            lambda x: isinstance(x, Shapes),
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
        layers.full_resolution(image)
        boxes = layers.companion(self.viewer, image, "boxes")
        boxes = layers.add_boxes_layer(self.viewer, image) if boxes is None else boxes
        self.boxes.value = self.viewer.layers.selection.active = boxes
        boxes.mode = "add_rectangle"
        self.say(_DRAW)

    def _segment(self) -> None:
        image = self.chosen(self.image, _NO_IMAGE)
        load = layers.loader(image)
        boxes = self.chosen(self.boxes, "There is no shapes layer. Press New boxes.")
        if not (regions := regions_of(boxes, image)):
            raise InputError(f"'{boxes.name}' has no rectangle, ellipse or polygon. {_DRAW}")
        labels = layers.companion(self.viewer, image, "masses")
        painted, records = (None, {}) if labels is None else (labels.data, records_of(labels))
        if painted is not None and painted.shape != layers.shape_of(image):
            raise InputError(f"'{labels.name}' no longer fits the image. Delete it to start anew.")
        method = self.method.value

        def work() -> Plan:
            return plan_outlines(load, regions, painted, records, method)

        def then(plan: Plan) -> None:
            if not plan.outlined and not plan.kept:
                raise InputError("\n".join(plan.problems))
            apply_plan(plan, self._new_labels(image) if labels is None else labels)
            kept = ", ".join(map(str, plan.kept))
            self.say(
                f"Outlined {count(plan.outlined)}.",
                kept and f"Kept your corrections to mass {kept}. Erase a mass to outline it anew.",
                *plan.problems,
            )

        self.in_background(work, then, [x for x in (image, boxes, labels) if x is not None])

    def _new_labels(self, image: Image) -> Labels:
        blank = np.zeros(layers.shape_of(image), np.uint16)
        labels = Labels(blank, name="Masses", opacity=0.35, **layers.grid_of(image))
        labels.mouse_drag_callbacks.append(layers.select_on_click)
        return layers.add_companion(self.viewer, image, "masses", labels)
