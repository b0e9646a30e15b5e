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
    """How grey values are resampled and binned for texture features.

    Pass it as the `texture` argument of `ms.measure`, `ms.analyze` and others. See
    docs/features.md#texture-features.

    Parameters
    ----------
    spacing : float, optional
        Resample to square pixels of this side, in mm. By default the image's own pixels are used.
    bins : int, optional
        The number of equal bins over the mass's range of grey values, from 2 to 1024. It is 32
        unless `bin_width` is given.
    bin_width : float, optional
        In place of `bins`: bins of this width, whose edges are the multiples of the width.

    Raises
    ------
    InputError
        If a value is out of range, or both `bins` and `bin_width` are given.

    Examples
    --------
    >>> import mammoshape as ms
    >>> sample = ms.synthetic_mammogram()
    >>> settings = ms.TextureSettings(spacing=0.2, bin_width=25)
    >>> row = ms.measure(sample.image, sample.masses["round"], "texture", texture=settings)
    >>> print(row.texture)
    bins of width 25.0; resampled to 0.2 mm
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
