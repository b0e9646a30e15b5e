"""Plain arguments of the API: each is converted, or refused with an error that names it."""

import math
import os
import reprlib
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mammoshape.errors import InputError


def as_path(path: object) -> Path:
    if not isinstance(path, str | PathLike) or not (text := os.fspath(path)) or "\0" in text:
        raise InputError(f"The path of a file is needed, not {reprlib.repr(path)}.")
    return Path(text)


def as_number(value: Any, what: str) -> float:
    """Text that spells a number counts, as the cells of a CSV file do."""
    with suppress(TypeError, ValueError, OverflowError):
        if np.ndim(value) == 0 and math.isfinite(number := float(value)):
            return number
    raise InputError(f"{what} must be a number, not {reprlib.repr(value)}.")


def checked_threshold(value: object) -> float:
    if not 0 <= (threshold := as_number(value, "The threshold")) <= 1:
        raise InputError(f"A threshold lies between 0 and 1, not at {threshold}.")
    return threshold


def as_whole_number(value: object, what: str) -> int:
    if (number := as_number(value, what)) % 1:
        raise InputError(f"{what} must be a whole number, not {value}.")
    return int(number)


def as_jobs(value: object) -> int | None:
    jobs = None if value is None else as_whole_number(value, "`jobs`")
    if jobs is not None and jobs < 0:
        raise InputError("`jobs` is a number of processes. Leave it out to use every core.")
    return jobs


def as_share(value: object, what: str) -> float:
    if not 0 < (share := as_number(value, what)) < 1:
        raise InputError(f"{what} is a share between 0 and 1, such as 0.9, and not {value}.")
    return share


def as_array(values: object, expected: str) -> NDArray[Any]:
    """An array of real numbers. For anything else, the error starts with `expected`."""
    with suppress(TypeError, ValueError):
        if (array := np.asarray(values)).dtype.kind in "buif":
            return array
    raise InputError(f"{expected} This is {reprlib.repr(values)}.")
