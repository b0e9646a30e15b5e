"""Every key, and the page that lists them."""

import html
from collections.abc import Callable
from enum import Enum

from qtpy.QtCore import QEvent, QObject
from qtpy.QtGui import QKeyEvent, QKeySequence, QShortcut  # type: ignore[attr-defined]
from qtpy.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit, QWidget

EVERYWHERE, READING, REVIEW = "With any widget", "In the reading room", "In Review"


class Hotkey(Enum):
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
    ACCEPT = READING, "A", "accept the highlighted suggestion, or else the selected mass"
    DISMISS = READING, "D", "dismiss the highlighted suggestion"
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
        first, last = self.strokes[0], self.strokes[-1]
        return f"{first} to {last}" if first.isdigit() else first.replace("Return", "Enter")


def keys_page() -> str:
    """As HTML."""
    rows: list[str] = []
    for place in (EVERYWHERE, READING, REVIEW):
        gap = "<br>" if rows else ""
        rows.append(f"<tr><th colspan=2 align=left>{gap}{place}</th></tr>")
        if place == EVERYWHERE:
            rows.append(_row("right drag", "across: the window's width; down: its level"))
        rows += [_row(key.shown, key.meaning) for key in Hotkey if key.place == place]
    return f"<table cellspacing=2>{''.join(rows)}</table>"


def _row(stroke: str, meaning: str) -> str:
    return (
        f"<tr><td><b>{html.escape(stroke)}</b>&nbsp;&nbsp;</td><td>{html.escape(meaning)}</td></tr>"
    )


def shortcut(parent: QWidget, stroke: str, action: Callable[[], object]) -> QShortcut:
    """It takes precedence over napari's own keys. If two widgets have the key, only one acts."""

    def act() -> None:
        field = QApplication.focusWidget()
        if isinstance(field, QLineEdit | QAbstractSpinBox) and stroke in ("Return", "Enter", "Esc"):
            field.clearFocus()  # which ends the edit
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
        kind = event.type() if event else None
        is_release = kind == QEvent.Type.KeyRelease and isinstance(event, QKeyEvent)
        is_up = is_release and not event.isAutoRepeat()  # type: ignore[union-attr]
        application = QApplication.instance()
        if application and (is_up or kind == QEvent.Type.WindowDeactivate):
            application.removeEventFilter(self)
            self._release()
        return False
