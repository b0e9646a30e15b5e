"""What the `read` function of each format takes, a `Target`, and gives, a list of `Outline`."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mammoshape.errors import InputError
from mammoshape.io.images import is_dicom, open_image
from mammoshape.io.outlines.drawings import Drawing
from mammoshape.mammogram import Mammogram
from mammoshape.mass import Shape
from mammoshape.origins import TRACED, Origin


@dataclass(frozen=True, eq=False)
class Outline:
    """An outline or a box as a file gives it, before it is turned into pixels.

    `image_shape` is the size of the image that it was drawn on and `frame` its slice, if the file
    says. `value` is its stored value in a label image, and `alias` a second name to pick it by.
    """

    name: str
    drawing: Drawing
    image_shape: Shape | None = None
    frame: int | None = None
    value: int | None = None
    alias: str = ""
    origin: Origin = TRACED


def shape_of(rows: float | str | None, columns: float | str | None) -> Shape | None:
    """An image's size as a file states it. Tools write 0 or nothing when they do not know."""
    shape = int(float(rows or 0)), int(float(columns or 0))
    return shape if min(shape) > 0 else None


class Target:
    """The image that outlines are wanted for, if any.

    Its file is opened only when a format asks for the `header` or the number of `frames`.
    """

    def __init__(self, image: Mammogram | None) -> None:
        self.image = image
        self.path: Path | None = image.path if image else None
        self.shape: Shape | None = image.pixels.shape if image else None
        self.frame = image.frame if image else None

    @functools.cached_property
    def header(self) -> Any:
        """A DICOM image's tags, or None."""
        if not (self.path and self.path.is_file() and is_dicom(self.path)):
            return None
        from mammoshape.io.dicom import read_header

        return read_header(self.path)

    @functools.cached_property
    def frames(self) -> int:
        """How many slices the image's file has, or 0 if that is not known."""
        if not (self.path and self.path.is_file()):
            return 0
        return 1 if self.frame is None else open_image(self.path).frames

    def check_depth(self, slices: int) -> None:
        """A stack of masks belongs to a stack of as many images."""
        if slices > 1 and self.frames not in (0, slices):
            raise InputError(f"it has {slices} slices, but the image has {self.frames}.")
