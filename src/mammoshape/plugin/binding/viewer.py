"""Keeps a viewer's layers and its workspace in step, whether or not a widget is open."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer
from psygnal import Signal

from mammoshape.display.arrivals import ALONE, ARRIVAL, PROMPTS, Arrival
from mammoshape.errors import InputError
from mammoshape.exam import painting
from mammoshape.exam.mark import OWN, Mark
from mammoshape.exam.study import open_study
from mammoshape.exam.view import Marked, View, middle_hash
from mammoshape.plugin.binding import grids
from mammoshape.plugin.binding.editor import Editor
from mammoshape.plugin.binding.foreign_images import from_its_dicom_file, mend_polarity, view_of
from mammoshape.plugin.binding.marks_layer import MarksLayer
from mammoshape.plugin.binding.scene import Scene
from mammoshape.plugin.binding.tile import Tile
from mammoshape.plugin.jobs import Job, pause, single_shot, warn

# How long a table keeps its old rows while new ones are computed. Those usually come sooner.
_STALE_MS = 300
_OUTDATED = (
    "The model or its networks have changed since this study was saved, so its diagnoses are "
    "computed anew. The saved ones stay in the table, in the columns that end in _saved."
)


class Binding:
    """`tiles` are by their anchor layer. An image gets one when it is first worked on."""

    closing = Signal(str)  # this view, or some of its marks, are about to go with their layer
    published = Signal()

    def __init__(self, viewer: ViewerModel) -> None:
        self.editor, self.scene = Editor(), Scene(viewer)
        self.workspace = self.editor.workspace
        self.tiles: dict[Layer, Tile] = {}
        self._is_receiving = False
        self._publishing = single_shot(self._publish)
        self.workspace.views_changed.connect(self._draw)
        self.workspace.results_changed.connect(self._publish_when_current)
        self.scene.arriving.connect(self._lend_layers)
        self.scene.dropped.connect(self._forget)
        self.editor.history_moved.connect(self._bring_into_sight)
        viewer.layers.events.inserted.connect(self._on_inserted, position="last")
        viewer.layers.events.removed.connect(self._on_removed)
        viewer.layers.events.reordered.connect(self._follow_sight_soon)
        viewer.layers.selection.events.active.connect(self.scene.follow_selection)
        for changed in (
            viewer.layers.selection.events.active,
            viewer.dims.events.ndisplay,
            viewer.dims.events.order,
            viewer.canvas.grid.events.enabled,
        ):
            changed.connect(self.adjust_looks)
        for layer in list(viewer.layers):
            self._receive(layer, is_new=False)

    def tile_of(self, view_id: str | None) -> Tile | None:
        return next((tile for tile in self.tiles.values() if tile.view_id == view_id), None)

    def add_tile(self, anchor: Layer, view_id: str) -> Tile:
        self.tiles[anchor] = Tile(self.editor, self.scene, anchor, view_id, self.tiles.values)
        return self.tiles[anchor]

    def retire(self, tile: Tile) -> None:
        self.tiles.pop(tile.anchor).retire()

    def selected(self) -> Marked | None:
        """The mass that is selected in the current labels."""
        masses = self.tied(self.scene.labels)
        return masses.selection if masses else None

    def current_tile(self) -> Tile:
        if self.scene.image is None:
            raise InputError("Open a mammogram first.")
        return self.tile(self.scene.image)

    def own_masses(self) -> MarksLayer | None:
        """Our layer of masses on the current image, if it has one."""
        tile = self.tiles.get(self.scene.image)
        return tile.own_masses if tile else None

    def select(self, tile: Tile, mark: Mark | None) -> None:
        """Make its view the current one. None selects no mass there."""
        if isinstance(tile.anchor, Image) and tile.anchor is not self.scene.image:
            self.scene.show(tile.anchor)
        masses = tile.groups[mark.group] if mark and mark.group != OWN else tile.masses()
        masses.layer.selected_label = mark.number if mark else tile.view.last_number + 1
        self.scene.choose(masses.layer)

    def adjust_looks(self) -> None:
        for tile in list(self.tiles.values()):
            tile.adjust_looks()

    def tile(self, anchor: Layer) -> Tile:
        if anchor not in self.tiles:
            view = view_of(anchor)
            self.workspace.open([view])
            self.add_tile(anchor, view.id)
            if original := from_its_dicom_file(view):
                mend_polarity(anchor, view, original)
                spacing, source = original.spacing, original.spacing_source
                if spacing and not view.spacing:
                    self.workspace.amend(
                        view.id, partial(replace, spacing=spacing, spacing_source=source)
                    )
        return self.tiles[anchor]

    def tied(self, layer: Layer | None) -> MarksLayer | None:
        groups = (group for tile in self.tiles.values() for group in tile.groups.values())
        return next((group for group in groups if group.layer is layer), None)

    def marks_layer(self, layer: Labels | None, earlier: tuple[Mark, ...] = ()) -> MarksLayer:
        """Tie any labels layer to the workspace. `earlier` are its marks from another image."""
        if layer is None:
            raise InputError("There is no labels layer. Segment or paint a mass first.")
        data, image = grids.full_resolution(layer), self.scene.homes.get(layer)
        if layer in self.scene.unsure:
            raise InputError(f"'{layer.name}' fits several images. Choose its own under Image.")
        if image is not None and not grids.fits(layer, image):
            raise InputError(
                f"'{layer.name}' does not lie on the pixels of '{image.name}'. "
                "Choose its own image, or none for outline features."
            )
        if (tied := self.tied(layer)) is None:
            painted, tile = painting.painted_in(data), self.tile(image or layer)
            if tile.is_of_a_cohort:
                raise InputError("On a cohort's image, paint in the Masses layer.")
            group = layer.name
            while group in tile.groups or tile.view.group(group):
                group += "+"
            added = painting.repainted(tile.view, group, {}, painted).group(group)
            labels = {mark.number: mark.reader_label for mark in earlier}
            marks = tuple(replace(m, reader_label=labels.get(n, "")) for n, m in added.items())
            self.workspace.amend(
                tile.view_id, lambda v: replace(v, marks=v.marks + marks), is_work=True
            )
            if image is not None and grids.geometry_of(layer)[0] and not tile.view.spacing:
                grids.set_grid(image, grids.grid_of(layer))
            tied, self.scene.homes[layer] = tile.tie(layer, group), image
        tied.read()
        if tied.problem:
            raise InputError(tied.problem)
        return tied

    def current_masses(self) -> MarksLayer:
        masses = self.marks_layer(self.scene.labels)
        if not masses.marks:
            raise InputError(f"'{masses.layer.name}' is empty. Segment or paint a mass first.")
        return masses

    def move(self, layer: Labels, image: Image | None) -> None:
        """The user says which image a labels layer belongs to."""
        tied = self.tied(layer)
        if tied and tied.group == OWN:
            raise InputError(
                f"'{layer.name}' belongs to '{tied.view.name}'. Duplicate it to use it on another."
            )
        request = self.workspace.requests.get(tied.key) if tied else None
        marks = tuple(tied.marks.values()) if tied else ()
        self._release(layer)
        self.scene.unsure.discard(layer)
        self.scene.homes[layer] = image
        if image is not None and grids.fits(layer, image):
            grids.place_on(layer, image)
        self.scene.choose(layer)
        if tied:
            key = self.marks_layer(layer, marks).key
            if request:
                self.workspace.request(key, request.features, request.diagnosis)

    @contextlib.contextmanager
    def telling_of_another_model(self) -> Iterator[None]:
        """Warn if a study or a run that is opened meanwhile changes the model of open masses."""
        before, is_in_use = self.workspace.pipeline.results_key, bool(self.workspace.requests)
        yield
        now = self.workspace.pipeline
        if is_in_use and now.model and now.results_key != before:
            threshold = now.model.card.threshold
            warn(
                f"All open masses now use the model '{now.model.name}' at threshold {threshold:g}."
            )

    def _on_new_pixels(self, event: Any) -> None:
        if (tile := self.tiles.get(image := event.source)) is None or tile.is_drawing:
            return
        if image.ndim > 3 or grids.shape_of(image) != tile.view.shape:  # it is another image
            self._release(image)
            self.scene.homes |= dict.fromkeys(self.scene.on(image))
            self.scene.changed.emit()
        else:
            pixels = grids.full_resolution(image)
            new = {"pixels": pixels, "fingerprint": middle_hash(pixels, tile.view.shape)}
            self.workspace.amend(tile.view_id, lambda view: replace(view, **new))

    def _on_inserted(self, event: Any) -> None:
        if event.value not in self.scene.shelved:
            # The layers that come with an image follow it, so it borrows none yet.
            self._is_receiving = True
            try:
                self._receive(event.value, is_new=True)
            finally:
                self._is_receiving = False

    def _receive(self, layer: Layer, is_new: bool) -> None:
        scene, is_ours = self.scene, layer in self.scene.homes
        if isinstance(arrival := layer.metadata.get(ARRIVAL), Arrival):
            del layer.metadata[ARRIVAL]
            self._take_over(layer, arrival)
        if isinstance(layer, Image) and layer not in scene.derived:
            layer.events.visible.connect(self._follow_sight_soon)
            layer.events.data.connect(self._on_new_pixels)
            for other in scene.viewer.layers:
                scene.settle(other, by_sight=False)
            if layer.source.parent is None and layer.visible:  # a duplicate changes nothing
                scene.show(layer, alone=bool(self.editor.live_widgets))
            self._follow_sight_soon()
        scene.settle(layer, by_sight=is_new)
        if is_new and layer.source.path and (home := scene.homes.get(layer)) is not None:
            grids.place_on(layer, home)  # napari's own files of shapes and labels have no grid
        is_in_sight = scene.homes.get(layer) is scene.image or not is_ours
        if isinstance(layer, Labels) and is_in_sight and (scene.labels is None or layer.visible):
            scene.choose(layer)
        scene.changed.emit()

    def _take_over(self, layer: Layer, arrival: Arrival) -> None:
        view_id, study = arrival.view_id, arrival.study
        if study and view_id and view_id not in self.workspace.views:
            with self.telling_of_another_model():
                open_study(self.workspace, study)
            if study.has_outdated_diagnoses:
                warn(_OUTDATED)
        if arrival.role == ALONE:
            self.scene.homes[layer] = None
        tile = self.tile_of(view_id)
        if tile is None and view_id and arrival.role in ("image", "marks"):
            tile = self.add_tile(layer, view_id)
        if tile and arrival.role != "image":
            self.scene.homes[layer] = None if tile.anchor is layer else tile.anchor
        if tile and arrival.role == "boxes" and tile.boxes is None:
            tile.tie_boxes(layer)
        elif tile and arrival.role == "marks" and arrival.group not in tile.groups:
            tile.tie(layer, arrival.group, arrival.columns)
            self._publishing.start(0)
        elif (
            tile
            and arrival.role == PROMPTS
            and self.editor.live_widgets
            and not tile.is_of_a_cohort
        ):
            self.editor.edit_queue.submit(
                tile.outlining(layer, again=False), self.editor.message.emit
            )

    def _on_removed(self, event: Any) -> None:
        if event.value not in self.scene.shelved:
            self._forget(event.value)

    def _forget(self, layer: Layer) -> None:
        self._release(layer)
        self.scene.forget(layer)
        self._follow_sight_soon()

    def _release(self, layer: Layer) -> None:
        if tile := self.tiles.get(layer):
            self.closing.emit(tile.view_id)
            del self.tiles[layer]
            for group in tile.groups.values():
                group.untie()
            if tile.is_of_a_cohort:
                self.workspace.withdraw((tile.view_id, OWN))
                self.editor.edit_queue.soon(partial(self.scene.remove, *tile.layers), warn)
            else:
                self.workspace.close([tile.view_id])
        elif tied := self.tied(layer):
            (view_id, name), tile = tied.key, self.tile_of(tied.view_id)
            assert tile is not None
            if name != OWN and any(m.best_label or m.lesion for m in tied.marks.values()):
                self.closing.emit(view_id)
            tile.groups.pop(name).untie()
            if name == OWN:
                self.editor.message.emit("The masses are kept, and show again with the next box.")
            else:
                self.workspace.withdraw(tied.key)
                self.workspace.amend(view_id, lambda view: view.without_group(name))
        for tile in self.tiles.values():
            if tile.boxes is layer:
                tile.boxes = None

    def _follow_sight_soon(self) -> None:
        self.editor.edit_queue.soon(self._follow_sight, self.editor.message.emit)

    def _follow_sight(self) -> None:
        self.scene.follow_sight()
        self._lend_layers(self.scene.image)

    def _lend_layers(self, image: Image | None) -> None:
        if (tile := self.tiles.get(image)) and not self._is_receiving:
            if self.scene.shelvable:
                self.editor.edit_queue.submit(self._tidying(), self.editor.message.emit)
            had_masses = OWN in tile.groups
            tile.borrow(self.tiles.values())
            if OWN in tile.groups and not had_masses:
                self.scene.choose(tile.groups[OWN].layer)

    def _tidying(self) -> Job:
        yield from pause()
        self.scene.shelve_hidden_images()

    def _bring_into_sight(self, before: View) -> None:
        tile = self.tile_of(before.id)
        if tile and isinstance(tile.anchor, Image) and tile.anchor is not self.scene.image:
            self.scene.show(tile.anchor)

    def _draw(self, view_ids: list[str]) -> None:
        for tile in list(self.tiles.values()):
            if tile.view_id in view_ids:
                tile.draw()
        image = self.scene.image
        if image is not None and image.visible and not self._is_receiving:
            # Its pixel size may have come or gone.
            self.scene.make_way_for(image.units, image in self.scene.hung)
        self._publish_when_current()

    def _publish_when_current(self) -> None:
        if not self.workspace.pending():
            self._publish()
        elif not self._publishing.isActive():
            self._publishing.start(_STALE_MS)

    def _publish(self) -> None:
        self._publishing.stop()
        for tile in list(self.tiles.values()):
            for group in list(tile.groups.values()):
                group.publish()
        self.adjust_looks()
        self.published.emit()
