"""The layers of a mask or an annotation file."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from mammoshape.display.arrivals import ALONE, ARRIVAL, PROMPTS, Arrival
from mammoshape.display.view_layers import (
    FILL_OPACITY,
    LayerData,
    box_looks,
    middle_image,
    vertices_of,
)
from mammoshape.errors import InputError
from mammoshape.exam.boxes import Placed
from mammoshape.exam.painting import as_labels
from mammoshape.exam.view import View
from mammoshape.io.limits import check_size
from mammoshape.io.outlines import Annotation, annotations_in
from mammoshape.mass import Box, Mass, Shape

_Numbered = dict[int, tuple[int | None, Mass]]


def outline_layers(
    path: Path, view: View | None, grid: dict[str, Any], on_show: int
) -> list[LayerData]:
    """Labels and boxes that belong to this view. Without one, the labels are just large enough.

    In a stack, an outline that names no slice goes on the one that is `on_show`.
    """
    found = annotations_in(path, middle_image(view) if view else None, every_frame=True)
    if view is None and any(isinstance(each.where, Box) for each in found):
        raise InputError(f"{path.name} holds boxes. Open their image first.")
    shape = view.shape if view else _shape_around(found)
    name, view_id = path.name.partition(".")[0] or path.name, view.id if view else None
    masses, boxes, names = _Numbered(), [], {}
    for each, number in zip(found, _numbers(found), strict=True):
        frame, names[number] = None, each.name
        if len(shape) > 2:
            frame = on_show if each.frame is None else each.frame
        if isinstance(each.where, Box):
            boxes.append(Placed(each.where, frame))
        else:
            masses[number] = frame, each.where

    layers: list[LayerData] = []
    for part in _without_overlaps(masses, shape):
        options = {"name": name, "opacity": FILL_OPACITY, **grid}
        options["features"] = {"index": list(part), "name": [names[number] for number in part]}
        options["metadata"] = {ARRIVAL: Arrival("other" if view else ALONE, view_id=view_id)}
        layers.append((as_labels(part, shape), options, "labels"))
    if boxes:
        options = {"name": f"{name} boxes", "shape_type": "rectangle", **box_looks(shape), **grid}
        options["metadata"] = {ARRIVAL: Arrival(PROMPTS, view_id=view_id)}
        layers.append(([points for points, _ in vertices_of(boxes)], options, "shapes"))
    return layers


def _shape_around(found: list[Annotation]) -> Shape:
    sizes = (each.where.image_shape for each in found if isinstance(each.where, Mass))
    plane, last = np.max(list(sizes), axis=0).tolist(), max(each.frame or 0 for each in found)
    return (last + 1, *plane) if last else tuple(plane)


def _numbers(found: list[Annotation]) -> list[int]:
    """A label image keeps its values, unless one of them is on several slices."""
    values = [each.value for each in found if each.value and each.value > 0]
    return values if len(set(values)) == len(found) else list(range(1, len(found) + 1))


def _without_overlaps(masses: _Numbered, shape: Shape) -> list[_Numbered]:
    """A pixel has one label, so a mass that overlaps another goes into a further layer."""
    layers, left = list[_Numbered](), masses
    while left:
        check_size(shape[-2:], (len(layers) + 1) * math.prod(shape[:-2]))
        covered, layer = np.zeros(shape, bool), _Numbered()
        for number, (frame, mass) in left.items():
            window = (covered if frame is None else covered[frame])[mass.box.slices]
            if not window[mass.crop].any():
                window |= mass.crop
                layer[number] = frame, mass
        layers.append(layer)
        left = {number: item for number, item in left.items() if number not in layer}
    return layers
