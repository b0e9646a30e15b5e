"""Layers to a study file and back: the npe2 writer and reader."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import napari
import numpy as np
import pandas as pd
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Shapes
from qtpy.QtWidgets import QApplication, QFileDialog

from mammoshape import study
from mammoshape.errors import InputError, reading
from mammoshape.mass import Box, masses_by_label
from mammoshape.plugin.canvas import layers
from mammoshape.plugin.canvas.outlines import Record, records_of
from mammoshape.plugin.canvas.results import LABEL, Result, foreign_columns, publish
from mammoshape.plugin.files.sources import LayerData, file_layer


def write(path: str, layer_data: list[LayerData]) -> list[str]:
    """The writer. It saves each chosen layer's image with all the work on it."""
    viewer = napari.current_viewer()
    names = {options["name"] for _, options, _ in layer_data}
    if viewer is None or not names <= {layer.name for layer in viewer.layers}:
        viewer = ViewerModel()
        for data in layer_data:
            viewer.add_layer(Layer.create(*data))
    images = [
        image
        for image in filter(layers.is_mammogram, viewer.layers)
        if names & {layer.name for layer in (image, *_work_on(viewer, image))}
    ]
    saver(viewer, images, Path(path))()
    return [path]


def saver(viewer: ViewerModel, images: Sequence[Image], path: Path) -> Callable[[], None]:
    """A function that saves the layers as they are now, and may run off the GUI thread."""
    if not images:
        raise InputError("A study needs an image. Open one first.")
    views = [_view_of(viewer, image, path) for image in images]

    def save() -> None:
        made = [view() for view in views]
        embedded = {
            i: np.asarray(pixels) for i, (view, pixels) in enumerate(made) if not view.paths
        }
        study.write_study(path, study.Study(views=[view for view, _ in made]), embedded)

    return save


def _work_on(viewer: ViewerModel, image: Image) -> list[Layer]:
    return [
        x
        for x in viewer.layers
        if isinstance(x, Labels | Shapes) and layers.image_under(viewer, x) is image
    ]


def _view_of(viewer: ViewerModel, image: Image, path: Path) -> Callable[[], tuple[study.View, Any]]:
    work, pixels = _work_on(viewer, image), layers.full_resolution(image)
    labels = [_labels_of(x, image) for x in work if isinstance(x, Labels)]
    shapes = [
        study.SavedShape(kind=kind, vertices=layers.carried(vertices, x, image).tolist())
        for x in work
        if isinstance(x, Shapes)
        for kind, vertices in zip(x.shape_type, x.data, strict=True)
    ]
    grid = {name: np.asarray(value).tolist() for name, value in layers.grid_of(image).items()}
    grid |= {"units": list(map(str, image.units)), "affine": image.affine.affine_matrix.tolist()}
    about = {"name": image.name, "shape": layers.shape_of(image), "contrast": image.contrast_limits}
    file = layers.file_of(image)

    def view() -> tuple[study.View, Any]:
        sha256 = _hash(pixels, len(about["shape"]))
        # The layer may have been edited, or read by a reader that gives other values.
        paths = study.references(file, path) if file and _open(file, sha256) else ()
        saved = [layer() for layer in labels]
        return study.View(
            paths=paths,
            sha256=sha256,
            grid=study.Grid(**grid),
            shapes=shapes,
            labels=saved,
            **about,
        ), pixels

    return view


def _labels_of(layer: Labels, image: Image) -> Callable[[], study.SavedLabels]:
    data, parts = layers.full_resolution(layer), dict(layers.peek(layer, "results") or {})
    geometry = layers.geometry_of(layer, image)
    about = {
        "name": layer.name,
        "automatic": layers.role_of(layer) == "masses",
        "marks": dict(layers.peek(layer, "marks") or {}),
        "model": layers.peek(layer, "model"),
        "other_columns": foreign_columns(layer).rename(columns=str).to_dict(),
        "records": {
            label: study.SavedRecord(
                box=r.box.corners if r.box else None, drawn=r.drawn, plane=r.plane
            )
            for label, r in records_of(layer).items()
        },
    }

    def labels() -> study.SavedLabels:
        masses = masses_by_label(np.asarray(data))
        results = {
            part: {
                label: study.SavedResult(values=r.values, warnings=r.warnings, reasons=r.reasons)
                for label, r in by_label.items()
                if r.is_of(masses.get(label), geometry)
            }
            for part, by_label in parts.items()
        }
        saved = {label: study.SavedMass.of(mass) for label, mass in masses.items()}
        return study.SavedLabels(masses=saved, results=results, **about)

    return labels


def read(path: Path) -> list[LayerData]:
    saved, embedded = study.read_study(path)
    restored: list[Layer] = []
    for position, view in enumerate(saved.views):
        data, options, _ = (
            (embedded[position], {}, "") if position in embedded else _find(view, path)
        )
        with reading(path):
            options |= {
                "name": view.name,
                "contrast_limits": view.contrast,
                **view.grid.model_dump(),
            }
            image = Image(data, **options | {"rgb": data.ndim > len(view.shape)})
            if layers.shape_of(image) != view.shape:
                raise InputError(f"its image '{view.name}' is not of the size that it states.")
            boxes = layers.new_boxes(image)
            boxes.add(
                [np.array(x.vertices) for x in view.shapes],
                shape_type=[x.kind for x in view.shapes],
            )
            restored += [image, boxes, *(_restored(labels, image) for labels in view.labels)]
    return [layer.as_layer_data_tuple() for layer in restored]


def _restored(saved: study.SavedLabels, image: Image) -> Labels:
    layer = layers.new_masses(image, max(saved.masses, default=0))
    layer.name, geometry = saved.name, layers.pixel_geometry(image)
    masses = {label: mass.to_mass(layer.data.shape) for label, mass in saved.masses.items()}
    for label, mass in masses.items():
        layer.data[mass.plane][mass.indices()] = label
    if saved.other_columns:
        layer.features = pd.DataFrame(saved.other_columns).rename_axis(LABEL).reset_index()
    layers.state(layer).update(
        role="masses" if saved.automatic else "labels",
        marks=saved.marks,
        model=saved.model,
        records={
            label: Record(r.box and Box(*r.box), r.drawn, r.plane)
            for label, r in saved.records.items()
        },
        results={
            part: {
                label: Result(masses[label], geometry, None, r.values, r.warnings, r.reasons)
                for label, r in results.items()
            }
            for part, results in saved.results.items()
        },
    )
    publish(layer)
    return layer


def _find(view: study.View, path: Path) -> LayerData:
    """Look where the image was, then ask for it."""
    places = [path.parent / name for name in view.paths]
    for place in places:
        if layer := _open(place, view.sha256):
            return layer
    name, changed = places[0].name, any(place.is_file() for place in places)
    problem = f"{name} has changed since the study was saved" if changed else f"{name} has moved"
    if QApplication.instance():
        chosen, _ = QFileDialog.getOpenFileName(None, f"{problem}. Where is it?", str(path.parent))
        if chosen and (layer := _open(Path(chosen), view.sha256)):
            return layer
        if chosen:
            raise InputError(f"{chosen} is a different image from the study's {name}.")
    raise InputError(f"Cannot open {path}: {problem}.")


def _open(file: Path, sha256: str) -> LayerData | None:
    """The file as a layer, if it holds these pixels."""
    try:
        layer = file_layer(file)
    except InputError:
        return None
    return layer if _hash(layer[0], layer[0].ndim) == sha256 else None


def _hash(data: Any, dimensions: int) -> str:
    return study.pixel_hash(np.asarray(data[len(data) // 2] if dimensions > 2 else data))
