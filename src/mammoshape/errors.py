"""The one error that users are meant to see."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class InputError(ValueError):
    """Input that cannot be used. It is a `ValueError`, and its message names the cause.

    Every public function raises it for a wrong argument, an unreadable file or a failed write.

    Examples
    --------
    >>> import mammoshape as ms
    >>> try:
    ...     ms.Box(50, 10, 20, 40)
    ... except ms.InputError as error:
    ...     print(error)
    The box 50,10,20,40 is reversed. Give it as x0,y0,x1,y1 from top left.
    """


class ColourImage(InputError):
    """In a folder of exams, such a file is a stray picture and no failure."""


def choose[Choice](kind: str, name: str, choices: Mapping[str, Choice]) -> Choice:
    """Look up a name that the user typed."""
    try:
        return choices[str(name).strip().lower()]
    except KeyError:
        raise InputError(f"Unknown {kind} '{name}'. Choose from: {', '.join(choices)}.") from None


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
