"""What says where a mass is, before it has an outline."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mammoshape.checks import as_number
from mammoshape.errors import InputError
from mammoshape.mammogram import Array
from mammoshape.mass import Box, Mass

type RegionKind = Literal["rectangle", "ellipse", "polygon"]

_ROUNDING = 0.01  # pixels; napari keeps vertices in float32


@dataclass(frozen=True)
class Region:
    """A drawn shape, by (row, column) vertices. An ellipse has the four corners around it."""

    kind: RegionKind
    vertices: tuple[tuple[float, float], ...]

    @property
    def polygon(self) -> Array:
        points = np.array(self.vertices)
        if self.kind != "ellipse":
            return points
        angle = np.linspace(0, 2 * np.pi, 128, endpoint=False)[:, None]
        first, second = (points[1] - points[0]) / 2, (points[3] - points[0]) / 2
        return np.asarray(points.mean(0) + np.cos(angle) * first + np.sin(angle) * second)

    @property
    def box(self) -> Box:
        """The pixels whose centres lie within the shape's bounds."""
        y0, x0, y1, x1 = np.ceil(np.r_[self.polygon.min(0), self.polygon.max(0)] - _ROUNDING)
        return Box(x0, y0, x1, y1)


@dataclass(frozen=True)
class Detection:
    """A place where `ms.detect` suspects a mass. It serves wherever a box does.

    Parameters
    ----------
    box : Box
        Around the suspected mass. Also an attribute.
    p_mass : float
        The detector's probability, from 0 to 1, that there is a mass here at all, whether benign or
        malignant. Also an attribute.

    Examples
    --------
    >>> import mammoshape as ms
    >>> sample = ms.synthetic_mammogram()
    >>> found = ms.Detection(sample.boxes["round"], p_mass=0.8)
    >>> finding = ms.analyze(sample.image, found)
    >>> finding.p_mass, finding.prediction
    (0.8, 'benign')
    """

    box: Box
    p_mass: float

    def __post_init__(self) -> None:
        if not isinstance(self.box, Box) or not 0 <= as_number(self.p_mass, "p_mass") <= 1:
            raise InputError("A detection takes an ms.Box, and a p_mass between 0 and 1.")


@dataclass(frozen=True)
class Point:
    """A click on a mass. It serves wherever a box does.

    Parameters
    ----------
    x, y : float
        The column and the row, in pixels from the image's top left. Whole numbers are pixel
        centres. Both are also attributes.

    Examples
    --------
    >>> import mammoshape as ms
    >>> sample = ms.synthetic_mammogram()
    >>> mass = ms.segment(sample.image, ms.Point(x=400, y=470))
    >>> round(mass.area / sample.masses["round"].area)
    1
    """

    x: float
    y: float

    def __post_init__(self) -> None:
        for name in ("x", "y"):
            object.__setattr__(self, name, as_number(getattr(self, name), f"The point's {name}"))

    def __str__(self) -> str:
        return f"{self.x:g},{self.y:g}"


Prompt = Box | Region | Detection | Point  # not a `type` statement: isinstance takes none


def bounds(prompt: Prompt) -> Box:
    """The box around a prompt. That of a point is its one pixel."""
    if isinstance(prompt, Point):
        return Box(prompt.x, prompt.y, prompt.x + 1, prompt.y + 1)  # type: ignore[arg-type]
    return prompt if isinstance(prompt, Box) else prompt.box


def box_of(prompt: Prompt | None, mass: Mass) -> Box:
    """The box that was outlined, or else the outline's bounds."""
    return mass.box if prompt is None or isinstance(prompt, Point) else bounds(prompt)


def p_mass_of(prompt: Prompt | None) -> float | None:
    return prompt.p_mass if isinstance(prompt, Detection) else None


def drawn_prompt(kind: RegionKind, vertices: Array) -> Box | Region:
    """A shape on an image's pixels. An upright rectangle is a plain box."""
    region = Region(kind, tuple((row, column) for row, column in vertices.round(2).tolist()))
    sides = np.abs(np.diff(vertices, axis=0))
    return region.box if kind == "rectangle" and sides.min(axis=1).max() < _ROUNDING else region


def shape_of_prompt(prompt: Prompt) -> tuple[RegionKind, Array]:
    """The reverse of `drawn_prompt`. Whole numbers are pixel centres."""
    if isinstance(prompt, Region):
        return prompt.kind, np.array(prompt.vertices)
    x0, y0, x1, y1 = bounds(prompt).corners
    return "rectangle", np.subtract([(y0, x0), (y0, x1), (y1, x1), (y1, x0)], 0.5)
