"""Numba, with the same settings for every hot loop."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first use, cache on disk, and run without the GIL so the viewer stays live."""
    # Reordering lets sums vectorise; NaN and infinity keep their meaning.
    options = {"reassoc", "contract", "nsz"}
    jit = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=options)
    return cast(Function, jit(function))
