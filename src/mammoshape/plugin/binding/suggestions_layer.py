"""A search's suggestions on the canvas. The layer only shows them."""

import numpy as np
from napari.layers import Layer, Shapes

from mammoshape.display import views
from mammoshape.exam.boxes import Placed
from mammoshape.exam.suggestions import Suggestion
from mammoshape.export.style import SUGGESTION_COLOUR, suggestion_caption
from mammoshape.plugin.binding import grids
from mammoshape.plugin.binding.scene import Scene


class SuggestionsLayer:
    def __init__(self, scene: Scene, image: Layer) -> None:
        self._scene, self._image = scene, image
        self.layer: Shapes | None = None
        self._shown: list[Suggestion] = []

    def show(self, suggestions: list[Suggestion], again: bool = False) -> None:
        """A layer that the user deleted comes back only when asked `again`."""
        is_there = self.layer in self._scene.derived
        if suggestions == self._shown and (is_there or not again):
            return
        self._shown = suggestions
        if self.layer is None or not is_there:
            if not suggestions:
                return
            grid = grids.grid_of(self._image)
            self.layer = Shapes(ndim=self._image.ndim, name="Suggestions", opacity=1, **grid)
            self._scene.add(self.layer, self._image, derived=True)
        layer, looks = self.layer, views.box_looks(grids.shape_of(self._image))
        layer.data = []
        if suggestions:
            boxes = views.vertices_of(Placed(each.detection, each.frame) for each in suggestions)
            layer.add_rectangles(
                [points for points, _ in boxes],
                edge_color=SUGGESTION_COLOUR,
                face_color=looks["face_color"],
                edge_width=2 * looks["edge_width"],
            )
            captions = [suggestion_caption(x.name, x.detection.p_mass) for x in suggestions]
            layer.features = {"caption": np.array(captions)}
            style = {"color": SUGGESTION_COLOUR, "size": 12, "anchor": "upper_left"}
            layer.text = {"string": "caption", **style}
        layer.editable = False
