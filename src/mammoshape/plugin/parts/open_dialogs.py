"""What the Open buttons share: each takes whatever napari's reader takes."""

from collections.abc import Callable
from pathlib import Path

from napari.layers import Image, Layer
from qtpy.QtWidgets import QFileDialog, QMessageBox

from mammoshape.cohort.desks import has_blind_readers
from mammoshape.display.file_layers import is_ours
from mammoshape.display.films import pyramid
from mammoshape.display.view_layers import LayerData
from mammoshape.errors import InputError
from mammoshape.exam.study import SUFFIX
from mammoshape.plugin.jobs import Job, pause
from mammoshape.plugin.parts.controls import ask_for_file
from mammoshape.plugin.parts.panel import Panel
from mammoshape.plugin.readers import reader_for

_LARGE = 2048  # pixels a side
_BLIND_STUDY = "Someone is reading these images blind, and this would show the answers. Go on?"


def ask_to_open(
    panel: Panel, title: str, open_other: Callable[[Path], None], studies_too: bool = False
) -> None:
    """What the reader does not take goes to `open_other`, and with `studies_too` so do studies."""
    if path := ask_for_file(panel.native, title):
        if is_ours(path) and not (studies_too and path.suffix.lower() == SUFFIX):
            open_as_layers(panel, path)
        else:
            open_other(path)


def open_as_layers(panel: Panel, path: Path, is_recovered: bool = False) -> None:
    read = reader_for(path, panel.viewer)

    def job() -> Job:
        before, viewer = set(panel.workspace.views), panel.scene.viewer
        layers = yield lambda: list(map(_quick_to_draw, read()))
        panel.say(f"Opened {path.name}.")
        made = [Layer.create(*data) for data in layers]
        yield from pause()
        for layer in made:
            if isinstance(layer, Image):
                panel.scene.make_way_for(layer.units)
                panel.scene.make_shelvable(layer)
            viewer.add_layer(layer)
        if opened := panel.workspace.views.keys() - before:
            viewer.reset_view()
        elif any(kind == "labels" for _, _, kind in layers):
            image = panel.scene.image
            place = "without an image" if image is None else f"on '{image.name}'"
            panel.say(f"Opened {path.name} as labels {place}. Measure and Classify analyse them.")
        if is_recovered:
            panel.session.study_keeper.take_over(path, opened)

    panel.say("Opening.")
    panel.run_job(job())


def _quick_to_draw(layer: LayerData) -> LayerData:
    data, options, kind = layer
    if kind == "image" and data.ndim == 2 and max(data.shape) > _LARGE:
        return pyramid(data), options | {"multiscale": True}, kind
    return layer


def folder_for_the_review(panel: Panel, folder: Path, own: Path | None = None) -> Path:
    """Make the folder, and the reader's `own` within it. If that fails, ask for another place."""
    inner = own.relative_to(folder) if own else Path()
    try:
        (folder / inner).mkdir(parents=True, exist_ok=True)
    except OSError:
        name = QFileDialog.getExistingDirectory(panel.native, "Where shall the work be saved?")
        if not name:
            raise InputError(f"{folder} cannot be made, so the work could not be saved.") from None
        folder = Path(name) / folder.name
        (folder / inner).mkdir(parents=True, exist_ok=True)
    return folder


def may_see_answers(panel: Panel, review: Path) -> bool:
    """Ask first if anyone reads this cohort blind, so that no slip of the hand ends the study."""
    if not has_blind_readers(review):
        return True
    answer = QMessageBox.question(panel.native, "Blind reading", _BLIND_STUDY)
    return answer == QMessageBox.StandardButton.Yes
