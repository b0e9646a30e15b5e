"""Image files: one reader for the API, the command line and napari."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from mammoshape.errors import InputError, reading
from mammoshape.io.limits import check_size
from mammoshape.mammogram import Array, Mammogram, Spacing, as_spacing

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


@dataclass(frozen=True)
class ImageFile:
    """A file's frames, each decoded when it is asked for. Only a stack has more than one."""

    path: Path
    frames: int
    decode: Callable[[int], Mammogram]

    def frame(self, number: int | None = None) -> Mammogram:
        with reading(self.path):
            if not (self.frames == 1 if number is None else 0 <= number < self.frames):
                raise InputError(
                    f"it has {self.frames} frames, and one is needed: give a frame from 0 to "
                    f"{self.frames - 1}."
                )
            image = self.decode(number or 0)
        frame = number if self.frames > 1 else None
        return replace(image, path=self.path, frame=frame, name=self.path.name)

    def mammogram(
        self, frame: int | None = None, spacing: float | Spacing | None = None
    ) -> Mammogram:
        image = self.frame(frame)
        if image.pixels.min() == image.pixels.max():
            raise InputError(f"Cannot read {self.path}: it is blank, of one constant grey.")
        if spacing is None:
            return image
        return replace(image, spacing=as_spacing(spacing), spacing_source="given")


def read_image(
    path: str | PathLike[str], *, frame: int | None = None, spacing: float | Spacing | None = None
) -> Mammogram:
    """Read a PNG, TIFF, PGM, JPEG or DICOM file, whatever its extension.

    A stack, such as tomosynthesis, needs a `frame`, from 0. `spacing`, in mm, overrides the file's.
    Only DICOM gives one: the resolution tags of other formats are rarely true.
    """
    return open_image(Path(path)).mammogram(frame, spacing)


def open_image(path: Path, palette_as_index: bool = False) -> ImageFile:
    with reading(path):
        if is_dicom(path):
            from mammoshape.io.dicom import open_dicom  # pydicom is slow to import

            return ImageFile(path, *open_dicom(path))
        if _head(path).startswith(_TIFF_SIGNATURES):
            stack = _read_tiff(path, palette_as_index)
        else:
            stack = _read_picture(path, palette_as_index)[None]
        return ImageFile(path, len(stack), lambda number: Mammogram(stack[number]))


def is_dicom(path: Path) -> bool:
    return _head(path)[128:] == b"DICM" or path.suffix.lower() in (".dcm", ".dicom")


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(132)


def _read_picture(path: Path, palette_as_index: bool) -> Array:
    try:
        picture = Image.open(path, formats=("PNG", "PPM", "JPEG", "BMP"))
    except UnidentifiedImageError:
        raise InputError("it is not a PNG, TIFF, PGM, JPEG or DICOM image.") from None
    with picture:
        check_size(picture.size)
        ImageOps.exif_transpose(picture, in_place=True)  # as viewers show it, where boxes are drawn
        as_colour = picture.mode == "CMYK" or (picture.mode == "P" and not palette_as_index)
        return np.array(picture.convert("RGBA") if as_colour else picture)


def _read_tiff(path: Path, palette_as_index: bool) -> Array:
    """The frames along the first axis, and any colour along the last."""
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        series, page = tiff.series[0], tiff.series[0].keyframe
        plane = page.imagelength, page.imagewidth
        check_size(plane, series.size // (plane[0] * plane[1]))
        pixels: Array = series.asarray()
        if "S" in series.axes:
            pixels = np.moveaxis(pixels, series.axes.index("S"), -1)
        pixels = pixels.reshape(-1, *plane, page.samplesperpixel)
        if page.colormap is not None and not palette_as_index:
            return np.asarray(page.colormap.T[pixels[..., 0]])
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and pixels.dtype.kind == "u":
            return np.asarray((1 << page.bitspersample) - 1 - pixels)
        return pixels
