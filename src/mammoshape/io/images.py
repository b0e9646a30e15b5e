"""Image files: one reader for the API, the command line and napari. A format is one module."""

import re
from os import PathLike
from pathlib import Path

from mammoshape.checks import as_path, as_whole_number
from mammoshape.errors import reading
from mammoshape.io.frames import ImageFile
from mammoshape.mammogram import Array, Mammogram, Spacing

__all__ = [
    "AnyImage",
    "ImageFile",
    "as_image",
    "has_image_signature",
    "is_dicom",
    "is_image_file",
    "is_tiff",
    "open_image",
    "read_image",
]

type AnyImage = Mammogram | Array | str | PathLike[str]

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_OTHER_SIGNATURES = (*_TIFF_SIGNATURES, b"\x89PNG", b"\xff\xd8\xff", b"BM", b"P5")
# Without a preamble, DICOM starts with an early tag of group 2 or 8, in either byte order,
# and then a value representation or a short length.
_FIRST_ELEMENT = re.compile(rb"([\x02\x08]\0.\0|\0\x08\0.)([A-Z]{2}|.\0\0\0)", re.DOTALL)
_TABLE_START = re.compile(rb"BM[ -~]{6}|P5\S")


def read_image(
    path: str | PathLike[str], *, frame: int | None = None, spacing: float | Spacing | None = None
) -> Mammogram:
    """Read a DICOM, PNG, TIFF, PGM, BMP or JPEG image, whatever the file's ending.

    docs/image-files.md says how grey values and pixel sizes are read.

    Parameters
    ----------
    path : str or Path
        The file.
    frame : int, optional
        Which slice of a stack, such as tomosynthesis, to read, counted from 0. A stack needs it.
    spacing : float or (float, float), optional
        The pixel size in mm: one number, or (row, column). By default it is that of the DICOM
        header. Other formats give none, since their resolution tags are rarely true.

    Returns
    -------
    Mammogram
        With dense tissue bright, whichever way the file stores it.

    Raises
    ------
    InputError
        If the file is missing, damaged, blank, in colour or too large, or is a raw "for
        processing" image.

    Examples
    --------
    >>> import mammoshape as ms
    >>> from PIL import Image
    >>> Image.fromarray(ms.synthetic_mammogram().image.pixels).save("scan.tif")
    >>> image = ms.read_image("scan.tif", spacing=0.12)
    >>> image.pixels.shape, image.spacing, image.name
    ((1440, 1080), (0.12, 0.12), 'scan.tif')
    """
    frame = None if frame is None else as_whole_number(frame, "The frame")
    return open_image(as_path(path)).mammogram(frame, spacing)


def as_image(image: AnyImage) -> Mammogram:
    if isinstance(image, str | PathLike):
        return read_image(image)
    return image if isinstance(image, Mammogram) else Mammogram(image)


def open_image(path: Path) -> ImageFile:
    """Read the header, and no pixels yet."""
    with reading(path):
        # Each format's library is slow to import, so only the one that is needed loads.
        if is_dicom(path):
            from mammoshape.io.dicom import open_dicom

            return open_dicom(path)
        if is_tiff(path):
            from mammoshape.io.tiff import open_tiff

            return open_tiff(path)
        from mammoshape.io.png_jpeg import open_picture

        return open_picture(path)


def is_image_file(path: str | PathLike[str]) -> bool:
    """Whether the file holds a DICOM image, or a grey image or stack. It never raises."""
    try:
        path = Path(path)
        if not path.is_file():
            return False
        if is_dicom(path):
            from mammoshape.io.dicom import holds_an_image

            return holds_an_image(path)
        if (file := open_image(path)).has_channels:
            file.frame(file.frames // 2)
    except Exception:
        return False
    return not file.has_other_axes


def has_image_signature(path: Path) -> bool:
    """Whether the file starts as an image does. A table may start with two such letters too."""
    head = _head(path)
    return is_dicom(path) or (head.startswith(_OTHER_SIGNATURES) and not _TABLE_START.match(head))


def is_dicom(path: Path) -> bool:
    head = _head(path)
    if head[128:] == b"DICM" or _FIRST_ELEMENT.match(head):
        return True
    return path.suffix.lower() in (".dcm", ".dicom") and not head.startswith(_OTHER_SIGNATURES)


def is_tiff(path: Path) -> bool:
    return _head(path).startswith(_TIFF_SIGNATURES) and not is_dicom(path)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(132)
