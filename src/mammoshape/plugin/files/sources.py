"""Layers from outside: the synthetic sample, image files and outline files."""

import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import dask.array
import napari
import numpy as np
from dask.delayed import delayed

from mammoshape.errors import reading
from mammoshape.io.images import ImageFile, open_image
from mammoshape.io.outlines import is_outline_file, outlines_for
from mammoshape.mammogram import Array, Mammogram
from mammoshape.mass import Box
from mammoshape.plugin.canvas import layers
from mammoshape.plugin.canvas.upkeep import keep_up
from mammoshape.sample import synthetic_mammogram
from mammoshape.study import SUFFIX

LayerData: TypeAlias = tuple[Any, dict[str, Any], str]


def sample_layers() -> list[LayerData]:
    sample = synthetic_mammogram()
    grid = _grid(sample.image, 2)
    truth = np.zeros(sample.image.pixels.shape, np.uint8)
    for label, mass in enumerate(sample.masses.values(), 1):
        truth[mass.indices()] = label
    kinds = {"index": range(1, len(sample.masses) + 1), "kind": list(sample.masses)}
    image = image_layer(sample.image, "Synthetic mammogram")
    identity = image[1]["metadata"][layers.KEY]["id"] = uuid.uuid4().hex
    boxes = {
        "name": "Boxes",
        "shape_type": "rectangle",
        "edge_width": 2,
        **layers.BOX_STYLE,
        **grid,
    }
    boxes["metadata"] = {layers.KEY: {"role": "boxes", "source": identity}}
    return [
        image,
        (truth, {"name": "True outlines", "features": kinds, "visible": False, **grid}, "labels"),
        ([corners(box) for box in sample.boxes.values()], boxes, "shapes"),
    ]


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    """napari's own reader drops the spacing and leaves MONOCHROME1 inverted."""
    return _read if isinstance(path, str) else None


def _read(name: str) -> list[LayerData]:
    path, viewer = Path(name), napari.current_viewer()
    if viewer:
        keep_up(viewer)
    if path.suffix.lower() == SUFFIX:
        from mammoshape.plugin.files import studies  # which reads its images with this module

        return studies.read(path)
    with reading(path):
        is_outline = is_outline_file(path)
    if is_outline:
        images = [x for x in viewer.layers if layers.is_mammogram(x)] if viewer else []
        return [_outline_layer(path, images[-1] if images else None)]
    layer = file_layer(path)
    if viewer and "units" in layer[1]:
        viewer.canvas.overlays.scale_bar.visible = True
    return [layer]


def file_layer(path: Path) -> LayerData:
    """A stack's slices are decoded as they are looked at."""
    file = open_image(path.absolute())
    middle = file.mammogram(file.frames // 2)
    return image_layer(middle, path.stem, _lazy_stack(file, middle) if file.frames > 1 else None)


def image_layer(image: Mammogram, name: str, stack: Any = None) -> LayerData:
    data = image.pixels if stack is None else stack
    options = {"name": name, "rgb": False, "contrast_limits": image.display_range()}
    return (
        data,
        options | _grid(image, data.ndim) | {"metadata": layers.file_metadata(image)},
        "image",
    )


def _lazy_stack(file: ImageFile, example: Mammogram) -> Any:
    shape, dtype = example.pixels.shape, example.pixels.dtype
    decode = delayed(lambda number: file.frame(number).pixels.astype(dtype, copy=False))
    return dask.array.stack(
        [dask.array.from_delayed(decode(n), shape, dtype) for n in range(file.frames)]
    )


def _outline_layer(path: Path, under: Any) -> LayerData:
    """Labels on the grid of the topmost image, or just large enough if there is none."""
    shape = None if under is None else layers.shape_of(under)
    image = layers.loader(under)(()) if shape and len(shape) == 2 else None
    outlines = outlines_for(path, image)
    with reading(path):
        masses = [outline.to_mass(shape and shape[-2:]) for outline in outlines]
        masses = (
            [mass.fitted_to(np.empty(shape[-2:], bool)) for mass in masses] if shape else masses
        )
        labels = np.zeros(shape or np.max([mass.image_shape for mass in masses], axis=0), np.uint16)
        # The largest first, so that a mass inside another stays visible.
        for index in np.argsort([-mass.crop.sum() for mass in masses]):
            plane = (outlines[index].frame or 0,) * (labels.ndim - 2)
            labels[plane][masses[index].indices()] = index + 1
    names = {"index": range(1, len(masses) + 1), "name": [outline.name for outline in outlines]}
    grid = {} if under is None else layers.grid_of(under)
    return labels, {"name": path.stem, "features": names, "opacity": 0.35, **grid}, "labels"


def corners(box: Box) -> Array:
    """A box as a napari rectangle, in which whole numbers are pixel centres."""
    edges = [(box.y0, box.x0), (box.y0, box.x1), (box.y1, box.x1), (box.y1, box.x0)]
    return np.subtract(edges, 0.5)


def _grid(image: Mammogram, dimensions: int) -> dict[str, Any]:
    slices = dimensions - 2
    if image.spacing is None:
        return {"scale": (1,) * slices + (image.aspect, 1)}
    return {"scale": (1,) * slices + image.spacing, "units": ("pixel",) * slices + ("mm", "mm")}
