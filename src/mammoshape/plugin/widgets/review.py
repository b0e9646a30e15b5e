"""Review: step through a cohort, and accept, correct or reject each outline."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from magicgui.widgets import PushButton
from napari.components import ViewerModel

from mammoshape.cohort.batches import Progress
from mammoshape.cohort.opening import review_folder_of
from mammoshape.cohort.worklist import ORDERS, Worklist
from mammoshape.errors import InputError
from mammoshape.exam import edits
from mammoshape.exam.view import View
from mammoshape.plugin.jobs import Job
from mammoshape.plugin.parts.controls import plain_label, row
from mammoshape.plugin.parts.hotkeys import Hotkey
from mammoshape.plugin.parts.long_work import LongWork
from mammoshape.plugin.parts.open_dialogs import ask_to_open, folder_for_the_review, may_see_answers
from mammoshape.plugin.parts.panel import Panel
from mammoshape.plugin.parts.scatter import Scatter
from mammoshape.plugin.parts.workbench import Workbench

_OPEN = "Open a manifest, or the results.csv of a run."
_ORDER = {"choices": ORDERS, "tooltip": "The order of the cases."}


class ReviewWidget(Panel):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, _OPEN)
        self.case_browser, self.work = self.session.case_browser, LongWork(self)
        self.bench = bench = Workbench(self, lambda: self.case_browser.tile, _OPEN)
        self.open = self.button("Open", _OPEN, lambda: ask_to_open(self, _OPEN, self.open_cohort))
        self.order = self.form(self._reorder, live=True)["order"]
        self.position, self.scatter = plain_label(), Scatter(self, self.case_browser)
        self.owns_its_keys = lambda: self.case_browser.worklist is not None
        self.previous = self.keyed_button("Previous", Hotkey.PREVIOUS_CASE, lambda: self._step(-1))
        self.next = self.keyed_button("Next", Hotkey.NEXT_CASE, lambda: self._step(1))
        accept = functools.partial(self._decide, edits.accepted, go_on=True)
        reject = functools.partial(self._decide, edits.rejected, go_on=True)
        self.accept = self.keyed_button("Accept", Hotkey.ACCEPT_CASE, accept)
        self.reject = self.keyed_button("Reject", Hotkey.REJECT_CASE, reject)
        self.benign = self._call("Benign", Hotkey.BENIGN_CASE)
        self.malignant = self._call("Malignant", Hotkey.MALIGNANT_CASE)
        self.lay_out([row(self.order, self.open, label="Cohort")], self.position)
        self.lay_out([], row(self.previous, self.next, self.accept, self.reject))
        others = bench.edit, bench.exporter.button, bench.view_menu.button
        self.lay_out([], row(self.benign, self.malignant, *others), bench.tools.row)
        self.lay_out([], self.spinner, self.work.cancel, self.status)
        bench.lay_out(Cohort=self.scatter)
        self.watch(self._show_position)
        self.on_close.append(functools.partial(self.session.cohort.leave, self.case_browser))

    def open_cohort(self, path: Path) -> None:
        folder = folder_for_the_review(self, review_folder_of(path))
        if not may_see_answers(self, folder):
            return

        def job(progress: Progress) -> Job:
            notes = yield from self.case_browser.opening(path, folder, progress)
            self._worklist().sort(self.order.value)
            self.case_browser.go_to(self._worklist().first_undecided())
            self.editor.edit_queue.soon(lambda: self.add_to_status(*notes), self.say)

        self.work.start(job)
        self.say("Analysing the cohort.")

    def _call(self, text: str, key: Hotkey) -> PushButton:
        label = functools.partial(edits.labelled, label=text.lower())
        return self.keyed_button(text, key, functools.partial(self._decide, label, go_on=False))

    def _worklist(self) -> Worklist:
        if self.case_browser.worklist is None:
            raise InputError(_OPEN)
        return self.case_browser.worklist

    def _reorder(self, order: Annotated[str, _ORDER]) -> None:
        self._worklist().sort(order)
        self.case_browser.go_to(self._worklist().cases[0])

    def _step(self, by: int) -> None:
        if key := self._worklist().neighbour(by):
            self.case_browser.go_to(key)
        else:
            end = "last" if by > 0 else "first"
            self.say(f"This is the {end} case. The review is in {self._worklist().review.folder}.")

    def _decide(self, edit: Callable[[View, str], View], go_on: bool) -> None:
        (view_id, mark_id), tile = self._worklist().current, self.case_browser.tile
        image = self.scene.image
        is_on_show = tile and image is not None and tile.anchor is image and image.visible
        # A case that cannot be shown at all may still be rejected.
        if self.case_browser.is_loading or not (
            is_on_show or (edit is edits.rejected and not tile)
        ):
            raise InputError("That case was not on show, so nothing was decided.")
        edit(self.editor.view(view_id), mark_id)  # what is refused must not lead to the next case
        self.editor.change(view_id, lambda view: edit(view, mark_id), self.say)
        if go_on:
            self._step(1)

    def _show_position(self) -> None:
        self.position.value = str(self.case_browser.worklist or "")
