"""Classify: a model gives each mass a class and a probability, and says why."""

from collections import Counter

from napari.components import ViewerModel

from mammoshape.diagnosis import RESEARCH_ONLY
from mammoshape.plugin.binding.marks_layer import MarksLayer
from mammoshape.plugin.jobs import Job
from mammoshape.plugin.parts.choices import ModelChoice, home_choice, masses_choice
from mammoshape.plugin.parts.controls import count, plain_label, row
from mammoshape.plugin.parts.explainer import Explainer
from mammoshape.plugin.parts.overruling import overrule_button
from mammoshape.plugin.parts.panel import Panel


class ClassifyWidget(Panel):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Choose a labels layer and press Classify.")
        self.masses, self.image, self.choice = (
            masses_choice(self),
            home_choice(self),
            ModelChoice(self),
        )
        self.explainer = Explainer(self, self.binding.current_masses)
        self.overrule = overrule_button(self, lambda: self.binding.tied(self.scene.labels))
        tooltip = "Measure what the model needs. Benign masses turn blue, malignant ones orange."
        self.run = self.button("Classify", tooltip, self._classify)
        self.lay_out([self.masses, self.image, *self.choice.fields], self.choice.rates)
        self.lay_out(
            [], row(self.run, self.explainer.button, self.overrule), self.spinner, self.status
        )
        self.lay_out(
            [], self.explainer.reasons, plain_label(RESEARCH_ONLY), self.choice.performance
        )

    def _classify(self) -> None:
        masses = self.binding.current_masses()
        self.workspace.request(masses.key, diagnosis=True)
        self.editor.with_results(self._telling(masses), self.say)

    def _telling(self, masses: MarksLayer) -> Job:
        yield from ()
        rows = masses.results()
        classes = Counter(str(row["prediction"]) for row in rows.values())
        summary = ", ".join(f"{number} {name}" for name, number in sorted(classes.items()))
        doubts = [f"Mass {n}: {row['warning']}" for n, row in rows.items() if row["warning"]]
        self.say(f"Classified {count(len(rows))}: {summary}.", *doubts[:3])
