"""A run's exams and lesions in brief, for the terminal and for the pages alike."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mammoshape.cohort.gathering import PROPOSED_LINK
from mammoshape.description.wording import in_words
from mammoshape.exam.lesions import joined_views
from mammoshape.exam.view import Exam, Marked, marks_in
from mammoshape.finding import chance_in
from mammoshape.io.tables import Row


@dataclass(frozen=True)
class Verdict:
    """One lesion in one exam. `chance` is its views' joint probability, if it is assessable.

    `words` describe it where it looks largest. `proposed` names an earlier lesion that it may be.
    """

    masses: list[Marked]
    name: str
    prediction: str
    chance: float | None
    words: str
    label: str
    proposed: str
    since: str
    change: str


def verdicts(exam: Exam, rows: Mapping[str, Row]) -> list[Verdict]:
    """The likeliest cancer first. `rows` are the results by mark id."""
    marks = marks_in(exam.views)
    groups = joined_views(marks) + [[i] for i, (_, mark) in enumerate(marks) if not mark.lesion]
    found = [_verdict([marks[position] for position in group], rows) for group in groups]
    return sorted(found, key=lambda each: math.inf if each.chance is None else -each.chance)


def _verdict(masses: list[Marked], rows: Mapping[str, Row]) -> Verdict:
    own = [rows[mark.id] for _, mark in masses]
    largest = max(own, key=_long_axis)
    prediction, chance = str(largest.get("prediction", "")), None
    if known := [(row, p) for row in own if (p := chance_in(row)) is not None]:
        first, chance = known[0]
        prediction = str(first["prediction"])
        if len(known) > 1 and "threshold" in first:
            prediction = "malignant" if chance >= float(first["threshold"]) else "benign"
    view, mark = masses[0]
    return Verdict(
        masses,
        name=mark.lesion or mark.id,
        prediction=prediction,
        chance=chance,
        words=in_words(largest | {"side": view.side}),
        label=" and ".join(sorted({mark.best_label for _, mark in masses} - {""})),
        proposed=str(largest.get(PROPOSED_LINK, "")),
        since=str(largest.get("earlier_date", "")),
        change=str(largest.get("size_change", "")),
    )


def _long_axis(row: Row) -> float:
    cell = row.get("long_axis_mm", row.get("long_axis_px"))
    return cell if isinstance(cell, float) else 0


def by_score(exams: Sequence[Exam], scores: Mapping[str, float]) -> list[tuple[Exam, float | None]]:
    """Each exam with the highest of its views' `scores`, which are by view id. Highest first.

    One without any score comes before all, since nothing says that it is harmless.
    """
    known = {view_id: score for view_id, score in scores.items() if not math.isnan(score)}
    scored = [
        (exam, max((known[view.id] for view in exam.views if view.id in known), default=None))
        for exam in exams
    ]
    return sorted(scored, key=lambda pair: -math.inf if pair[1] is None else -pair[1])
