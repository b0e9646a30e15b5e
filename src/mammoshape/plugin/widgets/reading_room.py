"""The reading room: work down a list of exams, hung as a radiologist hangs them."""

import functools
from collections.abc import Callable
from pathlib import Path

from magicgui.widgets import CheckBox, LineEdit
from napari.components import ViewerModel
from qtpy.QtWidgets import QFileDialog, QMessageBox

from mammoshape.cohort.desks import desk_for
from mammoshape.cohort.layout import is_review
from mammoshape.errors import InputError
from mammoshape.plugin.jobs import Job
from mammoshape.plugin.parts.controls import ask_for_file, column, page, plain_label, row
from mammoshape.plugin.parts.exam_table import ExamTable
from mammoshape.plugin.parts.finder import Finder
from mammoshape.plugin.parts.hotkeys import Hotkey
from mammoshape.plugin.parts.lesion_link import LesionLink
from mammoshape.plugin.parts.long_work import LongWork
from mammoshape.plugin.parts.open_dialogs import folder_for_the_review, may_see_answers
from mammoshape.plugin.parts.opinion_form import OpinionForm
from mammoshape.plugin.parts.panel import Panel
from mammoshape.plugin.parts.reading_steps import OPEN, ReadingSteps
from mammoshape.plugin.parts.workbench import Workbench

_BLIND = "Hide pathology, file names, the model's output and other readers' work. It needs a name."
_UNBLIND = "This shows the answers, and your reading is then recorded as not blind. Go on?"


class ReadingRoomWidget(Panel):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, f"{OPEN} For a reader study, type your name first.")
        self.exam_browser = exam_browser = self.session.exam_browser
        self.owns_its_keys = lambda: exam_browser.exams is not None
        self.bench = bench = Workbench(self, lambda: exam_browser.tile, OPEN)
        self.work, self.finder = LongWork(self), Finder(self, bench.tile)
        self.steps = ReadingSteps(self, self.finder, bench.card.selected)
        self.opinion = OpinionForm(self, bench.card.selected)
        self.link = LesionLink(self, bench.masses)
        self.list, self.position = ExamTable(self, exam_browser.go_to), plain_label()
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
        bench.card.more = lambda selected: exam_browser.others.on(*selected)
        self.reader.native.editingFinished.connect(lambda: self.attempt(self._change_reader))
        self.blind.changed.connect(lambda: self.attempt(self._change_blind))
        self.watch(self._show_position)
        self.on_close.append(functools.partial(self.session.cohort.leave, exam_browser))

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
        is_new_reader = desk.reader and not is_review(desk.folder)
        if is_new_reader and not blind and not may_see_answers(self, desk.shared):
            self._show_reader()
            return

        def job(_: object) -> Job:
            notes = yield from self.exam_browser.opening(desk, blind)
            self._show_reader()
            self.editor.edit_queue.soon(lambda: self.add_to_status(*notes), self.say)

        self.work.start(job)
        self.say("Listing the exams.")

    def _add_steps(self) -> None:
        steps, tools, view_menu = self.steps, self.bench.tools, self.bench.view_menu
        self.previous = self.keyed_button(
            "Previous", Hotkey.PREVIOUS_EXAM, lambda: steps.turn_page(-1)
        )
        self.next = self.keyed_button("Next", Hotkey.NEXT_EXAM, lambda: steps.turn_page(1))
        self.none = self.keyed_button("No mass", Hotkey.NONE, steps.in_turn(steps.none_here))
        self.done = self.keyed_button("Done", Hotkey.DONE, steps.done)
        self.discard = self.keyed_button("Remove", Hotkey.REMOVE, steps.delete)
        self.confirm = self.keyed_button("Link", Hotkey.LINK, steps.in_turn(steps.link))
        view_menu.add("Enlarge this view", Hotkey.ENLARGE, steps.in_turn(steps.enlarge))
        view_menu.add("Next view", Hotkey.NEXT_VIEW, steps.in_turn(steps.next_view))
        view_menu.add(
            "Compare with an earlier exam", Hotkey.EARLIER, steps.in_turn(self.exam_browser.compare)
        )
        unseen: dict[Hotkey, Callable[[], None]] = {
            Hotkey.ACCEPT: steps.accept,
            Hotkey.DISMISS: self.finder.dismiss_chosen,
            Hotkey.SUGGESTION: steps.next_suggestion,
            Hotkey.NEXT_MASS: steps.next_mass,
            Hotkey.BENIGN: functools.partial(self.opinion.toggle_call, "benign"),
            Hotkey.MALIGNANT: functools.partial(self.opinion.toggle_call, "malignant"),
        }
        for key, step in unseen.items():
            self.bind(key, steps.in_turn(step))
        for digit in Hotkey.CATEGORY.strokes:
            self.bind(Hotkey.CATEGORY, steps.in_turn(self.opinion.step_category, digit), digit)
        for key, button in {
            Hotkey.CLICK: self.finder.click,
            Hotkey.INCLUDE: tools.include,
            Hotkey.EXCLUDE: tools.exclude,
            Hotkey.TIGHTER: tools.tighter,
            Hotkey.LOOSER: tools.looser,
        }.items():
            self.bind(key, steps.in_turn(button.native.click))
        self.bind(Hotkey.UNDO, steps.undo)
        self.bind(Hotkey.REDO, steps.redo)
        self.bind(Hotkey.STOP, steps.in_turn(self._put_tools_away))

    def _lay_out(self) -> None:
        bench, finder = self.bench, self.finder
        self._source = row(self.reader, self.blind, self.open_folder, self.open)
        bench.card.footer.addWidget(self.confirm.native)
        self.lay_out([], self.position)
        self.lay_out(
            [], row(self.previous, self.next, self.none, self.done, bench.view_menu.button)
        )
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
        if path := ask_for_file(self.native, "Open a manifest"):
            self.open_cohort(path)

    def _change_reader(self) -> None:
        desk, name = self.exam_browser.desk, " ".join(self.reader.value.split())
        if desk and name.casefold() != desk.reader.casefold() and not self.work.busy:
            self.open_cohort(desk.cohort)

    def _change_blind(self) -> None:
        desk, exams = self.exam_browser.desk, self.exam_browser.exams
        if desk and exams and self.blind.value != exams.reader.is_blind:
            blind = self.blind.value
            self._show_reader()  # the box shows the old state until the cohort has reopened
            yes = QMessageBox.StandardButton.Yes
            if blind or QMessageBox.question(self.native, "Blind reading", _UNBLIND) == yes:
                self.open_cohort(desk.cohort, blind)

    def _show_reader(self) -> None:
        if exams := self.exam_browser.exams:
            with self.blind.changed.blocked():
                self.reader.value, self.blind.value = exams.reader.name, exams.reader.is_blind

    def _put_tools_away(self) -> None:
        self.session.tool_chosen.emit()
        self.scene.viewer.layers.selection.active = masses = self.bench.tile().masses().layer
        masses.mode = "pan_zoom"
        self.say("")

    def _show_position(self) -> None:
        exams, selected = self.exam_browser.exams, self.bench.card.selected()
        text = str(exams or "")
        if exams and (pages := len(self.exam_browser.pages(exams.current))) > 1:
            text += f", page {self.exam_browser.page + 1} of {pages}"
        self.position.value = text
        self.finder.find.native.setEnabled(not (exams and exams.reader.is_blind))
        other = self.steps.proposal(selected) if selected else None
        self.confirm.native.setVisible(other is not None)
        if other:
            view = self.workspace.views[other[0]]
            when = f", {view.date}" if selected and view.date != selected[0].date else ""
            self.confirm.text = f"Link to mass {view.mark(other[1]).number}, {view.title}{when}?"
