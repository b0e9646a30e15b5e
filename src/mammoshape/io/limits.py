"""The largest files that are read."""

import math
import zipfile
from pathlib import Path

from mammoshape.errors import InputError
from mammoshape.mass import Shape, size_in_words

# A frame: about three times the largest scanned films, and within Pillow's own limit.
MAX_PIXELS = 80_000_000
# A stack: about twice the largest tomosynthesis volumes.
MAX_STACK_PIXELS = 3_000_000_000
MAX_PAGES = 10_000
MAX_TEXT_BYTES = 200_000_000


def check_size(shape: Shape, frames: int = 1) -> None:
    """Refuse an image by its header, before any memory is spent on it."""
    for size, limit in ((shape, MAX_PIXELS), ((frames, *shape), MAX_STACK_PIXELS)):
        if math.prod(size) > limit:
            raise InputError(f"it claims {size_in_words(size)} pixels; the limit is {limit:,}.")


def check_text_size(path: Path) -> None:
    """For tables and outline files. An archive counts at its unpacked size."""
    size = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    check_text_bytes(size)


def check_text_bytes(size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise InputError(f"it is over the limit of {MAX_TEXT_BYTES // 10**6} MB.")
