"""A labels layer that shows one group of marks with their results, and reports painting."""

import contextlib
import functools
from collections.abc import Generator, Iterator, Sequence
from typing import Any

import numpy as np
from napari.layers import Labels, Layer

from mammoshape.display.tables import other_columns, with_rows
from mammoshape.display.views import on_slice
from mammoshape.errors import InputError
from mammoshape.exam import painting
from mammoshape.exam.mark import OWN, Mark
from mammoshape.exam.view import View
from mammoshape.exam.workspace import GroupKey
from mammoshape.io.tables import Row
from mammoshape.mass import Mass
from mammoshape.plugin.binding import grids
from mammoshape.plugin.binding.captions import Captions
from mammoshape.plugin.binding.editor import Editor
from mammoshape.plugin.binding.scene import Scene
from mammoshape.plugin.jobs import Job


class MarksLayer:
    """`rows` are the results on show, and `columns` ours among the layer's features.

    `on_top` is the id of a mark that no other may cover.
    """

    def __init__(
        self,
        editor: Editor,
        scene: Scene,
        layer: Labels,
        key: GroupKey,
        columns: Sequence[str] = (),
    ) -> None:
        self._editor, self._scene, self.layer, self.key = editor, scene, layer, key
        self.columns, self.problem = list(columns), ""
        self.on_top: str | None = None
        self.derived: dict[str, Any] = {}
        self._captions = Captions(scene, layer)
        self._shown = painting.painted_in(grids.full_resolution(layer))
        self.rows: dict[int, Row] = {}
        self._is_drawing = self._will_read = False
        self._edits = [layer.events.paint, layer.events.set_data, layer.events.data]
        for emitter in self._edits:
            emitter.connect(self._read_soon)
        layer.events.selected_label.connect(self._on_selected)
        layer.mouse_drag_callbacks.append(_select_on_click)
        if key[1] == OWN:  # the user's own layers keep the history that they came with
            layer.undo, layer.redo = editor.undo, editor.redo

    @property
    def view(self) -> View:
        return self._editor.view(self.key[0])

    @property
    def marks(self) -> dict[int, Mark]:
        """Those that have an outline, by number."""
        return {n: mark for n, mark in self.view.group(self.key[1]).items() if mark.mass}

    def selected(self) -> Mark:
        """The selected mark, or the only one."""
        marks = self.marks
        if not marks:
            raise InputError("There is no outline. Outline a mass first.")
        number = next(iter(marks)) if len(marks) == 1 else self.layer.selected_label
        if number not in marks:
            raise InputError("Select a mass first: click it in its layer, or click its table row.")
        return marks[number]

    def is_in_sight(self, mark: Mark) -> bool:
        image, point = self._scene.homes.get(self.layer), self._scene.viewer.dims.point
        on_its_slice = mark.frame in (None, round(self.layer.world_to_data(point)[0]))
        return on_its_slice and self.layer.visible and (image is None or image.visible)

    def results(self) -> dict[int, Row]:
        """The rows that have been computed. A failure is raised."""
        rows = self._editor.workspace.table(self.key)
        if errors := [row["error"] for row in rows.values() if "error" in row]:
            raise InputError(errors[0])
        return rows

    def untie(self) -> None:
        """It becomes a plain layer again."""
        while self._edits:
            self._edits.pop().disconnect(self._read_soon)
        self.layer.events.selected_label.disconnect(self._on_selected)
        self.layer.mouse_drag_callbacks.remove(_select_on_click)
        if self.key[1] == OWN:
            del self.layer.undo, self.layer.redo
        self.layer.features = other_columns(self.layer.features, self.columns).reset_index()
        self._captions.uncolour()
        unwanted = [self._captions.points, *self.derived.values()]
        self._editor.edits.soon(lambda: self._scene.remove(*unwanted), self._editor.message.emit)

    def show(self, key: GroupKey) -> None:
        """Show another view in the same layer, which is much quicker than a new layer."""
        self.key, self._is_drawing = key, True
        self._shown = painting.visible(self.view, key[1], self.on_top)
        self.layer.data = painting.as_labels(self._shown, self.view.shape)
        self._is_drawing = False
        self.publish()

    def draw(self) -> None:
        """Repaint just the masses that have changed."""
        before, self._shown = self._shown, painting.visible(self.view, self.key[1], self.on_top)
        if changed := painting.differing(before, self._shown):
            self._is_drawing = True
            if max(changed) > np.iinfo(self.layer.data.dtype).max:
                self.layer.data = self.layer.data.astype(np.uint32)
            for number in changed & before.keys():
                self._repaint(*before[number], number, 0)
            for number in changed & self._shown.keys():
                self._repaint(*self._shown[number], 0, number)
            self._is_drawing = False

    def _repaint(self, frame: int | None, mass: Mass, old: int, new: int) -> None:
        places = on_slice(frame, np.column_stack(mass.indices()))
        self.layer.data_setitem(tuple(places[self.layer.data[tuple(places.T)] == old].T), new)

    def read(self, painted: painting.Painted | None = None) -> None:
        """Send what has changed in the layer to the workspace."""
        problem = ""
        try:
            if grids.shape_of(self.layer) != self.view.shape:
                raise InputError(f"'{self.layer.name}' no longer fits its image.")
            if painted is None:
                painted = painting.painted_in(grids.full_resolution(self.layer))
            before, self._shown = self._shown, painted
            self._editor.workspace.commit(
                painting.repainted(self.view, self.key[1], before, painted)
            )
        except InputError as error:
            self._editor.message.emit(problem := str(error))
            if self.key[1] == OWN:
                self._editor.message.emit(f"{problem} The change was taken back.")
                self.show(self.key)
                problem = ""
        if problem != self.problem:
            self.problem = problem
            self.publish()
            self._scene.changed.emit()

    def _read_soon(self) -> None:
        def job() -> Job:
            self._will_read, shown, painted = False, self._shown, None
            with contextlib.suppress(InputError):  # which `read` then reports
                painted = yield functools.partial(
                    painting.painted_in, grids.full_resolution(self.layer)
                )
            if self._edits:
                self.read(painted if self._shown is shown else None)

        if not self._is_drawing and not self._will_read:
            self._will_read = True
            self._editor.edits.submit(job(), self._editor.message.emit)

    def _on_selected(self) -> None:
        if self.layer.visible:
            self._scene.choose(self.layer)
            if (mark := self.marks.get(self.layer.selected_label)) and mark.frame is not None:
                self._scene.viewer.dims.set_point(
                    0, self.layer.data_to_world((mark.frame, 0, 0))[0]
                )

    def publish(self) -> None:
        """Put the results that there are now into `layer.features` and onto the canvas."""
        rows = {} if self.problem else self._editor.workspace.table(self.key)
        request = self._editor.workspace.requests.get(self.key)
        self._is_drawing = True
        self._captions.show(rows if request and request.diagnosis else None, self.marks)
        self._is_drawing = False
        if rows != self.rows:
            theirs, self.rows = other_columns(self.layer.features, self.columns), rows
            self.layer.features, self.columns = with_rows(theirs, rows)
            self._scene.remove(self.derived.pop("heat map", None))
            if (contours := self.derived.get("contours")) is not None:
                contours.data = []  # they are of the old outlines, until Measure renews them

    def derived_layer(self, role: str, make: Any) -> Any:
        """The layer that shows this of our results. `make(**grid)` gives a new one."""
        if self.derived.get(role) not in self._scene.derived:
            home = self._scene.homes.get(self.layer) or self.layer
            self.derived[role] = self._scene.add(make(**grids.grid_of(self.layer)), home, True)
        return self.derived[role]


def is_click(layer: Layer, event: Any) -> Generator[None, None, bool]:
    """For a mouse callback: wait for the release, and say whether it was a plain left click."""
    start, left = np.array(event.pos), event.button == 1
    yield
    while event.type == "mouse_move":
        yield
    return bool(left and layer.mode == "pan_zoom" and np.abs(event.pos - start).max() < 4)


def _select_on_click(layer: Labels, event: Any) -> Iterator[None]:
    clicked = yield from is_click(layer, event)
    if clicked and not layer.multiscale and (label := layer.get_value(event.position, world=True)):
        layer.selected_label = label
