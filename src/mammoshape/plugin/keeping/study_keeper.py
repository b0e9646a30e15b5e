"""Saving studies, keeping a recovery copy of unsaved work, and asking before it is closed."""

import contextlib
import functools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from napari.layers import Image, Layer
from qtpy.QtCore import QEvent, QObject
from qtpy.QtWidgets import QFileDialog, QMessageBox

from mammoshape.errors import InputError
from mammoshape.exam.recovery import RecoveryCopy, leave_copy
from mammoshape.exam.study import SUFFIX, study_of, write_study
from mammoshape.plugin.binding.tile import Tile
from mammoshape.plugin.binding.viewer import Binding
from mammoshape.plugin.jobs import Job, Saver, message_of, single_shot, warn
from mammoshape.plugin.keeping.snapshot import snapshot

_Button = QMessageBox.StandardButton
_STUDY_FILES = f"Study (*{SUFFIX})"


class StudyKeeper(QObject):
    """As an event filter of the main window, it asks before that closes."""

    def __init__(self, binding: Binding) -> None:
        super().__init__()
        self._binding, self._copy = binding, RecoveryCopy()
        self.saver = Saver(lambda why: warn(f"The recovery copy could not be kept: {why}"))
        self.timer = single_shot(self._keep)
        binding.workspace.views_changed.connect(self._keep_soon)
        binding.closing.connect(self._leave_copy)

    def unsaved(self) -> list[Tile]:
        is_unsaved = self._binding.workspace.has_unsaved_work
        return [tile for tile in self._tiles() if is_unsaved(tile.view_id)]

    def saving(self, path: Path, layers: Sequence[Layer] | None = None) -> Job:
        """Save these layers' images with all the work on them, or everything. Returns a message."""
        binding, scene = self._binding, self._binding.scene
        layers = scene.layers if layers is None else layers
        anchors = {scene.homes.get(layer) or layer for layer in layers}
        for image in anchors.intersection(scene.of_kind(Image)):
            with contextlib.suppress(InputError):  # it is named below as left out
                binding.tile(image)
        tiles = [binding.tiles[x] for x in scene.layers if x in anchors and x in binding.tiles]
        if not tiles:
            raise InputError("A study needs an image. Open one first.")
        for group in (group for tile in tiles for group in tile.groups.values()):
            if group.problem:
                raise InputError(f"Nothing was saved. Mend '{group.layer.name}': {group.problem}")
        views = [tile.view for tile in tiles]
        if any(view.id in binding.workspace.blind for view in views):
            raise InputError(
                "A study would show the pathology. Your blind reading is saved as it is."
            )
        if path.resolve() in {view.file.resolve() for view in views if view.file}:
            raise InputError(f"{path} is open as an input. Choose another name.")
        study, left_out = snapshot(binding, tiles, layers)
        yield lambda: write_study(path, study())
        binding.workspace.note_saved(views)
        self._keep_soon()
        if left_out:
            notice = f"A study cannot hold these layers: {', '.join(left_out)}."
            warn(notice)
            return f"Saved {path}. {notice}"
        return f"Saved {path}."

    def save_now(self, path: Path, layers: Sequence[Layer] | None = None) -> None:
        for work in self.saving(path, layers):
            work()

    def take_over(self, copy: Path, view_ids: Iterable[str]) -> None:
        """Recovered work is still unsaved. Its old copy goes once a new one is there."""
        for view_id in view_ids:
            self._binding.workspace.note_unsaved(view_id)
        study, _ = snapshot(self._binding, self._tiles())

        def move() -> None:
            self._copy.keep(study())
            copy.unlink()

        self.saver.save(move, replaceable=False)

    def discard(self, copies: Sequence[Path], parent: Any) -> None:
        question = f"Delete {len(copies)} copies of unsaved work for good?"
        if QMessageBox.question(parent, "Unsaved work", question) == _Button.Yes:
            for copy in copies:
                self.saver.save(functools.partial(copy.unlink, missing_ok=True), replaceable=False)

    def eventFilter(self, window: QObject | None, event: QEvent | None) -> bool:
        if event is None or event.type() != QEvent.Type.Close or not self.unsaved():
            return False
        parent: Any = window
        question = "Save the work on these masses as a study before closing?"
        buttons = _Button.Save | _Button.Discard | _Button.Cancel
        answer = QMessageBox.question(parent, "Unsaved work", question, buttons, _Button.Save)
        if answer == _Button.Discard:
            self._binding.workspace.note_saved(tile.view for tile in self.unsaved())
        elif answer == _Button.Save and (path := ask_where_to_save(parent)):
            try:
                self.save_now(path)
            except Exception as error:
                warn(message_of(error))
        if self.unsaved():
            event.ignore()
            return True
        self._keep()
        return False

    def _tiles(self) -> list[Tile]:
        return [tile for tile in self._binding.tiles.values() if not tile.is_of_a_cohort]

    def _keep_soon(self) -> None:
        self.timer.start(0)

    def _keep(self) -> None:
        self.timer.stop()
        if self._binding.scene.viewer is not None and self.unsaved():
            study, _ = snapshot(self._binding, self._tiles())
            self.saver.save(lambda: self._copy.keep(study()))
        else:
            self.saver.save(self._copy.discard)

    def _leave_copy(self, view_id: str) -> None:
        """Work that goes with a deleted layer can still be recovered."""
        if any(tile.view_id == view_id for tile in self.unsaved()):
            study = study_of(self._binding.workspace, [view_id])
            self.saver.save(lambda: leave_copy(study), replaceable=False)
            self._binding.editor.message.emit(
                "The unsaved work on it is kept under Recover in Analyze."
            )


def ask_where_to_save(parent: Any, proposal: str = "study") -> Path | None:
    name, _ = QFileDialog.getSaveFileName(parent, "Save", proposal, _STUDY_FILES)
    if not name:
        return None
    if name.lower().endswith(SUFFIX):
        return Path(name)
    path = Path(name + SUFFIX)
    if path.exists():  # the dialog has not asked about replacing this one
        return ask_where_to_save(parent, str(path))
    return path
