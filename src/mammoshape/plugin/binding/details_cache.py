"""Works out a mass's details when they are first asked for, after its diagnosis is on show."""

import contextlib
import functools

from psygnal import Signal

from mammoshape.display.details import Details, details_of
from mammoshape.errors import InputError
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import View
from mammoshape.exam.workspace import Workspace
from mammoshape.finding import Finding
from mammoshape.plugin.jobs import Job, JobQueue, pause, warn

_KEPT = 8


class DetailsCache:
    arrived = Signal()

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self.jobs = workspace, JobQueue()
        self._known: dict[object, Details | None] = {}

    def of(self, view: View, mark: Mark) -> Details | None:
        """None while they are being worked out. `arrived` says when to ask again."""
        task, finding = self._workspace.task(view, mark), self._workspace.finding(view, mark)
        if mark.mass is None or (task and not finding):
            return None
        image = view.id, view.fingerprint, view.spacing, view.aspect, mark.frame
        key = image, mark.mass.fingerprint, task and task.key
        if key not in self._known:
            self._known[key] = None
            if len(self._known) > _KEPT:
                oldest = next(iter(self._known))
                del self._known[oldest]
            self.jobs.submit(self._working(key, view, mark, finding), warn)
        return self._known[key]

    def _working(self, key: object, view: View, mark: Mark, finding: Finding | None) -> Job:
        yield from pause()  # the frame that shows the diagnosis gets the processor first
        with contextlib.suppress(InputError):  # the mass's own result says what is wrong
            if key in self._known:
                details = yield functools.partial(details_of, view, mark, finding)
                if key in self._known:
                    self._known[key] = details
                self.arrived.emit()
