"""What is to be drawn over each image in sight. It is all read from the workspace at each frame."""

import math

import numpy as np
from napari.layers import Image
from psygnal import Signal

from mammoshape.display.sketches import Sketch, Stroke
from mammoshape.exam.lesions import partners
from mammoshape.exam.mark import OWN
from mammoshape.exam.pairing import opposite_views
from mammoshape.exam.view import Marked, MarkKey
from mammoshape.plugin.binding.details_cache import DetailsCache
from mammoshape.plugin.binding.fill import MOST_OUTLINES
from mammoshape.plugin.binding.tile import Tile
from mammoshape.plugin.binding.viewer import Binding
from mammoshape.plugin.jobs import single_shot
from mammoshape.plugin.keeping.exam_browser import ExamBrowser

_NOTE_MS = 2500


class Aids:
    """The reading aids: outlines, captions, titles, suggestions, and the band on the other view.

    Calipers, the heat map and the `constructions` are those of the selected mass.

    The `note` is a line in the canvas's corner. While it `is_veiled`, nothing is drawn.
    """

    changed = Signal()

    def __init__(self, binding: Binding, details: DetailsCache, exam_browser: ExamBrowser) -> None:
        self._binding, self._scene, self._workspace = binding, binding.scene, binding.workspace
        self._details, self._exam_browser, self._room = details, exam_browser, exam_browser.room
        self.shows_calipers = self.shows_heat_map = self.is_veiled = False
        self.constructions: tuple[MarkKey, list[Stroke]] | None = None
        self.note, self._note_timer = "", single_shot(self.show_note)

    def show_note(self, note: str = "") -> None:
        self.note = note
        if note:
            self._note_timer.start(_NOTE_MS)
        self.changed.emit()

    def toggle_calipers(self) -> None:
        self.shows_calipers = not self.shows_calipers
        lacks_a_mass = self.shows_calipers and not self._binding.selected()
        self.show_note("Select a mass to measure." if lacks_a_mass else "")

    def show_heat_map(self, on: bool) -> None:
        self.shows_heat_map = on
        self.changed.emit()

    def construct(self, constructions: tuple[MarkKey, list[Stroke]] | None) -> None:
        self.constructions = constructions
        self.changed.emit()

    def veil(self, on: bool) -> None:
        """Leave the images alone on the canvas, or bring everything back."""
        scene, self.is_veiled = self._scene, on
        while scene.veiled:
            layer, opacity = scene.veiled.popitem()
            layer.opacity = opacity
        for layer in scene.viewer.layers:
            if on and layer.opacity and not isinstance(layer, Image):
                scene.veiled[layer], layer.opacity = layer.opacity, 0
        self.changed.emit()

    def sketches(self) -> list[Sketch]:
        if self.is_veiled or not self._scene.draws_outlines:
            return []
        tiles = [tile for tile in self._binding.tiles.values() if tile.is_open]
        selected = self._binding.selected()
        lesion = [selected] if selected else []
        if selected and selected[1].lesion:
            lesion += partners((tile.view for tile in tiles), (selected[0].id, selected[1].id))
        shown = [tile for tile in tiles if tile.anchor.visible]
        # One layer of masses serves them all, so its eye hides them all.
        hides_own = any(not tile.groups[OWN].layer.visible for tile in shown if OWN in tile.groups)
        return [self._sketch(tile, lesion, hides_own) for tile in shown]

    def _sketch(self, tile: Tile, lesion: list[Marked], hides_own: bool) -> Sketch:
        """The `lesion` is the selected mass, and then the others that show the same."""
        view, frame, suggestions = tile.view, tile.frame, self._binding.editor.suggestions
        sketch = Sketch(self._scene.to_world(tile.anchor), view.shape[-2:], self._title(tile))
        sketch.is_current = tile is self._room.tile and len(self._room.films) > 1
        selected = {mark.id for other, mark in lesion if other.id == view.id}
        groups = [name for name, x in tile.groups.items() if name != OWN and x.layer.visible]
        if not hides_own:
            groups.append(OWN)
        for name in groups:
            marks = [mark for mark in view.group(name).values() if mark.frame == frame]
            is_crowded = len(view.group(name)) > MOST_OUTLINES
            if is_crowded:
                marks = [mark for mark in marks if mark.id in selected]
            if is_crowded and name in tile.groups:
                rows = tile.groups[name].rows
            else:
                rows = self._workspace.table((view.id, name))
            for mark in marks:
                sketch.add_mark(mark, rows.get(mark.number, {}), mark.id in selected)
        for each in suggestions.shown(view):
            if each.frame == frame:
                sketch.add_suggestion(each, suggestions.chosen == (view.id, each))
        if lesion:
            its_view, its_mark = lesion[0]
            if its_view.id == view.id and its_mark.frame == frame:
                self._add_details(sketch, lesion[0])
            elif not selected:
                self._add_band(sketch, tile, lesion[0])
        return sketch

    def _add_details(self, sketch: Sketch, selected: Marked) -> None:
        if self.constructions and self.constructions[0] == (selected[0].id, selected[1].id):
            sketch.strokes += self.constructions[1]
        is_wanted = self.shows_calipers or self.shows_heat_map
        if is_wanted and (details := self._details.of(*selected)):
            if self.shows_calipers:
                sketch.add_calipers(details)
            if self.shows_heat_map and details.explanation:
                sketch.heat_map = details.explanation.heat_map

    def _add_band(self, sketch: Sketch, tile: Tile, selected: Marked) -> None:
        view, mark = selected
        there, here = (self._room.films.get(each.id) for each in (view, tile.view))
        is_opposite = view.exam_key == tile.view.exam_key and opposite_views([view, tile.view])
        if is_opposite and mark.mass and there and there.landmarks and here and here.landmarks:
            offsets = there.landmarks.offsets(np.array(mark.mass.box.centre[::-1]))
            sketch.add_band(here, math.hypot(*offsets))

    def _title(self, tile: Tile) -> str:
        view, film = tile.view, self._room.films.get(tile.view_id)
        unscaled = not view.spacing and any(other.view.spacing for other in self._room.tiles)
        remarks = {
            "earlier": view.id == self._exam_browser.earlier,
            "mirrored": film is not None and film.flips[0] != film.flips[1],
            "size unknown": film is not None and unscaled,
            "no mass": view.is_read and not view.masses,
            "read": view.is_read and bool(view.masses),
        }
        name = view.title or (tile.anchor.name if len(self._room.films) > 1 and film else "")
        date = [str(view.date)] if view.date else []
        lines = [name, *date, ", ".join(remark for remark, holds in remarks.items() if holds)]
        return "\n".join(filter(None, lines))
