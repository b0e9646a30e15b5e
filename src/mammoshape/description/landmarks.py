"""The nipple and the chest wall, from the outline of the breast."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from mammoshape.detection.breast import at_scale, breast_mask, disc, opened, pixel_size, shows_air
from mammoshape.mammogram import Array, Mammogram

_CELL_MM = 1.0
# How far the nipple points below the horizontal, in degrees. Chosen on CBIS-DDSM.
_TILTS = {"MLO": 20, "LMO": 20, "": 10}
_TIP_MM = 2  # the stretch of skin that is this near the foremost point counts as the tip
_MASK_MARGIN = 9  # cells; what `breast_mask` adds on both sides, nearly
_THICKEST_BORDER, _LONGEST_NIPPLE = 25, 8  # cells
_LEAST_HEIGHT_MM = 70
_LEAST_AIR = 0.15  # of the image
_WIDEST_TIP, _NARROWEST_WALL = 0.6, 0.6  # of the breast's height
_MOST_CUT_OFF = 0.8  # of its length; in a crop, more of it touches both the top and the bottom


@dataclass(frozen=True)
class Landmarks:
    """`nipple` is (row, column), and `pixel` a pixel's size in mm, which may be assumed.

    `inward` is the direction from the nipple to the chest wall, and `length` the way there in mm.
    """

    nipple: Array
    pixel: Array
    inward: Array
    length: float

    @property
    def faces_right(self) -> bool:
        return bool(self.inward[1] < 0)

    def offsets(self, point: Array) -> tuple[float, float]:
        """In mm: how far a (row, column) point lies behind the nipple, and above its line."""
        way = (point - self.nipple) * self.pixel
        upward = np.array([-abs(self.inward[1]), self.inward[0] * np.sign(self.inward[1])])
        return float(way @ self.inward), float(way @ upward)


def landmarks_of(image: Mammogram) -> Landmarks | None:
    """None unless the image shows one whole breast, with its chest wall at the left or right."""
    grey = at_scale(image, _CELL_MM)
    lit = breast_mask(grey)
    inside = _breast_alone(lit)
    if not inside.any() or lit.mean() > 1 - _LEAST_AIR or not shows_air(grey, lit):
        return None
    columns = np.flatnonzero(inside.any(axis=0))
    heights, third = inside.sum(axis=0)[columns], len(columns) // 3
    # The breast is tallest at the chest wall. From here on, columns run from there to the nipple.
    forward = 1 if heights[:third].sum() > heights[-third:].sum() else -1
    columns, heights = columns[::forward], heights[::forward]
    cut_off = min(inside[0].sum(), inside[-1].sum())
    is_breast_shaped = (
        heights.max() * _CELL_MM >= _LEAST_HEIGHT_MM
        and heights[-3] < _WIDEST_TIP * heights.max()
        and heights[:third].max() > _NARROWEST_WALL * heights.max()
        and cut_off < _MOST_CUT_OFF * len(columns)
    )
    if not is_breast_shaped:
        return None

    tilt = math.radians(_TILTS.get(image.tags.projection, 0))
    if is_upside_down(image):
        tilt = -tilt
    outward = np.array([math.sin(tilt), forward * math.cos(tilt)])
    wall = columns[0]
    nipple = _tip(inside, outward, wall)
    if not 0.1 < nipple[0] / len(grey) < 0.92:
        return None
    length = abs((nipple[1] - wall) / outward[1]) * _CELL_MM
    zoom = np.divide(grey.shape, image.pixels.shape)
    return Landmarks((nipple + 0.5) / zoom - 0.5, pixel_size(image), -outward, float(length))


def is_upside_down(image: Mammogram) -> bool:
    return "H" in image.tags.downward


def _breast_alone(lit: Array) -> Array:
    """The largest part, up to the skin, without the borders and labels that touch it."""
    inside = cv2.erode(lit.view(np.uint8), disc(_MASK_MARGIN))
    body = opened(inside, _THICKEST_BORDER)
    count, parts, about, _ = cv2.connectedComponentsWithStats(body)
    if count == 1:
        return body
    largest = parts == 1 + about[1:, cv2.CC_STAT_AREA].argmax()
    near = cv2.dilate(largest.view(np.uint8), disc(2 * _LONGEST_NIPPLE + 1))
    return np.asarray(np.minimum(near, inside))


def _tip(inside: Array, outward: Array, wall: int) -> Array:
    """The middle of the foremost stretch of skin."""
    skin = max(cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
    points = skin[:, 0, ::-1].astype(float)
    from_wall = np.abs(points[:, 1] - wall)
    points = points[from_wall >= 0.4 * from_wall.max()]  # the belly's fold reaches far down
    reach = points @ outward
    middle = np.average(points, axis=0, weights=np.exp((reach - reach.max()) / _TIP_MM))
    return np.asarray(points[np.hypot(*(points - middle).T).argmin()])
