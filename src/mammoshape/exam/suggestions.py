"""What searches have found. A suggestion becomes a mark only when a person accepts it."""

from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import NamedTuple

from psygnal import Signal

from mammoshape.exam.mark import OWN, Mark
from mammoshape.exam.view import View
from mammoshape.prompts import Detection, bounds


class Suggestion(NamedTuple):
    """Its `name` is a letter, since masses have the numbers."""

    name: str
    detection: Detection
    frame: int | None


@dataclass
class _Search:
    basis: object
    found: list[Suggestion]
    dismissed: set[Suggestion] = field(default_factory=set)


class Suggestions:
    """The latest search of each view. `threshold` is the least `p_mass` on show."""

    changed = Signal()

    def __init__(self) -> None:
        self._searches: dict[str, _Search] = {}
        self.threshold: float | None = None

    def store(self, view: View, frame: int | None, found: list[Detection], usual: float) -> None:
        """`usual` is the detector's threshold, which holds until the user sets another."""
        named = [Suggestion(*pair, frame) for pair in zip(ascii_uppercase, found, strict=False)]
        self._searches[view.id] = _Search(_basis(view), named)
        self.set_threshold(usual if self.threshold is None else self.threshold)

    def set_threshold(self, threshold: float) -> None:
        self.threshold = threshold
        self.changed.emit()

    def dismiss(self, view: View, suggestion: Suggestion) -> None:
        self._searches[view.id].dismissed.add(suggestion)
        self.changed.emit()

    def was_searched(self, view: View) -> bool:
        """With its present pixels and pixel size."""
        return view.id in self._searches and self._searches[view.id].basis == _basis(view)

    def any_found(self, view: View) -> bool:
        """Whether any reaches the threshold, whatever became of it."""
        return bool(self._likely(view))

    def shown(self, view: View) -> list[Suggestion]:
        """Those that wait for a decision, best first. An undone acceptance waits again."""
        marks = view.group(OWN).values()
        return [
            each
            for each in self._likely(view)
            if each not in self._searches[view.id].dismissed
            and not any(_covers(mark, each) for mark in marks)
        ]

    def _likely(self, view: View) -> list[Suggestion]:
        found = self._searches[view.id].found if self.was_searched(view) else []
        return [each for each in found if each.detection.p_mass >= (self.threshold or 0)]


def _basis(view: View) -> object:
    return view.fingerprint, view.spacing, view.aspect


def _covers(mark: Mark, suggestion: Suggestion) -> bool:
    if mark.frame != suggestion.frame:
        return False
    place = mark.mass.box if mark.mass else bounds(mark.prompt) if mark.prompt else None
    is_there = place is not None and place.holds(*suggestion.detection.box.centre)
    return is_there or mark.prompt == suggestion.detection
