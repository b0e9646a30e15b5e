"""Who made an outline. It travels with the outline into tables, model cards and DICOM."""

import re
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Automatic:
    """A segmenter drew it, and nobody has changed it."""

    segmenter: str
    version: int
    kind: ClassVar[str] = "automatic"

    def __str__(self) -> str:
        return f"{self.kind} ({self.segmenter} {self.version})"


@dataclass(frozen=True)
class Corrected:
    """A segmenter drew it, and a person changed it."""

    kind: ClassVar[str] = "corrected"

    def __str__(self) -> str:
        return self.kind


@dataclass(frozen=True)
class Traced:
    """It was painted by hand, or came as a mask or an outline file."""

    kind: ClassVar[str] = "traced"

    def __str__(self) -> str:
        return self.kind


type Origin = Automatic | Corrected | Traced
TRACED = Traced()
_NOTE = "Outline: "


def parse_origin(text: str) -> Origin | None:
    """Read what `str` writes. Other text gives None."""
    text = text.casefold()
    if automatic := re.fullmatch(r"automatic \((.+) (\d{1,9})\)", text):
        return Automatic(automatic[1], int(automatic[2]))
    named: dict[str, Origin] = {Corrected.kind: Corrected(), Traced.kind: Traced()}
    return named.get(text)


def origin_note(origin: Origin) -> str:
    """For the free text of an exported file."""
    return f"{_NOTE}{origin}"


def noted_origin(text: str) -> Origin | None:
    return parse_origin(text.removeprefix(_NOTE)) if text.startswith(_NOTE) else None
