"""What the API takes in place of its own types: a path, an array or four numbers."""

from collections.abc import Sequence
from os import PathLike

import numpy as np

from mammoshape.checks import as_array
from mammoshape.errors import InputError
from mammoshape.io.images import AnyImage, as_image
from mammoshape.io.outlines import read_annotation, read_mask
from mammoshape.mammogram import Array, Mammogram
from mammoshape.mass import Box, Mass
from mammoshape.prompts import Prompt

__all__ = ["AnyImage", "AnyMass", "AnyPrompt", "as_image", "as_mass", "as_prompt", "as_where"]

type AnyMass = Mass | Array | str | PathLike[str]
type AnyPrompt = Prompt | Sequence[float] | Array


def as_prompt(box: object) -> Prompt:
    if isinstance(box, Prompt):
        return box
    if not _is_four_values(box):
        raise InputError(
            "A box is an ms.Box, or the four numbers x0, y0, x1, y1. A click is an ms.Point."
        )
    return Box(*np.asarray(box, object).tolist())


def as_mass(mass: object, image: Mammogram | None = None) -> Mass:
    """A mask's array or path as a `Mass`, checked against the image's size if there is an image."""
    if isinstance(mass, str | PathLike):
        return read_mask(mass, image)
    if isinstance(mass, Prompt) or _is_four_values(mass):
        raise InputError(
            "This is a box or a point, not an outline. Outline its mass with ms.segment first."
        )
    if not isinstance(mass, Mass):
        mass = Mass.from_mask(as_array(mass, "A mass is an ms.Mass, a mask or the path of one."))
    return mass.fitted_to(image.pixels) if image else mass


def as_where(where: object, image: Mammogram | None) -> Prompt | Mass:
    """A box or an outline, whichever it is."""
    if isinstance(where, str | PathLike):
        return read_annotation(where, image)
    is_box = isinstance(where, Prompt) or _is_four_values(where)
    return as_prompt(where) if is_box else as_mass(where, image)


def _is_four_values(value: object) -> bool:
    if isinstance(value, list | tuple):
        return len(value) == 4 and all(map(np.isscalar, value))
    return getattr(value, "shape", None) == (4,)
