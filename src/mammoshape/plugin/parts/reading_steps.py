"""A reader's steps through an exam. Each waits for the edits before it, so keys can be quick."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from napari.layers import Labels, Points, Shapes
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication

from mammoshape.cohort.exam_list import ExamList
from mammoshape.display.hanging import ids_on
from mammoshape.errors import InputError
from mammoshape.exam import edits, lesions
from mammoshape.exam.opinions import pooled
from mammoshape.exam.proposals import proposed_partner
from mammoshape.exam.sightings import marked_sighting
from mammoshape.exam.suggestions import dismissed
from mammoshape.exam.view import Marked, MarkKey, View
from mammoshape.plugin.binding.marks_layer import SELECT_A_MASS
from mammoshape.plugin.binding.tile import Tile
from mammoshape.plugin.parts.controls import count
from mammoshape.plugin.parts.finder import NO_SUGGESTION, Finder
from mammoshape.plugin.parts.panel import Panel

OPEN = "Open a folder of exams, a manifest or a run's results."


class ReadingSteps:
    def __init__(self, panel: Panel, finder: Finder, selected: Callable[[], Marked | None]) -> None:
        self._panel, self._finder, self._selected = panel, finder, selected
        self._exam_browser, self._binding = panel.session.exam_browser, panel.binding
        self._workspace, self._suggestions = panel.workspace, panel.editor.suggestions

    def in_turn(self, step: Callable[..., object], *arguments: object) -> Callable[[], None]:
        """The step as an action, which is refused unless its exam is on show."""

        def act() -> None:
            self._check_on_show()
            _check_the_mouse()
            pressed_on = self._exam_browser.room.films

            def checked_step() -> None:
                self._check_on_show(pressed_on)
                step(*arguments)

            self._panel.say("")
            self._panel.editor.edit_queue.in_turn(checked_step, self._panel.say)

        return act

    def turn_page(self, by: int) -> None:
        def turn() -> None:
            if following := self._exam_browser.following(by):
                self._exam_browser.go_to(*following)
            else:
                self._panel.say(f"This is the {'last' if by > 0 else 'first'} exam.")

        self._exams()
        _check_the_mouse()
        if self._exam_browser.is_loading:  # the reader is paging through
            turn()
        else:
            self._panel.editor.edit_queue.in_turn(turn, self._panel.say)

    def done(self) -> None:
        exams = self._exams()
        if self._exam_browser.is_loading or self._page():
            self.in_turn(self._finish)()
        elif exams.is_read(exams.current):  # none of its images can be read
            self._go_on("")
        else:
            self.turn_page(1)

    def undo(self) -> None:
        self._history().undo()

    def redo(self) -> None:
        self._history().redo()

    def _history(self) -> Any:
        """A labels layer that the user has added keeps a history of its own."""
        active = self._panel.scene.active
        return active if isinstance(active, Labels) else self._panel.editor

    def delete(self) -> None:
        """What the user sees selected: shapes or points, or else the mass."""
        active = self._panel.scene.active
        if isinstance(active, Shapes | Points) and active.selected_data and active.editable:
            active.remove_selected()
        else:
            self.in_turn(self.remove)()

    def _check_on_show(self, films: object = None) -> None:
        exam_browser, tile = self._exam_browser, self._exam_browser.tile
        self._exams()
        has_turned = exam_browser.is_loading or (films and films is not exam_browser.room.films)
        if has_turned or not (tile and tile.anchor.visible):
            raise InputError("That exam was not on show, so nothing was changed.")

    def _finish(self) -> None:
        exam_browser, views = self._exam_browser, self._page()
        in_sight = {tile.view_id for tile in exam_browser.tiles if tile.anchor.visible}
        if any(view.id not in in_sight and not view.is_read for view in views):
            exam_browser.go_to(self._exams().current, exam_browser.page, self._tile().view_id)
            again = functools.partial(self._panel.say, "If all these are read, press Done again.")
            self._panel.editor.edit_queue.soon(again, self._panel.say)
            return
        left = sum(len(self._suggestions.shown(view)) for view in views)
        self._workspace.commit(*map(self._as_read, views))
        self._go_on(
            f"Dismissed the {count(left, 'suggestion', 'suggestions')} left." if left else ""
        )

    def none_here(self) -> None:
        view = self._tile().view
        if view.masses:
            raise InputError("This image has a mass. Remove it, or press Done.")
        self._workspace.commit(self._as_read(view))
        unread = [x for x in self._exam_browser.tiles if not x.view.is_read]
        if unread:
            self._show(unread[0])
        elif all(view.is_read for view in self._page()):
            self._go_on("")

    def next_view(self) -> None:
        tiles = self._exam_browser.tiles
        self._show(tiles[(tiles.index(self._tile()) + 1) % len(tiles)])

    def enlarge(self) -> None:
        self._panel.session.contrast_and_zoom.leave_zoom()
        self._exam_browser.room.enlarge(not self._panel.scene.is_enlarged)

    def accept(self) -> None:
        if self._finder.waiting():
            self._finder.accept_chosen()
        elif (selected := self._selected()) and selected[1].is_listed:
            self._workspace.commit(edits.accepted(selected[0], selected[1].id))
            self._panel.say(f"Accepted mass {selected[1].number}.")
        else:
            raise InputError(NO_SUGGESTION)

    def next_suggestion(self) -> None:
        """While a mass is selected, the first press goes to the highlighted suggestion."""
        tiles = self._exam_browser.tiles
        if not (waiting := self._finder.waiting_on(tiles)):
            raise InputError(NO_SUGGESTION)
        chosen = self._suggestions.chosen
        if chosen is None or chosen not in waiting:
            chosen = waiting[0]
        elif self._selected() is None:
            chosen = waiting[(waiting.index(chosen) + 1) % len(waiting)]
        view_id, suggestion = chosen
        tile = next(x for x in tiles if x.view_id == view_id)
        self._show(tile)
        self._binding.select(tile, None)
        self._suggestions.choose(chosen)
        if suggestion.frame is not None:
            self._panel.viewer.dims.set_current_step(0, suggestion.frame)

    def next_mass(self) -> None:
        marks = [(x, mark) for x in self._exam_browser.tiles for mark in x.view.marks if mark.mass]
        if not marks:
            raise InputError("These images have no mass.")
        keys, selected = [(tile.view_id, mark.id) for tile, mark in marks], self._selected()
        place = keys.index((selected[0].id, selected[1].id)) + 1 if selected else 0
        tile, mark = marks[place % len(marks)]
        self._show(tile)
        self._binding.select(tile, mark)

    def remove(self) -> None:
        view, mark = self._the_selected()
        changed = {view.id: view}
        if not mark.is_listed:  # a listed one is only rejected, and stays linked
            unlinked = lesions.linked(self._workspace.views, (view.id, mark.id), None)
            changed |= {each.id: each for each in unlinked}
        changed[view.id] = edits.removed(changed[view.id], mark.id)
        self._workspace.commit(*changed.values())
        self._panel.say(f"{'Rejected' if mark.is_listed else 'Removed'} mass {mark.number}.")

    def proposal(self, selected: Marked) -> MarkKey | None:
        """The mass that is probably the same lesion. That takes results, so not when blind."""
        views, seen = {tile.view_id: tile.view for tile in self._exam_browser.tiles}, {}
        for view in views.values():
            landmarks = self._exam_browser.room.films[view.id].landmarks
            if landmarks is None or view.side != selected[0].side:
                continue
            for mark in view.masses:
                if finding := self._workspace.finding(view, mark):
                    seen[view.id, mark.id] = marked_sighting(finding, landmarks)
        return proposed_partner(views, seen, (selected[0].id, selected[1].id)) if views else None

    def link(self) -> None:
        view, mark = selected = self._the_selected()
        if (other := self.proposal(selected)) is None:
            raise InputError("No link is proposed. Choose the other mass under Same as.")
        views, key = self._workspace.views, (view.id, mark.id)
        self._workspace.commit(*pooled(views, lesions.merged(views, key, other), key))

    def _exams(self) -> ExamList:
        if self._exam_browser.exams is None:
            raise InputError(OPEN)
        return self._exam_browser.exams

    def _tile(self) -> Tile:
        assert self._exam_browser.tile is not None
        return self._exam_browser.tile

    def _the_selected(self) -> Marked:
        if (selected := self._selected()) is None:
            raise InputError(SELECT_A_MASS)
        return selected

    def _page(self) -> list[View]:
        """Today's views of this page that could be shown."""
        exams = self._exams()
        page = self._exam_browser.pages(exams.current)[self._exam_browser.page]
        return [self._workspace.views[x] for x in ids_on(page) if x not in exams.unreadable]

    def _as_read(self, view: View) -> View:
        return replace(dismissed(view, self._suggestions.shown(view)), is_read=True)

    def _show(self, tile: Tile) -> None:
        self._panel.session.pointer.turn_to(tile)
        if self._panel.scene.is_enlarged:
            self._exam_browser.room.fit()

    def _go_on(self, note: str) -> None:
        exams, exam_browser = self._exams(), self._exam_browser
        start = exams.current + 1 if exams.is_read(exams.current) else exams.current
        if (place := exams.next_unread(start)) is None:
            assert exam_browser.desk is not None
            self._panel.say(note, f"All exams are read. The work is in {exam_browser.desk.folder}.")
        else:
            exam_browser.go_to(place, exam_browser.first_unread_page(place))
            self._panel.editor.edit_queue.soon(
                functools.partial(self._panel.add_to_status, note), self._panel.say
            )


def _check_the_mouse() -> None:
    """A stroke or a box is an edit only once it ends."""
    if QApplication.mouseButtons() & Qt.MouseButton.LeftButton:
        raise InputError("Let go of the mouse button first.")
