"""What Analyze, the reading room and Review share: a view's masses, diagnosed as they are drawn."""

from collections.abc import Callable
from typing import Annotated

from qtpy.QtWidgets import QSizePolicy, QWidget

from mammoshape.diagnosis import RESEARCH_ONLY
from mammoshape.errors import InputError
from mammoshape.exam.mark import OWN
from mammoshape.features.catalogue import SETS
from mammoshape.plugin.binding.marks_layer import MarksLayer
from mammoshape.plugin.binding.tile import Tile
from mammoshape.plugin.jobs import Job
from mammoshape.plugin.parts.choices import ModelChoice, PixelSize, SegmenterChoice
from mammoshape.plugin.parts.controls import Tabs, page, plain_label
from mammoshape.plugin.parts.correction_tools import CorrectionTools
from mammoshape.plugin.parts.explainer import Explainer
from mammoshape.plugin.parts.export_dialog import ExportDialog
from mammoshape.plugin.parts.feature_table import FeatureTable
from mammoshape.plugin.parts.inspector import Inspector
from mammoshape.plugin.parts.mass_card import MassCard
from mammoshape.plugin.parts.overruling import overrule_button
from mammoshape.plugin.parts.panel import Panel
from mammoshape.plugin.parts.similar_cases import SimilarCases
from mammoshape.plugin.parts.view_menu import ViewMenu

_FEATURES = {"label": "Features", "tooltip": "What the table has, beside the shape features."}


class Workbench:
    """The card goes to the top of the panel at once. Call `lay_out` last, to add the tabs."""

    def __init__(self, panel: Panel, tile: Callable[[], Tile | None], hint: str) -> None:
        self._panel, self._tile, self._hint = panel, tile, hint
        self.card, self.table = MassCard(panel, self.masses), FeatureTable(panel, self.masses)
        self.tools = CorrectionTools(panel, self.masses)
        self.inspector, self.view_menu = Inspector(panel, self.masses), ViewMenu(panel)
        self.explainer = Explainer(panel, self.card.selected)
        self.similar = SimilarCases(panel, self.card.selected)
        self.overrule = overrule_button(panel, self.masses)
        self.pixel = PixelSize(panel, lambda: shown.anchor if (shown := tile()) else None)
        self.choice, self.segmenter = ModelChoice(panel), SegmenterChoice(panel)
        self.features = panel.drop_down(
            self._use_features, lambda: list(SETS), lambda: panel.editor.features[-1]
        )
        self.exporter, self.tabs = ExportDialog(panel, self.table), Tabs()
        self.draw = panel.button(
            "Draw box", "Drag a loose box around a mass.", lambda: self._arm("add_rectangle")
        )
        self.edit = panel.button(
            "Edit boxes", "Move, resize or delete boxes.", lambda: self._arm("select")
        )
        self.card.footer.addWidget(self.choice.link.native, stretch=1)
        self.card.footer.addWidget(self.overrule.native)
        panel.body.addWidget(self.card)
        panel.editor.live_widgets.add(panel)
        panel.editor.message.connect(panel.say)
        panel.watch(self._hide_the_models_tabs)

    def lay_out(self, **first_tabs: QWidget) -> None:
        fields = [*self.pixel.fields, self.segmenter.field, self.features, *self.choice.fields]
        self.settings = page(fields, self.choice.rates)
        pages = {"Why": self.explainer, "Table": self.table, "Contour": self.inspector}
        pages |= {"Similar": self.similar, "Settings": self.settings}
        for name, widget in (first_tabs | pages).items():
            self.tabs.addTab(widget, name)
        self.tabs.currentChanged.connect(self._switch)
        self.tabs.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.tabs.setMinimumHeight(215)
        self._panel.body.addWidget(self.tabs, stretch=1)
        self._panel.lay_out([], plain_label(RESEARCH_ONLY))

    def tile(self) -> Tile:
        if (tile := self._tile()) is None:
            raise InputError(self._hint)
        return tile

    def masses(self) -> MarksLayer | None:
        return tile.own_masses if (tile := self._tile()) else None

    def use_boxes(self, mode: str) -> None:
        tile, scene = self.tile(), self._panel.scene
        self._panel.session.tool_chosen.emit()
        scene.show(tile.anchor)
        tile.masses().layer.visible = True
        scene.viewer.layers.selection.active = boxes = tile.boxes_layer()
        boxes.visible, boxes.mode = True, mode

    def _arm(self, mode: str) -> None:
        def job() -> Job:
            yield from self.tile().getting_layers()
            self.use_boxes(mode)

        self._panel.run_job(job())

    def _switch(self) -> None:
        for tab in (self.inspector, self.similar):
            tab.switch(self.tabs.currentWidget() is tab)

    def _use_features(self, features: Annotated[str, _FEATURES]) -> None:
        editor = self._panel.editor
        editor.features = tuple(dict.fromkeys(("shape", features)))
        for tile in list(self._panel.binding.tiles.values()):
            if (key := (tile.view_id, OWN)) in editor.workspace.requests:
                editor.workspace.request(key, editor.features)

    def _hide_the_models_tabs(self) -> None:
        """They would be empty for a blind reader."""
        tile = self._tile()
        is_blind = tile is not None and tile.view_id in self._panel.workspace.blind
        of_the_model = self.explainer, self.table, self.similar
        if is_blind and self.tabs.currentWidget() in of_the_model:  # Qt would go on to Contour
            is_first = self.tabs.widget(0) is self.explainer
            self.tabs.setCurrentIndex(self.tabs.indexOf(self.settings) if is_first else 0)
        for widget in of_the_model:
            index = self.tabs.indexOf(widget)
            if self.tabs.isTabVisible(index) == is_blind:
                self.tabs.setTabVisible(index, not is_blind)
        self.choice.link.native.setVisible(not is_blind)
