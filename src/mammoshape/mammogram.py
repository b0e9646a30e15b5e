"""A grey image and the size of its pixels."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mammoshape.errors import InputError

Array: TypeAlias = NDArray[Any]
Spacing: TypeAlias = tuple[float, float]


@dataclass(frozen=True)
class Tags:
    """What a DICOM header says of whose image this is. What it does not say is empty."""

    patient: str = ""
    date: str = ""
    side: str = ""
    projection: str = ""


@dataclass(frozen=True, eq=False)
class Mammogram:
    """A 2D image in which dense tissue is bright.

    `spacing` is the (row, column) distance between pixel centres in millimetres, or None.
    `aspect` is a pixel's height over its width, for pixels of known shape but unknown size.
    A reader also gives the spacing's source, the grey range that the file asks to be shown, the
    file, the frame if the file is a stack, the `name` by which tables call it, and its tags.
    """

    pixels: Array
    spacing: Spacing | None = None
    aspect: float = 1.0
    spacing_source: str = ""
    window: tuple[float, float] | None = None
    path: Path | None = None
    frame: int | None = None
    name: str = ""
    tags: Tags = field(default=Tags(), repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "pixels", as_grey(self.pixels))
        if self.spacing is not None:
            object.__setattr__(self, "spacing", as_spacing(self.spacing))

    def display_range(self) -> tuple[float, float]:
        """The file's window, or else nearly all of the tissue, which leaves out the background."""
        if self.window:
            return self.window
        step = max(self.pixels.shape) // 300 + 1
        sample = np.nan_to_num(self.pixels[::step, ::step].astype(float))
        tissue = sample[sample > sample.min()]
        low, high = np.percentile(tissue if len(tissue) else sample, [0.5, 99.95])
        return (low, high) if high > low else (sample.min(), sample.max() + 1)

    @property
    def pixel_aspect(self) -> float:
        return self.spacing[0] / self.spacing[1] if self.spacing else self.aspect


ImageLike: TypeAlias = Mammogram | Array


def as_mammogram(image: ImageLike) -> Mammogram:
    return image if isinstance(image, Mammogram) else Mammogram(image)


def as_spacing(spacing: float | Spacing) -> Spacing:
    """Check a spacing, given as one number or as (row, column)."""
    sides = np.atleast_1d(spacing).tolist()
    if len(sides) not in (1, 2) or not all(0 < side < math.inf for side in sides):
        raise InputError(f"The spacing must be one or two positive numbers, not {spacing}.")
    return float(sides[0]), float(sides[-1])


def describe_spacing(spacing: Spacing | None, source: str) -> str:
    if spacing is None:
        return "unknown"
    sides = " x ".join(dict.fromkeys(f"{side:.4g}" for side in spacing))
    return f"{sides} mm ({source or 'given'})"


def as_grey(pixels: Array) -> Array:
    """Return the one grey plane of an array, also when it was saved as RGB(A) or as (1, H, W)."""
    pixels = np.asarray(pixels)
    if pixels.dtype.kind not in "buif":
        raise InputError(f"An image must be an array of real numbers, not of {pixels.dtype}.")
    if pixels.ndim > 2:
        pixels = pixels.squeeze()
    if pixels.ndim == 3 and pixels.shape[2] <= 4:
        if pixels.shape[2] > 2 and not all(
            np.array_equal(pixels[..., 0], pixels[..., channel]) for channel in (1, 2)
        ):
            raise InputError("This is a colour image. A mammogram must be grey.")
        pixels = pixels[..., 0]
    if pixels.ndim != 2 or pixels.size == 0:
        raise InputError(
            f"This is a {pixels.ndim}D image of shape {pixels.shape}. One 2D image is needed."
        )
    return pixels
