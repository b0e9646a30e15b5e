"""The image that a file's outlines are wanted for."""

import functools
from pathlib import Path
from typing import Any

from mammoshape.errors import InputError
from mammoshape.io.images import is_dicom, open_image
from mammoshape.mammogram import Mammogram
from mammoshape.mass import Shape


def dicom_header(path: Path) -> Any:
    import pydicom  # slow to import

    return pydicom.dcmread(path, defer_size="1 MB", stop_before_pixels=True, force=True)


class Target:
    """Its file is opened only if a format needs to know more than the image itself tells."""

    def __init__(self, image: Mammogram | None) -> None:
        self.image = image
        self.path: Path | None = image.path if image else None
        self.shape: Shape | None = image.pixels.shape if image else None
        self.frame = image.frame if image else None

    @functools.cached_property
    def header(self) -> Any:
        """A DICOM image's tags, or None."""
        if not (self.path and self.path.is_file() and is_dicom(self.path)):
            return None
        return dicom_header(self.path)

    @functools.cached_property
    def frames(self) -> int:
        """How many slices the image's file has, or 0 if that is not known."""
        if not (self.path and self.path.is_file()):
            return 0
        return 1 if self.frame is None else open_image(self.path).frames

    def check_depth(self, slices: int) -> None:
        """A stack of masks belongs to a stack of as many images."""
        if slices > 1 and self.frames not in (0, slices):
            raise InputError(f"it has {slices} slices, but the image has {self.frames}.")
