"""Rough guesses at the parts of a whole image, by rules of position and brightness.

They teach the segmenter to say what a place without a mass shows. Nobody has checked them one by
one.
"""

import cv2
import numpy as np
from films import Film

from mammoshape.imaging import blurred, resized
from mammoshape.mammogram import Array
from mammoshape.mass import Mass
from mammoshape.segmentation.glance import OTHER_KINDS

CELL_MM = 2.0
TISSUE, MUSCLE, NIPPLE, CALCIFICATION, LABEL = range(len(OTHER_KINDS))


def parts_of(film: Film) -> Array:
    """For each cell, the index of its kind. `NIPPLE` covers the skin, and `LABEL` the air."""
    shape = tuple(round(side * film.pixel_mm / CELL_MM) for side in film.grey.shape)
    grey, breast = (resized(np.float32(each), shape) for each in (film.grey, film.breast))
    breast = breast > 0.5
    box = Mass.from_crop(breast, (0, 0), shape).box
    heights = breast[box.slices].sum(0)
    wall_is_left = heights[: len(heights) // 2].sum() > heights[len(heights) // 2 :].sum()
    y, x = np.mgrid[: shape[0], : shape[1]]
    from_wall = (x - box.x0 if wall_is_left else box.x1 - x) * CELL_MM
    from_top = (y - box.y0) / box.shape[0]
    depth = cv2.distanceTransform(breast.view(np.uint8), cv2.DIST_L2, 5) * CELL_MM

    parts = np.where(breast, TISSUE, LABEL)
    parts[breast & (depth < 13) & (from_wall > 25)] = NIPPLE
    if film.view.projection == "MLO":
        is_bright = blurred(grey, 1.5) > np.median(grey[breast])
        parts[(parts == TISSUE) & is_bright & (from_wall / 42 + from_top / 0.45 < 1)] = MUSCLE
    return parts


def nipple_of(film: Film, parts: Array) -> Array | None:
    """The brightest stretch of skin near the breast's tip, as (row, column) in cells."""
    skin, grey = np.argwhere(parts == NIPPLE), resized(np.float32(film.grey), parts.shape)
    if not len(skin) or not (parts == TISSUE).any():
        return None
    outward = np.sign(skin[:, 1].mean() - np.argwhere(parts == TISSUE)[:, 1].mean())
    reach = skin @ (0.35 if film.view.projection == "MLO" else 0, outward)
    near_tip = skin[reach > reach.max() - 9 / CELL_MM]
    spots = blurred(grey, 1.2) - blurred(grey, 3)
    return near_tip[spots[*near_tip.T].argmax()]
