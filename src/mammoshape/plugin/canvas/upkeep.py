"""What holds in a viewer whether or not one of our widgets is open.

Our layers follow their image's grid, and a result goes when its mass changes.
"""

import contextlib
import weakref
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Layer

from mammoshape.errors import InputError
from mammoshape.mass import masses_by_label
from mammoshape.plugin.canvas import layers
from mammoshape.plugin.canvas.annotation import annotate, remove_heat_map
from mammoshape.plugin.canvas.results import drop_stale, has_results, publish_all

# Widgets that recompute a layer's results by themselves, in the background.
RENEWERS: weakref.WeakSet[Any] = weakref.WeakSet()
_KEEPERS: dict[int, "_Keeper"] = {}


def keep_up(viewer: ViewerModel) -> None:
    if id(viewer) not in _KEEPERS:
        _KEEPERS[id(viewer)] = _Keeper(viewer)
        weakref.finalize(viewer, _KEEPERS.pop, id(viewer))


class _Keeper:
    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = weakref.ref(viewer)
        viewer.layers.events.inserted.connect(self._on_inserted, position="last")
        viewer.layers.events.removed.connect(self._on_removed)
        for layer in list(viewer.layers):
            self._adopt(layer)

    def _on_inserted(self, event: Any) -> None:
        self._adopt(event.value)

    def _on_removed(self) -> None:
        publish_all(self._viewer())

    def _adopt(self, layer: Layer) -> None:
        for name in layers.GRID:
            getattr(layer.events, name).connect(self._on_placed)
        if isinstance(layer, Labels):
            for emitter in (layer.events.labels_update, layer.events.set_data):
                emitter.connect(self._on_edited)
            if layers.role_of(layer):
                layers.select_by_click(layer)
            if has_results(layer):  # reopened from a study
                annotate(self._viewer(), layer)
                publish_all(self._viewer(), layer)

    def _on_placed(self, event: Any) -> None:
        viewer, source = self._viewer(), event.source
        for layer in list(viewer.layers if viewer else ()):
            if layers.source_of(viewer, layer) is source:
                setattr(layer, event.type, getattr(source, event.type))
            if isinstance(layer, Labels) and source in (layer, layers.image_under(viewer, layer)):
                self._check(layer)

    def _on_edited(self, event: Any) -> None:
        self._check(event.source)

    def _check(self, layer: Labels) -> None:
        viewer = self._viewer()
        if viewer is None or not has_results(layer) or any(w.renews(layer) for w in RENEWERS):
            return
        masses, geometry = {}, layers.pixel_geometry(layer)
        with contextlib.suppress(InputError):
            geometry = layers.geometry_of(layer, layers.image_under(viewer, layer))
            masses = masses_by_label(np.asarray(layers.full_resolution(layer)))
        if drop_stale(layer, masses, geometry):
            remove_heat_map(viewer, layer)
            annotate(viewer, layer)
            publish_all(viewer, layer)
