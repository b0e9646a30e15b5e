"""How dense a mass is against the tissue around it."""

import math

import numpy as np

from mammoshape.imaging import signed_distance
from mammoshape.mammogram import Mammogram
from mammoshape.mass import Mass

# Distances from the outline, in radii of the mass. Negative is inside.
_AROUND = 0.3, 2.0
_CORE = -0.3
_SAMPLES = 16  # along one radius
# Most of what surrounds a mass is fat, so a mass only as dense as gland also ranks above half.
_HIGH, _LOW = 0.9, 0.5


def density_rank(image: Mammogram, mass: Mass) -> float:
    """The share of the tissue around that is darker than the mass. No grey curve changes it."""
    radius = math.sqrt(mass.area / math.pi)
    reach, step = math.ceil(_AROUND[1] * radius), max(int(radius / _SAMPLES), 1)
    window = mass.box.grown(reach, reach).clipped(image.pixels.shape)
    grey = image.pixels[window.slices][::step, ::step]
    distance = signed_distance(mass.within(window)[::step, ::step]) * step / radius
    core = grey[distance < _CORE]
    around = grey[(distance > _AROUND[0]) & (distance < _AROUND[1])]
    around = around[around > np.nanmin(grey)]  # the darkest may be air
    return float(np.mean(around < np.nanmedian(core))) if len(around) and len(core) else math.nan


def density_word(rank: float) -> str:
    if math.isnan(rank):
        return ""
    if rank >= _HIGH:
        return "high"
    return "equal" if rank >= _LOW else "low"
