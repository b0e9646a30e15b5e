"""One image with its marks, and the exam that views belong to."""

import datetime
import functools
import re
import uuid
import weakref
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from mammoshape.errors import InputError
from mammoshape.exam.mark import OWN, Mark
from mammoshape.fingerprints import pixel_hash
from mammoshape.io.cells import parse_date
from mammoshape.io.files import revision
from mammoshape.io.images import ImageFile, open_image
from mammoshape.mammogram import Mammogram, Spacing, Tags
from mammoshape.mass import Shape

type MarkKey = tuple[str, str]  # the view's id, and the mark's

# Sources of a spacing that is not the file's own.
GIVEN, SET_BY_USER = "given", "set in napari"
_HELD: weakref.WeakValueDictionary[object, Mammogram] = weakref.WeakValueDictionary()
_NOBODY = ("anon", "anonymous", "anonymized", "anonymised", "removed")


@dataclass(frozen=True, slots=True, eq=False)
class View:
    """A 2D image or a stack. It has a `file`, `pixels` in memory, both, or only outlines.

    `shape` and `fingerprint` are known once the image has been read. Until then, a `spacing` of
    None stands for the file's own. `side` is `L`, `R` or empty. `patient` is the one that the user
    or a table names, and `tagged_patient` the one in the DICOM header, which no export carries.
    A `modifier` marks a special view, such as `spot`. `visit` tells exams apart that no date does.
    An `alias` stands for the file in all that a run with pseudonyms writes.
    `last_number` is the highest that a mark has had here. Once a view `is_read`, a person has said
    that it has no further mass. `dismissed` has the slice and corners of each refused suggestion.
    """

    name: str
    file: Path | None = None
    pixels: Any = field(default=None, repr=False)
    shape: Shape = ()
    fingerprint: str = ""
    spacing: Spacing | None = None
    spacing_source: str = ""
    aspect: float = 1.0
    patient: str = ""
    tagged_patient: str = ""
    date: datetime.date | None = None
    side: str = ""
    projection: str = ""
    modifier: str = ""
    visit: str = ""
    alias: str = ""
    marks: tuple[Mark, ...] = ()
    last_number: int = 0
    is_read: bool = False
    dismissed: tuple[tuple[int | None, tuple[int, int, int, int]], ...] = ()
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def person(self) -> str:
        """Equal for the views of one patient, and empty if the patient is unknown."""
        name = (self.patient or self.tagged_patient).casefold()
        return "" if name in _NOBODY else re.sub(r"^(\d+)\.0$", r"\1", name)  # as pandas writes 7

    @property
    def exam_key(self) -> tuple[object, object]:
        """Whose and when. A view of an unknown patient is an exam of its own."""
        return self.person or (self.id,), (self.date, self.visit)

    @property
    def title(self) -> str:
        """Such as `L CC spot`, as far as it is known."""
        return " ".join(filter(None, (self.side, self.projection, self.modifier)))

    @property
    def has_image(self) -> bool:
        return self.file is not None or self.pixels is not None

    @property
    def masses(self) -> list[Mark]:
        """The marks that have not been rejected."""
        return [mark for mark in self.marks if mark.decision != "rejected"]

    def mark(self, mark_id: str) -> Mark:
        for mark in self.marks:
            if mark.id == mark_id:
                return mark
        raise InputError("That mass is gone.")

    def group(self, name: str) -> dict[int, Mark]:
        """Its marks by number."""
        return {mark.number: mark for mark in self.marks if mark.group == name}

    def with_mark(self, mark: Mark) -> View:
        """With the mark in place of the one with its id, or else added."""
        marks = {each.id: each for each in (*self.marks, mark)}
        last = max(self.last_number, mark.number)
        return replace(self, marks=tuple(marks.values()), last_number=last)

    def without_mark(self, mark: Mark) -> View:
        return replace(self, marks=tuple(each for each in self.marks if each.id != mark.id))

    def without_group(self, name: str) -> View:
        return replace(self, marks=tuple(mark for mark in self.marks if mark.group != name))

    def read(self) -> View:
        """With what its file says, where the view does not say otherwise."""
        if self.file is None or self.pixels is not None:
            return self
        facts = _file_facts(self.file, revision(self.file))
        if self.fingerprint and self.fingerprint != facts.fingerprint:
            raise InputError(f"{self.file.name} has changed since these masses were marked on it.")
        return self if self.fingerprint else self._knowing(facts)

    def image(self, frame: int | None = None) -> Mammogram | None:
        """One slice at the view's spacing, or None for outlines without an image."""
        view = self.read()
        if view.pixels is not None:
            is_stack = len(view.shape) > 2
            pixels = np.asarray(view.pixels[frame] if is_stack else view.pixels)
            image = Mammogram(pixels, path=view.file, frame=frame if is_stack else None)
        elif view.file is not None:
            image = view.decoded(frame)
        else:
            return None
        return replace(
            image,
            spacing=view.spacing,
            spacing_source=view.spacing_source,
            aspect=view.aspect,
            name=view.alias or (view.file.name if view.file else view.name),
            tags=replace(
                image.tags, side=view.side, projection=view.projection, modifier=view.modifier
            ),
        )

    def decoded(self, frame: int | None = None) -> Mammogram:
        """A slice as its file has it. While anyone holds this, it is not decoded again."""
        assert self.file is not None
        number = frame if len(self.shape) > 2 else frame or None
        return _decoded(self.file, revision(self.file), number)

    def told(self, tags: Tags) -> Self:
        """With what a header or a name says of the view, but not of its patient."""
        return replace(
            self,
            date=self.date or parse_date(tags.date),
            side=self.side or tags.side,
            projection=self.projection or tags.projection,
            modifier=self.modifier or tags.modifier,
        )

    def _knowing(self, facts: _Facts) -> Self:
        return replace(
            self.told(facts.tags),
            shape=facts.shape,
            fingerprint=facts.fingerprint,
            spacing=self.spacing or facts.spacing,
            spacing_source=self.spacing_source if self.spacing else facts.spacing_source,
            aspect=facts.aspect,
        )


type Marked = tuple[View, Mark]


@dataclass(frozen=True)
class Exam:
    """The views of one patient on one day. `priors` are the patient's earlier exams."""

    patient: str
    date: datetime.date | None
    views: tuple[View, ...]
    priors: tuple[Exam, ...] = field(default=(), repr=False)


def exams_of(views: Iterable[View]) -> list[Exam]:
    """By patient, and then by date."""
    by_person: dict[object, dict[object, list[View]]] = {}
    for view in views:
        key = view.exam_key
        by_person.setdefault(key[0], {}).setdefault(key, []).append(view)
    exams = []
    for by_exam in by_person.values():
        earlier: list[Exam] = []
        for own in sorted(by_exam.values(), key=lambda own: own[0].date or datetime.date.max):
            name, date = own[0].patient or own[0].tagged_patient, own[0].date
            priors = tuple(exam for exam in earlier if date and exam.date != date)
            earlier.append(Exam(name, date, tuple(own), priors))
        exams += earlier
    return exams


class Marks(tuple[Marked, ...]):
    """Masses as a source that has no file, such as those that are marked in the viewer."""


def marks_in(views: Iterable[View]) -> list[Marked]:
    """Every mark with its view, in the order of their manifest."""
    marks = [(view, mark) for view in views for mark in view.marks]
    return sorted(marks, key=lambda pair: (not pair[1].is_listed, pair[1].position or 0))


def sameness(view: View) -> tuple[object, ...]:
    """Equal for rows that say the same of one image file."""
    return view.file, view.spacing, view.patient, view.date, view.side, view.projection


def views_of(rows: Iterable[Marked]) -> list[View]:
    """The reverse of `marks_in`."""
    gathered: dict[object, tuple[View, list[Mark]]] = {}
    for position, (view, mark) in enumerate(rows):
        _, marks = gathered.setdefault(sameness(view) if view.file else position, (view, []))
        marks.append(replace(mark, position=position, group=OWN, number=len(marks) + 1))
    return [
        replace(view, marks=tuple(marks), last_number=len(marks))
        for view, marks in gathered.values()
    ]


def middle_hash(pixels: Any, shape: Shape) -> str:
    """A view's fingerprint: of its image, or of a stack's middle slice."""
    return pixel_hash(np.asarray(pixels[shape[0] // 2] if len(shape) > 2 else pixels))


@dataclass(frozen=True)
class _Facts:
    shape: Shape
    fingerprint: str
    spacing: Spacing | None
    spacing_source: str
    aspect: float
    tags: Tags


def _facts_of(image: Mammogram, shape: Shape) -> _Facts:
    about = image.spacing, image.spacing_source, image.aspect, image.tags
    return _Facts(shape, pixel_hash(image.pixels), *about)


# Views hold no decoded files, so memory stays flat over a cohort. The latest few are cached here.
@functools.lru_cache(maxsize=256)
def _file_facts(path: Path, revision: tuple[int, ...]) -> _Facts:
    file = _opened(path, revision)
    if not file.is_of_one_size:
        raise InputError(f"The pages of {path.name} differ in size. Save each as a file.")
    if file.frames == 1:
        image = _decoded(path, revision, None)
        return _facts_of(image, image.pixels.shape)
    image = file.frame(file.frames // 2)
    return _facts_of(image, (file.frames, *image.pixels.shape))


@functools.lru_cache(maxsize=2)
def _decoded(path: Path, revision: tuple[int, ...], frame: int | None) -> Mammogram:
    if (image := _HELD.get((path, revision, frame))) is None:
        image = _HELD[path, revision, frame] = _opened(path, revision).mammogram(frame)
    return image


@functools.lru_cache(maxsize=1)
def _opened(path: Path, revision: tuple[int, ...]) -> ImageFile:
    return open_image(path)
