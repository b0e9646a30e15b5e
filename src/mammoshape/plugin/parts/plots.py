"""A small plot in a widget, in the viewer's theme, whose points can be clicked."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from napari.components import ViewerModel
from napari.utils.theme import get_theme

from mammoshape.mammogram import Array

_Canvas: Any = FigureCanvasQTAgg  # matplotlib has no types for it


class Plot(_Canvas):  # type: ignore[misc]
    def __init__(self, viewer: ViewerModel, tooltip: str, on_pick: Callable[[int], None]) -> None:
        super().__init__(Figure(figsize=(3, 1.6)))
        self._viewer, self._on_pick = viewer, on_pick
        self._draw: Callable[[Any, str], None] | None = None
        self.points = np.empty((0, 2))
        self.axes: Any = self.figure.add_axes((0.16, 0.24, 0.81, 0.72))
        self._marker: Any = None
        self._backdrop: Any = None
        self.chosen: list[int] = []
        self.setToolTip(tooltip)
        self.setMinimumHeight(150)
        self.mpl_connect("button_press_event", self._on_click)
        self.mpl_connect("draw_event", self._on_drawn)
        viewer.events.theme.connect(self._redraw)
        self.show_points(self.points, None)

    def show_points(self, points: Array, draw: Callable[[Any, str], None] | None) -> None:
        """`draw(axes, ink)` draws them; `points` are the (x, y) that a click chooses among."""
        self.points, self._draw, self.chosen = points, draw, []
        self._redraw()

    @property
    def marked(self) -> Array:
        return self.points[self.chosen]

    def mark(self, chosen: list[int]) -> None:
        self.chosen = [index for index in chosen if index < len(self.points)]
        self._marker.set_offsets(self.marked)
        if self._backdrop is not None:  # much quicker than drawing the whole plot again
            self.restore_region(self._backdrop)
            self.axes.draw_artist(self._marker)
            self.update()

    def _on_drawn(self, _: Any) -> None:
        self._backdrop = self.copy_from_bbox(self.figure.bbox)
        self.axes.draw_artist(self._marker)

    def _redraw(self) -> None:
        theme = get_theme(self._viewer.theme)
        paper, ink = theme.background.as_hex(), theme.text.as_hex()
        self._backdrop = None
        self.axes.clear()
        self.figure.set_facecolor(paper)
        self.axes.set_facecolor(paper)
        self.axes.set_visible(self._draw is not None)
        if self._draw:
            self._draw(self.axes, ink)
        self.axes.tick_params(colors=ink, labelsize=8)
        self.axes.spines[:].set_color(ink)
        for axis in (self.axes.xaxis, self.axes.yaxis):
            axis.label.set(color=ink, size=8, parse_math=False)
        ring = {"s": 90, "c": "none", "edgecolors": ink, "linewidths": 2, "animated": True}
        self._marker = self.axes.scatter(self.marked[:, 0], self.marked[:, 1], **ring)
        self.draw_idle()

    def _on_click(self, event: Any) -> None:
        if event.inaxes and np.isfinite(self.points).all(axis=1).any():
            on_screen = self.axes.transData.transform(self.points)
            self._on_pick(int(np.nanargmin(np.hypot(*(on_screen - (event.x, event.y)).T))))
