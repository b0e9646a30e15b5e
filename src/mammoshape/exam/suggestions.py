"""What searches have found. A suggestion becomes a mark only when a person accepts it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from string import ascii_uppercase
from typing import NamedTuple

from psygnal import Signal

from mammoshape.detection import as_detector
from mammoshape.diagnosis.image_doubts import looks_inverted
from mammoshape.doubts import INVERTED
from mammoshape.exam.mark import OWN, Mark
from mammoshape.exam.view import View
from mammoshape.mammogram import Mammogram
from mammoshape.prompts import Detection, Point, bounds


class Suggestion(NamedTuple):
    """Its `name` is a letter, since masses are numbered. In a stack, the slice follows it."""

    name: str
    detection: Detection
    frame: int | None

    @property
    def place(self) -> tuple[int | None, tuple[int, int, int, int]]:
        """As a view remembers it once it is dismissed."""
        return self.frame, self.detection.box.corners


class FinishedSearch(NamedTuple):
    """`threshold` is the detector's."""

    view: View
    frame: int | None
    found: list[Detection]
    threshold: float
    warnings: list[str]


def search(view: View, frame: int | None = None) -> FinishedSearch:
    """Search a view for masses. Of a stack, that is by default the middle slice."""
    view, detector = view.read(), as_detector("auto")
    if frame is None and len(view.shape) > 2:
        frame = view.shape[0] // 2
    image = view.image(frame)
    assert image is not None
    return FinishedSearch(
        view, frame, detector.search(image), detector.threshold, search_warnings(image)
    )


@dataclass
class _FoundOnView:
    """`found` is by slice, or under None for a single image. `basis` is what was searched."""

    basis: object
    found: dict[int | None, list[Suggestion]] = field(default_factory=dict)


class SuggestionStore:
    """The latest search of each image or slice. `threshold` is the least `p_mass` on show.

    `chosen` is the one that is decided next, with its view's id.
    """

    changed = Signal()

    def __init__(self) -> None:
        self._searches: dict[str, _FoundOnView] = {}
        self.threshold: float | None = None
        self.chosen: tuple[str, Suggestion] | None = None

    def store(self, done: FinishedSearch) -> None:
        """The detector's threshold holds until the user sets another."""
        view, frame, found, usual, _ = done
        self._searches[view.id] = searches = self._of(view)
        ending = "" if frame is None else str(frame)
        searches.found[frame] = [
            Suggestion(letter + ending, detection, frame)
            for letter, detection in zip(ascii_uppercase, found, strict=False)
        ]
        self.set_threshold(usual if self.threshold is None else self.threshold)

    def set_threshold(self, threshold: float) -> None:
        self.threshold = threshold
        self.changed.emit()

    def choose(self, chosen: tuple[str, Suggestion] | None) -> None:
        if chosen != self.chosen:
            self.chosen = chosen
            self.changed.emit()

    def has_searched(self, view_id: str) -> bool:
        return view_id in self._searches

    def searched_frames(self, view: View) -> list[int | None]:
        return list(self._of(view).found)

    def any_found(self, view: View) -> bool:
        """Whether any reaches the threshold, whatever became of it."""
        return bool(self._likely(view))

    def shown(self, view: View) -> list[Suggestion]:
        """Those that wait for a decision, best first. An undone acceptance waits again."""
        marks = view.group(OWN).values()
        waiting = (each for each in self._likely(view) if each.place not in view.dismissed)
        return [each for each in waiting if not any(_covers(mark, each) for mark in marks)]

    def _likely(self, view: View) -> list[Suggestion]:
        found = (each for own in self._of(view).found.values() for each in own)
        likely = (each for each in found if each.detection.p_mass >= (self.threshold or 0))
        return sorted(likely, key=lambda each: -each.detection.p_mass)

    def _of(self, view: View) -> _FoundOnView:
        """Searches of other pixels, or at another pixel size, do not count."""
        basis, searches = (view.fingerprint, view.spacing, view.aspect), self._searches.get(view.id)
        return searches if searches and searches.basis == basis else _FoundOnView(basis)


def dismissed(view: View, suggestions: Iterable[Suggestion]) -> View:
    return replace(view, dismissed=(*view.dismissed, *(each.place for each in suggestions)))


def search_warnings(image: Mammogram) -> list[str]:
    """What makes a search of this image unreliable, whatever it finds."""
    warnings = [INVERTED.message] if looks_inverted(image.pixels) else []
    if image.absurd_spacing:
        warnings.append("The pixel size is implausible, so the search did not use it.")
    return warnings


def _covers(mark: Mark, suggestion: Suggestion) -> bool:
    if mark.frame != suggestion.frame:
        return False
    if mark.prompt == suggestion.detection:
        return True
    centre = bounds(Point(*suggestion.detection.box.centre))
    return mark.mass is not None and not mark.is_a_miss and bool(mark.mass.within(centre).any())
