"""Training examples for the segmenter: real masses, generated ones, and boxes with no mass."""

from collections.abc import Sequence

import cv2
import numpy as np
from generated import SIDE, generated_mass, generated_tissue, log_uniform
from numpy.random import Generator
from scanners import loose_box, rescanned, turned

from mammoshape.imaging import blurred, resized
from mammoshape.mammogram import Array
from mammoshape.mass import Box, Mass
from mammoshape.segmentation.network import around, network_input

GENERATED_SHARE, EMPTY_SHARE = 0.22, 0.06


class Examples:
    def __init__(
        self, real: Sequence[tuple[Array, Array]], random: Generator, pool: int = 3000
    ) -> None:
        self.real, self.random = real, random
        self.masses = [np.float16(generated_mass(random)) for _ in range(pool)]
        self.tissues = [generated_tissue(random) for _ in range(pool // 10)]

    def scene(self) -> tuple[Array, Array]:
        """One scene through two boxes: the network's inputs, and their true masks."""
        random, draw = self.random, self.random.random()
        if draw < EMPTY_SHARE:
            image, mask = self.empty()
        elif draw < EMPTY_SHARE + GENERATED_SHARE:
            image, mask = self._generated()
        else:
            image, mask = self._pick(self.real)
            # More tissue, or the window's border would give away a wide box.
            extra = max(image.shape) // 6
            image, mask = np.pad(image, extra, "reflect"), np.pad(mask, extra)
        image, mask = turned(image, mask, random)
        if random.random() < 0.6:
            image, mask = rescanned(image, mask, random, coarse=0.35)
        if random.random() < 0.06:
            image, mask = self._at_the_edge(image, mask)
        boxes = [self._box(mask) for _ in range(2)]
        mask = mask * (draw >= EMPTY_SHARE)
        return (
            np.array([network_input(image, box) for box in boxes]),
            np.array([around(mask, box).clip(0, 1) for box in boxes]),
        )

    def _pick(self, items: Sequence):
        return items[self.random.integers(len(items))]

    def _box(self, mask: Array) -> Box:
        draw = self.random.random()
        if draw < 0.8:
            return loose_box(mask, self.random, 0.25)
        if draw < 0.87:
            return loose_box(mask, self.random, 0.06)
        tight = loose_box(mask, self.random, 0.25)
        extra = np.array(tight.shape) * self.random.uniform(0.15, 0.35)
        return tight.grown(*extra).clipped(mask.shape)

    def _real_tissue(self) -> Array:
        """The largest square beside a real mass."""
        image, mask = self._pick(self.real)
        turns = self.random.integers(4)
        image, box = np.rot90(image, turns), Mass.from_mask(np.rot90(mask, turns) > 0.5).box
        side = max(min(box.y0, image.shape[1]), 12)
        left = self.random.integers(max(image.shape[1] - side, 0) + 1)
        patch = np.ascontiguousarray(image[:side, left : left + side])
        patch = cv2.resize(patch, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
        return (patch - patch.mean()) / (patch.std() + 1e-3)

    def _ground(self) -> Array:
        random, draw = self.random, self.random.random()
        noise = random.standard_normal((SIDE, SIDE), np.float32)
        if draw < 0.45:
            return self._real_tissue() + self._pick(self.tissues) * log_uniform(random, 0.1, 0.7)
        if draw < 0.85:
            return self._pick(self.tissues) + 0.05 * noise
        noise = blurred(noise, log_uniform(random, 0.3, 4))
        return noise / noise.std()

    def _generated(self) -> tuple[Array, Array]:
        random = self.random
        cover, shadow = self._pick(self.masses).astype(np.float32)
        contrast = (
            log_uniform(random, 1.8, 7) if random.random() < 0.75 else log_uniform(random, 7, 40)
        )
        image = self._ground() + contrast * shadow
        if random.random() < 0.15:  # a neighbour
            shift = np.round(SIDE * 0.48 * np.sin(random.uniform(0, 7) + np.array([0, np.pi / 2])))
            other = np.roll(self._pick(self.masses)[1], shift.astype(int), (0, 1))
            image += other * contrast * random.uniform(0.3, 1.2)
        if random.random() < 0.2:  # the breast thins towards the skin, and ends
            skin = SIDE * random.uniform(0.7, 1)
            thickness = np.sqrt(
                np.clip((skin - np.arange(SIDE)) / (SIDE * random.uniform(0.1, 0.8)), 0, 1)
            )
            image = np.where(
                thickness > 0, image + contrast * random.uniform(0.5, 3) * thickness, -1
            )
        return image.astype(np.float32), cover

    def empty(self) -> tuple[Array, Array]:
        """Tissue, noise or clutter; the mask only places the boxes."""
        random, cover = self.random, self._pick(self.masses)[0].astype(np.float32)
        if random.random() < 0.7:
            return self._ground().astype(np.float32), cover
        image = np.zeros((SIDE, SIDE), np.float32)
        for _ in range(random.integers(1, 60)):
            corners = random.integers(-SIDE // 2, SIDE * 3 // 2, (random.integers(3, 6), 2))
            cv2.fillPoly(image, [corners.astype(np.int32)], random.random())
        small = resized(image, (int(SIDE * random.uniform(0.3, 1)),) * 2)
        return resized(small, image.shape) + self._pick(self.tissues) * log_uniform(
            random, 0.01, 0.2
        ), cover

    def _at_the_edge(self, image: Array, mask: Array) -> tuple[Array, Array]:
        turns = self.random.integers(4)
        image, mask = np.rot90(image, turns), np.rot90(mask, turns)
        box = loose_box(mask, self.random, 0)
        start = max(box.x0 + round(box.shape[1] * self.random.uniform(-0.1, 0.4)), 0)
        return tuple(np.ascontiguousarray(np.rot90(a[:, start:], -turns)) for a in (image, mask))
