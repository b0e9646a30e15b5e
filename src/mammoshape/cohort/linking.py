"""Confirming that a lesion of a results folder is one of an earlier exam."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from mammoshape.checks import as_path
from mammoshape.cohort.finished import read_run
from mammoshape.cohort.gathering import PROPOSED_LINK, lesion_names
from mammoshape.cohort.layout import MARKS_FILE, RESULTS_FILE, WORKBOOK, results_folder
from mammoshape.errors import InputError, writing
from mammoshape.exam.lesions import lesions
from mammoshape.exam.priors import GROWTH, diameter_in, growth
from mammoshape.exam.saved import SavedView
from mammoshape.exam.view import Marked, marks_in
from mammoshape.io.files import write_atomically
from mammoshape.io.tables import Row, column_key, read_table, table_bytes


class LinkEditor:
    """Confirms and undoes links in a results folder. Nothing is written until `save`.

    A lesion is given by its name, or by the id of one of its masses.
    """

    def __init__(self, path: Path) -> None:
        if (folder := results_folder(path)) is None:
            raise InputError(f"{path} is no results folder.")
        self.folder, self._run = folder, read_run(folder)
        self._marks = marks_in(self._run.views)
        self._rows = [self._run.rows[mark.id] for _, mark in self._marks]
        self._changed: set[int] = set()
        self._by_id = {mark.id: position for position, (_, mark) in enumerate(self._marks)}
        self._by_name: defaultdict[str, set[int]] = defaultdict(set)
        self._by_patient: defaultdict[str, list[int]] = defaultdict(list)
        for position, (view, mark) in enumerate(self._marks):
            self._by_name[mark.lesion.casefold()].add(position)
            self._by_patient[view.person].append(position)

    def proposed(self) -> list[tuple[Marked, str]]:
        """A mass of each lesion that waits for a decision, and the earlier lesion's name."""
        waiting = {
            mark.lesion: ((view, mark), str(row[PROPOSED_LINK]))
            for (view, mark), row in zip(self._marks, self._rows, strict=True)
            if row.get(PROPOSED_LINK)
        }
        return list(waiting.values())

    def mass_of(self, lesion: str) -> str:
        """The id of one of its masses."""
        return self._marks[self._lesion(lesion)[0]][1].id

    def confirm(self, lesion: str, earlier: str | None = None) -> None:
        """The lesion takes the name of the `earlier` one, by default the one that was proposed."""
        later = self._lesion(lesion)
        proposals = (str(self._rows[position].get(PROPOSED_LINK, "")) for position in later)
        earlier = earlier or next(filter(None, proposals), None)
        if not earlier:
            raise InputError(f"No link is proposed for '{lesion}'. Name the earlier lesion.")
        before = self._lesion(earlier)
        views = [self._marks[position][0] for position in (*later, *before)]
        now, then = ({self._marks[position][0].date for position in own} for own in (later, before))
        if len({view.person for view in views}) > 1 or not views[0].person:
            raise InputError(f"'{lesion}' and '{earlier}' are not known to be of one patient.")
        if len({view.side for view in views} - {""}) > 1:
            raise InputError(f"'{lesion}' and '{earlier}' lie in two breasts.")
        if now & then or None in now | then:
            raise InputError(f"'{lesion}' and '{earlier}' must be of exams with different dates.")
        old, mark = self._marks[later[0]][1].lesion, self._marks[before[0]][1]
        name = mark.lesion or self._free_name(before[0])
        self._rename([*later, *before], name)
        for position in self._by_patient[views[0].person]:  # a later exam may propose the old name
            if old and self._rows[position].get(PROPOSED_LINK) == old:
                self._rows[position][PROPOSED_LINK] = name
                self._changed.add(position)
        first = min(filter(None, now | then))
        for position in (*later, *before):
            if self._marks[position][0].date != first:
                self._rows[position].pop(PROPOSED_LINK, None)

    def undo(self, lesion: str) -> None:
        """Part the lesion's latest exam from the others. The link is proposed again."""
        positions = self._lesion(lesion)
        dates = {date for position in positions if (date := self._marks[position][0].date)}
        if len(dates) < 2:
            raise InputError(f"'{lesion}' is not linked to an earlier exam.")
        latest = [position for position in positions if self._marks[position][0].date == max(dates)]
        for position in latest:
            self._rows[position][PROPOSED_LINK] = self._marks[position][1].lesion
        self._rename(latest, self._free_name(latest[0]))
        self._changed.update(positions)

    def save(self) -> list[Row]:
        """Returns the rows that changed."""
        changes = growth(self._marks, list(map(diameter_in, self._rows)))
        for position in self._changed:
            kept = {name: cell for name, cell in self._rows[position].items() if name not in GROWTH}
            self._rows[position] = kept | changes.get(position, {})
        with writing(self.folder):
            self._write_marks()
            self._write_tables()
        return [self._rows[position] for position in sorted(self._changed)]

    def _lesion(self, name: str) -> list[int]:
        if len(named := self._named(name)) > 1:
            raise InputError(f"Several lesions are named '{name}'. Give the id of a mass.")
        if named:
            return named[0]
        if (position := self._by_id.get(name)) is None:
            raise InputError(f"These results have no lesion or mass '{name}'.")
        groups = self._named(self._marks[position][1].lesion)
        return next((own for own in groups if position in own), [position])

    def _named(self, name: str) -> list[list[int]]:
        positions = sorted(self._by_name[name.casefold()]) if name else []
        groups = lesions([self._marks[position] for position in positions])
        return [[positions[index] for index in group] for group in groups]

    def _free_name(self, position: int) -> str:
        view = self._marks[position][0]
        names = lesion_names(view.patient, view.side)
        return next(name for name in names if not self._by_name[name.casefold()])

    def _rename(self, positions: Sequence[int], name: str) -> None:
        for position in positions:
            view, mark = self._marks[position]
            self._by_name[mark.lesion.casefold()].discard(position)
            self._by_name[name.casefold()].add(position)
            self._marks[position] = view, replace(mark, lesion=name)
            self._rows[position]["lesion"] = name
        self._changed.update(positions)

    def _write_marks(self) -> None:
        path = self.folder / MARKS_FILE
        names = {self._marks[i][1].id: self._marks[i][1].lesion for i in self._changed}
        lines = path.read_bytes().splitlines()
        for number, line in enumerate(lines):
            view = SavedView.model_validate_json(line)
            if view.marks and (mark := view.marks[0]).id in names:
                cells = dict(mark.cells)
                if "image" in cells:  # a manifest's row, whose cells a new run would copy
                    cells["lesion"] = names[mark.id]
                mark = mark.model_copy(update={"lesion": names[mark.id], "cells": cells})
                lines[number] = view.line_with(mark).encode()
        write_atomically(path, b"\n".join([*lines, b""]))

    def _write_tables(self) -> None:
        """Only the cells of a link change, so what the user has added to the table stays."""
        folder, ours = self.folder, ("lesion", PROPOSED_LINK, *GROWTH)
        table = read_table(folder / RESULTS_FILE, {"id"}.issubset, "It is no table of results.")
        columns = {column_key(name): name for name in table.header}
        columns |= {name: name for name in ours if name not in columns}
        changed = {self._marks[position][1].id: self._rows[position] for position in self._changed}
        rows = []
        for cells in table.records():
            row: Row = dict(cells)
            if cells["id"] in changed:
                row |= {name: changed[cells["id"]].get(name, "") for name in ours}
            rows.append({columns[key]: cell for key, cell in row.items()})
        header = list(columns.values())
        write_atomically(folder / RESULTS_FILE, table_bytes(header, rows))
        if WORKBOOK in self._run.record.files:
            from mammoshape.io.spreadsheets import workbook_bytes

            typed = ({columns[key]: cell for key, cell in row.items()} for row in self._rows)
            write_atomically(folder / WORKBOOK, workbook_bytes(header, typed))


def link_lesions(
    results: str | PathLike[str], lesion: str, earlier: str | None = None, *, undo: bool = False
) -> list[Row]:
    """Confirm that a lesion is one of an earlier exam, and get its growth: `mammoshape link`.

    The lesion takes the earlier one's name, and the folder's tables are updated. docs/exams.md
    describes the proposals and the columns on growth.

    Parameters
    ----------
    results
        The path of a results folder.
    lesion
        The later lesion's name, or the id of one of its masses.
    earlier
        The earlier lesion, in the same way. By default the one in the column `proposed_link`.
    undo
        If True, part the lesion's latest exam from the others instead. By default False.

    Returns
    -------
    list of dict
        The rows of `results.csv` that changed, without their empty cells.

    Raises
    ------
    InputError
        If a lesion is not in the results, no link is proposed, or the two are not of one breast on
        different dates. Nothing is written then.

    Examples
    --------
    >>> import mammoshape as ms
    >>> results = ms.analyze_cohort(ms.synthetic_exams("exams"), "results", jobs=0)
    >>> cancer = results.query("date == '2024-03-12' and prediction == 'malignant'").iloc[0]
    >>> latest = ms.link_lesions("results", cancer["lesion"])[-1]
    >>> latest["earlier_date"], latest["size_change"].split()[0]
    ('2023-03-07', 'grew')
    """
    links = LinkEditor(as_path(results))
    if undo:
        links.undo(str(lesion))
    else:
        links.confirm(str(lesion), None if earlier is None else str(earlier))
    return links.save()
