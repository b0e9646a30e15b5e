"""PNG, PGM, PPM, JPEG and BMP."""

from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.ImageFile import ImageFile as Picture

from mammoshape.errors import InputError
from mammoshape.io.frames import ImageFile, upright
from mammoshape.io.limits import check_size
from mammoshape.mammogram import Array, Mammogram

PILLOW_FORMATS = ("PNG", "PPM", "JPEG", "BMP")
_GREY_MODES = ("1", "L", "LA", "I", "I;16", "I;16B", "F")


def open_picture(path: Path) -> ImageFile:
    def decode(_: int) -> Mammogram:
        with _opened(path) as picture:
            pixels = _pixels(picture, path)
            orientation = picture.getexif().get(ExifTags.Base.Orientation)
        return Mammogram(upright(pixels, orientation))

    with _opened(path) as picture:
        check_size(picture.size)
        return ImageFile(path, 1, decode, has_channels=picture.mode not in _GREY_MODES)


def _opened(path: Path) -> Picture:
    try:
        return Image.open(path, formats=PILLOW_FORMATS)
    except UnidentifiedImageError:
        raise InputError("it is not a PNG, TIFF, PGM, JPEG or DICOM image.") from None


def _pixels(picture: Picture, path: Path) -> Array:
    # Pillow would keep only 8 bits of each channel.
    is_deep = picture.format == "PPM" or ";16B" in str(picture.tile[0].args)
    if is_deep and picture.mode in ("RGB", "RGBA"):
        picture.load()  # it names what is wrong with a damaged file
        return np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED))
    as_colour = picture.mode in ("CMYK", "P")
    return np.array(picture.convert("RGBA") if as_colour else picture)
