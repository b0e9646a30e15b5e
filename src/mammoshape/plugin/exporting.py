"""Saving a widget's masses in any export format."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QFileDialog

from mammoshape.analysis import analyze
from mammoshape.diagnosis import load_model
from mammoshape.errors import InputError
from mammoshape.export.formats import FORMATS, format_of
from mammoshape.io.files import write_atomically
from mammoshape.plugin import layers
from mammoshape.plugin.mass_panel import Scene
from mammoshape.plugin.panel import Panel

_FILTERS = {f"{f.description} (*{f.suffix})": f for f in FORMATS.values()}


def ask_for_file(panel: Panel) -> Path | None:
    name, chosen = QFileDialog.getSaveFileName(
        panel.native, "Export", "masses", ";;".join(_FILTERS)
    )
    if not name:
        return None
    path = Path(name)
    if chosen in _FILTERS and not name.lower().endswith(tuple(f.suffix for f in FORMATS.values())):
        path = Path(name.removesuffix(".dcm") + _FILTERS[chosen].suffix)
        if path.exists():  # the dialog asked about another name
            raise InputError(f"{path} exists. Choose it by its full name to replace it.")
    opened = (layers.file_of(layer) for layer in panel.viewer.layers)
    if path.resolve() in {file.resolve() for file in opened if file}:
        raise InputError(f"{path} is open as an input. Choose another name.")
    return path


def exporter(scene: Scene, model: tuple[Any, ...], features: str, path: Path) -> Callable[[], None]:
    """A function that writes the file, and may run off the GUI thread."""

    def export() -> None:
        findings = {
            str(label): analyze(
                scene.image_of(mass),
                mass,
                load_model(*model),
                features=features,
                spacing=scene.spacing,
            )
            for label, mass in scene.masses.items()
        }
        write_atomically(path, format_of(path).to_bytes(findings))

    return export
