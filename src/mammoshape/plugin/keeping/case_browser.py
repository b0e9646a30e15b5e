"""A cohort under review, one mass at a time."""

import functools
from pathlib import Path

from psygnal import Signal

from mammoshape.cohort.batches import Progress
from mammoshape.cohort.opening import open_review
from mammoshape.cohort.worklist import Worklist
from mammoshape.errors import InputError
from mammoshape.exam.mark import OWN, Mark
from mammoshape.exam.view import MarkKey, View
from mammoshape.plugin.binding.tile import Tile
from mammoshape.plugin.binding.viewer import Binding
from mammoshape.plugin.jobs import Job
from mammoshape.plugin.keeping.open_cohort import OpenCohort
from mammoshape.prompts import bounds


class CaseBrowser:
    changed = Signal()

    def __init__(self, binding: Binding, cohort: OpenCohort) -> None:
        self._binding, self._workspace, self._editor = binding, binding.workspace, binding.editor
        self._cohort, self.is_loading = cohort, False
        self.worklist: Worklist | None = None
        cohort.edited.connect(self._note_edits)
        cohort.closed.connect(self._forget)
        self._workspace.results_changed.connect(self._note_result)
        binding.editor.history_moved.connect(self._follow_undo)
        binding.scene.changed.connect(self._follow_selection)

    @property
    def tile(self) -> Tile | None:
        return next(iter(self._cohort.room.tiles), None) if self.worklist else None

    def opening(self, path: Path, folder: Path, progress: Progress) -> Job:
        """Returns what the reader should know."""
        load = functools.partial(open_review, path, folder, self._workspace.pipeline, progress)
        opened = yield from self._cohort.opening(folder, load, self)
        with self._binding.telling_of_another_model():
            self._workspace.use(opened.pipeline)
        self.worklist = Worklist(self._workspace, opened.review, opened.rows)
        return opened.notes

    def go_to(self, key: MarkKey) -> None:
        if self.worklist:
            self.worklist.current, self.is_loading = key, True
            self._editor.message.emit("")
            self._editor.edit_queue.submit(
                self._showing(self.worklist, key), self._editor.message.emit
            )
            self.changed.emit()

    def _showing(self, worklist: Worklist, key: MarkKey) -> Job:
        def is_wanted() -> bool:
            return self.worklist is worklist and key == worklist.current

        view_id = key[0]
        try:
            if is_wanted() and not (self.tile and self.tile.view_id == view_id):
                failures = yield from self._cohort.showing([(view_id,)], view_id, is_wanted)
                if failures:
                    raise InputError(failures[view_id])
            if is_wanted() and (tile := self.tile):
                yield from tile.getting_layers()
                self._select(tile, worklist.mark(key))
                self._cohort.prepare(list(filter(None, (key[0], worklist.next_view()))))
        finally:
            self.is_loading = self.is_loading and key != worklist.current
            self.changed.emit()

    def _select(self, tile: Tile, mark: Mark) -> None:
        scene, masses = self._binding.scene, tile.masses()
        masses.on_top = mark.id
        masses.draw()
        scene.show(tile.anchor)
        scene.viewer.layers.selection.active, masses.layer.mode = masses.layer, "pan_zoom"
        masses.layer.selected_label = mark.number
        if mark.frame is not None and tile.anchor.ndim > 2:
            scene.viewer.dims.set_current_step(0, mark.frame)
        if mark.mass:
            scene.zoom_to(tile.anchor, mark.mass.box)
        elif mark.prompt:
            scene.zoom_to(tile.anchor, bounds(mark.prompt))
        if not mark.mass:
            self._editor.message.emit(self._cohort.problems[tile.view_id].get(mark.id, ""))

    def _forget(self) -> None:
        self.worklist, self.is_loading = None, False
        self.changed.emit()

    def _note_edits(self, edited: list[View]) -> None:
        if worklist := self.worklist:
            current = worklist.current
            worklist.note_edits(edited)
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
        if worklist and before.id in worklist.view_ids:
            key = worklist.changed_case(before)
            if key != worklist.current:
                self.go_to(key)
