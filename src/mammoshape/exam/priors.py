"""A lesion over the years: which earlier one it may be, and how its size has changed."""

import datetime
import itertools
import math
import statistics
from collections.abc import Mapping, Sequence

import numpy as np

from mammoshape.exam.lesions import lesions
from mammoshape.exam.pairing import matches
from mammoshape.exam.sightings import Sighting
from mammoshape.exam.view import Marked
from mammoshape.io.tables import Row

GROWTH = ("earlier_date", "size_change_mm", "doubling_days", "size_change")
# The standard deviation of log(size ratio). `training/exam_weights.py` measures it between the
# two views of one lesion, each of which has its own compression and its own outline.
SIZE_ERROR = 0.16
_NEAR_MM, _LEAD_MM = 20, 5
_MOST_CHANGE = 4  # in diameter


def likely_links(
    later: Sequence[Mapping[str, Sighting]], earlier: Sequence[Mapping[str, Sighting]]
) -> list[tuple[int, int]]:
    """Which later lesion may be which earlier one, as positions in the two lists.

    Each lesion is given as its sightings, by the title of their view.
    """
    apart = np.array([[_apart(now, before) for before in earlier] for now in later])
    return matches(-apart, -_NEAR_MM, _LEAD_MM)


def _apart(now: Mapping[str, Sighting], before: Mapping[str, Sighting]) -> float:
    """How far apart two lesions lie, in mm, as the mean over the views that both have.

    The earlier breast is stretched to today's length, and a large mass gets half its radius as
    slack. NaN says that they share no view, or differ too much in size.
    """
    distances = []
    for title in now.keys() & before.keys():
        one, other = now[title], before[title]
        if not 1 / _MOST_CHANGE < one.size / other.size < _MOST_CHANGE:
            return math.nan
        stretch = one.length / other.length
        way = math.hypot(one.behind - stretch * other.behind, one.above - stretch * other.above)
        distances.append(way - max(one.size, other.size) / 4)
    return statistics.fmean(distances) if distances else math.nan


def diameter_in(row: Mapping[str, float | str]) -> float:
    """Outlines agree better on their area than on their axes, which one spicule changes."""
    cell = row.get("mean_diameter_mm", math.nan)
    return math.nan if isinstance(cell, str) else cell  # text in old results is the user's own


def growth(marks: Sequence[Marked], diameters: Sequence[float]) -> dict[int, Row]:
    """By position, the `GROWTH` of each mark since the last exam that showed its lesion."""
    rows: dict[int, Row] = {}
    for positions in lesions(marks):
        by_date: dict[datetime.date, list[int]] = {}
        for position in positions:
            if date := marks[position][0].date:
                by_date.setdefault(date, []).append(position)
        for then, now in itertools.pairwise(sorted(by_date)):
            before, after = (
                {marks[i][0].title: diameters[i] for i in by_date[date] if diameters[i] > 0}
                for date in (then, now)
            )
            change = _change(before, after, (now - then).days)
            rows |= {position: {"earlier_date": str(then), **change} for position in by_date[now]}
    return rows


def _change(before: Mapping[str, float], after: Mapping[str, float], days: int) -> Row:
    """From the diameters by view title. Only views that both exams have count, if there are any."""
    if not (before and after):
        return {"size_change": "not compared: a size in millimetres is missing"}
    shared = before.keys() & after.keys()
    old, new = (
        statistics.geometric_mean(sizes[title] for title in sorted(shared or sizes))
        for sizes in (before, after)
    )
    change = math.log(new / old)
    limit = 1.96 * SIZE_ERROR / math.sqrt(max(len(shared), 1))
    row: Row = {"size_change_mm": new - old}
    sizes = f"from a mean diameter of {old:.1f} to {new:.1f} mm in {days} days"
    if abs(change) <= limit:
        return row | {"size_change": f"within measurement error: {sizes}"}
    if change < 0:
        return row | {"size_change": f"shrank {sizes}"}
    doubling = days * math.log(2) / (3 * change)  # of a sphere's volume
    words = f"grew {sizes}, a volume doubling time of {doubling:.0f} days"
    return row | {"doubling_days": doubling, "size_change": words}
