"""One look of the outlining network at a place: what is there, and its rough outline.

The network is told a centre and a size, and never sees the box.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy.special import expit

from mammoshape.errors import InputError
from mammoshape.imaging import framed, resized
from mammoshape.mammogram import Array, Mammogram
from mammoshape.mass import Box, Mass
from mammoshape.modelfile import Graph
from mammoshape.segmentation.framing import equalised, facing_flips, standardised

SIDE = 96
EXTENT = 2.5  # the input's side, in diameters
# What a place without a mass may show, in the order of the network's outputs.
OTHER_KINDS = ("tissue", "muscle", "nipple", "calcification", "label")


@dataclass(frozen=True)
class Place:
    """A (row, column) centre, and a diameter in pixel widths. Pixel i spans i to i + 1."""

    centre: Array
    across: float

    @classmethod
    def of_box(cls, box: Box, aspect: float, filling: float) -> Self:
        """For a mass whose diameter is this share of the box's mean side."""
        centre = np.array([box.y0 + box.y1, box.x0 + box.x1]) / 2
        return cls(centre, filling * math.sqrt(box.area * aspect))

    @classmethod
    def of_mass(cls, mass: Mass, aspect: float) -> Self:
        """The centroid, and the diameter of a disc of the same area."""
        moments = cv2.moments(np.ascontiguousarray(mass.crop).view(np.uint8), binaryImage=True)
        centre = np.array([moments["m01"], moments["m10"]]) / moments["m00"] + 0.5
        across = 2 * math.sqrt(moments["m00"] * aspect / math.pi)
        return cls(np.add(centre, (mass.box.y0, mass.box.x0)), across)

    def extent(self, aspect: float) -> Array:
        """The rows and columns of the physical square that a network sees."""
        return np.array([EXTENT * self.across / aspect, EXTENT * self.across])

    def square(self, image: Mammogram, side: int) -> Array:
        return framed(image.pixels, self.centre, self.extent(image.pixel_aspect), side)


@dataclass(frozen=True)
class Glance:
    """`logits` cover the place's square. `kinds` has the log odds of a mass, then `OTHER_KINDS`."""

    place: Place
    logits: Array
    kinds: Array | None

    @property
    def expected_dice(self) -> float:
        """Of the outline, if the network's probabilities are right."""
        inside, chosen = expit(self.logits), self.logits > 0
        return float(2 * inside[chosen].sum() / (inside.sum() + np.count_nonzero(chosen) + 1e-6))


def network_input(square: Array) -> Array:
    inset = len(square) // 6
    return np.stack([standardised(square, inset), equalised(square, inset)])


def glances(image: Mammogram, places: Sequence[Place], graph: Graph, views: int) -> list[Glance]:
    """Each is the mean over this many mirror images: 1, 2 or 4."""
    seen = [network_input(place.square(image, SIDE)) for place in places]
    flips = [facing_flips(each[0], views) for each in seen]
    batch = [np.flip(each, axes) for each, own in zip(seen, flips, strict=True) for axes in own]
    maps, *more = graph(np.stack(batch))
    if maps.shape[:2] != (len(batch), 1) or maps.ndim != 4 or not np.isfinite(maps).all():
        raise InputError(f"A segmenter must give one map of numbers. This one gave {maps.shape}.")
    has_kinds = bool(more) and more[0].shape == (len(batch), 1 + len(OTHER_KINDS))
    found = []
    for index, (place, own) in enumerate(zip(places, flips, strict=True)):
        rows = slice(index * views, (index + 1) * views)
        turned_back = [np.flip(m, axes) for m, axes in zip(maps[rows, 0], own, strict=True)]
        logits = resized(np.array(turned_back).mean(axis=0), (SIDE, SIDE))
        found.append(Glance(place, logits, more[0][rows].mean(axis=0) if has_kinds else None))
    return found
