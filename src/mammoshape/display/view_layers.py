"""The parts of a view as napari's layer data."""

from collections.abc import Iterable, Sequence
from typing import Any

import dask.array
import numpy as np
from dask.delayed import delayed

from mammoshape.exam import painting
from mammoshape.exam.boxes import Placed, shapes_of
from mammoshape.exam.view import View
from mammoshape.export.style import BOX_COLOUR
from mammoshape.io.images import open_image
from mammoshape.mammogram import Array, Mammogram
from mammoshape.mass import Shape
from mammoshape.prompts import shape_of_prompt

type LayerData = tuple[Any, dict[str, Any], str]

BOX_OPACITY, FILL_OPACITY = 0.9, 0.35


def true_size_grid(view: View) -> dict[str, Any]:
    """The scale and units that show the view's pixels at their size."""
    slices = len(view.shape) - 2
    units = ["pixel"] * slices + ["millimeter" if view.spacing else "pixel"] * 2
    return {"scale": [1.0] * slices + list(view.spacing or (view.aspect, 1.0)), "units": units}


def on_slice(frame: int | None, points: Array) -> Array:
    """(row, column) points in the coordinates of a layer that may be a stack."""
    return points if frame is None else np.insert(points, 0, frame, axis=1)


def middle_image(view: View) -> Mammogram:
    image = view.image(view.shape[0] // 2 if len(view.shape) > 2 else None)
    assert image is not None
    return image


def lazy_stack(view: View, middle: Array) -> Any:
    """Its slices are decoded as they are looked at."""
    assert view.file is not None
    file, shape, dtype = open_image(view.file), middle.shape, middle.dtype
    decode = delayed(lambda number: file.frame(number).pixels.astype(dtype, copy=False))
    slices = [dask.array.from_delayed(decode(n), shape, dtype) for n in range(file.frames)]
    return dask.array.stack(slices)


def image_layer(view: View) -> LayerData:
    middle, data = middle_image(view), view.pixels
    if data is None and view.file and len(view.shape) > 2:
        data = lazy_stack(view, middle.pixels)
    elif data is None:
        data = middle.pixels.copy()  # the layer's user may change it in place
    options = {"name": view.name, "rgb": data.ndim > len(view.shape)}
    return (
        data,
        options | true_size_grid(view) | {"contrast_limits": middle.display_range()},
        "image",
    )


def box_looks(shape: Shape) -> dict[str, Any]:
    colours = {"face_color": "transparent", "edge_color": BOX_COLOUR, "opacity": BOX_OPACITY}
    return {**colours, "edge_width": max(max(shape) / 600, 1)}


def boxes_layer(view: View, lines: Sequence[tuple[Array, str]] = ()) -> LayerData:
    options = {"name": "Boxes", "ndim": len(view.shape), **box_looks(view.shape)}
    drawn = vertices_of(shapes_of(view).values()) + list(lines)
    kinds = {"shape_type": [kind for _, kind in drawn]} if drawn else {}
    return [points for points, _ in drawn], options | kinds | true_size_grid(view), "shapes"


def marks_layer(view: View, group: str) -> LayerData:
    labels = painting.as_labels(painting.visible(view, group), view.shape)
    return labels, {"name": "Masses", "opacity": FILL_OPACITY, **true_size_grid(view)}, "labels"


def vertices_of(shapes: Iterable[Placed]) -> list[tuple[Array, str]]:
    drawn = ((shape.frame, *shape_of_prompt(shape.prompt)) for shape in shapes)
    return [(on_slice(frame, points), kind) for frame, kind, points in drawn]
