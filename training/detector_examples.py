"""Training examples for the detector: squares of whole images, and the maps they should give."""

from collections.abc import Sequence

import cv2
import lookalikes
import numpy as np
from films import Film
from generated import SIDE, generated_mass, log_uniform
from numpy.random import Generator
from scanners import another_system, random_pose

from mammoshape.detection.breast import PIXEL_MM, levelled
from mammoshape.detection.peaks import UNIT
from mammoshape.imaging import resized
from mammoshape.mammogram import Array
from mammoshape.mass import Mass

STRIDE = 8
_PEAK_WIDTH = 0.22  # of the mass
_USUAL_SIZE = 34  # pixels; a larger mass fills more cells, and must not count for more


class DetectorExamples:
    """`false_marks` holds, for each film, the places where the network is now wrong."""

    def __init__(self, films: Sequence[Film], random: Generator) -> None:
        self.films, self.random = films, random
        self.false_marks: dict[Film, list[Array]] = {}
        self.generated = [np.float16(generated_mass(random)) for _ in range(200)]

    def pair(self, side: int) -> list[tuple[Array, Array]]:
        """Two squares of one film, each with its targets: one at a mass, and one elsewhere."""
        random = self.random
        film = self.films[random.integers(len(self.films))]
        grey = another_system(film.grey, film.pixel_mm, random)
        seen = levelled(grey, film.breast)
        centres = [self._elsewhere(film), self._elsewhere(film)]
        if film.masses:
            box = film.masses[random.integers(len(film.masses))].mass.box
            centres[0] = np.array([box.y0 + box.y1, box.x0 + box.x1]) / 2
        return [self._square(film, seen, centre, side) for centre in centres]

    def _elsewhere(self, film: Film) -> Array:
        wrong = self.false_marks.get(film)
        if wrong and self.random.random() < 0.65:
            return wrong[self.random.integers(len(wrong))]
        places = np.argwhere(film.breast[::8, ::8]) * 8
        return places[self.random.integers(len(places))]

    def _square(self, film: Film, seen: Array, centre: Array, side: int) -> tuple[Array, Array]:
        random = self.random
        zoom = film.pixel_mm / PIXEL_MM * np.exp(np.clip(random.normal(0, 0.2), -0.5, 0.5))
        linear = zoom * random_pose(random)
        shift = side * random.uniform(0.25, 0.75, 2) - linear @ centre[::-1]
        square = cv2.warpAffine(
            seen, np.c_[linear, shift], (side, side), borderMode=cv2.BORDER_REPLICATE
        )
        masses, unsure = [], np.zeros((side, side), np.uint8)
        for region in film.regions:
            corner = linear @ (region.mass.box.x0, region.mass.box.y0) + shift
            crop = region.mass.crop.view(np.uint8)
            mask = cv2.warpAffine(crop, np.c_[linear, corner], (side, side))
            is_whole = mask.sum() > 0.6 * region.mass.area * zoom**2
            if is_whole and not region.unsure:
                masses.append(mask)
            else:
                unsure |= mask
        self._clutter(square, masses)
        square = square * log_uniform(random, 0.75, 1.35) + random.normal(0, 0.2)
        noise = random.standard_normal(square.shape, np.float32) * log_uniform(random, 0.005, 0.15)
        return square + noise, _targets(masses, unsure)

    def _clutter(self, square: Array, masses: list[Array]) -> None:
        """Sometimes add a calcification, lettering, or a generated mass, which joins `masses`."""
        random, place = self.random, self.random.uniform(0.2, 0.8, 2) * square.shape
        if (draw := random.random()) < 0.12:
            speck = lookalikes.calcification(log_uniform(random, 1.5, 11), random)
            lookalikes.add(square, speck * random.uniform(2, 6), place)
        elif draw < 0.16:
            word = lookalikes.lettering(log_uniform(random, 12, 40), random)
            lookalikes.add(square, word * random.uniform(2, 7), place)
        elif draw < 0.22 and not masses:
            side = round(SIDE * log_uniform(random, 0.22, 1.2))
            cover, shadow = (
                resized(np.float32(part), (side, side))
                for part in self.generated[random.integers(len(self.generated))]
            )
            lookalikes.add(square, shadow * random.uniform(1, 3), place)
            mask = np.zeros_like(square)
            lookalikes.add(mask, cover, place)
            if mask.max() > 0.5:
                masses.append(np.uint8(mask > 0.5))
        np.minimum(square, 5, out=square)


def _targets(masses: list[Array], unsure: Array) -> Array:
    """For each cell: heat, the way to the centre, the log of the size, and the cell's weight."""
    cells = len(unsure) // STRIDE
    places = (np.mgrid[:cells, :cells] + 0.5) * STRIDE
    targets = np.zeros((6, cells, cells), np.float32)
    near_unsure = resized(unsure.astype(np.float32), (cells, cells)) > 0
    targets[5] = ~near_unsure
    for mask in masses:
        box = Mass.from_crop(mask.view(bool), (0, 0), mask.shape).box
        size = np.array(box.shape)[:, None, None]
        way = np.array([box.y0, box.x0])[:, None, None] + size / 2 - places
        heat = np.exp(-0.5 * ((way / np.maximum(_PEAK_WIDTH * size, 4.5)) ** 2).sum(0))
        heat /= max(heat.max(), 0.5)
        weight = np.clip(_USUAL_SIZE**2 / box.area, 0.2, 1.5)
        log_size = np.broadcast_to(np.log(size / UNIT), way.shape)
        own = [heat, *way / UNIT, *log_size, np.full_like(heat, weight)]
        targets = np.where(heat > np.maximum(targets[0], 0.02), np.float32(own), targets)
    return targets
