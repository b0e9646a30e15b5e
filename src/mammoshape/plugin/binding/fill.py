"""When a labels layer fills its masses. A fill hides the margin, so it is on only for painting."""

from napari.layers import Labels
from napari.utils.colormaps import DirectLabelColormap

from mammoshape.display.view_layers import FILL_OPACITY
from mammoshape.export.style import CLASS_COLOURS
from mammoshape.io.tables import Row
from mammoshape.plugin.binding.scene import Scene

MOST_OUTLINES = 200  # in one layer. More are filled, since lines would be slow to draw
_PAINTING = ("paint", "erase", "fill", "polygon")
_OTHER_LABELS: dict[int | None, str] = {None: "white", 0: "transparent"}


class Fill:
    """Where outlines cannot be drawn, as in 3D, it is always on, coloured by diagnosis."""

    def __init__(self, scene: Scene, layer: Labels) -> None:
        self._scene, self._layer = scene, layer
        self._opacity, self._colormap = layer.opacity or FILL_OPACITY, layer.colormap
        self._is_on: bool | None = None
        self._colours: dict[int, str] = {}

    def adjust(self, rows: dict[int, Row], masses: int) -> None:
        layer = self._layer
        is_painting = layer.mode in _PAINTING and layer is self._scene.active
        is_on = is_painting or masses > MOST_OUTLINES or not self._scene.draws_outlines
        if is_on != self._is_on:
            self._is_on, self._opacity = is_on, layer.opacity or self._opacity
            layer.opacity = self._opacity if is_on else 0
        if layer.opacity and not is_painting:  # a new colour map redraws every pixel
            classes = {number: row.get("prediction") for number, row in rows.items()}
            self._colour({n: CLASS_COLOURS[str(name)] for n, name in classes.items() if name})

    def restore(self) -> None:
        self._colour({})
        self._layer.opacity = self._layer.opacity or self._opacity

    def _colour(self, colours: dict[int, str]) -> None:
        if colours != self._colours:
            self._colours = colours
            if colours:
                self._layer.colormap = DirectLabelColormap(color_dict=_OTHER_LABELS | colours)
            else:
                self._layer.colormap = self._colormap
