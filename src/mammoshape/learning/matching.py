"""Two parties' masses on the same images, matched by their overlap and measured alike."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from mammoshape.cohort.batches import Failure, run_marks
from mammoshape.doubts import Doubt
from mammoshape.errors import InputError
from mammoshape.exam.assessing import finding_of, image_of
from mammoshape.exam.edits import overlap as shared_pixels
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import View
from mammoshape.features import FeatureRow
from mammoshape.features.catalogue import Selection, names_in
from mammoshape.finding import Finding
from mammoshape.learning.dataset import Example
from mammoshape.learning.measuring import Measuring
from mammoshape.learning.parties import Party
from mammoshape.learning.segmenter_trial import overlap
from mammoshape.pipeline import Pipeline

LEAST_DICE = 0.1
SIDES = "a", "b"
_NO_OUTLINE = Doubt("no_outline", "There is nothing to outline.", blocks=True)


class Match(NamedTuple):
    """A mass that both parties have, or only one. Distances are in mm if it `has_spacing`."""

    first: Example | None
    second: Example | None
    dice: float = np.nan
    distance: float = np.nan
    distance_95: float = np.nan
    has_spacing: bool = False

    @property
    def either(self) -> Example:
        example = self.first or self.second
        assert example is not None
        return example


@dataclass
class MatchedCohort:
    """The matches on all shared `images`. `left_out` counts the other masses by the reason."""

    matches: list[Match] = field(default_factory=list)
    images: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)


def matched(first: Party, second: Party, features: Selection, how: Measuring) -> MatchedCohort:
    """An image that only one of them lists is left out, since the other may never have seen it."""
    pipeline = Pipeline.load(None, how.segmenter, names_in(features), texture=how.texture)
    images, result = (
        _by_image(first, second, how),
        MatchedCohort(notes=[*first.notes, *second.notes]),
    )
    shared = []
    for own in images:
        if all(own):
            shared.append(_as_one_view(*own))
            continue
        for party, views in zip((first, second), own, strict=True):
            if count := sum(len(view.marks) for view in views):
                result.left_out[f"on an image that only {party.name} lists"] += count
    if not shared:
        raise InputError(
            f"{first.name} and {second.name} have no image in common. Masks without images are "
            "matched by their id."
        )
    tasks = [(view, Mark(view.name)) for view in shared if view.marks]
    work, result.images = functools.partial(_match, pipeline), len(shared)
    for position, outcome in sorted(run_marks(tasks, work, how.jobs, progress=how.progress)):
        view = tasks[position][0]
        if isinstance(outcome, Failure):
            result.left_out["on an image that could not be measured"] += len(view.marks)
            result.notes.append(f"Left out {view.name}: {outcome.reason}")
            result.images -= 1
        else:
            result.matches += outcome
    return result


def _by_image(first: Party, second: Party, how: Measuring) -> list[tuple[list[View], list[View]]]:
    """Each image's views of the first party and of the second: by file, or else by pixels."""
    images: dict[object, tuple[list[View], list[View]]] = {}
    for side, party in enumerate((first, second)):
        for key, view in _keyed(party.views):
            images.setdefault(key, ([], []))[side].append(view)
    alone = {key: (a or b)[0] for key, (a, b) in images.items() if not (a and b)}
    files = [(key, view) for key, view in alone.items() if view.has_image]
    # Reading pixels is slow, and can only help if each party has files that the other lacks.
    if any(images[key][0] for key, _ in files) and any(images[key][1] for key, _ in files):
        tasks = [(view, Mark(view.name)) for _, view in files]
        for position, pixels in sorted(run_marks(tasks, _fingerprint, how.jobs)):
            if not isinstance(pixels, Failure):
                same = images.setdefault(("pixels", pixels), ([], []))
                for views, more in zip(same, images.pop(files[position][0]), strict=True):
                    views += more
    return list(images.values())


def _keyed(views: Sequence[View]) -> Iterator[tuple[object, View]]:
    for view in views:
        if view.has_image:
            yield view.file.resolve() if view.file else view.id, view
        else:
            yield from ((mark.id.casefold(), replace(view, marks=(mark,))) for mark in view.marks)


def _fingerprint(view: View, _: Mark) -> str:
    return view.fingerprint


def _as_one_view(*parties: list[View]) -> View:
    """Both parties' marks, with their side as `group`, at the first pixel size given."""
    views = [view for own in parties for view in own]
    sized = next((view for view in views if view.spacing), views[0])
    marks = (
        replace(mark, group=side)
        for side, own in zip(SIDES, parties, strict=True)
        for view in own
        for mark in view.marks
    )
    named = next((view for view in views if view.person), sized)
    return replace(
        sized, marks=tuple(marks), patient=named.patient, tagged_patient=named.tagged_patient
    )


def _match(pipeline: Pipeline, view: View, _: Mark) -> list[Match]:
    """Pair the two parties' masses on one image, one to one, for the highest sum of Dice."""
    found = [(mark, _finding(view, mark, pipeline)) for mark in view.marks]
    ours, theirs = ([(m, x) for m, x in found if x and m.group == side] for side in SIDES)
    example = functools.partial(Example.of_finding, view)
    dice = np.reshape([[_dice(a, b) for _, b in theirs] for _, a in ours], (len(ours), len(theirs)))
    counting = np.where(dice >= LEAST_DICE, dice, 0)
    best = np.transpose(linear_sum_assignment(counting, maximize=True))
    pairs = {int(i): int(j) for i, j in best if dice[i, j] >= LEAST_DICE}
    matches = []
    for i, (mark, finding) in enumerate(ours):
        if i in pairs:
            other, spacing = theirs[pairs[i]], finding.spacing
            scores = overlap(finding.mass, other[1].mass, spacing or (1, 1))
            matches.append(Match(example(mark, finding), example(*other), *scores, bool(spacing)))
        else:
            matches.append(Match(example(mark, finding), None))
    alone = (each for j, each in enumerate(theirs) if j not in pairs.values())
    matches += [Match(None, example(*each)) for each in alone]
    for mark in (mark for mark, finding in found if finding is None):
        empty = Example(replace(view, pixels=None, marks=()), mark, FeatureRow())
        empty.row.doubts.append(_NO_OUTLINE)
        matches.append(Match(empty, None) if mark.group == SIDES[0] else Match(None, empty))
    return matches


def _finding(view: View, mark: Mark, pipeline: Pipeline) -> Finding | None:
    """None for a box or a click with nothing to outline. It still counts, as a disagreement."""
    is_only_a_place = mark.prompt and not (mark.mask or mark.mass or mark.stored or mark.problem)
    if not (is_only_a_place and image_of(view, mark)):
        return finding_of(view, mark, pipeline)
    try:
        return finding_of(view, mark, pipeline)
    except InputError:
        return None


def _dice(one: Finding, other: Finding) -> float:
    if one.mass.image_shape != other.mass.image_shape:
        raise InputError("Its masks are of different sizes.")
    if one.image and other.image and one.image.frame != other.image.frame:
        return 0.0
    return 2 * shared_pixels(one.mass, other.mass) / (one.mass.area + other.mass.area)
