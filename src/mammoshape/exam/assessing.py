"""From a mark to its outline and its finding, in a run and in the workspace alike."""

from dataclasses import replace

from mammoshape.errors import InputError
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import View
from mammoshape.finding import Finding
from mammoshape.io import read_mask
from mammoshape.mammogram import Mammogram
from mammoshape.mass import Mass
from mammoshape.pipeline import Pipeline


def outline_of(mark: Mark, image: Mammogram | None, pipeline: Pipeline) -> Mass:
    """The outline that the mark has, or else that of its mask file, or else a new one."""
    if mark.problem:
        raise InputError(mark.problem)
    if mark.mass:
        return pipeline.outline(image, mark.mass)
    if mark.stored:
        return pipeline.outline(image, mark.stored())
    if mark.mask:
        mass = read_mask(mark.mask.path, image, mark.mask.outline)
        return replace(mass, origin=mark.mask.origin, doubts=(*mark.mask.doubts, *mass.doubts))
    if mark.prompt is None:
        raise InputError("It has neither a box nor an outline.")
    return pipeline.outline(image, mark.prompt)


def finding_of(view: View, mark: Mark, pipeline: Pipeline) -> Finding:
    if not view.has_image and view.aspect != 1:
        raise InputError(f"'{view.name}' has non-square pixels: set its units, or an image.")
    image = view.image(mark.frame)
    mass = outline_of(mark, image, pipeline)
    return pipeline.assess(image, mass, mark.prompt, None if image else view.spacing)


def with_outlines_loaded(view: View, pipeline: Pipeline) -> tuple[View, dict[str, str]]:
    """A cohort's view, ready to be shown and edited, and by mark id why any has no outline."""
    view, problems = view.read(), {}
    for mark in view.marks:
        try:
            image = view.image(mark.frame)
            mass, frame = outline_of(mark, image, pipeline), image.frame if image else None
            view = view.with_mark(replace(mark, mass=mass, frame=frame, stored=None))
        except InputError as error:
            problems[mark.id] = str(error)
    return view, problems
