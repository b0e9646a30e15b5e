"""One view on the canvas: its image, its boxes, and a labels layer for each group of marks."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Labels, Layer, Shapes

from mammoshape.display import views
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
from mammoshape.plugin.binding.suggestions_layer import SuggestionsLayer
from mammoshape.plugin.jobs import Job
from mammoshape.prompts import drawn_prompt

_LINES = ("line", "path")


class Tile:
    """Any number can be on the canvas, and `show` puts another view into the same layers.

    The `anchor` is the image or, for outlines without one, their labels layer. Deleting any other
    of its layers loses nothing: it is made again when it is needed.
    """

    def __init__(self, editor: Editor, scene: Scene, anchor: Layer, view_id: str) -> None:
        self._editor, self._scene, self.anchor, self.view_id = editor, scene, anchor, view_id
        self.boxes: Shapes | None = None
        self.groups: dict[str, MarksLayer] = {}
        self.suggested = SuggestionsLayer(scene, anchor)
        self.is_of_a_review = self.is_drawing = False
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
        return (
            self.view_id in self._editor.workspace.views
            and self.anchor in self._scene.viewer.layers
        )

    @property
    def frame(self) -> int | None:
        """The slice in sight, if the image is a stack."""
        if len(shape := self.view.shape) < 3:
            return None
        place = self.anchor.world_to_data(self._scene.viewer.dims.point)[0]
        return min(max(round(float(place)), 0), shape[0] - 1)

    def tie(self, layer: Labels, group: str, columns: Sequence[str] = ()) -> MarksLayer:
        key = self.view_id, group
        self.groups[group] = MarksLayer(self._editor, self._scene, layer, key, columns)
        return self.groups[group]

    def masses(self) -> MarksLayer:
        if OWN not in self.groups:
            layer = self._on_grid(*views.marks_layer(self.view, OWN))
            self.tie(layer, OWN)
            self._scene.add(layer, self.anchor)
            self.groups[OWN].publish()
        return self.groups[OWN]

    def tie_boxes(self, layer: Shapes) -> None:
        self.boxes, self._shapes = layer, shapes_in(layer, self.anchor)
        layer.events.data.connect(self._on_shapes_changed)

    def boxes_layer(self) -> Shapes:
        if self.boxes is None:
            layer = self._on_grid(*views.boxes_layer(self.view))
            self.tie_boxes(layer)
            self._scene.add(layer, self.anchor)
        return self.boxes

    def _on_grid(self, data: Any, options: dict[str, Any], kind: str) -> Any:
        return Layer.create(data, options | self._grid, kind)

    def show(self, view_id: str, data: Any, contrast: tuple[float, float]) -> None:
        for group in self.groups.values():
            group.read()
        self.view_id, self.is_drawing = view_id, True
        self.anchor.data, self.anchor.name = data, self.view.name
        self.anchor.reset_contrast_limits_range()
        self.anchor.contrast_limits = contrast
        self.is_drawing = False
        for name, group in self.groups.items():
            group.show((view_id, name))
        self.draw()

    def draw(self) -> None:
        """Make the layers agree with the view."""
        view, self.is_drawing = self.view, True
        if (view.spacing, view.aspect) != self._geometry:
            self._geometry = view.spacing, view.aspect
            grid = views.grid_of(view)
            origin = np.divide(self.anchor.translate, self.anchor.scale) * grid["scale"]
            grids.set_grid(self.anchor, grid | {"translate": origin.tolist()})
            self._scene.viewer.reset_view()
        shapes = list(shapes_of(view).values())
        if self.boxes is not None and not self._waiting_shapes and set(shapes) != set(self._shapes):
            others = lines_in(self.boxes)
            self._shapes, self.boxes.selected_data, self.boxes.data = shapes, set(), []
            if drawn := views.vertices_of(shapes) + others:
                self.boxes.add(
                    [points for points, _ in drawn], shape_type=[kind for _, kind in drawn]
                )
        self.is_drawing = False
        if any(mark.mass for mark in view.group(OWN).values()):
            self.masses()
        for group in self.groups.values():
            group.draw()
        self.draw_suggestions()

    def draw_suggestions(self, again: bool = False) -> None:
        self.suggested.show(self._editor.suggestions.shown(self.view), again)

    def boxing(self, view_id: str, work: Any) -> Job:
        """Apply `work` to a `Boxing`, select what it outlined, and return it."""
        pipeline = self._editor.workspace.pipeline
        done = yield from self._editor.changing(view_id, lambda view: work(Boxing(view, pipeline)))
        if done.newest and view_id == self.view_id and OWN in self.groups:
            self.groups[OWN].layer.selected_label = done.newest
        return done

    def outlining(self, layer: Shapes, again: bool) -> Job:
        """Outline the masses in the shapes of any layer."""
        if not (shapes := shapes_in(layer, self.anchor)):
            raise InputError(
                f"'{layer.name}' has no rectangle, ellipse or polygon. Draw a box first."
            )

        def work(boxing: Boxing) -> Boxing:
            if layer is not self.boxes:  # whose shapes are in the workspace already
                boxing.follow(shapes, live=False, drawn_before=self._drawn_in.get(layer, ()))
            if not boxing.outline(again).outlined and not boxing.kept and boxing.problems:
                raise InputError("\n".join(boxing.messages()))
            return boxing

        done = yield from self.boxing(self.view_id, work)
        self._drawn_in[layer], self._scene.homes[layer] = done.boxed, self.anchor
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
        view_id, live = self.view_id, bool(self._editor.live)

        def follow() -> Job:
            try:
                done = yield from self.boxing(view_id, lambda b: b.follow(shapes, live=live))
                self._editor.message.emit("\n".join(done.messages()))
            finally:
                self._waiting_shapes -= 1
                if self.is_open:
                    self.draw()

        if shapes != self._shapes:
            self._shapes, self._waiting_shapes = shapes, self._waiting_shapes + 1
            self._editor.edits.submit(follow(), self._editor.message.emit)

    def _on_placed(self) -> None:
        """The layers on this image follow its grid, and a new pixel size is an edit."""
        if not self.is_open:
            return
        before, self._grid = self._grid, grids.grid_of(self.anchor)
        ours = [self.boxes, *(group.layer for group in self.groups.values()), *self._scene.derived]
        for layer in self._scene.on(self.anchor):
            own = grids.grid_of(layer)
            if layer in ours or all(own[name] == before[name] for name in ("scale", "translate")):
                shift = np.subtract(own["translate"], before["translate"]) / before["scale"]
                corner = self._grid["translate"] + shift * self._grid["scale"]
                moved = {"translate": corner.tolist()} if layer in self._scene.derived else {}
                grids.set_grid(layer, self._grid | moved)
        if not self.is_drawing and (geometry := grids.geometry_of(self.anchor)) != self._geometry:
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
