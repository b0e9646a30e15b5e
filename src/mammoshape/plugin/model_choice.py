"""Choosing a bundled model or a model file, and its threshold."""

from pathlib import Path

from magicgui.widgets import ComboBox, FloatSpinBox
from qtpy.QtWidgets import QFileDialog

from mammoshape.diagnosis import BUNDLED_MODELS, Model, load_model
from mammoshape.features.catalogue import select
from mammoshape.plugin.panel import Panel, narrow, row


class ModelChoice:
    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._models = {name: load_model(name) for name in BUNDLED_MODELS}
        self._paths: dict[str, Path] = {}
        self.name = narrow(
            ComboBox(
                choices=lambda _: list(self._models),
                tooltip="default suits automatic outlines; the paper's need finely traced ones.",
            )
        )
        self.open = panel.button("Open", "Load a model file (.onnx).", self._open)
        self.threshold = FloatSpinBox(
            label="Threshold",
            min=0,
            max=1,
            step=0.01,
            tooltip="A mass is called malignant from this probability up.",
        )
        self.fields = [row(self.name, self.open, label="Model"), self.threshold]
        self.name.changed.connect(self._reset_threshold)
        self._reset_threshold()

    @property
    def model(self) -> Model:
        model = self._models[self.name.value]
        moved = abs(self.threshold.value - model.card.threshold) > 0.005
        return model.with_threshold(self.threshold.value) if moved else model

    @property
    def source(self) -> tuple[str, float]:
        """The arguments with which `load_model` gives this model."""
        return str(self._paths.get(self.name.value, self.name.value)), self.model.card.threshold

    def load(self, path: Path) -> None:
        def read() -> Model:
            model = load_model(path)
            select(model.features)  # a model of a table's own columns cannot be measured for
            return model

        def then(model: Model) -> None:
            self._models[path.name], self._paths[path.name] = model, path
            self.name.reset_choices()
            self.name.value = path.name
            self.name.changed.emit(path.name)  # the file may have changed under the same name
            self._panel.say(f"Loaded {path.name}.")

        self._panel.in_background(read, then, [])

    def _reset_threshold(self) -> None:
        self.threshold.value = self._models[self.name.value].card.threshold

    def _open(self) -> None:
        path, _ = QFileDialog.getOpenFileName(
            self._panel.native, "Open model", "", "Models (*.onnx)"
        )
        if path:
            self.load(Path(path))
