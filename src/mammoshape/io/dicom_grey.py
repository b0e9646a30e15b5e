"""From a DICOM file's stored values to grey values in which dense tissue is bright.

The modality LUT is applied, then the first VOI LUT or a sigmoid window, which shape the contrast
that a reader sees. A linear window could only clip, so it just sets the display. MONOCHROME1, or
PresentationLUTShape INVERSE, inverts once. Padding becomes the darkest value.
"""

from collections.abc import Callable

import numpy as np
from pydicom import Dataset

from mammoshape.errors import InputError
from mammoshape.io.dicom_fields import code, number, numbers
from mammoshape.io.dicom_pixels import value_range
from mammoshape.mammogram import Array

Window = tuple[float, float]
Lookup = Callable[[Array, Dataset], Array | None]
_MAX_BITS = 16
_WHOLE_TABLE = 0.99  # writers often drop the last entry


def _voi_lut(values: Array, header: Dataset) -> Array | None:
    return _looked_up(values, header.VOILUTSequence[0], header)


def presented(
    stored: Array, header: Dataset, voi_lut: Lookup = _voi_lut
) -> tuple[Array, Window | None]:
    """The grey values, and the range of them that the file asks to be shown."""
    # Work on each possible value once, and look the pixels up.
    low, high = _possible_range(stored, header)
    possible = np.arange(low, high + 1)
    table, window = grey_table(possible, header, voi_lut)
    padding, limit = header.get("PixelPaddingValue"), header.get("PixelPaddingRangeLimit")
    if isinstance(padding, int):
        first, last = sorted((padding, limit if isinstance(limit, int) else padding))
        table[(possible >= first) & (possible <= last)] = table.min()
    if np.array_equal(table, possible):
        return stored, window
    whole = table.min() >= 0 and table.max() < 1 << 16 and not (table % 1).any()
    # Rolled so that entry 0 is that of the value 0. Negative values then index from the end.
    return np.roll(table, low).astype(np.uint16 if whole else np.float32)[stored], window


def grey_table(
    possible: Array, header: Dataset, voi_lut: Lookup = _voi_lut
) -> tuple[Array, Window | None]:
    """The grey value of each possible stored one, and the range to show."""
    table, window = _values_of_interest(_modality_values(possible, header), header, voi_lut)
    if (
        header.PhotometricInterpretation == "MONOCHROME1"
        or header.PresentationLUTShape == "INVERSE"
    ):
        mirror = table.min() + table.max()
        table = mirror - table
        if window:
            window = mirror - window[1], mirror - window[0]
    return table, window


def _possible_range(stored: Array, header: Dataset) -> tuple[int, int]:
    """That of BitsStored, or of as many bits as the values need."""
    least = int(stored.min()) if stored.dtype.kind == "i" else 0
    most = int(stored.max())
    sign = 1 if header.PixelRepresentation else 0
    bits = max(header.BitsStored, max(most, -least - 1).bit_length() + sign)
    if bits > _MAX_BITS:
        raise InputError(f"it has {bits} bits a pixel; the limit is {_MAX_BITS}.")
    low, high = value_range(bits, header)
    return min(low, least), high


def _modality_values(stored: Array, header: Dataset) -> Array:
    if any(header.get("ModalityLUTSequence") or []):  # anonymisers leave empty items
        values = _looked_up(stored, header.ModalityLUTSequence[0], header)
        if values is None:
            raise InputError("its modality LUT is cut short.")
        return values.astype(float)
    if "RescaleSlope" in header and "RescaleIntercept" in header:
        return stored * (number(header, "RescaleSlope") or 1.0) + number(header, "RescaleIntercept")
    return stored.astype(float)


def _values_of_interest(
    values: Array, header: Dataset, voi_lut: Lookup
) -> tuple[Array, Window | None]:
    if header.get("VOILUTSequence"):
        shaped = voi_lut(values.round().astype(int), header)
        if shaped is not None and np.ptp(shaped):  # the pixels are sound without a broken one
            return shaped.astype(float), (float(shaped.min()), float(shaped.max()))
    centres, width = numbers(header, "WindowCenter"), number(header, "WindowWidth")
    if not centres or not width:
        return values, None
    centre = centres[0]
    if code(header, "VOILUTFunction") == "SIGMOID":
        from scipy.special import expit  # slow to import

        top = (1 << header.BitsStored) - 1
        return top * expit(4 * (values - centre) / width), (0, top)
    return values, (centre - abs(width) / 2, centre + abs(width) / 2)


def _looked_up(values: Array, lut: Dataset, header: Dataset) -> Array | None:
    """Apply a LUT (PS3.3 C.11.2.1.1), or give None for one that lacks its entries.

    pydicom's own functions wrap around in an 8-bit LUT, and refuse most depths and packed bytes.
    """
    descriptor = [int(part) for part in numbers(lut, "LUTDescriptor")]
    if len(descriptor) != 3 or not (data := lut.get("LUTData")):
        return None
    count, first, bits = descriptor
    count = count % 2**16 or 2**16
    if first >= 2**15 and values.min() < 0:  # signed, but written as unsigned
        first -= 2**16
    if isinstance(data, bytes):
        order = "<" if header.file_meta.TransferSyntaxUID.is_little_endian else ">"
        entries = np.frombuffer(data + b"\0" * (len(data) % 2), f"{order}u2")
    else:
        entries = np.ravel(data).astype(np.uint16)
    if bits <= 8 and len(entries) <= (count + 1) // 2:  # two entries to a word
        entries = entries.astype("<u2").view(np.uint8)
    if len(entries) < _WHOLE_TABLE * count:
        return None
    return np.asarray(entries[:count].take(values - first, mode="clip"))
