"""The largest image that is read."""

import math

from mammoshape.errors import InputError
from mammoshape.mass import Shape

# About three times the largest scanned films, and within Pillow's own limit.
MAX_PIXELS = 80_000_000


def check_size(shape: Shape) -> None:
    """Refuse an image by its header, before any memory is spent on it."""
    if math.prod(shape) > MAX_PIXELS:
        size = " x ".join(map(str, shape))
        raise InputError(f"it claims {size} pixels; the limit is {MAX_PIXELS:,}.")
