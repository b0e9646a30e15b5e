"""A scatter plot of a cohort's features, in which a click opens the case."""

from collections.abc import Callable
from typing import Any

import numpy as np
from magicgui.widgets import ComboBox
from napari.components import ViewerModel
from qtpy.QtWidgets import QVBoxLayout, QWidget

from mammoshape.export.style import CLASS_COLOURS
from mammoshape.io.tables import Row, columns_of
from mammoshape.plugin.parts.controls import narrow, row
from mammoshape.plugin.parts.plots import Plot


class Scatter(QWidget):
    def __init__(self, viewer: ViewerModel, on_pick: Callable[[int], None]) -> None:
        super().__init__()
        self._rows: list[Row] = []
        self._columns: list[str] = []
        self.across, self.up = (
            narrow(
                ComboBox(
                    choices=lambda _: self._columns, tooltip=f"The feature on the {axis} axis."
                )
            )
            for axis in ("horizontal", "vertical")
        )
        self.plot = Plot(viewer, "Blue is benign, orange malignant. Click to open a case.", on_pick)
        self._axes = row(self.across, self.up)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 4, 2, 0)
        layout.addWidget(self._axes.native)
        layout.addWidget(self.plot, stretch=1)
        for choice in (self.across, self.up):
            choice.changed.connect(self.redraw)

    def show_rows(self, rows: list[Row]) -> None:
        self._rows = rows
        self._columns = columns_of(
            {k: v for k, v in row.items() if isinstance(v, float)} for row in rows
        )
        for choice, usual in ((self.across, "circularity"), (self.up, "p_malignant")):
            with choice.changed.blocked():
                choice.reset_choices()
                if usual in self._columns:
                    choice.value = usual
        self.redraw()

    def redraw(self) -> None:
        names = self.across.value, self.up.value
        cells = [[row.get(name) for name in names] for row in self._rows]
        points = np.array([[v if isinstance(v, float) else np.nan for v in pair] for pair in cells])

        def draw(axes: Any, ink: str) -> None:
            for name, colour in CLASS_COLOURS.items():
                axes.plot(
                    *points[
                        [row.get("prediction", "not assessable") == name for row in self._rows]
                    ].T,
                    ".",
                    color=colour,
                )
            axes.set(xlabel=names[0], ylabel=names[1])

        chosen = self.plot.chosen
        self.plot.show_points(points.reshape(-1, 2), draw if len(points) else None)
        self.plot.mark(chosen)
