"""Laying a mask that has a geometry of its own on its image."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from mammoshape.doubts import Doubt
from mammoshape.errors import InputError
from mammoshape.io.outlines.grids import Grid
from mammoshape.mammogram import Array, Spacing
from mammoshape.mass import Mass, Shape

_TOLERANCE = 0.1  # pixels
_MAX_TILT = 1e-3
# No mammogram has pixels as large as this, in millimetres, so such a mask was resampled.
_MAX_SPACING = 0.45


@dataclass(frozen=True, eq=False)
class Aligned:
    """`voxels` as (slice, row, column), along the image's axes.

    `start` is where its first voxel lies from the image's first pixel, and `steps` how far apart
    its voxels are, both as (x, y, z) in millimetres.
    """

    voxels: Array
    start: Array
    steps: Array


@dataclass(frozen=True)
class Placement:
    """The (x, y) of a mask's first pixel on the image, and its pixels' size in the image's."""

    corner: tuple[float, float] = (0, 0)
    scale: tuple[float, float] = (1, 1)

    def moved(self, mass: Mass, shape: Shape) -> Mass:
        if self.scale != (1, 1):
            return _resampled(mass, shape)
        top, left = mass.box.y0 + round(self.corner[1]), mass.box.x0 + round(self.corner[0])
        mass = Mass.from_crop(mass.crop, (top, left), shape)
        if mass.box.clipped(shape) != mass.box:
            raise InputError("by its geometry, the mask lies off the image.")
        return mass


def aligned(voxels: Array, affine: Array, grid: Grid) -> Aligned | None:
    """Swap and reverse the axes of (i, j, k) voxels. None if they are oblique to the image's."""
    steps, start = grid.axes @ affine[:3, :3], grid.axes @ (affine[:3, 3] - grid.origin)
    lengths = np.linalg.norm(steps, axis=0)
    if not (np.isfinite(affine).all() and lengths.all()):
        raise InputError("its geometry is damaged.")
    order = np.abs(steps / lengths).argmax(axis=1)
    straight = np.zeros((3, 3))
    straight[range(3), order] = steps[range(3), order]
    if len(set(order)) < 3 or np.abs((steps - straight) / lengths).max() > _MAX_TILT:
        return None
    voxels, sides = voxels.transpose(order), steps[range(3), order]
    start = start + np.minimum(sides, 0) * (np.array(voxels.shape) - 1)
    return Aligned(np.flip(voxels, tuple(np.flatnonzero(sides < 0))).T, start, np.abs(sides))


def placement_of(
    mask: Aligned, grid: Grid, shape: Shape, is_crop: bool, offset: tuple[int, ...] = ()
) -> Placement | None:
    """None if the mask's pixels are not the image's, at any spacing that the image may have had.

    A mask of another size that starts in the image's corner is more likely that of another image,
    unless the file shows that it `is_crop`. `offset` is the (x, y) that it claims to start at.
    """
    size, whole = np.array(mask.voxels.shape[:0:-1]), np.array(shape[::-1])
    is_full, spacings = bool((size == whole).all()), list(grid.spacings)
    own: Spacing = mask.steps[1], mask.steps[0]
    is_confirmed = offset and np.allclose(mask.start[:2] / own[::-1], offset, atol=_TOLERANCE)
    if is_full or is_confirmed or (len(spacings) == 1 and max(own) < _MAX_SPACING):
        spacings.append(own)
    for spacing in spacings:
        corner, scale = mask.start[:2] / spacing[::-1], mask.steps[:2] / spacing[::-1]
        if (
            np.abs((scale - 1) * size).max() >= 0.5
        ):  # other pixels, so it must cover the whole image
            misfit = np.abs([corner + (1 - scale) / 2, size * scale - whole]).max()
            if not is_full and misfit <= (scale.max() + 1) / 2:
                return Placement(scale=(scale[0], scale[1]))
        elif np.abs(corner).max() < 0.5:  # it starts in the image's corner
            if is_full or is_crop:
                return Placement()
        # It starts elsewhere. But a picture has no origin, so the origin of a mask of its full size
        # may be that of the DICOM file that the picture was made from, and is then no shift.
        elif not is_full or grid.is_placed or spacing == (1, 1):
            overlap = np.minimum(corner + size, whole) - np.maximum(corner, 0)
            is_on_pixels = np.abs(corner - corner.round()).max() < _TOLERANCE
            if is_on_pixels and (overlap > np.minimum(size, whole) / 2).all():
                return Placement((corner[0], corner[1]))
    return None


def frame_at(height: float, grid: Grid) -> int | None:
    """The slice that lies this far from the first along their normal, if any does."""
    assert grid.positions is not None
    heights = (grid.positions - grid.origin) @ grid.axes[2]
    distances = np.abs(heights - height)
    nearest = int(distances.argmin())
    return nearest if distances[nearest] < np.diff(np.sort(heights)).min() / 2 else None


def _resampled(mass: Mass, shape: Shape) -> Mass:
    """A mask that covers the whole image with pixels of another size."""
    shrinks = mass.image_shape[0] > shape[0]
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    grey = cv2.resize(mass.to_mask() * np.uint8(255), shape[::-1], interpolation=method)
    doubt = Doubt("rescaled", "The mask's pixels are not the size of its image's. It was rescaled.")
    return replace(Mass.from_crop(grey > 127, (0, 0), shape), doubts=(doubt,))
