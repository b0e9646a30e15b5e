"""A scatter plot of a cohort's features, in which a click opens the case."""

from typing import Annotated, Any

import numpy as np
from qtpy.QtWidgets import QVBoxLayout, QWidget

from mammoshape.diagnosis import NOT_ASSESSABLE
from mammoshape.exam.view import MarkKey
from mammoshape.export.style import CLASS_COLOURS
from mammoshape.finding import for_the_screen
from mammoshape.io.tables import Row
from mammoshape.plugin.keeping.case_browser import CaseBrowser
from mammoshape.plugin.parts.controls import row
from mammoshape.plugin.parts.panel import Panel
from mammoshape.plugin.parts.plots import Plot

_NO_ROWS: dict[str, Row] = {}


class Scatter(QWidget):
    def __init__(self, panel: Panel, case_browser: CaseBrowser) -> None:
        super().__init__()
        self._panel, self._case_browser = panel, case_browser
        self._keys: list[MarkKey] = []
        self._rows: dict[str, Row] = _NO_ROWS
        self._columns: list[str] = []
        tooltip = "Blue is benign, orange malignant. Click to open a case."
        self.plot = Plot(panel.viewer, tooltip, lambda index: case_browser.go_to(self._keys[index]))
        self._form = panel.form(
            self._draw, live=True, across=lambda: self._columns, up=lambda: self._columns
        )
        self.across, self.up = self._form
        self._axes = row(self.across, self.up)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 4, 2, 0)
        layout.addWidget(self._axes.native)
        layout.addWidget(self.plot, stretch=1)
        panel.watch(self._refresh)

    def _refresh(self) -> None:
        worklist = self._case_browser.worklist
        rows, current = (worklist.rows, worklist.current) if worklist else (_NO_ROWS, None)
        if rows is not self._rows:
            numeric = (k for row in rows.values() for k, v in row.items() if isinstance(v, float))
            is_new = not self._columns
            self._rows, self._columns = rows, list(dict.fromkeys(numeric))
            self._panel.reset_choices()
            for choice, usual in ((self.across, "circularity"), (self.up, "p_malignant")):
                if is_new and usual in self._columns:
                    with choice.changed.blocked():
                        choice.value = usual
            self._form()
        self.plot.mark([self._keys.index(current)] if current in self._keys else [])

    def _draw(
        self,
        across: Annotated[str, {"tooltip": "The feature on the horizontal axis."}],
        up: Annotated[str, {"tooltip": "The feature on the vertical axis."}],
    ) -> None:
        self._keys = list(self._case_browser.worklist.cases) if self._case_browser.worklist else []
        rows = [for_the_screen(self._rows.get(mark_id, {})) for _, mark_id in self._keys]
        points = np.array([[row.get(name, np.nan) for name in (across, up)] for row in rows], float)
        classes = np.array([row.get("prediction", NOT_ASSESSABLE) for row in rows])

        def draw(axes: Any, ink: str) -> None:
            for name, colour in CLASS_COLOURS.items():
                axes.plot(*points[classes == name].T, ".", color=colour)
            axes.set(xlabel=across, ylabel=up)

        self.plot.show_points(points.reshape(-1, 2), draw if rows else None)
        self._panel.session.refresh_soon()
