"""What every widget is: typed forms, buttons and a message line on the viewer's session."""

import contextlib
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
from mammoshape.plugin.parts.keys import EVERYWHERE, Key, shortcut
from mammoshape.plugin.session import session_of

_MIN_WIDTH = 380
_PATIENCE_SECONDS = 0.3


class Panel(Container[Widget]):
    """Its actions end in a plain message, never in a traceback. It holds no part of the work."""

    def __init__(self, napari_viewer: ViewerModel, hint: str, min_height: int = 195) -> None:
        super().__init__(labels=False)
        self.viewer, self.session = napari_viewer, session_of(napari_viewer)
        self.binding = self.session.binding
        self.scene, self.editor = self.binding.scene, self.binding.editor
        self.workspace, self.lanes = self.binding.workspace, list(self.session.lanes)
        self.is_open = True
        self._busy_since = math.inf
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
        self.status, self.spinner = plain_label(hint), ProgressBar(min=0, max=0, visible=False)
        self.spinner.native.setMaximumHeight(4)
        policy = self.spinner.native.sizePolicy()
        policy.setRetainSizeWhenHidden(True)  # or the controls below it would jump
        self.spinner.native.setSizePolicy(policy)
        self._docking = _Docking(self)
        self.native.destroyed.connect(self._on_destroyed)
        self.session.changed.connect(self._refresh)
        self.scene.changed.connect(self._follow_layers)
        self.viewer.layers.events.renamed.connect(self._follow_layers)
        for lane in self.lanes:
            lane.polled.connect(self.show_activity)
        self.session.tell_soon()
        self.session.warm_up()

    @property
    def busy(self) -> bool:
        return self.session.busy or any(lane.busy for lane in self.lanes)

    def form(self, action: Callable[..., object], live: bool = False, **lists: Any) -> Any:
        """Fields from the action's typed parameters. A `live` form acts on every change.

        Each of `lists` is a function that gives a field's choices, or a pair of that and one that
        gives the session's present choice.
        """
        pairs = {name: x if isinstance(x, tuple) else (x, None) for name, x in lists.items()}
        options: Any = {
            name: {"widget_type": "ComboBox", "choices": lambda _, choices=choices: choices()}
            for name, (choices, _) in pairs.items()
        }
        gui: Any = magicgui(action, call_button=False, **options)
        self._current |= {narrow(gui[name]): current for name, (_, current) in pairs.items()}
        for name in pairs:  # a list with the focus would take the next key for a search
            gui[name].native.activated.connect(gui[name].native.clearFocus)
        if live:
            gui.changed.connect(lambda: self.attempt(gui))
        self.reset_choices()
        return gui

    def reset_choices(self, *_: object) -> None:
        """magicgui knows a choice by its name, so it would let go of a layer that is renamed."""
        for box, current in self._current.items() if self.is_open else ():
            value = current() if current else box.value
            with box.changed.blocked():
                box.reset_choices()
                if value in box.choices:
                    box.value = value

    def button(self, text: str, tooltip: str, action: Callable[[], object]) -> PushButton:
        button = PushButton(text=text, tooltip=tooltip)
        button.clicked.connect(lambda: self.attempt(action))
        button.native.setFocusPolicy(
            Qt.FocusPolicy.TabFocus
        )  # or Space, which pans, would press it
        return button

    def bind(self, key: Key, action: Callable[[], object], *strokes: str) -> None:
        """One that is not for every widget works only while this one `owns_its_keys`."""
        for stroke in strokes or key.strokes:
            made = shortcut(self.native, stroke, lambda: self.attempt(action))
            if key.place != EVERYWHERE:
                made.setEnabled(False)
                self._own_keys.append(made)

    def keyed_button(self, text: str, key: Key, action: Callable[[], object]) -> PushButton:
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
        self.editor.edits.submit(job, self.say)

    def say(self, *lines: str) -> None:
        if self.is_open:
            self.status.value = "\n".join(line for line in lines if line)

    def add_to_status(self, *lines: str) -> None:
        if self.is_open:
            self.say(*lines, self.status.value)

    def show_activity(self) -> None:
        """Not for quick work, which drawing the bar would only slow down."""
        if not any(lane.busy for lane in self.lanes):
            self._busy_since = math.inf
        else:
            self._busy_since = min(self._busy_since, time.monotonic())
        if self.is_open:
            waited = time.monotonic() - self._busy_since
            self.spinner.native.setVisible(waited > _PATIENCE_SECONDS)

    def shut(self) -> None:
        if self.is_open:
            self.is_open = False
            self.editor.live.discard(self)
            for action in self.on_close:
                action()

    def _on_destroyed(self) -> None:
        with contextlib.suppress(RuntimeError):  # as Python exits, Qt's timers may be gone already
            self.shut()

    def _follow_layers(self) -> None:
        if not self.session.cohort.room.is_hanging:  # which ends in one refresh for all
            self.reset_choices()

    def _refresh(self) -> None:
        self.reset_choices()
        for key in self._own_keys if self.is_open else ():
            key.setEnabled(self.owns_its_keys())
        for refresh in self._watchers if self.is_open else ():
            self.attempt(refresh)


class _Docking(QObject):
    """napari closes a widget by taking it out of its dock."""

    def __init__(self, panel: Panel) -> None:
        super().__init__(panel.native)
        self._panel = panel
        panel.native.installEventFilter(self)

    def eventFilter(self, watched: Any, event: QEvent | None) -> bool:
        kind = event and event.type()
        if kind == QEvent.Type.ParentChange and watched.parent() is None:
            self._panel.shut()
        elif kind == QEvent.Type.Show and isinstance(window := watched.window(), QMainWindow):
            window.installEventFilter(self._panel.session.safety)
        return False
