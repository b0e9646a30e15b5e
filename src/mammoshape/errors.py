"""The one error that users are meant to see, and the checks that raise it."""

import math
import os
import reprlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Choice = TypeVar("Choice")


class InputError(ValueError):
    """Input that cannot be used. The message says why, in the user's terms."""


def choose(kind: str, name: str, choices: Mapping[str, Choice]) -> Choice:
    """Look up a name that the user typed."""
    try:
        return choices[str(name).strip().lower()]
    except KeyError:
        raise InputError(f"Unknown {kind} '{name}'. Choose from: {', '.join(choices)}.") from None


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


def as_whole_number(value: object, what: str) -> int:
    if (number := as_number(value, what)) % 1:
        raise InputError(f"{what} must be a whole number, not {value}.")
    return int(number)


def as_array(values: object, expected: str) -> NDArray[Any]:
    """An array of real numbers. `expected` is the sentence that says what else is wrong."""
    with suppress(TypeError, ValueError):
        if (array := np.asarray(values)).dtype.kind in "buif":
            return array
    raise InputError(f"{expected} This is {reprlib.repr(values)}.")


def check_format(fields: Mapping[str, Any], newest: int) -> int:
    """The format version of a stored file, if this release can read it."""
    version: int = fields["format_version"]
    if version > newest:
        raise InputError("a newer Mammoshape made it. Upgrade napari-mammoshape.")
    return version


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk, a read-only folder and the like into an error that names the place."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises into an error that names the file."""
    try:
        yield
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise InputError(f"Cannot read {path}: {reason}") from error
