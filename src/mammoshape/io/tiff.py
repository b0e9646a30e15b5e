"""TIFF files. Every page is a frame, however the writer grouped them."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from mammoshape.errors import InputError
from mammoshape.io.frames import ImageFile, upright
from mammoshape.io.limits import MAX_PAGES, check_size
from mammoshape.mammogram import Array, Mammogram
from mammoshape.mass import Shape

# A thumbnail or a level of a pyramid, marked or not, has at most about half the image's sides.
_PREVIEW_AREA = 0.3


def open_tiff(path: Path) -> ImageFile:
    with tifffile.TiffFile(path) as tiff:
        pages = _full_pages(tiff)
        # ImageJ writes a large stack as one page that the other slices follow.
        is_contiguous = len(tiff.pages) == 1 and tiff.series[0].size > pages[0].size
        depths = [page.imagedepth for page in pages]
        if is_contiguous:
            depths = [tiff.series[0].size // pages[0].size]
        _check_pages(sum(depths))
        for page in pages:
            check_size((page.imagelength, page.imagewidth), sum(depths))
        axes = set(tiff.series[0].axes) - set("YXS")
        places = [
            (p.index, z) for p, depth in zip(pages, depths, strict=True) for z in range(depth)
        ]

    def decode(number: int) -> Mammogram:
        index, z = places[number]
        with tifffile.TiffFile(path) as tiff:
            page = tiff.pages[index].aspage()
            if is_contiguous:
                tiff.filehandle.seek(page.dataoffsets[0] + z * page.nbytes)
                stored = tiff.filehandle.read_array(tiff.byteorder + page.dtype.char, page.size)
            else:
                stored = page.asarray()
            # Samples lie on the first or the last of tifffile's five axes.
            plane = stored.reshape(page.shaped)[:, 0 if is_contiguous else z]
            samples = np.moveaxis(plane, 0, -1).reshape(*plane.shape[1:3], -1)
            return Mammogram(upright(_shown(samples, page), orientation_of(page)))

    has_channels = any(p.samplesperpixel > 2 or p.photometric == PHOTOMETRIC.PALETTE for p in pages)
    is_of_one_size = len(set(map(_shape, pages))) == 1
    has_other_axes = len(axes) > 1
    return ImageFile(path, len(places), decode, has_channels, is_of_one_size, has_other_axes)


def orientation_of(page: Any) -> int:
    return int(page.tags.valueof("Orientation", 1))


def _check_pages(count: int) -> None:
    if count > MAX_PAGES:
        raise InputError(f"it has {count:,} pages; the limit is {MAX_PAGES:,}.")


def _full_pages(tiff: tifffile.TiffFile) -> list[Any]:
    _check_pages(len(tiff.pages))
    pages = [page.aspage() for page in tiff.pages]
    if not pages:
        raise InputError("it holds no image, or is cut short.")
    pages = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages
    largest = max(page.imagelength * page.imagewidth for page in pages)
    return [page for page in pages if page.imagelength * page.imagewidth >= _PREVIEW_AREA * largest]


def _shape(page: Any) -> Shape:
    stored = np.empty((page.imagelength, page.imagewidth, 0))
    return upright(stored, orientation_of(page)).shape[:2]


def _shown(samples: Array, page: Any) -> Array:
    if page.colormap is not None:
        return np.asarray(page.colormap.T[samples[..., 0]])
    white = (1 << page.bitspersample) - 1
    if page.photometric == PHOTOMETRIC.SEPARATED:  # CMYK
        paper = (white - samples).astype(np.float32)
        return np.asarray(paper[..., :3] * paper[..., 3:4] / white)
    if page.photometric != PHOTOMETRIC.MINISWHITE or samples.dtype.kind == "b":
        return samples
    if samples.dtype.kind == "f":
        finite = samples[np.isfinite(samples)]
        return np.asarray(finite.min() + finite.max() - samples)
    return np.asarray(white - samples if samples.dtype.kind == "u" else ~samples)
