"""The cohort that is open for a review or a reading: locked, saved as it changes, and on show."""

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from psygnal import Signal

from mammoshape.cohort.review import Review
from mammoshape.display.films import Film, film_of
from mammoshape.display.hanging import Pair, ids_on
from mammoshape.exam.assessing import with_outlines_loaded, with_outlines_of
from mammoshape.exam.view import View
from mammoshape.io.locks import Lock
from mammoshape.pipeline import Pipeline
from mammoshape.plugin.binding.room import Room
from mammoshape.plugin.binding.viewer import Binding
from mammoshape.plugin.jobs import Job, Saver, message_of, pause, warn


@dataclass(frozen=True)
class _Loaded:
    """`problems` say by mark id why any has no outline."""

    film: Film
    view: View
    problems: dict[str, str]


class OpenCohort:
    """Only the views on show and the next ones are in memory, whatever the cohort's size.

    `owner` is whoever opened it. `ahead` runs work that prepares for the reader, in order.
    """

    edited = Signal(list)  # these views
    closed = Signal()

    def __init__(self, binding: Binding) -> None:
        self._binding, self._workspace, self.room = binding, binding.workspace, Room(binding)
        self.saver = Saver(lambda why: warn(f"The review could not be saved: {why}"))
        self.ahead = ThreadPoolExecutor(1)
        self.review: Review | None = None
        self.owner: object = None
        self.problems: dict[str, dict[str, str]] = {}  # of the views that have their outlines
        self._views: dict[str, View] = {}
        self._as_opened: dict[str, View] = {}
        self._touched: set[str] = set()  # edited views, which keep their outlines in memory
        self._loading: dict[str, Future[_Loaded]] = {}
        self._lock: Lock | None = None
        self._is_amending = False
        self._workspace.views_changed.connect(self._save)

    def opening(self, folder: Path, load: Callable[[], Any], owner: object) -> Job:
        """`load` gives something with a `review`, which is returned."""
        while self._binding.editor.edit_queue.busy:  # the last cohort's edits are still to be saved
            yield from pause()
        self.close()
        lock = Lock(folder / ".lock", f"Another window is reviewing this cohort, in {folder}.")
        try:
            opened = yield load
        except BaseException:
            lock.release()
            raise
        self.close()  # another widget may have opened one meanwhile
        self.review = review = opened.review
        self._lock, self.owner, self._views = lock, owner, {view.id: view for view in review.views}
        self._as_opened = dict(self._views)
        if review.reader and review.reader.is_blind:
            self._workspace.blind |= self._views.keys()
        self._workspace.open(review.views)
        self.saver.save(functools.partial(review.save, review.views))  # with the cohort's fixes
        return opened

    def leave(self, owner: object) -> None:
        """Once its widget is closed, another window may take the cohort."""

        def close_if_still_its() -> None:
            if self.owner is owner:
                self.close()

        self._binding.editor.edit_queue.soon(close_if_still_its, warn)

    def close(self) -> None:
        if self._lock:
            self.room.clear()
            self.room.forget_layers_aside()
            self.saver.wait()
            self._lock.release()
            self.prepare([])
            views, self._views, self._as_opened = self._views, {}, {}
            self._touched, self.problems = set(), {}
            self.review = self.owner = self._lock = None
            self.closed.emit()
            self._workspace.close(views)

    def prepare(self, view_ids: Sequence[str]) -> None:
        """Start to load these views, in this order, and let go of all others."""
        for view_id in self._loading.keys() - set(view_ids):
            self._loading.pop(view_id).cancel()
        for view_id in view_ids:
            if view_id not in self._loading:
                about = self._views[view_id], self._workspace.pipeline
                self._loading[view_id] = self.ahead.submit(_load, *about)

    def showing(self, page: Sequence[Pair], current: str, is_wanted: Callable[[], bool]) -> Job:
        """Hang the views that can be read. Returns why any cannot, by its id."""
        self.prepare(ids_on(page))
        films, failures, review = {}, {}, self.review
        for view_id, future in list(self._loading.items()):
            if not future.done():
                yield functools.partial(wait, [future])
            if review is not self.review or not is_wanted():
                return {}
            try:
                films[view_id] = self._take(view_id, future.result())
            except Exception as error:
                failures[view_id] = message_of(error)
                del self._loading[view_id]  # so that it is tried again
        before = set(self.room.films)
        readable = [tuple(view_id for view_id in pair if view_id in films) for pair in page]
        if page := [pair for pair in readable if pair]:
            yield from self.room.hanging(page, films, current if current in films else page[0][0])
        else:
            self.room.clear()  # the last patient's image must not stand under this name
        self._unload(before - films.keys())
        return failures

    def _take(self, view_id: str, loaded: _Loaded) -> Film:
        if view_id not in self.problems:
            self._amend(view_id, functools.partial(with_outlines_of, loaded.view))
            self.problems[view_id] = loaded.problems
        return loaded.film

    def _unload(self, view_ids: set[str]) -> None:
        self._workspace.withdraw_all(view_ids)
        for view_id in self.problems.keys() - self._touched - self.room.films.keys():
            self._amend(view_id, lambda view: self._as_opened[view.id])
            del self.problems[view_id]

    def _amend(self, view_id: str, change: Callable[[View], View]) -> None:
        self._is_amending = True
        try:
            self._workspace.amend(view_id, change)
        finally:
            self._is_amending = False
        self._views[view_id] = self._workspace.views[view_id]

    def _save(self, view_ids: list[str]) -> None:
        now = self._workspace.views
        edited = [now[i] for i in view_ids if i in self._views and now[i] is not self._views[i]]
        if self.review and edited and not self._is_amending:
            for view in edited:
                self._views[view.id] = view
                self._touched.add(view.id)
            self.saver.save(functools.partial(self.review.save, list(self._views.values())))
            self.edited.emit(edited)


def _load(view: View, pipeline: Pipeline) -> _Loaded:
    film = film_of(view)
    return _Loaded(film, *with_outlines_loaded(view, pipeline))
