"""What `mammoshape analyze IMAGE` works on: a box, a click, a mask, or what a search finds."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from mammoshape.cohort.folder import with_its_header
from mammoshape.cohort.sources import CohortSource
from mammoshape.errors import InputError
from mammoshape.exam.mark import Mark, MaskFile
from mammoshape.exam.view import GIVEN, View
from mammoshape.io.cells import decimal_marks, parse_position
from mammoshape.io.outlines import annotations_in
from mammoshape.mammogram import as_spacing
from mammoshape.mass import Box
from mammoshape.prompts import Point, Prompt


def view_of(image: Path, spacing: float | None) -> View:
    given = None if spacing is None else as_spacing(spacing)
    return View(image.stem, image.absolute(), spacing=given, spacing_source=GIVEN)


def marked(
    view: View,
    frame: int | None,
    box: str | None,
    point: str | None,
    mask: Path | None,
    outline: str | None,
    overrule: bool,
) -> CohortSource:
    if [box, point, mask].count(None) < 2:
        raise InputError("Give either --box, --point or --mask.")
    if mask is not None:
        marks = _masses_in(view, mask, outline, frame)
    else:
        marks = [Mark(view.name, prompt=_typed_prompt(box, point), frame=frame)]
    return CohortSource([replace(view, marks=tuple(replace(m, overruled=overrule) for m in marks))])


def _typed_prompt(box: str | None, point: str | None) -> Prompt:
    if box is not None:
        return Box(*_numbers(box, 4, f"--box takes four numbers, X0,Y0,X1,Y1, not '{box}'."))
    return Point(*_numbers(str(point), 2, f"--point takes two numbers, X,Y, not '{point}'."))


def _numbers(text: str, count: int, complaint: str) -> list[Any]:
    if len(words := text.replace(",", " ").split()) != count:
        raise InputError(complaint)
    return [parse_position(word, decimal_marks(words)) for word in words]


def _masses_in(view: View, mask: Path, outline: str | None, frame: int | None) -> list[Mark]:
    """The named one, or else each mass in the file, on every slice unless `frame` names one."""
    file = MaskFile(mask.absolute(), outline)
    if outline is not None:
        return [Mark(view.name, mask=file, frame=frame)]
    every_frame = len(view.read().shape) > 2 and frame is None
    found = annotations_in(file.path, view.image(0 if every_frame else frame), every_frame)
    return [
        Mark(
            f"{view.name}_{number}" if len(found) > 1 else view.name,
            mask=replace(file, outline=each.choice),
            frame=each.frame if every_frame else frame,
            number=number,
            cells={"outline": each.choice} if len(found) > 1 else {},
        )
        for number, each in enumerate(found, 1)
    ]


def searched(view: View, frame: int | None) -> CohortSource:
    view.read()  # what is wrong with the only image, or with the slice asked for, ends the run
    if frame is not None:
        view.image(frame)
    request = Mark(view.name, frame=frame, position=0, is_search=True)
    return CohortSource([replace(with_its_header(view), marks=(request,))])
