"""The buttons that correct outlines: include and exclude clicks, tighter, looser and undo."""

from collections.abc import Callable, Iterator
from typing import Any

from magicgui.widgets import PushButton
from napari.layers import Labels

from mammoshape.errors import InputError
from mammoshape.exam import edits
from mammoshape.exam.view import View
from mammoshape.plugin.binding.marks_layer import MarksLayer, is_click
from mammoshape.plugin.jobs import Job
from mammoshape.plugin.parts.controls import row
from mammoshape.plugin.parts.panel import Panel


class CorrectionTools:
    def __init__(self, panel: Panel, masses: Callable[[], MarksLayer | None]) -> None:
        self._panel, self._find = panel, masses
        self.include = self._toggle("Include", "Click points that belong to the mass.")
        self.exclude = self._toggle("Exclude", "Click points that do not belong to the mass.")
        self.tighter = panel.button("Tighter", "Shrink the selected mass.", lambda: self._step(-1))
        self.looser = panel.button("Looser", "Grow the selected mass.", lambda: self._step(1))
        self.undo = panel.button("Undo", "Take back the last change.", panel.editor.undo)
        self.row = row(self.include, self.exclude, self.tighter, self.looser, self.undo)
        self._armed: Labels | None = None
        panel.session.tool_chosen.connect(self.disarm)
        panel.on_close.append(self._let_go)
        panel.watch(self._follow)

    def disarm(self) -> None:
        self._let_go()
        for button in (self.include, self.exclude) if self._panel.is_open else ():
            button.native.setChecked(False)

    def _let_go(self) -> None:
        if self._armed is not None:
            self._armed.mouse_drag_callbacks.remove(self._on_mouse)
        self._armed = None

    def _follow(self) -> None:
        if (masses := self._find()) is None or masses.layer is not self._armed:
            self.disarm()

    def _toggle(self, text: str, tooltip: str) -> PushButton:
        button: PushButton = self._panel.button(text, tooltip, lambda: self._arm(button))
        button.native.setCheckable(True)
        return button

    def _masses(self) -> MarksLayer:
        if (masses := self._find()) is None:
            raise InputError("There is no outline to correct. Outline a mass first.")
        return masses

    def _arm(self, button: PushButton) -> None:
        armed = button.native.isChecked()
        self._panel.session.tool_chosen.emit()  # one click must not serve two widgets
        self._panel.say("")
        if armed:
            self._panel.scene.viewer.layers.selection.active = self._armed = self._masses().layer
            self._armed.mode = "pan_zoom"
            self._armed.mouse_drag_callbacks.append(self._on_mouse)
            button.native.setChecked(True)
            self._panel.say(f"{button.tooltip} Press {button.text} again to stop.")

    def _on_mouse(self, layer: Labels, event: Any) -> Iterator[None]:
        if (yield from is_click(layer, event)):
            *plane, y, x = map(float, layer.world_to_data(event.position))
            frame, include = round(plane[0]) if plane else None, self.include.native.isChecked()
            self._change(lambda view: edits.clicked(view, frame, (x, y), include))

    def _step(self, looser: int) -> None:
        mark = self._masses().selected()
        self._change(lambda view: edits.corrected(view, mark.id, looser=looser))

    def _change(self, edit: Callable[[View], View]) -> None:
        masses = self._masses()
        before = masses.view

        def job() -> Job:
            after = yield from self._panel.editor.changing(before.id, edit)
            for mark in [mark for mark in after.marks if mark not in before.marks][-1:]:
                masses.layer.selected_label = mark.number
                self._panel.say(f"Corrected mass {mark.number}.")

        self._panel.run_job(job())
