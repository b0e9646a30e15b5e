"""The form in which a reader says what they make of the selected mass."""

from collections.abc import Callable
from typing import Annotated, Any

from magicgui.widgets import LineEdit

from mammoshape.errors import InputError
from mammoshape.exam.mark import CATEGORIES, MARGINS, SHAPES, Mark
from mammoshape.exam.opinions import said_of
from mammoshape.exam.view import Marked, MarkKey
from mammoshape.plugin.binding.marks_layer import SELECT_A_MASS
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
        panel.session.exam_browser.changed.connect(self._end_typing)
        panel.on_close.append(self.keep_comment)

    def toggle_call(self, label: str) -> None:
        self._say(self._key(), call="" if self._mark().reader_label == label else label)

    def step_category(self, digit: str) -> None:
        """Through those that start with the digit, and then to none."""
        steps = [*(name for name in CATEGORIES if name.startswith(digit)), ""]
        now = self._mark().opinion.category
        following = steps.index(now) + 1 if now and now in steps else 0
        self._say(self._key(), category=steps[following])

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
        return self._panel.drop_down(choose, lambda: choices, now)

    def _key(self) -> MarkKey:
        if (selected := self._selected()) is None:
            raise InputError(SELECT_A_MASS)
        return selected[0].id, selected[1].id

    def _say(self, key: MarkKey, **said: str) -> None:
        self._panel.workspace.commit(*said_of(self._panel.workspace.views, key, **said))

    def _mark(self) -> Mark:
        view_id, mark_id = self._key()
        return self._panel.workspace.views[view_id].mark(mark_id)

    def _end_typing(self) -> None:
        """Or the keys that are meant for the next exam would go into its comment."""
        if self._panel.is_open and self._panel.session.exam_browser.is_loading:
            self.comment.native.clearFocus()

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
