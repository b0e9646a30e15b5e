"""What `analyze` prints first."""

from collections.abc import Iterable
from dataclasses import replace

from mammoshape.cohort.results_table import ResultsTable
from mammoshape.cohort.verdicts import Verdict, by_score, verdicts
from mammoshape.detection import NOTHING_FOUND
from mammoshape.exam.view import Exam, exams_of, views_of
from mammoshape.export.style import chance, counted
from mammoshape.io.tables import Row

_MOST_EXAMS = 5


def of_searches(table: ResultsTable) -> list[str]:
    """The exams with the highest scores."""
    exams = exams_of(view for view, _ in table.images)
    scores = {view.id: float(row["score"]) for view, row in table.images}
    unread = {view.id for view, row in table.images if "error" in row}
    ranked = by_score([e for e in exams if not unread.issuperset(v.id for v in e.views)], scores)
    lines, shown = [], ranked[:_MOST_EXAMS]
    wanted = {view.id for exam, _ in shown for view in exam.views}
    marks = [(view, mark) for view, mark in table.marks if view.id in wanted]
    rows = _rows(table, (mark.id for _, mark in marks))
    for exam, score in shown:
        views = [replace(v, marks=tuple(m for on, m in marks if on.id == v.id)) for v in exam.views]
        whose = exam.patient if views[0].person else views[0].name
        title = ", ".join(filter(None, (whose, str(exam.date or ""))))
        lines.append(f"{title}: not scored" if score is None else f"{title}: score {score:.2f}")
        found = verdicts(replace(exam, views=tuple(views)), rows)
        said = [line for each in found for line in _lines(each, rows)]
        lines += [f"  {line}" for line in said or ["No mass marked."]]
    if len(ranked) > len(shown):
        lines.append(f"And {counted(len(ranked) - len(shown), 'exam')} with lower scores.")
    if shown and not table.marks:
        lines.append(NOTHING_FOUND)
    return lines


def of_given_masses(table: ResultsTable) -> list[str]:
    """For the few masses of one image."""
    rows = _rows(table, (mark.id for _, mark in table.marks))
    views = [view.read() for view in views_of(table.marks)]
    found = verdicts(Exam("", None, tuple(views)), rows)
    return [line for each in found if "error" not in rows[each.name] for line in _lines(each, rows)]


def _rows(table: ResultsTable, ids: Iterable[str]) -> dict[str, Row]:
    """Without their empty cells, as a results folder is read."""
    wanted = set(ids)
    return {
        mark.id: {name: cell for name, cell in table.row(position).items() if cell != ""}
        for position, (_, mark) in enumerate(table.marks)
        if mark.id in wanted
    }


def _lines(verdict: Verdict, rows: dict[str, Row]) -> list[str]:
    head, own = verdict.name, [(view, rows[mark.id]) for view, mark in verdict.masses]
    if verdict.chance is not None:
        head += f": predicted {verdict.prediction}, {chance(verdict.chance)}"
        head += f", threshold {float(own[0][1]['threshold']):.2f}"
    elif verdict.prediction:
        head += f": {verdict.prediction}"
    seen = [
        f"{v.title} p_mass {float(row['p_mass']):.2f}".strip() for v, row in own if "p_mass" in row
    ]
    details = [
        verdict.words,
        ", ".join(seen),
        verdict.change and f"Since {verdict.since}: {verdict.change}.",
        verdict.proposed and f"It may be {verdict.proposed} of an earlier exam.",
        *dict.fromkeys(str(row.get("warning", "")) for _, row in own),
    ]
    return [head, *(f"  {line}" for line in details if line)]
