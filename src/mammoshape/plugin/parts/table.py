"""A sortable view of a labels layer's features, whose rows and labels select each other."""

import html
import numbers
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from napari.layers import Labels
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtWidgets import QAbstractItemView, QTableView

from mammoshape.errors import InputError
from mammoshape.export.style import rounded
from mammoshape.features.catalogue import BY_COLUMN
from mammoshape.io.files import write_atomically
from mammoshape.io.tables import table_bytes
from mammoshape.plugin.canvas.layers import select_by_click
from mammoshape.plugin.canvas.results import LABEL, reason_for

_Role = Qt.ItemDataRole
_MEANINGS = {
    LABEL: "The mass's value in the labels layer.",
    "p_malignant": "The model's probability that the mass is malignant.",
    "prediction": "The class at the model's threshold.",
    "suggested_shape": "The likeliest BI-RADS shape word, and its probability.",
    "suggested_margin": "The likeliest BI-RADS margin word, and its probability.",
    "p_lesion": "The joint probability of the views of this lesion.",
    "warning": "Doubts about this mass, and why any value is missing.",
}


class _FeatureModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.layer: Labels | None = None
        self.table = pd.DataFrame({LABEL: []})
        self._sorting = LABEL, True

    def show(self, layer: Labels | None) -> None:
        self.beginResetModel()
        self.layer = layer
        table = layer.features if layer and LABEL in layer.features else pd.DataFrame({LABEL: []})
        column, ascending = self._sorting if self._sorting[0] in table else (LABEL, True)
        self.table = table.sort_values(column, ascending=ascending, kind="stable")
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._sorting = self.table.columns[column], order == Qt.SortOrder.AscendingOrder
        self.show(self.layer)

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
            side = (
                Qt.AlignmentFlag.AlignRight
                if isinstance(value, numbers.Real)
                else Qt.AlignmentFlag.AlignLeft
            )
            return side | Qt.AlignmentFlag.AlignVCenter
        if role == _Role.DisplayRole:
            return "n/a" if missing else rounded(value)
        if missing and self.layer:
            label, column = self.table[LABEL].iat[index.row()], self.table.columns[index.column()]
            return _tooltip(f"No value: {reason_for(self.layer, label, column) or 'not computed'}.")
        return _tooltip(str(value))

    def headerData(self, section: int, orientation: Any, role: int = _Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.table.columns):
            return None
        column = str(self.table.columns[section])
        feature = BY_COLUMN.get(column)
        if role == _Role.DisplayRole:
            return "mass" if column == LABEL else feature.heading(column) if feature else column
        if role == _Role.ToolTipRole:
            return _tooltip(feature.meaning if feature else _MEANINGS.get(column, column))
        return None


class FeatureTable(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self._model = _FeatureModel()
        self.setModel(self._model)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setToolTip("Click a heading to sort, or a row to select its mass.")
        self.setWordWrap(False)
        self.setMinimumHeight(110)
        side, top, selection = self.verticalHeader(), self.horizontalHeader(), self.selectionModel()
        assert side is not None
        assert top is not None
        assert selection is not None
        side.hide()
        side.setDefaultSectionSize(self.fontMetrics().height() + 8)
        top.setResizeContentsPrecision(5)
        top.setMaximumSectionSize(420)
        top.setMinimumSectionSize(50)
        self.sortByColumn(0, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        selection.selectionChanged.connect(self._select_label)
        self._model.modelReset.connect(self._select_row)

    def show_layer(self, layer: Labels | None) -> None:
        if layer is self._model.layer:
            return
        if (before := self._model.layer) is not None:
            before.events.features.disconnect(self._reload)
            before.events.selected_label.disconnect(self._select_row)
        self._model.layer = layer
        if layer is not None:
            layer.events.features.connect(self._reload)
            layer.events.selected_label.connect(self._select_row)
            select_by_click(layer)
        self._reload()

    def check_not_empty(self) -> None:
        if self._model.table.empty:
            raise InputError("The table is empty. Measure a mass first.")

    def exporter(self, path: Path) -> Callable[[], None]:
        """A function that saves what the table shows now, in its order and at full precision."""
        table = self._model.table.rename(columns={LABEL: "mass"}).rename(columns=str)

        def export() -> None:
            from mammoshape.io.spreadsheets import workbook_bytes

            encode = workbook_bytes if path.suffix.lower() == ".xlsx" else table_bytes
            write_atomically(path, encode(list(table.columns), table.to_dict("records")))

        return export

    def _reload(self) -> None:
        columns = list(self._model.table.columns)
        self._model.show(self._model.layer)
        if columns != list(self._model.table.columns):
            self.resizeColumnsToContents()

    def _select_label(self) -> None:
        if (rows := self.selectedIndexes()) and self._model.layer:
            self._model.layer.selected_label = int(self._model.table[LABEL].iat[rows[0].row()])

    def _select_row(self) -> None:
        labels, layer = self._model.table[LABEL].tolist(), self._model.layer
        if layer and layer.selected_label in labels:
            self.selectRow(labels.index(layer.selected_label))
        else:
            self.clearSelection()


def _tooltip(text: str) -> str:
    """Rich text wraps; escaping keeps the user's text as text."""
    return f"<p>{html.escape(text)}</p>"
