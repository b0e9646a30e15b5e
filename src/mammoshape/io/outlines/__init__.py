"""Masks and annotation files. A format is one module, and `recognising` knows it by content."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from mammoshape.checks import as_path
from mammoshape.errors import InputError, reading
from mammoshape.io.images import AnyImage, as_image
from mammoshape.io.outlines.choosing import Choices
from mammoshape.io.outlines.reader_types import Outline, Target
from mammoshape.io.outlines.recognising import reader_of
from mammoshape.mammogram import Mammogram
from mammoshape.mass import Box, Mass

__all__ = [
    "Annotation",
    "annotations_in",
    "frame_of",
    "holds_outlines",
    "is_outline_file",
    "looks_like_mask",
    "read_annotation",
    "read_mask",
]


@dataclass(frozen=True, eq=False)
class Annotation:
    """An outline or a box that a file gives to an image.

    `choice` is what to pass to `read_mask` as `outline` to get exactly this one. `frame` is its
    slice, if the file names one, and `value` its stored value in a label image.
    """

    name: str
    choice: str
    where: Mass | Box
    frame: int | None = None
    value: int | None = None


def read_mask(
    path: str | PathLike[str], image: AnyImage | None = None, outline: str | int | None = None
) -> Mass:
    """Read one mass from a mask, a segmentation or an annotation file.

    docs/outline-files.md lists the formats.

    Parameters
    ----------
    path : str or Path
        The file. Its format is known by its content.
    image : Mammogram, array, str or Path, optional
        The image that it was drawn on. It gives the size that most outline files lack, and says
        which image and slice is meant where a file covers several.
    outline : str or int, optional
        Which one to read, where the file has several for this image: its value in a label image,
        its name, or else its position, from 1.

    Returns
    -------
    Mass
        On the image's pixels, if an image was given.

    Raises
    ------
    InputError
        If the file is damaged, belongs to another image, or has a box and no outline, or if it has
        several outlines and `outline` picks none.

    Examples
    --------
    >>> import mammoshape as ms
    >>> import numpy as np
    >>> from PIL import Image
    >>> labels = np.zeros((60, 80), np.uint8)
    >>> labels[5:15, 5:15], labels[20:35, 40:70] = 1, 2
    >>> Image.fromarray(labels).save("labels.png")
    >>> ms.read_mask("labels.png", outline=2).box
    Box(x0=40, y0=20, x1=70, y1=35)
    """
    where = read_annotation(path, image, outline)
    if isinstance(where, Box):
        raise InputError(
            f"{path} holds a box ({where}), not an outline. To have the mass in it outlined, read "
            "it with `read_annotation` and pass the box to `analyze` or `segment`."
        )
    return where


def read_annotation(
    path: str | PathLike[str], image: AnyImage | None = None, outline: str | int | None = None
) -> Mass | Box:
    """Read an outline as `ms.read_mask` does, or a box where the file has a box.

    Parameters
    ----------
    path : str or Path
        The file. Its format is known by its content.
    image : Mammogram, array, str or Path, optional
        The image that it was drawn on. It gives the size that most outline files lack, and says
        which image and slice is meant where a file covers several.
    outline : str or int, optional
        Which one to read, where the file has several for this image: its value in a label image,
        its name, or else its position, from 1.

    Returns
    -------
    Mass or Box
        `ms.analyze` takes either: it keeps an outline, and outlines the mass in a box.

    Raises
    ------
    InputError
        If the file is damaged or belongs to another image, or if it has several annotations and
        `outline` picks none.

    Examples
    --------
    >>> import mammoshape as ms
    >>> import numpy as np
    >>> from pathlib import Path
    >>> _ = Path("yolo.txt").write_text("0 0.5 0.25 0.2 0.1")
    >>> ms.read_annotation("yolo.txt", np.zeros((400, 300)))
    Box(x0=120, y0=80, x1=180, y1=120)
    """
    path = as_path(path)
    image = None if image is None else as_image(image)
    with _reading(path):
        choices = Choices(_outlines(path, image), image.frame if image else None)
        return choices.drawn(choices.picked(outline), image)


def annotations_in(
    path: str | PathLike[str], image: Mammogram | None, every_frame: bool = False
) -> list[Annotation]:
    """All that a file gives to this image, or with `every_frame` to any slice of its stack."""
    path = Path(path)
    own_frame = image.frame if image else None
    is_single_image = image is not None and own_frame is None
    with _reading(path):
        outlines = _outlines(path, image)
        frames = {own_frame}
        if every_frame and own_frame is not None:
            frames |= {item.frame for item in outlines if item.frame is not None}
        found = {}
        for frame in frames:
            choices = Choices(outlines, frame)
            for item in choices.counted:
                # One that names no slice is among the choices of each, but belongs to the image's.
                if item.frame is not None or frame == own_frame:
                    choice, where = choices.choice_of(item), choices.drawn(item, image)
                    its_frame = None if is_single_image else item.frame
                    found[item] = Annotation(item.name, choice, where, its_frame, item.value)
        if not found:
            raise Choices(outlines, own_frame).why_none()
        return [found[item] for item in outlines if item in found]


def is_outline_file(path: str | PathLike[str]) -> bool:
    """Whether its content is that of a segmentation or annotation format. Pictures are not."""
    try:
        return reader_of(Path(path)) is not None
    except Exception:
        return False


def holds_outlines(path: Path) -> bool:
    """As `is_outline_file`, but false for a scan saved as a volume, or a report without regions."""
    if not is_outline_file(path):
        return False
    try:
        if reader_of(path) in ("nifti", "nrrd_files", "dicom_sr"):
            with _reading(path):
                _outlines(path, None)
    except InputError:
        return False
    return True


def frame_of(path: Path, image: Mammogram | None, outline: str | None) -> int | None:
    """The slice of the image's stack that this outline lies on, if it lies on only one."""
    with _reading(path):
        outlines = _outlines(path, image)
    everywhere = Choices(outlines, None)
    frames = {item.frame for item in everywhere.matching(outline)}
    return frames.pop() if len(frames) == 1 else None


def looks_like_mask(path: str | PathLike[str]) -> bool:
    """Whether it is a picture or a stack whose stored values are plainly a mask or labels."""
    from mammoshape.io.outlines.mask_files import mask_size

    return mask_size(Path(path)) > 0


def _outlines(path: Path, image: Mammogram | None) -> list[Outline]:
    """Those of this image, on any slice."""
    module, target = reader_of(path) or "mask_files", Target(image)
    outlines: list[Outline] = importlib.import_module(f"{__name__}.{module}").read(path, target)
    if not outlines:
        raise InputError("it holds no outline of a mass.")
    last = max(item.frame or 0 for item in outlines)
    if target.frame is not None and last > target.frame and 0 < target.frames <= last:
        raise InputError(
            f"it has an outline on slice {last}, and the image {target.frames} slices."
        )
    return outlines


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    with reading(path), np.errstate(all="ignore"):  # numbers that overflow are refused later
        try:
            yield
        except (LookupError, TypeError, AttributeError) as error:
            raise InputError(f"it is not laid out as such a file should be ({error}).") from error
