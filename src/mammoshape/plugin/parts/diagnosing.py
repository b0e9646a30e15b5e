"""A widget that classifies masses with a chosen model, and explains one on request."""

from collections import Counter
from typing import Any

from napari.components import ViewerModel

from mammoshape.analysis import analyze
from mammoshape.diagnosis.explanation import Explanation, explain_mass
from mammoshape.features import FeatureRow
from mammoshape.mammogram import Mammogram, Spacing
from mammoshape.mass import Mass
from mammoshape.plugin.canvas import layers
from mammoshape.plugin.canvas.annotation import show_heat_map
from mammoshape.plugin.canvas.clicks import selected_mass
from mammoshape.plugin.canvas.results import results_of
from mammoshape.plugin.parts.controls import count, plain_label
from mammoshape.plugin.parts.mass_panel import Compute, MassPanel, Scene
from mammoshape.plugin.parts.model_choice import ModelChoice


class DiagnosingPanel(MassPanel):
    shown_features: tuple[str, ...] = ()

    def __init__(self, napari_viewer: ViewerModel, hint: str) -> None:
        super().__init__(napari_viewer, hint)
        self.choice = ModelChoice(self)
        self.explain = self.button(
            "Explain",
            "Say what moved the selected mass's probability, and show where the network looked.",
            lambda: self.when_idle(lambda: self.compute(self._explain)),
        )
        self.rates, self.performance, self.reasons = plain_label(), plain_label(), plain_label()
        self.choice.name.changed.connect(self.show_card)
        self.choice.threshold.changed.connect(self.show_card)

    def computation(self) -> tuple[object, Compute]:
        model, shown = self.choice.model, self.shown_features

        def compute(
            image: Mammogram | None, mass: Mass, spacing: Spacing | None
        ) -> tuple[dict[str, Any], FeatureRow, tuple[str, ...]]:
            found = analyze(image, mass, model, features=shown, spacing=spacing)
            verdict = {"prediction": found.prediction, "p_malignant": found.p_malignant}
            return verdict | found.features | found.suggestions(), found.features, found.warnings

        return self.choice.identity, compute

    def show_results(self, scene: Scene) -> None:
        layers.state(scene.layer)["model"] = self.choice.identity
        self.reasons.value = ""

    def overview(self, scene: Scene) -> list[str]:
        results = results_of(scene.layer, self.part)
        classes = Counter(result.values["prediction"] for result in results.values())
        summary = ", ".join(f"{number} {name}" for name, number in sorted(classes.items()))
        doubts = [
            f"Mass {label}: {' '.join(r.warnings)}" for label, r in results.items() if r.warnings
        ]
        return [f"Classified {count(len(results))}{summary and ': '}{summary}.", *doubts[:3]]

    def show_card(self) -> None:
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

    def _explain(self, scene: Scene) -> None:
        label, model = selected_mass(scene.masses, scene.layer.selected_label), self.choice.model
        mass = scene.masses[label]

        def then(explanation: Explanation) -> None:
            self.reasons.value = f"Mass {label}: {explanation}"
            if explanation.heat_map:
                show_heat_map(self.viewer, scene.layer, explanation.heat_map, mass.plane)
                self.reasons.value += "\nThe heat map is orange for malignant, blue for benign."

        self.in_background(
            lambda: explain_mass(scene.image_of(mass), mass, model, scene.spacing),
            then,
            [scene.layer],
        )
