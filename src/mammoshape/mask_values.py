"""What the values of a mask mean: one mass, perhaps with soft edges, or a label for each mass."""

import cv2
import numpy as np

from mammoshape.errors import InputError
from mammoshape.mammogram import Array, as_grey

# Whole numbers below this are taken for labels; a mask with soft edges runs up to 255.
_LABEL_LIMIT = 64
# More values than this are a picture's or a soft edge's, unless they fill patches.
_FEW_VALUES = 16
# A value fills a patch when this share of its pixels have it in all eight neighbours.
_FLAT_SHARE = 0.2
# Lossy compression moves a flat grey by up to this share of the range, and a colour by more.
_NOISE, _COLOUR_NOISE = 0.05, 0.2

_GREY_LEVELS = "The mask holds many grey levels. It must be 0 outside the mass."
_BLURRED_LABELS = (
    "The mask holds several labels with blurred edges. Save it without smoothing or lossy "
    "compression, or save one mask for each mass."
)


def labels_in(mask: Array) -> tuple[Array, dict[int, str]]:
    """A 2D image of whole numbers, 0 outside the masses, or of booleans for a soft mask.

    Where the numbers stand for colours or fractions, the second result names each.
    """
    mask = np.asarray(mask)
    if mask.ndim > 3:
        mask = mask.squeeze()
    if mask.ndim == 3 and 2 <= mask.shape[2] <= 4 and len(mask) > 1 and mask.dtype.kind in "buif":
        return _colour_labels(mask)
    return _grey_labels(as_grey(mask))


def window_of(inside: Array) -> tuple[slice, slice]:
    """The rows and columns that hold all true pixels."""
    if inside.flags.f_contiguous and not inside.flags.c_contiguous:  # slow to copy for OpenCV
        columns, rows = window_of(inside.T)
        return rows, columns
    x, y, width, height = cv2.boundingRect(np.ascontiguousarray(inside).view(np.uint8))
    return slice(y, y + height), slice(x, x + width)


def border_value(plane: Array) -> Array:
    """The commonest value, or colour, along the image's edge."""
    edge = np.concatenate([plane[0], plane[-1], plane[:, 0], plane[:, -1]])
    values, counts = np.unique(edge, axis=0, return_counts=True)
    return np.asarray(values[counts.argmax()])


def _grey_labels(mask: Array) -> tuple[Array, dict[int, str]]:
    if mask.dtype.kind == "b":
        return mask, {}
    if mask.dtype.kind == "f" and not np.isfinite(mask).all():
        raise InputError("The mask holds values that are not numbers.")
    if mask.dtype.kind != "u" and border_value(mask) < 0:
        mask = mask.clip(0)  # as in a mask of -1 and 1
    crop = mask[window_of(mask != 0)]
    if crop.size == 0:
        return mask != 0, {}
    top = crop.max()
    is_binary = np.count_nonzero(crop) == np.count_nonzero(crop == top)
    values = np.array([top]) if is_binary else np.unique(crop[crop != 0])
    is_whole = bool((values % 1 == 0).all()) and float(top) < 2**63
    if not is_binary and not _are_labels(crop, values, is_whole):
        inside = mask > top / 2
        if np.count_nonzero((crop > 0.25 * top) & (crop < 0.75 * top)) > inside.sum() / 2:
            raise InputError(_GREY_LEVELS)
        return inside, {}
    if is_whole:
        return mask, {}
    return _numbered(mask, values, [f"{value:g}" for value in values])


def _are_labels(crop: Array, values: Array, is_whole: bool) -> bool:
    """Whether each value is a mass, or all are one mass with soft edges. Other images raise."""
    top, is_few = float(values[-1]), len(values) <= _FEW_VALUES
    if is_whole and top < _LABEL_LIMIT and is_few:
        return True
    fills_patch, stands_alone = _patches(crop, values)
    patches = values[fills_patch].astype(float)
    strays = np.count_nonzero(~(fills_patch | stands_alone))
    if is_whole and top < _LABEL_LIMIT:
        if strays == len(values):
            raise InputError(_GREY_LEVELS)
        return True
    if not is_few and _is_rim(crop):
        return False
    if not strays:
        return True
    peak = patches[-1] if len(patches) and patches[-1] > 0.75 * top else top  # edges overshoot
    is_between = (values > _NOISE * peak) & (values < (1 - _NOISE) * peak)
    if not (fills_patch & is_between).any():
        return False
    if strays <= len(values) / 2:
        return True
    raise InputError(_BLURRED_LABELS if _is_mostly(crop, patches) else _GREY_LEVELS)


def _patches(crop: Array, values: Array) -> tuple[Array, Array]:
    """For each value, whether it fills a patch, and whether it touches no other."""
    inside, padded = crop != 0, np.pad(crop, 1)
    is_flat, touches = inside.copy(), np.zeros(crop.shape, bool)
    for row, column in np.ndindex(3, 3):
        neighbour = padded[row : row + crop.shape[0], column : column + crop.shape[1]]
        differs = neighbour != crop
        is_flat &= ~differs
        touches |= differs & (neighbour != 0)
    index = np.searchsorted(values, crop[inside])
    pixels, flat, touching = (
        np.bincount(chosen, minlength=len(values))
        for chosen in (index, index[is_flat[inside]], index[touches[inside]])
    )
    return flat >= _FLAT_SHARE * pixels, touching == 0


def _is_rim(crop: Array) -> bool:
    """Whether all lesser values hang on a body of the highest, as in an enlarged soft mask."""
    body, visible = crop > (1 - _NOISE) * crop.max(), crop > _NOISE * crop.max()
    if 3 * np.count_nonzero(body) < np.count_nonzero(visible):
        return False
    count, pieces = cv2.connectedComponents(np.ascontiguousarray(visible).view(np.uint8))
    values, sizes = np.unique(crop[visible & ~body], return_counts=True)
    is_spread = len(values) > _FEW_VALUES and sizes.max() < sizes.sum() / 4
    return bool(is_spread and len(np.unique(pieces[body])) == count - 1)


def _is_mostly(crop: Array, values: Array) -> bool:
    return bool(3 * np.count_nonzero(np.isin(crop, values)) > np.count_nonzero(crop))


def _numbered(mask: Array, values: Array, names: list[str]) -> tuple[Array, dict[int, str]]:
    labels, inside = np.zeros(mask.shape, np.min_scalar_type(len(values))), mask != 0
    labels[inside] = np.searchsorted(values, mask[inside]) + 1
    return labels, dict(enumerate(names, 1))


def _colour_labels(mask: Array) -> tuple[Array, dict[int, str]]:
    """Alpha is the mask only where the colours say nothing."""
    channels = list(np.ascontiguousarray(np.moveaxis(mask, 2, 0)))  # each is scanned several times
    alpha = channels.pop() if len(channels) in (2, 4) else np.zeros(1)
    has_cutout = alpha.min() != alpha.max()
    if has_cutout and all(channel.min() == channel.max() for channel in channels):
        return _grey_labels(alpha)
    edge = border_value(mask)
    lies_on_colour = has_cutout and edge[-1] == 0 and edge[:-1].any()
    used = [channel for channel in channels if channel.any()] or channels
    if not lies_on_colour and all(np.array_equal(used[0], channel) for channel in used[1:]):
        return _grey_labels(used[0])
    is_coloured = np.logical_or.reduce([channel != 0 for channel in channels])
    ground = edge[: len(channels)] if lies_on_colour or is_coloured.all() else [0] * len(channels)
    inside = np.logical_or.reduce([c != g for c, g in zip(channels, ground, strict=True)])
    window = window_of(inside)
    crop, names = _labels_by_colour(mask[window][..., : len(channels)], np.asarray(ground))
    labels = np.zeros(inside.shape, crop.dtype)
    labels[window] = crop
    return labels, names


def _labels_by_colour(crop: Array, ground: Array) -> tuple[Array, dict[int, str]]:
    if crop.dtype.kind == "f" or crop.dtype.itemsize > 2:
        scale = 255 / max(float(np.abs(crop).max()), float(np.abs(ground).max()))
        crop, ground = np.round(crop * scale), np.round(ground * scale)
    distance = np.abs(crop.astype(np.int32) - ground.astype(np.int32)).max(axis=2)
    codes = np.zeros(distance.shape, np.int64)
    for channel in np.moveaxis(crop, 2, 0):
        codes = codes << 16 | channel.astype(np.uint16)
    codes = np.where(distance > 0, codes + 1, 0)
    values, first = np.unique(codes, return_index=True)
    values, first = values[values > 0], first[values > 0]
    colours = crop.reshape(-1, crop.shape[2])[first].astype(int)
    fills_patch, stands_alone = _patches(codes, values)
    names = ["-".join(map(str, colour)) for colour in colours.tolist()]
    if len(values) <= 2 or (fills_patch | stands_alone).all():
        return _numbered(codes, values, names)
    noise = _COLOUR_NOISE * distance.max()
    solid = colours[fills_patch & (distance.ravel()[first] > noise)]
    if len(solid) and np.ptp(solid, axis=0).max() > noise:
        if np.count_nonzero(fills_patch | stands_alone) >= len(values) / 2:
            return _numbered(codes, values, names)
        raise InputError(
            _BLURRED_LABELS if _is_mostly(codes, values[fills_patch]) else _GREY_LEVELS
        )
    return _grey_labels(distance)
