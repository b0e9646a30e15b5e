"""From a DICOM file's stored values to grey values in which dense tissue is bright.

The modality LUT is applied, then the first VOI LUT or a sigmoid window, which shape the contrast
that a reader sees. A linear window could only clip, so it just sets the display. MONOCHROME1, or
PresentationLUTShape INVERSE, inverts once. Padding becomes the darkest value.
"""

import numpy as np
from pydicom import Dataset
from pydicom.pixels.processing import apply_modality_lut, apply_voi
from scipy.special import expit

from mammoshape.errors import InputError
from mammoshape.mammogram import Array

Window = tuple[float, float]
_MAX_BITS = 16


def stored_range(header: Dataset) -> tuple[int, int]:
    levels = 1 << header.BitsStored
    low = -levels // 2 if header.PixelRepresentation else 0
    return low, low + levels - 1


def presented(stored: Array, header: Dataset) -> tuple[Array, Window | None]:
    """The grey values, and the range of them that the file asks to be shown."""
    if header.BitsStored > _MAX_BITS:
        raise InputError(f"it has {header.BitsStored} bits a pixel; the limit is {_MAX_BITS}.")
    # Work on each possible value once, and look the pixels up.
    low, high = stored_range(header)
    possible = np.arange(low, high + 1)
    table, window = _values_of_interest(apply_modality_lut(possible, header).astype(float), header)
    if (
        header.PhotometricInterpretation == "MONOCHROME1"
        or header.PresentationLUTShape == "INVERSE"
    ):
        mirror = table.min() + table.max()
        table, window = mirror - table, window and (mirror - window[1], mirror - window[0])
    if isinstance(padding := header.get("PixelPaddingValue"), int):
        limit = header.get("PixelPaddingRangeLimit")
        first, last = sorted((padding, limit if isinstance(limit, int) else padding))
        table[(possible >= first) & (possible <= last)] = table.min()
    if np.array_equal(table, possible):
        return stored, window
    whole = table.min() >= 0 and table.max() < 1 << 16 and not (table % 1).any()
    # Rolled, so that a negative value finds its entry from the end.
    return np.roll(table, low).astype(np.uint16 if whole else np.float32)[stored], window


def _values_of_interest(values: Array, header: Dataset) -> tuple[Array, Window | None]:
    if header.get("VOILUTSequence"):
        shaped = apply_voi(values.round().astype(int), header).astype(float)
        return shaped, (shaped.min(), shaped.max())
    centre, width = (np.ravel(header.get(name))[0] for name in ("WindowCenter", "WindowWidth"))
    if centre is None or not width:
        return values, None
    if header.get("VOILUTFunction") == "SIGMOID":
        top = (1 << header.BitsStored) - 1
        return top * expit(4 * (values - centre) / width), (0, top)
    return values, (centre - abs(width) / 2, centre + abs(width) / 2)
