"""Finding each caption a place on the screen where it covers no other."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_GAP = 4
_RINGS = 6


class Area(NamedTuple):
    """A rectangle on the screen."""

    left: float
    top: float
    right: float
    bottom: float

    def meets(self, other: Area) -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom

    def moved_into(self, outer: Area) -> Area:
        x = max(min(0, outer.right - self.right), outer.left - self.left)
        y = max(min(0, outer.bottom - self.bottom), outer.top - self.top)
        return Area(self.left + x, self.top + y, self.right + x, self.bottom + y)


def place_captions(
    subjects: Sequence[Area],
    sizes: Sequence[tuple[float, float]],
    screen: Area,
    taken: Sequence[Area] = (),
) -> list[Area | None]:
    """For each subject, its caption of this (width, height), or None where there is no room.

    Earlier ones choose first. A caption covers no subject if it can help it.
    """
    places: list[Area | None] = []
    occupied = list(taken)
    for subject, size in zip(subjects, sizes, strict=True):
        place = None
        if subject.meets(screen):
            candidates = (area.moved_into(screen) for area in _around(subject, *size))
            place = _best(candidates, occupied, subjects)
        places.append(place)
        if place:
            occupied.append(place)
    return places


def _best(
    candidates: Iterator[Area], occupied: Sequence[Area], subjects: Sequence[Area]
) -> Area | None:
    """The first free one that covers no subject, or else the first free one."""
    first_free = None
    for area in candidates:
        if any(map(area.meets, occupied)):
            continue
        if not any(map(area.meets, subjects)):
            return area
        first_free = first_free or area
    return first_free


def _around(subject: Area, width: float, height: float) -> Iterator[Area]:
    """Above, below and beside it, and then further and further out."""
    x = (subject.left + subject.right - width) / 2
    y = (subject.top + subject.bottom - height) / 2
    for ring in range(_RINGS):
        gap = _GAP + ring * (height + 2)
        above, below = subject.top - gap - height, subject.bottom + gap
        right, left = subject.right + gap, subject.left - gap - width
        sides = (x, above), (x, below), (right, y), (left, y)
        for a, b in (*sides, *itertools.product((right, left), (above, below))):
            yield Area(a, b, a + width, b + height)
