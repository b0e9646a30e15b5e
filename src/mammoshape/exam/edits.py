"""Changes to one mark or one view. Each gives a new view, and touches nothing else."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mammoshape.doubts import COVERED, NO_MASS
from mammoshape.errors import InputError
from mammoshape.exam.mark import OWN, Click, Decision, Mark
from mammoshape.exam.view import SET_BY_USER, View
from mammoshape.mammogram import Spacing
from mammoshape.mass import Box, Mass
from mammoshape.segmentation.correction import XY, correct


def new_mark(view: View, group: str = OWN, number: int | None = None, **fields: Any) -> Mark:
    """A mark with an unused id and, by default, a number that no mark of the view has ever had."""
    number = view.last_number + 1 if number is None else number
    taken = {mark.id for mark in view.marks}
    # Two images of a cohort may have the same name, so name it after a row, whose id is unique.
    stem = next((f"{mark.id}_added" for mark in view.marks if mark.is_listed), view.name)
    names = (f"{stem}_{n}" for n in itertools.count(number))
    name = next(name for name in names if name not in taken)
    return Mark(name, group=group, number=number, **fields)


def with_outline(view: View, mark: Mark, mass: Mass) -> View:
    """Give the mark this outline. In a review, that counts as the reader's correction."""
    if mark.mass and _identical(mass, mark.mass):
        return view.with_mark(mark)
    decision: Decision = "corrected" if mark.is_listed or mark.decision else ""
    return view.with_mark(replace(mark, mass=mass, decision=decision, problem=""))


def beside_the_others(view: View, mark: Mark, mass: Mass) -> Mass:
    """A new outline for the mark, without pixels that it would take from another mark."""
    taken = np.zeros(mass.box.shape, bool)
    for other in view.group(mark.group).values():
        if other.id != mark.id and other.frame == mark.frame and other.mass:
            covered = other.mass.within(mass.box)
            if mark.mass:
                covered &= ~mark.mass.within(mass.box)
            taken |= covered
            if 2 * np.count_nonzero(taken & mass.crop) > mass.area:
                raise InputError(f"That is mass {other.number} again.")
    return mass.limited_to(~taken).with_doubt(COVERED) if (taken & mass.crop).any() else mass


def without_misses_under(view: View, mark: Mark, mass: Mass) -> View:
    """Remove the declined outlines that overlap this one, or they would take its pixels."""
    if NO_MASS in mass.doubts:
        return view
    for other in view.group(mark.group).values():
        is_in_the_way = other.frame == mark.frame and other.mass and overlap(mass, other.mass)
        if other.id != mark.id and other.is_a_miss and is_in_the_way:
            view = view.without_mark(other)
    return view


def corrected(
    view: View,
    mark_id: str,
    include: Sequence[XY] = (),
    exclude: Sequence[XY] = (),
    looser: float = 0,
) -> View:
    mark = view.mark(mark_id)
    image = view.image(mark.frame)
    if mark.mass is None or image is None:
        raise InputError("There is no outline to correct. Outline a mass first.")
    mass = correct(image, mark.mass, include=include, exclude=exclude, looser=looser)
    return with_outline(view, mark, mark.mass.changed_to(beside_the_others(view, mark, mass)))


def clicked(view: View, frame: int | None, point: XY, include: bool) -> View:
    """Bring an (x, y) point into the nearest mass, or out of it."""
    distances = {}
    for mark in view.group(OWN).values():
        if mark.mass and mark.frame == frame:
            rows, columns = mark.mass.indices()
            distances[mark.id] = np.min((rows - point[1]) ** 2 + (columns - point[0]) ** 2)
    if not distances:
        raise InputError("There is no outline to correct. Outline a mass first.")
    mark = view.mark(min(distances, key=distances.__getitem__))
    after = corrected(view, mark.id, [point]) if include else corrected(view, mark.id, (), [point])
    if after.mark(mark.id) == mark:
        side = "inside" if include else "outside"
        raise InputError(f"That point is already {side} mass {mark.number}.")
    clicks = (*mark.clicks, Click(*point, include))
    return after.with_mark(replace(after.mark(mark.id), clicks=clicks))


def labelled(view: View, mark_id: str, label: str) -> View:
    """Set the reader's call, benign or malignant. The pathology in `label` stays."""
    return view.with_mark(replace(view.mark(mark_id), reader_label=label))


def described(view: View, mark_id: str, **said: str) -> View:
    """Change these fields of the reader's `Opinion`."""
    mark = view.mark(mark_id)
    return view.with_mark(replace(mark, opinion=replace(mark.opinion, **said)))


def overruled(view: View, mark_id: str) -> View:
    return view.with_mark(replace(view.mark(mark_id), overruled=True))


def accepted(view: View, mark_id: str) -> View:
    mark = view.mark(mark_id)
    if mark.mass is None:
        raise InputError("There is no outline to accept.")
    by_hand = mark.decision == "corrected" and mark.keeps_its_outline
    return view.with_mark(replace(mark, decision="corrected" if by_hand else "accepted"))


def rejected(view: View, mark_id: str) -> View:
    return view.with_mark(replace(view.mark(mark_id), decision="rejected"))


def removed(view: View, mark_id: str) -> View:
    """Delete the mark or, if it is a row of a cohort, reject it."""
    mark = view.mark(mark_id)
    return rejected(view, mark_id) if mark.is_listed else view.without_mark(mark)


def recalibrated(view: View, spacing: Spacing | None, aspect: float = 1.0) -> View:
    return replace(view, spacing=spacing, spacing_source=SET_BY_USER, aspect=aspect)


def is_one_place(one: Box, other: Box) -> bool:
    """Whether at least half of the smaller box lies in the other."""
    shared = one.shared_with(other).area
    return shared > 0 and 2 * shared >= min(one.area, other.area)


def is_one_mass(one: Mass, other: Mass) -> bool:
    return 2 * overlap(one, other) >= min(one.area, other.area)


def overlap(one: Mass, other: Mass) -> int:
    return int(np.count_nonzero(one.crop & other.within(one.box)))


def _identical(one: Mass, other: Mass) -> bool:
    same_pixels = one.fingerprint == other.fingerprint
    return same_pixels and (one.origin, one.doubts) == (other.origin, other.doubts)
