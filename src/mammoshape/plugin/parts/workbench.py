"""What Analyze and Review share: one view's masses, outlined and diagnosed as they are drawn."""

from collections.abc import Callable

from qtpy.QtWidgets import QSizePolicy, QTabWidget, QWidget

from mammoshape.diagnosis import RESEARCH_ONLY
from mammoshape.errors import InputError
from mammoshape.exam.mark import OWN
from mammoshape.export.style import summary
from mammoshape.plugin.binding.marks_layer import MarksLayer
from mammoshape.plugin.binding.tile import Tile
from mammoshape.plugin.parts.choices import ModelChoice, PixelSize
from mammoshape.plugin.parts.controls import page, plain_label
from mammoshape.plugin.parts.correction_tools import CorrectionTools
from mammoshape.plugin.parts.explainer import Explainer
from mammoshape.plugin.parts.inspector import Inspector
from mammoshape.plugin.parts.overruling import overrule_button
from mammoshape.plugin.parts.panel import Panel
from mammoshape.plugin.parts.table import FeatureTable


class Workbench:
    def __init__(self, panel: Panel, tile: Callable[[], Tile | None], hint: str) -> None:
        self._panel, self._tile, self._hint = panel, tile, hint
        self.summary, self.table = plain_label(), FeatureTable(panel, self.masses)
        self.tools, self.inspector = (
            CorrectionTools(panel, self.masses),
            Inspector(panel, self.masses),
        )
        self.overrule = overrule_button(panel, self.masses)
        self.explainer = Explainer(panel, lambda: self.tile().masses())
        self.pixel = PixelSize(panel, lambda: shown.anchor if (shown := tile()) else None)
        self.choice, self.tabs = ModelChoice(panel), QTabWidget()
        self.edit = panel.button(
            "Edit boxes", "Move, resize or delete boxes.", lambda: self.use_boxes("select")
        )
        # So that the tabs do not jump while a result is renewed.
        self.summary.native.setMinimumHeight(3 * self.summary.native.fontMetrics().lineSpacing())
        panel.editor.live.add(panel)
        panel.editor.message.connect(panel.say)
        panel.watch(self._summarise)

    def lay_out(self, **first_tabs: QWidget) -> None:
        choice, explainer, tabs = self.choice, self.explainer, self.tabs
        settings = page([*self.pixel.fields, *choice.fields], choice.rates, choice.performance)
        pages = {"Table": self.table, "Contour": self.inspector}
        pages |= {"Why": page([], explainer.button, explainer.reasons), "Settings": settings}
        for name, widget in (first_tabs | pages).items():
            tabs.addTab(widget, name)
        tabs.currentChanged.connect(
            lambda: self.inspector.switch(tabs.currentWidget() is self.inspector)
        )
        tabs.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        tabs.setMinimumHeight(250)
        self._panel.body.addWidget(tabs, stretch=1)
        self._panel.lay_out([], plain_label(RESEARCH_ONLY))

    def tile(self) -> Tile:
        if (tile := self._tile()) is None:
            raise InputError(self._hint)
        return tile

    def masses(self) -> MarksLayer | None:
        return tile.groups.get(OWN) if (tile := self._tile()) else None

    def use_boxes(self, mode: str) -> None:
        tile, scene = self.tile(), self._panel.scene
        self._panel.session.tool_chosen.emit()
        scene.show(tile.anchor)
        tile.masses().layer.visible = True
        scene.viewer.layers.selection.active = boxes = tile.boxes_layer()
        boxes.visible, boxes.mode = True, mode

    def _summarise(self) -> None:
        masses, text = self.masses(), ""
        if masses and masses.rows:
            number = masses.layer.selected_label
            text = summary(number, masses.rows.get(number, {})) or "Click a mass, or its row."
        self.summary.value = text
