"""Analyze: find, click or box a mass, and its outline, features and probability appear."""

import functools
from pathlib import Path

from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtWidgets import QMenu

from mammoshape.errors import InputError
from mammoshape.exam.mark import OWN
from mammoshape.exam.recovery import recoverable
from mammoshape.exam.workspace import Request
from mammoshape.plugin.binding.tile import Tile
from mammoshape.plugin.jobs import Job
from mammoshape.plugin.keeping.study_keeper import ask_where_to_save
from mammoshape.plugin.parts.choices import image_choice
from mammoshape.plugin.parts.controls import row
from mammoshape.plugin.parts.finder import Finder
from mammoshape.plugin.parts.lesion_link import LesionLink
from mammoshape.plugin.parts.open_dialogs import ask_to_open, open_as_layers
from mammoshape.plugin.parts.panel import Panel
from mammoshape.plugin.parts.workbench import Workbench

_OPEN = "Open a mammogram, its outlines or a saved study."
_DRAW = "Drag a loose box around a mass."
_START = f"{_DRAW} Or press Find masses."


class AnalyzeWidget(Panel):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, _OPEN)
        self._set_up_for: tuple[Layer | None, Tile | None] = None, None
        self.watch(self._set_up)
        self.image = image_choice(self)
        self.bench = bench = Workbench(
            self, lambda: self.binding.tiles.get(self.scene.image), _OPEN
        )
        self.link = LesionLink(self, bench.masses)
        self.open = self.button("Open", _OPEN, self._ask_what_to_open)
        self.save = self.button("Save study", "Save the work on all open images.", self._save)
        self.recover = self.button(
            "Recover unsaved work", "From a crash, or from a deleted image.", lambda: None
        )
        self.recover.native.setMenu(QMenu(self.native))
        self.session.study_keeper.saver.jobs.polled.connect(self._offer_recovery)
        self.finder = finder = Finder(self, bench.tile)
        self.lay_out([row(self.image, self.open, label="Image")], self.recover)
        self.lay_out([], row(finder.find, finder.click, bench.draw, bench.edit), finder.decisions)
        self.lay_out([], bench.tools.row, self.spinner, self.status)
        self.lay_out(
            [self.link.field], row(self.save, bench.exporter.button, bench.view_menu.button)
        )
        bench.lay_out()
        self._offer_recovery()

    def open_file(self, path: Path, is_recovered: bool = False) -> None:
        open_as_layers(self, path, is_recovered)

    def _set_up(self) -> None:
        """Give the current image its layers, and analyse what is there. No outline changes."""
        image = self.scene.image
        if (image, self.binding.tiles.get(image)) == self._set_up_for:
            return
        self._set_up_for = image, None
        if image is None:
            self.say(_OPEN)
            return
        tile = self.binding.tile(image)
        self._set_up_for = image, tile
        if not tile.is_of_a_cohort:
            key = tile.view_id, OWN
            shown = self.workspace.requests.get(key, Request()).features
            features = tuple(dict.fromkeys((*self.editor.features, *shown)))
            self.workspace.request(key, features, diagnosis=True)
            self.scene.show(image)
            self.run_job(self._outlining(tile))

    def _outlining(self, tile: Tile) -> Job:
        yield from tile.getting_layers()
        if tile.is_open and tile.anchor is self.scene.image:
            masses = tile.masses()
            if masses.marks and masses.layer.selected_label not in masses.marks:
                masses.layer.selected_label = max(masses.marks)
            if not tile.view.marks:
                self.bench.use_boxes("add_rectangle")
        if not tile.is_open:
            return
        done = yield from tile.boxing(lambda boxing: boxing.outline())
        messages = done.messages()
        if not messages and not done.view.marks:
            messages = [_START]
        self.say(*messages)

    def _ask_what_to_open(self) -> None:
        ask_to_open(self, _OPEN, self._open_other)

    def _open_other(self, path: Path) -> None:
        if path.suffix.lower() in (".csv", ".tsv", ".xls", ".xlsx"):
            raise InputError(f"{path.name} holds no outlines. Open a table of masses in Review.")
        self.open_file(path)  # which says why it cannot be read

    def _save(self) -> None:
        self.bench.tile()  # without an image, this says so before the dialog opens
        if path := ask_where_to_save(self.native):

            def job() -> Job:
                self.say((yield from self.session.study_keeper.saving(path)))

            self.editor.with_results(job(), self.say)

    def _offer_recovery(self) -> None:
        if not self.is_open or self.session.study_keeper.saver.jobs.busy:
            return
        copies, menu = recoverable(), self.recover.native.menu()
        self.recover.native.setVisible(bool(copies))
        menu.clear()
        for path in copies:
            recover = functools.partial(self.open_file, path, is_recovered=True)
            menu.addAction(path.stem.replace("&", "&&"), functools.partial(self.attempt, recover))
        menu.addSeparator()
        menu.addAction(
            "Discard all", lambda: self.session.study_keeper.discard(copies, self.native)
        )
