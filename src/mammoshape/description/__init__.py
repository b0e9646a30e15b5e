"""A mass as a radiologist writes it down: size, place, density, shape and margin."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from mammoshape.description.density import density_rank, density_word
from mammoshape.description.position import Position, position_of
from mammoshape.description.wording import in_words, lexicon_words
from mammoshape.features import subject_of
from mammoshape.features.declaration import Undefined
from mammoshape.features.size import axes
from mammoshape.io.tables import Row
from mammoshape.mammogram import Mammogram, Spacing
from mammoshape.mass import Mass

LENGTHS = [
    f"{name}_{unit}"
    for name in ("long_axis", "short_axis", "mean_diameter", "nipple_distance")
    for unit in ("mm", "px")
]
COLUMNS = (
    *LENGTHS,
    "estimated_quadrant",
    "estimated_depth",
    "density_rank",
    "birads5_density",
    "birads5_shape",
    "birads5_margin",
)


@dataclass(frozen=True)
class Description:
    """A mass's size, place, density, shape and margin. `str()` gives them in one line.

    What cannot be told is NaN, empty or None. docs/exams.md#what-is-written defines each.

    Attributes
    ----------
    unit : str
        That of the three lengths: `mm`, or `px` if the spacing is unknown.
    long_axis, short_axis : float
        The largest distance across the outline, and its width at right angles to that.
    mean_diameter : float
        That of a disc of the same area.
    side : str
        `L`, `R` or empty.
    position : Position or None
        Its `distance` from the nipple in mm, its `depth` and the `half` of the breast that it lies
        in. None on a crop or a special view.
    density_rank : float
        The share of the tissue around the mass that is darker than it.
    density, shape, margin : str
        In the words of BI-RADS' fifth edition. Empty without a diagnosis.
    """

    unit: str
    long_axis: float
    short_axis: float
    mean_diameter: float
    side: str
    position: Position | None
    density_rank: float
    density: str
    shape: str
    margin: str

    def row(self) -> Row:
        """Give the description as a row of a table.

        Returns
        -------
        dict
            The columns that have a value, named as in `results.csv`.
        """
        row: Row = {
            f"long_axis_{self.unit}": self.long_axis,
            f"short_axis_{self.unit}": self.short_axis,
            f"mean_diameter_{self.unit}": self.mean_diameter,
            "density_rank": self.density_rank,
            "birads5_density": self.density,
            "birads5_shape": self.shape,
            "birads5_margin": self.margin,
        }
        if position := self.position:
            distance = position.distance if self.unit == "mm" else position.distance_in_pixels
            row[f"nipple_distance_{self.unit}"] = distance
            row |= {"estimated_quadrant": position.half, "estimated_depth": position.depth}
        return {name: cell for name, cell in row.items() if _is_known(cell)}

    def __str__(self) -> str:
        return in_words(self.row() | {"side": self.side})


def _is_known(cell: float | str) -> bool:
    return cell != "" if isinstance(cell, str) else not math.isnan(cell)


def describe(
    image: Mammogram | None,
    mass: Mass,
    spacing: Spacing | None,
    words: Mapping[str, Mapping[str, float]],
) -> Description:
    """`words` are `Finding.words`, which are empty for a mass without a diagnosis."""
    subject = subject_of(image, mass, spacing)
    try:
        long_axis, short_axis = axes(subject)
    except Undefined:
        long_axis = short_axis = math.nan
    rank = density_rank(image, mass) if image else math.nan
    return Description(
        "mm" if subject.is_calibrated else "px",
        long_axis,
        short_axis,
        2 * math.sqrt(mass.area * math.prod(subject.pixel) / math.pi),
        image.tags.side if image else "",
        position_of(image, mass) if image else None,
        rank,
        density_word(rank) if words else "",
        *lexicon_words(words, short_axis / long_axis),
    )
