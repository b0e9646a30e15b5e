"""The image files that were read last. Views hold none, so memory stays flat over a cohort.

Each cache's key has the file's `revision`, so a file that has changed is read again.
"""

import functools
import weakref
from dataclasses import dataclass
from pathlib import Path

from mammoshape.errors import InputError
from mammoshape.fingerprints import pixel_hash
from mammoshape.io.files import revision
from mammoshape.io.images import ImageFile, open_image
from mammoshape.mammogram import Mammogram, Spacing, Tags
from mammoshape.mass import Shape

_IN_USE: weakref.WeakValueDictionary[object, Mammogram] = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class FileFacts:
    """All that a view keeps of its file. A stack's `fingerprint` is that of its middle slice."""

    shape: Shape
    fingerprint: str
    spacing: Spacing | None
    spacing_source: str
    aspect: float
    tags: Tags


def facts_of(path: Path) -> FileFacts:
    return _facts(path, revision(path))


def decoded_frame(path: Path, frame: int | None) -> Mammogram:
    """While anyone holds the result, it is not decoded again."""
    return _decoded(path, revision(path), frame)


@functools.lru_cache(maxsize=256)
def _facts(path: Path, revision: tuple[int, ...]) -> FileFacts:
    file = _opened(path, revision)
    if not file.is_of_one_size:
        raise InputError(f"The pages of {path.name} differ in size. Save each as a file.")
    if file.frames == 1:
        image = _decoded(path, revision, None)
        shape = image.pixels.shape
    else:
        image = file.frame(file.frames // 2)
        shape = (file.frames, *image.pixels.shape)
    fingerprint = pixel_hash(image.pixels)
    return FileFacts(
        shape, fingerprint, image.spacing, image.spacing_source, image.aspect, image.tags
    )


@functools.lru_cache(maxsize=2)
def _decoded(path: Path, revision: tuple[int, ...], frame: int | None) -> Mammogram:
    if (image := _IN_USE.get((path, revision, frame))) is None:
        image = _IN_USE[path, revision, frame] = _opened(path, revision).mammogram(frame)
    return image


@functools.lru_cache(maxsize=1)
def _opened(path: Path, revision: tuple[int, ...]) -> ImageFile:
    return open_image(path)
