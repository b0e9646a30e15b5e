"""From a mark to its outline and its finding, in a run and in the workspace alike."""

from dataclasses import replace

from mammoshape.errors import InputError
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import View
from mammoshape.finding import Finding
from mammoshape.io.outlines import frame_of, read_annotation
from mammoshape.mammogram import Mammogram
from mammoshape.mass import Box, Mass
from mammoshape.origins import TRACED
from mammoshape.pipeline import Pipeline
from mammoshape.prompts import Prompt


def image_of(view: View, mark: Mark) -> Mammogram | None:
    """The image that a mark lies on. In a stack, its mask file may have to tell the slice."""
    frame = mark.frame
    if frame is None and mark.mask and view.has_image and len(view.read().shape) > 2:
        frame = frame_of(mark.mask.path, view.image(0), mark.mask.outline)
    return view.image(frame)


def outline_of(mark: Mark, image: Mammogram | None, pipeline: Pipeline) -> Mass:
    """The outline that the mark has, or else that of its mask file, or else a new one."""
    return pipeline.outline(image, _outline_or_prompt(mark, image))


def _outline_or_prompt(mark: Mark, image: Mammogram | None) -> Mass | Prompt:
    if mark.problem:
        raise InputError(mark.problem)
    if mark.mass:
        return mark.mass
    if mark.stored:
        return mark.stored()
    if mark.mask:
        found = read_annotation(mark.mask.path, image, mark.mask.outline)
        if isinstance(found, Box):
            return found
        origin = found.origin if mark.mask.origin == TRACED else mark.mask.origin
        return replace(found, origin=origin, doubts=(*mark.mask.doubts, *found.doubts))
    if mark.prompt is None:
        raise InputError("It has neither a box nor an outline.")
    return mark.prompt


def finding_of(view: View, mark: Mark, pipeline: Pipeline) -> Finding:
    if not view.has_image and view.aspect != 1:
        raise InputError(f"'{view.name}' has non-square pixels: set its units, or an image.")
    image = image_of(view, mark)
    given = _outline_or_prompt(mark, image)
    mass = pipeline.outline(image, given)
    prompt = given if isinstance(given, Box) else mark.prompt  # an outline file may hold a box
    return pipeline.assess(image, mass, prompt, None if image else view.spacing, mark.overruled)


def with_outlines_loaded(view: View, pipeline: Pipeline) -> tuple[View, dict[str, str]]:
    """A cohort's view with its outlines in memory, and by mark id why any could not be loaded."""
    view, problems = view.read(), {}
    for mark in view.marks:
        try:
            image = image_of(view, mark)
            mass, frame = outline_of(mark, image, pipeline), image.frame if image else None
            view = view.with_mark(replace(mark, mass=mass, frame=frame, stored=None))
        except InputError as error:
            problems[mark.id] = str(error)
    return view, problems


def with_outlines_of(loaded: View, view: View) -> View:
    """`view`, with the outlines that it lacks taken from `loaded`, another state of it."""
    view, theirs = view.read(), {mark.id: mark for mark in loaded.marks}
    for mark in view.marks:
        if not mark.mass and (other := theirs.get(mark.id)) and other.mass:
            view = view.with_mark(replace(mark, mass=other.mass, frame=other.frame, stored=None))
    return view
