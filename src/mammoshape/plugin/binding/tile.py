"""One view on the canvas: its image, its boxes, and a labels layer for each group of marks."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Image, Labels, Layer, Shapes

from mammoshape.display import view_layers
from mammoshape.errors import InputError
from mammoshape.exam import edits
from mammoshape.exam.boxes import Boxing, Placed, shapes_of
from mammoshape.exam.mark import OWN
from mammoshape.exam.view import View
from mammoshape.mammogram import Array
from mammoshape.plugin.binding import grids
from mammoshape.plugin.binding.editor import Editor
from mammoshape.plugin.binding.marks_layer import MarksLayer
from mammoshape.plugin.binding.scene import Scene
from mammoshape.plugin.jobs import Job
from mammoshape.plugin.warming import before_a_layer
from mammoshape.prompts import drawn_prompt

_LINES = ("line", "path")


class Tile:
    """Any number can be on the canvas. The current one borrows its layers of boxes and of masses
    from the `others`, so that the list of layers stays short.

    The `anchor` is the image or, for outlines without one, their labels layer. Deleting any other
    of its layers loses nothing: it is made again when it is needed.
    """

    def __init__(
        self,
        editor: Editor,
        scene: Scene,
        anchor: Layer,
        view_id: str,
        others: Callable[[], Iterable[Tile]],
    ) -> None:
        self._editor, self._scene, self.anchor, self.view_id = editor, scene, anchor, view_id
        self._others, self._selected, self._is_retired = others, 0, False
        self.boxes: Shapes | None = None
        self.groups: dict[str, MarksLayer] = {}
        self.is_of_a_cohort = self.is_drawing = False
        self._shapes: list[Placed] = []
        self._waiting_shapes = 0
        # The ids of the marks that each of the user's own shapes layers made.
        self._drawn_in: WeakKeyDictionary[Shapes, list[str]] = WeakKeyDictionary()
        self._grid, self._geometry = grids.grid_of(anchor), (self.view.spacing, self.view.aspect)
        for name in grids.GRID:
            getattr(anchor.events, name).connect(self._on_placed)

    @property
    def view(self) -> View:
        return self._editor.view(self.view_id)

    @property
    def is_open(self) -> bool:
        has_its_view = not self._is_retired and self.view_id in self._editor.workspace.views
        return has_its_view and self.anchor in self._scene.layers

    @property
    def layers(self) -> list[Layer]:
        """Those of its boxes and marks."""
        groups = [group.layer for group in self.groups.values()]
        return groups if self.boxes is None else [self.boxes, *groups]

    @property
    def frame(self) -> int | None:
        """The slice in sight, if the image is a stack."""
        if len(shape := self.view.shape) < 3:
            return None
        place = self.anchor.world_to_data(self._scene.viewer.dims.point)[0]
        return min(max(round(float(place)), 0), shape[0] - 1)

    @property
    def own_masses(self) -> MarksLayer | None:
        """Its layer of masses, if it has that just now. `masses` borrows or makes one."""
        return self.groups.get(OWN)

    def tie(self, layer: Labels, group: str, columns: Sequence[str] = ()) -> MarksLayer:
        key = self.view_id, group
        self.groups[group] = MarksLayer(self._editor, self._scene, layer, key, columns)
        return self.groups[group]

    def masses(self) -> MarksLayer:
        if OWN not in self.groups:
            self.borrow(self._others())
        if OWN not in self.groups:
            layer = self._on_grid(*view_layers.marks_layer(self.view, OWN))
            layer.selected_label = self._selection()
            self.tie(layer, OWN)
            self._scene.add(layer, self.anchor)
            self.groups[OWN].publish()
        return self.groups[OWN]

    def tie_boxes(self, layer: Shapes) -> None:
        self.boxes, self._shapes = layer, shapes_in(layer, self.anchor)
        layer.events.data.connect(self._on_shapes_changed)

    def boxes_layer(self) -> Shapes:
        if self.boxes is None:
            self.borrow(self._others())
        if self.boxes is None:
            layer = self._on_grid(*view_layers.boxes_layer(self.view))
            self.tie_boxes(layer)
            self._scene.add(layer, self.anchor)
        return self.boxes

    def getting_layers(self) -> Job:
        """Those of masses and of boxes. Adding one is slow, so each gets a turn of its own."""
        missing = {self.masses: OWN not in self.groups, self.boxes_layer: self.boxes is None}
        for get, is_missing in missing.items():
            if is_missing:
                yield from before_a_layer()
                if self.is_open and self.anchor is self._scene.image:
                    get()

    def _on_grid(self, data: Any, options: dict[str, Any], kind: str) -> Any:
        return Layer.create(data, options | self._grid, kind)

    def borrow(self, lenders: Iterable[Tile]) -> None:
        """Take the layers of masses and of boxes from other tiles, where it lacks them."""
        if not isinstance(self.anchor, Image):
            return
        for lender in [x for x in lenders if x is not self and x.anchor.ndim == self.anchor.ndim]:
            if OWN not in self.groups and (masses := lender.lend_masses()):
                self.groups[OWN] = masses
                masses.move_to((self.view_id, OWN), self.anchor, self._selection())
            if self.boxes is None and (boxes := lender.lend_boxes()) is not None:
                grids.set_grid(boxes, self._grid)
                boxes.current_edge_width = view_layers.box_looks(self.view.shape)["edge_width"]
                self._scene.rehome(boxes, self.anchor)
                self.tie_boxes(boxes)
                self._draw_boxes()

    def lend_masses(self) -> MarksLayer | None:
        """A layer to which the user has added columns stays with its image."""
        masses = self.own_masses
        if masses is None or (masses.holds_foreign_columns and not self._is_retired):
            return None
        masses.send_painting()
        self._selected = self.selected
        return self.groups.pop(OWN)

    def lend_boxes(self) -> Shapes | None:
        """Emptied. A layer in which the user has drawn lines stays with its image."""
        boxes = self.boxes
        if boxes is None or (lines_in(boxes) and not self._is_retired):
            return None
        boxes.events.data.disconnect(self._on_shapes_changed)
        self.boxes, boxes.selected_data = None, set()
        if len(boxes.data):
            boxes.data = []
        return boxes

    def retire(self) -> None:
        """Its anchor is about to show another view."""
        for group in self.groups.values():
            group.send_painting()
        for name in grids.GRID:
            getattr(self.anchor.events, name).disconnect(self._on_placed)
        self._is_retired = True

    def give_up(self) -> list[Layer]:
        """Let go of its layers, and return them."""
        layers = self.layers
        while self.groups:
            self.groups.popitem()[1].untie()
        self.boxes = None
        return layers

    @property
    def selected(self) -> int:
        """The number of the mass that was selected last, or 0."""
        return int(self.groups[OWN].layer.selected_label if OWN in self.groups else self._selected)

    def _selection(self) -> int:
        """The label to select: the last selected, or else the first mass, or else a free one."""
        return self._selected or min(self.view.group(OWN), default=self.view.last_number + 1)

    def draw(self) -> None:
        """Make the layers agree with the view."""
        view, self.is_drawing = self.view, True
        if (view.spacing, view.aspect) != self._geometry and not self.is_of_a_cohort:
            self._geometry = view.spacing, view.aspect
            grid = view_layers.true_size_grid(view)
            origin = np.divide(self.anchor.translate, self.anchor.scale) * grid["scale"]
            grids.set_grid(self.anchor, grid | {"translate": origin.tolist()})
            self._scene.viewer.reset_view()
        self.is_drawing = False
        self._draw_boxes()
        if self.anchor is self._scene.image and any(m.mass for m in view.group(OWN).values()):
            self.masses()
        for group in self.groups.values():
            group.draw()

    def _draw_boxes(self) -> None:
        shapes, boxes = list(shapes_of(self.view).values()), self.boxes
        if boxes is not None and not self._waiting_shapes and set(shapes) != set(self._shapes):
            self._shapes, drawn = shapes, view_layers.vertices_of(shapes) + lines_in(boxes)
            self.is_drawing = True
            if len(boxes.data):
                boxes.selected_data, boxes.data = set(), []
            if drawn:
                boxes.add([points for points, _ in drawn], shape_type=[kind for _, kind in drawn])
            self.is_drawing = False

    def adjust_looks(self) -> None:
        """Boxes clutter the image, so they show only while their layer is selected."""
        for group in self.groups.values():
            group.adjust_fill()
        if self.boxes is not None and not self._scene.veiled:
            is_wanted = self.boxes is self._scene.active or not self._scene.draws_outlines
            if is_wanted != bool(self.boxes.opacity):
                self.boxes.opacity = view_layers.BOX_OPACITY if is_wanted else 0

    def select(self, number: int) -> None:
        if OWN in self.groups:
            self.groups[OWN].layer.selected_label = number
        self._selected = number

    def boxing(self, work: Any) -> Job:
        """Apply `work` to a `Boxing`, select what it outlined, and return it."""
        pipeline = self._editor.workspace.pipeline
        done = yield from self._editor.changing(self.view_id, lambda v: work(Boxing(v, pipeline)))
        if done.newest:
            self.select(done.newest)
        return done

    def outlining(self, layer: Shapes, again: bool) -> Job:
        """Outline the masses in the shapes of any layer."""
        if any(layer is tile.boxes for tile in self._others() if tile is not self):
            raise InputError("Another image is on show now, so nothing was changed.")
        is_own = layer is self.boxes  # whose shapes are in the workspace already
        if not (shapes := shapes_in(layer, self.anchor)):
            raise InputError(
                f"'{layer.name}' has no rectangle, ellipse or polygon. Draw a box first."
            )

        def work(boxing: Boxing) -> Boxing:
            if not is_own:
                boxing.follow(shapes, live=False, drawn_before=self._drawn_in.get(layer, ()))
            boxing.outline(again)
            if boxing.problems and not (boxing.outlined or boxing.kept):
                raise InputError("\n".join(boxing.messages()))
            return boxing

        done = yield from self.boxing(work)
        if not is_own:
            self._drawn_in[layer], self._scene.homes[layer] = done.boxed, self.anchor
        if self.anchor is self._scene.image:
            self._scene.choose(self.masses().layer)
        return done

    def _on_shapes_changed(self, event: Any) -> None:
        ended = event.action in ("added", "changed", "removed")
        if self.is_drawing or not ended or event.source is not self.boxes or not self.is_open:
            return
        try:
            shapes = shapes_in(event.source, self.anchor)
        except InputError as error:
            self._editor.message.emit(str(error))
            return
        live = bool(self._editor.live_widgets)

        def follow() -> Job:
            try:
                done = yield from self.boxing(lambda b: b.follow(shapes, live=live))
                self._editor.message.emit("\n".join(done.messages()))
            finally:
                self._waiting_shapes -= 1
                if self.is_open:
                    self.draw()

        if shapes != self._shapes:
            self._shapes, self._waiting_shapes = shapes, self._waiting_shapes + 1
            self._editor.edit_queue.start(follow(), self._editor.message.emit)

    def _on_placed(self) -> None:
        """The layers on this image follow its grid, and a new pixel size is an edit."""
        if not self.is_open:
            return
        before, self._grid = self._grid, grids.grid_of(self.anchor)
        ours = [*self.layers, *self._scene.derived]
        for layer in self._scene.on(self.anchor):
            own = grids.grid_of(layer)
            if layer in ours or all(own[name] == before[name] for name in ("scale", "translate")):
                grids.set_grid(layer, self._grid)
        is_the_users_doing = not (self.is_drawing or self.is_of_a_cohort)
        if is_the_users_doing and (geometry := grids.geometry_of(self.anchor)) != self._geometry:
            self._geometry = geometry
            self._editor.workspace.commit(edits.recalibrated(self.view, *geometry))


def lines_in(shapes: Shapes) -> list[tuple[Array, str]]:
    return [pair for pair in zip(shapes.data, shapes.shape_type, strict=True) if pair[1] in _LINES]


def shapes_in(shapes: Shapes, image: Layer) -> list[Placed]:
    """The rectangles, ellipses and polygons, on the image's pixels."""
    if shapes.ndim != image.ndim:
        raise InputError(
            f"'{image.name}' is {image.ndim}D and '{shapes.name}' is {shapes.ndim}D. "
            "Press New boxes, and draw on the slice that shows the mass."
        )
    placed = []
    for number, (kind, vertices) in enumerate(zip(shapes.shape_type, shapes.data, strict=True), 1):
        if kind not in _LINES:
            points = grids.carried(vertices, shapes, image)
            frames = np.unique(np.rint(points[:, :-2])).astype(int).tolist()
            if len(frames) > 1 or not all(0 <= n < grids.shape_of(image)[0] for n in frames):
                raise InputError(f"Shape {number} does not lie on one slice of '{image.name}'.")
            placed.append(Placed(drawn_prompt(kind, points[:, -2:]), *frames))
    return placed
