"""Which of a file's outlines is meant."""

import math
import re
from collections import defaultdict
from dataclasses import replace

from mammoshape.doubts import Doubt
from mammoshape.errors import InputError
from mammoshape.io.outlines.figures import OPEN_LINE, Unfilled
from mammoshape.io.outlines.outline import Outline
from mammoshape.mammogram import Mammogram
from mammoshape.mass import Box, Mass

_MASS_NAME = re.compile("mass|lesion|tumou?r|nodule|cancer|malignan|benign", re.IGNORECASE)
# Stored values up to this are label numbers, so a number that is not among them is no position.
_LABEL_NUMBERS = 16


class Choices:
    """The outlines on one slice, or all of them if `frame` is None.

    Points and rulers beside them are `asides`, which take no position. Any other figure counts,
    readable or not, so that no outline moves up into its place.
    """

    def __init__(self, outlines: list[Outline], frame: int | None) -> None:
        here = [item for item in outlines if frame is None or item.frame in (None, frame)]
        has_mass = any(_is_named_mass(x) and not isinstance(x.figure, Unfilled) for x in here)
        self.asides = [item for item in here if _is_aside(item, has_mass)]
        self.counted = [item for item in here if not _is_aside(item, has_mass)]
        self._frames = sorted({item.frame for item in outlines if item.frame is not None})
        self._positions = {item: position for position, item in enumerate(self.counted, 1)}
        self._names = {item.name.casefold() for item in outlines}
        self._values = {item.value for item in outlines if item.value is not None}
        self._keys: list[dict[str, list[Outline]]] = [defaultdict(list) for _ in range(3)]
        for item in here:
            value = "" if item.value is None else str(item.value)
            for index, key in zip(self._keys, (value, item.name, item.alias), strict=True):
                index[key.strip().casefold()].append(item)
        # Overlapping segments lie in layers, and each layer counts from 1.
        self._is_layered = any(len(same) > 1 for key, same in self._keys[0].items() if key)

    def matching(self, outline: str | int | None) -> list[Outline]:
        return self._matches(wanted) if (wanted := _as_text(outline)) else self.counted

    def picked(self, outline: str | int | None) -> Outline:
        wanted, matches = _as_text(outline), self.matching(outline)
        if len(matches) == 1:
            return matches[0]
        if not self.counted:
            raise self.nothing()
        names = ", ".join(map(_described, self.counted[:10]))
        held = f"it has {len(self.counted)} outline{'s' if len(self.counted) > 1 else ''} ({names})"
        if wanted and not matches:
            held += f", and '{wanted}' is not among them"
        raise InputError(f"{held}. Give a name or number as `outline`.")

    def choice_of(self, item: Outline) -> str:
        position = self._positions[item]
        for choice in ("" if item.value is None else str(item.value), item.name, str(position)):
            if choice and choice == choice.strip() and self._picks(choice, item):
                return choice
        return f"#{position}"

    def drawn(self, item: Outline, image: Mammogram | None) -> Mass | Box:
        size = image.pixels.shape if image else None
        try:
            where = item.figure.drawn(item.image_shape or size)
        except ValueError as error:
            raise InputError(f"outline '{item.name}': {error}") from error
        if isinstance(where, Box):
            if size and item.image_shape not in (None, size):
                sizes = [" x ".join(map(str, shape or ())) for shape in (item.image_shape, size)]
                raise InputError(
                    "its box was drawn on {} pixels, but the image is {}.".format(*sizes)
                )
            return where
        where = replace(where, origin=item.origin)
        if self.asides:
            names = ", ".join(f"'{aside.name}'" for aside in self.asides[:5])
            message = f"The file's points and lines ({names}) are not outlines, and were left out."
            where = where.with_doubt(Doubt("left-out", message))
        return where.fitted_to(image.pixels) if image else where

    def nothing(self) -> InputError:
        if self.asides:
            return InputError("it holds no outline of a mass, only points or lines.")
        frames = ", ".join(map(str, self._frames[:10]))
        return InputError(f"it has no outline for this image's slice, only for {frames} (from 0).")

    def _picks(self, choice: str, item: Outline) -> bool:
        return not choice.endswith(".0") and self._matches(choice) == [item]

    def _matches(self, wanted: str) -> list[Outline]:
        if re.fullmatch(r"#\d+", wanted):
            return self._at(int(wanted[1:]))
        key = wanted.casefold()
        by_value, by_name, by_alias = (index.get(key, []) for index in self._keys)
        if len(by_value) == 1:
            return by_value
        if by_name or not wanted.isdecimal():
            return by_name or by_alias
        return (self._at(int(wanted)) if self._is_position(wanted) else []) or by_alias

    def _is_position(self, number: str) -> bool:
        """Not if it may mean a label that is absent, or an outline on another slice."""
        if any(
            item.name.isdecimal() and place != int(item.name) <= len(self.counted)
            for item, place in self._positions.items()
            if item.value is None
        ):
            return False  # or two numbers would pick one outline, and none another
        if number in self._names or len(self._values) > len(self.counted):
            return False
        return self._is_layered or min(self._values, default=math.inf) > _LABEL_NUMBERS

    def _at(self, position: int) -> list[Outline]:
        return self.counted[position - 1 : position] if position else []


def _as_text(outline: str | int | None) -> str:
    return re.sub(r"^(\d+)\.0$", r"\1", "" if outline is None else str(outline).strip())


def _is_named_mass(item: Outline) -> bool:
    return bool(_MASS_NAME.search(f"{item.name} {item.alias}"))


def _is_aside(item: Outline, has_mass: bool) -> bool:
    if not isinstance(item.figure, Unfilled) or _is_named_mass(item):
        return False
    return item.figure.plain or (has_mass and item.figure == OPEN_LINE)


def _described(item: Outline) -> str:
    return f"'{item.name}'" if item.alias in ("", "1") else f"'{item.name}' {item.alias}"
