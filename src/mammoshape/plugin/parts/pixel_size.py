"""The field that shows a layer's pixel size, where it came from, and sets another."""

from collections.abc import Callable

from magicgui.widgets import FloatSpinBox
from napari.layers import Layer

from mammoshape.errors import InputError
from mammoshape.mammogram import describe_spacing
from mammoshape.plugin.canvas import layers
from mammoshape.plugin.parts.controls import plain_label, row
from mammoshape.plugin.parts.panel import Panel


class PixelSize:
    def __init__(self, panel: Panel, layer: Callable[[], Layer | None]) -> None:
        self._panel, self._layer = panel, layer
        self.size = FloatSpinBox(min=0, max=10, step=0.0001, tooltip="A pixel's side, in mm.")
        self.size.native.setSpecialValueText("unknown")
        self.size.native.setDecimals(4)
        self.size.native.setSuffix(" mm")
        self.set = panel.button(
            "Set", "Give this size to the image and the layers on it.", self._set
        )
        self.source = plain_label()
        self.source.label = " "
        self.fields = [row(self.size, self.set, label="Pixel size"), self.source]

    def refresh(self) -> None:
        layer = self._layer()
        spacing = layers.pixel_geometry(layer)[0] if layer else None
        text = (
            describe_spacing(spacing, layers.spacing_source(layer))
            if spacing
            else "Sizes are in pixels."
        )
        if text != self.source.value:  # otherwise leave alone what the user is typing
            self.size.value = min(spacing[1], self.size.max) if spacing else 0
            self.source.value = text

    def _set(self) -> None:
        if (layer := self._layer()) is None:
            raise InputError("There is no layer to calibrate.")
        if not self.size.value:
            raise InputError("Type the side of a pixel in millimetres, then press Set.")
        self._panel.say(f"Pixels are now {self.size.value:g} mm.")
        layers.recalibrate(self._panel.viewer, layer, self.size.value)
