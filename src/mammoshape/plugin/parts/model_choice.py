"""Choosing a bundled model or a model file, and its threshold."""

import contextlib
import html
from pathlib import Path

from magicgui.widgets import ComboBox, FloatSpinBox
from napari.utils.notifications import show_warning
from qtpy.QtWidgets import QFileDialog

from mammoshape.diagnosis import BUNDLED_MODELS, Model, load_model
from mammoshape.errors import InputError
from mammoshape.features.catalogue import select
from mammoshape.plugin.parts.controls import narrow, row
from mammoshape.plugin.parts.panel import Panel
from mammoshape.study import SavedModel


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
    def identity(self) -> SavedModel:
        model, source = self.model, str(self._paths.get(self.name.value, self.name.value))
        return SavedModel(source=source, threshold=model.card.threshold, sha256=model.sha256)

    def restore(self, saved: SavedModel) -> None:
        """Choose the model that saved results came from, and say so if it is not the same now."""
        with contextlib.suppress(InputError):
            if saved.source in BUNDLED_MODELS:
                self.name.value = saved.source
            else:
                self._add(Path(saved.source), _usable(Path(saved.source)))
            self.threshold.value = saved.threshold
        if self.model.sha256 != saved.sha256:
            now = html.escape(self.name.value)
            show_warning(f"The saved results' model is gone or has changed. '{now}' is used now.")

    def load(self, path: Path) -> None:
        def then(model: Model) -> None:
            self._add(path, model)
            self._panel.say(f"Loaded {path.name}.")

        self._panel.in_background(lambda: _usable(path), then, [])

    def _add(self, path: Path, model: Model) -> None:
        self._models[path.name], self._paths[path.name] = model, path
        self.name.reset_choices()
        self.name.value = path.name
        self.name.changed.emit(path.name)  # the file may have changed under the same name

    def _reset_threshold(self) -> None:
        self.threshold.value = self._models[self.name.value].card.threshold

    def _open(self) -> None:
        path, _ = QFileDialog.getOpenFileName(
            self._panel.native, "Open model", "", "Models (*.onnx)"
        )
        if path:
            self.load(Path(path))


def _usable(path: Path) -> Model:
    model = load_model(path)
    select(model.features)  # a model of a table's own columns cannot be measured for
    return model
