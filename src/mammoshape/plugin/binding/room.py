"""A cohort's views on the canvas. A few image layers show them all, in turn."""

from collections.abc import Mapping, Sequence

import numpy as np
from napari.layers import Image, Layer
from psygnal import Signal

from mammoshape.display.films import Film
from mammoshape.display.hanging import Pair, hang, ids_on
from mammoshape.exam.mark import OWN
from mammoshape.exam.view import View
from mammoshape.plugin.binding import grids
from mammoshape.plugin.binding.tile import Tile
from mammoshape.plugin.binding.viewer import Binding
from mammoshape.plugin.jobs import Job, pause

_UNNAMED = "Loading"


class Room:
    """`films` are those on show, by their view's id.

    Each hangs in a slot: an image layer that takes new data when the page turns, which is much
    quicker than a new layer. Slots come and go only when the number of views changes.
    """

    rehung = Signal()

    def __init__(self, binding: Binding) -> None:
        self._binding, self._scene, self._workspace = binding, binding.scene, binding.workspace
        self.films: dict[str, Film] = {}
        self.is_hanging = False
        self._page: Sequence[Pair] = ()
        self._slots: list[Image] = []
        self._geometry: object = None
        self._aside: dict[str, list[Layer]] = {}
        self._workspace.views_changed.connect(self._follow_spacing)
        self._scene.arriving.connect(self._on_arriving)

    @property
    def tiles(self) -> list[Tile]:
        """From left to right, and then downwards."""
        return [self._binding.tiles[x] for x in self._slots if x in self._binding.tiles]

    @property
    def tile(self) -> Tile | None:
        """The current one, unless the user is looking at an image of their own."""
        return next((tile for tile in self.tiles if tile.anchor is self._scene.image), None)

    def hanging(self, page: Sequence[Pair], films: Mapping[str, Film], current: str) -> Job:
        """Adding a layer is slow, so each that is missing gets a turn of its own."""
        ids = ids_on(page)
        shapes = [self._workspace.views[view_id].shape for view_id in ids]
        self._slots = [slot for slot in self._slots if slot in self._scene.layers]
        if any(slot.ndim != len(shape) for slot, shape in zip(self._slots, shapes, strict=False)):
            self.clear()
        for shape in shapes[len(self._slots) :]:
            yield from pause()
            self._add_slot(len(shape))
            yield from pause()
        self.is_hanging = True
        try:
            self._hang(page, {view_id: films[view_id] for view_id in ids}, current)
        finally:
            self.is_hanging = False

    def enlarge(self, is_enlarged: bool) -> None:
        """Show the current view alone, or all of them."""
        if tile := self.tile:
            self._scene.is_enlarged = is_enlarged
            self._scene.show(tile.anchor)
            self.fit()

    def fit(self) -> None:
        if shown := [tile.anchor for tile in self.tiles if tile.anchor.visible]:
            self._scene.look_at(np.concatenate([self._scene.corners_of(x) for x in shown]), 1.02)

    def clear(self) -> None:
        tiles, self.films, self._page = self.tiles, {}, ()
        if self._scene.viewer is not None:
            for tile in tiles:
                self._put_aside(tile)
            self._scene.remove(*self._slots, *(x for tile in tiles for x in tile.layers))
        self._slots = []

    def forget_layers_aside(self) -> None:
        self._aside = {}

    def _add_slot(self, ndim: int) -> None:
        """Until it is filled, it takes the other layers' units, or napari would warn of a mix."""
        units = (self._scene.viewer.layers.units or ("pixel", "pixel"))[-2:]
        slot = Image(
            [np.zeros((1,) * ndim, np.uint16)],
            multiscale=True,
            rgb=False,
            name=_UNNAMED,
            contrast_limits=(0, 1),
            interpolation2d="linear",
            units=["pixel"] * (ndim - 2) + list(units),
            visible=False,
        )
        self._slots.append(slot)
        self._scene.hung.add(slot)
        self._scene.add(slot, None, derived=True)

    def _hang(self, page: Sequence[Pair], films: dict[str, Film], current: str) -> None:
        binding, scene, before = self._binding, self._scene, self.tiles
        selected = {tile.view_id: tile.selected for tile in before}
        for tile in before:
            self._put_aside(tile)
            binding.retire(tile)
        self.films, self._page, scene.is_enlarged = films, page, False
        for slot in self._slots:
            slot.name = _UNNAMED  # or napari would number a name that moves to another layer
        self._slots, spare = self._slots[: len(films)], self._slots[len(films) :]
        scene.derived.update(spare)
        for slot, (view_id, film) in zip(self._slots, films.items(), strict=True):
            grids.set_data(slot, film.levels)
            slot.name = self._name(self._workspace.views[view_id])
            slot.contrast_limits_range, slot.contrast_limits = film.grey_range, film.window
            scene.derived.discard(slot)
        self._place()
        self._share_units(spare)
        for slot, view_id in zip(self._slots, films, strict=True):
            tile = binding.add_tile(slot, view_id)
            tile.is_of_a_cohort = True
            tile.select(selected.get(view_id, 0))
            self._workspace.request((view_id, OWN), binding.editor.features, diagnosis=True)
            for layer in self._aside.pop(view_id, ()):
                if layer in scene.homes:
                    scene.homes[layer], layer.visible = slot, True
        tile = self.tiles[list(films).index(current)]
        tile.borrow(before)
        scene.remove(*spare, *(layer for old in before for layer in old.give_up()))
        scene.show(tile.anchor)
        if len((view := tile.view).shape) > 2:  # the middle slice is the one that is searched
            frames = (mark.frame for mark in view.masses if mark.frame is not None)
            scene.viewer.dims.set_point(0, next(frames, view.shape[0] // 2))
        self.fit()
        self.rehung.emit()

    def _name(self, view: View) -> str:
        titles = [self._workspace.views[view_id].title for view_id in self.films]
        if view.title and view.date and titles.count(view.title) > 1:
            return f"{view.title} {view.date}"
        return view.title or ("Image" if view.id in self._workspace.blind else view.name)

    def _place(self) -> None:
        flips = {view_id: film.flips for view_id, film in self.films.items()}
        placed = hang(self._page, self._workspace.views, flips, self._scene.viewer.canvas.size)
        self._geometry = self._spacings()
        for slot, view_id in zip(self._slots, self.films, strict=True):
            grids.set_grid(slot, placed[view_id])
        self._scene.viewer.canvas.overlays.scale_bar.visible = self._has_one_scale()

    def _share_units(self, spare: list[Image]) -> None:
        """At once, since napari warns of mixed units as soon as any layer is shown or moved."""
        scene, first = self._scene, self._slots[0]
        on_slots = [layer for slot in (*self._slots, *spare) for layer in scene.on(slot)]
        for layer in (*spare, *on_slots):
            if layer.ndim == first.ndim:
                grids.set_grid(layer, {"units": [*map(str, first.units)]})
        scene.make_way_for(first.units, is_hung=True)

    def _has_one_scale(self) -> bool:
        """No scale bar is right for a page on which only some views have a pixel size."""
        views = (self._workspace.views[view_id] for view_id in self.films)
        return len({view.spacing is None for view in views}) == 1

    def _on_arriving(self, image: Image) -> None:
        """On the way back from an image of the user's own, which may have had a scale bar."""
        if image in self._slots and not self._has_one_scale():
            self._scene.viewer.canvas.overlays.scale_bar.visible = False

    def _spacings(self) -> object:
        views = (self._workspace.views.get(view_id) for view_id in self.films)
        return [view and (view.spacing, view.aspect) for view in views]

    def _follow_spacing(self) -> None:
        if self.films and len(self.tiles) == len(self.films) and self._spacings() != self._geometry:
            self._place()
            self.fit()

    def _put_aside(self, tile: Tile) -> None:
        """The user's own layers stay with their case, and show again with it."""
        scene = self._scene
        theirs = [x for x in scene.on(tile.anchor) if x not in (*scene.derived, *tile.layers)]
        if theirs:
            self._aside[tile.view_id] = theirs
        for layer in theirs:
            scene.homes[layer], layer.visible = None, False
        scene.unshelve(theirs)
