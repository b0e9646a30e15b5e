"""Features that are not worth keeping: those that another outline would change, and repeats."""

import math
from dataclasses import replace

import cv2
import numpy as np
from scipy.stats import rankdata

from mammoshape.imaging import signed_distance
from mammoshape.mammogram import Array
from mammoshape.mass import Mass
from mammoshape.segmentation.pieces import central_piece
from mammoshape.stats.agreement import icc

REACH = 0.1  # of the radius, and at least a pixel
_STRETCHES = 6


def nudged(mass: Mass) -> Mass:
    """The outline moved in and out in smooth random stretches, as another hand might draw it."""
    reach = max(REACH * math.sqrt(mass.area / math.pi), 1)
    box = mass.box.grown(*[math.ceil(reach) + 1] * 2).clipped(mass.image_shape)
    knots = np.random.default_rng(mass.area).uniform(-reach, reach, (_STRETCHES, _STRETCHES))
    moves = cv2.resize(knots, box.shape[::-1], interpolation=cv2.INTER_CUBIC).clip(-reach, reach)
    if not (inside := signed_distance(mass.within(box)) < moves).any():
        return mass
    moved = Mass.from_crop(central_piece(inside), (box.y0, box.x0), mass.image_shape)
    return replace(moved, origin=mass.origin)


def are_stable(values: Array, again: Array, least_icc: float) -> Array:
    """For each column, whether its values agree with those measured `again` on nudged outlines."""
    stable = []
    for first, second in zip(values.T, again.T, strict=True):
        both = ~np.isnan(first + second)
        stable.append(icc(first[both], second[both], np.arange(both.sum())).value >= least_icc)
    return np.array(stable, bool)


def are_distinct(values: Array, most_correlation: float) -> Array:
    """For each column, whether its Spearman correlation with each earlier kept one is low."""
    ranks = rankdata(np.where(np.isnan(values), np.nanmedian(values, axis=0), values), axis=0)
    correlations = np.abs(np.atleast_2d(np.corrcoef(ranks.T)))
    kept = np.zeros(values.shape[1], bool)
    for column, others in enumerate(correlations):
        kept[column] = not (others[kept] > most_correlation).any()
    return kept
