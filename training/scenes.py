"""Squares of tissue around one place, for the networks that look at a single mass.

A scene is a float image and its mass's mask, in a random pose and as another scanner would show it.
"""

import copy
from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass
from typing import Self

import anatomy
import lookalikes
import numpy as np
import skimage.color
import skimage.data
from films import Film, MarkedRegion
from generated import generated_mass, generated_tissue, log_uniform
from numpy.random import Generator
from scanners import digital_look, rescanned, turned

from mammoshape.detection.breast import breast_in
from mammoshape.detection.peaks import candidates
from mammoshape.detection.second_look import place_of_candidate
from mammoshape.imaging import blurred, framed, resized
from mammoshape.mammogram import Array
from mammoshape.mass import Mass
from mammoshape.modelfile import Graph
from mammoshape.segmentation.glance import Place

_TURNING_ROOM = 1.42
_CANDIDATES = 10  # of each film
_TRIES = 200
# Public-domain and CC0 pictures in scikit-image. The others stay unseen, for the tests.
_PHOTOGRAPHS = ("chelsea", "coffee", "rocket", "brick", "grass", "gravel", "text")


@dataclass(frozen=True)
class Aim:
    """How a square of `side` pixels lies on its mass.

    `extent` is its side and `offset` the way from the mass's centre to its own, in diameters.
    """

    side: int
    extent: float
    offset: Array

    @property
    def across(self) -> float:
        return self.side / self.extent

    @property
    def room(self) -> int:
        """The side of a square that still fills this one after any turn."""
        return self.side + 2 * round(self.side * (_TURNING_ROOM - 1) / 2)

    def cut(self, pixels: Array, centre: Array, across: float) -> Array:
        extent = np.full(2, across * self.room / self.across)
        return framed(pixels, centre + self.offset * across, extent, self.room)


@dataclass(frozen=True)
class Spot:
    """A place on a film, in its pixels, and which of the other kinds it shows if it is no mass."""

    film: Film
    centre: Array
    across: float
    kind: int = anatomy.TISSUE


class Scenes:
    """`films` are whole images. A `detector` finds the places that look most like masses."""

    def __init__(self, films: Sequence[Film], detector: Graph | None, random: Generator) -> None:
        self.films, self.random = films, random
        self.parts = {film: anatomy.parts_of(film) for film in films}
        self.false_marks: list[Spot] = []
        if detector:
            self.false_marks = [x for film in films for x in self._false_marks(film, detector)]
        self.generated = [_trimmed(*generated_mass(random, 352)) for _ in range(1200)]
        self.textures = [generated_tissue(random) for _ in range(150)]
        pictures = (skimage.img_as_float32(getattr(skimage.data, name)()) for name in _PHOTOGRAPHS)
        self.photographs = [skimage.color.rgb2gray(p) if p.ndim == 3 else p for p in pictures]

    def only(self, films: Collection[Film], random: Generator) -> Self:
        """The same, but drawn from those of its films that are among these."""
        fewer, films = copy.copy(self), set(films)
        fewer.films, fewer.random = [film for film in self.films if film in films], random
        fewer.false_marks = [spot for spot in self.false_marks if spot.film in films]
        return fewer

    def pick(self, items: Sequence):
        return items[self.random.integers(len(items))]

    def real_mass(self, film: Film, region: MarkedRegion, aim: Aim) -> tuple[Array, Array]:
        """A square around a marked mass, and its mask. Pass both to `finished`."""
        centre, across = astuple(Place.of_mass(region.mass, 1))
        rim = round(across / 5) + 3
        box = region.mass.box.grown(rim, rim)
        mask = aim.cut(region.mass.within(box).view(np.uint8), centre - (box.y0, box.x0), across)
        return aim.cut(film.grey, centre, across), mask.clip(0, 1)

    def generated_mass(self, aim: Aim) -> tuple[Array, Array]:
        """A generated mass on real or generated tissue, and its mask. Pass both to `finished`."""
        random = self.random
        cover, shadow = self._placed(aim)
        contrast = log_uniform(random, *((1.8, 7) if random.random() < 0.75 else (7, 40)))
        image = self._ground(aim, may_be_real=contrast < 10) + np.float32(contrast) * shadow
        if random.random() < 0.15:  # a neighbour
            way = random.uniform(1.3, 1.8) * np.sin(random.uniform(0, 7) + np.array([0, np.pi / 2]))
            _, other = self._placed(Aim(aim.side, aim.extent, aim.offset + way))
            image += other * np.float32(contrast * random.uniform(0.3, 1.2))
        return image, cover

    def no_mass(self, aim: Aim, hard: float) -> tuple[Array, int]:
        """A square without a mass, to pass to `finished`, and the index of what it shows.

        `hard` is the share of squares that come from the detector's false marks.
        """
        random = self.random
        if random.random() < hard:
            spot = self.pick(self.false_marks)
            return aim.cut(spot.film.grey, spot.centre, spot.across), spot.kind
        draw, middle = random.random(), np.full(2, aim.room / 2) - aim.offset * aim.across
        if draw < 0.1:
            return self._not_a_breast(aim), anatomy.TISSUE
        if draw < 0.24:
            image = self._real_ground(aim, (3, 16))
            speck = lookalikes.calcification(aim.across * log_uniform(random, 0.08, 0.85), random)
            lookalikes.add(image, speck * log_uniform(random, 4.5, 25), middle)
            return image, anatomy.CALCIFICATION
        if draw < 0.3:
            image = self._ground(aim, may_be_real=True)
            word = lookalikes.lettering(aim.across * log_uniform(random, 0.4, 1.6), random)
            lookalikes.add(image, word * log_uniform(random, 8, 200), middle)
            return image, anatomy.LABEL
        kinds = anatomy.TISSUE, anatomy.MUSCLE, anatomy.NIPPLE, anatomy.LABEL
        spot = self._anywhere(random.choice(kinds, p=(0.55, 0.13, 0.22, 0.1)), (7, 30))
        return aim.cut(spot.film.grey, spot.centre, spot.across), spot.kind

    def finished(self, image: Array, mask: Array, aim: Aim, coarse: float) -> tuple[Array, Array]:
        """Turned, cut to size and rescanned. A share `coarse` loses resolution."""
        random, inset = self.random, (aim.room - aim.side) // 2
        image, mask = (
            np.ascontiguousarray(each[inset:-inset, inset:-inset])
            for each in turned(np.float32(image), np.float32(mask), random)
        )
        if random.random() < 0.3:
            image = digital_look(image, aim.across / log_uniform(random, 9, 25), random)
        if random.random() < 0.6:
            image = rescanned(image, aim.across, random, coarse)
        if random.random() < 0.08:  # the image ends nearby, and its edge repeats
            edge = round(aim.side / 2 - aim.across * random.uniform(0.15, 0.9))
            turns = random.integers(4)
            for each in (np.rot90(image, turns), np.rot90(mask, turns)):
                each[: max(edge, 0)] = each[max(edge, 0)]
        return image, mask

    def _false_marks(self, film: Film, detector: Graph) -> list[Spot]:
        spots, parts = [], self.parts[film]
        for rank, found in enumerate(candidates(breast_in(film.image), detector)[:_CANDIDATES]):
            across = place_of_candidate(found, 1).across
            if film.is_normal_at(found.centre, 0.3 * across):
                cell = np.int64(found.centre * film.pixel_mm / anatomy.CELL_MM)
                kind = parts[*cell.clip(0, np.subtract(parts.shape, 1))]
                # Those that the detector liked best come most often.
                spots += [Spot(film, found.centre, across, kind)] * (3 if rank < 4 else 1)
        return spots

    def _anywhere(self, kind: int, diameters_mm: tuple[float, float]) -> Spot:
        """A spot of this kind, or of plain tissue if the films have none."""
        random = self.random
        for _ in range(_TRIES):
            film = self.pick(self.films)
            parts = self.parts[film]
            cells = np.argwhere(parts == kind)
            if kind == anatomy.LABEL and len(cells):  # rather on something than on bare air
                lit = resized(film.grey, parts.shape)[*cells.T] > 40
                cells = cells[lit] if lit.any() else cells
            if not len(cells):
                continue
            cell = self.pick(cells)
            if kind == anatomy.NIPPLE and random.random() < 0.7:
                nipple = anatomy.nipple_of(film, parts)
                cell = cell if nipple is None else nipple
            centre = (cell + random.random(2)) * anatomy.CELL_MM / film.pixel_mm
            across = log_uniform(random, *diameters_mm) / film.pixel_mm
            is_on_film = (centre < film.grey.shape).all()
            if is_on_film and film.is_normal_at(centre, 0.6 * across):
                return Spot(film, centre, across, kind)
        if kind == anatomy.TISSUE:
            raise SystemExit("These images show no tissue beside their masses. Give whole images.")
        return self._anywhere(anatomy.TISSUE, diameters_mm)

    def _placed(self, aim: Aim) -> tuple[Array, Array]:
        cover, shadow, centre, across = self.pick(self.generated)
        return aim.cut(cover, centre, across).clip(0, 1), aim.cut(shadow, centre, across)

    def _real_ground(self, aim: Aim, diameters_mm: tuple[float, float]) -> Array:
        kind = anatomy.TISSUE if self.random.random() < 0.9 else anatomy.NIPPLE
        spot = self._anywhere(kind, diameters_mm)
        ground = aim.cut(spot.film.grey, spot.centre, spot.across)
        return (ground - ground.mean()) / (ground.std() + 1e-3)

    def _ground(self, aim: Aim, may_be_real: bool) -> Array:
        """Of about unit variance."""
        random, draw = self.random, self.random.random()
        texture = resized(self.pick(self.textures), (aim.room, aim.room))
        if draw < 0.5 and may_be_real:
            return self._real_ground(aim, (8, 30)) + texture * log_uniform(random, 0.05, 0.6)
        noise = random.standard_normal(texture.shape, np.float32)
        if draw < 0.85:
            return texture + noise * log_uniform(random, 0.02, 0.2)
        noise = blurred(noise, log_uniform(random, 0.3, 4))
        return noise / noise.std()

    def _not_a_breast(self, aim: Aim) -> Array:
        """Noise, a slope, or part of a photograph."""
        random = self.random
        if random.random() < 0.5:
            slope = np.linspace(0, log_uniform(random, 0.1, 30), aim.room, dtype=np.float32)
            return self._ground(aim, may_be_real=False) + slope
        photograph = self.pick(self.photographs)
        centre = random.uniform(0.15, 0.85, 2) * photograph.shape
        return aim.cut(photograph, centre, log_uniform(random, 25, 200)) * random.choice([-1, 1])


def _trimmed(cover: Array, shadow: Array) -> tuple[Array, Array, Array, float]:
    """A generated mass without most of its empty border, with its centre and diameter."""
    inset = len(cover) // 6
    cover, shadow = (np.pad(each[inset:-inset, inset:-inset], 1) for each in (cover, shadow))
    return cover, shadow, *astuple(Place.of_mass(Mass.from_mask(cover > 0.5), 1))
