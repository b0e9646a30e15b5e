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
from mammoshape.plugin.parts.card import Card
from mammoshape.plugin.parts.choices import ModelChoice, PixelSize, SegmenterChoice
from mammoshape.plugin.parts.controls import Tabs, page, plain_label
from mammoshape.plugin.parts.correction_tools import CorrectionTools
from mammoshape.plugin.parts.explainer import Explainer
from mammoshape.plugin.parts.exporting import Exporter
from mammoshape.plugin.parts.inspector import Inspector
from mammoshape.plugin.parts.overruling import overrule_button
from mammoshape.plugin.parts.panel import Panel
from mammoshape.plugin.parts.similar import SimilarCases
from mammoshape.plugin.parts.table import FeatureTable
from mammoshape.plugin.parts.viewing import Viewing

_FEATURES = {"label": "Features", "tooltip": "What the table has, beside the shape features."}


class Workbench:
    """The card is laid out at once, since it leads. `lay_out` adds the tabs."""

    def __init__(self, panel: Panel, tile: Callable[[], Tile | None], hint: str) -> None:
        self._panel, self._tile, self._hint = panel, tile, hint
        self.card, self.table = Card(panel, self.masses), FeatureTable(panel, self.masses)
        self.tools = CorrectionTools(panel, self.masses)
        self.inspector, self.viewing = Inspector(panel, self.masses), Viewing(panel)
        self.explainer = Explainer(panel, self.card.selected)
        self.similar = SimilarCases(panel, self.card.selected)
        self.overrule = overrule_button(panel, self.masses)
        self.pixel = PixelSize(panel, lambda: shown.anchor if (shown := tile()) else None)
        self.choice, self.segmenter = ModelChoice(panel), SegmenterChoice(panel)
        sets = lambda: list(SETS), lambda: panel.editor.features[-1]
        self.features = panel.form(self._use_features, True, features=sets)["features"]
        self.exporter, self.tabs = Exporter(panel, self.table), Tabs()
        self.draw = panel.button(
            "Draw box", "Drag a loose box around a mass.", lambda: self._arm("add_rectangle")
        )
        self.edit = panel.button(
            "Edit boxes", "Move, resize or delete boxes.", lambda: self._arm("select")
        )
        self.card.footer.addWidget(self.choice.link.native, stretch=1)
        self.card.footer.addWidget(self.overrule.native)
        panel.body.addWidget(self.card)
        panel.editor.live.add(panel)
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
        return tile.groups.get(OWN) if (tile := self._tile()) else None

    def use_boxes(self, mode: str) -> None:
        tile, scene = self.tile(), self._panel.scene
        self._panel.session.tool_chosen.emit()
        scene.show(tile.anchor)
        tile.masses().layer.visible = True
        scene.viewer.layers.selection.active = boxes = tile.boxes_layer()
        boxes.visible, boxes.mode = True, mode

    def _arm(self, mode: str) -> None:
        def job() -> Job:
            yield from self.tile().furnishing()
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
            if self.tabs.isTabVisible(index := self.tabs.indexOf(widget)) == is_blind:
                self.tabs.setTabVisible(index, not is_blind)
        self.choice.link.native.setVisible(not is_blind)
