"""What the card says of the selected mass."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from mammoshape.description import Description
from mammoshape.diagnosis import NOT_ASSESSABLE
from mammoshape.exam.lesions import partners
from mammoshape.exam.mark import Mark
from mammoshape.exam.priors import growth
from mammoshape.exam.view import Marked, View
from mammoshape.export.style import chance
from mammoshape.io.tables import Row

_LONGEST_LINE = 100


@dataclass(frozen=True)
class CardText:
    """`chances` are the mass's own probability, and then that of its lesion if there is one."""

    headline: str
    prediction: str = ""
    chances: tuple[float, ...] = ()
    threshold: float = math.nan
    lines: tuple[str, ...] = ()
    doubts: str = ""


def card_text(
    selected: Marked,
    row: Row,
    description: Description | None,
    related: Sequence[View],
    is_blind: bool,
) -> CardText:
    """`related` are the views that may show the same lesion, its own among them."""
    view, mark = selected
    prediction = str(row.get("prediction", ""))
    name = f"Mass {mark.number}, {view.title}" if view.title else f"Mass {mark.number}"
    state = "rejected" if mark.decision == "rejected" else prediction
    chances: tuple[float, ...] = ()
    if prediction not in ("", NOT_ASSESSABLE):
        chances = tuple(
            float(row[column]) for column in ("p_malignant", "p_lesion") if column in row
        )
    pathology = "" if is_blind else mark.label
    own = mark.opinion.in_words(mark.reader_label)
    said = {"Pathology": pathology, "You": textwrap.shorten(own, _LONGEST_LINE, placeholder="...")}
    lines = (
        str(description) if description else _size(row),
        f"With its other view: {chance(chances[1])}" if len(chances) > 1 else "",
        _growth(selected, related),
        ". ".join(f"{who}: {label}" for who, label in said.items() if label),
    )
    return CardText(
        f"{name}: {state}" if state else name,
        prediction,
        chances,
        float(row.get("threshold", math.nan)),
        tuple(filter(None, lines)),
        str(row.get("error") or row.get("warning", "")),
    )


def _size(row: Row) -> str:
    for unit in ("mm", "px"):
        if (diameter := row.get(f"max_diameter_{unit}")) is not None:
            return f"{diameter:.0f} {unit} across"
    return ""


def _growth(selected: Marked, related: Sequence[View]) -> str:
    lesion = [selected, *partners(related, (selected[0].id, selected[1].id))]
    change = growth(lesion, [_diameter(*each) for each in lesion]).get(0)
    return f"Since {change['earlier_date']}: {change['size_change']}" if change else ""


def _diameter(view: View, mark: Mark) -> float:
    mass = mark.stored() if mark.stored else mark.mass
    if not (mass and view.spacing):
        return math.nan
    return 2 * math.sqrt(mass.area * math.prod(view.spacing) / math.pi)
