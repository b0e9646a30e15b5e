"""The button that saves a widget's masses in any export format."""

from dataclasses import replace
from pathlib import Path

from magicgui.widgets import PushButton

from mammoshape.errors import InputError
from mammoshape.exam.workspace import Task
from mammoshape.export.formats import FORMATS, format_of
from mammoshape.io.files import write_atomically
from mammoshape.io.tables import table_bytes
from mammoshape.plugin.jobs import Job
from mammoshape.plugin.keeping.safety import ask_where_to_save
from mammoshape.plugin.parts.panel import Panel
from mammoshape.plugin.parts.table import FeatureTable

_SUFFIXES = {f"{f.description} (*{f.suffix})": f.suffix for f in FORMATS.values()}


def export_button(panel: Panel, table: FeatureTable) -> PushButton:
    def export() -> None:
        if (masses := table.masses) is None or table.rows().empty:
            raise InputError("The table is empty. Measure a mass first.")
        if not (path := ask_where_to_save(panel.native, "masses", _SUFFIXES)):
            return
        opened = [layer.source.path for layer in panel.scene.viewer.layers]
        opened += [tile.view.file for tile in panel.binding.tiles.values()]
        if path.resolve() in {Path(file).resolve() for file in opened if file}:
            raise InputError(f"{path} is open as an input. Choose another name.")
        kind, key = format_of(path), masses.key

        def job() -> Job:
            if table.masses is not masses or masses.key != key:
                raise InputError("The table shows other masses now, so nothing was saved.")
            rows, request = table.rows(), panel.workspace.requests.get(key)
            pipeline = replace(
                panel.workspace.pipeline, features=(request and request.features) or None
            )
            tasks = {str(n): Task(masses.view, mark, pipeline) for n, mark in masses.marks.items()}

            def content() -> bytes:
                from mammoshape.io.spreadsheets import workbook_bytes

                if encode := {".csv": table_bytes, ".xlsx": workbook_bytes}.get(kind.suffix):
                    return encode(list(rows.columns), rows.to_dict("records"))
                return kind.to_bytes({name: task.finding() for name, task in tasks.items()})

            yield lambda: write_atomically(path, content())
            panel.say(f"Saved {path}.")

        panel.editor.with_results(job(), panel.say)

    return panel.button("Export", "Save the table, outlines, DICOM objects or a report.", export)
