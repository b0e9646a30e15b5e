"""A cohort in the reading room, one exam at a time."""

import contextlib
import functools
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future

from psygnal import Signal

from mammoshape.cohort.desks import Desk, SecondOpinions, open_reading
from mammoshape.cohort.exam_list import ExamList
from mammoshape.display.hanging import Pair, ids_on, pages_of
from mammoshape.errors import InputError
from mammoshape.exam.suggestions import FinishedSearch, search
from mammoshape.exam.view import View
from mammoshape.plugin.binding.tile import Tile
from mammoshape.plugin.binding.viewer import Binding
from mammoshape.plugin.jobs import Job, JobQueue, pause
from mammoshape.plugin.keeping.open_cohort import OpenCohort

_UNREADABLE = "An image of this exam cannot be read."


class ExamBrowser:
    """An exam of more than four views has several pages. `earlier` is the view that hangs beside
    today's, if the reader is comparing."""

    changed = Signal()

    def __init__(self, binding: Binding, cohort: OpenCohort) -> None:
        self._binding, self._workspace, self._editor = binding, binding.workspace, binding.editor
        self._cohort, self.room, self.searches = cohort, cohort.room, JobQueue()
        self.exams: ExamList | None = None
        self.desk: Desk | None = None
        self.others, self.page, self.earlier = SecondOpinions(), 0, ""
        self._wanted: object = None
        self._searching: dict[str, Future[FinishedSearch]] = {}
        cohort.closed.connect(self._forget)
        binding.editor.history_moved.connect(self._follow_undo)

    @property
    def is_loading(self) -> bool:
        return self._wanted is not None

    @property
    def tiles(self) -> list[Tile]:
        return self.room.tiles if self.exams else []

    @property
    def tile(self) -> Tile | None:
        return self.room.tile if self.exams else None

    def opening(self, desk: Desk, blind: bool | None) -> Job:
        """Returns what the reader should know."""
        load = functools.partial(open_reading, desk, blind)
        opened = yield from self._cohort.opening(desk.folder, load, self)
        review = opened.review
        self.exams = exams = ExamList(self._workspace, review.views, review.reader)
        if not exams.exams:
            self._cohort.close()
            raise InputError(f"{desk.cohort} has no images.")
        self.desk, self.others = desk, opened.others
        place = exams.next_unread(0) or 0
        self.go_to(place, self.first_unread_page(place))
        return opened.notes

    def pages(self, place: int) -> list[list[Pair]]:
        assert self.exams is not None
        return pages_of(self.exams.exams[place].views)

    def first_unread_page(self, place: int) -> int:
        assert self.exams is not None
        unread = {view.id for view in self.exams.views(place) if not view.is_read}
        return self._first_page_with(place, unread - self.exams.unreadable)

    def _first_page_with(self, place: int, view_ids: set[str]) -> int:
        for number, page in enumerate(self.pages(place)):
            if view_ids.intersection(ids_on(page)):
                return number
        return 0

    def go_to(self, place: int, page: int = 0, view_id: str = "") -> None:
        assert self.exams is not None
        self.exams.current, self.page, self.earlier = place, page, ""
        self._show(self.pages(place)[page], view_id)

    def following(self, by: int) -> tuple[int, int] | None:
        """The next or the previous page, as its exam and its number there."""
        assert self.exams is not None
        place = self.exams.current
        if 0 <= self.page + by < len(self.pages(place)):
            return place, self.page + by
        return (place + by, 0) if 0 <= place + by < len(self.exams.exams) else None

    def compare(self) -> None:
        """Hang the current view beside an earlier one, then an older one, then the exam again."""
        assert self.exams is not None
        assert self.tile is not None
        today = self.tiles[-1].view if self.earlier else self.tile.view
        if not (priors := [view.id for view in self.exams.priors_of(today)]):
            raise InputError("This view has no earlier one.")
        following = priors.index(self.earlier) + 1 if self.earlier else 0
        if following < len(priors):
            self.earlier = priors[following]
            self._show([(self.earlier, today.id)], today.id)
        else:
            self.go_to(self.exams.current, self.page, today.id)

    def _show(self, page: Sequence[Pair], current: str) -> None:
        self._wanted = wanted = object()
        self._say("")
        self._editor.edit_queue.submit(self._showing(page, current, wanted), self._say)
        self.changed.emit()

    def _showing(self, page: Sequence[Pair], current: str, wanted: object) -> Job:
        def is_wanted() -> bool:
            return self._wanted is wanted

        if not is_wanted():  # the reader has paged on
            return
        try:
            ids = ids_on(page)
            self._drop_searches(keep=ids)
            marked = (view_id for view_id in ids if self._workspace.views[view_id].masses)
            current = current or next(marked, ids[0])
            failures = yield from self._cohort.showing(page, current, is_wanted)
            if is_wanted() and (tile := self.tile):
                yield from tile.getting_layers()
                masses = tile.masses().layer
                self._binding.scene.viewer.layers.selection.active = masses
                masses.mode = "pan_zoom"
            if is_wanted() and (exams := self.exams):
                exams.unreadable |= failures.keys()
                problems = [x for i in self.room.films for x in self._cohort.problems[i].values()]
                problems += failures.values()
                # A file's name may give the pathology away.
                self._say(
                    _UNREADABLE if problems and exams.reader.is_blind else "\n".join(problems)
                )
                self._editor.edit_queue.submit(self._looking_ahead(), self._say)
        finally:
            if is_wanted():
                self._wanted = None
            self.changed.emit()

    def _looking_ahead(self) -> Job:
        """Search this page, and load and search the next, once this one has been drawn."""
        yield from pause()
        if self.exams is None or self.is_loading:
            return
        shown, following = list(self.room.films), self.following(1)
        ahead = ids_on(self.pages(following[0])[following[1]]) if following else []
        self._search(shown)
        self._cohort.prepare([*shown, *ahead])
        self._search(ahead)

    def _search(self, view_ids: Sequence[str]) -> None:
        """Not where the cohort lists the masses, or the reader has finished."""
        for view_id in view_ids:
            view = self._workspace.views[view_id]
            is_settled = view.is_read or any(mark.is_listed for mark in view.marks)
            is_known = view.id in self._searching or self._editor.suggestions.has_searched(view.id)
            if not (is_settled or is_known or view.id in self._workspace.blind):
                self._searching[view.id] = future = self._cohort.ahead.submit(search, view)
                self.searches.submit(self._storing(view.id, future), self._say)

    def _storing(self, view_id: str, future: Future[FinishedSearch]) -> Job:
        with contextlib.suppress(CancelledError, InputError):  # showing the view says what is wrong
            found = yield future.result
            if view_id in self._workspace.views and not self._workspace.views[view_id].is_read:
                self._editor.suggestions.store(found)
        if self._searching.get(view_id) is future:
            del self._searching[view_id]

    def _drop_searches(self, keep: Sequence[str] = ()) -> None:
        for view_id in self._searching.keys() - set(keep):
            self._searching.pop(view_id).cancel()

    def _say(self, text: str) -> None:
        self._editor.message.emit(text)

    def _forget(self) -> None:
        self._drop_searches()
        self.exams = self.desk = self._wanted = None
        self.others, self.earlier = SecondOpinions(), ""
        self.changed.emit()

    def _follow_undo(self, before: View) -> None:
        if self.exams and before.id in self.exams.places and before.id not in self.room.films:
            place = self.exams.places[before.id]
            self.go_to(place, self._first_page_with(place, {before.id}), before.id)
