"""Work that takes minutes, with progress and Cancel. It has its own queue, so no edit waits."""

import threading
from collections.abc import Callable

from mammoshape.cohort.batches import Progress
from mammoshape.errors import InputError
from mammoshape.plugin.jobs import Job, JobQueue
from mammoshape.plugin.parts.panel import Panel


class LongWork:
    def __init__(self, panel: Panel) -> None:
        self._panel, self._jobs = panel, JobQueue()
        self._cancelled, self._progress = threading.Event(), [0, 0]
        self.cancel = panel.button("Cancel", "Stop the work. Nothing is changed.", self._cancel)
        self.cancel.hide()
        self._jobs.polled.connect(self._show)
        panel.queues.append(self._jobs)
        panel.on_close.append(self._cancel)

    @property
    def busy(self) -> bool:
        return self._jobs.busy

    def restart(self, job: Callable[[Progress], Job]) -> None:
        """In place of the work in hand, if there is any."""
        self._stop()
        self.start(job)

    def check_idle(self) -> None:
        if self.busy:
            raise InputError("Wait until the work in hand is done, or cancel it.")

    def start(self, job: Callable[[Progress], Job]) -> None:
        """The job's `progress` raises once the user has cancelled, or Python is exiting."""
        self.check_idle()
        self._cancelled = cancelled = threading.Event()
        self._progress = progress = [0, 0]

        def report(done: int, total: int) -> None:
            if cancelled.is_set() or not threading.main_thread().is_alive():
                raise InputError("Cancelled.")
            progress[:] = done, total

        self._jobs.submit(job(report), self._panel.say)

    def _show(self) -> None:
        if (panel := self._panel).is_open:
            self.cancel.native.setVisible(self.busy)
            done, total = self._progress if self.busy else (0, 0)
            panel.progress = done, total
            panel.show_activity()

    def _stop(self) -> None:
        self._cancelled.set()
        self._jobs.cancel()

    def _cancel(self) -> None:
        self._stop()
        self._panel.say("Cancelled.")
        self._show()
