"""Classify: a model gives each mass a class and a probability, and says why."""

from napari.components import ViewerModel

from mammoshape.diagnosis import RESEARCH_ONLY
from mammoshape.plugin.parts.controls import plain_label, row
from mammoshape.plugin.parts.diagnosing import DiagnosingPanel
from mammoshape.plugin.parts.mass_panel import Scene


class ClassifyWidget(DiagnosingPanel):
    part = "classify"

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Choose a labels layer and press Classify.")
        self.run = self.button(
            "Classify",
            "Measure what the model needs. Benign masses turn blue, malignant ones orange.",
            self.compute,
        )
        fields = [self.masses, self.image, *self.choice.fields]
        self.lay_out(fields, self.rates, row(self.run, self.explain))
        self.add(self.reasons, plain_label(RESEARCH_ONLY), self.performance)
        self.show_card()
        self.follow_choice()

    def show_results(self, scene: Scene) -> None:
        super().show_results(scene)
        self.say(*self.overview(scene))
