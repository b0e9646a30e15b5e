"""Units of length, as napari names them."""

from collections.abc import Iterable

import numpy as np
import pint

from mammoshape.mammogram import Array


def millimetres_in(units: Iterable[object]) -> Array | None:
    """Millimetres in each of these units, or None unless all are lengths."""
    registry = pint.get_application_registry()  # type: ignore[no-untyped-call]
    try:
        return np.array([registry.Quantity(1.0, unit).to("mm").magnitude for unit in units])
    except pint.DimensionalityError:
        return None
