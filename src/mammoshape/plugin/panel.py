"""What the widgets share: layer choices, a message line and work off the GUI thread."""

import functools
import logging
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from magicgui.widgets import ComboBox, Container, Label, ProgressBar, PushButton, Widget
from napari.components import ViewerModel
from napari.layers import Layer
from napari.qt.threading import create_worker
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QFormLayout, QScrollArea, QSizePolicy, QVBoxLayout, QWidget
from superqt.utils import ensure_main_thread

from mammoshape.errors import InputError
from mammoshape.plugin.warm_up import warm_up

Result = TypeVar("Result")

_MIN_WIDTH, _LABEL_WIDTH = 360, 66


class Panel(Container[Widget]):
    """A magicgui container whose actions end in a plain message, never in a traceback."""

    def __init__(self, napari_viewer: ViewerModel, hint: str) -> None:
        super().__init__(labels=False)
        # A scroll area of our own, since napari docks a scrollable container without its one.
        page, scroller = QWidget(), QScrollArea()
        self.body = QVBoxLayout(page)
        self.body.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.body.setSpacing(4)
        scroller.setWidget(page)
        scroller.setWidgetResizable(True)
        scroller.setFrameShape(QScrollArea.Shape.NoFrame)
        scroller.setMinimumWidth(_MIN_WIDTH)
        self.margins = (0, 0, 0, 0)
        self.native.layout().addWidget(scroller, stretch=1)
        # napari wraps the viewer in a proxy, which would break comparing layers by identity.
        self.viewer: ViewerModel = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self._fields: Sequence[Widget] = ()
        self.status = plain_label(hint)
        self._spinner = ProgressBar(min=0, max=0, visible=False)
        self._spinner.native.setMaximumHeight(6)
        self.cancel = self.button("Cancel", "Stop the work. Nothing is changed.", self._cancel)
        self.cancel.hide()
        self._cancelled = threading.Event()
        self._latest_job: object | None = None
        self._destroyed = False
        self._waiting: deque[Callable[[], None]] = deque()
        self.native.destroyed.connect(self._abandon_job)
        events = self.viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed):
            event.connect(self.reset_choices)
        _warm_up_once()

    @property
    def busy(self) -> bool:
        return self._latest_job is not None

    def lay_out(self, fields: Sequence[Widget], *below: Widget) -> None:
        """Labelled fields, then the other widgets and the message, all at full width."""
        self.add_fields(fields)
        self.add(*below, self._spinner, self.cancel, self.status)

    def add_fields(self, fields: Sequence[Widget]) -> None:
        form = QFormLayout()
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for field in fields:
            form.addRow(field.label, field.native)
            form.labelForField(field.native).setMinimumWidth(_LABEL_WIDTH)  # type: ignore[union-attr]
        self._fields = [*self._fields, *fields]
        self.body.addLayout(form)

    def reset_choices(self, *_: object) -> None:
        for field in self._fields:
            if isinstance(field, ComboBox):
                field.reset_choices()

    def add(self, *widgets: Widget) -> None:
        """Put more widgets at the bottom."""
        self._fields = [*self._fields, *widgets]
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

    def attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except Exception as error:
            self._report(error)

    def say(self, *lines: str) -> None:
        self.status.value = "\n".join(line for line in lines if line)

    def in_background(
        self, work: Callable[[], Result], then: Callable[[Result], None], uses: Sequence[Layer]
    ) -> None:
        """Run `work` in a thread, and `then` on the GUI thread unless a newer job has begun."""
        self._latest_job = job = object()

        def finish(step: Callable[[Any], None], outcome: object) -> None:
            if job is not self._latest_job:
                return
            self._end_job()
            if gone := [layer.name for layer in uses if layer not in self.viewer.layers]:
                self.say(f"'{gone[0]}' was deleted, so nothing was changed.")
            else:
                self.attempt(lambda: step(outcome))
            while self._waiting and self._latest_job is None:
                self.attempt(self._waiting.popleft())

        self._spinner.show()
        steps: dict[str, Callable[[Any], None]] = {"returned": then, "errored": self._report}
        create_worker(work, _connect={k: functools.partial(finish, v) for k, v in steps.items()})

    def when_idle(self, action: Callable[[], None]) -> None:
        """For actions that build on each other, so that none of several quick ones is lost."""
        if self._latest_job is None:
            self.attempt(action)
        else:
            self._waiting.append(action)

    @property
    def is_open(self) -> bool:
        return not self._destroyed and self.native.parent() is not None

    def cancellable_progress(self) -> Callable[[int, int], None]:
        """For the next job to call with (done, total). It raises once the user has cancelled."""
        self._cancelled.set()
        self._cancelled = cancelled = threading.Event()
        self.cancel.show()

        @ensure_main_thread
        def show(done: int, total: int) -> None:
            if not cancelled.is_set():
                self._spinner.max, self._spinner.value = total, done

        def report(done: int, total: int) -> None:
            if cancelled.is_set():
                raise InputError("Cancelled.")
            show(done, total)

        return report

    def _cancel(self) -> None:
        self._end_job()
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

    def _report(self, error: Exception) -> None:
        if isinstance(error, InputError | OSError):
            self.say(str(error))
        else:
            logging.getLogger(__name__).error("Unexpected error", exc_info=error)
            self.say(f"Unexpected {type(error).__name__}: {error}. napari's log has the details.")


def plain_label(text: str = "") -> Label:
    """A wrapping label that never reads layer names or model cards as HTML."""
    label = Label(value=text)
    label.native.setTextFormat(Qt.TextFormat.PlainText)
    label.native.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.native.setWordWrap(True)
    policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    policy.setHeightForWidth(True)
    label.native.setSizePolicy(policy)
    return label


def narrow(box: ComboBox) -> ComboBox:
    """A long layer or file name must not widen the dock."""
    box.native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.native.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    return box


def row(*widgets: Widget, label: str = "") -> Container[Widget]:
    container = Container(widgets=widgets, layout="horizontal", labels=False, label=label)
    container.margins = (0, 0, 0, 0)
    return container


def count(number: int, one: str = "mass", many: str = "masses") -> str:
    return f"{number} {one if number == 1 else many}"


@functools.cache
def _warm_up_once() -> None:
    create_worker(warm_up, _start_thread=True)
