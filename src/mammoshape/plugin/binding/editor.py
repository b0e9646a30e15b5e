"""The way from layers and widgets to the workspace: edits in order, and results kept current."""

import functools
import weakref
from collections.abc import Callable
from typing import Any

from psygnal import Signal

from mammoshape.errors import InputError
from mammoshape.exam.boxes import Boxing
from mammoshape.exam.suggestions import SuggestionStore
from mammoshape.exam.view import View
from mammoshape.exam.workspace import Computed, Workspace
from mammoshape.pipeline import Pipeline
from mammoshape.plugin.jobs import Job, JobQueue, Say

_RESULTS_AT_ONCE = 16


class Editor:
    """While any of the `live_widgets` is open, a new box is outlined as soon as it is drawn.

    `features` are the sets that those widgets show. Edits and results have a queue each, so that
    an edit never waits for the results of other masses.
    """

    message = Signal(str)
    history_moved = Signal(View)  # undo or redo changed this view, which is given as it was before

    def __init__(self) -> None:
        self.workspace = Workspace(Pipeline.load())
        self.suggestions = SuggestionStore()
        self.edit_queue, self.result_queue = JobQueue(), JobQueue()
        self.live_widgets: weakref.WeakSet[Any] = weakref.WeakSet()
        self.features: tuple[str, ...] = ("shape",)
        self._is_renewing = False
        self.workspace.views_changed.connect(self._renew)
        self.workspace.results_changed.connect(self._renew)

    def view(self, view_id: str) -> View:
        if view_id not in self.workspace.views:
            raise InputError("The image was closed, so nothing was changed.")
        return self.workspace.views[view_id]

    def changing(self, view_id: str, edit: Callable[[View], View | Boxing]) -> Job:
        """Edit a view off the GUI thread, and again if the view has changed meanwhile."""
        before = None
        while before is not self.view(view_id):
            before = self.view(view_id)
            outcome, view, results = yield functools.partial(self._edited, before, edit)
        self.workspace.commit(view, results=results)
        return outcome

    def _edited(
        self, before: View, edit: Callable[[View], View | Boxing]
    ) -> tuple[View | Boxing, View, list[Computed]]:
        """A single new outline gets its result at once, so that both are drawn in one frame."""
        outcome = edit(before)
        view = outcome.view if isinstance(outcome, Boxing) else outcome
        tasks = self.workspace.lacking(view)
        results = [(tasks[0], tasks[0].run())] if len(tasks) == 1 else []
        return outcome, view, results

    def change(self, view_id: str, edit: Callable[[View], View], say: Say) -> None:
        self.edit_queue.start(self.changing(view_id, edit), say)

    def doubts_of(self, done: Boxing) -> list[str]:
        """Doubts are a network's opinion, so a blind reader gets none."""
        return [] if done.view.id in self.workspace.blind else done.doubts()

    def refuse_if_blind(self, view_id: str) -> None:
        if view_id in self.workspace.blind:
            raise InputError("This is a blind reading, so the model's results are not shown.")

    def with_results(self, job: Job, say: Say) -> None:
        """Run a job once the edits so far are made and their results are there."""

        def when_computed() -> Job:
            yield from self._computing()
            yield from job

        self.edit_queue.soon(lambda: self.result_queue.submit(when_computed(), say), say)

    def undo(self) -> None:
        self._step(self.workspace.undo)

    def redo(self) -> None:
        self._step(self.workspace.redo)

    def _step(self, step: Callable[[], list[View]]) -> None:
        def act() -> None:
            self.message.emit("")  # it may tell of the very change that is taken back
            if changed := step():
                self.history_moved.emit(changed[0])

        self.edit_queue.in_turn(act, self.message.emit)

    def _renew(self) -> None:
        if not self._is_renewing and self.workspace.pending():
            self._is_renewing = True
            self.result_queue.submit(self._computing(), self.message.emit)

    def _computing(self) -> Job:
        try:
            while tasks := self.workspace.pending()[:_RESULTS_AT_ONCE]:
                results = yield lambda: [(task, task.run()) for task in tasks]
                self.workspace.store(results)
        finally:
            self._is_renewing = False
