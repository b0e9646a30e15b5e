"""Classify: a model gives each mass a class and a probability, and says why."""

from collections import Counter

from magicgui.widgets import Label
from napari.components import ViewerModel

from mammoshape.diagnosis import RESEARCH_ONLY
from mammoshape.plugin.binding.marks_layer import MarksLayer
from mammoshape.plugin.jobs import as_job
from mammoshape.plugin.parts.choices import ModelChoice, home_choice, masses_choice
from mammoshape.plugin.parts.controls import column, count, plain_label, popup, row
from mammoshape.plugin.parts.explainer import Explainer
from mammoshape.plugin.parts.mass_card import MassCard
from mammoshape.plugin.parts.overruling import overrule_button
from mammoshape.plugin.parts.panel import Panel
from mammoshape.plugin.parts.view_menu import ViewMenu


class ClassifyWidget(Panel):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Choose a labels layer and press Classify.", min_height=163)
        self.masses, self.image = masses_choice(self), home_choice(self)
        self.choice, self.view_menu = ModelChoice(self), ViewMenu(self)
        self.card = MassCard(self, lambda: self.binding.tied(self.scene.labels))
        self.explainer = Explainer(self, self.card.selected)
        self.overrule = overrule_button(self, lambda: self.binding.tied(self.scene.labels))
        tooltip = "Measure what the model needs. Benign masses turn blue, malignant ones orange."
        self.run = self.button("Classify", tooltip, self._classify)
        tooltip = "Show the selected mass's card, what moves its probability, and the heat map."
        self.explain = self.button("Explain", tooltip, self._explain)
        content = column(self.card, self.explainer)
        self.reasons = popup(self.native, "Why", content, (420, 390))
        self.reasons.finished.connect(lambda: self.session.aids.show_heat_map(False))
        choice = self.choice
        model = row(
            choice.name, choice.open, Label(value="Threshold"), choice.threshold, label="Model"
        )
        model.native.layout().setStretch(0, 1)
        self.lay_out([row(self.masses, self.image, label="Masses"), model])
        self.lay_out([], row(self.run, self.explain, self.overrule, choice.link), self.spinner)
        self.lay_out([], self.status, choice.rates, plain_label(RESEARCH_ONLY))

    def _explain(self) -> None:
        masses = self.binding.current_masses()
        self.editor.refuse_if_blind(masses.view_id)
        masses.layer.selected_label = masses.mark_to_act_on().number
        self.workspace.request(masses.key, diagnosis=True)
        self.session.aids.show_heat_map(True)
        self.reasons.show()

    def _classify(self) -> None:
        masses = self.binding.current_masses()
        self.workspace.request(masses.key, diagnosis=True)
        self.editor.with_results(as_job(lambda: self._summarise(masses)), self.say)

    def _summarise(self, masses: MarksLayer) -> None:
        rows = masses.results()
        classes = Counter(str(row["prediction"]) for row in rows.values())
        summary = ", ".join(f"{number} {name}" for name, number in sorted(classes.items()))
        doubts = [f"Mass {n}: {row['warning']}" for n, row in rows.items() if row["warning"]]
        self.say(f"Classified {count(len(rows))}: {summary}.", *doubts[:3])
