"""A cohort under review: its views are in the workspace, and one tile shows them in turn."""

import functools
from pathlib import Path

from napari.layers import Layer
from psygnal import Signal

from mammoshape.cohort.batches import Progress
from mammoshape.cohort.opening import open_review
from mammoshape.cohort.worklist import Worklist
from mammoshape.display.views import LayerData, image_layer, middle_image
from mammoshape.errors import InputError
from mammoshape.exam.assessing import with_outlines_loaded
from mammoshape.exam.mark import OWN, Mark
from mammoshape.exam.view import MarkKey, View
from mammoshape.io.locks import Lock
from mammoshape.plugin.binding.tile import Tile
from mammoshape.plugin.binding.viewer import Binding
from mammoshape.plugin.jobs import Job, Saver, in_thread, warn
from mammoshape.prompts import bounds


class Reviewing:
    """`widgets` counts the open ones that show it."""

    changed = Signal()

    def __init__(self, binding: Binding) -> None:
        self._binding, self._workspace, self._editor = binding, binding.workspace, binding.editor
        self.saver = Saver(lambda why: warn(f"The review could not be saved: {why}"))
        self.worklist: Worklist | None = None
        self.is_loading, self.widgets = False, 0
        self._aside: dict[str, list[Layer]] = {}
        self._lock: Lock | None = None
        self._problems: dict[str, dict[str, str]] = {}  # of the views that have been loaded
        self._workspace.views_changed.connect(self._save)
        self._workspace.results_changed.connect(self._note_result)
        binding.editor.stepped.connect(self._follow_undo)
        binding.scene.changed.connect(self._follow_selection)

    @property
    def tile(self) -> Tile | None:
        return next((tile for tile in self._binding.tiles.values() if tile.is_of_a_review), None)

    def opening(self, path: Path, folder: Path, progress: Progress) -> Job:
        """Returns what the reader should know."""
        self.close()
        lock = Lock(folder / ".lock", f"Another window is reviewing this cohort, in {folder}.")
        try:
            opened = yield functools.partial(
                open_review, path, folder, self._workspace.pipeline, progress
            )
        except BaseException:
            lock.release()
            raise
        review = opened.review
        with self._binding.telling_of_another_model():
            self._workspace.use(opened.pipeline)
        self._workspace.open(review.views)
        self._lock, self.worklist = lock, Worklist(self._workspace, review, opened.rows)
        self.saver.save(functools.partial(review.save, review.views))  # with the cohort's fixes
        return opened.notes

    def leave(self) -> None:
        """Once the last of its widgets is closed, another window may take the review."""
        self.widgets -= 1
        if not self.widgets:
            self._editor.edits.soon(self.close, warn)

    def close(self) -> None:
        if (worklist := self.worklist) and self._lock:
            self.saver.wait()
            self._lock.release()
            self._hide()
            self.worklist, self._problems, self._aside = None, {}, {}
            self._workspace.close(worklist.views)

    def go_to(self, key: MarkKey) -> None:
        if self.worklist:
            self.worklist.current, self.is_loading = key, True
            self._editor.message.emit("")
            self._editor.edits.submit(self._showing(self.worklist, key), self._editor.message.emit)
            self.changed.emit()

    def _showing(self, worklist: Worklist, key: MarkKey) -> Job:
        if key != worklist.current:  # the reader has paged on
            return
        view, pipeline = self._editor.view(key[0]), self._workspace.pipeline
        try:
            if view.id not in self._problems:
                view, problems = yield functools.partial(with_outlines_loaded, view, pipeline)
                self._problems[view.id], worklist.views[view.id] = problems, view
                self._workspace.open([view])
            if not view.has_image:
                raise InputError("This case has no image.")
            if (tile := self.tile) is None or tile.view_id != view.id:
                tile = self._put(view, (yield functools.partial(image_layer, view)))
            self._select(tile, worklist.mark(key))
        except InputError:
            self._hide()  # the last patient's image must not stand under this name
            raise
        finally:
            self.is_loading = self.is_loading and key != worklist.current
            self.changed.emit()
        if ahead := worklist.next_view():
            in_thread(lambda: middle_image(ahead.read()))  # which fills a cache

    def _put(self, view: View, image: LayerData) -> Tile:
        if (tile := self.tile) and tile.anchor.ndim == len(view.shape):
            self._workspace.withdraw((tile.view_id, OWN))
            self._put_aside(tile)
            tile.show(view.id, image[0], image[1]["contrast_limits"])
        else:
            self._hide()
            tile = self._binding.add_tile(Layer.create(*image), view.id)
            tile.is_of_a_review = True
            self._binding.scene.viewer.add_layer(tile.anchor)
            self._binding.scene.viewer.canvas.overlays.scale_bar.visible = True
        for layer in self._aside.pop(view.id, ()):
            if layer in self._binding.scene.homes:
                self._binding.scene.homes[layer], layer.visible = tile.anchor, True
        self._workspace.request((view.id, OWN), ("shape",), diagnosis=True)
        return tile

    def _put_aside(self, tile: Tile) -> None:
        """The user's own layers stay with their case, and show again with it."""
        scene = self._binding.scene
        theirs = [x for x in scene.on(tile.anchor) if x not in (*scene.derived, tile.boxes)]
        self._aside[tile.view_id] = [x for x in theirs if not self._binding.tied(x)]
        for layer in self._aside[tile.view_id]:
            scene.homes[layer], layer.visible = None, False

    def _select(self, tile: Tile, mark: Mark) -> None:
        scene, masses, _ = self._binding.scene, tile.masses(), tile.boxes_layer()
        masses.on_top = mark.id
        masses.draw()
        scene.show(tile.anchor)
        scene.viewer.layers.selection.active, masses.layer.mode = masses.layer, "pan_zoom"
        masses.layer.selected_label = mark.number
        if mark.frame is not None and tile.anchor.ndim > 2:
            scene.viewer.dims.set_current_step(0, mark.frame)
        if box := mark.mass.box if mark.mass else mark.prompt and bounds(mark.prompt):
            scene.zoom_to(tile.anchor, box)
        if not mark.mass:
            self._editor.message.emit(self._problems[tile.view_id].get(mark.id, ""))

    def _hide(self) -> None:
        if (tile := self.tile) and self._binding.scene.viewer is not None:
            self._put_aside(tile)
            groups = [group.layer for group in tile.groups.values()]
            self._binding.scene.remove(tile.anchor, tile.boxes, *groups)

    def _save(self, view_ids: list[str]) -> None:
        if worklist := self.worklist:
            current = worklist.current
            if worklist.note_edits(view_ids):
                self.saver.save(functools.partial(worklist.review.save, [*worklist.views.values()]))
            if worklist.current != current:
                self.go_to(worklist.current)

    def _note_result(self) -> None:
        if self.worklist:
            self.worklist.note_result()

    def _follow_selection(self) -> None:
        """The current case is always the selected mass, so that no key acts on another."""
        if self.worklist and (tile := self.tile) and not self.is_loading and OWN in tile.groups:
            mark = tile.view.group(OWN).get(tile.groups[OWN].layer.selected_label)
            if mark and (key := (tile.view_id, mark.id)) in self.worklist.cases:
                self.worklist.current = key

    def _follow_undo(self, before: View) -> None:
        worklist = self.worklist
        if worklist and before.id in worklist.views:
            key = worklist.changed_case(before)
            if key != worklist.current:
                self.go_to(key)
