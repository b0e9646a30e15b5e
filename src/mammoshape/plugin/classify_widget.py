"""Classify: a model gives each mass a class and a probability."""

from collections import Counter
from pathlib import Path
from typing import Any

from magicgui.widgets import ComboBox
from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtWidgets import QFileDialog

from mammoshape.analysis import analyze
from mammoshape.diagnosis import BUNDLED_MODELS, RESEARCH_ONLY, Model, load_model
from mammoshape.features import FeatureRow
from mammoshape.features.catalogue import select
from mammoshape.mammogram import Mammogram, Spacing
from mammoshape.mass import Mass
from mammoshape.plugin.mass_panel import Compute, MassPanel, Scene
from mammoshape.plugin.panel import count, plain_label, row
from mammoshape.plugin.results import results_of


class ClassifyWidget(MassPanel):
    part = "classify"

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Choose a labels layer and press Classify.")
        self._models = {name: load_model(name) for name in BUNDLED_MODELS}
        self.model = ComboBox(
            label="Model",
            choices=lambda _: list(self._models),
            tooltip="default suits automatic outlines; the paper's two need finely traced ones.",
        )
        self.open_model = self.button("Open model", "Load a model file (.onnx).", self._open_model)
        self.run = self.button(
            "Classify",
            "Measure what the model needs. Benign masses turn blue, malignant ones orange.",
            self.compute,
        )
        self.performance = plain_label()
        self.lay_out([self.masses, self.image, self.model], row(self.open_model, self.run))
        self.add(plain_label(RESEARCH_ONLY), self.performance)
        self.model.changed.connect(self._show_card)
        self._show_card()
        self.follow_choice()

    def computation(self) -> tuple[object, Compute]:
        model = self._models[self.model.value]

        def compute(
            image: Mammogram | None, mass: Mass, spacing: Spacing | None
        ) -> tuple[dict[str, Any], FeatureRow, tuple[str, ...]]:
            found = analyze(image, mass, model, features=(), spacing=spacing)
            verdict = {"prediction": found.prediction, "p_malignant": found.p_malignant}
            return verdict, found.features, found.warnings

        return (self.model.value, model.card), compute

    def show_results(self, layer: Labels, scene: Scene) -> None:
        results = results_of(layer, self.part)
        classes = Counter(result.values["prediction"] for result in results.values())
        summary = ", ".join(f"{number} {name}" for name, number in sorted(classes.items()))
        doubts = [
            f"Mass {label}: {' '.join(r.warnings)}" for label, r in results.items() if r.warnings
        ]
        self.say(f"Classified {count(len(results))}{summary and ': '}{summary}.", *doubts[:3])

    def _show_card(self) -> None:
        model = self._models[self.model.value]
        figures = [f"{validation}." for validation in model.card.validation]
        lines = [*(figures or ["This model has not been validated."]), *model.changes]
        self.performance.value = "\n".join([*lines, *model.card.notes])
        self.schedule()

    def _open_model(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self.native, "Open model", "", "Models (*.onnx)")

        def load() -> Model:
            model = load_model(Path(path))
            select(model.features)
            return model

        def then(model: Model) -> None:
            name = Path(path).name
            self._models[name] = model
            self.model.reset_choices()
            self.model.value = name
            self._show_card()
            self.say(f"Loaded {name}.")

        if path:
            self.in_background(load, then, [])
