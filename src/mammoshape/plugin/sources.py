"""Layers from outside: the synthetic sample, and DICOM files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from mammoshape.io import read_image
from mammoshape.mammogram import Array, Mammogram
from mammoshape.mass import Box
from mammoshape.plugin.layers import BOX_STYLE
from mammoshape.sample import synthetic_mammogram

LayerData: TypeAlias = tuple[Any, dict[str, Any], str]


def sample_layers() -> list[LayerData]:
    sample = synthetic_mammogram()
    grid = _grid(sample.image)
    truth = np.zeros(sample.image.pixels.shape, np.uint8)
    for label, mass in enumerate(sample.masses.values(), 1):
        truth[mass.indices()] = label
    kinds = {"index": range(1, len(sample.masses) + 1), "kind": list(sample.masses)}
    return [
        image_layer(sample.image, "Synthetic mammogram"),
        (truth, {"name": "True outlines", "features": kinds, "visible": False, **grid}, "labels"),
        (
            [corners(box) for box in sample.boxes.values()],
            {"name": "Boxes", "shape_type": "rectangle", "edge_width": 2, **BOX_STYLE, **grid},
            "shapes",
        ),
    ]


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    """napari's own reader drops the spacing and leaves MONOCHROME1 inverted."""
    return _read if isinstance(path, str) else None


def _read(path: str) -> list[LayerData]:
    return [image_layer(read_image(path), Path(path).stem)]


def image_layer(image: Mammogram, name: str) -> LayerData:
    return image.pixels, {"name": name, **_grid(image)}, "image"


def corners(box: Box) -> Array:
    """A box as a napari rectangle, in which whole numbers are pixel centres."""
    edges = [(box.y0, box.x0), (box.y0, box.x1), (box.y1, box.x1), (box.y1, box.x0)]
    return np.subtract(edges, 0.5)


def _grid(image: Mammogram) -> dict[str, Any]:
    if image.spacing is None:
        return {"scale": (image.aspect, 1)}
    return {"scale": image.spacing, "units": ("mm", "mm")}
