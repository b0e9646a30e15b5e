"""The ways to outline a mass: the bundled networks, classical methods, or a user's ONNX file."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from typing import Protocol

import numpy as np

from mammoshape.doubts import LOOKS_LIKE, NO_MASS, Doubt
from mammoshape.errors import InputError
from mammoshape.imaging import unit_range
from mammoshape.mammogram import Array, Mammogram
from mammoshape.mass import Box, Mass
from mammoshape.modelfile import Graph, NetworkFile, bundled_network, bundled_sha256, version_of
from mammoshape.origins import Automatic
from mammoshape.prompts import Point
from mammoshape.segmentation import refining
from mammoshape.segmentation.declining import doubts_of, reasons_to_decline
from mammoshape.segmentation.levelset import levelset
from mammoshape.segmentation.pieces import central_piece
from mammoshape.segmentation.polar import polar
from mammoshape.segmentation.settling import settled
from mammoshape.segmentation.sobel import sobel

USUAL_SLACK = np.full(4, 0.125)
_MOST_BORDER = 0.35  # the share of its box's border that an outline may lie on
_SURE = 2.5  # in log odds


class Segmenter(Protocol):
    """`source` is what `as_segmenter` takes to give it again."""

    @property
    def source(self) -> str: ...

    @property
    def origin(self) -> Automatic: ...

    @property
    def sha256(self) -> str: ...

    @property
    def training_fingerprints(self) -> tuple[str, ...]: ...

    def outline(self, image: Mammogram, start: Box | Point, limit: Box) -> Mass:
        """The mass at `start`, within `limit`, with any doubts about it."""


@dataclass(frozen=True)
class Bundled:
    """One network finds the mass and its rough outline, and a second refines that."""

    source: str = "auto"

    @property
    def origin(self) -> Automatic:
        return Automatic(self.source, version_of(self.sha256))

    @property
    def sha256(self) -> str:
        return bundled_sha256("segmenter", "refiner")

    @property
    def training_fingerprints(self) -> tuple[str, ...]:
        return bundled_network("segmenter").card.fingerprints

    def outline(self, image: Mammogram, start: Box | Point, limit: Box) -> Mass:
        rough, fine = bundled_network("segmenter").graph, bundled_network("refiner").graph
        return by_networks(image, start, limit, rough, fine)


@dataclass(frozen=True)
class FromFile:
    """A user's network, in place of both bundled ones."""

    file: NetworkFile

    @property
    def source(self) -> str:
        return str(self.file.path)

    @property
    def origin(self) -> Automatic:
        return Automatic(self.file.path.name, version_of(self.sha256))

    @property
    def sha256(self) -> str:
        return self.file.sha256

    @property
    def training_fingerprints(self) -> tuple[str, ...]:
        return self.file.fingerprints

    def outline(self, image: Mammogram, start: Box | Point, limit: Box) -> Mass:
        return by_networks(image, start, limit, self.file.run, None)


@dataclass(frozen=True)
class Classical:
    """`method` takes a box's pixels in 0..1 to a mask. Raise `version` when its outlines change."""

    source: str
    method: Callable[[Array], Array]
    version: int = 1
    training_fingerprints: tuple[str, ...] = ()

    @property
    def origin(self) -> Automatic:
        return Automatic(self.source, self.version)

    @property
    def sha256(self) -> str:
        return hashlib.sha256(str(self.origin).encode()).hexdigest()

    def outline(self, image: Mammogram, start: Box | Point, limit: Box) -> Mass:
        declined: tuple[Doubt, ...] = ()
        if isinstance(start, Point):  # these need a box, which the networks supply
            clicked = Bundled().outline(image, start, limit)
            start = clicked.box.loosened(USUAL_SLACK)
            declined = tuple(doubt for doubt in clicked.doubts if doubt.blocks)
        to_four_pixels = (max(2 - side // 2, 0) for side in start.shape)
        box = start.grown(*to_four_pixels).shared_with(limit)
        if not (found := self.method(unit_range(image.pixels[box.slices]))).any():
            raise InputError(f"Nothing in the box {box} stands out as a mass.")
        mass = Mass.from_crop(central_piece(found), (box.y0, box.x0), image.pixels.shape)
        return replace(mass, doubts=declined or reasons_to_decline(image, mass))


SEGMENTERS: dict[str, Segmenter] = {
    segmenter.source: segmenter
    for segmenter in (
        Bundled(),
        Classical("polar", polar),
        Classical("levelset", levelset),
        Classical("sobel", sobel),
    )
}
type AnySegmenter = Segmenter | str | PathLike[str]


def as_segmenter(method: AnySegmenter) -> Segmenter:
    if isinstance(method, Bundled | FromFile | Classical):
        return method
    if (name := str(method).strip().lower()) in SEGMENTERS:
        return SEGMENTERS[name]
    return FromFile(NetworkFile.named("segmenter", method, SEGMENTERS))


def segmenter_or(source: str, fallback: Segmenter) -> Segmenter:
    """The one that saved work names. Its outlines are saved too, so a lost file is no error."""
    try:
        return as_segmenter(source)
    except InputError:
        return fallback


def by_networks(
    image: Mammogram, start: Box | Point, limit: Box, rough: Graph, fine: Graph | None
) -> Mass:
    last = settled(image, start, limit, rough)
    logits = refining.refined(image, last, fine) if fine else last.logits
    logits, window = refining.on_the_image(logits, last.place, image.pixel_aspect, limit)
    # With nothing found, the likeliest part stands in, so that there is something to overrule.
    is_found = logits.max() > 0
    level = _level_within(logits) if is_found else np.quantile(logits, 0.8)
    found = central_piece(logits >= level)
    mass = Mass.from_crop(found, (window.y0, window.x0), image.pixels.shape)
    doubts = doubts_of(last, image, mass)
    if not is_found and NO_MASS not in doubts:
        doubts = NO_MASS, LOOKS_LIKE["tissue"]
    return replace(mass, doubts=doubts)


def _level_within(logits: Array) -> float:
    """A faint mass that overflows its box takes a surer contour, and not the box's shape."""
    border = np.concatenate([logits[0], logits[-1], logits[:, 0], logits[:, -1]])
    return float(np.clip(np.quantile(border, 1 - _MOST_BORDER), 0, _SURE))
