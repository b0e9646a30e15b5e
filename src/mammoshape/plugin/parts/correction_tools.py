"""The buttons that correct outlines: include and exclude clicks, tighter, looser and undo."""

from collections.abc import Callable, Iterator
from typing import Any

from magicgui.widgets import ComboBox, PushButton
from napari.layers import Image, Labels

from mammoshape.errors import InputError
from mammoshape.mammogram import Array
from mammoshape.plugin.canvas import layers
from mammoshape.plugin.canvas.clicks import Change, after_click, after_step, apply_change
from mammoshape.plugin.parts.controls import row
from mammoshape.plugin.parts.panel import Panel


class CorrectionTools:
    """Each correction is one step in the labels layer's history, and counts as the user's work."""

    def __init__(self, panel: Panel, image: ComboBox) -> None:
        self._panel, self._image = panel, image
        self.include = self._toggle("Include", "Click points that belong to the mass.")
        self.exclude = self._toggle("Exclude", "Click points that do not belong to the mass.")
        self.tighter = panel.button("Tighter", "Shrink the selected mass.", lambda: self._step(-1))
        self.looser = panel.button("Looser", "Grow the selected mass.", lambda: self._step(1))
        self.undo = panel.button(
            "Undo",
            "Take back the last change to the masses.",
            lambda: panel.when_idle(lambda: self._layers()[1].undo()),
        )
        self.row = row(self.include, self.exclude, self.tighter, self.looser, self.undo)

    def _toggle(self, text: str, tooltip: str) -> PushButton:
        button: PushButton = self._panel.button(text, tooltip, lambda: self._arm(button))
        button.native.setCheckable(True)
        return button

    def _layers(self) -> tuple[Image, Labels]:
        image = self._image.value
        labels = image and layers.companion(self._panel.viewer, image, "masses")
        if labels is None:
            raise InputError("There is no outline to correct. Outline a mass first.")
        return image, labels

    def disarm(self) -> None:
        for button in (self.include, self.exclude):
            button.native.setChecked(False)

    def _arm(self, button: PushButton) -> None:
        armed = button.native.isChecked()
        self.disarm()
        _, labels = self._layers()
        button.native.setChecked(armed)
        if self._on_mouse not in labels.mouse_drag_callbacks:
            labels.mouse_drag_callbacks.append(self._on_mouse)
        self._panel.viewer.layers.selection.active = labels
        labels.mode = "pan_zoom"
        self._panel.say(f"{button.tooltip} Press {button.text} again to stop." if armed else "")

    def _on_mouse(self, layer: Labels, event: Any) -> Iterator[None]:
        if (yield from layers.is_click(layer, event)) and self._panel.is_open:
            include, place = self.include.native.isChecked(), layers.clicked_pixel(layer, event)
            if include or self.exclude.native.isChecked():
                self._change(lambda load, data: after_click(load, data, *place, include))

    def _step(self, looser: int) -> None:
        selected = self._layers()[1].selected_label
        self._change(lambda load, data: after_step(load, data, selected, looser))

    def _change(self, make: Callable[[layers.Loader, Array], Change]) -> None:
        def start() -> None:
            image, labels = self._layers()
            load, data = layers.loader(image), labels.data

            def then(change: Change) -> None:
                apply_change(labels, *change)
                self._panel.say(f"Corrected mass {change[0]}.")

            self._panel.in_background(lambda: make(load, data), then, [image, labels])

        self._panel.when_idle(start)
