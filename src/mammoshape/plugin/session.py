"""All that the plugin holds for one viewer. Every widget of that viewer shares it."""

import functools
import weakref

import numpy as np
from napari.components import ViewerModel
from psygnal import Signal

from mammoshape.mass import Box
from mammoshape.pipeline import analyze
from mammoshape.plugin.binding.viewer import Binding
from mammoshape.plugin.jobs import in_thread, single_shot
from mammoshape.plugin.keeping.reviewing import Reviewing
from mammoshape.plugin.keeping.safety import Safety
from mammoshape.sample import mass_shadow

_SESSIONS: dict[int, "Session"] = {}


class Session:
    changed = Signal()  # once after any number of changes, and never within one of napari's events
    tool_chosen = Signal()

    def __init__(self, viewer: ViewerModel) -> None:
        self.binding = binding = Binding(viewer)
        self.safety, self.reviewing = Safety(binding), Reviewing(binding)
        self.lanes = binding.editor.edits, binding.editor.results
        self._telling = single_shot(self._tell)
        for signal in (
            binding.scene.changed,
            binding.workspace.views_changed,
            binding.workspace.results_changed,
            binding.editor.suggestions.changed,
            binding.published,
            self.reviewing.changed,
        ):
            signal.connect(self.tell_soon)

    @property
    def busy(self) -> bool:
        """Whether anything is still to be computed, shown or saved."""
        lanes = *self.lanes, self.safety.saver.jobs, self.reviewing.saver.jobs
        timers = self._telling, self.safety.timer
        return any(lane.busy for lane in lanes) or any(timer.isActive() for timer in timers)

    def tell_soon(self) -> None:
        self._telling.start(0)

    def _tell(self) -> None:
        if self.binding.scene.viewer is not None:
            self.changed.emit()


def session_of(viewer: ViewerModel) -> Session:
    # napari wraps the viewer in a proxy, which would break comparing layers by identity.
    viewer = getattr(viewer, "__wrapped__", viewer)
    if id(viewer) not in _SESSIONS:
        _SESSIONS[id(viewer)] = Session(viewer)
        weakref.finalize(viewer, _SESSIONS.pop, id(viewer))
    return _SESSIONS[id(viewer)]


@functools.cache
def warm_up() -> None:
    """Load the compiled code and the networks before the user's first click."""
    pixels = (mass_shadow("lobulated", 20, np.random.default_rng(0))[1] * 4095).astype(np.uint16)
    in_thread(lambda: analyze(pixels, Box(16, 16, 73, 73), features="all"))
