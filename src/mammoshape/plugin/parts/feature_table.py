"""A sortable view of a labels layer's features, whose rows and labels select each other."""

import html
import numbers
from collections.abc import Callable
from typing import Any

import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtWidgets import QAbstractItemView, QSizePolicy, QTableView

from mammoshape.display.layer_features import NUMBER
from mammoshape.export.style import rounded
from mammoshape.features.catalogue import BY_COLUMN
from mammoshape.finding import MEANINGS
from mammoshape.plugin.binding.marks_layer import MarksLayer
from mammoshape.plugin.parts.panel import Panel

_Role = Qt.ItemDataRole
_Align = Qt.AlignmentFlag


class _FeatureModel(QAbstractTableModel):
    def __init__(self, reason: Callable[[int, str], str]) -> None:
        super().__init__()
        self.table = pd.DataFrame({NUMBER: []})
        self._sorting, self._reason = (NUMBER, True), reason

    def show(self, table: pd.DataFrame) -> None:
        self.beginResetModel()
        column, ascending = self._sorting if self._sorting[0] in table else (NUMBER, True)
        self.table = table.sort_values(column, ascending=ascending, kind="stable")
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._sorting = self.table.columns[column], order == Qt.SortOrder.AscendingOrder
        self.show(self.table)

    def rowCount(self, parent: Any = None) -> int:
        return len(self.table)

    def columnCount(self, parent: Any = None) -> int:
        return len(self.table.columns)

    def data(self, index: QModelIndex, role: int = _Role.DisplayRole) -> Any:
        if role not in (_Role.DisplayRole, _Role.ToolTipRole, _Role.TextAlignmentRole):
            return None
        value = self.table.iat[index.row(), index.column()]
        missing = pd.isna(value) is True
        if role == _Role.TextAlignmentRole:
            side = _Align.AlignRight if isinstance(value, numbers.Real) else _Align.AlignLeft
            return side | _Align.AlignVCenter
        if role == _Role.DisplayRole:
            return "n/a" if missing else rounded(value)
        number, column = self.table[NUMBER].iat[index.row()], self.table.columns[index.column()]
        return _tooltip(f"No value: {self._reason(number, column)}." if missing else str(value))

    def headerData(self, section: int, orientation: Any, role: int = _Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.table.columns):
            return None
        column = str(self.table.columns[section])
        feature = BY_COLUMN.get(column)
        if role == _Role.DisplayRole:
            if column == NUMBER:
                return "mass"
            return feature.heading(column) if feature else column
        if role == _Role.ToolTipRole:
            return _tooltip(feature.meaning if feature else MEANINGS.get(column, column))
        return None


class FeatureTable(QTableView):
    def __init__(self, panel: Panel, masses: Callable[[], MarksLayer | None]) -> None:
        super().__init__()
        self._find, self._workspace = masses, panel.workspace
        self._model = _FeatureModel(self._reason)
        self._features: pd.DataFrame | None = None
        panel.watch(self._refresh_unless_covered)
        self.setModel(self._model)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setToolTip("Click a heading to sort, or a row to select its mass.")
        self.setWordWrap(False)
        self.setMinimumHeight(110)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        side: Any = self.verticalHeader()
        top: Any = self.horizontalHeader()
        selection: Any = self.selectionModel()
        side.hide()
        side.setDefaultSectionSize(self.fontMetrics().height() + 8)
        top.setResizeContentsPrecision(5)
        top.setMaximumSectionSize(420)
        top.setMinimumSectionSize(50)
        self.sortByColumn(0, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        selection.selectionChanged.connect(self._select_label)
        self._model.modelReset.connect(self._select_row)

    @property
    def masses(self) -> MarksLayer | None:
        return self._find()

    def rows(self) -> pd.DataFrame:
        """What it shows, in its order and at full precision."""
        self._refresh()
        return self._model.table.rename(columns={NUMBER: "mass"}).rename(columns=str)

    def showEvent(self, event: Any) -> None:
        self._refresh()
        super().showEvent(event)

    def _refresh_unless_covered(self) -> None:
        window: Any = self.window()
        if self.isVisible() or not window.isVisible():
            self._refresh()

    def _refresh(self) -> None:
        masses, columns = self.masses, list(self._model.table.columns)
        features = masses.layer.features if masses and NUMBER in masses.layer.features else None
        if features is not self._features:
            self._features = features
            self._model.show(pd.DataFrame({NUMBER: []}) if features is None else features)
            if columns != list(self._model.table.columns):
                self.resizeColumnsToContents()
        self._select_row()

    def _reason(self, number: int, column: str) -> str:
        masses = self.masses
        mark = masses.marks.get(number) if masses else None
        finding = self._workspace.finding(masses.view, mark) if masses and mark else None
        return (finding.features.reasons if finding else {}).get(column, "not computed")

    def _select_label(self) -> None:
        if (rows := self.selectedIndexes()) and (masses := self.masses):
            masses.layer.selected_label = int(self._model.table[NUMBER].iat[rows[0].row()])

    def _select_row(self) -> None:
        numbers, masses = self._model.table[NUMBER].tolist(), self.masses
        if masses and masses.layer.selected_label in numbers:
            self.selectRow(numbers.index(masses.layer.selected_label))
        else:
            self.clearSelection()


def _tooltip(text: str) -> str:
    """Rich text wraps; escaping keeps the user's text as text."""
    return f"<p>{html.escape(text)}</p>"
