"""A labels layer that shows one group of marks with their results, and reports painting."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from napari.layers import Labels, Layer

from mammoshape.display.layer_features import other_columns, with_rows
from mammoshape.display.view_layers import on_slice
from mammoshape.errors import InputError
from mammoshape.exam import painting
from mammoshape.exam.mark import OWN, Mark
from mammoshape.exam.view import Marked, View
from mammoshape.exam.workspace import GroupKey
from mammoshape.io.tables import Row
from mammoshape.mass import Mass
from mammoshape.plugin.binding import grids
from mammoshape.plugin.binding.editor import Editor
from mammoshape.plugin.binding.fill import Fill
from mammoshape.plugin.binding.scene import Scene
from mammoshape.plugin.jobs import Job

SELECT_A_MASS = "Select a mass first: click it."


class MarksLayer:
    """Ties a labels layer to a group of marks: `draw` shows the marks, `read` takes in painting.

    `rows` are the results on show, and `columns` those of the layer's features that hold them.
    `on_top` is the id of a mark that no other may cover. `problem` says why the layer cannot be
    read. `derived` has the layers that show more of these marks, such as their contours.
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
        self._fill = Fill(scene, layer)
        self._shown = painting.painted_in(grids.full_resolution(layer))
        self.rows: dict[int, Row] = {}
        self._is_drawing = self._will_read = self._is_unread = self._is_stale = False
        self._edits = [layer.events.paint, layer.events.set_data, layer.events.data]
        for emitter in self._edits:
            emitter.connect(self._read_soon)
        layer.events.selected_label.connect(self._on_selected)
        layer.events.mode.connect(self.adjust_fill)
        layer.events.opacity.connect(self._catch_up)
        # napari's history cannot be cleared, and would replay one image's strokes on the next.
        # The user's own layers never change their image, so they keep it.
        if self.group == OWN:
            layer.undo, layer.redo = editor.undo, editor.redo

    @property
    def view_id(self) -> str:
        return self.key[0]

    @property
    def group(self) -> str:
        return self.key[1]

    @property
    def view(self) -> View:
        return self._editor.view(self.view_id)

    @property
    def marks(self) -> dict[int, Mark]:
        """Those that have an outline, by number."""
        return {n: mark for n, mark in self.view.group(self.group).items() if mark.mass}

    @property
    def selection(self) -> Marked | None:
        """The mark with the selected label, if it has an outline."""
        mark = self.marks.get(self.layer.selected_label)
        return (self.view, mark) if mark else None

    def mark_to_act_on(self) -> Mark:
        """The selected mark, or the only one."""
        marks = self.marks
        if not marks:
            raise InputError("There is no outline. Outline a mass first.")
        number = next(iter(marks)) if len(marks) == 1 else self.layer.selected_label
        if number not in marks:
            raise InputError(SELECT_A_MASS)
        return marks[number]

    @property
    def holds_foreign_columns(self) -> bool:
        return bool(len(other_columns(self.layer.features, self.columns).columns))

    def is_in_sight(self, mark: Mark) -> bool:
        image, point = self._scene.homes.get(self.layer), self._scene.viewer.dims.point
        on_its_slice = mark.frame in (None, round(self.layer.world_to_data(point)[0]))
        return on_its_slice and self.layer.visible and (image is None or image.visible)

    def results(self) -> dict[int, Row]:
        """The rows that have been computed. A failure is raised."""
        self._editor.refuse_if_blind(self.view_id)
        rows = self._editor.workspace.table(self.key)
        if errors := [row["error"] for row in rows.values() if "error" in row]:
            raise InputError(errors[0])
        return rows

    def untie(self) -> None:
        """It becomes a plain layer again."""
        while self._edits:
            self._edits.pop().disconnect(self._read_soon)
        self.layer.events.selected_label.disconnect(self._on_selected)
        self.layer.events.mode.disconnect(self.adjust_fill)
        self._fill.restore()
        self.layer.events.opacity.disconnect(self._catch_up)
        if self.group == OWN:
            del self.layer.undo, self.layer.redo
        self.layer.features = other_columns(self.layer.features, self.columns).reset_index()
        unwanted = list(self.derived.values())
        self._editor.edit_queue.soon(
            lambda: self._scene.remove(*unwanted), self._editor.message.emit
        )

    def send_painting(self) -> None:
        """Read a stroke that is still waiting, since the layer is about to show another view."""
        if self._is_unread:
            self.read()

    def move_to(self, key: GroupKey, image: Layer, selected: int) -> None:
        """Show another view in the same layer, which is much quicker than a new layer."""
        self.key, self.on_top, grid = key, None, grids.grid_of(image)
        with self._drawing():
            for layer in (self.layer, *self.derived.values()):
                grids.set_grid(layer, grid)
                self._scene.rehome(layer, image)
            self.layer.selected_label = selected
        for points in self.derived.values():
            points.data = []
        self._draw_anew()

    def _draw_anew(self) -> None:
        self._shown = painting.visible(self.view, self.group, self.on_top)
        with self._drawing():
            grids.set_data(self.layer, painting.as_labels(self._shown, self.view.shape))
        self.publish()

    def draw(self) -> None:
        """Repaint just the masses that have changed."""
        before, self._shown = self._shown, painting.visible(self.view, self.group, self.on_top)
        if changed := painting.differing(before, self._shown):
            with self._drawing():
                if max(changed) > np.iinfo(self.layer.data.dtype).max:
                    self.layer.data = self.layer.data.astype(np.uint32)
                for number in changed & before.keys():
                    self._repaint(*before[number], number, 0)
                for number in changed & self._shown.keys():
                    self._repaint(*self._shown[number], 0, number)

    def _repaint(self, frame: int | None, mass: Mass, old: int, new: int) -> None:
        data = self.layer.data
        if self.group == OWN and not self.layer.opacity:  # napari need not draw what nobody sees
            window = (data if frame is None else data[frame])[mass.box.slices]
            window[mass.crop & (window == old)] = new
            self._is_stale = True
        else:
            places = on_slice(frame, np.column_stack(mass.indices()))
            self.layer.data_setitem(tuple(places[data[tuple(places.T)] == old].T), new)

    def _catch_up(self) -> None:
        if self._is_stale and self.layer.opacity:
            self._is_stale = False
            with self._drawing():
                self.layer.refresh()

    @contextlib.contextmanager
    def _drawing(self) -> Iterator[None]:
        """Meanwhile, the layer's events are not taken for the user's edits."""
        was_drawing, self._is_drawing = self._is_drawing, True
        try:
            yield
        finally:
            self._is_drawing = was_drawing

    def read(self, painted: painting.Painted | None = None) -> None:
        """Send what has changed in the layer to the workspace."""
        problem, self._is_unread = "", self._will_read
        try:
            if grids.shape_of(self.layer) != self.view.shape:
                raise InputError(f"'{self.layer.name}' no longer fits its image.")
            if painted is None:
                painted = painting.painted_in(grids.full_resolution(self.layer))
            before, self._shown = self._shown, painted
            self._editor.workspace.commit(
                painting.repainted(self.view, self.group, before, painted)
            )
        except InputError as error:
            if self.group == OWN:
                self._editor.message.emit(f"{error} The change was taken back.")
                self._draw_anew()
            else:
                problem = str(error)
                self._editor.message.emit(problem)
        if problem != self.problem:
            self.problem = problem
            self.publish()
            self._scene.changed.emit()

    def _read_soon(self) -> None:
        def job() -> Job:
            self._will_read = False
            shown, painted = self._shown, None
            with contextlib.suppress(InputError):  # which `read` then reports
                painted = yield functools.partial(
                    painting.painted_in, grids.full_resolution(self.layer)
                )
            if self._edits:  # it is still tied
                is_outdated = self._shown is not shown
                self.read(None if is_outdated else painted)

        if not self._is_drawing and not self._will_read:
            self._will_read = self._is_unread = True
            self._editor.edit_queue.submit(job(), self._editor.message.emit)

    def _on_selected(self) -> None:
        if self.layer.visible and not self._is_drawing:
            self._scene.choose(self.layer)
            if (mark := self.marks.get(self.layer.selected_label)) and mark.frame is not None:
                self._scene.viewer.dims.set_point(
                    0, self.layer.data_to_world((mark.frame, 0, 0))[0]
                )

    def publish(self) -> None:
        """Put the results that there are now into `layer.features`."""
        rows = {} if self.problem else self._editor.workspace.table(self.key)
        if rows != self.rows:
            theirs, self.rows = other_columns(self.layer.features, self.columns), rows
            self.layer.features, self.columns = with_rows(theirs, rows)
            if (contours := self.derived.get("contours")) is not None:
                contours.data = []  # they are of the old outlines, until Measure renews them
        self.adjust_fill()

    def adjust_fill(self) -> None:
        with self._drawing():
            self._fill.adjust(self.rows, len(self._shown))

    def derived_layer(self, role: str, make: Any) -> Any:
        """The one with this role. If there is none, `make(**grid)` is called for a new one."""
        if self.derived.get(role) not in self._scene.derived:
            home = self._scene.homes.get(self.layer) or self.layer
            layer = make(**grids.grid_of(self.layer))
            self.derived[role] = self._scene.add(layer, home, derived=True)
        return self.derived[role]
