"""What the reader of each image format gives."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mammoshape.errors import InputError, reading
from mammoshape.mammogram import Array, Mammogram, Spacing


@dataclass(frozen=True)
class ImageFile:
    """A file's frames, each decoded when it is asked for. Only a stack has more than one.

    If it `has_channels`, only its pixels tell whether it is grey. If it `has_other_axes`, its
    frames run along several, such as a microscope's depths, channels and times.
    """

    path: Path
    frames: int
    decode: Callable[[int], Mammogram]
    has_channels: bool = False
    is_of_one_size: bool = True
    has_other_axes: bool = False

    def frame(self, number: int | None = None) -> Mammogram:
        with reading(self.path):
            if not (self.frames == 1 if number is None else 0 <= number < self.frames):
                raise InputError(
                    f"it has {self.frames} frames, and one is needed: give a frame from 0 to "
                    f"{self.frames - 1}."
                )
            image = self.decode(number or 0)
        frame = number if self.frames > 1 else None
        return replace(image, path=self.path, frame=frame, name=self.path.name)

    def mammogram(
        self, frame: int | None = None, spacing: float | Spacing | None = None
    ) -> Mammogram:
        image = self.frame(frame)
        if image.pixels.min() == image.pixels.max():
            raise InputError(f"Cannot read {self.path}: it is blank, of one constant grey.")
        return image.with_spacing(spacing)


def upright(pixels: Array, orientation: object) -> Array:
    """Follow a TIFF or EXIF Orientation, as do the viewers in which boxes are drawn."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)
