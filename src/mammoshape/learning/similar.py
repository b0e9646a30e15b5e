"""The labelled masses that look most like a given one, to the network."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mammoshape.cohort.batches import IN_THIS_PROCESS, Failure, Progress, run_marks
from mammoshape.cohort.sources import read_source
from mammoshape.errors import InputError
from mammoshape.exam.assessing import image_of, outline_of
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import Marked, View, marks_in
from mammoshape.features import learned, subject_of
from mammoshape.features.declaration import Undefined
from mammoshape.mammogram import Array
from mammoshape.pipeline import Pipeline


class _Appearance(NamedTuple):
    """A mass's image by its fingerprint, and the network's score and words for it in log odds."""

    image: str
    outputs: Array


class Library:
    """Finds similar cases among `chosen`, the labelled masses of a cohort that the user opened.

    It keeps the network's outputs, so that each mass is run through the network only once.
    """

    def __init__(self) -> None:
        self.chosen: list[Marked] = []
        self._looks: dict[object, _Appearance | None] = {}

    def open(self, path: Path) -> None:
        if not (labelled := _labelled(read_source(path).views)):
            raise InputError(f"{path} has no labelled mass.")
        self.chosen = labelled

    def most_like(
        self,
        wanted: Marked,
        also: Sequence[View],
        pipeline: Pipeline,
        count: int,
        progress: Progress | None = None,
    ) -> list[Marked]:
        """The nearest masses of `count` other patients, nearest first.

        They come from the chosen masses, and from the labelled ones of the views in `also`.
        """
        person = wanted[0].person
        cases = [*self.chosen, *_labelled(also)]
        cases = [case for case in cases if not person or case[0].person != person]
        new = [case for case in (wanted, *cases) if _key(*case) not in self._looks]
        looks = run_marks(
            new, functools.partial(_look, pipeline), IN_THIS_PROCESS, progress=progress
        )
        for position, look in looks:
            self._looks[_key(*new[position])] = None if isinstance(look, Failure) else look
        if (own := self._looks[_key(*wanted)]) is None:
            raise InputError("The network cannot look at this mass, so it has no similar cases.")
        nearest: dict[object, tuple[float, int]] = {}  # by patient, so that none fills the list
        for position, (view, mark) in enumerate(cases):
            other = self._looks[_key(view, mark)]
            if other and other.image != own.image:
                found = float(np.linalg.norm(other.outputs - own.outputs)), position
                patient = view.person or other.image
                nearest[patient] = min(found, nearest.get(patient, found))
        return [cases[position] for _, position in sorted(nearest.values())[:count]]


def _labelled(views: Sequence[View]) -> list[Marked]:
    marks = marks_in(view for view in views if view.has_image)
    return [(view, mark) for view, mark in marks if mark.best_label and mark.decision != "rejected"]


def _key(view: View, mark: Mark) -> object:
    """It changes when a user edits the outline, but not when a listed box first gets one."""
    own = mark.mass.fingerprint if mark.mass and (mark.decision or not mark.is_listed) else None
    return view.id, mark.id, mark.prompt, own


def _look(pipeline: Pipeline, view: View, mark: Mark) -> _Appearance:
    image = image_of(view, mark)
    subject = subject_of(image, outline_of(mark, image, pipeline), None)
    try:
        return _Appearance(view.read().fingerprint, learned.answer(subject).logits[:-1])
    except Undefined as reason:
        raise InputError(str(reason)) from None
