"""The form in which a reader says what they make of the selected mass."""

from collections.abc import Callable
from typing import Annotated, Any

from magicgui.widgets import LineEdit

from mammoshape.errors import InputError
from mammoshape.exam import edits
from mammoshape.exam.lesions import partners
from mammoshape.exam.mark import CATEGORIES, MARGINS, SHAPES, Mark
from mammoshape.exam.view import Marked, MarkKey, View
from mammoshape.plugin.jobs import single_shot
from mammoshape.plugin.parts.panel import Panel

_PAUSE_MS = 400  # in typing, after which the comment is saved
_CHOICES = {
    "shape": SHAPES,
    "margin": MARGINS,
    "category": CATEGORIES,
    "call": ("benign", "malignant"),
}


class OpinionForm:
    """What is said of a mass holds for its lesion's other views in the same exam."""

    def __init__(self, panel: Panel, selected: Callable[[], Marked | None]) -> None:
        self._panel, self._selected = panel, selected
        self.shape, self.margin, self.category, self.call = map(self._choice, _CHOICES)
        self.comment = LineEdit(label="Comment", tooltip="Anything else. Enter ends it.")
        self._typed_for: MarkKey | None = None
        self._pause = single_shot(self.keep_comment)
        self.comment.native.textEdited.connect(self._on_typing)
        self.comment.native.editingFinished.connect(self.keep_comment)
        self.fields = [self.shape, self.margin, self.category, self.call, self.comment]
        panel.watch(self._refresh)
        panel.on_close.append(self.keep_comment)

    def toggle_call(self, label: str) -> None:
        self._soon(lambda mark: {"call": "" if mark.reader_label == label else label})

    def step_category(self, digit: str) -> None:
        """Through those that start with the digit, and then to none."""
        steps = [*(name for name in CATEGORIES if name.startswith(digit)), ""]

        def following(mark: Mark) -> dict[str, str]:
            now = mark.opinion.category
            return {"category": steps[steps.index(now) + 1] if now and now in steps else steps[0]}

        self._soon(following)

    def keep_comment(self) -> None:
        self._pause.stop()
        key, self._typed_for = self._typed_for, None
        if key and key[0] in self._panel.workspace.views:
            self._panel.attempt(lambda: self._say(key, comment=self.comment.value.strip()))

    def _choice(self, name: str) -> Any:
        about = {
            "label": name.capitalize(),
            "tooltip": f"Your own {name}. Pathology is kept apart.",
        }

        def choose(value: Annotated[str, about]) -> None:
            self._say(self._key(), **{name: value})

        def now() -> str:
            mark = selected[1] if (selected := self._selected()) else Mark("")
            return mark.reader_label if name == "call" else str(getattr(mark.opinion, name))

        choices = [("not given", ""), *((word, word) for word in _CHOICES[name])]
        return self._panel.form(choose, True, value=(lambda: choices, now))["value"]

    def _key(self) -> MarkKey:
        if (selected := self._selected()) is None:
            raise InputError("Select a mass first: click it.")
        return selected[0].id, selected[1].id

    def _soon(self, said: Callable[[Mark], dict[str, str]]) -> None:
        """A key that follows a click is about the mass that the click gives."""

        def act() -> None:
            key = self._key()
            self._say(key, **said(self._panel.workspace.views[key[0]].mark(key[1])))

        self._panel.editor.edits.soon(act, self._panel.say)

    def _say(self, key: MarkKey, **said: str) -> None:
        views, call = self._panel.workspace.views, said.pop("call", None)
        own = views[key[0]]
        exam = [view for view in views.values() if view.exam_key == own.exam_key]
        changed: dict[str, View] = {}
        for view, mark in [(own, own.mark(key[1])), *partners(exam, key)]:
            view = edits.described(changed.get(view.id, view), mark.id, **said)
            changed[view.id] = view if call is None else edits.labelled(view, mark.id, call)
        self._panel.workspace.commit(*changed.values())

    def _on_typing(self) -> None:
        if self._typed_for is None and self._selected():
            self._typed_for = self._key()
        self._pause.start(_PAUSE_MS)

    def _refresh(self) -> None:
        selected = self._selected()
        if self._typed_for and not (selected and self._key() == self._typed_for):
            self.keep_comment()
        for field in self.fields:
            field.native.setEnabled(selected is not None)
        comment = selected[1].opinion.comment if selected else ""
        if self._typed_for is None and self.comment.value.strip() != comment:
            self.comment.value = comment
