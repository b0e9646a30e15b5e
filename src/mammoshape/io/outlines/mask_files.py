"""Masks in image files. They are read as stored, with no palette, window or inversion."""

import io
import math
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from mammoshape.errors import InputError
from mammoshape.io.frames import upright
from mammoshape.io.images import is_dicom, is_tiff
from mammoshape.io.limits import check_size
from mammoshape.io.outlines.label_images import outlines_in
from mammoshape.io.outlines.reader_types import Outline, Target
from mammoshape.io.outlines.recognising import KNOWN_FORMATS
from mammoshape.io.png_jpeg import PILLOW_FORMATS
from mammoshape.mammogram import Array
from mammoshape.mask_values import border_value, labels_in, window_of

# In a mask nearly every pixel is like its neighbour; in an image of tissue, few are.
_MIN_EVEN_SHARE = 0.8
_FLAT_RANGE = 0.015


@dataclass(frozen=True)
class _Stack:
    """`plane` decodes one slice, with any colour along the last axis."""

    depth: int
    plane: Callable[[int], Array]


def read(path: Path, target: Target) -> list[Outline]:
    with ExitStack() as files:
        stack = _opened(path, files, target)
        target.check_depth(stack.depth)
        return outlines_in(
            (number if stack.depth > 1 else None, stack.plane(number))
            for number in range(stack.depth)
        )


def mask_size(path: Path) -> int:
    """The pixels in a slice if the file is plainly a mask, and else 0.

    It is judged by the first slice that is not blank, from the middle outwards.
    """
    with suppress(Exception), ExitStack() as files:
        stack = _opened(path, files, Target(None))
        for number in sorted(range(stack.depth), key=lambda n: abs(n - stack.depth // 2)):
            plane = stack.plane(number)
            if (plane != plane[0, 0]).any():
                return math.prod(plane.shape[:2]) if _is_mask(plane) else 0
    return 0


def _is_mask(plane: Array) -> bool:
    step = max(plane.shape) // 256 + 1
    sample = plane[::step].reshape(*plane[::step].shape[:2], -1)
    changes = (sample[:, 1:] != sample[:, :-1]).any(axis=2)
    if changes.mean() > 2 * (1 - _MIN_EVEN_SHARE):  # a quick no for most images
        return False
    labels, _ = labels_in(plane)
    if np.count_nonzero(labels) > 0.9 * labels.size:
        return False
    if labels.dtype == bool and plane.dtype != bool:  # soft edges, so it must be flat inside
        values = plane[labels].reshape(np.count_nonzero(labels), -1).astype(float)
        offsets = np.abs(values - np.median(values, axis=0)).max(axis=1)
        return bool(np.mean(offsets <= _FLAT_RANGE * values.max()) > 0.6)
    crop = labels[window_of(labels != 0)]
    return len(crop) < 10 or bool(np.mean(crop[1:] == crop[:-1]) > _MIN_EVEN_SHARE)


def _opened(path: Path, files: ExitStack, target: Target) -> _Stack:
    with path.open("rb") as file:
        head = file.read(132)
    if not head.strip():
        raise InputError("it is empty, so it holds no outline of a mass.")
    if is_tiff(path):
        return _tiff(path, files, target)
    # From a file, Pillow would set aside as much memory as a damaged chunk claims.
    source = io.BytesIO(path.read_bytes()) if head.startswith(b"\x89PNG") else path
    try:
        picture = files.enter_context(Image.open(source, formats=PILLOW_FORMATS))
    except UnidentifiedImageError:
        if is_dicom(path):
            return _dicom(path)
        raise InputError(
            f"it is not laid out as a mask or an outline file. {KNOWN_FORMATS}"
        ) from None
    depth = getattr(picture, "n_frames", 1) if picture.format == "PNG" else 1
    check_size(picture.size, depth)
    return _Stack(depth, lambda number: _picture_plane(picture, number, path, head))


def _picture_plane(picture: Image.Image, number: int, path: Path, head: bytes) -> Array:
    picture.seek(number)
    bits, is_grey = 8, False
    if picture.format == "PNG":
        bits, is_grey = head[24], head[25] == 0  # the bit depth and the colour type
    if bits == 16 and not is_grey:  # Pillow keeps only the upper eight
        import imagecodecs

        pixels = imagecodecs.png_decode(path.read_bytes())
    else:
        pixels = np.asarray(picture.convert("RGB") if picture.mode == "CMYK" else picture)
    if is_grey and bits in (2, 4):  # Pillow stretches these to 255
        pixels = pixels // (255 // (2**bits - 1))
    if picture.mode == "P":
        pixels = _indexed(pixels, np.reshape(picture.getpalette() or [], (-1, 3)))
    return upright(pixels, picture.getexif().get(ExifTags.Base.Orientation, 1))


def _indexed(pixels: Array, palette: Array) -> Array:
    """The indices are the labels, unless an optimiser has moved a black ground away from 0."""
    ground = int(border_value(pixels))
    if 0 < ground < len(palette) and not palette[ground].any() and palette[0].any():
        return np.asarray(palette.astype(np.uint8)[pixels])
    return pixels


def _tiff(path: Path, files: ExitStack, target: Target) -> _Stack:
    import tifffile

    tiff = files.enter_context(tifffile.TiffFile(path))
    first: Any = tiff.series[0].keyframe
    size, samples = (first.imagelength, first.imagewidth), first.samplesperpixel
    orientation = first.tags.valueof("Orientation", 1)
    # Pages written one by one are each a series. Thumbnails are of another size.
    series = [one for one in tiff.series if one.keyframe.shape == first.shape]
    depths = [one.size // (size[0] * size[1] * samples) for one in series]
    check_size(size, sum(depths) * samples)
    pages: list[Any] = [page for one in series for page in one.pages]
    is_planar = samples > 1 and first.axes.startswith("S")
    if is_planar and len(pages) == 1 and target.frames == samples:
        slices = first.asarray()  # tifffile stores three or four slices as colours
        return _Stack(samples, lambda number: upright(slices[number], orientation))
    if len(pages) != sum(depths):  # one page stands for all, as in ImageJ's large stacks
        whole = series[0].asarray().reshape(-1, *size)
        return _Stack(len(whole), lambda number: upright(whole[number], orientation))

    def plane(number: int) -> Array:
        pixels = pages[number].asarray()
        pixels = np.moveaxis(pixels, 0, -1) if is_planar else pixels
        return upright(
            pixels.reshape(*size, samples) if samples > 1 else pixels.reshape(size), orientation
        )

    return _Stack(len(pages), plane)


def _dicom(path: Path) -> _Stack:
    from mammoshape.io.dicom import read_dataset, read_header, stored_values
    from mammoshape.io.dicom_kinds import name_unless_image

    if name := name_unless_image(str(read_header(path).get("SOPClassUID") or "")):
        raise InputError(
            f"it is a DICOM {name}, which holds no mask. "
            "Export its outlines as DICOM SEG, NRRD or NIfTI."
        )
    dataset, frames = read_dataset(path)
    return _Stack(frames, lambda number: stored_values(dataset, number, frames))
