"""The buttons that correct outlines: include and exclude clicks, tighter, looser and undo."""

import functools
from collections.abc import Callable

from magicgui.widgets import PushButton

from mammoshape.errors import InputError
from mammoshape.exam import edits
from mammoshape.exam.view import View
from mammoshape.plugin.binding.marks_layer import MarksLayer
from mammoshape.plugin.jobs import Job
from mammoshape.plugin.parts.click_tool import ClickTool
from mammoshape.plugin.parts.controls import row
from mammoshape.plugin.parts.panel import Panel
from mammoshape.prompts import Point


class CorrectionTools:
    def __init__(self, panel: Panel, masses: Callable[[], MarksLayer | None]) -> None:
        self._panel, self._find = panel, masses
        self.include = self._tool("Include", "Click points that belong to the mass.", True)
        self.exclude = self._tool("Exclude", "Click points that do not belong to the mass.", False)
        self.tighter = panel.button("Tighter", "Shrink the selected mass.", lambda: self._step(-1))
        self.looser = panel.button("Looser", "Grow the selected mass.", lambda: self._step(1))
        self.undo = panel.button("Undo", "Take back the last change.", panel.editor.undo)
        self.row = row(self.include, self.exclude, self.tighter, self.looser, self.undo)

    def _tool(self, text: str, tooltip: str, include: bool) -> PushButton:
        act = functools.partial(self._clicked, include)
        return ClickTool(self._panel, text, tooltip, self._find, self._masses, act).button

    def _masses(self) -> MarksLayer:
        if (masses := self._find()) is None:
            raise InputError("There is no outline to correct. Outline a mass first.")
        return masses

    def _clicked(self, include: bool, point: Point, frame: int | None) -> None:
        self._change(lambda view: edits.clicked(view, frame, (point.x, point.y), include))

    def _step(self, looser: int) -> None:
        def step() -> None:
            mark = self._masses().mark_to_act_on()
            self._change(lambda view: edits.corrected(view, mark.id, looser=looser))

        self._panel.editor.edit_queue.in_turn(step, self._panel.say)

    def _change(self, edit: Callable[[View], View]) -> None:
        masses = self._masses()
        view_id = masses.view_id

        def job() -> Job:
            before = self._panel.editor.view(view_id)
            after = yield from self._panel.editor.changing(before.id, edit)
            if changed := [mark for mark in after.marks if mark not in before.marks]:
                mark = changed[-1]
                if masses.view_id == before.id:
                    masses.layer.selected_label = mark.number
                self._panel.say(f"Corrected mass {mark.number}.")

        self._panel.editor.edit_queue.start(job(), self._panel.say)
