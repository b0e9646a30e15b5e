"""Work off the GUI thread. No other thread ever touches Qt, so none can outlive its signals."""

import contextlib
import functools
import html
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any

from napari.utils.notifications import show_warning
from psygnal import Signal
from qtpy.QtCore import QTimer

from mammoshape.errors import InputError

# A job runs on the GUI thread. Each function that it yields runs on another, and gives the result.
type Job = Generator[Callable[[], Any], Any, Any]
type Say = Callable[[str], object]

_POLL_MS = 2


class Jobs:
    """Jobs run one after another, so that each builds on the last and none is lost."""

    polled = Signal()

    def __init__(self) -> None:
        self._queue: deque[tuple[Job, Say]] = deque()
        self._running: Future[Any] | None = None
        self._timer = single_shot(self._advance)

    @property
    def busy(self) -> bool:
        return bool(self._queue)

    def submit(self, job: Job, say: Say) -> None:
        """`say` is told why the job failed, if it does."""
        self._queue.append((job, say))
        if len(self._queue) == 1:
            self._timer.start(0)

    def start(self, job: Job, say: Say) -> None:
        """As `submit`, but it does not wait for the next frame. The job's first step may thus run
        within one of napari's events, and must leave the layers alone."""
        self.submit(job, say)
        if len(self._queue) == 1:
            self._step()

    def soon(self, action: Callable[[], object], say: Say) -> None:
        def job() -> Job:
            action()
            yield from ()

        self.submit(job(), say)

    def in_turn(self, action: Callable[[], object], say: Say) -> None:
        """Now, or else after the jobs so far. Those that it starts come before any later ones."""

        def act() -> None:
            before = len(self._queue)
            try:
                action()
            finally:
                for _ in range(len(self._queue) - before):
                    self._queue.insert(1, self._queue.pop())

        if self.busy:
            self.soon(act, say)
        else:
            action()

    def cancel(self) -> None:
        while self._queue:
            self._queue.popleft()[0].close()
        self._running = None

    def _advance(self) -> None:
        self._step()
        self.polled.emit()

    def _step(self) -> None:
        while self._queue and (self._running is None or self._running.done()):
            (job, say), finished, self._running = self._queue[0], self._running, None
            try:
                error = finished.exception() if finished else None
                work = job.throw(error) if error else job.send(finished and finished.result())
                self._running = in_thread(work)
            except Exception as ending:
                if not isinstance(ending, StopIteration):
                    say(message_of(ending))
                self._queue.popleft()
        if self._queue:
            self._timer.start(_POLL_MS)


class Saver:
    """Saves in order, also while Python exits. Of several waiting saves only the last is made."""

    def __init__(self, say: Say) -> None:
        self.jobs, self._say, self._pool = Jobs(), say, ThreadPoolExecutor(1)
        self._waiting: Future[None] | None = None

    def save(self, work: Callable[[], None], replaceable: bool = True) -> None:
        if self._waiting and replaceable:
            self._waiting.cancel()
        future = self._pool.submit(work)
        self._waiting = future if replaceable else None

        def report() -> Job:
            with contextlib.suppress(CancelledError):
                yield future.result

        self.jobs.submit(report(), self._say)

    def wait(self) -> None:
        self._pool.submit(int).result()


def pause() -> Job:
    """Let the window draw and answer before a slow step. The frame's own turn is no pause."""
    for _ in range(2):
        yield functools.partial(time.sleep, _POLL_MS / 1000)


def single_shot(action: Callable[[], object]) -> QTimer:
    timer = QTimer()
    timer.setSingleShot(True)
    timer.timeout.connect(action)
    return timer


def in_thread(work: Callable[[], Any]) -> Future[Any]:
    """A plain thread, unlike a pool's, can see that the main one has ended, and stop."""
    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run).start()
    return future


def message_of(error: Exception) -> str:
    if isinstance(error, InputError | OSError):
        return str(error)
    logging.getLogger(__name__).error("Unexpected error", exc_info=error)
    return f"Unexpected {type(error).__name__}: {error}. napari's log has the details."


def warn(message: str) -> None:
    show_warning(html.escape(message, quote=False))
