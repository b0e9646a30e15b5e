"""Which of a file's outlines is meant."""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from mammoshape.doubts import Doubt
from mammoshape.errors import InputError
from mammoshape.io.outlines.drawings import OPEN_LINE, NoArea
from mammoshape.io.outlines.reader_types import Outline
from mammoshape.mammogram import Mammogram
from mammoshape.mass import Box, Mass, size_in_words

_MASS_NAME = re.compile("mass|lesion|tumou?r|nodule|cancer|malignan|benign", re.IGNORECASE)
# Stored values up to this are label numbers, so a number that is not among them is no position.
_LABEL_NUMBERS = 16


class Choices:
    """The outlines on one slice, or all of them if `frame` is None.

    Points and rulers are `asides`, which are left out. All other drawings are `counted`, even one
    that cannot be read, so that an outline's position does not depend on what we can read.
    docs/outline-files.md has the rules by which a name or a number picks one.
    """

    def __init__(self, outlines: list[Outline], frame: int | None) -> None:
        here = [item for item in outlines if frame is None or item.frame in (None, frame)]
        has_mass = any(_is_named_mass(x) and not isinstance(x.drawing, NoArea) for x in here)
        self.asides = [item for item in here if _is_aside(item, has_mass)]
        self.counted = [item for item in here if not _is_aside(item, has_mass)]
        self._frames = sorted({item.frame for item in outlines if item.frame is not None})
        self._positions = {item: position for position, item in enumerate(self.counted, 1)}
        self._names = {item.name.casefold() for item in outlines}
        self._values = {item.value for item in outlines if item.value is not None}
        self._by_value = _grouped(here, lambda item: _as_text(item.value))
        self._by_name = _grouped(here, lambda item: item.name)
        self._by_alias = _grouped(here, lambda item: item.alias)
        # Overlapping segments lie in layers, and each layer counts from 1.
        self._is_layered = any(len(same) > 1 for key, same in self._by_value.items() if key)

    def matching(self, outline: str | int | None) -> list[Outline]:
        wanted = _as_text(outline)
        return self._matches(wanted) if wanted else self.counted

    def picked(self, outline: str | int | None) -> Outline:
        wanted, matches = _as_text(outline), self.matching(outline)
        if len(matches) == 1:
            return matches[0]
        if not self.counted:
            raise self.why_none()
        names = ", ".join(map(_described, self.counted[:10]))
        held = f"it has {len(self.counted)} outline{'s' if len(self.counted) > 1 else ''} ({names})"
        if wanted and not matches:
            held += f", and '{wanted}' is not among them"
        raise InputError(f"{held}. Give a name or number as `outline`.")

    def choice_of(self, item: Outline) -> str:
        """The plainest text that picks this outline and no other."""
        position = self._positions[item]
        for choice in (_as_text(item.value), item.name, str(position)):
            if choice and choice == _as_text(choice) and self._matches(choice) == [item]:
                return choice
        return f"#{position}"

    def drawn(self, item: Outline, image: Mammogram | None) -> Mass | Box:
        size = image.pixels.shape if image else None
        try:
            where = item.drawing.drawn(item.image_shape or size)
        except ValueError as error:
            raise InputError(f"outline '{item.name}': {error}") from error
        if isinstance(where, Box):
            if size and item.image_shape and item.image_shape != size:
                raise InputError(
                    f"its box was drawn on {size_in_words(item.image_shape)} pixels, but the image "
                    f"is {size_in_words(size)}."
                )
            return where
        where = replace(where, origin=item.origin)
        if self.asides:
            names = ", ".join(f"'{aside.name}'" for aside in self.asides[:5])
            message = f"The file's points and lines ({names}) are not outlines, and were left out."
            where = where.with_doubt(Doubt("left-out", message))
        return where.fitted_to(image.pixels) if image else where

    def why_none(self) -> InputError:
        if self.asides:
            return InputError("it holds no outline of a mass, only points or lines.")
        frames = ", ".join(map(str, self._frames[:10]))
        return InputError(f"it has no outline for this image's slice, only for {frames} (from 0).")

    def _matches(self, wanted: str) -> list[Outline]:
        if re.fullmatch(r"#\d+", wanted):
            return self._at(int(wanted[1:]))
        key = wanted.casefold()
        if len(self._by_value.get(key, [])) == 1:
            return self._by_value[key]
        if key in self._by_name:
            return self._by_name[key]
        if wanted.isdecimal() and self._is_position(wanted) and self._at(int(wanted)):
            return self._at(int(wanted))
        return self._by_alias.get(key, [])

    def _is_position(self, number: str) -> bool:
        """Not if it may mean a label that is absent, or an outline on another slice."""
        for item, position in self._positions.items():
            is_numbered = item.value is None and item.name.isdecimal()
            if is_numbered and int(item.name) != position and int(item.name) <= len(self.counted):
                return False  # its name is the position of another, so a number could mean either
        if number in self._names or len(self._values) > len(self.counted):
            return False
        return self._is_layered or min(self._values, default=math.inf) > _LABEL_NUMBERS

    def _at(self, position: int) -> list[Outline]:
        return self.counted[position - 1 : position] if position else []


def _grouped(outlines: list[Outline], key: Callable[[Outline], str]) -> dict[str, list[Outline]]:
    groups = defaultdict(list)
    for item in outlines:
        groups[key(item).strip().casefold()].append(item)
    return dict(groups)


def _as_text(outline: str | int | None) -> str:
    """A spreadsheet writes 3 as 3.0."""
    return re.sub(r"^(\d+)\.0$", r"\1", "" if outline is None else str(outline).strip())


def _is_named_mass(item: Outline) -> bool:
    return bool(_MASS_NAME.search(f"{item.name} {item.alias}"))


def _is_aside(item: Outline, has_mass: bool) -> bool:
    if not isinstance(item.drawing, NoArea) or _is_named_mass(item):
        return False
    return item.drawing.is_marker or (has_mass and item.drawing == OPEN_LINE)


def _described(item: Outline) -> str:
    return f"'{item.name}'" if item.alias in ("", "1") else f"'{item.name}' {item.alias}"
