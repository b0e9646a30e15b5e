"""Whole images with their masses, read from any manifests, and the one split by patient."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import mammoshape as ms
from mammoshape import fingerprints
from mammoshape.detection.breast import breast_mask, pixel_size
from mammoshape.exam.manifest import is_unsure, open_manifest
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import View
from mammoshape.imaging import resized, unit_range
from mammoshape.mammogram import Array
from mammoshape.prompts import bounds

HELD_OUT = 0  # the fold that no bundled network learns from
FOLDS = 5
_HELD_OUT_PERCENT = 15
_FINEST_MM = 0.15  # finer images are shrunk, to fit in memory


def fold_of(view: View) -> int:
    """It follows from the patient's id alone, so every manifest and every recipe agrees."""
    number = zlib.crc32((view.patient or view.name).encode())
    return HELD_OUT if number % 100 < _HELD_OUT_PERCENT else 1 + number // 100 % (FOLDS - 1)


@dataclass(frozen=True)
class MarkedRegion:
    """A row of a manifest. Without a mask, the `mass` is its whole box and not `outlined`.

    An `unsure` one, by the column of that name, is taught neither as a mass nor as normal tissue.
    """

    mass: ms.Mass
    outlined: bool
    unsure: bool
    mark: Mark


@dataclass(frozen=True, eq=False)
class Film:
    """`grey` is 8-bit, with square pixels of `pixel_mm`. `prints` recognise the original."""

    view: View
    grey: Array
    pixel_mm: float
    breast: Array
    regions: list[MarkedRegion]
    prints: set[str]

    @property
    def masses(self) -> list[MarkedRegion]:
        return [region for region in self.regions if not region.unsure]

    @property
    def image(self) -> ms.Mammogram:
        return ms.Mammogram(self.grey, (self.pixel_mm, self.pixel_mm))

    def is_normal_at(self, centre: Array, reach: float = 0) -> bool:
        """Whether no region's box comes within `reach` pixels of this (row, column)."""
        y, x = centre
        return not any(
            box.x0 - reach <= x <= box.x1 + reach and box.y0 - reach <= y <= box.y1 + reach
            for box in (region.mass.box for region in self.regions)
        )


def read_films(manifests: Iterable[Path]) -> list[Film]:
    """A row with only an image is a normal one."""
    opened = (open_manifest(path, allow_unmarked=True) for path in manifests)
    return [_film(view) for manifest in opened for view in manifest.views]


def read_crops(manifests: Iterable[Path]) -> list[Film]:
    """Windows around masses. They are mirrored outward, or their border would tell the size."""
    crops = []
    for film in read_films(manifests):
        extra = max(film.grey.shape) // 2
        grey = np.pad(film.grey, extra, "reflect")
        regions = [
            replace(region, mass=ms.Mass.from_mask(np.pad(region.mass.to_mask(), extra)))
            for region in film.regions
        ]
        crops.append(replace(film, grey=grey, breast=np.pad(film.breast, extra), regions=regions))
    return crops


def for_training(films: Iterable[Film]) -> list[Film]:
    return [film for film in films if fold_of(film.view) != HELD_OUT]


def held_out(films: Iterable[Film]) -> list[Film]:
    return [film for film in films if fold_of(film.view) == HELD_OUT]


def _film(view: View) -> Film:
    image = view.image()
    pixel = pixel_size(image)
    pixel_mm = max(*pixel, _FINEST_MM)
    shape = tuple(np.round(pixel / pixel_mm * image.pixels.shape).astype(int).tolist())
    grey = resized(unit_range(image.pixels), shape)
    regions, prints = [], fingerprints.of_image(image.pixels)
    for mark in view.marks:
        if mark.mask:
            mass = ms.read_mask(mark.mask.path, image)
        elif mark.prompt:
            box = bounds(mark.prompt).clipped(image.pixels.shape)
            mass = ms.Mass(np.ones(box.shape, bool), box, image.pixels.shape)
        else:
            continue
        prints |= fingerprints.of_pixels(image, mass)
        if shape != image.pixels.shape:
            mass = ms.Mass.from_mask(resized(mass.to_mask().astype(np.float32), shape) > 0.5)
        regions.append(MarkedRegion(mass, bool(mark.mask), is_unsure(mark), mark))
    return Film(view, np.uint8(grey * 255 + 0.5), pixel_mm, breast_mask(grey), regions, prints)
