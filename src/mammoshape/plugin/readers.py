"""What napari opens and saves through us: images, outlines, studies and the sample."""

import contextlib
from collections.abc import Callable
from pathlib import Path

import napari
from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtWidgets import QApplication, QFileDialog

from mammoshape.display.file_layers import file_layers, is_ours
from mammoshape.display.studies import layers_of
from mammoshape.display.view_layers import LayerData
from mammoshape.errors import InputError, reading
from mammoshape.exam.study import SUFFIX, Study, read_study
from mammoshape.plugin.binding import grids
from mammoshape.plugin.jobs import warn
from mammoshape.plugin.session import session_of


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    """napari's own reader drops the spacing and leaves MONOCHROME1 inverted."""
    return _read if isinstance(path, str) and is_ours(Path(path)) else None


def _read(name: str) -> list[LayerData]:
    viewer = napari.current_viewer()
    layers = reader_for(Path(name), viewer)()
    images = [options for _, options, kind in layers if kind == "image"]
    if viewer is not None and images:
        session_of(viewer).binding.scene.make_way_for(images[-1]["units"])
    return layers


def reader_for(path: Path, viewer: ViewerModel | None) -> Callable[[], list[LayerData]]:
    """Asks the user what it must, and gives a function that may run off the GUI thread."""
    binding = None if viewer is None else session_of(viewer).binding
    if viewer is not None:
        viewer.canvas.overlays.scale_bar.visible = True
    if path.suffix.lower() == SUFFIX:
        study = read_study(path, ask=lambda problem: _ask_where(problem, path.parent))
        if study.model is None and any(results.diagnosis for results in study.results):
            warn("The saved results' model is gone or has changed, so they are computed anew.")
        return lambda: _study_layers(study, path)
    view, grid, frame = None, {}, 0
    if binding and (image := binding.scene.image) is not None:
        with contextlib.suppress(InputError):  # a photograph is on show, and takes no outlines
            tile = binding.tile(image)
            view, grid, frame = tile.view, grids.grid_of(image), tile.frame or 0
    return lambda: file_layers(path, view, grid, frame)


def _study_layers(study: Study, path: Path) -> list[LayerData]:
    with reading(path):
        return layers_of(study)


def _ask_where(problem: str, folder: Path) -> Path | None:
    if QApplication.instance() is None:
        return None
    chosen, _ = QFileDialog.getOpenFileName(None, f"{problem}. Where is it?", str(folder))
    return Path(chosen) if chosen else None


def write_study(path: str, layer_data: list[LayerData]) -> list[str]:
    """The writer. It saves each chosen layer's image with all the work on it."""
    viewer = napari.current_viewer()
    names = {options["name"] for _, options, _ in layer_data}
    if viewer is None or not names <= {layer.name for layer in viewer.layers}:
        viewer = ViewerModel()
        for data in layer_data:
            viewer.add_layer(Layer.create(*data))
    session_of(viewer).study_keeper.save_now(Path(path), [viewer.layers[name] for name in names])
    return [path]
