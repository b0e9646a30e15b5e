"""Train: fit, calibrate and evaluate models on labelled masses, and compare readers.

scikit-learn and matplotlib are imported in the background, so that the widget opens quickly.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from magicgui.widgets import Select
from napari.components import ViewerModel
from qtpy.QtCore import Qt
from qtpy.QtGui import QPixmap
from qtpy.QtWidgets import QFileDialog

import mammoshape as ms
from mammoshape.cohort.batches import IN_THIS_PROCESS, Progress
from mammoshape.errors import InputError
from mammoshape.exam.view import MassesInMemory
from mammoshape.plugin.jobs import Job
from mammoshape.plugin.parts import learning_options as options
from mammoshape.plugin.parts.choices import ModelChoice
from mammoshape.plugin.parts.controls import Tabs, page, plain_label, row
from mammoshape.plugin.parts.label_controls import LabelControls
from mammoshape.plugin.parts.long_work import LongWork
from mammoshape.plugin.parts.open_dialogs import ask_to_open
from mammoshape.plugin.parts.panel import Panel

if TYPE_CHECKING:
    from mammoshape.evidence.document import Evidence

_MARKED, _COHORT = "masses marked here", "the open cohort"
_HINT = "Open a labelled manifest, table or study, or mark masses. Then choose a tab."


class TrainWidget(Panel):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, _HINT)
        self._files: list[Path] = []
        self.evidence: Evidence | None = None
        self.work, self.choice, self.label_controls = (
            LongWork(self),
            ModelChoice(self),
            LabelControls(self),
        )
        self.source, self.other = self.form(_sources, source=self._sources, other=self._sources)
        self.training, self.texture = self.form(options.training), self.form(options.texture)
        self.calibrating, self.agreeing = (
            self.form(options.calibrating),
            self.form(options.agreeing),
        )
        self.evaluating = self.form(options.evaluating)
        self.rivals = Select(label="Against", tooltip="More models. A click adds or drops one.")
        self.rivals.native.setSelectionMode(self.rivals.native.SelectionMode.MultiSelection)
        self.rivals.native.setFixedHeight(4 * self.native.fontMetrics().height())
        self._add_buttons()
        self._lay_out()
        self.watch(self._offer_rivals)

    def _add_buttons(self) -> None:
        tooltip = "Choose a manifest, a feature table, a study or a run's results.csv."
        self.open = self.button("Open", tooltip, lambda: self._open(self.source))
        self.open_other = self.button("Open", tooltip, lambda: self._open(self.other))
        tooltip = "Cross-validate by patient, then save a model file and its report."
        self.train = self.button("Train and save", tooltip, self._train)
        tooltip = "Fit the model's probabilities and threshold to these masses."
        self.calibrate = self.button("Calibrate and save", tooltip, self._calibrate)
        tooltip = "Shift the model to the prevalence, without any masses."
        self.shift = self.button("To the prevalence alone", tooltip, self._shift)
        tooltip = "Score the models on the patients that none of them learnt from."
        self.evaluate = self.button("Evaluate", tooltip, self._evaluate)
        tooltip = "Match the masses of both by their overlap, and compare them."
        self.agree = self.button("Compare", tooltip, self._agree)
        tooltip = "Write the page, the tables and the figures to a folder."
        self.save = self.button("Save report", tooltip, self._save_report)

    def _lay_out(self) -> None:
        for name, text in {"spacing": "no", "width": "none"}.items():
            self.texture[name].native.setSpecialValueText(text)
        self.texture["spacing"].native.setSuffix(" mm")
        self.calibrating["prevalence"].native.setSpecialValueText("that of the masses")
        *fields, redundant, unstable, select, tune = self.training
        against = row(self.other, self.open_other, label="Against")
        self.tabs, self.plot = Tabs(), plain_label()
        self._pages: dict[str, tuple[Any, ...]] = {
            "Mark": (self.label_controls.fields,),
            "Train": (fields, row(redundant, unstable), row(select, tune), self.train),
            "Calibrate": (list(self.calibrating), row(self.calibrate, self.shift)),
            "Evaluate": ([self.rivals, *self.evaluating], self.evaluate),
            "Agree": ([against, *self.agreeing], self.agree),
            "Texture": (
                list(self.texture),
                plain_label("For texture features in Train and Agree."),
            ),
        }
        for name, (own, *below) in self._pages.items():
            self.tabs.addTab(page(own, *below), name)
        self.tabs.setCurrentIndex(1)
        self.tabs.setFixedHeight(17 * self.native.fontMetrics().height())
        self.lay_out([row(self.source, self.open, label="Data"), *self.choice.fields])
        self.body.addWidget(self.tabs)
        self.lay_out([], row(self.choice.link, self.save), self.spinner, self.work.cancel)
        self.lay_out([], self.status, self.plot)
        self.body.addStretch(1)

    def _sources(self) -> list[tuple[str, Path | str]]:
        names = [_MARKED, _COHORT] if self.session.cohort.review else [_MARKED]
        files = [(f"{path.name} in {path.parent}", path) for path in self._files]
        return [*((name, name) for name in names), *files]

    def _offer_rivals(self) -> None:
        if [source for _, source in self.choice.names()] != list(self.rivals.choices):
            self.rivals.choices = self.choice.names()

    def _open(self, field: Any) -> None:
        def add(path: Path) -> None:
            self._files = list(dict.fromkeys([*self._files, path]))
            self.reset_choices()
            field.value = path

        ask_to_open(self, "Open labelled masses", add, studies_too=True)

    def _masses(self, chosen: Path | str) -> Path | MassesInMemory:
        self.work.check_idle()
        if self.workspace.blind:
            raise InputError("Not during a blind reading, since the figures tell of the answers.")
        if isinstance(chosen, Path):
            return chosen
        if chosen == _COHORT and (review := self.session.cohort.review):
            return review.folder if review.has_files else review.cohort
        if not (marks := self.label_controls.marked()):
            raise InputError("No mass is marked. Mark some, or choose a manifest or a table.")
        return MassesInMemory(marks)

    def _train(self) -> None:
        masses, given = self._masses(self.source.value), self.training() | self.texture()
        if out := self._ask_for_a_file():
            self._start(masses, lambda **how: ms.train(masses, out, **given, **how))

    def _calibrate(self) -> None:
        masses, given = self._masses(self.source.value), self.calibrating()
        given["model"] = self.choice.model
        if out := self._ask_for_a_file():
            self._start(masses, lambda **how: ms.calibrate(masses, out, **given, **how))

    def _shift(self) -> None:
        given = {"model": self.choice.model, "prevalence": self.calibrating()["prevalence"]}
        if given["prevalence"] is None:
            raise InputError("Type the prevalence first.")
        if out := self._ask_for_a_file():
            self._start(None, lambda **how: ms.calibrate(None, out, **given, **how))

    def _evaluate(self) -> None:
        masses, given, first = self._masses(self.source.value), self.evaluating(), self.choice.model
        rivals = [self.choice.models[source] for source in self.rivals.value]
        models = [first, *(model for model in rivals if model.source != first.source)]
        self._start(masses, lambda **how: ms.evaluate(masses, models, **given, **how))

    def _agree(self) -> None:
        if _MARKED in (self.source.value, self.other.value):
            raise InputError("Open both under Data and Against. Save marked masses as a study.")
        first, second = (str(self._masses(field.value)) for field in (self.source, self.other))
        given = self.agreeing() | self.texture()
        self._start(first, lambda **how: ms.agree(first, second, **given, **how))

    def _ask_for_a_file(self) -> str:
        kinds = "Models (*.onnx)"
        return str(QFileDialog.getSaveFileName(self.native, "Save model", "model.onnx", kinds)[0])

    def _start(self, source: object, work: Callable[..., Evidence]) -> None:
        how = {"segmenter": self.workspace.pipeline.segmenter.source}
        jobs = IN_THIS_PROCESS if isinstance(source, MassesInMemory) else None

        def run(progress: Progress) -> tuple[Evidence, bytes | None]:
            self.session.cohort.saver.wait()
            evidence = work(**how, jobs=jobs, progress=progress)
            return evidence, evidence.picture()

        def job(progress: Progress) -> Job:
            self.evidence = None
            self._show(["Measuring the masses."], None)
            self.evidence, picture = yield lambda: run(progress)
            saved = [f"Saved {x.written[0]}." for x in self.evidence.folders[:1]]
            saved += [f"Its report is in {x.root}." for x in self.evidence.folders[1:]]
            lines = *self.evidence.cautions, self.evidence.summary, *self.evidence.notes[-5:]
            self._show([*saved, *lines], picture)

        self.work.start(job)

    def _save_report(self) -> None:
        if (evidence := self.evidence) is None:
            raise InputError("There is no report yet. Train, calibrate, evaluate or compare first.")
        self.work.check_idle()
        folder = QFileDialog.getExistingDirectory(self.native, "A folder for the report")

        def job(_: Progress) -> Job:
            yield lambda: evidence.save(folder)
            self.add_to_status(f"Saved {Path(folder, 'report.html')}, with its tables and figures.")

        if folder:
            self.work.start(job)

    def _show(self, lines: list[str], png: bytes | None) -> None:
        self.say(*lines)
        picture, ratio = QPixmap(), self.native.devicePixelRatioF()
        if png and picture.loadFromData(png):
            # With room for the scroll bar, which the picture may bring.
            width = round(ratio * max(self.native.width() - 36, 320))
            picture = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
            picture.setDevicePixelRatio(ratio)
        self.plot.native.setPixmap(picture)
        self.plot.native.setMinimumHeight(round(picture.height() / ratio))


def _sources(
    source: Annotated[object, {"tooltip": "The labelled masses to work on."}],
    other: Annotated[object, {"tooltip": "Another reader's masses, or a run's results."}],
) -> None:
    """The widget's two lists."""
