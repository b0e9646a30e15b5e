"""Our layers: how they are found, and how they stay on their image's pixel grid."""

import functools
import weakref
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pint
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Shapes

from mammoshape.errors import InputError
from mammoshape.mammogram import Array, Mammogram, Spacing

AnyLayer = TypeVar("AnyLayer", bound=Layer)

Loader = Callable[[tuple[int, ...]], Mammogram]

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
    boxes = Shapes(ndim=image.ndim, name="Boxes", edge_width=width, **BOX_STYLE, **grid_of(image))
    return add_companion(viewer, image, "boxes", boxes)


def full_resolution(layer: Layer) -> Any:
    """The data of an image or a stack of slices, which may still be lazy."""
    if layer.ndim > 3:
        raise InputError(f"'{layer.name}' is {layer.ndim}D. A 2D image or a stack is needed.")
    return layer.data[0] if layer.multiscale else layer.data


def shape_of(layer: Layer) -> tuple[int, ...]:
    """Without a colour axis."""
    return tuple(full_resolution(layer).shape[: layer.ndim])


def file_metadata(image: Mammogram) -> dict[str, Any]:
    """What a new image layer remembers of its file."""
    return {
        _KEY: {
            "path": image.path,
            "spacing": (image.spacing, image.spacing_source),
            "window": image.window,
        }
    }


def file_of(layer: Layer) -> Path | None:
    path = peek(layer, "path") or layer.source.path
    return Path(path) if path else None


def spacing_source(layer: Layer) -> str:
    read, source = peek(layer, "spacing") or (None, "")
    now = pixel_geometry(layer)[0]
    return source if read and now and np.allclose(read, now) else "set in napari"


def loader(image: Image, geometry: tuple[Spacing | None, float] | None = None) -> Loader:
    """A function that loads a plane of the layer as it is now, and may run off the GUI thread."""
    data, name = full_resolution(image), image.name
    spacing, aspect = geometry or pixel_geometry(image)
    about = spacing_source(image), peek(image, "window"), file_of(image)

    @functools.cache
    def load(plane: tuple[int, ...]) -> Mammogram:
        try:
            return Mammogram(np.asarray(data[plane]), spacing, aspect, *about, *plane)
        except InputError as error:
            raise InputError(f"'{name}': {error}") from None

    return load


def on_plane(plane: tuple[int, ...], points: Array) -> Array:
    """(row, column) points in the coordinates of a layer that may be a stack."""
    return np.column_stack([np.tile(plane, (len(points), 1)), points])


def is_click(layer: Layer, event: Any) -> Generator[None, None, bool]:
    """For a mouse callback: wait for the release, and say whether it was a plain left click."""
    start, left = np.array(event.pos), event.button == 1
    yield
    while event.type == "mouse_move":
        yield
    return bool(left and layer.mode == "pan_zoom" and np.abs(event.pos - start).max() < 4)


def clicked_pixel(layer: Layer, event: Any) -> tuple[tuple[int, ...], tuple[float, float]]:
    """The plane, and (x, y) on it."""
    *plane, row, column = layer.world_to_data(event.position)
    return tuple(round(index) for index in plane), (float(column), float(row))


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
    return np.array([target.world_to_data(point)[-2:] for point in world])


def same_grid(layer: Layer, other: Layer) -> bool:
    corners = np.array([(0, 0), (1000, 0), (0, 1000)])
    return bool(np.allclose(to_pixels(corners, layer, other), corners, atol=0.5))


def is_unplaced(layer: Layer) -> bool:
    """Whether the layer has no scale, shift or units of its own."""
    corners = np.array([(0, 0), (1, 0), (0, 1)])
    return _millimetres(layer) is None and np.allclose(_to_world(layer, corners), corners)


def recalibrate(viewer: ViewerModel, layer: Layer, millimetres: float) -> None:
    """Set the pixel size of a layer and of all that lie on its grid, so that they stay aligned."""
    origin = np.divide(layer.translate, layer.scale)[-2:] * millimetres
    for other in [x for x in viewer.layers if same_grid(x, layer)]:
        other.scale = (*other.scale[:-2], millimetres, millimetres)
        other.translate = (*other.translate[:-2], *origin)
        other.units = (*other.units[:-2], "mm", "mm")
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


def select_on_click(layer: Labels, event: Any) -> Iterator[None]:
    """A mouse callback that selects the mass under a click."""
    clicked = yield from is_click(layer, event)
    if clicked and not layer.multiscale and (label := layer.get_value(event.position, world=True)):
        layer.selected_label = label


def is_mammogram(layer: Layer) -> bool:
    return isinstance(layer, Image) and role_of(layer) is None


def image_under(viewer: ViewerModel, labels: Labels) -> Image | None:
    """The image that the labels were made from, or else the topmost that they fit."""
    fitting = (x for x in reversed(viewer.layers) if is_mammogram(x) and _fits(labels, x))
    return source_of(viewer, labels) or next(fitting, None)


def geometry_of(labels: Labels, image: Image | None) -> tuple[Spacing | None, float]:
    """`pixel_geometry` for measuring these labels on this image."""
    if image is None:
        return pixel_geometry(labels)
    full_resolution(image)
    if not _fits(labels, image):
        raise InputError(
            f"'{labels.name}' does not lie on the pixels of '{image.name}'. "
            "Choose its own image, or none for outline features."
        )
    geometry = pixel_geometry(image)
    return geometry if geometry[0] or is_unplaced(labels) else pixel_geometry(labels)


def _fits(labels: Layer, image: Layer) -> bool:
    same_size = max(labels.ndim, image.ndim) <= 3 and shape_of(labels) == shape_of(image)
    return same_size and (is_unplaced(labels) or same_grid(labels, image))
