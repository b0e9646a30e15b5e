"""Which image each layer lies on, and which image and labels the user is looking at."""

import itertools
import weakref
from collections.abc import Collection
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
    """What napari does not know about its layers.

    Attributes
    ----------
    image, labels
        The current ones, on which all widgets act.
    homes
        The image that each layer lies on, or None for no image at all. It is settled when the
        layer is added, or by the user. Adding further layers never changes it.
    unsure
        Layers that fit several images, so that the user must choose their home.
    derived
        Layers that only show results. They are neither offered in lists nor saved.
    hung
        A cohort's images. They are on show together, or the current one alone if `is_enlarged`.
    shelved
        Layers that are open, but taken out of napari's list until their image is current again.
    shelvable
        Images that are shelved whenever they are hidden, which keeps the list short.
    image_lists
        The open widgets in which the user can choose a shelved image.
    veiled
        The opacities that layers had before the key that hides them was pressed.
    """

    changed = Signal()
    arriving = Signal(object)  # this image is about to be the current one
    dropped = Signal(object)  # this shelved layer was removed, of which napari has no event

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
        self.image_lists: weakref.WeakSet[Any] = weakref.WeakSet()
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
        return [x for x in self.layers if self.homes.get(x) is home]

    def add[AnyLayer: Layer](
        self, layer: AnyLayer, home: Layer | None, derived: bool = False
    ) -> AnyLayer:
        """Add one of our layers, leaving the user's selection and tool as they are."""
        if derived:
            self.derived.add(layer)
        if home is not None:
            self.rehome(layer, home)
        self._insert(layer)
        return layer

    def rehome(self, layer: Layer, home: Layer) -> None:
        """It lies above its image, and shows when that does."""
        self.homes[layer], layers = home, self.viewer.layers
        if home in layers:
            self.unshelve([layer])
        if layer in layers and home in layers and layers.index(layer) < layers.index(home):
            layers.move(layers.index(layer), len(layers))
        self._set_layer_visible(layer, home.visible)

    def make_shelvable(self, image: Image) -> None:
        """napari keeps names apart only within its list, so this does for the shelf."""
        names = {x.name for x in self.shelved}
        free = (f"{image.name} [{n}]" for n in itertools.count(1))
        if image.name in names:
            image.name = next(name for name in free if name not in names)
        self.shelvable.append(image)

    def shelve_hidden_images(self) -> None:
        hidden = [x for x in self.shelvable if not x.visible and x is not self.image]
        self._shelve([image for image in hidden if not self.on(image)])

    def make_way_for(self, units: Any, is_hung: bool = False) -> None:
        """Shelve the images whose units clash with these, and all that lies on them.

        Call this before a layer with these units joins napari's list. If that holds both pixels
        and lengths, even in hidden layers, napari warns and takes the unit off its scale bar.
        An image that the user has added stays, unless a cohort needs it gone.
        """
        movable = {*self.hung, *self.shelvable}
        if is_hung and self.image_lists:
            movable.update(self.of_kind(Image))
        images = [x for x in self.of_kind(Image) if x in movable and x not in self.shelved]
        clashing = [image for image in images if grids.units_clash(image.units, units)]
        self._shelve([*clashing, *(layer for image in clashing for layer in self.on(image))])
        for image in clashing:
            self._set_visible(image, False)

    def _shelve(self, layers: list[Layer]) -> None:
        listed = [layer for layer in layers if layer not in self.shelved]
        self.shelved += listed
        with self.viewer.layers.selection.events.active.blocker(self.follow_selection):
            self._take_out(listed)

    def unshelve(self, layers: Collection[Layer | None]) -> None:
        for layer in [x for x in self.shelved if x in layers]:
            self._insert(layer)
            self.shelved.remove(layer)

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
        for layer in [x for x in self.shelved if x in unwanted]:
            self.shelved.remove(layer)
            self.dropped.emit(layer)
        self._take_out(unwanted)

    def _take_out(self, unwanted: Collection[Layer | None]) -> None:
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
        if len(fitting) == 1:
            self.homes[layer] = fitting[0]
        elif len(seen) == 1:
            self.homes[layer] = seen[0]
        elif fitting:
            self.unsure.add(layer)

    def forget(self, layer: Layer) -> None:
        """It was deleted. Layers that lay on it have no image until the user gives them one."""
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
        if image is not None and alone:
            self.make_way_for(image.units, image in self.hung)
        if image in self.shelved:
            images = self.hung if image in self.hung else {image}
            self.unshelve([x for x in self.shelved if x in images or self.homes.get(x) in images])
        if image is not None and alone:
            self._set_visible(image, True)
            self.arriving.emit(image)
            for other in self.of_kind(Image):
                if other is not image and (visible := self._beside(image, other)) is not None:
                    self._set_visible(other, visible)
            if before is not None and self._lie_apart(before, image):
                self.look_at(self.corners_of(image), 1.05)
        if self.labels is None or self.homes.get(self.labels, image) not in (image, None):
            own = [x for x in self.of_kind(Labels) if self.homes.get(x) in (image, None)]
            self.labels = max(own, key=lambda x: (x in self.homes, x.visible), default=None)
        self.changed.emit()

    def _lie_apart(self, one: Image, other: Image) -> bool:
        """Whether the camera would show nothing useful of one from where it shows the other."""
        is_one_hung = (one in self.hung) != (other in self.hung)
        return is_one_hung or grids.units_clash(one.units, other.units)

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
        if seen:
            self.show(seen[0])
        elif now is None and images:
            self.show(images[0])

    def to_world(self, layer: Layer) -> Array:
        return grids.placement(layer, self.viewer.layers.extent.units)

    def corners_of(self, image: Layer, box: Box | None = None) -> Array:
        """In the world: those of a box on an image, or of all of it."""
        rows, columns = grids.shape_of(image)[-2:]
        return grids.transformed(corners(box or Box(0, 0, columns, rows)), self.to_world(image))

    def pixel_at(self, layer: Layer, position: Any) -> Array:
        """The layer's (row, column) at a place in the world, such as the mouse's."""
        return grids.transformed(np.array(position[-2:]), np.linalg.inv(self.to_world(layer)))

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
