"""The reading room: work down a list of exams, hung as a radiologist hangs them."""

import functools
from collections.abc import Callable
from pathlib import Path

from magicgui.widgets import CheckBox, LineEdit
from napari.components import ViewerModel
from qtpy.QtWidgets import QFileDialog, QMessageBox

from mammoshape.cohort.layout import is_review
from mammoshape.cohort.readings import desk_for
from mammoshape.errors import InputError
from mammoshape.plugin.jobs import Job
from mammoshape.plugin.parts.controls import column, page, plain_label, row
from mammoshape.plugin.parts.exam_table import ExamTable
from mammoshape.plugin.parts.finder import Finder
from mammoshape.plugin.parts.keys import Key
from mammoshape.plugin.parts.lesion_link import LesionLink
from mammoshape.plugin.parts.long_work import LongWork
from mammoshape.plugin.parts.opening import folder_for_the_review, may_see_answers
from mammoshape.plugin.parts.opinion import OpinionForm
from mammoshape.plugin.parts.panel import Panel
from mammoshape.plugin.parts.reading_steps import OPEN, ReadingSteps
from mammoshape.plugin.parts.workbench import Workbench

_BLIND = "Hide pathology, file names, the model's output and other readers' work. It needs a name."
_UNBLIND = "This shows the answers, and your reading is then recorded as not blind. Go on?"


class ReadingRoomWidget(Panel):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, f"{OPEN} For a reader study, type your name first.")
        self.annotating = annotating = self.session.annotating
        self.owns_its_keys = lambda: annotating.exams is not None
        self.bench = bench = Workbench(self, lambda: annotating.tile, OPEN)
        self.work, self.finder = LongWork(self), Finder(self, bench.tile)
        self.steps = ReadingSteps(self, self.finder, bench.card.selected)
        self.opinion, self.link = (
            OpinionForm(self, bench.card.selected),
            LesionLink(self, bench.masses),
        )
        self.list, self.position = ExamTable(self, annotating.go_to), plain_label()
        self.reader = LineEdit(tooltip="Each reader's work is kept apart. Enter takes the name.")
        self.reader.native.setPlaceholderText("Reader")
        self.blind = CheckBox(text="Blind", tooltip=_BLIND)
        self.open_folder = self.button(
            "Open folder", "Exams, results or a review.", self._ask_for_folder
        )
        self.open = self.button(
            "Open table", "A manifest, with or without boxes.", self._ask_for_table
        )
        self._add_steps()
        self._lay_out()
        bench.card.more = lambda selected: annotating.others.on(*selected)
        self.reader.native.editingFinished.connect(lambda: self.attempt(self._change_reader))
        self.blind.changed.connect(lambda: self.attempt(self._change_blind))
        self.watch(self._show_position)
        self.on_close.append(functools.partial(self.session.cohort.leave, annotating))

    def open_cohort(self, path: Path, blind: bool | None = None) -> None:
        """For the reader whose name is typed. With `blind` None, the box and their past decide."""
        self.work.check_idle()
        self.opinion.keep_comment()
        desk = desk_for(path, self.reader.value)
        if blind is None and self.blind.value:
            blind = True
        if blind and not desk.reader:
            raise InputError("A blind reading needs a reader. Type your name first.")
        desk = desk._replace(shared=folder_for_the_review(self, desk.shared, desk.folder))
        if desk.reader and not (
            blind or is_review(desk.folder) or may_see_answers(self, desk.shared)
        ):
            self._show_reader()
            return

        def job(_: object) -> Job:
            notes = yield from self.annotating.opening(desk, blind)
            self._show_reader()
            self.editor.edits.soon(lambda: self.add_to_status(*notes), self.say)

        self.work.start(job)
        self.say("Listing the exams.")

    def _add_steps(self) -> None:
        steps, tools, viewing = self.steps, self.bench.tools, self.bench.viewing
        self.previous = self.keyed_button(
            "Previous", Key.PREVIOUS_EXAM, lambda: steps.turn_page(-1)
        )
        self.next = self.keyed_button("Next", Key.NEXT_EXAM, lambda: steps.turn_page(1))
        self.none = self.keyed_button("No mass", Key.NONE, steps.in_turn(steps.none_here))
        self.done = self.keyed_button("Done", Key.DONE, steps.done)
        self.discard = self.keyed_button("Remove", Key.REMOVE, steps.delete)
        self.confirm = self.keyed_button("Link", Key.LINK, steps.in_turn(steps.link))
        viewing.add("Enlarge this view", Key.ENLARGE, steps.in_turn(steps.enlarge))
        viewing.add("Next view", Key.NEXT_VIEW, steps.in_turn(steps.next_view))
        viewing.add(
            "Compare with an earlier exam", Key.EARLIER, steps.in_turn(self.annotating.compare)
        )
        unseen: dict[Key, Callable[[], None]] = {
            Key.ACCEPT: steps.accept,
            Key.DISMISS: self.finder.dismiss_chosen,
            Key.SUGGESTION: steps.next_suggestion,
            Key.NEXT_MASS: steps.next_mass,
            Key.BENIGN: functools.partial(self.opinion.toggle_call, "benign"),
            Key.MALIGNANT: functools.partial(self.opinion.toggle_call, "malignant"),
        }
        for key, step in unseen.items():
            self.bind(key, steps.in_turn(step))
        for digit in Key.CATEGORY.strokes:
            self.bind(Key.CATEGORY, steps.in_turn(self.opinion.step_category, digit), digit)
        for key, button in {
            Key.CLICK: self.finder.click,
            Key.INCLUDE: tools.include,
            Key.EXCLUDE: tools.exclude,
            Key.TIGHTER: tools.tighter,
            Key.LOOSER: tools.looser,
        }.items():
            self.bind(key, steps.in_turn(button.native.click))
        self.bind(Key.UNDO, steps.undo)
        self.bind(Key.REDO, steps.redo)
        self.bind(Key.STOP, steps.in_turn(self._put_tools_away))

    def _lay_out(self) -> None:
        bench, finder = self.bench, self.finder
        self._source = row(self.reader, self.blind, self.open_folder, self.open)
        bench.card.footer.addWidget(self.confirm.native)
        self.lay_out([], self.position)
        self.lay_out([], row(self.previous, self.next, self.none, self.done, bench.viewing.button))
        self.lay_out(
            [], row(finder.find, finder.click, bench.draw, self.discard, bench.exporter.button)
        )
        self.lay_out(
            [], bench.tools.row, finder.decisions, self.spinner, self.work.cancel, self.status
        )
        reading = page([*self.opinion.fields, self.link.field])
        bench.lay_out(Exams=column(self._source.native, self.list), Reading=reading)

    def _ask_for_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self.native, "Open a folder of exams"):
            self.open_cohort(Path(name))

    def _ask_for_table(self) -> None:
        if name := QFileDialog.getOpenFileName(self.native, "Open a manifest")[0]:
            self.open_cohort(Path(name))

    def _change_reader(self) -> None:
        desk, name = self.annotating.desk, " ".join(self.reader.value.split())
        if desk and name.casefold() != desk.reader.casefold() and not self.work.busy:
            self.open_cohort(desk.cohort)

    def _change_blind(self) -> None:
        desk, exams = self.annotating.desk, self.annotating.exams
        if desk and exams and self.blind.value != exams.reader.is_blind:
            blind = self.blind.value
            self._show_reader()  # until it has happened
            yes = QMessageBox.StandardButton.Yes
            if blind or QMessageBox.question(self.native, "Blind reading", _UNBLIND) == yes:
                self.open_cohort(desk.cohort, blind)

    def _show_reader(self) -> None:
        if exams := self.annotating.exams:
            with self.blind.changed.blocked():
                self.reader.value, self.blind.value = exams.reader.name, exams.reader.is_blind

    def _put_tools_away(self) -> None:
        self.session.tool_chosen.emit()
        self.scene.viewer.layers.selection.active = masses = self.bench.tile().masses().layer
        masses.mode = "pan_zoom"
        self.say("")

    def _show_position(self) -> None:
        exams, selected = self.annotating.exams, self.bench.card.selected()
        text = str(exams or "")
        if exams and (pages := len(self.annotating.pages(exams.current))) > 1:
            text += f", page {self.annotating.page + 1} of {pages}"
        self.position.value = text
        self.finder.find.native.setEnabled(not (exams and exams.reader.is_blind))
        other = self.steps.proposal(selected) if selected else None
        self.confirm.native.setVisible(other is not None)
        if other:
            view = self.workspace.views[other[0]]
            when = f", {view.date}" if selected and view.date != selected[0].date else ""
            self.confirm.text = f"Link to mass {view.mark(other[1]).number}, {view.title}{when}?"
