"""A grey image and the size of its pixels."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mammoshape.checks import as_array, as_number
from mammoshape.errors import ColourImage, InputError

type Array = NDArray[Any]
type Spacing = tuple[float, float]

# Twice the sides of the largest detectors and films, which leaves room for views side by side.
_MAX_SIDES_MM = (480, 600)
_MIN_SPACING_MM = 0.001
# Markers and burnt-in text cover less of an image than this.
_MAX_COLOURED_SHARE = 0.05


@dataclass(frozen=True)
class Tags:
    """Whose image this is and which view, by its header or file name. What is unknown is empty.

    Attributes
    ----------
    patient : str
        The patient's id.
    date : str
        As year-month-day.
    side : str
        `L` or `R`.
    projection : str
        Such as `CC` or `MLO`.
    modifier : str
        Names a special view, such as `spot` or `magnified`.
    downward : str
        The patient's direction towards the image's lower edge, in DICOM's letters.
    visit : str
        The same for all images of one exam, such as DICOM's study UID.
    """

    patient: str = ""
    date: str = ""
    side: str = ""
    projection: str = ""
    modifier: str = ""
    downward: str = ""
    visit: str = ""


@dataclass(frozen=True, eq=False)
class Mammogram:
    """A 2D grey image in which dense tissue is bright, with the size of its pixels.

    Make one of an array to give it a spacing. `ms.read_image` makes one of a file, and fills in the
    other parameters. Each parameter is also an attribute.

    Parameters
    ----------
    pixels : array
        Real numbers of any type and range, as (row, column). Grey that is stored as RGB or RGBA is
        reduced to one plane.
    spacing : float or (float, float), optional
        The distance between pixel centres in mm: one number, or (row, column). The attribute is
        always a pair, or None. Without a spacing, sizes are measured in pixels.

    Other Parameters
    ----------------
    aspect : float, default 1
        A pixel's height over its width, for pixels of known shape but unknown size.
    spacing_source : str, optional
        Where the spacing came from, such as `PixelSpacing` or `given`.
    window : (float, float), optional
        The range of grey values that the file asks to be shown.
    path : Path, optional
        The file that it was read from.
    frame : int, optional
        Its number in that file, from 0, if the file is a stack.
    name : str, optional
        What tables and reports call it.
    tags : Tags, optional
        The patient, date, side and projection.
    absurd_spacing : (float, float), optional
        A spacing that no mammogram can have is moved here, and `spacing` is then None.
    coloured : array, optional
        True where an image that is otherwise grey had a coloured marker.

    Raises
    ------
    InputError
        If the pixels are not one 2D grey image, or the spacing is not positive.

    Examples
    --------
    >>> import mammoshape as ms
    >>> import numpy as np
    >>> image = ms.Mammogram(np.zeros((300, 200, 3), np.uint8), spacing=0.07)
    >>> image.pixels.shape, image.spacing
    ((300, 200), (0.07, 0.07))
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
    absurd_spacing: Spacing | None = field(default=None, repr=False)
    coloured: Array | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        pixels, coloured = split_colour(self.pixels)
        settled: dict[str, object] = {"pixels": pixels}
        if coloured is not None:
            settled["coloured"] = coloured
        if self.spacing is not None:
            spacing = as_spacing(self.spacing)
            if is_believable(spacing, pixels.shape):
                settled.update(spacing=spacing, absurd_spacing=None)
            else:
                settled.update(spacing=None, absurd_spacing=spacing, aspect=spacing[0] / spacing[1])
        for name, value in settled.items():
            object.__setattr__(self, name, value)

    def with_spacing(self, spacing: float | Spacing | None) -> Mammogram:
        """With the user's spacing, if there is one, in place of its own."""
        if spacing is None:
            return self
        return replace(self, spacing=as_spacing(spacing), spacing_source="given")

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


def as_spacing(spacing: float | Spacing) -> Spacing:
    """Check a spacing, given as one number or as (row, column)."""
    sides = [as_number(side, "A spacing") for side in np.ravel(np.asarray(spacing, object))]
    if len(sides) not in (1, 2) or min(sides) <= 0:
        raise InputError(f"The spacing must be one or two positive numbers, not {spacing}.")
    return sides[0], sides[-1]


def is_believable(spacing: Spacing, shape: tuple[int, ...]) -> bool:
    """Whether an image of this shape could show a breast at this spacing."""
    short, long = sorted((shape[-2] * spacing[0], shape[-1] * spacing[1]))
    fits = short <= _MAX_SIDES_MM[0] and long <= _MAX_SIDES_MM[1]
    return fits and min(spacing) >= _MIN_SPACING_MM


def describe_spacing(spacing: Spacing | None, source: str) -> str:
    if spacing is None:
        return "unknown"
    sides = " x ".join(dict.fromkeys(f"{side:.4g}" for side in spacing))
    return f"{sides} mm ({source or 'given'})"


def why_absurd(spacing: Spacing, source: str, shape: tuple[int, ...]) -> str:
    extent = max(shape[-2] * spacing[0], shape[-1] * spacing[1])
    stated = describe_spacing(spacing, source)
    return f"{stated} is not believed, as the image would be {extent / 10:.5g} cm long"


def as_grey(pixels: Array) -> Array:
    """Return the one grey plane of an array, also when it was saved as RGB(A) or as (1, H, W)."""
    return split_colour(pixels)[0]


def split_colour(pixels: Array) -> tuple[Array, Array | None]:
    """The grey plane, and where it has a coloured marker, if it has one."""
    pixels = as_array(pixels, "An image must be an array of real numbers.")
    coloured = None
    if pixels.ndim > 2:
        pixels = pixels.squeeze()
    if pixels.ndim == 3 and pixels.shape[2] <= 4:
        green_and_blue = (1, 2) if pixels.shape[2] > 2 else ()
        if all(np.array_equal(pixels[..., 0], pixels[..., channel]) for channel in green_and_blue):
            pixels = pixels[..., 0]
        else:
            pixels, coloured = _without_marker(pixels)
    if pixels.ndim != 2 or pixels.size == 0:
        raise InputError(
            f"This is a {pixels.ndim}D image of shape {pixels.shape}. One 2D image is needed."
        )
    return pixels, coloured


def _without_marker(pixels: Array) -> tuple[Array, Array]:
    """A marker takes its brightest channel, so that it looks as a white one does."""
    red, green, blue = (pixels[..., channel] for channel in range(3))
    coloured = (red != green) | (red != blue)
    if np.count_nonzero(coloured) > _MAX_COLOURED_SHARE * coloured.size:
        raise ColourImage("This is a colour image. A mammogram must be grey.")
    return np.maximum(np.maximum(red, green), blue), coloured
