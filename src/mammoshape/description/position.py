"""Where in the breast a mass lies, as far as one view tells."""

import math
import weakref
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mammoshape.description.landmarks import Landmarks, is_upside_down, landmarks_of
from mammoshape.mammogram import Mammogram
from mammoshape.mass import Mass

_FROM_THE_SIDE = ("MLO", "ML", "LM", "LMO")
_CENTRAL_MM = 10  # from the nipple's line
_LARGEST_SHARE = 0.3  # of the image's longer side; around a larger mass, the image is a crop
_LANDMARKS: weakref.WeakKeyDictionary[Mammogram, Landmarks | None] = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class Position:
    """Where the mass's centre lies, measured along the line from the nipple to the chest wall.

    It lies `behind` the nipple, and `above` that line as the image is shown. The line's `length` is
    the breast's depth. All are in mm; an image without a spacing is taken to be of a usual size.
    `half` is `upper`, `lower`, `outer`, `inner` or `central`, or empty if the view does not tell.
    """

    behind: float
    above: float
    length: float
    distance_in_pixels: float
    half: str

    @property
    def distance(self) -> float:
        return math.hypot(self.behind, self.above)

    @property
    def depth(self) -> str:
        third = min(max(int(3 * self.behind / self.length), 0), 2)
        return ("anterior", "middle", "posterior")[third]


def position_of(image: Mammogram, mass: Mass) -> Position | None:
    """None on a crop, and on a special view, which shows only a part of the breast."""
    if image.tags.modifier or max(mass.box.shape) > _LARGEST_SHARE * max(image.pixels.shape):
        return None
    if image not in _LANDMARKS:
        _LANDMARKS[image] = landmarks_of(image)
    if (landmarks := _LANDMARKS[image]) is None:
        return None
    behind, above = landmarks.offsets(np.array(mass.box.centre[::-1]))
    in_pixels = math.hypot(behind, above) / float(landmarks.pixel[1])
    half = _half(above, _halves(image, landmarks))
    return Position(behind, above, landmarks.length, in_pixels, half)


def quadrant_of(halves: Mapping[str, str]) -> str:
    """From the half that each projection shows."""
    vertical = next((halves[name] for name in _FROM_THE_SIDE if halves.get(name)), "")
    return " ".join(dict.fromkeys(filter(None, (vertical, halves.get("CC")))))


def _half(above: float, halves: tuple[str, str] | None) -> str:
    if halves is None:
        return ""
    if abs(above) < _CENTRAL_MM:
        return "central"
    top, foot = halves
    return top if above > 0 else foot


def _halves(image: Mammogram, landmarks: Landmarks) -> tuple[str, str] | None:
    """What lies towards the image's top, and towards its foot."""
    tags = image.tags
    if tags.projection in _FROM_THE_SIDE:
        return ("lower", "upper") if is_upside_down(image) else ("upper", "lower")
    if tags.projection != "CC" or not tags.side:
        return None
    if tags.downward[:1] in ("L", "R"):
        return ("inner", "outer") if tags.downward[0] == tags.side else ("outer", "inner")
    # Hung as usual, the outer side is up. Any other way may be mirrored or turned over.
    return ("outer", "inner") if landmarks.faces_right == (tags.side == "L") else None
