"""Our layers: how they are found, and how they stay on their image's pixel grid."""

import weakref
from typing import Any, TypeVar

import numpy as np
import pint
from napari.components import ViewerModel
from napari.layers import Image, Layer, Shapes

from mammoshape.errors import InputError
from mammoshape.mammogram import Array, Mammogram, Spacing

AnyLayer = TypeVar("AnyLayer", bound=Layer)

_KEY = "mammoshape"
GRID = ("scale", "translate", "rotate", "shear", "affine", "units")
BOX_STYLE = {"face_color": "transparent", "edge_color": "#F0E442", "opacity": 0.9}


def state(layer: Layer) -> dict[str, Any]:
    """What we remember about a layer. It lives in the metadata, so renaming does no harm."""
    remembered: dict[str, Any] = layer.metadata.setdefault(_KEY, {})
    return remembered


def peek(layer: Layer, name: str) -> Any:
    """Read our state without marking the layer as ours."""
    return layer.metadata.get(_KEY, {}).get(name)


def role_of(layer: Layer) -> str | None:
    role: str | None = peek(layer, "role")
    return role


def companion(viewer: ViewerModel, source: Layer, role: str) -> Any:
    """The layer that we made for `source` in this role, or None."""
    wanted = role, source.unique_id
    return next((x for x in viewer.layers if (role_of(x), peek(x, "source")) == wanted), None)


def source_of(viewer: ViewerModel, layer: Layer) -> Any:
    return next((x for x in viewer.layers if x.unique_id == peek(layer, "source")), None)


def add_companion(viewer: ViewerModel, source: Layer, role: str, layer: AnyLayer) -> AnyLayer:
    """Add a layer on the grid of `source`, leaving the user's selection and tool as they are."""
    state(layer).update(role=role, source=source.unique_id)
    follower = weakref.ref(layer)

    def follow(event: Any) -> None:
        if (target := follower()) is not None:
            setattr(target, event.type, getattr(event.source, event.type))

    for name in GRID:
        getattr(source.events, name).connect(follow)
    active = viewer.layers.selection.active
    viewer.add_layer(layer)
    if active is not None:
        viewer.layers.selection.active = active
    return layer


def grid_of(layer: Layer) -> dict[str, Any]:
    return {name: getattr(layer, name) for name in GRID}


def add_boxes_layer(viewer: ViewerModel, image: Image) -> Shapes:
    width = max(max(image.data.shape) / 600, 1)
    boxes = Shapes(ndim=2, name="Boxes", edge_width=width, **BOX_STYLE, **grid_of(image))
    return add_companion(viewer, image, "boxes", boxes)


def full_resolution(layer: Layer) -> Any:
    """The layer's 2D data, which may still be lazy."""
    if layer.ndim != 2:
        raise InputError(f"'{layer.name}' is {layer.ndim}D. One 2D image is needed.")
    return layer.data[0] if layer.multiscale else layer.data


def as_mammogram(data: Any, geometry: tuple[Spacing | None, float], name: str) -> Mammogram:
    """Load a layer's data. It takes no layer, so that it can run off the GUI thread."""
    try:
        return Mammogram(np.asarray(data), *geometry)
    except InputError as error:
        raise InputError(f"'{name}': {error}") from None


def pixel_geometry(layer: Layer) -> tuple[Spacing | None, float]:
    """The spacing in mm, if the layer's units are lengths, and a pixel's height over its width."""
    origin, *steps = _to_world(layer, np.array([(0, 0), (1, 0), (0, 1)]))
    factors = _millimetres(layer)
    sides = np.linalg.norm((steps - origin) * (1 if factors is None else factors), axis=1)
    height, width = (float(f"{side:.12g}") for side in sides)  # undo the subtraction's rounding
    return (None, height / width) if factors is None else ((height, width), 1.0)


def to_pixels(points: Array, source: Layer, target: Layer) -> Array:
    """Carry points from one layer's data to another's, to where napari draws them."""
    world = _to_world(source, points)
    ours, theirs = _millimetres(source), _millimetres(target)
    if ours is not None and theirs is not None:
        world = world * ours / theirs
    return np.array([target.world_to_data(point) for point in world])


def same_grid(layer: Layer, other: Layer) -> bool:
    corners = np.array([(0, 0), (1000, 0), (0, 1000)])
    return bool(np.allclose(to_pixels(corners, layer, other), corners, atol=0.5))


def is_unplaced(layer: Layer) -> bool:
    """Whether the layer has no scale, shift or units of its own."""
    corners = np.array([(0, 0), (1, 0), (0, 1)])
    return _millimetres(layer) is None and np.allclose(_to_world(layer, corners), corners)


def recalibrate(viewer: ViewerModel, layer: Layer, millimetres: float) -> None:
    """Set the pixel size of a layer and of all that lie on its grid, so that they stay aligned."""
    origin = np.asarray(layer.translate) / layer.scale * millimetres
    for other in [x for x in viewer.layers if x.ndim == 2 and same_grid(x, layer)]:
        other.scale, other.translate, other.units = [millimetres] * 2, origin, ("mm", "mm")
    viewer.reset_view()


def _to_world(layer: Layer, points: Array) -> Array:
    return np.array([layer.data_to_world(point) for point in points], float)[:, -2:]


def _millimetres(layer: Layer) -> Array | None:
    """Millimetres in one world unit along each axis."""
    units = [1.0 * unit for unit in layer.units[-2:]]
    try:
        return np.array([unit.to("mm").magnitude for unit in units])
    except pint.DimensionalityError:
        return None
