"""The list of a cohort's exams, in which a click opens one."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from mammoshape.cohort.exam_list import ExamList
from mammoshape.plugin.parts.panel import Panel


class _ExamModel(QAbstractTableModel):
    exams: ExamList | None = None

    def rowCount(self, parent: Any = None) -> int:
        return len(self.exams.exams) if self.exams else 0

    def columnCount(self, parent: Any = None) -> int:
        return 2

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.DisplayRole or self.exams is None:
            return None
        return self.exams.state(index.row()) if index.column() else self.exams.name(index.row())


class ExamTable(QTableView):
    def __init__(self, panel: Panel, open_exam: Callable[[int], None]) -> None:
        super().__init__()
        self._exam_browser, self._model = panel.session.exam_browser, _ExamModel()
        self.setModel(self._model)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setToolTip("Click an exam to open it.")
        self.setWordWrap(False)
        side: Any = self.verticalHeader()
        top: Any = self.horizontalHeader()
        side.hide()
        side.setDefaultSectionSize(self.fontMetrics().height() + 6)
        top.hide()
        top.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        top.resizeSection(1, self.fontMetrics().horizontalAdvance("read, 100 marks  "))
        self.clicked.connect(lambda index: panel.attempt(lambda: open_exam(index.row())))
        self._exam_browser.changed.connect(self._take_list)  # at once, since a closed one is gone
        self._panel = panel
        panel.watch(self._refresh)

    def _take_list(self) -> None:
        if self._panel.is_open and self._model.exams is not self._exam_browser.exams:
            self._model.beginResetModel()
            self._model.exams = self._exam_browser.exams
            self._model.endResetModel()

    def _refresh(self) -> None:
        self._take_list()
        if exams := self._model.exams:
            if self.currentIndex().row() != exams.current:
                self.selectRow(exams.current)
            viewport: Any = self.viewport()
            viewport.update()
