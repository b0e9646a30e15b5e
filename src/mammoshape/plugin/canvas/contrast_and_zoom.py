"""How the images in sight are shown: their window, their polarity, and the zoom on a mass."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Image
from napari.utils.colormaps import Colormap

from mammoshape.display.grey_windows import dragged, fitted_window, presets_of
from mammoshape.errors import InputError
from mammoshape.io.dicom_grey import Window
from mammoshape.io.dicom_presets import Preset
from mammoshape.mammogram import Array
from mammoshape.mass import Box
from mammoshape.plugin.binding.marks_layer import SELECT_A_MASS
from mammoshape.plugin.binding.room import Room
from mammoshape.plugin.binding.tile import Tile
from mammoshape.plugin.binding.viewer import Binding
from mammoshape.plugin.canvas.aids import Aids
from mammoshape.plugin.jobs import Job


@dataclass
class _BeforeZoom:
    """What to put back after zooming to a mass. `target` is the mass or suggestion in sight."""

    centre: Any
    zoom: float
    windows: dict[Image, Window]
    target: object = None


class ContrastAndZoom:
    """An exam's views change together. Only the display changes, never a measurement."""

    def __init__(self, binding: Binding, room: Room, aids: Aids) -> None:
        self._binding, self._scene, self._room, self._aids = binding, binding.scene, room, aids
        self._is_inverted, self._preset = False, 0
        self._curves: dict[Image, Array] = {}
        self._before: _BeforeZoom | None = None
        room.rehung.connect(self._start_anew)
        self._scene.viewer.layers.events.removed.connect(self._forget)

    @property
    def takes_right_button(self) -> bool:
        """Not in napari's polygon tool, where that button takes a vertex back."""
        is_ours = self._scene.image in self._binding.tiles
        return is_ours and getattr(self._scene.active, "mode", "") != "polygon"

    def drag_window(self, right: float, down: float) -> None:
        for tile in self._tiles():
            tile.anchor.contrast_limits = dragged(tile.anchor.contrast_limits, right, down)
        self._tell_of_window()

    def cycling_presets(self) -> Job:
        tiles = self._tiles()
        views = [(tile.view, tile.frame) for tile in tiles]
        presets: list[list[Preset]] = yield lambda: [presets_of(*each) for each in views]
        if all(tile.is_open for tile in tiles):
            self._preset += 1
            chosen = [own[self._preset % len(own)] for own in presets]
            for tile, preset in zip(tiles, chosen, strict=True):
                tile.anchor.contrast_limits = preset.window
                self._curves.pop(tile.anchor, None)
                if preset.curve is not None:
                    self._curves[tile.anchor] = preset.curve
                self._set_greys(tile.anchor)
            self._aids.show_note(f"Preset: {chosen[0].name}")

    def invert(self) -> None:
        tiles = self._tiles()
        lowest_is_black = not tiles[0].anchor.colormap.colors[0, :3].any()
        self._is_inverted = lowest_is_black
        for tile in tiles:
            self._set_greys(tile.anchor)
        self._aids.show_note("Inverted" if self._is_inverted else "")

    def toggle_zoom(self) -> None:
        """To the selected mass, or else the next suggestion; and back to where it was."""
        camera = self._scene.viewer.scene.camera
        if before := self._before:
            self.leave_zoom()
            camera.center, camera.zoom = before.centre, before.zoom
        elif self._target() is None:
            raise InputError(SELECT_A_MASS)
        else:
            self._before = _BeforeZoom(camera.center, camera.zoom, {})
            self.follow_target()

    def leave_zoom(self) -> None:
        """Give the images their windows back."""
        before, self._before = self._before, None
        if before:
            for image, window in before.windows.items():
                image.contrast_limits = window

    def follow_target(self) -> None:
        """While zoomed, each mass that is selected is zoomed to."""
        if (before := self._before) and (target := self._target()):
            name, tile, frame, box = target
            if name != before.target and (image := tile.view.image(frame)):
                before.target = name
                before.windows.setdefault(tile.anchor, tuple(tile.anchor.contrast_limits))
                tile.anchor.contrast_limits = fitted_window(image.pixels, box)
                self._scene.zoom_to(tile.anchor, box)

    def _target(self) -> tuple[object, Tile, int | None, Box] | None:
        selected, chosen = self._binding.selected(), self._binding.editor.suggestions.chosen
        if selected and selected[1].mass and (tile := self._binding.tile_of(selected[0].id)):
            return (tile.view_id, selected[1].id), tile, selected[1].frame, selected[1].mass.box
        if chosen and (tile := self._binding.tile_of(chosen[0])) and tile.anchor.visible:
            return chosen, tile, chosen[1].frame, chosen[1].detection.box
        return None

    def _tiles(self) -> list[Tile]:
        """The current one first."""
        current = self._binding.current_tile()
        others = self._room.tiles if current is self._room.tile else ()
        return [current, *(tile for tile in others if tile is not current)]

    def _set_greys(self, image: Image) -> None:
        colormap: Any = "gray_r" if self._is_inverted else "gray"
        if (curve := self._curves.get(image)) is not None:
            greys = 1 - curve if self._is_inverted else curve
            colormap = Colormap(np.column_stack([greys, greys, greys]), name="preset")
        if image.colormap.name != colormap:
            image.colormap = colormap

    def _forget(self, event: Any) -> None:
        self._curves.pop(event.value, None)
        if self._before and event.value in self._before.windows:
            self.leave_zoom()

    def _start_anew(self) -> None:
        """Inversion is a reader's habit, so it stays."""
        self._before, self._preset, self._curves = None, 0, {}
        for tile in self._room.tiles:
            self._set_greys(tile.anchor)

    def _tell_of_window(self) -> None:
        low, high = self._tiles()[0].anchor.contrast_limits
        self._aids.show_note(f"Width {high - low:.4g}, level {(low + high) / 2:.4g}")
