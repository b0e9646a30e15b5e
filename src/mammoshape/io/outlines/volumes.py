"""Label volumes, as 3D Slicer and ITK-SNAP save them, placed on their image."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from mammoshape.errors import InputError
from mammoshape.io.limits import check_size
from mammoshape.io.outlines.drawings import MaskPixels
from mammoshape.io.outlines.grids import Grid, grid_of
from mammoshape.io.outlines.label_images import masses_in, outlines_in
from mammoshape.io.outlines.placing import Aligned, Placement, aligned, frame_at, placement_of
from mammoshape.io.outlines.reader_types import Outline, Target
from mammoshape.mammogram import Array
from mammoshape.mass import Shape, size_in_words
from mammoshape.origins import TRACED, Origin

MAX_LAYERS = 1000
ORIGIN_TAG = "Mammoshape.Origin"  # among the tags of a Slicer segment


@dataclass(frozen=True, eq=False)
class Volume:
    """`layers` is (layer, i, j, k), and `affine` leads from (i, j, k, 1) to the patient (LPS).

    `names` has the segments by (layer, value), in the file's order. `reference` is the size of the
    image that it was drawn on, and `offset` the (i, j) on that at which it starts.
    """

    layers: Array
    affine: Array
    names: Mapping[tuple[int, int], str] = field(default_factory=dict)
    reference: Shape | None = None
    offset: tuple[int, ...] = ()
    origins: Mapping[tuple[int, int], Origin] = field(default_factory=dict)


def check_volume_size(sizes: list[int], layers: int, item_size: int) -> None:
    """Before it is unpacked. The limit on a stack counts bytes here, because it is held whole."""
    if min(*sizes, layers) < 1 or layers > MAX_LAYERS:
        raise InputError(f"it needs voxels, in at most {MAX_LAYERS} layers.")
    depth, *plane = sorted(sizes)
    check_size(tuple(plane), depth * layers * item_size)


def outlines_of(volume: Volume, target: Target) -> list[Outline]:
    # A volume as large as its reference is judged by its own size, and may have been resampled.
    cropped_from = volume.reference if volume.reference != volume.layers.shape[1:] else None
    if target.shape and cropped_from and not set(target.shape) <= set(cropped_from):
        raise InputError(f"it was drawn on another image, of {size_in_words(cropped_from)} voxels.")
    grid, outlines = grid_of(target), []
    order = {key: number for number, key in enumerate(volume.names)}
    for layer, voxels in enumerate(volume.layers):
        if not voxels.any():
            continue
        slices, placement, frames = _laid(voxels, volume, grid, target)
        planes = [(frame, slices[index]) for index, frame in frames.items()]
        for outline in _named(planes, layer, volume):
            if target.shape and placement:
                assert isinstance(outline.drawing, MaskPixels)
                mass = placement.moved(outline.drawing.mass, target.shape)
                outline = replace(outline, drawing=MaskPixels(mass))
            key = layer, outline.value or 0
            outline = replace(outline, origin=volume.origins.get(key, TRACED))
            outlines.append((order.get(key, len(order)), outline))
    if not outlines:
        raise InputError("The mask is empty on this image.")
    return [outline for _, outline in sorted(outlines, key=lambda pair: pair[0])]


def _named(planes: list[tuple[int | None, Array]], layer: int, volume: Volume) -> list[Outline]:
    planes = [(frame, plane) for frame, plane in planes if plane.any()]
    if not planes:
        return []
    if not volume.names:
        found = outlines_in(planes)
        if len(volume.layers) == 1:
            return found
        return [replace(item, name=f"layer {layer + 1} label {item.name}") for item in found]
    alias = "1" if len(volume.names) == 1 else ""
    return [
        Outline(
            volume.names.get((layer, value), str(value)),
            MaskPixels(mass),
            None,
            frame,
            value,
            alias,
        )
        for frame, plane in planes
        for value, mass in masses_in(plane).items()
    ]


def _laid(
    voxels: Array, volume: Volume, grid: Grid, target: Target
) -> tuple[Array, Placement | None, dict[int, int | None]]:
    """The voxels as (slice, row, column), their place in the plane, and each slice's frame."""
    is_bare = _is_default(volume.affine) and np.allclose(np.abs(np.diag(volume.affine)), 1)
    if is_bare and voxels.shape[1::-1] == target.shape and not volume.reference:
        return voxels.T, None, _in_order(voxels.shape[2], target)
    mask = aligned(voxels, volume.affine, grid)
    if mask and target.shape is None and np.allclose(mask.start, 0, atol=1e-3) and _lies_flat(mask):
        return mask.voxels, None, _in_order(len(mask.voxels), target)
    if mask and target.shape:
        is_crop = set(target.shape) <= set(volume.reference or ())
        placement = placement_of(mask, grid, target.shape, is_crop, volume.offset)
        if placement and (grid.is_placed or _lies_flat(mask)):
            return mask.voxels, placement, _frames(mask, grid, target)
    # The geometry is not this image's. Stored order will do if either of the two has none.
    slices = voxels.T
    if 1 in voxels.shape:
        slices = np.moveaxis(slices, slices.shape.index(1), 0)
    if target.shape is None:
        return slices, None, _in_order(len(slices), target)
    if slices.shape[1:] != target.shape:
        raise InputError(
            f"The mask is {size_in_words(slices.shape[1:])} pixels but its image is "
            f"{size_in_words(target.shape)}, and its origin and spacing do not place it there."
        )
    # A picture that was made from a DICOM file has lost the geometry that its mask still has.
    is_on_a_copy = target.header is None and not (mask and _is_turned(mask, volume.affine))
    if not (is_on_a_copy or _is_default(volume.affine)):
        raise InputError("by its origin and axes, it does not lie on this image.")
    return slices, None, _in_order(len(slices), target)


def _lies_flat(mask: Aligned) -> bool:
    """Whether its slices are parallel to the image, judged by its thinnest axis."""
    return bool(len(mask.voxels) <= min(mask.voxels.shape[1:]))


def _is_turned(mask: Aligned, affine: Array) -> bool:
    """Whether stored order and geometry would give two different pictures of the same plane."""
    return _lies_flat(mask) and not (np.diag(affine)[:2] > 0).all()


def _is_default(affine: Array) -> bool:
    """What a program writes for a bare array: ITK in LPS, nibabel in RAS."""
    signs = np.sign(np.round(affine[:3], 6))
    return any(np.array_equal(signs, np.diag([side, side, 1, 0])[:3]) for side in (1, -1))


def _in_order(depth: int, target: Target) -> dict[int, int | None]:
    """The image's frame for each slice of a volume whose slices are the image's, one for one."""
    target.check_depth(depth)
    return {0: None} if depth == 1 else {index: index for index in range(depth)}


def _frames(mask: Aligned, grid: Grid, target: Target) -> dict[int, int | None]:
    """The image's frame for each slice of the volume, by their heights along the normal."""
    depth, step = len(mask.voxels), mask.steps[2]
    heights = mask.start[2] + step * np.arange(depth)
    if target.frames < 2:
        if not grid.is_placed:
            return _in_order(depth, target)
        # The image may be one file of a series, which the volume spans.
        nearest = int(np.abs(heights).argmin())
        return {nearest: None} if abs(heights[nearest]) < step / 2 else {}
    if grid.positions is None:
        if abs(heights[0]) < 1e-3 and mask.voxels.shape[1:] == target.shape:
            return _in_order(depth, target)
        frames = [round(height / step) for height in heights.tolist()]
        found = [frame if 0 <= frame < target.frames else None for frame in frames]
    else:
        found = [frame_at(height, grid) for height in heights]
        if depth == target.frames:
            # A volume's slices are evenly spaced where the image's may not be, so the ends decide.
            if (found[0], found[-1]) == (0, depth - 1):
                found = list(range(depth))
            elif (found[0], found[-1]) == (depth - 1, 0):
                found = list(reversed(range(depth)))
            elif abs(heights[0]) < 1e-3 and None in found:
                found = list(range(depth))  # its writer knew nothing of the slices' positions
    filled = [index for index in range(depth) if mask.voxels[index].any()]
    frames_of = {index: found[index] for index in filled}
    if None in frames_of.values() or len(set(frames_of.values())) < len(filled):
        raise InputError("its slices do not lie on those of the image.")
    return frames_of
