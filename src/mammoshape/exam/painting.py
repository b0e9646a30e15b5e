"""Between the marks of a group and the labels image that shows them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mammoshape.errors import InputError
from mammoshape.exam.edits import is_one_place, new_mark, overlap, with_outline
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import View
from mammoshape.mammogram import Array
from mammoshape.mass import Mass, Shape, masses_by_label
from mammoshape.prompts import Point, bounds

# The pixels of each number in a labels image: their frame, if it is a stack, and where on it.
type Painted = Mapping[int, tuple[int | None, Mass]]


def painted_in(labels: Any) -> Painted:
    """Split a labels image, or a stack of them."""
    found: dict[int, tuple[int | None, Mass]] = {}
    slices = enumerate(labels) if labels.ndim > 2 else [(None, labels)]
    for frame, lazy in slices:
        if (plane := np.asarray(lazy)).any():
            for number, mass in masses_by_label(plane).items():
                if number in found:
                    raise InputError(f"Label {number} is 3D. A mass must lie on one slice.")
                found[number] = frame, mass
    return found


def as_labels(painted: Painted, shape: Shape) -> Array:
    """Join them into a labels image: the reverse of `painted_in`."""
    labels = blank_labels(painted, shape)
    for number, (frame, mass) in painted.items():
        (labels if frame is None else labels[frame])[mass.box.slices][mass.crop] = number
    return labels


def blank_labels(numbers: Iterable[int], shape: Shape) -> Array:
    """In the narrowest type that holds these numbers, which is much the quickest to draw."""
    return np.zeros(shape, np.result_type(np.uint8, *set(map(np.min_scalar_type, numbers))))


def differing(one: Painted, other: Painted) -> set[int]:
    """The numbers whose pixels are not the same in both."""
    first, second = (
        {(number, frame, mass.fingerprint) for number, (frame, mass) in painted.items()}
        for painted in (one, other)
    )
    return {number for number, _, _ in first ^ second}


def visible(view: View, group: str, on_top: str | None = None) -> Painted:
    """What a labels image can show of a group. Where marks overlap, the earlier is seen."""
    marks = sorted(view.group(group).values(), key=lambda mark: mark.id != on_top)
    outlined = [(mark, mark.mass) for mark in marks if mark.mass]
    x0, y0, x1, y1 = np.reshape([mass.box.corners for _, mass in outlined], (-1, 4)).T
    shown: dict[int, tuple[int | None, Mass]] = {}
    for place, (mark, mass) in enumerate(outlined):
        box, free = mass.box, mass.crop
        is_near = (x0 < box.x1) & (box.x0 < x1) & (y0 < box.y1) & (box.y0 < y1)
        for earlier in np.flatnonzero(is_near[:place]):
            other, in_front = outlined[earlier]
            if other.frame == mark.frame:
                free = free & ~in_front.within(box)
        if free.any():
            shown[mark.number] = mark.frame, mass if free is mass.crop else mass.limited_to(free)
    return shown


def repainted(view: View, group: str, before: Painted, after: Painted) -> View:
    """Take over what a brush or another plugin did to the labels image of a group."""
    for number in sorted(differing(before, after)):
        old, new = before.get(number), after.get(number)
        mark = view.group(group).get(number)
        if mark and mark.mass and new and mark.frame == new[0] and overlap(mark.mass, new[1]):
            pixels = _with_hidden_part(mark.mass, old and old[1], new[1])
            view = with_outline(view, mark, mark.mass.changed_to(pixels))
            continue
        if mark and mark.mass:
            view = _erased(view, mark)
        if new:
            view = _traced(view, group, number, *new)
    return view


def _with_hidden_part(whole: Mass, shown: Mass | None, painted: Mass) -> Mass:
    """The painted pixels, and those of the mark that another mark hid from the brush."""
    window = whole.box.joined(painted.box)
    hidden: Array = whole.within(window) & ~shown.within(window) if shown else whole.within(window)
    crop = hidden | painted.within(window)
    return Mass.from_crop(crop, (window.y0, window.x0), whole.image_shape)


def _erased(view: View, mark: Mark) -> View:
    if isinstance(mark.prompt, Point | None) and not mark.is_listed:
        return view.without_mark(mark)
    return view.with_mark(replace(mark, mass=None, decision="", overruled=False))


def _traced(view: View, group: str, number: int, frame: int | None, mass: Mass) -> View:
    """New pixels fill the empty mark of that number only if they lie where its box is."""
    if empty := view.group(group).get(number):
        in_its_box = empty.prompt is None or is_one_place(bounds(empty.prompt), mass.box)
        if in_its_box and empty.frame == frame:
            return with_outline(view, empty, mass)
        view = view.with_mark(replace(empty, number=view.last_number + 1))
    return view.with_mark(new_mark(view, group, number, frame=frame, mass=mass))
