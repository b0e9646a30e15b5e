"""From a click or a box to the mass's own centre and size.

The network looks again from its own outline, so where it started hardly counts.
"""

import math
from dataclasses import replace

import cv2
import numpy as np
from scipy.special import expit

from mammoshape.imaging import resized
from mammoshape.mammogram import Array, Mammogram
from mammoshape.mass import Box
from mammoshape.modelfile import Graph
from mammoshape.prompts import Point
from mammoshape.segmentation.glance import EXTENT, SIDE, Glance, Place, glances
from mammoshape.segmentation.pieces import central_piece

# Chosen on CBIS-DDSM and CDD-CESM.
BOX_FILLING = 0.7  # a diameter, as a share of the box's mean side
_MOST_SHRINKING = 0.35
_INSET = SIDE // 6  # of the last square, within one that is half as wide again
_FAR_OFF = math.log(1.6)  # a first size that is wrong by more earns one more look
_CLICK_DIAMETERS_MM = (10, 16, 26)
# Without a spacing, as shares of the image's longer side. It may be a crop or a whole breast.
_CLICK_SHARES = (0.04, 0.065, 0.11, 0.2, 0.38)
_LEAST_PIXELS = 3
# In log odds.
_MISSING_THE_CLICK, _CHANGING_SIZE = 4.0, 5.0
# In normal tissue, an outline is unsure and wanders off to the nearest blob.
_SURENESS, _USUAL_DICE = 8.0, 0.85
_STRAYING = 9.0  # for each diameter between the start and the outline's centre
_USUAL_STRAY = {Box: 0.07, Point: 0.16}
_MOST_STRAY = 0.18  # beyond the usual; so a clear mass in a box's corner still counts


def settled(image: Mammogram, start: Box | Point, limit: Box, graph: Graph) -> Glance:
    """The last look at the mass within `limit`. Its `kinds` count the way there too.

    More looks than these let a faint mass's outline drift.
    """
    aspect = image.pixel_aspect
    if isinstance(start, Point):
        first = _at_the_click(image, start, limit, graph)
    else:
        (first,) = glances(image, [Place.of_box(start, aspect, BOX_FILLING)], graph, 1)
    begun, place = first.place, place_of(first, limit, aspect)
    if _change(begun, place) > _FAR_OFF:
        (first,) = glances(image, [place], graph, 1)
        place = place_of(first, limit, aspect)
    last = _near_and_far(image, place, graph)
    if first.kinds is None or last.kinds is None:
        return last
    kinds = (first.kinds + last.kinds) / 2
    across = begun.across if isinstance(start, Box) else place.across
    stray = np.hypot(*(place.centre - begun.centre) * (aspect, 1)) / across
    kinds[0] -= _STRAYING * min(stray - _USUAL_STRAY[type(start)], _MOST_STRAY)
    kinds[0] += _SURENESS * (last.expected_dice - _USUAL_DICE)
    return replace(last, kinds=kinds)


def _near_and_far(image: Mammogram, place: Place, graph: Graph) -> Glance:
    """The mean of two looks. Alone, the near one keeps too close to the outline before it."""
    wider = Place(place.centre, place.across * SIDE / (SIDE - 2 * _INSET))
    near, far = glances(image, [place, wider], graph, 1)
    middle = resized(far.logits[_INSET:-_INSET, _INSET:-_INSET], (SIDE, SIDE))
    kinds = None if near.kinds is None or far.kinds is None else (near.kinds + far.kinds) / 2
    return Glance(place, (near.logits + middle) / 2, kinds)


def place_of(glance: Glance, limit: Box, aspect: float) -> Place:
    """The centre and diameter of what the network outlined."""
    before, extent = glance.place, glance.place.extent(aspect)
    rows, columns = (
        centre + ((np.arange(SIDE) + 0.5) / SIDE - 0.5) * length
        for centre, length in zip(before.centre, extent, strict=True)
    )
    allowed = np.outer(_within(rows, limit.y0, limit.y1), _within(columns, limit.x0, limit.x1))
    if not (inside := (glance.logits > 0) & allowed).any():
        return before
    near = cv2.dilate(central_piece(inside).view(np.uint8), np.ones((7, 7), np.uint8))
    weights = expit(2 * glance.logits) * near * allowed
    area = float(weights.sum())
    centre = np.array([weights.sum(axis=1) @ rows, weights.sum(axis=0) @ columns]) / area
    across = 2 * math.sqrt(area / math.pi) * EXTENT * before.across / SIDE
    return Place(centre, max(across, _MOST_SHRINKING * before.across, _LEAST_PIXELS))


def _change(before: Place, after: Place) -> float:
    return abs(math.log(after.across / before.across))


def _within(places: Array, start: int, stop: int) -> Array:
    return np.asarray((places >= start) & (places <= stop))


def _at_the_click(image: Mammogram, click: Point, limit: Box, graph: Graph) -> Glance:
    """A click has no size, so several are tried, and the outline most like a mass wins."""
    aspect, spot = image.pixel_aspect, np.array([click.y, click.x]) + 0.5
    if image.spacing:
        diameters = np.divide(_CLICK_DIAMETERS_MM, image.spacing[1])
    else:
        diameters = np.multiply(_CLICK_SHARES, max(np.multiply(image.pixels.shape, (aspect, 1))))
    places = [Place(spot, max(across, _LEAST_PIXELS)) for across in diameters.tolist()]

    def merit(glance: Glance) -> float:
        at_click = glance.logits[SIDE // 2, SIDE // 2]
        likeness = 0 if glance.kinds is None else glance.kinds[0]
        change = _change(glance.place, place_of(glance, limit, aspect))
        return float(likeness + _MISSING_THE_CLICK * np.tanh(at_click) - _CHANGING_SIZE * change)

    return max(glances(image, places, graph, 1), key=merit)
