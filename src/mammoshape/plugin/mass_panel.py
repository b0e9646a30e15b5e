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
from mammoshape.plugin import layers
from mammoshape.plugin.annotation import annotate
from mammoshape.plugin.outlines import records_of
from mammoshape.plugin.panel import Panel
from mammoshape.plugin.results import Result, results_of, store_results

# Takes the image, the mass and its spacing; gives the columns, the row they came from, and doubts.
Compute: TypeAlias = Callable[
    [Mammogram | None, Mass, Spacing | None], tuple[dict[str, Any], FeatureRow, tuple[str, ...]]
]

_SETTLE_MS = 150


@dataclass(frozen=True)
class Scene:
    """What the results were computed from."""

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
            "Image",
            "The mammogram under the labels. Outline features need none.",
            layers.is_mammogram,
            nullable=True,
        )
        self._watched: list[Any] = []
        self._timer = QTimer(self.native)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._refresh)
        self.masses.changed.connect(self.follow_choice)
        self.image.changed.connect(self._watch)
        self.viewer.layers.events.inserted.connect(self._on_layer_added, position="last")

    @property
    def busy(self) -> bool:
        return super().busy or self._timer.isActive()

    def computation(self) -> tuple[object, Compute]:
        """The current settings, and the function that applies them to one mass."""
        raise NotImplementedError

    def show_results(self, layer: Labels, scene: Scene) -> None:
        raise NotImplementedError

    def compute(
        self, only_changes: bool = False, afterwards: Callable[[Labels, Scene], None] | None = None
    ) -> None:
        layer = self.chosen(self.masses, "There is no labels layer. Segment or paint a mass first.")
        labels, image = layers.full_resolution(layer), self.image.value
        spacing, aspect = geometry = layers.geometry_of(layer, image)
        pixels = None if image is None else layers.full_resolution(image)
        load = None if image is None else layers.loader(image, geometry)
        records, before = records_of(layer), results_of(layer, self.part)
        settings, compute = self.computation()
        same_settings = only_changes and layers.peek(layer, self.part) == settings

        def work() -> tuple[Scene, dict[int, Result]]:
            scene = Scene(masses_by_label(np.asarray(labels)), load, spacing)
            results = {}
            for label, mass in scene.masses.items():
                fingerprint = mass.fingerprint()
                doubts = records[label].drawn.get(fingerprint, ()) if label in records else ()
                scene.masses[label] = mass = replace(mass, warnings=doubts)
                basis = fingerprint, doubts, geometry, id(pixels)
                if same_settings and label in before and before[label].basis == basis:
                    results[label] = before[label]
                else:
                    values, row, notes = compute(scene.image_of(mass), mass, spacing)
                    results[label] = Result(basis, values, notes, row.reasons)
            return scene, results

        def then(outcome: tuple[Scene, dict[int, Result]]) -> None:
            scene, results = outcome
            if not results and not before:
                raise InputError(f"'{layer.name}' is empty. Segment or paint a mass first.")
            now = results_of(layer, self.part)
            if only_changes and all(results.get(x) is now.get(x) for x in {*results, *now}):
                return
            layers.state(layer)[self.part] = settings
            store_results(layer, self.part, results)
            annotate(self.viewer, layer, scene.masses)
            self.show_results(layer, scene)
            if afterwards:
                afterwards(layer, scene)

        if image is None and aspect != 1 and spacing is None:
            raise InputError(f"'{layer.name}' has non-square pixels: set its units, or an image.")
        self.in_background(work, then, [x for x in (layer, image) if x is not None])

    def _on_layer_added(self, event: Any) -> None:
        self.reset_choices()
        if layers.role_of(event.value) == "masses":
            self.masses.value = event.value
        elif self.image.value is None and layers.is_mammogram(event.value):
            self.follow_choice()

    def follow_choice(self) -> None:
        """Choose the image that lies under the chosen labels."""
        if (layer := self.masses.value) is not None:
            self.image.reset_choices()
            self.image.value = layers.image_under(self.viewer, layer)
        self._watch()

    def _watch(self) -> None:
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
        layer = self.masses.value
        if layer is not None and layers.peek(layer, self.part):
            self._timer.start(_SETTLE_MS)

    def _refresh(self) -> None:
        if super().busy:
            self.schedule()
        elif self.masses.value is not None:
            self.attempt(lambda: self.compute(only_changes=True))
