"""All that the plugin holds for one viewer. Every widget of that viewer shares it."""

import weakref
from concurrent.futures import Future

from napari.components import ViewerModel
from psygnal import Signal

from mammoshape.learning.similar import Library
from mammoshape.plugin.binding.detailing import Detailing
from mammoshape.plugin.binding.viewer import Binding
from mammoshape.plugin.canvas.aids import Aids
from mammoshape.plugin.canvas.glass import Glass, window_of
from mammoshape.plugin.canvas.looking import Looking
from mammoshape.plugin.canvas.pointer import Pointer
from mammoshape.plugin.jobs import Job, Jobs, single_shot, warn
from mammoshape.plugin.keeping.annotating import Annotating
from mammoshape.plugin.keeping.cohort import OpenCohort
from mammoshape.plugin.keeping.reviewing import Reviewing
from mammoshape.plugin.keeping.safety import Safety
from mammoshape.plugin.warming import warm_up

_SESSIONS: dict[int, Session] = {}


class Session:
    changed = Signal()  # once after any number of changes, and never within one of napari's events
    tool_chosen = Signal()

    def __init__(self, viewer: ViewerModel) -> None:
        self.binding = binding = Binding(viewer)
        self.safety, self.cohort = Safety(binding), OpenCohort(binding)
        self.reviewing = Reviewing(binding, self.cohort)
        self.annotating = Annotating(binding, self.cohort)
        self.details, self.library = Detailing(binding.workspace), Library()
        self.aids = Aids(binding, self.details, self.annotating)
        self.looking, self.pointer = Looking(binding, self.cohort.room, self.aids), Pointer(binding)
        self.lanes = binding.editor.edits, binding.editor.results, self.annotating.searches
        self._telling, self._warming = single_shot(self._tell), Jobs()
        self._glass: weakref.ref[Glass] | None = None
        self._is_warm = False
        if window := window_of(viewer):
            self._glass = weakref.ref(Glass(window, self.aids, self.looking))
            binding.scene.has_glass = True
        for signal in (
            binding.scene.changed,
            binding.workspace.views_changed,
            binding.workspace.results_changed,
            binding.editor.suggestions.changed,
            binding.published,
            self.details.arrived,
            self.reviewing.changed,
            self.annotating.changed,
        ):
            signal.connect(self.tell_soon)
        self.cohort.room.rehung.connect(self.tool_chosen.emit)  # no tool stays armed unnoticed
        for lane in (*self.lanes, self.details.jobs):
            lane.polled.connect(self._tell_if_due)

    @property
    def glass(self) -> Glass | None:
        return self._glass() if self._glass else None

    @property
    def busy(self) -> bool:
        """Whether anything is still to be computed, shown or saved."""
        lanes = *self.lanes, self.details.jobs, self.safety.saver.jobs, self.cohort.saver.jobs
        timers = self._telling, self.safety.timer
        return any(lane.busy for lane in lanes) or any(timer.isActive() for timer in timers)

    def warm_up(self) -> None:
        if not self._is_warm:
            self._is_warm = True
            for loading in warm_up():
                self._warming.submit(self._after(loading), warn)

    def tell_soon(self) -> None:
        self._telling.start(0)

    def _after(self, loading: Future[None]) -> Job:
        self._spare_the_collector()
        if not loading.done():
            yield loading.result
            self._spare_the_collector()

    def _spare_the_collector(self) -> None:
        if glass := self.glass:
            glass.spare_the_collector()

    def _tell_if_due(self) -> None:
        """So that the canvas and the widgets show a job's outcome in one frame."""
        if self._telling.isActive():
            self._telling.stop()
            self._tell()

    def _tell(self) -> None:
        if self.binding.scene.viewer is not None:
            self.changed.emit()
            self.looking.follow_target()
            self.aids.changed.emit()


def session_of(viewer: ViewerModel) -> Session:
    # napari wraps the viewer in a proxy, which would break comparing layers by identity.
    viewer = getattr(viewer, "__wrapped__", viewer)
    if id(viewer) not in _SESSIONS:
        _SESSIONS[id(viewer)] = Session(viewer)
        weakref.finalize(viewer, _SESSIONS.pop, id(viewer))
    return _SESSIONS[id(viewer)]
