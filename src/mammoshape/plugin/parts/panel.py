"""What the widgets share: layer choices, a message line and work off the GUI thread."""

import functools
import logging
import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

from magicgui.widgets import ComboBox, Container, ProgressBar, PushButton, Widget
from napari.components import ViewerModel
from napari.layers import Layer
from napari.qt.threading import create_worker
from qtpy.QtCore import QEvent, QObject, QTimer
from qtpy.QtWidgets import (
    QVBoxLayout,
    QWidget,
)

from mammoshape.errors import InputError
from mammoshape.plugin.canvas.upkeep import keep_up
from mammoshape.plugin.parts.controls import form, narrow, page, plain_label
from mammoshape.plugin.parts.warm_up import warm_up

Result = TypeVar("Result")

_POLL_MS = 100
_MIN_SIZE = 360, 195  # three of them fit a screen 768 pixels high


@dataclass(frozen=True)
class _Job:
    then: Callable[[Any], object]
    uses: Sequence[Layer]
    on_error: Callable[[], None] | None


class Panel(Container[Widget]):
    """A magicgui container whose actions end in a plain message, never in a traceback."""

    def __init__(self, napari_viewer: ViewerModel, hint: str) -> None:
        super().__init__(labels=False)
        # A scroll area of our own, since napari docks a scrollable container without its one.
        scroller = page([])
        self.body: Any = scroller.findChild(QVBoxLayout)
        scroller.setMinimumSize(*_MIN_SIZE)
        self.margins = (0, 0, 0, 0)
        self.native.layout().addWidget(scroller, stretch=1)
        # napari wraps the viewer in a proxy, which would break comparing layers by identity.
        self.viewer: ViewerModel = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self._fields: Sequence[Widget] = ()
        self.status = plain_label(hint)
        self._spinner = ProgressBar(min=0, max=0, visible=False)
        self._spinner.native.setMaximumHeight(4)
        policy = self._spinner.native.sizePolicy()
        policy.setRetainSizeWhenHidden(True)  # or the controls below it would jump
        self._spinner.native.setSizePolicy(policy)
        self.cancel = self.button("Cancel", "Stop the work. Nothing is changed.", self._cancel)
        self.cancel.hide()
        self._cancelled = threading.Event()
        self._cancelled.set()  # nothing is under way
        self._latest_job: _Job | None = None
        self._destroyed = False
        self._waiting: deque[Callable[[], None]] = deque()
        self._soon: deque[Callable[[], object]] = deque()
        self._soon_timer = QTimer(self.native)
        self._soon_timer.setSingleShot(True)
        self._soon_timer.timeout.connect(self._act_now)
        self._unchecked: list[Future[None]] = []
        self._progress = [0, 0]
        self._poll_timer = QTimer(self.native)
        self._poll_timer.timeout.connect(self._poll)
        self._docking = _Docking(self.native)
        keep_up(self.viewer)
        self.native.destroyed.connect(self._abandon_job)
        events = self.viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed):
            event.connect(self.reset_choices)
        _warm_up_once()

    @property
    def busy(self) -> bool:
        return self._latest_job is not None or bool(self._soon)

    def lay_out(self, fields: Sequence[Widget], *below: Widget) -> None:
        """Labelled fields, then the other widgets and the message, all at full width."""
        self.add_fields(fields)
        self.add(*below, self._spinner, self.cancel, self.status)

    def add_fields(self, fields: Sequence[Widget]) -> None:
        self.keep(*fields)
        self.body.addLayout(form(fields))

    def keep(self, *widgets: Widget) -> None:
        """Hold on to widgets, and keep their lists of layers current."""
        self._fields = [*self._fields, *widgets]

    def reset_choices(self, *_: object) -> None:
        """magicgui knows a choice by its name, so it would let go of a layer that is renamed."""
        boxes = (
            {x: x.value for x in self._fields if isinstance(x, ComboBox)} if self.is_open else {}
        )
        for box, before in boxes.items():
            with box.changed.blocked():
                box.reset_choices()
                if before in box.choices:
                    box.value = before
        for box, before in boxes.items():
            if box.value != before:
                box.changed.emit(box.value)

    def add(self, *widgets: Widget) -> None:
        """Put more widgets at the bottom."""
        self.keep(*widgets)
        for widget in widgets:
            self.body.addWidget(widget.native)

    def layer_choice(
        self, label: str, tooltip: str, accepts: Callable[[Layer], bool], nullable: bool = False
    ) -> ComboBox:
        def choices(_: object) -> list[tuple[str, Layer]]:
            return [(layer.name, layer) for layer in reversed(self.viewer.layers) if accepts(layer)]

        return narrow(ComboBox(label=label, tooltip=tooltip, choices=choices, nullable=nullable))

    def chosen(self, choice: ComboBox, otherwise: str) -> Any:
        if choice.value is None:
            raise InputError(otherwise)
        return choice.value

    def button(self, text: str, tooltip: str, action: Callable[[], None]) -> PushButton:
        button = PushButton(text=text, tooltip=tooltip)
        button.clicked.connect(lambda: self.attempt(action))
        return button

    def attempt(
        self, action: Callable[[], object], on_error: Callable[[], None] | None = None
    ) -> None:
        try:
            action()
        except Exception as error:
            self._report(error, on_error)

    def later(self, action: Callable[[], object]) -> None:
        """Act once the present event is over."""
        if self.is_open:
            self._soon.append(action)
            self._soon_timer.start(0)

    def _act_now(self) -> None:
        while self._soon:
            self.attempt(self._soon.popleft())

    def report_failure(self, job: Future[None]) -> None:
        """For work that must finish whatever the widget does next."""
        self._unchecked.append(job)
        self._poll_timer.start(_POLL_MS)

    def _poll(self) -> None:
        """Other threads only leave plain values here: touching Qt from them can crash PySide6."""
        for job in [job for job in self._unchecked if job.done()]:
            self._unchecked.remove(job)
            self.attempt(job.result)
        if not self._cancelled.is_set():
            self._spinner.max, self._spinner.value = self._progress[1], self._progress[0]
        elif not self._unchecked:
            self._poll_timer.stop()

    def say(self, *lines: str) -> None:
        self.status.value = "\n".join(line for line in lines if line)

    def in_background(
        self,
        work: Callable[[], Result],
        then: Callable[[Result], None],
        uses: Sequence[Layer],
        on_error: Callable[[], None] | None = None,
    ) -> None:
        """Run `work` in a thread, and `then` on the GUI thread unless a newer job has begun."""
        self._latest_job = job = _Job(then, uses, on_error)
        # Qt keeps a worker's slots for good, so they must hold no layer and no image.
        pending, current, finish = [work], weakref.ref(job), weakref.WeakMethod(self._finish)

        def deliver(outcome: object) -> None:
            if method := finish():
                method(current(), outcome)

        self._spinner.show()
        create_worker(lambda: pending.pop()(), _connect={"returned": deliver, "errored": deliver})

    def _finish(self, job: "_Job | None", outcome: object) -> None:
        if job is None or job is not self._latest_job:
            return
        self._end_job()
        if not self.is_open:
            return
        if gone := [layer.name for layer in job.uses if layer not in self.viewer.layers]:
            self.say(f"'{gone[0]}' was deleted, so nothing was changed.")
        elif isinstance(outcome, Exception):
            self._report(outcome, job.on_error)
        else:
            self.attempt(lambda: job.then(outcome))
        while self._waiting and self._latest_job is None:
            self.attempt(self._waiting.popleft())

    def when_idle(self, action: Callable[[], None]) -> None:
        """For actions that build on each other, so that none of several quick ones is lost."""
        if self._latest_job is None:
            self.attempt(action)
        else:
            self._waiting.append(action)

    @property
    def is_open(self) -> bool:
        return not self._destroyed and not self._docking.undocked

    def cancellable_progress(self) -> Callable[[int, int], None]:
        """For the next job to call with (done, total). It raises once the user has cancelled."""
        self._cancelled.set()
        self._cancelled = cancelled = threading.Event()
        self.cancel.show()

        self._progress = progress = [0, 0]
        self._poll_timer.start(_POLL_MS)

        def report(done: int, total: int) -> None:
            if cancelled.is_set():
                raise InputError("Cancelled.")
            progress[:] = done, total

        return report

    def _cancel(self) -> None:
        self._end_job()
        self._waiting.clear()
        self.say("Cancelled.")

    def _end_job(self) -> None:
        self._latest_job = None
        self._cancelled.set()
        self._spinner.max = 0
        self._spinner.hide()
        self.cancel.hide()

    def _abandon_job(self) -> None:
        self._cancelled.set()
        self._latest_job, self._destroyed = None, True

    def _report(self, error: Exception, clean_up: Callable[[], None] | None = None) -> None:
        if clean_up:
            clean_up()
        if isinstance(error, InputError | OSError):
            self.say(str(error))
        else:
            logging.getLogger(__name__).error("Unexpected error", exc_info=error)
            self.say(f"Unexpected {type(error).__name__}: {error}. napari's log has the details.")


class _Docking(QObject):
    """Notices that napari has closed a widget, which it does by taking it out of its dock."""

    def __init__(self, widget: QWidget) -> None:
        super().__init__(widget)
        self.undocked = False
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if watched and event and event.type() == QEvent.Type.ParentChange:
            self.undocked = watched.parent() is None
        return False


@functools.cache
def _warm_up_once() -> None:
    create_worker(warm_up, _start_thread=True)
