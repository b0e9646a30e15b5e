"""Doubts that come from the image, and not from the outline."""

import numpy as np

from mammoshape.doubts import COLOURED, INVERTED, Doubt
from mammoshape.mammogram import Array, Mammogram
from mammoshape.mass import Mass

# Chosen on CBIS-DDSM and CDD-CESM. `benchmarks/inversion.py` measures them.
_GRID = 48
_FLAT = 0.04  # of the grey range
_BRIGHT = 0.15  # of the grey range
# How far below white air may lie, and the share of the image that it must then fill.
_KINDS_OF_AIR = ((0.04, 0.2), (0.08, 0.35))
_WHITE_OVER_BLACK = 4
_MIN_AIR_IN_CORNER = 0.3
_BAND = 0.85  # of a row or column
_MIN_AIR_OFF_BANDS = 0.03


def image_doubts(image: Mammogram, mass: Mass) -> list[Doubt]:
    doubts = [INVERTED] if looks_inverted(image.pixels) else []
    if image.coloured is not None:
        # The margin features and the network also look around the mass.
        rows, columns = mass.box.shape
        around = mass.box.grown(rows // 2, columns // 2).clipped(image.pixels.shape)
        if image.coloured[around.slices].any():
            doubts.append(COLOURED)
    return doubts


def looks_inverted(pixels: Array) -> bool:
    """Whether the air is white: a wide, flat, brightest area that curves around the breast."""
    if min(pixels.shape) < _GRID:
        return False
    places = (
        np.linspace(0, side - 1, _GRID + 2)[1:-1].round().astype(int) for side in pixels.shape
    )
    sample = pixels[np.ix_(*places)].astype(np.float32)
    if not np.isfinite(sample).all():
        sample = np.where(np.isfinite(sample), sample, sample[np.isfinite(sample)].min(initial=0))
    lit = sample > sample.min()  # black padding may have been added after the inversion
    sample = sample[np.ix_(lit.any(axis=1), lit.any(axis=0))]
    if min(sample.shape) < _GRID // 3:
        return False
    ranked = np.sort(sample, axis=None)
    black, white = ranked[len(ranked) // 50], ranked[-len(ranked) // 10]
    span, grey = white - black, sample[:-1, :-1]
    flat = np.ptp([grey, sample[1:, :-1], sample[:-1, 1:], sample[1:, 1:]], axis=0) < _FLAT * span
    black_air = flat & (grey < black + _FLAT * span)
    bright = grey > white - _BRIGHT * span
    for depth, share in _KINDS_OF_AIR:
        air = flat & (grey > white - depth * span)
        is_wide = air.mean() >= max(share, _WHITE_OVER_BLACK * black_air.mean())
        if is_wide and _surrounds_a_breast(air, bright):
            return True
    return False


def _surrounds_a_breast(air: Array, bright: Array) -> bool:
    # Dense tissue or the pectoral muscle may fill one corner, but air reaches two.
    rows, columns = (side // 5 for side in air.shape)
    corners = [air[::down, ::across][:rows, :columns] for down in (1, -1) for across in (1, -1)]
    if sum(corner.mean() >= _MIN_AIR_IN_CORNER for corner in corners) < 2:
        return False
    # A film's white border is a straight band.
    rest = air[np.ix_(bright.mean(axis=1) < _BAND, bright.mean(axis=0) < _BAND)]
    return bool(np.count_nonzero(rest) > _MIN_AIR_OFF_BANDS * rest.size)
