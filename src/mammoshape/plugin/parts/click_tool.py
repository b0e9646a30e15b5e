"""A button that, while it is down, takes clicks on a layer of masses."""

from collections.abc import Callable, Iterator
from typing import Any

from napari.layers import Labels

from mammoshape.plugin.binding.marks_layer import MarksLayer
from mammoshape.plugin.canvas.pointer import is_click
from mammoshape.plugin.parts.panel import Panel
from mammoshape.prompts import Point


class ClickTool:
    """`find` gives the layer of masses, or None. `require` gives it or raises an `InputError`.

    For each click, `act` is given the pixel and its slice.
    """

    def __init__(
        self,
        panel: Panel,
        text: str,
        tooltip: str,
        find: Callable[[], MarksLayer | None],
        require: Callable[[], MarksLayer],
        act: Callable[[Point, int | None], None],
    ) -> None:
        self._panel, self._find, self._require, self._act = panel, find, require, act
        self.button = panel.button(text, tooltip, self._arm)
        self.button.native.setCheckable(True)
        self._armed: Labels | None = None
        panel.session.tool_chosen.connect(self._disarm)
        panel.on_close.append(self._let_go)
        panel.watch(self._follow)

    def _disarm(self) -> None:
        self._let_go()
        if self._panel.is_open:
            self.button.native.setChecked(False)

    def _let_go(self) -> None:
        if self._armed is not None:
            self._armed.mouse_drag_callbacks.remove(self._on_mouse)
            self._panel.session.pointer.is_aiming = False
        self._armed = None

    def _follow(self) -> None:
        if (masses := self._find()) is None or masses.layer is not self._armed:
            self._disarm()

    def _arm(self) -> None:
        button, armed = self.button, self.button.native.isChecked()
        self._panel.session.tool_chosen.emit()  # one click must not serve two tools
        self._panel.say("")
        if armed:
            self._panel.scene.viewer.layers.selection.active = self._armed = self._require().layer
            self._armed.mode = "pan_zoom"
            self._armed.mouse_drag_callbacks.append(self._on_mouse)
            self._panel.session.pointer.is_aiming = True
            button.native.setChecked(True)
            self._panel.say(f"{button.tooltip} Press {button.text} again to stop.")

    def _on_mouse(self, layer: Labels, event: Any) -> Iterator[None]:
        if (yield from is_click(event)) and layer.mode == "pan_zoom":
            y, x = self._panel.scene.pixel_at(layer, event.position).tolist()
            frame = round(layer.world_to_data(event.position)[0]) if layer.ndim > 2 else None
            self._act(Point(x, y), frame)
