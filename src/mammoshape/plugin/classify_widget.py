"""Classify: a model gives each mass a class and a probability, and says why."""

from collections import Counter
from typing import Any

from napari.components import ViewerModel
from napari.layers import Labels

from mammoshape.analysis import analyze
from mammoshape.diagnosis import RESEARCH_ONLY
from mammoshape.diagnosis.explanation import Explanation, explain_mass
from mammoshape.features import FeatureRow
from mammoshape.mammogram import Mammogram, Spacing
from mammoshape.mass import Mass
from mammoshape.plugin import layers
from mammoshape.plugin.annotation import remove_heat_map, show_heat_map
from mammoshape.plugin.clicks import selected_mass
from mammoshape.plugin.mass_panel import Compute, MassPanel, Scene
from mammoshape.plugin.model_choice import ModelChoice
from mammoshape.plugin.panel import count, plain_label, row
from mammoshape.plugin.results import results_of


class ClassifyWidget(MassPanel):
    part = "classify"

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Choose a labels layer and press Classify.")
        self.choice = ModelChoice(self)
        self.run = self.button(
            "Classify",
            "Measure what the model needs. Benign masses turn blue, malignant ones orange.",
            self.compute,
        )
        self.explain = self.button(
            "Explain",
            "Say what moved the selected mass's probability, and show where the network looked.",
            lambda: self.compute(afterwards=self._explain),
        )
        self.rates, self.performance = plain_label(), plain_label()
        fields = [self.masses, self.image, *self.choice.fields]
        self.lay_out(fields, self.rates, row(self.run, self.explain))
        self.add(plain_label(RESEARCH_ONLY), self.performance)
        self.choice.name.changed.connect(self._show_card)
        self.choice.threshold.changed.connect(self._show_card)
        self._show_card()
        self.follow_choice()

    def computation(self) -> tuple[object, Compute]:
        model = self.choice.model

        def compute(
            image: Mammogram | None, mass: Mass, spacing: Spacing | None
        ) -> tuple[dict[str, Any], FeatureRow, tuple[str, ...]]:
            found = analyze(image, mass, model, features=(), spacing=spacing)
            verdict = {"prediction": found.prediction, "p_malignant": found.p_malignant}
            return verdict | found.suggestions(), found.features, found.warnings

        return (id(model.graph), model.card.threshold), compute

    def show_results(self, layer: Labels, scene: Scene) -> None:
        layers.state(layer)["model"] = self.choice.source
        remove_heat_map(self.viewer, layer)
        results = results_of(layer, self.part)
        classes = Counter(result.values["prediction"] for result in results.values())
        summary = ", ".join(f"{number} {name}" for name, number in sorted(classes.items()))
        doubts = [
            f"Mass {label}: {' '.join(r.warnings)}" for label, r in results.items() if r.warnings
        ]
        self.say(f"Classified {count(len(results))}{summary and ': '}{summary}.", *doubts[:3])

    def _explain(self, layer: Labels, scene: Scene) -> None:
        label, model = selected_mass(scene.masses, layer.selected_label), self.choice.model

        def then(explanation: Explanation) -> None:
            legend = ""
            if explanation.heat_map:
                show_heat_map(self.viewer, layer, explanation.heat_map, mass.plane)
                legend = "The heat map is orange where the network sees malignancy, blue where not."
            self.say(f"Mass {label}: {explanation}", legend)

        mass = scene.masses[label]
        self.in_background(
            lambda: explain_mass(scene.image_of(mass), mass, model, scene.spacing), then, [layer]
        )

    def _show_card(self) -> None:
        model = self.choice.model
        card = model.card
        self.rates.value = "This model has not been validated."
        if card.validation:
            rates = card.validation[0].rates_at(card.threshold)
            self.rates.value = "At this threshold: sensitivity {:.0%}, specificity {:.0%}.".format(
                *rates
            )
        prevalence = f"Its probabilities assume that {card.prevalence:.0%} of masses are malignant."
        figures = [f"{validation}." for validation in card.validation]
        self.performance.value = "\n".join([*model.changes, *figures, prevalence, *card.notes])
        self.schedule()
