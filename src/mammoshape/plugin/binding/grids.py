"""Where a layer's pixels lie in napari's world. Its scale, offset and units are its grid."""

import functools
from typing import Any

import numpy as np
from napari.layers import Labels, Layer

from mammoshape.errors import InputError
from mammoshape.mammogram import Array, Spacing
from mammoshape.units import millimetres_in

# The spacing in mm, if it is known, and otherwise a pixel's height over its width.
type Geometry = tuple[Spacing | None, float]

GRID = ("scale", "translate", "rotate", "shear", "affine", "units")
_STEPS = np.array([(0, 0), (1, 0), (0, 1)])


def grid_of(layer: Layer) -> dict[str, Any]:
    """As plain values, which can be compared and saved."""
    grid = {name: np.asarray(getattr(layer, name)).tolist() for name in GRID[:4]}
    return grid | {"affine": layer.affine.affine_matrix.tolist(), "units": [*map(str, layer.units)]}


def set_grid(layer: Layer, grid: dict[str, Any]) -> None:
    """Setting a value redraws the layer, so those that are right are left alone."""
    now = grid_of(layer)
    for name, value in grid.items():
        if now[name] != value:
            setattr(layer, name, value)


def set_data(layer: Layer, data: Any) -> None:
    """Where the size stays, napari need not work out the extent of all its layers again."""
    before = full_resolution(layer)
    after = data[0] if layer.multiscale else data
    if (before.shape, before.dtype) != (after.shape, after.dtype):
        layer.data = data
        return
    with layer.events.data.blocker():
        layer.data = data


def geometry_of(layer: Layer) -> Geometry:
    """A scale counts as a spacing only if the layer's units are lengths."""
    origin, *steps = _to_world(layer, _STEPS)
    factors = millimetres_in(layer.units[-2:])
    sides = np.linalg.norm((steps - origin) * (1 if factors is None else factors), axis=1)
    height, width = (float(f"{side:.12g}") for side in sides)  # undo the subtraction's rounding
    return (None, height / width) if factors is None else ((height, width), 1.0)


def full_resolution(layer: Layer) -> Any:
    """The data of an image or a stack of slices, which may still be lazy."""
    if layer.ndim > 3:
        raise InputError(f"'{layer.name}' is {layer.ndim}D. A 2D image or a stack is needed.")
    return layer.data[0] if layer.multiscale else layer.data


def shape_of(layer: Layer) -> tuple[int, ...]:
    """Without a colour axis."""
    return tuple(full_resolution(layer).shape[: layer.ndim])


def carried(points: Array, source: Layer, target: Layer) -> Array:
    """Carry points from one layer's data to another's, to where napari draws them."""
    world = np.array([source.data_to_world(point) for point in points], float)
    world[:, -2:] *= _conversion(source.units, target.units)
    return np.array([target.world_to_data(point) for point in world])


def fits(layer: Layer, image: Layer) -> bool:
    """Whether the layer can lie on the image. Labels must have its pixels, or no placement."""
    if not isinstance(layer, Labels):
        return bool(layer.ndim == image.ndim)
    if max(layer.ndim, image.ndim) > 3 or shape_of(layer) != shape_of(image):
        return False
    if _is_unplaced(layer):
        return True
    return bool(np.allclose(carried(1000 * _STEPS, layer, image)[:, -2:], 1000 * _STEPS, atol=0.5))


def place_on(layer: Layer, image: Layer) -> None:
    """Give the image's grid to a layer that has none of its own."""
    if layer.ndim == image.ndim and _is_unplaced(layer):
        set_grid(layer, grid_of(image))


def _is_unplaced(layer: Layer) -> bool:
    return geometry_of(layer)[0] is None and np.allclose(_to_world(layer, _STEPS), _STEPS)


def placement(layer: Layer, units: Any) -> Array:
    """The 3 x 3 matrix from a (row, column, 1) of the layer to a world with these units."""
    return matrix_to(_to_world(layer, _STEPS) * _conversion(layer.units, units or layer.units))


def matrix_to(places: Array) -> Array:
    """The 3 x 3 matrix that takes (0, 0), (1, 0) and (0, 1) to these three places."""
    origin, *steps = places
    return np.vstack([np.column_stack([*(steps - origin), origin]), (0, 0, 1)])


def transformed(points: Array, matrix: Array) -> Array:
    return np.asarray(points @ matrix[:2, :2].T + matrix[:2, 2])


def units_clash(one: Any, other: Any) -> bool:
    """Whether one layer's units are lengths and the other's are not."""
    return _is_length(str(one[-1])) != _is_length(str(other[-1]))


@functools.cache
def _is_length(unit: str) -> bool:
    return millimetres_in([unit]) is not None


def _conversion(units: Any, wanted: Any) -> Array:
    """The factors for rows and columns. napari's `data_to_world` does not convert units."""
    if tuple(units[-2:]) != tuple(wanted[-2:]):
        ours, theirs = millimetres_in(units[-2:]), millimetres_in(wanted[-2:])
        if ours is not None and theirs is not None:
            return ours / theirs
    return np.ones(2)


def overlap(one: Layer, other: Layer) -> bool:
    (low, high), (other_low, other_high) = (x.extent.world[:, -2:] for x in (one, other))
    return bool((np.maximum(low, other_low) < np.minimum(high, other_high)).all())


def _to_world(layer: Layer, points: Array) -> Array:
    return np.array([layer.data_to_world(point) for point in points], float)[:, -2:]
