"""Which image each layer lies on, and which image and labels the user is looking at."""

import weakref
from typing import Any, TypeVar

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Shapes
from psygnal import Signal

from mammoshape.mass import Box
from mammoshape.plugin.binding import grids

AnyLayer = TypeVar("AnyLayer", bound=Layer)


class Scene:
    """A layer's home is settled when it arrives, or by the user, and later layers never change it.

    A home of None is no image at all. `unsure` layers fit several images, so the user must choose.
    `derived` ones only show results.
    """

    changed = Signal()

    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = weakref.ref(viewer)
        self.homes: dict[Layer, Layer | None] = {}
        self.unsure: set[Layer] = set()
        self.derived: set[Layer] = set()
        self.image: Image | None = None
        self.labels: Labels | None = None
        self._hidden: set[Layer] = set()

    @property
    def viewer(self) -> Any:
        return self._viewer()

    def of_kind(self, kind: type[AnyLayer]) -> list[AnyLayer]:
        """The topmost first."""
        layers = reversed(self.viewer.layers)
        return [x for x in layers if isinstance(x, kind) and x not in self.derived]

    def on(self, home: Layer) -> list[Layer]:
        return [x for x in self.viewer.layers if self.homes.get(x) is home]

    def add(self, layer: AnyLayer, home: Layer, derived: bool = False) -> AnyLayer:
        """Add one of our layers, leaving the user's selection and tool as they are."""
        self.homes[layer], active = home, self.viewer.layers.selection.active
        self.derived.update([layer] if derived else [])
        if not home.visible:
            layer.visible = False
            self._hidden.add(layer)
        with self.viewer.layers.selection.events.active.blocker(self.follow_selection):
            self.viewer.add_layer(layer)
            if active is not None:
                self.viewer.layers.selection.active = active
        return layer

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
        for layers in (self.unsure, self.derived, self._hidden):
            layers.discard(layer)
        if layer is self.labels:
            self.labels = None
        self.show(None if layer is self.image else self.image, alone=False)

    def show(self, image: Image | None, alone: bool = True) -> None:
        """Make this the current image and, if `alone`, hide those that overlap it."""
        self.image = image
        if image is not None and alone:
            for other in self.of_kind(Image):
                if other is image or (
                    grids.overlap(other, image) and _original(other) is not image
                ):
                    self._set_visible(other, other is image)
        if self.labels is None or self.homes.get(self.labels, image) not in (image, None):
            own = [x for x in self.of_kind(Labels) if self.homes.get(x) in (image, None)]
            self.labels = max(own, key=lambda x: (x in self.homes, x.visible), default=None)
        self.changed.emit()

    def choose(self, labels: Labels) -> None:
        self.labels, home = labels, self.homes.get(labels)
        if isinstance(home, Image) and home is not self.image:
            self.show(home)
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

    def zoom_to(self, image: Layer, box: Box) -> None:
        """Show a box with twice its size around it."""
        corners = (box.y0, box.x0), (box.y1, box.x1)
        first, last = (np.array(image.data_to_world(point))[-2:] for point in corners)
        camera = self.viewer.scene.camera
        camera.center = (first + last) / 2
        camera.zoom = float(np.min(self.viewer.canvas.size / (4 * np.abs(last - first) + 1e-9)))

    def _set_visible(self, image: Image, visible: bool) -> None:
        """Of the layers on it, only those come back that we hid."""
        for layer in (image, *self.on(image)):
            if layer.visible and not visible:
                layer.visible = False
                self._hidden.add(layer)
            elif visible and not layer.visible and (layer is image or layer in self._hidden):
                layer.visible = True
                self._hidden.discard(layer)


def _original(layer: Layer) -> Layer | None:
    """The layer that this is a duplicate of."""
    return layer.source.parent and layer.source.parent()


def _covers(image: Image, other: Layer) -> bool:
    is_opaque = image.opacity == 1 and image.blending not in ("additive", "minimum")
    return is_opaque and _original(image) is not other and grids.overlap(image, other)
