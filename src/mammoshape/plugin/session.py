"""All that the plugin holds for one viewer. Every widget of that viewer shares it."""

import inspect
import weakref
from concurrent.futures import Future

from napari.components import ViewerModel
from psygnal import Signal

from mammoshape.learning.similar import Library
from mammoshape.plugin.binding.details_cache import DetailsCache
from mammoshape.plugin.binding.viewer import Binding
from mammoshape.plugin.canvas.aids import Aids
from mammoshape.plugin.canvas.contrast_and_zoom import ContrastAndZoom
from mammoshape.plugin.canvas.glass import Glass, window_of
from mammoshape.plugin.canvas.pointer import Pointer
from mammoshape.plugin.jobs import Job, JobQueue, single_shot, warn
from mammoshape.plugin.keeping.case_browser import CaseBrowser
from mammoshape.plugin.keeping.exam_browser import ExamBrowser
from mammoshape.plugin.keeping.open_cohort import OpenCohort
from mammoshape.plugin.keeping.study_keeper import StudyKeeper
from mammoshape.plugin.warming import warm_up

_SESSIONS: dict[int, Session] = {}


class Session:
    changed = Signal()  # once after any number of changes, and never within one of napari's events
    tool_chosen = Signal()  # every other tool lets go of the mouse

    def __init__(self, viewer: ViewerModel) -> None:
        self.binding = binding = Binding(viewer)
        self.study_keeper, self.cohort = StudyKeeper(binding), OpenCohort(binding)
        self.case_browser = CaseBrowser(binding, self.cohort)
        self.exam_browser = ExamBrowser(binding, self.cohort)
        self.details, self.library = DetailsCache(binding.workspace), Library()
        self.aids = Aids(binding, self.details, self.exam_browser)
        self.contrast_and_zoom, self.pointer = (
            ContrastAndZoom(binding, self.cohort.room, self.aids),
            Pointer(binding),
        )
        self.queues = (
            binding.editor.edit_queue,
            binding.editor.result_queue,
            self.exam_browser.searches,
        )
        self._refresh_timer, self._warming = single_shot(self._refresh), JobQueue()
        self._glass: weakref.ref[Glass] | None = None
        self._is_warm = False
        if window := window_of(viewer):
            self._glass = weakref.ref(Glass(window, self.aids, self.contrast_and_zoom))
            binding.scene.has_glass = True
        for signal in (
            binding.scene.changed,
            binding.workspace.views_changed,
            binding.workspace.results_changed,
            binding.editor.suggestions.changed,
            binding.published,
            self.details.arrived,
            self.case_browser.changed,
            self.exam_browser.changed,
        ):
            signal.connect(self.refresh_soon)
        self.cohort.room.rehung.connect(self.tool_chosen.emit)  # no tool stays armed unnoticed
        for queue in (*self.queues, self.details.jobs):
            queue.polled.connect(self._refresh_if_due)

    @property
    def glass(self) -> Glass | None:
        return self._glass() if self._glass else None

    @property
    def busy(self) -> bool:
        """Whether anything is still to be computed, shown or saved."""
        queues = (
            *self.queues,
            self.details.jobs,
            self.study_keeper.saver.jobs,
            self.cohort.saver.jobs,
        )
        timers = self._refresh_timer, self.study_keeper.timer
        return any(queue.busy for queue in queues) or any(timer.isActive() for timer in timers)

    def warm_up(self) -> None:
        if not self._is_warm:
            self._is_warm = True
            for loading in warm_up():
                self._warming.submit(self._after(loading), warn)

    def refresh_soon(self) -> None:
        self._refresh_timer.start(0)

    def _after(self, loading: Future[None]) -> Job:
        """What has been loaded stays, so the garbage collector can leave it alone."""
        self._spare_the_collector()
        if not loading.done():
            yield loading.result
            self._spare_the_collector()

    def _spare_the_collector(self) -> None:
        if glass := self.glass:
            glass.spare_the_collector()

    def _refresh_if_due(self) -> None:
        """Straight after a job's step, so that canvas and widgets show its outcome in one frame."""
        if self._refresh_timer.isActive():
            self._refresh_timer.stop()
            self._refresh()

    def _refresh(self) -> None:
        if self.binding.scene.viewer is not None:
            self.changed.emit()
            self.contrast_and_zoom.follow_target()
            self.aids.changed.emit()


def session_of(viewer: ViewerModel) -> Session:
    # napari wraps the viewer in a proxy, which would break comparing layers by identity.
    viewer = inspect.unwrap(viewer)
    if id(viewer) not in _SESSIONS:
        _SESSIONS[id(viewer)] = Session(viewer)
        weakref.finalize(viewer, _SESSIONS.pop, id(viewer))
    return _SESSIONS[id(viewer)]
