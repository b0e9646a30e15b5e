"""Masks and outline files. A format is one module, and one line in `_READERS`."""

import functools
import importlib
from os import PathLike
from pathlib import Path, PureWindowsPath

from mammoshape.errors import InputError, reading
from mammoshape.io.files import revision
from mammoshape.io.images import is_dicom, open_image
from mammoshape.io.limits import check_text_size
from mammoshape.io.outlines.outline import Outline
from mammoshape.mammogram import ImageLike, Mammogram, as_mammogram
from mammoshape.mass import Mass

# Suffix: module and function, imported when such a file is read.
_READERS = {
    ".overlay": ("ddsm", "read_overlay"),
    ".xml": ("osirix", "read_osirix"),
    ".roi": ("imagej", "read_imagej"),
    ".zip": ("imagej", "read_imagej"),
    ".json": ("json_polygons", "read_json"),
}


def read_mask(
    path: str | PathLike[str], image: ImageLike | None = None, outline: str | int | None = None
) -> Mass:
    """Read one mass from a mask image or an outline file.

    `image` gives the size that most outline files lack. Where the file has several masses for it,
    `outline` picks one by its name or else by its position, from 1.
    """
    path, image = Path(path), None if image is None else as_mammogram(image)
    found = outlines_for(path, image)
    with reading(path):
        wanted = "" if outline is None else str(outline)
        chosen = [item for item in found if not wanted or item.name.casefold() == wanted.casefold()]
        if not chosen and wanted.isdecimal() and int(wanted) > 0:
            chosen = found[int(wanted) - 1 : int(wanted)]
        if len(chosen) != 1:
            names = ", ".join(f"'{item.name}'" for item in found[:10])
            raise InputError(
                f"it has {len(found)} outlines ({names}). Give a name or number as `outline`."
            )
        mass = chosen[0].to_mass(image.pixels.shape if image else None)
        return mass.fitted_to(image.pixels) if image else mass


def is_outline_file(path: Path) -> bool:
    if path.suffix.lower() in _READERS:
        return True
    if not is_dicom(path):
        return False
    from mammoshape.io.outlines.dicom_seg import is_segmentation

    return is_segmentation(path)


def outlines_for(path: Path, image: Mammogram | None) -> list[Outline]:
    """The outlines in a file, without those that it gives to another image or frame."""
    with reading(path):
        is_picture = not is_outline_file(path)
    if is_picture:
        mask = open_image(path, palette_as_index=True).frame().pixels
        with reading(path):
            return [Outline("1", mass=Mass.from_mask(mask))]
    with reading(path):
        if not (outlines := _parsed(path, revision(path))):
            raise InputError("it holds no outline of a mass.")
        if image and image.frame is not None:
            outlines = [item for item in outlines if item.frame in (None, image.frame)]
        if image and image.path:
            outlines = _of_image(outlines, image.path, by_uid=is_dicom(path))
        if not outlines:
            raise InputError("it has no outline for this image.")
        return outlines


@functools.lru_cache(maxsize=1)  # one COCO file serves a whole cohort
def _parsed(path: Path, revision: tuple[int, ...]) -> list[Outline]:
    module, function = _READERS.get(path.suffix.lower(), ("dicom_seg", "read_segmentation"))
    if module != "dicom_seg":
        check_text_size(path)
    try:
        outlines: list[Outline] = getattr(
            importlib.import_module(f"{__name__}.{module}"), function
        )(path)
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"it is not laid out as such a file should be ({error}).") from error
    return outlines


def _of_image(outlines: list[Outline], image: Path, by_uid: bool) -> list[Outline]:
    if by_uid:
        from mammoshape.io.outlines.dicom_seg import image_uid

        uid = image_uid(image) if is_dicom(image) else ""
        return [item for item in outlines if not (uid and item.image) or item.image == uid]
    # Outlines are often drawn on a PNG copy, so the suffix does not count.
    stem = image.stem.casefold()
    named = [
        x
        for x in outlines
        if not x.image
        or (stem in x.image.casefold() and PureWindowsPath(x.image).stem.casefold() == stem)
    ]
    in_folder = [x for x in named if PureWindowsPath(x.image).parent.name == image.parent.name]
    return in_folder or named
