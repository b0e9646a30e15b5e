"""One dialog that saves a widget's masses in any number of formats."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from magicgui.types import FileDialogMode
from magicgui.widgets import CheckBox, FileEdit, LineEdit
from qtpy.QtCore import QBuffer

from mammoshape.errors import InputError
from mammoshape.exam.workspace import Task
from mammoshape.export.formats import FORMATS
from mammoshape.finding import Finding
from mammoshape.io.file_names import safe_name
from mammoshape.io.files import OutputFolder
from mammoshape.io.tables import table_bytes
from mammoshape.plugin.binding.marks_layer import MarksLayer
from mammoshape.plugin.canvas.glass import window_of
from mammoshape.plugin.jobs import Job, message_of
from mammoshape.plugin.parts.controls import page, plain_label, popup
from mammoshape.plugin.parts.feature_table import FeatureTable
from mammoshape.plugin.parts.panel import Panel

_PICTURE = "picture"
_KINDS = {name: (each.description, each.suffix) for name, each in FORMATS.items()}
_KINDS[_PICTURE] = "Picture of the canvas", ".canvas.png"


class ExportDialog:
    """A file that would be replaced is kept aside, and one format's failure stops no other."""

    def __init__(self, panel: Panel, table: FeatureTable) -> None:
        self._panel, self._table, self._key = panel, table, ("", "")
        tooltip = "Save the table, outlines, DICOM objects, a report or a picture."
        self.button = panel.button("Export", tooltip, self._ask)
        self.formats = {
            name: CheckBox(text=f"{text} ({suffix})", value=name == "csv", tooltip=text)
            for name, (text, suffix) in _KINDS.items()
        }
        self.folder = FileEdit(
            mode=FileDialogMode.EXISTING_DIRECTORY, label="Folder", tooltip="Where the files go."
        )
        self.folder.choose_btn.tooltip = self.folder.tooltip
        self.name = LineEdit(label="Name", tooltip="Each format adds its ending to this.")
        self.save = panel.button("Save", "Write the files.", self._save)
        self._subject = plain_label()
        content = page([self.folder, self.name], self._subject, *self.formats.values(), self.save)
        self.dialog = popup(panel.native, "Export", content, (460, 420))

    def _masses(self) -> MarksLayer:
        if masses := self._table.masses:
            self._panel.editor.refuse_if_blind(masses.view_id)
        if masses is None or self._table.rows().empty:
            raise InputError("The table is empty. Measure a mass first.")
        return masses

    def _ask(self) -> None:
        masses = self._masses()
        view, self._key = masses.view, masses.key
        self.name.value = f"{view.name}-masses"
        self._subject.value = f"The masses of {view.name}, as:"
        if not self.folder.line_edit.value or self.folder.value == Path():
            self.folder.value = Path.home()
        self.dialog.show()

    def _save(self) -> None:
        chosen = [name for name, box in self.formats.items() if box.value]
        if not chosen or not self.name.value.strip():
            self._subject.value = "Type a name, and tick at least one format."
            return
        self.dialog.hide()
        folder = OutputFolder(Path(str(self.folder.value)).expanduser())
        names = {kind: safe_name(self.name.value.strip()) + _KINDS[kind][1] for kind in chosen}
        opened = [layer.source.path for layer in self._panel.scene.layers]
        opened += [view.file for view in self._panel.workspace.views.values()]
        folder.prepare(names.values(), [Path(file) for file in opened if file])
        self._panel.editor.with_results(self._saving(folder, names), self._panel.say)

    def _saving(self, folder: OutputFolder, names: dict[str, str]) -> Job:
        if (masses := self._masses()).key != self._key:
            raise InputError("The table shows other masses now, so nothing was saved.")
        makers, problems = self._makers(masses), []
        for kind, name in names.items():
            try:
                content = self._picture() if kind == _PICTURE else (yield makers[kind])
                yield functools.partial(folder.write, name, content)
            except Exception as error:
                problems.append(f"{_KINDS[kind][0]}: {message_of(error)}")
        saved = ", ".join(path.name for path in folder.written if path.exists())
        earlier = f"What they replace is in {folder.earlier}." if folder.earlier.exists() else ""
        self._panel.say(f"Saved {saved} in {folder.root}." if saved else "", earlier, *problems)

    def _makers(self, masses: MarksLayer) -> dict[str, Callable[[], bytes]]:
        """For each format, a function that gives its bytes and may run off the GUI thread."""
        rows, request = self._table.rows(), self._panel.workspace.requests.get(masses.key)
        features = request.features if request and request.features else None
        pipeline = replace(self._panel.workspace.pipeline, features=features)
        marks = [mark for mark in masses.marks.values() if mark.decision != "rejected"]
        tasks = {str(mark.number): Task(masses.view, mark, pipeline) for mark in marks}

        @functools.cache
        def findings() -> dict[str, Finding]:
            return {name: task.finding() for name, task in tasks.items()}

        def content(kind: str) -> bytes:
            from mammoshape.io.spreadsheets import workbook_bytes

            if encode := {"csv": table_bytes, "xlsx": workbook_bytes}.get(kind):
                return encode(list(rows.columns), rows.to_dict("records"))
            return FORMATS[kind].to_bytes(findings())

        return {kind: functools.partial(content, kind) for kind in FORMATS}

    def _picture(self) -> bytes:
        if (window := window_of(self._panel.scene.viewer)) is None:
            raise InputError("there is no window.")
        file = QBuffer()
        window.canvas.native.grabFramebuffer().save(file, "PNG")
        return bytes(file.data().data())
