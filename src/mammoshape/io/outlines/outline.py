"""An outline or a box as a file gives it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mammoshape.io.files import revision
from mammoshape.io.outlines.figures import Figure
from mammoshape.mass import Shape
from mammoshape.origins import TRACED, Origin


@dataclass(frozen=True, eq=False)
class Outline:
    """`image_shape` is the size of the image that it was drawn on, if the file knows.

    `alias` is a second name that it answers to, and `value` its stored value in a label image.
    """

    name: str
    figure: Figure
    image_shape: Shape | None = None
    frame: int | None = None
    value: int | None = None
    alias: str = ""
    origin: Origin = TRACED


def shape_of(rows: float | str | None, columns: float | str | None) -> Shape | None:
    """An image's size as a file states it. Tools write 0 or nothing when they do not know."""
    shape = int(float(rows or 0)), int(float(columns or 0))
    return shape if min(shape) > 0 else None


def kept[Content](parse: Callable[[Path], Content]) -> Callable[[Path], Content]:
    """Parse a file again only when it has changed, because one file serves a whole cohort."""

    @functools.lru_cache(maxsize=1)
    def parsed(path: Path, revision: tuple[int, ...]) -> Content:
        return parse(path)

    return lambda path: parsed(path.absolute(), revision(path))
