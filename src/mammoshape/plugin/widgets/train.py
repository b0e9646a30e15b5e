"""Train: fit a classifier on labelled masses, or evaluate a model on them.

scikit-learn and matplotlib are imported in the background, so that the widget opens quickly.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from napari.components import ViewerModel
from qtpy.QtCore import Qt
from qtpy.QtGui import QPixmap
from qtpy.QtWidgets import QFileDialog

from mammoshape.cohort.batches import IN_THIS_PROCESS, Progress
from mammoshape.errors import InputError
from mammoshape.exam import edits, lesions
from mammoshape.exam.view import Marked, marks_in
from mammoshape.features.catalogue import SETS, Selection
from mammoshape.io.files import write_atomically
from mammoshape.learning import CLASSIFIER_NAMES
from mammoshape.learning.dataset import Dataset
from mammoshape.plugin.jobs import Job
from mammoshape.plugin.parts.choices import ModelChoice, masses_choice
from mammoshape.plugin.parts.controls import plain_label, row
from mammoshape.plugin.parts.long_work import LongWork
from mammoshape.plugin.parts.opening import ask_to_open
from mammoshape.plugin.parts.panel import Panel

_MARKED = "masses marked here"
_SOURCE = {"tooltip": "The labelled masses to train or evaluate on."}
_PATIENT = {
    "label": "Patient",
    "tooltip": "Keeps a patient's masses in one fold. No model file holds it.",
}
_FEATURES = {"label": "Features", "choices": list(SETS), "tooltip": "What the model learns from."}
_CLASSIFIER = {"label": "Classifier", "choices": CLASSIFIER_NAMES, "tooltip": "The kind of model."}


class TrainWidget(Panel):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        hint = "Open a labelled manifest, table or study, or mark masses; then train or evaluate."
        super().__init__(napari_viewer, hint)
        self._sources: list[tuple[str, Path | str]] = [(_MARKED, _MARKED)]
        self._patient_of: object = None
        self.work, self.choice, self.masses = LongWork(self), ModelChoice(self), masses_choice(self)
        training, marking = (
            self.form(self._train, source=lambda: self._sources),
            self.form(self._mark),
        )
        self.source, self.features, self.classifier = training
        self.patient = marking["patient"]
        self.open = self.button(
            "Open", "Choose a manifest, a feature table or a study.", self._open
        )
        self.benign, self.malignant, self.unmark = (
            self.button(text, tooltip, functools.partial(marking, label=label))
            for text, tooltip, label in (
                ("Benign", "Mark the selected mass as benign.", "benign"),
                ("Malignant", "Mark the selected mass as malignant.", "malignant"),
                ("Unmark", "Take the selected mass's mark away.", ""),
            )
        )
        self.train = self.button(
            "Train and save", "Cross-validate by patient, then save a model file.", training
        )
        tooltip = "Score the model on the patients that it did not learn from."
        self.evaluate, self.plot = self.button("Evaluate", tooltip, self._evaluate), plain_label()
        marks = row(self.benign, self.malignant, self.unmark, label="Mark")
        self.lay_out([row(self.source, self.open, label="Data"), self.masses, self.patient, marks])
        self.lay_out([self.features, self.classifier], self.train)
        self.lay_out(
            self.choice.fields,
            row(self.evaluate, self.choice.link),
            self.spinner,
            self.work.cancel,
            self.status,
            self.plot,
        )
        self.scene.changed.connect(self._show_patient)
        self.watch(self._show_patient)

    def _open(self) -> None:
        ask_to_open(self, "Open labelled masses", self._add_source, studies_too=True)

    def _add_source(self, path: Path) -> None:
        self._sources = list(dict.fromkeys([*self._sources, (str(path), path)]))
        self.reset_choices()
        self.source.value = path

    def _show_patient(self) -> None:
        """The field never carries one image's patient over to the next."""
        anchor = self.scene.homes.get(self.scene.labels) or self.scene.labels
        tile = self.binding.tiles.get(anchor)
        is_blind = tile is not None and tile.view_id in self.workspace.blind
        patient = tile.view.patient if tile and not is_blind else ""
        shown = id(anchor), tile.view_id if tile and tile.is_of_a_review else None, patient
        if self.is_open and shown != self._patient_of:
            self._patient_of, self.patient.value = shown, patient

    def _marked(self) -> list[Marked]:
        views = (tile.view for tile in self.binding.tiles.values() if not tile.is_of_a_review)
        return [(view, mark) for view, mark in marks_in(views) if mark.best_label and mark.mass]

    def _mark(
        self, patient: Annotated[str, _PATIENT] = "", label: Annotated[str, {"bind": ""}] = ""
    ) -> None:
        masses = self.binding.current_masses()
        view, mark, image = masses.view, masses.selected(), self.scene.homes.get(masses.layer)
        if not masses.is_in_sight(mark):
            raise InputError(f"Mass {mark.number} is hidden, or on another slice. Show it first.")
        patient = view.patient if view.id in self.workspace.blind else patient
        views = {**self.workspace.views, view.id: edits.labelled(view, mark.id, label)}
        self.workspace.commit(*lesions.with_patient(views, view.id, patient.strip()))
        self.source.value, labels = _MARKED, [mark.best_label for _, mark in self._marked()]
        self.say(
            f"Mass {mark.number} of '{(image or masses.layer).name}' is {label or 'unmarked'}.",
            f"Marked: {labels.count('benign')} benign, {labels.count('malignant')} malignant.",
        )

    def _reader(self, source: Path | str, features: Selection) -> Callable[[Progress], Dataset]:
        self.work.check_idle()
        marks, segmenter = self._marked(), self.workspace.pipeline.segmenter.source
        if source == _MARKED and not marks:
            raise InputError("No mass is marked. Mark some, or choose a manifest or a table.")

        def read(progress: Progress) -> Dataset:
            from mammoshape.learning.sources import measure_marks, read_dataset

            if isinstance(source, Path):
                return read_dataset(source, features, segmenter, progress=progress)
            return measure_marks(marks, features, segmenter, IN_THIS_PROCESS, progress)

        return read

    def _train(
        self,
        source: Annotated[object, _SOURCE],
        features: Annotated[str, _FEATURES] = "paper",
        classifier: Annotated[str, _CLASSIFIER] = "mlp",
    ) -> None:
        read = self._reader(self.source.value, features)
        name, _ = QFileDialog.getSaveFileName(
            self.native, "Save model", "model.onnx", "Models (*.onnx)"
        )
        if not name:
            return
        if Path(name) == source:
            raise InputError(f"{name} is an input. Choose another name.")

        def work(progress: Progress) -> tuple[bytes, list[str], bytes]:
            from mammoshape.learning.plots import performance_png
            from mammoshape.learning.training import train

            trained = train(read(progress), classifier, Path(name).stem, "the training masses")
            result = trained.evaluation
            lines = [*trained.card.notes, str(result), *result.data.notes[-5:]]
            return trained.to_bytes(), lines, performance_png(result)

        def job(progress: Progress) -> Job:
            self._show(["Measuring the masses."])
            content, lines, picture = yield lambda: work(progress)
            write_atomically(Path(name), content)
            self._show([f"Saved {name}.", *lines], picture)

        self.work.start(job)

    def _evaluate(self) -> None:
        model = self.choice.model
        read = self._reader(self.source.value, model.features)

        def work(progress: Progress) -> tuple[list[str], bytes]:
            from mammoshape.learning.evaluation import evaluate
            from mammoshape.learning.plots import performance_png

            result = evaluate(model, read(progress))
            return [f"{model.name}: {result}", *result.data.notes[-5:]], performance_png(result)

        def job(progress: Progress) -> Job:
            self._show(["Measuring the masses."])
            self._show(*(yield lambda: work(progress)))

        self.work.start(job)

    def _show(self, lines: list[str], png: bytes = b"") -> None:
        self.say(*lines)
        picture, ratio = QPixmap(), self.native.devicePixelRatioF()
        if picture.loadFromData(png):
            width = round(ratio * max(self.status.native.width(), 320))
            picture = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
            picture.setDevicePixelRatio(ratio)
        self.plot.native.setPixmap(picture)
        self.plot.native.setMinimumHeight(round(picture.height() / ratio))
