"""Our layers: how they are found, and how they stay on their image's pixel grid."""

import functools
import uuid
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pint
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Shapes

from mammoshape.errors import InputError
from mammoshape.mammogram import Array, Mammogram, Spacing
from mammoshape.mass import Box

AnyLayer = TypeVar("AnyLayer", bound=Layer)

# The spacing in mm, if it is known, and otherwise a pixel's height over its width.
Geometry = tuple[Spacing | None, float]
Loader = Callable[[tuple[int, ...]], Mammogram]

KEY = "mammoshape"
GRID = ("scale", "translate", "rotate", "shear", "affine", "units")
BOX_STYLE = {"face_color": "transparent", "edge_color": "#F0E442", "opacity": 0.9}


def state(layer: Layer) -> dict[str, Any]:
    """What we remember about a layer. It lives in the metadata, so renaming does no harm."""
    remembered: dict[str, Any] = layer.metadata.setdefault(KEY, {})
    return remembered


def peek(layer: Layer, name: str) -> Any:
    """Read our state without marking the layer as ours."""
    return layer.metadata.get(KEY, {}).get(name)


def role_of(layer: Layer) -> str | None:
    role: str | None = peek(layer, "role")
    return role


def companion(viewer: ViewerModel, source: Layer, role: str) -> Any:
    """The layer that we made for `source` in this role, or None."""
    wanted = role, peek(source, "id")
    return next((x for x in viewer.layers if (role_of(x), peek(x, "source")) == wanted), None)


def source_of(viewer: ViewerModel, layer: Layer) -> Any:
    source = peek(layer, "source")
    return source and next((x for x in viewer.layers if peek(x, "id") == source), None)


def image_of(viewer: ViewerModel, layer: Layer) -> Any:
    """The layer from which this one derives in the end, or itself."""
    return image_of(viewer, source) if (source := source_of(viewer, layer)) else layer


def made_for(source: Layer, role: str, layer: AnyLayer) -> AnyLayer:
    """Tie a layer to its source, whose grid it then follows."""
    state(layer).update(role=role, source=state(source).setdefault("id", uuid.uuid4().hex))
    return layer


def add_companion(viewer: ViewerModel, layer: AnyLayer) -> AnyLayer:
    """Add a layer, leaving the user's selection and tool as they are."""
    active = viewer.layers.selection.active
    viewer.add_layer(layer)
    if active is not None:
        viewer.layers.selection.active = active
    return layer


def grid_of(layer: Layer) -> dict[str, Any]:
    return {name: getattr(layer, name) for name in GRID}


def new_boxes(image: Image) -> Shapes:
    width = max(max(shape_of(image)) / 600, 1)
    boxes = Shapes(ndim=image.ndim, name="Boxes", edge_width=width, **BOX_STYLE, **grid_of(image))
    return made_for(image, "boxes", boxes)


def new_masses(image: Image, highest: int = 0) -> Labels:
    """Bytes are much quicker to draw than wider numbers."""
    blank = np.zeros(shape_of(image), np.min_scalar_type(highest))
    return made_for(image, "masses", Labels(blank, name="Masses", opacity=0.35, **grid_of(image)))


def masses_of(viewer: ViewerModel, image: Image) -> Labels:
    return companion(viewer, image, "masses") or add_companion(viewer, new_masses(image))


def boxes_of(viewer: ViewerModel, image: Image) -> Shapes:
    return companion(viewer, image, "boxes") or add_companion(viewer, new_boxes(image))


def show_alone(viewer: ViewerModel, image: Image) -> None:
    """Hide the other mammograms and our layers on them, which would lie over this one."""
    for layer in viewer.layers:
        under = image_of(viewer, layer)
        # Setting it redraws the layer, even to the same value.
        if is_mammogram(under) and role_of(layer) != "labels" and layer.visible != (under is image):
            layer.visible = under is image


def zoom_to(viewer: ViewerModel, image: Image, box: Box | None) -> None:
    """Show a box with twice its size around it."""
    if box:
        first, last = (
            np.array(image.data_to_world(p)) for p in ((box.y0, box.x0), (box.y1, box.x1))
        )
        viewer.scene.camera.center = (first + last) / 2
        viewer.scene.camera.zoom = float(
            np.min(viewer.canvas.size / (4 * np.abs(last - first) + 1e-9))
        )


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
        KEY: {
            "path": image.path,
            "spacing": (image.spacing, image.spacing_source),
            "window": image.window,
        }
    }


def file_of(layer: Layer) -> Path | None:
    path = peek(layer, "path") or layer.source.path
    return Path(path) if path and Path(path).suffix != ".mammoshape" else None


def spacing_source(layer: Layer) -> str:
    read, source = peek(layer, "spacing") or (None, "")
    now = pixel_geometry(layer)[0]
    return source if read and now and np.allclose(read, now) else "set in napari"


def loader(image: Image, geometry: Geometry | None = None) -> Loader:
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


def pixel_geometry(layer: Layer) -> Geometry:
    """The spacing in mm, if the layer's units are lengths, and a pixel's height over its width."""
    origin, *steps = _to_world(layer, np.array([(0, 0), (1, 0), (0, 1)]))
    factors = _millimetres(layer)
    sides = np.linalg.norm((steps - origin) * (1 if factors is None else factors), axis=1)
    height, width = (float(f"{side:.12g}") for side in sides)  # undo the subtraction's rounding
    return (None, height / width) if factors is None else ((height, width), 1.0)


def carried(points: Array, source: Layer, target: Layer) -> Array:
    """Carry points from one layer's data to another's, to where napari draws them."""
    world = np.array([source.data_to_world(point) for point in points], float)
    ours, theirs = _millimetres(source), _millimetres(target)
    if ours is not None and theirs is not None:
        world[:, -2:] *= ours / theirs
    return np.array([target.world_to_data(point) for point in world])


def same_grid(layer: Layer, other: Layer) -> bool:
    corners = np.array([(0, 0), (1000, 0), (0, 1000)])
    return bool(np.allclose(carried(corners, layer, other)[:, -2:], corners, atol=0.5))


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


def select_by_click(layer: Labels) -> None:
    if _select_on_click not in layer.mouse_drag_callbacks:
        layer.mouse_drag_callbacks.append(_select_on_click)


def _select_on_click(layer: Labels, event: Any) -> Iterator[None]:
    """A mouse callback that selects the mass under a click."""
    clicked = yield from is_click(layer, event)
    if clicked and not layer.multiscale and (label := layer.get_value(event.position, world=True)):
        layer.selected_label = label


def is_mammogram(layer: Layer) -> bool:
    return isinstance(layer, Image) and role_of(layer) is None


def image_under(viewer: ViewerModel, labels: Layer) -> Image | None:
    """The image that a layer was made for, or else the topmost that it fits."""
    fitting = (x for x in reversed(viewer.layers) if is_mammogram(x) and _fits(labels, x))
    return source_of(viewer, labels) or next(fitting, None)


def geometry_of(labels: Labels, image: Image | None) -> Geometry:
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
    if isinstance(labels, Shapes):
        return bool(labels.ndim == image.ndim)
    same_size = max(labels.ndim, image.ndim) <= 3 and shape_of(labels) == shape_of(image)
    return same_size and (is_unplaced(labels) or same_grid(labels, image))


def remove(viewer: ViewerModel, unwanted: list[Any]) -> None:
    """napari collects garbage after each removal, unless they come as a batch."""
    if present := [layer for layer in reversed(viewer.layers) if layer in unwanted]:
        with viewer.layers.batched_update():
            for layer in present:
                viewer.layers.remove(layer)
