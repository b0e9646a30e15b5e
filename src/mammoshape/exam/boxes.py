"""From the shapes that a user draws, moves and deletes to the marks of a view."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from mammoshape.errors import InputError
from mammoshape.exam import edits
from mammoshape.exam.mark import OWN, Mark
from mammoshape.exam.view import View
from mammoshape.mass import Mass
from mammoshape.pipeline import Pipeline
from mammoshape.prompts import Detection, Point, Prompt, bounds
from mammoshape.segmentation.segmenters import USUAL_SLACK


class Placed(NamedTuple):
    """A shape, and its slice if the image is a stack."""

    prompt: Prompt
    frame: int | None = None


def shapes_of(view: View) -> dict[str, Placed]:
    """By mark id. A detection is shown as its box, and a click as a box around its outline."""
    return {m.id: Placed(_shape(m.prompt, m.mass), m.frame) for m in view.marks if m.prompt}


def _shape(prompt: Prompt, mass: Mass | None) -> Prompt:
    if isinstance(prompt, Point):
        return mass.box.loosened(USUAL_SLACK) if mass else bounds(prompt).grown(8, 8)
    return prompt.box if isinstance(prompt, Detection) else prompt


@dataclass
class Boxing:
    """One step of work on a view's boxes, and what there is to say about it.

    Afterwards `view` is the result, and `boxed` holds the ids of the marks that have a shape.
    `outlined` has the numbers of the masses that were outlined, and `kept` of those whose outline
    a person made and which were left alone. `newest` is the number of the last mass whose outline
    changed. `problems` has a sentence for each failure.
    """

    view: View
    pipeline: Pipeline
    boxed: list[str] = field(default_factory=list)
    outlined: list[int] = field(default_factory=list)
    kept: list[int] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    newest: int = 0

    def follow(
        self,
        shapes: Sequence[Placed],
        *,
        live: bool = True,
        drawn_before: Collection[str] | None = None,
    ) -> Boxing:
        """Make the marks agree with these shapes.

        When `live`, a new box is outlined at once, and a deleted one takes even a corrected mass
        along. If the shapes stand for only some of the view's marks, `drawn_before` has their ids.
        """
        before = shapes_of(self.view)
        ours = {key for key in before if drawn_before is None or key in drawn_before}
        matches, added = _match(before, shapes, ours)
        for mark_id in ours - matches.keys():
            self._unbox(self.view.mark(mark_id), live)
        for mark_id, shape in matches.items():
            if shape == before[mark_id]:
                self.boxed.append(mark_id)
            else:
                self._move(self.view.mark(mark_id), shape)
        for shape in added:
            self._add(shape, live)
        return self

    def add(self, clicked_or_found: Sequence[Placed]) -> Boxing:
        """Make a mark of each click or detection, unless its outline is that of another mark."""
        for shape in clicked_or_found:
            mark = edits.new_mark(self.view, OWN, prompt=shape.prompt, frame=shape.frame)
            if mass := self._segment(mark, over_misses=True):
                self._keep(mark, mass)
        return self

    def outline(self, again: bool = False) -> Boxing:
        """Outline the boxes that have no mass and, if `again`, those with an automatic one."""
        for mark_id in self.boxed or shapes_of(self.view):
            mark = self.view.mark(mark_id)
            if mark.keeps_its_outline:
                if again:
                    self.kept.append(mark.number)
            elif (again or mark.mass is None) and (mass := self._segment(mark)):
                self._keep(mark, mass)
        return self

    def messages(self) -> list[str]:
        if not self.kept:
            return list(dict.fromkeys(self.problems))
        kept = ", ".join(map(str, sorted(set(self.kept))))
        notice = f"Kept your corrections to mass {kept}. Erase a mass to outline it anew."
        return [notice, *dict.fromkeys(self.problems)]

    def doubts(self) -> list[str]:
        outlined = (self.view.group(OWN)[number] for number in dict.fromkeys(self.outlined))
        return [f"Mass {m.number}: {text}" for m in outlined if m.mass for text in m.mass.warnings]

    def _add(self, shape: Placed, outline: bool) -> None:
        mark = edits.new_mark(self.view, OWN, prompt=shape.prompt, frame=shape.frame)
        self.view = self.view.with_mark(mark)
        self.boxed.append(mark.id)
        if outline and (mass := self._segment(mark)):
            self._keep(mark, mass)

    def _move(self, mark: Mark, shape: Placed) -> None:
        """A box that moves onto another mass becomes a new mark, if the old one holds any work."""
        assert mark.prompt is not None
        moved = replace(mark, prompt=shape.prompt)
        place = mark.mass.box if mark.mass else bounds(mark.prompt)
        is_same_mass = edits.is_one_place(place, bounds(shape.prompt))
        mass = None
        if mark.mass and not mark.keeps_its_outline and (is_same_mass or not mark.holds_work):
            mass = self._segment(moved)
            is_same_mass = mass is not None and edits.is_one_mass(mark.mass, mass)
        if mark.holds_work and not is_same_mass:
            self._detach(mark)
            self._add(shape, outline=True)
            return
        self.boxed.append(mark.id)
        if mark.keeps_its_outline:
            self.view = self.view.with_mark(moved)
            self.kept.append(mark.number)
            return
        if mark.mass is None:
            mass = self._segment(moved)
        if mass:
            self._keep(moved, mass)
        else:
            self.view = self.view.with_mark(replace(moved, mass=None))

    def _unbox(self, mark: Mark, live: bool) -> None:
        if mark.is_listed:
            self.problems.append(f"Mass {mark.number} is a case of the cohort: reject it instead.")
        elif mark.keeps_its_outline and not live:
            self._detach(mark)
            self.kept.append(mark.number)
        else:
            self.view = self.view.without_mark(mark)

    def _detach(self, mark: Mark) -> None:
        """Take its box away, unless it has no outline or a cohort lists it by that box."""
        if mark.mass and not mark.is_listed:
            self.view = self.view.with_mark(replace(mark, prompt=None))

    def _segment(self, mark: Mark, over_misses: bool = False) -> Mass | None:
        assert mark.prompt is not None
        image = self.view.image(mark.frame)
        try:
            mass = self.pipeline.outline(image, mark.prompt)
            view = edits.without_misses_under(self.view, mark, mass) if over_misses else self.view
            mass = edits.beside_the_others(view, mark, mass)
        except InputError as error:
            is_drawn = not isinstance(mark.prompt, Point | Detection)
            self.problems.append(f"Box {mark.number}: {error}" if is_drawn else str(error))
            return None
        self.view = view
        return mass

    def _keep(self, mark: Mark, mass: Mass) -> None:
        self.view = edits.with_outline(self.view, mark, mass)
        self.outlined.append(mark.number)
        if self.view.mark(mark.id).mass is not mark.mass:
            self.newest = mark.number


def _match(
    before: dict[str, Placed], shapes: Sequence[Placed], ours: set[str]
) -> tuple[dict[str, Placed], list[Placed]]:
    """Each mark's shape now, and the new shapes.

    Shapes have no identity in napari, so equal ones pair up first, and then the best overlaps.
    """
    matches: dict[str, Placed] = {}
    left = list(shapes)
    for mark_id, shape in before.items():
        if shape in left:
            matches[mark_id] = left.pop(left.index(shape))
    pairs = [
        (overlap, mark_id, shape)
        for mark_id, old in before.items()
        if mark_id not in matches
        for shape in left
        if (overlap := _overlap(old, shape))
    ]
    for _, mark_id, shape in sorted(pairs, key=lambda pair: -pair[0]):
        if mark_id not in matches and shape in left:
            matches[mark_id] = left.pop(left.index(shape))
    for mark_id in [key for key in before if key in ours and key not in matches]:
        # Dragged clear of its old place, which is no deletion.
        if elsewhere := [shape for shape in left if shape.frame == before[mark_id].frame]:
            matches[mark_id] = left.pop(left.index(elsewhere[0]))
    return matches, left


def _overlap(one: Placed, other: Placed) -> float:
    a, b = bounds(one.prompt), bounds(other.prompt)
    shared = a.shared_with(b).area if one.frame == other.frame else 0
    return shared / (a.area + b.area - shared) if shared else 0  # intersection over union
