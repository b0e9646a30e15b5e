"""How a feature is declared, and how features share work on one mass."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from mammoshape.doubts import Doubt
from mammoshape.mammogram import Array, Spacing
from mammoshape.mass import Mass
from mammoshape.modelfile import bundled_sha256, version_of
from mammoshape.texture_settings import USUAL, TextureSettings


class Undefined(Exception):
    """A feature has no value for this mass. The message is the reason."""


@dataclass
class Subject:
    """One mass under measurement. `pixel` is a pixel's (height, width), in mm or else in pixels."""

    mass: Mass
    image: Array | None
    pixel: Spacing
    doubts: list[Doubt] = field(default_factory=list)
    steps: dict[object, Any] = field(default_factory=dict)
    is_calibrated: bool = False
    texture: TextureSettings = USUAL

    @property
    def pixels(self) -> Array:
        if self.image is None:
            raise Undefined("there is no image, only a mask")
        return self.image


def shared[Result](step: Callable[[Subject], Result]) -> Callable[[Subject], Result]:
    """Run a step once for a mass, when a feature first asks for it."""

    @functools.wraps(step)
    def once(subject: Subject) -> Result:
        if step not in subject.steps:
            try:
                subject.steps[step] = step(subject)
            except Undefined as reason:
                subject.steps[step] = reason.with_traceback(None)
        result: Result | Undefined = subject.steps[step]
        if isinstance(result, Undefined):
            raise Undefined(*result.args)
        return result

    return once


@dataclass(frozen=True)
class Feature:
    """What a column means. Raise `revision` whenever its values change.

    The values of one that names a bundled `network` change with that file instead.
    """

    name: str
    meaning: str
    unit: str = ""
    revision: int = 1
    network: str = ""

    @property
    def version(self) -> int:
        return version_of(bundled_sha256(self.network)) if self.network else self.revision

    def heading(self, column: str) -> str:
        """A table heading, such as `area (mm²)`, for this feature's column in mm or in pixels."""
        unit = self.unit if column == self.name else self.unit.replace("mm", "px")
        return f"{re.sub('_mm2?$', '', self.name)} ({unit})" if unit else column

    @functools.cached_property
    def name_in_pixels(self) -> str:
        return re.sub(r"_mm(2?)$", r"_px\1", self.name)


type Function = Callable[[Subject], float | Sequence[float]]


@dataclass(frozen=True, eq=False)
class Measurer:
    """A function and the features it returns. `undefined` is the reason for a NaN among them."""

    function: Function
    features: tuple[Feature, ...]
    family: str
    source: str
    undefined: str


MEASURERS: list[Measurer] = []


def declare(
    family: str, source: str, *features: Feature, undefined: str = "it would divide by zero"
) -> Callable[[Function], Function]:
    """Register a function that returns one value, or one for each of several `features`."""

    def register(function: Function) -> Function:
        MEASURERS.append(Measurer(function, features, family, source, undefined))
        return function

    return register
