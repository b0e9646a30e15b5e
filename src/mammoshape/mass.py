"""Where a mass is: a box around it, or its exact pixels."""

import functools
import hashlib
import math
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from mammoshape.checks import as_number
from mammoshape.doubts import Doubt
from mammoshape.errors import InputError
from mammoshape.mammogram import Array
from mammoshape.mask_values import labels_in, window_of
from mammoshape.origins import TRACED, Automatic, Corrected, Origin

type Shape = tuple[int, ...]

CORNERS = ("x0", "y0", "x1", "y1")

_CBIS_MASK_RATIO = 0.87  # some of that data set's masks have this share of their image's sides


@dataclass(frozen=True)
class Box:
    """An upright rectangle, in pixels from the image's top left corner, with x across.

    It covers `pixels[y0:y1, x0:x1]`. Fractions are rounded to the nearest whole number.

    Parameters
    ----------
    x0, y0 : int
        Its first column and row.
    x1, y1 : int
        The column and row just past its last ones.

    Attributes
    ----------
    corners : tuple of int
        `(x0, y0, x1, y1)`.
    shape : (int, int)
        Its rows and columns.
    slices : (slice, slice)
        For cutting it out of an array that it lies within.

    Raises
    ------
    InputError
        If a corner is no number, or the second lies left of or above the first.

    Examples
    --------
    >>> import mammoshape as ms
    >>> box = ms.Box(x0=320, y0=390, x1=480, y1=500.4)
    >>> box.corners, box.shape
    ((320, 390, 480, 500), (110, 160))
    """

    x0: int
    y0: int
    x1: int
    y1: int

    def __post_init__(self) -> None:
        for name in CORNERS:
            if type(given := getattr(self, name)) is not int:
                value = as_number(given, f"The box's {name}")
                object.__setattr__(self, name, math.floor(value + 0.5))
        if self.x1 < self.x0 or self.y1 < self.y0:
            raise InputError(f"The box {self} is reversed. Give it as x0,y0,x1,y1 from top left.")

    def __str__(self) -> str:
        return f"{self.x0},{self.y0},{self.x1},{self.y1}"

    @property
    def corners(self) -> tuple[int, int, int, int]:
        return self.x0, self.y0, self.x1, self.y1

    @property
    def shape(self) -> tuple[int, int]:
        return self.y1 - self.y0, self.x1 - self.x0

    @property
    def area(self) -> int:
        return math.prod(self.shape)

    @property
    def centre(self) -> tuple[float, float]:
        """(x, y), where whole numbers are pixel centres."""
        return (self.x0 + self.x1 - 1) / 2, (self.y0 + self.y1 - 1) / 2

    def holds(self, x: float, y: float) -> bool:
        return self.x0 <= x + 0.5 < self.x1 and self.y0 <= y + 0.5 < self.y1

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y0, self.y1), slice(self.x0, self.x1)

    def slices_within(self, outer: Box) -> tuple[slice, slice]:
        """This box's place in an array that covers a larger one."""
        return Box(
            self.x0 - outer.x0, self.y0 - outer.y0, self.x1 - outer.x0, self.y1 - outer.y0
        ).slices

    def clipped(self, image_shape: Shape) -> Box:
        """The part of the box that lies on an image; it may be empty."""
        rows, columns = image_shape
        x0, x1 = (min(max(x, 0), columns) for x in (self.x0, self.x1))
        y0, y1 = (min(max(y, 0), rows) for y in (self.y0, self.y1))
        return Box(x0, y0, x1, y1)

    def grown(self, rows: int, columns: int) -> Box:
        return Box(self.x0 - columns, self.y0 - rows, self.x1 + columns, self.y1 + rows)

    def loosened(self, slack: Array) -> Box:
        """Add these shares of the size on the left, top, right and bottom."""
        left, top, right, bottom = slack * np.tile(self.shape[::-1], 2)
        return Box(self.x0 - left, self.y0 - top, self.x1 + right, self.y1 + bottom)

    def joined(self, other: Box) -> Box:
        x0, y0 = min(self.x0, other.x0), min(self.y0, other.y0)
        return Box(x0, y0, max(self.x1, other.x1), max(self.y1, other.y1))

    def shared_with(self, other: Box) -> Box:
        """The part that lies in both; it may be empty."""
        x0, y0 = max(self.x0, other.x0), max(self.y0, other.y0)
        return Box(x0, y0, max(min(self.x1, other.x1), x0), max(min(self.y1, other.y1), y0))


@dataclass(frozen=True, eq=False)
class Mass:
    """The pixels of one mass. `ms.segment`, `ms.read_mask` and `Mass.from_mask` make one.

    It keeps only the part of the mask around the mass, so it is small however large the image is.

    Attributes
    ----------
    box : Box
        The smallest box around the mass.
    crop : array
        Booleans of the box's shape, true in the mass.
    image_shape : (int, int)
        The rows and columns of its image.
    area : int
        Its number of pixels.
    origin : Origin
        Who made the outline. Its `kind` is `automatic` (a segmenter), `corrected` (a person after a
        segmenter) or `traced` (a person alone, or a mask or an outline file).
    doubts : tuple of Doubt
        What may be wrong with the outline.
    warnings : tuple of str
        The doubts' messages.

    Examples
    --------
    >>> import mammoshape as ms
    >>> import numpy as np
    >>> mask = np.zeros((60, 80), bool)
    >>> mask[20:35, 10:30] = True
    >>> mass = ms.Mass.from_mask(mask)
    >>> mass.box, mass.area, mass.origin.kind
    (Box(x0=10, y0=20, x1=30, y1=35), 300, 'traced')
    """

    crop: Array
    box: Box
    image_shape: Shape
    origin: Origin = TRACED
    doubts: tuple[Doubt, ...] = ()

    @classmethod
    def from_mask(cls, mask: Array) -> Self:
        """Make a mass of an image-sized mask.

        Parameters
        ----------
        mask : array
            Booleans, 0 and 1, or 0 and 255. Soft or JPEG-damaged edges are cut at half the maximum.

        Returns
        -------
        Mass
            Its origin is `traced`.

        Raises
        ------
        InputError
            If the mask is empty, or holds several labels.
        """
        labels, _ = labels_in(mask)
        mass = cls.from_crop(labels.astype(bool, copy=False), (0, 0), labels.shape)
        if labels.dtype != bool and np.ptp(labels[mass.box.slices][mass.crop]):
            raise InputError("The mask holds several labels. Give one mass at a time.")
        return mass

    @classmethod
    def from_crop(cls, crop: Array, corner: tuple[int, int], image_shape: Shape) -> Self:
        """Take a boolean window whose top left pixel is at (row, column) `corner`."""
        rows, columns = window_of(crop)
        if rows.start == rows.stop:
            raise InputError("The mask is empty.")
        top, left = corner
        box = Box(left + columns.start, top + rows.start, left + columns.stop, top + rows.stop)
        return cls(crop[rows, columns].copy(), box, tuple(image_shape))

    def to_mask(self) -> Array:
        """Give the mass as a mask.

        Returns
        -------
        array
            Booleans, of the image's size.
        """
        return self.within(Box(0, 0, self.image_shape[1], self.image_shape[0]))

    def limited_to(self, allowed: Array) -> Mass:
        """The part of the mass where `allowed`, an array of the crop's shape, is true."""
        part = Mass.from_crop(self.crop & allowed, (self.box.y0, self.box.x0), self.image_shape)
        return replace(part, origin=self.origin, doubts=self.doubts)

    def with_doubt(self, doubt: Doubt) -> Mass:
        return replace(self, doubts=(*self.doubts, doubt))

    def changed_to(self, pixels: Mass) -> Mass:
        """This mass after a person gave it other pixels.

        A doubt that blocks a diagnosis stays: it is about what lies there, not about the outline.
        """
        if pixels.fingerprint == self.fingerprint:
            return self
        origin = Corrected() if isinstance(self.origin, Automatic) else self.origin
        return replace(pixels, origin=origin, doubts=tuple(d for d in self.doubts if d.blocks))

    def within(self, window: Box) -> Array:
        """The mass as a boolean array over a window."""
        mask, part = np.zeros(window.shape, bool), self.box.shared_with(window)
        if part.area:
            mask[part.slices_within(window)] = self.crop[part.slices_within(self.box)]
        return mask

    def fitted_to(self, image: Array) -> Mass:
        """The mass on this image. Any other size is refused, but for CBIS-DDSM's shrunk masks."""
        if image.shape == self.image_shape:
            return self
        ratio = np.divide(self.image_shape, image.shape)
        mismatch = (
            f"The mask is {size_in_words(self.image_shape)} pixels but its image is "
            f"{size_in_words(image.shape)}."
        )
        if np.abs(ratio - _CBIS_MASK_RATIO).max() > 0.005 + 1 / min(image.shape):
            raise InputError(mismatch)
        grown = cv2.resize(self.to_mask() * np.uint8(255), image.shape[::-1]) > 127
        mass = replace(Mass.from_mask(grown), origin=self.origin, doubts=self.doubts)
        return mass.with_doubt(Doubt("rescaled", f"{mismatch} It was rescaled."))

    def indices(self) -> tuple[Array, Array]:
        """Rows and columns of the mass's pixels in the image."""
        rows, columns = np.nonzero(self.crop)
        return rows + self.box.y0, columns + self.box.x0

    @functools.cached_property
    def fingerprint(self) -> str:
        """Equal for two masses exactly when they cover the same pixels."""
        return hashlib.sha256(str(self.box).encode() + np.packbits(self.crop).tobytes()).hexdigest()

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.crop))

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(doubt.message for doubt in self.doubts)

    @property
    def touches_edge(self) -> bool:
        box = self.box
        return 0 in (box.x0, box.y0, self.image_shape[1] - box.x1, self.image_shape[0] - box.y1)


def size_in_words(shape: Shape) -> str:
    return " x ".join(map(str, shape))


def masses_by_label(labels: Array) -> dict[int, Mass]:
    """Split a label image into masses, in one pass whatever the number or size of the labels."""
    # Find the runs of one value along each row. A label's runs give its box.
    starts = np.ones(labels.shape, bool)
    np.not_equal(labels[:, 1:], labels[:, :-1], out=starts[:, 1:])
    first = np.flatnonzero(starts)
    rows, lefts = np.divmod(first, labels.shape[1])
    rights = lefts + np.diff(first, append=labels.size)
    values = labels[rows, lefts]
    order = np.argsort(values, kind="stable")
    names, breaks = np.unique(values[order], return_index=True)
    masses = {}
    for label, runs in zip(names.tolist(), np.split(order, breaks[1:]), strict=True):
        if label:
            box = Box(lefts[runs].min(), rows[runs[0]], rights[runs].max(), rows[runs[-1]] + 1)
            masses[int(label)] = Mass(labels[box.slices] == label, box, labels.shape)
    return masses
