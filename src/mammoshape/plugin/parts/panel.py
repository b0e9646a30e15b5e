"""What every widget is: typed forms, buttons and a message line on the viewer's session."""

import contextlib
import inspect
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from magicgui import magicgui
from magicgui.widgets import ComboBox, Container, ProgressBar, PushButton, Widget
from napari.components import ViewerModel
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtGui import QShortcut  # type: ignore[attr-defined]
from qtpy.QtWidgets import QMainWindow, QVBoxLayout

from mammoshape.plugin.jobs import Job, message_of
from mammoshape.plugin.parts.controls import form, narrow, page, plain_label
from mammoshape.plugin.parts.hotkeys import EVERYWHERE, Hotkey, shortcut
from mammoshape.plugin.session import session_of

_MIN_WIDTH = 380
_PATIENCE_SECONDS = 0.3
# Work of unknown length moves the bar in steps. Qt's own animation redraws the whole window 60
# times a second, which without a graphics card takes the processor from that very work.
_STEPS, _STEPS_A_SECOND = 20, 4


class Panel(Container[Widget]):
    """The base of every widget. An action that fails leaves a message in `status`.

    The work lives in the viewer's session, so closing a widget loses nothing. Make controls with
    `button`, `drop_down` and `form`, place them with `lay_out`, keep them current with `watch`, and
    give anything slow to `run_job`.
    """

    def __init__(self, napari_viewer: ViewerModel, hint: str, min_height: int = 195) -> None:
        super().__init__(labels=False)
        self.viewer, self.session = napari_viewer, session_of(napari_viewer)
        self.binding = self.session.binding
        self.scene, self.editor = self.binding.scene, self.binding.editor
        self.workspace, self.queues = self.binding.workspace, list(self.session.queues)
        self.is_open = True
        self._busy_since = math.inf
        self.progress = 0, 0  # what is done of long work, and its total
        self.on_close: list[Callable[[], object]] = []
        self.owns_its_keys: Callable[[], bool] = lambda: True
        self._own_keys: list[QShortcut] = []
        self._watchers: list[Callable[[], object]] = []
        self._fields: list[Widget] = []
        self._current: dict[ComboBox, Callable[[], object] | None] = {}
        # A scroll area of our own, since napari docks a scrollable container without its one.
        scroller = page([])
        scroller.setMinimumSize(_MIN_WIDTH, min_height)
        self.body: Any = scroller.findChild(QVBoxLayout)
        self.margins = (0, 0, 0, 0)
        self.native.layout().addWidget(scroller, stretch=1)
        self.status, self.spinner = plain_label(hint), ProgressBar(visible=False)
        self.spinner.native.setMaximumHeight(4)
        policy = self.spinner.native.sizePolicy()
        policy.setRetainSizeWhenHidden(True)  # or the controls below it would jump
        self.spinner.native.setSizePolicy(policy)
        self._docking = _Docking(self)
        self.native.destroyed.connect(self._on_destroyed)
        self.session.changed.connect(self._refresh)
        self.scene.changed.connect(self._follow_layers)
        self.viewer.layers.events.renamed.connect(self._follow_layers)
        for queue in self.queues:
            queue.polled.connect(self.show_activity)
        self.session.refresh_soon()
        self.session.warm_up()

    @property
    def busy(self) -> bool:
        return self.session.busy or any(queue.busy for queue in self.queues)

    def form(self, action: Callable[..., object], live: bool = False, **lists: Any) -> Any:
        """Fields from the action's typed parameters. A `live` form acts on every change.

        `lists` has, for each parameter that is a drop-down list, a function that gives its choices.
        """
        options: Any = {
            name: {"widget_type": "ComboBox", "choices": lambda _, choices=choices: choices()}
            for name, choices in lists.items()
        }
        gui: Any = magicgui(action, call_button=False, **options)
        for name in lists:
            self._current[narrow(gui[name])] = None
            # A list that kept the focus would take the next key as a search among its choices.
            gui[name].native.activated.connect(gui[name].native.clearFocus)
        if live:
            gui.changed.connect(lambda: self.attempt(gui))
        return gui

    def drop_down(
        self,
        choose: Callable[[Any], object],
        choices: Callable[[], Sequence[Any]],
        current: Callable[[], object] | None = None,
    ) -> Any:
        """A drop-down list that calls `choose`, and otherwise shows what is `current`."""
        (name,) = inspect.signature(choose).parameters
        box = self.form(choose, live=True, **{name: choices})[name]
        self._current[box] = current
        self._reset(box)
        return box

    def reset_choices(self, *_: object) -> None:
        if self.is_open:
            for box in self._current:
                self._reset(box)

    def _reset(self, box: ComboBox) -> None:
        """magicgui knows a choice by its name, so it would let go of a layer that is renamed."""
        current = self._current[box]
        value = current() if current else box.value
        with box.changed.blocked():
            box.reset_choices()
            if value in box.choices:
                box.value = value

    def button(self, text: str, tooltip: str, action: Callable[[], object]) -> PushButton:
        button = PushButton(text=text, tooltip=tooltip)
        button.clicked.connect(lambda: self.attempt(action))
        # If a click gave it the focus, Space would press it again where it should pan.
        button.native.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        return button

    def bind(self, key: Hotkey, action: Callable[[], object], *strokes: str) -> None:
        """A key of the reading room or of Review works only while `owns_its_keys()` is true."""
        for stroke in strokes or key.strokes:
            made = shortcut(self.native, stroke, lambda: self.attempt(action))
            if key.place != EVERYWHERE:
                made.setEnabled(False)
                self._own_keys.append(made)

    def keyed_button(self, text: str, key: Hotkey, action: Callable[[], object]) -> PushButton:
        self.bind(key, action)
        return self.button(
            text, f"{key.meaning[0].upper()}{key.meaning[1:]} ({key.shown}).", action
        )

    def lay_out(self, fields: Sequence[Widget], *below: Widget) -> None:
        """Labelled fields, then other widgets at full width."""
        self._fields += [*fields, *below]
        self.body.addLayout(form(fields))
        for widget in below:
            self.body.addWidget(widget.native)

    def watch(self, refresh: Callable[[], object]) -> None:
        """Call this after anything in the session has changed."""
        self._watchers.append(refresh)

    def attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except Exception as error:
            self.say(message_of(error))
            self.reset_choices()

    def run_job(self, job: Job) -> None:
        self.editor.edit_queue.submit(job, self.say)

    def say(self, *lines: str) -> None:
        if self.is_open:
            self.status.value = "\n".join(line for line in lines if line)

    def add_to_status(self, *lines: str) -> None:
        if self.is_open:
            self.say(*lines, self.status.value)

    def show_activity(self) -> None:
        """Show the progress bar, but not for quick work, which drawing it would slow down."""
        if not any(queue.busy for queue in self.queues):
            self._busy_since = math.inf
        else:
            self._busy_since = min(self._busy_since, time.monotonic())
        if not self.is_open:
            return
        waited = time.monotonic() - self._busy_since
        self.spinner.native.setVisible(waited > _PATIENCE_SECONDS)
        if waited > _PATIENCE_SECONDS:
            done, total = self.progress
            if not total:
                done, total = int(waited * _STEPS_A_SECOND) % _STEPS, _STEPS
            self.spinner.max, self.spinner.value = total, done

    def shut(self) -> None:
        if self.is_open:
            self.is_open = False
            self.editor.live_widgets.discard(self)
            for action in self.on_close:
                action()

    def _on_destroyed(self) -> None:
        with contextlib.suppress(RuntimeError):  # as Python exits, Qt's timers may be gone already
            self.shut()

    def _follow_layers(self) -> None:
        if not self.session.cohort.room.is_hanging:  # which ends in one refresh for all
            self.reset_choices()

    def _refresh(self) -> None:
        if not self.is_open:
            return
        self.reset_choices()
        for key in self._own_keys:
            key.setEnabled(self.owns_its_keys())
        for refresh in self._watchers:
            self.attempt(refresh)


class _Docking(QObject):
    """napari closes a widget by taking it out of its dock."""

    def __init__(self, panel: Panel) -> None:
        super().__init__(panel.native)
        self._panel = panel
        panel.native.installEventFilter(self)

    def eventFilter(self, watched: Any, event: QEvent | None) -> bool:
        kind = event.type() if event else None
        if kind == QEvent.Type.ParentChange and watched.parent() is None:
            self._panel.shut()
        elif kind == QEvent.Type.Show and isinstance(window := watched.window(), QMainWindow):
            window.installEventFilter(self._panel.session.study_keeper)
        return False
