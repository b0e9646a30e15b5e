"""How grey values are prepared for texture features: what IBSI asks a paper to state."""

import re
from dataclasses import dataclass
from typing import Self

from mammoshape.checks import as_number, as_whole_number
from mammoshape.errors import InputError

COLUMN = "texture_settings"
BINS, MAX_LEVEL = 32, 1024
_TEXT = re.compile(r"(?:(\d+) bins|bins of width ([^,;]+))(?:; resampled to (\S+) mm)?")


@dataclass(frozen=True)
class TextureSettings:
    """`spacing` is the side in mm of the square pixels to resample to, or None for the image's own.

    Grey values go into `bins` equal bins over the mass's range, by default 32, or else into bins
    of `bin_width`, whose edges are the multiples of that width.
    """

    spacing: float | None = None
    bins: int | None = None
    bin_width: float | None = None

    def __post_init__(self) -> None:
        for name, what in (("spacing", "The texture's spacing"), ("bin_width", "The bin width")):
            if (value := getattr(self, name)) is not None:
                if (value := as_number(value, what)) <= 0:
                    raise InputError(f"{what} must be over 0.")
                object.__setattr__(self, name, value)
        if self.bin_width is None:
            bins = as_whole_number(BINS if self.bins is None else self.bins, "The number of bins")
            if not 2 <= bins <= MAX_LEVEL:
                raise InputError(f"The number of bins lies between 2 and {MAX_LEVEL}.")
            object.__setattr__(self, "bins", bins)
        elif self.bins is not None:
            raise InputError("Give either the number of bins or their width.")

    @classmethod
    def given(cls, spacing: float | None, bins: int | None, bin_width: float | None) -> Self | None:
        """None where the user has said nothing."""
        is_given = (spacing, bins, bin_width) != (None, None, None)
        return cls(spacing, bins, bin_width) if is_given else None

    @classmethod
    def in_cell(cls, text: str) -> Self:
        if not (match := _TEXT.fullmatch(text.strip())):
            raise InputError(f"'{text}' under {COLUMN} is not as Mammoshape wrote it.")
        bins, width, spacing = (as_number(x, COLUMN) if x else None for x in match.groups())
        return cls(spacing, None if bins is None else int(bins), width)

    def __str__(self) -> str:
        bins = f"{self.bins} bins" if self.bins else f"bins of width {self.bin_width}"
        return f"{bins}; resampled to {self.spacing} mm" if self.spacing else bins


USUAL = TextureSettings()


def as_texture(settings: object) -> TextureSettings | None:
    if settings is None or isinstance(settings, TextureSettings):
        return settings
    raise InputError("`texture` takes an ms.TextureSettings.")
