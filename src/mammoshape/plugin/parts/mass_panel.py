"""A widget that computes something for each mass of a labels layer, and keeps it up to date."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtCore import QTimer

from mammoshape.errors import InputError
from mammoshape.features import FeatureRow
from mammoshape.mammogram import Mammogram, Spacing
from mammoshape.mass import Mass, masses_by_label
from mammoshape.plugin.canvas import layers, results
from mammoshape.plugin.canvas.annotation import annotate, remove_heat_map
from mammoshape.plugin.canvas.outlines import records_of
from mammoshape.plugin.canvas.results import Result
from mammoshape.plugin.canvas.upkeep import RENEWERS
from mammoshape.plugin.parts.panel import Panel

# Takes the image, the mass and its spacing; gives the columns, the row they came from, and doubts.
Compute: TypeAlias = Callable[
    [Mammogram | None, Mass, Spacing | None], tuple[dict[str, Any], FeatureRow, tuple[str, ...]]
]

_SETTLE_MS = 30


@dataclass(frozen=True)
class Scene:
    """What the results of a layer were computed from."""

    layer: Labels
    masses: dict[int, Mass]
    load: layers.Loader | None
    spacing: Spacing | None

    def image_of(self, mass: Mass) -> Mammogram | None:
        return self.load(mass.plane) if self.load else None


class MassPanel(Panel):
    part: str

    def __init__(self, napari_viewer: ViewerModel, hint: str) -> None:
        super().__init__(napari_viewer, hint)
        self.masses = self.layer_choice(
            "Masses", "Any labels layer, one label a mass.", lambda x: isinstance(x, Labels)
        )
        self.image = self.layer_choice(
            "Image", "The mammogram. Outline features need none.", layers.is_mammogram, True
        )
        self._watched: list[Any] = []
        self._timer = QTimer(self.native)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._refresh)
        self.masses.changed.connect(self.follow_choice)
        self.image.changed.connect(self.watch)
        self.viewer.layers.events.inserted.connect(self.on_layer_added, position="last")
        RENEWERS.add(self)

    @property
    def busy(self) -> bool:
        return super().busy or self._timer.isActive()

    def computation(self) -> tuple[object, Compute]:
        """The current settings, and the function that applies them to one mass."""
        raise NotImplementedError

    def show_results(self, scene: Scene) -> None:
        raise NotImplementedError

    def renews(self, layer: Labels) -> bool:
        """Whether this widget recomputes the layer's results after a change."""
        return self.is_open and layer is self.masses.value and results.has_results(layer, self.part)

    def compute(
        self,
        afterwards: Callable[[Scene], None] | None = None,
        quiet: bool = False,
        allow_empty: bool = False,
    ) -> None:
        """Compute the masses that have changed. `quiet` skips the display if none has."""
        layer = self.chosen(self.masses, "There is no labels layer. Segment or paint a mass first.")
        labels, image = layers.full_resolution(layer), self.image.value
        spacing, aspect = geometry = layers.geometry_of(layer, image)
        if image is None and aspect != 1:
            raise InputError(f"'{layer.name}' has non-square pixels: set its units, or an image.")
        load = None if image is None else layers.loader(image, geometry)
        records, before = records_of(layer), results.results_of(layer, self.part)
        settings, compute = self.computation()
        source = settings, image and id(layers.full_resolution(image))

        def work() -> tuple[Scene, dict[int, Result]]:
            scene, found = Scene(layer, masses_by_label(np.asarray(labels)), load, spacing), {}
            for label, mass in scene.masses.items():
                doubts = (
                    records[label].drawn.get(mass.fingerprint(), ()) if label in records else ()
                )
                scene.masses[label] = mass = replace(mass, warnings=doubts)
                old = before.get(label)
                if old and old.inputs == (source, doubts) and old.is_of(mass, geometry):
                    found[label] = old
                else:
                    values, row, notes = compute(scene.image_of(mass), mass, spacing)
                    found[label] = Result(
                        mass, geometry, (source, doubts), values, notes, row.reasons
                    )
            return scene, found

        def then(outcome: tuple[Scene, dict[int, Result]]) -> None:
            scene, found = outcome
            now = results.results_of(layer, self.part)
            if not found and not now and not (quiet or allow_empty):
                raise InputError(f"'{layer.name}' is empty. Segment or paint a mass first.")
            if any(found.get(label) is not now.get(label) for label in {*found, *now}):
                results.drop_stale(layer, scene.masses, geometry)
                self._store(layer, found)
            elif quiet:
                return
            self.show_results(scene)
            if afterwards:
                afterwards(scene)

        self.in_background(work, then, [x for x in (layer, image) if x is not None], self._forget)

    def _store(self, layer: Labels, found: dict[int, Result]) -> None:
        results.store_results(layer, self.part, found)
        remove_heat_map(self.viewer, layer)
        annotate(self.viewer, layer)
        results.publish_all(self.viewer, layer)

    def _forget(self) -> None:
        """Results that cannot be renewed must not stay on show."""
        layer = self.masses.value
        if layer is not None and results.results_of(layer, self.part):
            self._store(layer, {})

    def on_layer_added(self, event: Any) -> None:
        self.reset_choices()
        if layers.role_of(event.value) == "masses":
            self.masses.value = event.value
        elif self.image.value is None and layers.is_mammogram(event.value):
            self.follow_choice()

    def follow_choice(self) -> None:
        """Choose the image that lies under the chosen labels."""
        if (layer := self.masses.value) is not None:
            self.reset_choices()
            self.image.value = layers.image_under(self.viewer, layer)
        self.watch()

    def watch(self) -> None:
        """Once the widget has run, recompute after painting, undo and recalibration."""
        for emitter in self._watched:
            emitter.disconnect(self.schedule)
        chosen = [x for x in (self.masses.value, self.image.value) if x is not None]
        self._watched = [getattr(x.events, name) for x in chosen for name in ("data", *layers.GRID)]
        if (layer := self.masses.value) is not None:
            self._watched += [layer.events.paint, layer.events.set_data]
        for emitter in self._watched:
            emitter.connect(self.schedule)
        self.schedule()

    def schedule(self) -> None:
        if self.is_open and (layer := self.masses.value) is not None and self.renews(layer):
            self._timer.start(_SETTLE_MS)

    def _refresh(self) -> None:
        if super().busy:
            self.schedule()
        elif self.masses.value is not None:
            self.attempt(lambda: self.compute(quiet=True), self._forget)
