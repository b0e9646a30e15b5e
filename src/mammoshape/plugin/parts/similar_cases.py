"""Pictures of the user's own labelled masses that look most like the selected one."""

import functools
from collections.abc import Callable
from pathlib import Path

from qtpy.QtCore import QSize
from qtpy.QtGui import QIcon, QImage, QPixmap
from qtpy.QtWidgets import QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from mammoshape.cohort.batches import Progress
from mammoshape.display.close_ups import close_up
from mammoshape.errors import InputError
from mammoshape.exam.view import Marked
from mammoshape.plugin.jobs import Job
from mammoshape.plugin.parts.controls import ask_for_file, plain_label, row
from mammoshape.plugin.parts.long_work import LongWork
from mammoshape.plugin.parts.panel import Panel

_COUNT, _SIDE = 6, 104
_NONE = "No other patient's mass is labelled. Label some, or choose a cohort."


class SimilarCases(QWidget):
    def __init__(self, panel: Panel, selected: Callable[[], Marked | None]) -> None:
        super().__init__()
        self._panel, self._selected, self._library = panel, selected, panel.session.library
        self._is_on, self._work = False, LongWork(panel)
        self._shown: object = None
        tooltip = "Also look in a labelled manifest, study or results table."
        self.choose, self.remark = panel.button("Choose cohort", tooltip, self._ask), plain_label()
        self.cases = QListWidget()
        self.cases.setViewMode(QListWidget.ViewMode.IconMode)
        self.cases.setMovement(QListWidget.Movement.Static)
        self.cases.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.cases.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.cases.setIconSize(QSize(_SIDE, _SIDE))
        self.cases.setGridSize(QSize(_SIDE + 14, _SIDE + 2 * self.fontMetrics().height() + 8))
        self._top = row(self.remark, self.choose, self._work.cancel)
        self._top.native.layout().setStretch(0, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 4, 2, 0)
        layout.addWidget(self._top.native)
        layout.addWidget(self.cases, stretch=1)
        panel.watch(self._refresh)

    def switch(self, on: bool) -> None:
        self._is_on, self._shown = on, None
        self._refresh()

    def open_cohort(self, path: Path) -> None:
        def job() -> Job:
            yield functools.partial(self._library.open, path)
            self.switch(self._is_on)

        self._panel.run_job(job())

    def _ask(self) -> None:
        if path := ask_for_file(self, "Choose labelled masses"):
            self.open_cohort(path)

    def _refresh(self) -> None:
        workspace = self._panel.workspace
        # Their labels may be those of the very cohort that is being read blind.
        selected = self._selected() if self._is_on and not workspace.blind else None
        shown = (selected[0].id, selected[1].id, selected[1].mass) if selected else None
        if shown == self._shown and shown is not None:
            return
        self._shown = shown
        self.cases.clear()
        self.remark.value = "Looking." if selected else "Select a mass."
        if workspace.blind:
            self.remark.value = "Not during a blind reading."
        if selected:
            self._work.restart(functools.partial(self._finding, selected, shown))

    def _finding(self, selected: Marked, shown: object, progress: Progress) -> Job:
        views, pipeline = list(self._panel.workspace.views.values()), self._panel.workspace.pipeline
        try:
            cases = yield lambda: self._library.most_like(
                selected, views, pipeline, _COUNT, progress
            )
            pictures = yield lambda: [close_up(view, mark, pipeline, _SIDE) for view, mark in cases]
        except InputError as error:
            self.remark.value = str(error)
            return
        if shown != self._shown:
            return
        self.remark.value = "Other patients, the most similar first." if cases else _NONE
        for (view, mark), rgb in zip(cases, pictures, strict=True):
            image = QImage(rgb.tobytes(), _SIDE, _SIDE, 3 * _SIDE, QImage.Format.Format_RGB888)
            label = mark.label or f"called {mark.reader_label}"
            name = " ".join(filter(None, (view.patient or view.name, view.title)))
            self.cases.addItem(QListWidgetItem(QIcon(QPixmap.fromImage(image)), f"{label}\n{name}"))
