"""Which image each layer lies on, and which image and labels the user is looking at."""

import itertools
import weakref
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Shapes
from psygnal import Signal

from mammoshape.display.sketches import corners
from mammoshape.mammogram import Array
from mammoshape.mass import Box
from mammoshape.plugin.binding import grids

_AROUND_A_MASS = 3.2


class Scene:
    """A layer's home is settled when it arrives, or by the user, and later layers never change it.

    A home of None is no image at all. `unsure` layers fit several images, so the user must choose.
    `derived` ones only show results. `hung` images are on show together, or the current one alone
    if it `is_enlarged`. A `shelvable` image leaves the list of layers while it is hidden.
    `veiled` has the opacities that a held key has taken away.
    """

    changed = Signal()
    arriving = Signal(object)  # this image is about to be the current one

    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = weakref.ref(viewer)
        self.homes: dict[Layer, Layer | None] = {}
        self.unsure: set[Layer] = set()
        self.derived: set[Layer] = set()
        self.image: Image | None = None
        self.labels: Labels | None = None
        self.hung: set[Layer] = set()
        self.shelvable: list[Layer] = []
        self.shelved: list[Layer] = []
        self.veiled: dict[Layer, float] = {}
        self.is_enlarged = self.has_glass = False
        self._hidden: set[Layer] = set()

    @property
    def viewer(self) -> Any:
        return self._viewer()

    @property
    def layers(self) -> list[Layer]:
        return [*self.shelved, *self.viewer.layers]

    @property
    def active(self) -> Layer | None:
        return self.viewer.layers.selection.active

    @property
    def draws_outlines(self) -> bool:
        viewer = self.viewer
        is_flat = viewer.dims.ndisplay == 2 and min(viewer.dims.displayed) == viewer.dims.ndim - 2
        return self.has_glass and is_flat and not viewer.canvas.grid.enabled

    def of_kind[AnyLayer: Layer](self, kind: type[AnyLayer]) -> list[AnyLayer]:
        """The topmost first."""
        layers = reversed(self.layers)
        return [x for x in layers if isinstance(x, kind) and x not in self.derived]

    def on(self, home: Layer) -> list[Layer]:
        return [x for x in self.viewer.layers if self.homes.get(x) is home]

    def add[AnyLayer: Layer](
        self, layer: AnyLayer, home: Layer | None, derived: bool = False
    ) -> AnyLayer:
        """Add one of our layers, leaving the user's selection and tool as they are."""
        self.derived.update([layer] if derived else [])
        if home is not None:
            self.rehome(layer, home)
        self._insert(layer)
        return layer

    def rehome(self, layer: Layer, home: Layer) -> None:
        """It lies above its image, and shows when that does."""
        self.homes[layer], layers = home, self.viewer.layers
        if layer in layers and home in layers and layers.index(layer) < layers.index(home):
            layers.move(layers.index(layer), len(layers))
        self._set_layer_visible(layer, home.visible)

    def keep_on_shelf(self, image: Image) -> None:
        names = {x.name for x in self.shelved}
        free = (f"{image.name} [{n}]" for n in itertools.count(1))
        if image.name in names:
            image.name = next(name for name in free if name not in names)
        self.shelvable.append(image)

    def tidy(self) -> None:
        for image in self.shelvable:
            if not (
                image.visible or image is self.image or image in self.shelved or self.on(image)
            ):
                self.shelved.append(image)
                self.remove(image)

    def _insert(self, layer: Layer) -> None:
        """An image goes below all that is drawn on images."""
        layers, active = self.viewer.layers, self.active
        with layers.selection.events.active.blocker(self.follow_selection):
            layers.append(layer)  # napari's list of layers complains of an insertion elsewhere
            if isinstance(layer, Image):
                layers.move(len(layers) - 1, 0)
            if active is not None:
                layers.selection.active = active

    def remove(self, *unwanted: Layer | None) -> None:
        """napari collects garbage after each removal, unless they come as a batch."""
        if present := [x for x in reversed(self.viewer.layers) if x in unwanted]:
            with self.viewer.layers.batched_update():
                for layer in present:
                    self.viewer.layers.remove(layer)

    def settle(self, layer: Layer, by_sight: bool) -> None:
        """Give a new layer its home: its original's, or the only image that it can lie on."""
        if (original := _original(layer)) in self.homes:
            self.homes.setdefault(layer, self.homes[original])
        if layer in self.homes or layer in self.unsure or isinstance(layer, Image):
            return
        fitting = [image for image in self.of_kind(Image) if grids.fits(layer, image)]
        seen = [image for image in fitting if image.visible] if by_sight else []
        if len(fitting) == 1 or len(seen) == 1:
            self.homes[layer] = (seen or fitting)[0]
        elif fitting:
            self.unsure.add(layer)

    def forget(self, layer: Layer) -> None:
        """What lay on it has no image from now on, and never takes another's by itself."""
        self.homes = {x: None if home is layer else home for x, home in self.homes.items()}
        self.homes.pop(layer, None)
        for layers in (self.unsure, self.derived, self.hung, self._hidden):
            layers.discard(layer)
        self.shelvable = [x for x in self.shelvable if x is not layer]
        if layer is self.labels:
            self.labels = None
        self.show(None if layer is self.image else self.image, alone=False)

    def show(self, image: Image | None, alone: bool = True) -> None:
        """Make this the current image and, if `alone`, hide those that overlap it."""
        before, self.image = self.image, image
        if image in self.shelved:
            self._insert(image)
            self.shelved.remove(image)
        if image is not None and alone:
            self._set_visible(image, True)
            self.arriving.emit(image)
            for other in self.of_kind(Image):
                if other is not image and (visible := self._beside(image, other)) is not None:
                    self._set_visible(other, visible)
            if before is not None and (before in self.hung) != (image in self.hung):
                self.look_at(self.corners_of(image), 1.05)  # they lie in different places
        if self.labels is None or self.homes.get(self.labels, image) not in (image, None):
            own = [x for x in self.of_kind(Labels) if self.homes.get(x) in (image, None)]
            self.labels = max(own, key=lambda x: (x in self.homes, x.visible), default=None)
        self.changed.emit()

    def _beside(self, image: Image, other: Image) -> bool | None:
        """Whether the other one shows with it, or None if that is up to the user."""
        if image in self.hung and other in self.hung:
            return not self.is_enlarged
        is_in_the_way = not self.hung.isdisjoint((image, other)) or grids.overlap(other, image)
        return False if is_in_the_way and _original(other) is not image else None

    def choose(self, labels: Labels) -> None:
        if isinstance(home := self.homes.get(labels), Image) and home is not self.image:
            self.show(home)
        self.labels = labels
        self.changed.emit()

    def follow_selection(self) -> None:
        """What the user paints or draws in belongs to the image in sight."""
        active = self.viewer.layers.selection.active
        if isinstance(active, Labels) and active.visible:
            self.choose(active)
        elif isinstance(active, Shapes) and active.visible:
            home = self.homes.get(active)
            if isinstance(home, Image) and home is not self.image:
                self.show(home)

    def follow_sight(self) -> None:
        """Once the current image is hidden, covered or gone, the one in sight takes its place."""
        now, images = self.image, self.of_kind(Image)
        seen = [image for image in images if image.visible]
        if now in seen:
            seen = [image for image in seen[: seen.index(now)] if _covers(image, now)]
        if seen or (now is None and images):
            self.show((seen or images)[0])

    def to_world(self, layer: Layer) -> Array:
        return grids.placement(layer, self.viewer.layers.extent.units)

    def corners_of(self, image: Layer, box: Box | None = None) -> Array:
        """In the world: those of a box on an image, or of all of it."""
        rows, columns = grids.shape_of(image)[-2:]
        matrix, points = self.to_world(image), corners(box or Box(0, 0, columns, rows))
        return np.asarray(points @ matrix[:2, :2].T + matrix[:2, 2])

    def look_at(self, points: Array, room: float) -> None:
        """Fill the canvas with `room` times the extent of these places in the world."""
        low, high, camera = points.min(axis=0), points.max(axis=0), self.viewer.scene.camera
        camera.center = (low + high) / 2
        camera.zoom = float(np.min(self.viewer.canvas.size / (room * (high - low) + 1e-9)))

    def zoom_to(self, image: Layer, box: Box) -> None:
        self.look_at(self.corners_of(image, box), _AROUND_A_MASS)

    def _set_visible(self, image: Image, visible: bool) -> None:
        if image.visible != visible:
            image.visible = visible
        for layer in self.on(image):
            self._set_layer_visible(layer, visible)

    def _set_layer_visible(self, layer: Layer, visible: bool) -> None:
        """Only a layer that we hid comes back."""
        if layer.visible and not visible:
            layer.visible = False
            self._hidden.add(layer)
        elif visible and layer in self._hidden:
            layer.visible = True
            self._hidden.discard(layer)


def _original(layer: Layer) -> Layer | None:
    """The layer that this is a duplicate of."""
    return layer.source.parent and layer.source.parent()


def _covers(image: Image, other: Layer) -> bool:
    is_opaque = image.opacity == 1 and image.blending not in ("additive", "minimum")
    return is_opaque and _original(image) is not other and grids.overlap(image, other)
