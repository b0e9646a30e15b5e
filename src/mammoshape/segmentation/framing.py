"""What a network sees: a square of the image at a standard contrast, in its mirror images."""

import cv2
import numpy as np

from mammoshape.mammogram import Array

type Flip = tuple[int, ...]  # the axes to reverse

_UP_DOWN, _LEFT_RIGHT = -2, -1
# A network sees all four, or the one that `facing_flip` picks, so no side of the body is special.
FLIPS = ((), (_LEFT_RIGHT,), (_UP_DOWN,), (_UP_DOWN, _LEFT_RIGHT))
_CONTRAST_LIMIT = 4.0
_KNOTS = 17


def standardised(square: Array, inset: int) -> Array:
    """Give the part within `inset` of the border a mean of 0 and a standard deviation of 1."""
    mean, deviation = cv2.meanStdDev(square[inset:-inset, inset:-inset])
    scaled = (square - np.float32(mean[0, 0])) / np.float32(deviation[0, 0] + 1e-6)
    return np.asarray(scaled.clip(-_CONTRAST_LIMIT, _CONTRAST_LIMIT))


def equalised(square: Array, inset: int) -> Array:
    """Grey values as ranks within the same part, from -2 to 2.

    No tone curve changes them, and a faint mass keeps its contrast beside skin or a film's edge.
    """
    sample = np.sort(square[inset:-inset:2, inset:-inset:2], axis=None)
    knots = sample[np.linspace(0, len(sample) - 1, _KNOTS).astype(int)]
    # A slight slope keeps a flat ground from turning rounding errors into texture.
    knots = knots + np.linspace(-0.005, 0.005, _KNOTS) * (knots[-1] - knots[0] + 1e-6)
    return np.asarray(np.interp(square, knots, np.linspace(-2, 2, _KNOTS)), np.float32)


def facing_flip(square: Array) -> Flip:
    """The flip that puts the brighter halves at the bottom and the right.

    Mirror images then look alike to a network, which saves showing it all four.
    """
    rows, columns = (side // 2 for side in square.shape)
    axes = []
    if square[:rows].sum() > square[-rows:].sum():
        axes.append(_UP_DOWN)
    if square[:, :columns].sum() > square[:, -columns:].sum():
        axes.append(_LEFT_RIGHT)
    return tuple(axes)


def facing_flips(square: Array, count: int) -> list[Flip]:
    """The first 1, 2 or 4 of: the facing flip, its opposite on both axes, and the other two."""
    facing = set(facing_flip(square))
    further = (), (_UP_DOWN, _LEFT_RIGHT), (_LEFT_RIGHT,), (_UP_DOWN,)
    return [tuple(facing.symmetric_difference(axes)) for axes in further[:count]]


def mirrored(seen: Array) -> Array:
    return np.stack([np.flip(seen, axes) for axes in FLIPS])


def unmirrored(maps: Array) -> Array:
    """The mean of a network's answers to `mirrored`, each turned back."""
    return np.asarray(
        np.mean([np.flip(m, axes) for m, axes in zip(maps, FLIPS, strict=True)], axis=0)
    )
