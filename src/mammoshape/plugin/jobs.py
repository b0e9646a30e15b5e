"""Work off the GUI thread.

A job is a generator that runs on the GUI thread. To do something slow it yields a function, which
runs on another thread, and the `yield` gives that function's result or raises its error:

    def job() -> Job:
        image = yield lambda: read_image(path)
        viewer.add_image(image.pixels)

A timer polls for the result. So no other thread touches Qt, or can signal a window that is gone.
"""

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

type Job = Generator[Callable[[], Any], Any, Any]
type Say = Callable[[str], object]

_POLL_MS = 2


class JobQueue:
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
        """As `submit`, but an idle queue begins at once, without waiting for the next frame.

        The job's first step may thus run within one of napari's events, and must change no layer.
        """
        self.submit(job, say)
        if len(self._queue) == 1:
            self._step()

    def soon(self, action: Callable[[], object], say: Say) -> None:
        """Call it on the GUI thread after the jobs so far, and outside any of napari's events."""
        self.submit(as_job(action), say)

    def in_turn(self, action: Callable[[], object], say: Say) -> None:
        """Call it now if the queue is idle, and otherwise after the jobs so far.

        Jobs that the action submits go to the front, so keys act in the order they were pressed.
        """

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
            job, say = self._queue[0]
            finished, self._running = self._running, None
            try:
                self._running = in_thread(_resume(job, finished))
            except StopIteration:
                self._queue.popleft()
            except Exception as error:
                say(message_of(error))
                self._queue.popleft()
        if self._queue:
            self._timer.start(_POLL_MS)


def _resume(job: Job, finished: Future[Any] | None) -> Callable[[], Any]:
    """Hand the job the outcome of its last function, and return its next."""
    if finished is None:
        return next(job)
    if error := finished.exception():
        return job.throw(error)
    return job.send(finished.result())


class Saver:
    """Saves in order, also while Python exits. Of several waiting saves only the last is made."""

    def __init__(self, say: Say) -> None:
        self.jobs, self._say, self._pool = JobQueue(), say, ThreadPoolExecutor(1)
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
        """Until all that was submitted so far is saved."""
        self._pool.submit(lambda: None).result()


def as_job(action: Callable[[], object]) -> Job:
    """A job that runs wholly on the GUI thread."""
    action()
    yield from ()


def pause() -> Job:
    """Give the event loop two turns before a slow step: one to draw, and one to take input."""
    for _ in range(2):
        yield functools.partial(time.sleep, _POLL_MS / 1000)


def single_shot(action: Callable[[], object]) -> QTimer:
    timer = QTimer()
    timer.setSingleShot(True)
    timer.timeout.connect(action)
    return timer


def in_thread(work: Callable[[], Any]) -> Future[Any]:
    """Not in a pool: Python waits for those before it marks the main thread as ended, which is
    how long work learns that it should stop."""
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
