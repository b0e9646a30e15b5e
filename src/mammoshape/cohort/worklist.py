"""The Review widget's way through a cohort, one mass at a time."""

import math
from collections.abc import Sequence

from mammoshape.cohort.review import Review
from mammoshape.diagnosis import NOT_ASSESSABLE
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import MarkKey, View, marks_in
from mammoshape.exam.workspace import Workspace
from mammoshape.io.tables import Row

ORDERS = ("manifest order", "highest probability", "most doubtful")


class Worklist:
    """`cases` are the marks in the reader's order, and `rows` their results by mark id."""

    def __init__(self, workspace: Workspace, review: Review, rows: dict[str, Row]) -> None:
        self._workspace, self.review, self.rows = workspace, review, rows
        self.view_ids = {view.id for view in review.views}
        self.cases = [(view.id, mark.id) for view, mark in marks_in(review.views)]
        self.current = self.cases[0]

    def mark(self, key: MarkKey) -> Mark:
        return self._workspace.views[key[0]].mark(key[1])

    def sort(self, order: str) -> None:
        """The order then stays, so that a correction cannot move a case past the reader."""
        model = self._workspace.pipeline.model
        threshold = model.card.threshold if model else 0.5

        def rank(key: MarkKey) -> tuple[float, ...]:
            row, position = self.rows.get(key[1], {}), self.mark(key).position
            is_assessable = row.get("prediction") != NOT_ASSESSABLE
            p = float(row.get("p_malignant", -1)) if is_assessable else -1
            place = math.inf if position is None else position
            if order == "most doubtful":
                return not (row.get("warning") or row.get("error")), abs(p - threshold), place
            return (-p, place) if order == "highest probability" else (place,)

        self.cases.sort(key=rank)

    def first_undecided(self) -> MarkKey:
        return next((key for key in self.cases if not self.mark(key).decision), self.cases[0])

    def neighbour(self, by: int) -> MarkKey | None:
        place = self.cases.index(self.current) + by
        return self.cases[place] if 0 <= place < len(self.cases) else None

    def next_view(self) -> str | None:
        ahead = self.cases[self.cases.index(self.current) :]
        return next((view_id for view_id, _ in ahead if view_id != ahead[0][0]), None)

    def note_edits(self, edited: Sequence[View]) -> None:
        """A mass that the reader adds is a case of its own, next after the current one."""
        keys = [(view.id, mark.id) for view in edited for mark in view.marks]
        place, ids = self.cases.index(self.current), {view.id for view in edited}
        self.cases[place + 1 : place + 1] = [key for key in keys if key not in self.cases]
        self.cases = [key for key in self.cases if key[0] not in ids or key in keys]
        if self.current not in self.cases:
            on_view = (key for key in self.cases if key[0] == self.current[0])
            self.current = next(on_view, self.cases[min(place, len(self.cases) - 1)])

    def note_result(self) -> None:
        """Update the current case's row, if the reader's edits have changed its diagnosis."""
        view, mark = self._workspace.views[self.current[0]], self.mark(self.current)
        if finding := self._workspace.finding(view, mark):
            now, was = finding.row(), self.rows.get(mark.id, {})
            if any(now[name] != was.get(name) for name in ("p_malignant", "prediction")):
                self.rows = self.rows | {mark.id: was | now}

    def changed_case(self, before: View) -> MarkKey:
        """The case in which an undo or a redo made its change."""
        marks = self._workspace.views[before.id].marks
        keys = [(before.id, mark.id) for mark in marks if mark not in before.marks]
        keys = keys or [(before.id, mark.id) for mark in marks]
        return self.current if self.current in keys else keys[0]

    def __str__(self) -> str:
        mark = self.mark(self.current)
        done = sum(bool(self.mark(key).decision) for key in self.cases)
        call = f"; your call: {mark.reader_label}" if mark.reader_label else ""
        return (
            f"{self.cases.index(self.current) + 1} of {len(self.cases)} ({done} reviewed): "
            f"{mark.id}\n{mark.decision or 'not reviewed'}; label: {mark.label or 'none'}{call}"
        )
