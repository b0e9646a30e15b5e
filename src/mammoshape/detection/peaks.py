"""From a detector's maps to candidates."""

from dataclasses import dataclass

import cv2
import numpy as np

from mammoshape.detection.breast import Breast
from mammoshape.errors import InputError
from mammoshape.mammogram import Array
from mammoshape.modelfile import Graph

SIDE_MULTIPLE = 32
UNIT = 32  # pixels; the maps give offsets and sizes in these
MAX_CANDIDATES = 20
_APART = 0.6  # of the better candidate's size


@dataclass(frozen=True)
class Candidate:
    """A (row, column) centre and size in the image's pixels, and the log odds of a mass."""

    centre: Array
    size: Array
    logit: float


def candidates(breast: Breast, graph: Graph) -> list[Candidate]:
    """The peaks of the heat map that lie in the breast, best first."""
    missing = [(0, -side % SIDE_MULTIPLE) for side in breast.seen.shape]
    seen, inside = np.pad(breast.seen, missing, "edge"), np.pad(breast.inside, missing)
    maps = _checked(graph(seen[None, None])[0], seen.shape)
    stride, heat = len(seen) // maps.shape[1], maps[0]
    is_peak = heat == cv2.dilate(heat, np.ones((3, 3), np.uint8))
    cells = np.argwhere(is_peak & inside[stride // 2 :: stride, stride // 2 :: stride])
    found: list[Candidate] = []
    for cell in cells[np.argsort(-heat[*cells.T], kind="stable")][: 2 * MAX_CANDIDATES]:
        logit, *geometry = maps[:, *cell].tolist()
        centre = breast.in_image((cell + 0.5) * stride + np.multiply(geometry[:2], UNIT))
        size = np.exp(np.clip(geometry[2:], -2, 3)) * UNIT / breast.zoom
        if all(np.hypot(*(centre - other.centre) / other.size) > _APART for other in found):
            found.append(Candidate(centre, size, logit))
    return found[:MAX_CANDIDATES]


def _checked(maps: Array, shape: tuple[int, ...]) -> Array:
    strides = [
        s for s in (1, 2, 4, 8, 16, 32) if maps.shape == (1, 5, shape[0] // s, shape[1] // s)
    ]
    if not strides or not np.isfinite(maps).all():
        raise InputError(
            f"A detector must give five maps of numbers for an image. This one gave {maps.shape}."
        )
    return np.asarray(maps[0], np.float32)
