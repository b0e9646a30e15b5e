"""The button that saves a widget's masses in any export format."""

from collections.abc import Callable
from pathlib import Path

from magicgui.widgets import PushButton
from qtpy.QtWidgets import QFileDialog

from mammoshape.analysis import analyze
from mammoshape.diagnosis import load_model
from mammoshape.errors import InputError
from mammoshape.export.formats import FORMATS, format_of
from mammoshape.io.files import write_atomically
from mammoshape.plugin.canvas import layers
from mammoshape.plugin.parts.mass_panel import MassPanel, Scene
from mammoshape.plugin.parts.panel import Panel
from mammoshape.plugin.parts.table import FeatureTable

_SUFFIXES = {f"{f.description} (*{f.suffix})": f.suffix for f in FORMATS.values()}


def export_button(panel: MassPanel, table: FeatureTable, features: Callable[[], str]) -> PushButton:
    def export() -> None:
        table.check_not_empty()
        if not (path := ask_where_to_save(panel, "masses", _SUFFIXES)):
            return

        def write(scene: Scene) -> None:
            is_table = path.suffix.lower() in (".csv", ".xlsx")
            work = table.exporter(path) if is_table else _exporter(scene, features(), path)
            panel.in_background(work, lambda _: panel.say(f"Saved {path}."), [])

        panel.when_idle(lambda: panel.compute(write))  # computing first, so that nothing is stale

    return panel.button("Export", "Save the table, outlines, DICOM objects or a report.", export)


def ask_where_to_save(panel: Panel, name: str, suffixes: dict[str, str]) -> Path | None:
    """`suffixes` maps each of the dialog's filters to its file ending."""
    name, chosen = QFileDialog.getSaveFileName(panel.native, "Save", name, ";;".join(suffixes))
    if not name:
        return None
    path = Path(name)
    if chosen in suffixes and not name.lower().endswith(tuple(suffixes.values())):
        path = Path(name.removesuffix(".dcm") + suffixes[chosen])
        if path.exists():  # the dialog asked about another name
            raise InputError(f"{path} exists. Choose it by its full name to replace it.")
    opened = (layers.file_of(layer) for layer in panel.viewer.layers)
    if path.resolve() in {file.resolve() for file in opened if file}:
        raise InputError(f"{path} is open as an input. Choose another name.")
    return path


def _exporter(scene: Scene, features: str, path: Path) -> Callable[[], None]:
    used = layers.peek(scene.layer, "model")

    def export() -> None:
        model = load_model(used.source, used.threshold) if used else load_model()
        findings = {
            str(label): analyze(
                scene.image_of(mass), mass, model, features=features, spacing=scene.spacing
            )
            for label, mass in scene.masses.items()
        }
        write_atomically(path, format_of(path).to_bytes(findings))

    return export
