"""Why the selected mass has its probability: a bar for each reason, and the heat map."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import CheckBox
from qtpy.QtCore import QRectF, Qt
from qtpy.QtGui import QColor, QPainter
from qtpy.QtWidgets import QVBoxLayout, QWidget

from mammoshape.diagnosis import NOT_ASSESSABLE
from mammoshape.diagnosis.factors import Factor
from mammoshape.exam.view import Marked
from mammoshape.export.style import CLASS_COLOURS, short_chance
from mammoshape.plugin.parts.controls import ink_of, plain_label
from mammoshape.plugin.parts.panel import Panel

_MOST_BARS = 6
_FULL_BAR = 1.5  # in log odds, unless one is longer. Weak reasons must look weak
_HOW = (
    "Each bar is the change in log odds when that one thing is made typical of the training "
    "masses. The network's share is split by where its evidence lies."
)


class ReasonChart(QWidget):
    def __init__(self, panel: Panel) -> None:
        super().__init__()
        self._panel, self._row = panel, self.fontMetrics().height() + 4
        self.factors: tuple[Factor, ...] = ()
        self.setToolTip(f"<p>{_HOW}</p>")

    def show_factors(self, factors: tuple[Factor, ...]) -> None:
        self.factors = factors[:_MOST_BARS]
        self.setFixedHeight(self._row * (len(self.factors) + 1) if self.factors else 0)
        self.update()

    def paintEvent(self, _: Any) -> None:
        painter, align, row = QPainter(self), Qt.AlignmentFlag, self._row
        left = 0.48 * self.width()
        half = (self.width() - left) / 2
        middle, longest = left + half, max([_FULL_BAR, *(abs(x.push) for x in self.factors)])
        painter.setPen(ink_of(self._panel.viewer))
        painter.drawText(QRectF(left, 0, half - 5, row), align.AlignRight, "benign")
        painter.drawText(QRectF(middle + 5, 0, half, row), align.AlignLeft, "malignant")
        for number, factor in enumerate(self.factors, 1):
            top, length = number * row, factor.push / longest * (half - 2)
            words = self.fontMetrics().elidedText(
                factor.words, Qt.TextElideMode.ElideRight, int(left)
            )
            painter.drawText(QRectF(0, top, left, row), align.AlignVCenter, words)
            colour = QColor(CLASS_COLOURS["malignant" if length > 0 else "benign"])
            painter.fillRect(QRectF(middle, top + 3, length, row - 6).normalized(), colour)
            side = align.AlignRight if length > 0 else align.AlignLeft
            opposite = QRectF(left if length > 0 else middle + 5, top, half - 5, row)
            painter.drawText(opposite, side | align.AlignVCenter, f"{factor.push:+.2f}")
        painter.drawLine(round(middle), 2, round(middle), self.height())
        painter.end()


class Explainer(QWidget):
    def __init__(self, panel: Panel, selected: Callable[[], Marked | None]) -> None:
        super().__init__()
        self._panel, self._selected, aids = panel, selected, panel.session.aids
        self.chart, self.remark = ReasonChart(panel), plain_label()
        tooltip = "Show where the network's evidence lies, over the selected mass."
        self.heat_map = CheckBox(text="Heat map", tooltip=tooltip)
        self.heat_map.changed.connect(aids.show_heat_map)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 0)
        layout.setSpacing(2)
        for widget in (self.chart, self.remark.native, self.heat_map.native):
            layout.addWidget(widget)
        layout.addStretch()
        panel.watch(self._refresh)
        aids.changed.connect(self._show_switch)
        panel.on_close.append(lambda: aids.show_heat_map(False))

    def _show_switch(self) -> None:
        if self._panel.is_open:
            self.heat_map.value = self._panel.session.aids.shows_heat_map

    def _refresh(self) -> None:
        selected, workspace = self._selected(), self._panel.workspace
        finding = workspace.finding(*selected) if selected else None
        details = self._panel.session.details.of(*selected) if selected else None
        why = details.explanation if details else None
        remark = ""
        if selected is None:
            remark = "Select a mass to see what moves its probability."
        elif finding and finding.prediction == NOT_ASSESSABLE:
            remark = f"Mass {selected[1].number} is not assessable, so it has no probability."
        elif why:
            start = "In log odds, from" if why.factors else "Nothing moves it far from"
            remark = f"{start} a typical training mass (p = {short_chance(why.typical)})."
        self.chart.show_factors(why.factors if why else ())
        self.remark.value = remark
        self.heat_map.native.setEnabled(why is None or why.heat_map is not None)
