"""The left mouse button on the canvas: it chooses the view, and the mass in it."""

from collections.abc import Generator, Iterator
from typing import Any

import numpy as np
from napari.layers import Image

from mammoshape.exam.lesions import partners
from mammoshape.exam.mark import OWN, Mark
from mammoshape.plugin.binding.tile import Tile
from mammoshape.plugin.binding.viewer import Binding

_STILL_PIXELS = 4


class Pointer:
    """While it `is_aiming`, a tool takes the clicks on the layer of masses."""

    def __init__(self, binding: Binding) -> None:
        self._binding, self._scene = binding, binding.scene
        self.is_aiming = False
        self._scene.viewer.mouse_drag_callbacks.append(self._on_mouse)

    def _on_mouse(self, _: object, event: Any) -> Iterator[None]:
        """napari calls this before the selected layer's own tool, which then finds its view."""
        if event.button != 1 or not (tile := self._tile_at(event.position)):
            return
        active, is_current = self._scene.active, tile.anchor is self._scene.image
        has_a_tool = self.is_aiming and active is self._scene.labels
        if has_a_tool or getattr(active, "mode", "pan_zoom") != "pan_zoom":
            if tile.is_of_a_cohort and not is_current:
                self._scene.show(tile.anchor)
        elif (yield from is_click(event)) and tile.is_open:
            if mark := self._mark_at(tile, event.position):
                self._binding.select(tile, mark)
            elif isinstance(tile.anchor, Image) and not is_current:
                self.turn_to(tile)
            if tile.is_of_a_cohort and active in self._scene.hung:
                self._scene.viewer.layers.selection.active = tile.masses().layer

    def turn_to(self, tile: Tile) -> None:
        """The selected lesion stays selected, if this view shows it."""
        selected, views = self._binding.selected(), [x.view for x in self._binding.tiles.values()]
        others = partners(views, (selected[0].id, selected[1].id)) if selected else []
        if same := next((mark for view, mark in others if view.id == tile.view_id), None):
            self._binding.select(tile, same)
        else:
            self._scene.show(tile.anchor)

    def _tile_at(self, position: Any) -> Tile | None:
        tiles = [x for x in self._binding.tiles.values() if x.is_open and x.anchor.visible]
        for tile in sorted(tiles, key=lambda tile: tile.anchor is not self._scene.image):
            pixel = self._pixel(tile, position)
            if ((pixel >= 0) & (pixel < tile.view.shape[-2:])).all():
                return tile
        return None

    def _pixel(self, tile: Tile, position: Any) -> Any:
        return np.rint(self._scene.pixel_at(tile.anchor, position)).astype(int)

    def _mark_at(self, tile: Tile, position: Any) -> Mark | None:
        """Of several, one in the current labels, and then the smallest."""
        row, column = self._pixel(tile, position)
        seen = {OWN} | {name for name, group in tile.groups.items() if group.layer.visible}
        current = self._binding.tied(self._scene.labels)
        hits = {}
        for mark in tile.view.marks:
            mass = mark.mass
            if not (mass and mark.group in seen and mark.frame == tile.frame):
                continue
            if mass.box.holds(column, row) and mass.crop[row - mass.box.y0, column - mass.box.x0]:
                hits[mark.id] = current is None or mark.group != current.group, mass.area
        return tile.view.mark(min(hits, key=lambda mark_id: hits[mark_id])) if hits else None


def is_click(event: Any) -> Generator[None, None, bool]:
    """For a mouse callback: wait for the release, and say whether it was a plain left click."""
    start, left = np.array(event.pos), event.button == 1
    yield
    while event.type == "mouse_move":
        yield
    return bool(left and np.abs(event.pos - start).max() < _STILL_PIXELS)
