"""Image and mask files."""

from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from mammoshape.errors import InputError, reading
from mammoshape.io.limits import check_size
from mammoshape.mammogram import Array, Mammogram
from mammoshape.mass import Mass

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def read_image(path: str | PathLike[str]) -> Mammogram:
    """Read a PNG, TIFF, PGM, JPEG or DICOM file, whatever its extension.

    Only DICOM gives a spacing: the resolution tags of other formats are rarely true.
    """
    path = Path(path)
    with reading(path):
        return _read(path, palette_as_index=False)


def read_mask(path: str | PathLike[str]) -> Mass:
    """Read an image-sized mask file in which the mass is not 0."""
    path = Path(path)
    with reading(path):
        return Mass.from_mask(_read(path, palette_as_index=True).pixels)


def _read(path: Path, palette_as_index: bool) -> Mammogram:
    with path.open("rb") as file:
        head = file.read(132)
    if head[128:] == b"DICM" or path.suffix.lower() in (".dcm", ".dicom"):
        from mammoshape.io.dicom import read_dicom  # pydicom is slow to import

        return read_dicom(path)
    if head.startswith(_TIFF_SIGNATURES):
        return Mammogram(_read_tiff(path, palette_as_index))
    try:
        picture = Image.open(path, formats=("PNG", "PPM", "JPEG", "BMP"))
    except UnidentifiedImageError:
        raise InputError("it is not a PNG, TIFF, PGM, JPEG or DICOM image.") from None
    with picture:
        check_size(picture.size)
        ImageOps.exif_transpose(picture, in_place=True)  # as viewers show it, where boxes are drawn
        if picture.mode == "CMYK" or (picture.mode == "P" and not palette_as_index):
            return Mammogram(np.array(picture.convert("RGBA")))
        return Mammogram(np.array(picture))


def _read_tiff(path: Path, palette_as_index: bool) -> Array:
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        series = tiff.series[0]
        check_size(series.shape)
        pixels: Array = series.asarray()
        page = series.keyframe
        if series.axes.startswith("S"):
            return np.moveaxis(pixels, 0, -1)
        if page.colormap is not None and not palette_as_index:
            return np.asarray(page.colormap.T[pixels])
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and pixels.dtype.kind == "u":
            return np.asarray((1 << page.bitspersample) - 1 - pixels)
        return pixels
