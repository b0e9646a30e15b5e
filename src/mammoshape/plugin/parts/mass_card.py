"""The card of the selected mass: verdict, probability on a bar, size, words and doubts."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPen
from qtpy.QtWidgets import QFrame, QHBoxLayout, QVBoxLayout, QWidget

from mammoshape.display.card_text import CardText, card_text
from mammoshape.exam.view import Marked
from mammoshape.export.style import CLASS_COLOURS, chance, short_chance
from mammoshape.plugin.binding.marks_layer import MarksLayer
from mammoshape.plugin.parts.controls import ink_of, plain_label
from mammoshape.plugin.parts.panel import Panel

_NO_SELECTION = "Click a mass to see its card."
_DOT = 5.5  # its radius


class ChanceBar(QWidget):
    """From 0 to 1, benign up to the threshold. A ring marks the lesion's joint probability."""

    def __init__(self, panel: Panel) -> None:
        super().__init__()
        self._panel, self.card = panel, CardText("")
        self.setFixedHeight(2 * self.fontMetrics().height() + 2)

    def paintEvent(self, _: Any) -> None:
        card, ink, line = self.card, ink_of(self._panel.viewer), self.fontMetrics().height()
        if not card.chances:
            return
        painter, bar = QPainter(self), QRectF(6, 3, self.width() - 12, line - 6)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        split = bar.left() + card.threshold * bar.width()
        for name, left, right in (("benign", bar.left(), split), ("malignant", split, bar.right())):
            colour = QColor(CLASS_COLOURS[name])
            colour.setAlphaF(1 if name == card.prediction else 0.3)
            painter.fillRect(QRectF(left, bar.top(), right - left, bar.height()), colour)
        painter.setPen(QPen(ink, 1))
        painter.drawLine(QPointF(split, 0), QPointF(split, line + 2))
        text = f"threshold {card.threshold:.2g}"
        width = self.fontMetrics().horizontalAdvance(text)
        left = min(max(split - width / 2, 0), self.width() - width)
        painter.drawText(QRectF(left, line + 2, width + 2, line), 0, text)
        own, *joint = (
            QPointF(bar.left() + x * bar.width(), bar.center().y()) for x in card.chances
        )
        painter.setPen(QPen(ink, 1.5))
        for centre in joint:
            painter.drawEllipse(centre, _DOT, _DOT)
        painter.setPen(QPen(QColor("black"), 1.5))
        painter.setBrush(QColor("white"))
        painter.drawEllipse(own, _DOT, _DOT)
        painter.end()


class MassCard(QFrame):
    """`more` may give further lines for the selected mass. `footer` takes small controls."""

    def __init__(self, panel: Panel, masses: Callable[[], MarksLayer | None]) -> None:
        super().__init__()
        self._panel, self._masses = panel, masses
        self.more: Callable[[Marked], list[str]] = lambda _: []
        self.headline, self.chance, self.lines, self.doubts = (plain_label() for _ in range(4))
        self.bar, top, self.footer = ChanceBar(panel), QHBoxLayout(), QHBoxLayout()
        self.setObjectName("card")
        self.setStyleSheet("#card { border: 1px solid #777; border-radius: 4px; }")
        self.headline.native.setStyleSheet("font-weight: bold;")
        self.chance.native.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignTop)
        self.doubts.native.setStyleSheet("font-style: italic;")
        top.addWidget(self.headline.native, stretch=3)
        top.addWidget(self.chance.native, stretch=2)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 4, 6, 4)
        layout.setSpacing(2)
        layout.addLayout(top)
        for widget in (self.bar, self.lines.native, self.doubts.native):
            layout.addWidget(widget)
        layout.addStretch()
        layout.addLayout(self.footer)
        # So that the controls below do not jump from mass to mass.
        self.setMinimumHeight(10 * self.fontMetrics().lineSpacing())
        panel.watch(self._refresh)

    @property
    def text(self) -> str:
        labels = self.headline, self.chance, self.lines, self.doubts
        return "\n".join(label.value for label in labels if label.value)

    def selected(self) -> Marked | None:
        masses = self._masses()
        return masses.selection if masses else None

    def _refresh(self) -> None:
        masses, more = self._masses(), []
        card = CardText(_NO_SELECTION if masses and masses.marks else "No mass yet.")
        if masses and (selected := self.selected()):
            (view, mark), workspace = selected, self._panel.workspace
            details = self._panel.session.details.of(view, mark)
            views = workspace.views.values() if mark.lesion else [view]
            card = card_text(
                selected,
                workspace.table(masses.key).get(mark.number, {}),
                details.description if details else None,
                [other for other in views if other.person == view.person],
                view.id in workspace.blind,
            )
            more = self.more(selected)
        self.headline.value, self.lines.value = card.headline, "\n".join([*card.lines, *more])
        self.chance.value = chance(card.chances[0]) if card.chances else ""
        self.doubts.value = f"Doubt: {card.doubts}" if card.doubts else ""
        self.doubts.native.setVisible(bool(card.doubts))
        self.bar.setVisible(bool(card.chances))
        self.bar.setToolTip(", ".join(map(short_chance, card.chances)))
        self.bar.card = card
        self.bar.update()
