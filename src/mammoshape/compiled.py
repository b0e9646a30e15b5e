"""Numba, with the same settings for every hot loop."""

import functools
from collections.abc import Callable
from typing import Any, cast

import numba


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, cache on disk, and run without the GIL so the viewer stays live."""
    # Reordering lets sums vectorise; NaN and infinity keep their meaning.
    options = {"reassoc", "contract", "nsz"}
    jit = functools.partial(numba.njit, nogil=True, error_model="numpy", fastmath=options)
    try:
        return cast(Function, jit(cache=True)(function))
    except RuntimeError:  # no folder can be written to, so each process compiles for itself
        return cast(Function, jit(cache=False)(function))
