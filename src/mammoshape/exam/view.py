"""One image with its marks, and the exam that views belong to."""

import datetime
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from mammoshape.errors import InputError
from mammoshape.exam.image_cache import FileFacts, decoded_frame, facts_of
from mammoshape.exam.mark import OWN, Mark
from mammoshape.fingerprints import pixel_hash
from mammoshape.io.cells import parse_date
from mammoshape.mammogram import Mammogram, Spacing, Tags
from mammoshape.mass import Shape

type MarkKey = tuple[str, str]  # the view's id, and the mark's

# Sources of a spacing that is not the file's own.
GIVEN, SET_BY_USER = "given", "set in napari"
_NOBODY = ("anon", "anonymous", "anonymized", "anonymised", "removed")


@dataclass(frozen=True, slots=True, eq=False)
class View:
    """One image or stack of an exam, with the masses that are marked on it.

    `image()` reads its pixels.

    Attributes
    ----------
    name
        By default the file's name without its ending.
    file, pixels
        The image's path, and its pixels if they are in memory. A view may have either, both, or
        only outlines.
    shape, fingerprint
        The image's size and a hash of its pixels. Both are empty until it has been read.
    spacing, spacing_source, aspect
        The pixels' (height, width) in mm, where that came from, and their height over their width
        if only that is known. Until the image is read, None stands for the file's own spacing.
    patient, tagged_patient
        The patient's id. The viewer keeps the one from a DICOM header apart, as `tagged_patient`,
        which no export carries.
    date, visit
        The day of the exam, or None. `visit` tells exams apart where no date does.
    side, projection, modifier
        `L` or `R`; `CC`, `MLO` and so on; and a special view's kind, such as `spot`. Each is empty
        if unknown.
    alias
        The pseudonym that stands for the file in all that a run with pseudonyms writes.
    marks, last_number
        A `Mark` for each mass, and the highest number that any has had here.
    is_read
        Whether a person has said that the image shows no further mass.
    dismissed
        The slice and corners of each suggestion that a person refused.
    id
        Identifies the view through all its edits, while the program runs.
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
        if name.endswith(".0") and name[:-2].isdecimal():  # pandas writes the id 7 as 7.0
            return name[:-2]
        return "" if name in _NOBODY else name

    @property
    def exam_key(self) -> tuple[object, object]:
        """Equal for the views of one exam. A view of an unknown patient is an exam of its own."""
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
        """The view with its shape and fingerprint, and the file's facts where it has none."""
        if self.file is None or self.pixels is not None:
            return self
        facts = facts_of(self.file)
        if self.fingerprint and self.fingerprint != facts.fingerprint:
            raise InputError(f"{self.file.name} has changed since these masses were marked on it.")
        return self if self.fingerprint else self._knowing(facts)

    def image(self, frame: int | None = None) -> Mammogram | None:
        """Read the image, with the view's spacing.

        Parameters
        ----------
        frame : int, optional
            Which slice of a stack, counted from 0.

        Returns
        -------
        Mammogram or None
            None if the view has only outlines.

        Raises
        ------
        InputError
            If the file cannot be read, or has changed since masses were marked on it.
        """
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
        if frame == 0 and len(self.shape) < 3:
            frame = None  # the same image, which is then cached once
        return decoded_frame(self.file, frame)

    def told(self, tags: Tags) -> Self:
        """With what a header or a name says of the view, but not of its patient."""
        return replace(
            self,
            date=self.date or parse_date(tags.date),
            side=self.side or tags.side,
            projection=self.projection or tags.projection,
            modifier=self.modifier or tags.modifier,
        )

    def _knowing(self, facts: FileFacts) -> Self:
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
    """The views of one patient on one day.

    Attributes
    ----------
    patient
        The patient's id. An image of an unknown patient is an exam of its own.
    date
        A `datetime.date`, or None if it is unknown.
    views
        A `View` for each image.
    priors
        The patient's earlier exams, the oldest first.
    """

    patient: str
    date: datetime.date | None
    views: tuple[View, ...]
    priors: tuple[Exam, ...] = field(default=(), repr=False)


def exams_of(views: Iterable[View]) -> list[Exam]:
    """Group views into exams: a patient's come together, the oldest first and undated ones last."""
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


class MassesInMemory(tuple[Marked, ...]):
    """Masses as a source that has no file, such as those that are marked in the viewer."""


def marks_in(views: Iterable[View]) -> list[Marked]:
    """Every mark with its view, in the order of their manifest."""
    marks = [(view, mark) for view in views for mark in view.marks]
    return sorted(marks, key=lambda pair: (not pair[1].is_listed, pair[1].position or 0))


def sameness(view: View) -> tuple[object, ...]:
    """Equal for the rows of a manifest that belong to one view."""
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
