"""The layers of a file and of the synthetic sample."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from mammoshape.display.arrivals import ARRIVAL, Arrival
from mammoshape.display.outline_layers import outline_layers
from mammoshape.display.studies import layers_of
from mammoshape.display.view_layers import LayerData, middle_image, true_size_grid
from mammoshape.exam.boxes import Boxing, Placed
from mammoshape.exam.painting import as_labels
from mammoshape.exam.study import SUFFIX, Study
from mammoshape.exam.view import View
from mammoshape.fingerprints import pixel_hash
from mammoshape.io.images import is_image_file
from mammoshape.io.outlines import holds_outlines, is_outline_file, looks_like_mask
from mammoshape.io.outlines.mask_files import mask_size
from mammoshape.pipeline import Pipeline
from mammoshape.sample import synthetic_mammogram

# The share of its image's pixels that a mask has at least: some in CBIS-DDSM are too small.
_SMALLEST_MASK = 0.74


def sample_layers() -> list[LayerData]:
    sample = synthetic_mammogram()
    pixels, spacing = sample.image.pixels, sample.image.spacing
    view = View("Synthetic mammogram", None, pixels, pixels.shape, pixel_hash(pixels), spacing)
    shapes = [Placed(box) for box in sample.boxes.values()]
    image, boxes = layers_of(Study([Boxing(view, Pipeline.load()).follow(shapes, live=False).view]))
    truth = {number: (None, mass) for number, mass in enumerate(sample.masses.values(), 1)}
    options = {"name": "True outlines", "visible": False, **true_size_grid(view)}
    options["features"] = {"index": list(truth), "kind": list(sample.masses)}
    options["metadata"] = {ARRIVAL: Arrival("other", view_id=view.id)}
    return [image, (as_labels(truth, view.shape), options, "labels"), boxes]


def _image_layers(path: Path) -> list[LayerData]:
    view = View(path.stem, path.absolute()).read()
    return layers_of(Study([replace(view, tagged_patient=middle_image(view).tags.patient)]))


def is_ours(path: Path) -> bool:
    """Whether it is a study, a grey image, a mask or an annotation file."""
    is_study = path.suffix.lower() == SUFFIX
    return is_study or holds_outlines(path) or is_image_file(path) or looks_like_mask(path)


def file_layers(path: Path, view: View | None, grid: dict[str, Any], frame: int) -> list[LayerData]:
    """An image, or what the file marks on the view and the slice that are on show."""
    if is_outline_file(path) or _is_mask(path, view):
        return outline_layers(path, view, grid, frame)
    return _image_layers(path)


def _is_mask(path: Path, view: View | None) -> bool:
    """A file that could also be an image is a mask only if it has about the view's size."""
    if not is_image_file(path):
        return looks_like_mask(path)
    if view is None:
        return False
    return _SMALLEST_MASK < mask_size(path) / math.prod(view.shape[-2:]) <= 1
