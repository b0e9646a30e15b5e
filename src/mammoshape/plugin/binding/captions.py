"""Diagnoses on the canvas: a colour for each label and a caption above it."""

import numpy as np
from napari.layers import Labels, Points
from napari.utils.colormaps import DirectLabelColormap

from mammoshape.display.results import captions
from mammoshape.exam.mark import Mark
from mammoshape.export.style import CLASS_COLOURS
from mammoshape.io.tables import Row
from mammoshape.plugin.binding import grids
from mammoshape.plugin.binding.scene import Scene

_LETTERS = "0123456789.:=<>() benign malignant not assessable p"
_OTHER_LABELS: dict[int | None, str] = {None: "white", 0: "transparent"}


class Captions:
    def __init__(self, scene: Scene, layer: Labels) -> None:
        self._scene, self._layer, self._colormap = scene, layer, layer.colormap
        self.points: Points | None = None
        self._colours: dict[int, str] | None = None
        self._written: object = None

    def uncolour(self) -> None:
        if self._colours is not None:
            self._layer.colormap, self._colours = self._colormap, None

    def show(self, rows: dict[int, Row] | None, marks: dict[int, Mark]) -> None:
        """`rows` is None for a layer that is not to be diagnosed."""
        if rows is None:
            return
        layer, rows = self._layer, {n: row for n, row in rows.items() if "prediction" in row}
        colours = {number: CLASS_COLOURS[str(row["prediction"])] for number, row in rows.items()}
        # A new colour map redraws every pixel.
        if self._colours is None or any(self._colours.get(n) != colours.get(n) for n in marks):
            self._colours = colours
            layer.colormap = DirectLabelColormap(color_dict=_OTHER_LABELS | colours)

        places, texts = captions(rows, marks)
        if (places, texts) == self._written:
            return
        self._written = places, texts
        if self.points is None or self.points not in self._scene.derived:
            self.points = Points(ndim=layer.ndim, name="Diagnoses", size=0, **grids.grid_of(layer))
            self.points.editable = False
            self._scene.add(self.points, self._scene.homes.get(layer) or layer, derived=True)
        points, colour = self.points, "white" if texts else "transparent"
        if not texts:  # drawing a letter for the first time is slow, so draw them now, unseen
            places, texts = [[0] * layer.ndim], [_LETTERS]
        with points.events.set_data.blocker(), points.text.events.blocker():  # draw once
            points.data = np.array(places)
            points.face_color = points.border_color = "transparent"
            points.features = {"caption": np.array(texts, str)}
            points.text = {"string": "caption", "color": colour, "size": 10, "anchor": "upper_left"}
        points.refresh()
