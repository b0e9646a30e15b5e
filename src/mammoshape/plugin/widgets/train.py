"""Train: fit a classifier on labelled masses, or evaluate a model on them.

scikit-learn and matplotlib are imported in the background jobs, so that the widget opens quickly.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from magicgui.widgets import ComboBox, LineEdit
from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtCore import Qt
from qtpy.QtGui import QPixmap
from qtpy.QtWidgets import QFileDialog

from mammoshape.features.catalogue import SETS, Selection
from mammoshape.io.files import write_atomically
from mammoshape.learning import CLASSIFIER_NAMES
from mammoshape.learning.dataset import Dataset
from mammoshape.mass import masses_by_label
from mammoshape.plugin.canvas import layers
from mammoshape.plugin.canvas.clicks import selected_mass
from mammoshape.plugin.canvas.marks import marked, marked_masses
from mammoshape.plugin.canvas.results import publish, set_marks
from mammoshape.plugin.parts.controls import narrow, plain_label, row
from mammoshape.plugin.parts.model_choice import ModelChoice
from mammoshape.plugin.parts.panel import Panel

_MARKED = "masses marked here"


class TrainWidget(Panel):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        hint = "Open a labelled manifest or feature table, or mark masses; then train or evaluate."
        super().__init__(napari_viewer, hint)
        self._files: list[Path] = []
        self.source = narrow(
            ComboBox(
                choices=lambda _: [
                    (_MARKED, _MARKED),
                    *((path.name, path) for path in self._files),
                ],
                tooltip="The labelled masses to train or evaluate on.",
            )
        )
        self.open_source = self.button("Open", "Choose a manifest or a feature table.", self._open)
        self.masses = self.layer_choice(
            "Masses", "The layer whose selected mass is marked.", lambda x: isinstance(x, Labels)
        )
        self.patient = LineEdit(
            label="Patient", tooltip="Keeps a patient's masses in one fold. No model file holds it."
        )
        self.benign, self.malignant, self.unmark = (
            self.button(text, tooltip, lambda value=value: self._mark(value))  # type: ignore[misc]
            for text, tooltip, value in (
                ("Benign", "Mark the selected mass as benign.", "benign"),
                ("Malignant", "Mark the selected mass as malignant.", "malignant"),
                ("Unmark", "Take the selected mass's mark away.", ""),
            )
        )
        self.features = ComboBox(
            label="Features",
            choices=list(SETS),
            value="paper",
            tooltip="What the model learns from.",
        )
        self.classifier = ComboBox(
            label="Classifier", choices=CLASSIFIER_NAMES, value="mlp", tooltip="The kind of model."
        )
        self.train = self.button(
            "Train and save", "Cross-validate by patient, then save a model file.", self._train
        )
        self.choice = ModelChoice(self)
        self.evaluate = self.button(
            "Evaluate",
            "Score the model on the patients that it did not learn from.",
            self._evaluate,
        )
        self.plot = plain_label()
        marking = row(self.benign, self.malignant, self.unmark, label="Mark")
        self.add_fields(
            [row(self.source, self.open_source, label="Data"), self.masses, self.patient, marking]
        )
        self.add_fields([self.features, self.classifier])
        self.add(self.train)
        self.lay_out(self.choice.fields, self.evaluate)
        self.add(self.plot)
        self.masses.changed.connect(lambda: self.patient.native.clear())

    def _open(self) -> None:
        path, _ = QFileDialog.getOpenFileName(
            self.native, "Open labelled masses", "", "Tables (*.csv *.tsv *.txt *.xlsx)"
        )
        if path:
            self._files = list(dict.fromkeys([*self._files, Path(path)]))
            self.source.reset_choices()
            self.source.value = Path(path)

    def _mark(self, pathology: str) -> None:
        layer = self.chosen(self.masses, "There is no labels layer. Segment or paint a mass first.")
        masses = masses_by_label(np.asarray(layers.full_resolution(layer)))
        label = selected_mass(masses, layer.selected_label)
        set_marks(layer, label, label=pathology, patient=self.patient.value.strip())
        publish(layer)
        self.source.value = _MARKED
        marks = [mark["label"] for x in self.viewer.layers for mark in marked(x).values()]
        self.say(f"Marked: {marks.count('benign')} benign, {marks.count('malignant')} malignant.")

    def _reader(self, features: Selection) -> Callable[[], Dataset]:
        if (path := self.source.value) == _MARKED:
            return marked_masses(self.viewer, features)
        progress = self.cancellable_progress()

        def read() -> Dataset:
            from mammoshape.learning.sources import read_dataset

            return read_dataset(path, features, progress=progress)

        return read

    def _train(self) -> None:
        path, _ = QFileDialog.getSaveFileName(
            self.native, "Save model", "model.onnx", "Models (*.onnx)"
        )
        if not path:
            return
        read, classifier = self._reader(self.features.value), self.classifier.value

        def work() -> tuple[bytes, list[str], bytes]:
            from mammoshape.learning.plots import performance_png
            from mammoshape.learning.training import train

            trained = train(read(), classifier, Path(path).stem, "the training masses")
            result = trained.evaluation
            lines = [*trained.card.notes, str(result), *result.data.notes[-5:]]
            return trained.to_bytes(), lines, performance_png(result)

        def then(outcome: tuple[bytes, list[str], bytes]) -> None:
            content, lines, picture = outcome
            write_atomically(Path(path), content)
            self._show([f"Saved {path}.", *lines], picture)

        self._begin()
        self.in_background(work, then, [])

    def _evaluate(self) -> None:
        model = self.choice.model
        read = self._reader(model.features)

        def work() -> tuple[list[str], bytes]:
            from mammoshape.learning.evaluation import evaluate
            from mammoshape.learning.plots import performance_png

            result = evaluate(model, read())
            return [str(result), *result.data.notes[-5:]], performance_png(result)

        self._begin()
        self.in_background(work, lambda outcome: self._show(*outcome), [])

    def _begin(self) -> None:
        self.say("Measuring the masses.")
        self.plot.native.clear()

    def _show(self, lines: list[str], png: bytes) -> None:
        self.say(*lines)
        picture, ratio = QPixmap(), self.native.devicePixelRatioF()
        picture.loadFromData(png)
        width = round(ratio * max(self.status.native.width(), 320))
        picture = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        picture.setDevicePixelRatio(ratio)
        self.plot.native.setPixmap(picture)
        self.plot.native.setMinimumHeight(round(picture.height() / ratio))
