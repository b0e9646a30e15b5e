"""Every key, and the page that lists them."""

import html
from collections.abc import Callable
from enum import Enum

from qtpy.QtCore import QEvent, QObject
from qtpy.QtGui import QKeyEvent, QKeySequence, QShortcut  # type: ignore[attr-defined]
from qtpy.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit, QWidget

EVERYWHERE, READING, REVIEW = "With any widget", "In the reading room", "In Review"


class Key(Enum):
    """Where it works, what to press, and what it does."""

    HIDE = EVERYWHERE, "H", "while held, hide all that is drawn on the images"
    ZOOM = EVERYWHERE, "J", "jump to the selected mass, in a window fitted to it, and back"
    PRESET = EVERYWHERE, "W", "the next window preset"
    INVERT = EVERYWHERE, "I", "invert the greys"
    CALIPERS = EVERYWHERE, "K", "calipers on the selected mass's two axes"
    DONE = READING, "Return Enter", "these images are read; go on to the next unread"
    NONE = READING, "N", "the current image has no mass; go on"
    NEXT_EXAM = READING, "PgDown", "the next exam"
    PREVIOUS_EXAM = READING, "PgUp", "the previous exam"
    NEXT_VIEW = READING, "V", "the next view"
    ENLARGE = READING, "G", "enlarge the current view, or show all again"
    EARLIER = READING, "Y", "hang the current view beside an earlier year's"
    ACCEPT = READING, "A", "accept the bright suggestion, or else the selected mass"
    DISMISS = READING, "D", "dismiss the bright suggestion"
    SUGGESTION = READING, "S", "go to the next suggestion"
    NEXT_MASS = READING, "Q", "go to the next mass"
    CLICK = READING, "C", "click masses to outline them"
    REMOVE = READING, "Del Backspace", "remove the selected mass"
    INCLUDE = READING, "+ =", "click points that belong to the mass"
    EXCLUDE = READING, "-", "click points that do not"
    TIGHTER = READING, ",", "shrink the outline"
    LOOSER = READING, ".", "grow the outline"
    STOP = READING, "Esc", "put the tool away"
    LINK = READING, "L", "confirm the link that the card proposes"
    BENIGN = READING, "B", "call it benign, or take that back"
    MALIGNANT = READING, "M", "call it malignant, or take that back"
    CATEGORY = READING, "0 1 2 3 4 5 6", "its BI-RADS category; 4 again gives 4A, 4B and 4C"
    UNDO = READING, "Ctrl+Z", "undo"
    REDO = READING, "Ctrl+Shift+Z", "redo"
    NEXT_CASE = REVIEW, "PgDown", "the next case"
    PREVIOUS_CASE = REVIEW, "PgUp", "the previous case"
    ACCEPT_CASE = REVIEW, "Alt+A", "keep this outline, and go on"
    REJECT_CASE = REVIEW, "Alt+R", "leave this case out, and go on"
    BENIGN_CASE = REVIEW, "Alt+B", "call it benign; pathology stays"
    MALIGNANT_CASE = REVIEW, "Alt+M", "call it malignant; pathology stays"

    def __init__(self, place: str, strokes: str, meaning: str) -> None:
        self.place, self.strokes, self.meaning = place, strokes.split(), meaning

    @property
    def shown(self) -> str:
        first, *others = self.strokes
        return f"{first} to {others[-1]}" if first.isdigit() else first.replace("Return", "Enter")


def keys_page() -> str:
    """As HTML."""
    rows = [f"<tr><th colspan=2 align=left>{EVERYWHERE}</th></tr>"]
    rows.append(_row("right drag", "across: the window's width; down: its level"))
    for before, key in zip([Key.HIDE, *Key], Key, strict=False):
        if key.place != before.place:
            rows.append(f"<tr><th colspan=2 align=left><br>{key.place}</th></tr>")
        rows.append(_row(key.shown, key.meaning))
    return f"<table cellspacing=2>{''.join(rows)}</table>"


def _row(stroke: str, meaning: str) -> str:
    return (
        f"<tr><td><b>{html.escape(stroke)}</b>&nbsp;&nbsp;</td><td>{html.escape(meaning)}</td></tr>"
    )


def shortcut(parent: QWidget, stroke: str, action: Callable[[], object]) -> QShortcut:
    """It comes before napari's own keys. One that two widgets have acts once."""

    def act() -> None:
        typing = QApplication.focusWidget()
        if stroke in ("Return", "Enter", "Esc") and isinstance(
            typing, QLineEdit | QAbstractSpinBox
        ):
            typing.clearFocus()  # which ends the edit
        else:
            action()

    key = QShortcut(QKeySequence(stroke), parent)
    key.setAutoRepeat(stroke.startswith("Pg"))
    key.activated.connect(act)
    key.activatedAmbiguously.connect(act)
    return key


class Holding(QObject):
    """Calls `release` once a key goes up, or the window can no longer tell."""

    def __init__(self, parent: QWidget, release: Callable[[], object]) -> None:
        super().__init__(parent)
        self._release = release

    def start(self) -> None:
        if application := QApplication.instance():
            application.installEventFilter(self)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        kind = event and event.type()
        is_up = (
            isinstance(event, QKeyEvent)
            and kind == QEvent.Type.KeyRelease
            and not event.isAutoRepeat()
        )
        if (is_up or kind == QEvent.Type.WindowDeactivate) and (
            application := QApplication.instance()
        ):
            application.removeEventFilter(self)
            self._release()
        return False
