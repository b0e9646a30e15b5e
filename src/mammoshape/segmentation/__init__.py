"""From a box to the outline of the mass in it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mammoshape.arguments import (
    AnyImage,
    AnyPrompt,
    as_image,
    as_prompt,
)
from mammoshape.doubts import BOX_OFF_IMAGE, Doubt
from mammoshape.errors import InputError, choose
from mammoshape.imaging import filled, unit_range
from mammoshape.mammogram import Array
from mammoshape.mass import Box, Mass
from mammoshape.modelfile import BUNDLED, NetworkCard, bundled_sha256, read_model
from mammoshape.origins import Automatic
from mammoshape.prompts import Region, bounds
from mammoshape.segmentation.network import network
from mammoshape.segmentation.pieces import central_piece
from mammoshape.segmentation.polar import polar
from mammoshape.segmentation.sobel import sobel

MIN_SIDE = 4


@dataclass(frozen=True)
class Segmenter:
    """`outline(pixels, box)` gives a boolean mask of the box's shape, and any doubts about it.

    Raise `version` when its outlines change: a model's card records the one it learnt from.
    `weights` names the bundled network that it runs.
    """

    name: str
    outline: Callable[[Array, Box], tuple[Array, tuple[Doubt, ...]]]
    version: int = 1
    weights: str | None = None

    @property
    def origin(self) -> Automatic:
        return Automatic(self.name, self.version)

    @property
    def training_fingerprints(self) -> tuple[str, ...]:
        if self.weights is None:
            return ()
        return read_model(BUNDLED / f"{self.weights}.onnx", NetworkCard)[1].fingerprints

    @property
    def sha256(self) -> str:
        if self.weights:
            return bundled_sha256(self.weights)
        return hashlib.sha256(str(self.origin).encode()).hexdigest()


def _by_polar_path(pixels: Array, box: Box) -> tuple[Array, tuple[Doubt, ...]]:
    return polar(unit_range(pixels[box.slices])), ()


def _by_sobel_threshold(pixels: Array, box: Box) -> tuple[Array, tuple[Doubt, ...]]:
    return sobel(unit_range(pixels[box.slices])), ()


SEGMENTERS = {
    segmenter.name: segmenter
    for segmenter in (
        Segmenter("auto", network, weights="segmenter"),
        Segmenter("polar", _by_polar_path),
        Segmenter("sobel", _by_sobel_threshold),
    )
}


def as_segmenter(method: str | Segmenter) -> Segmenter:
    return method if isinstance(method, Segmenter) else choose("segmenter", method, SEGMENTERS)


def segment(image: AnyImage, box: AnyPrompt, method: str | Segmenter = "auto") -> Mass:
    """Outline the mass in `box`. The result is one piece without holes; see its `warnings`.

    A box that is partly off the image is cut to it. `method` is `auto`, `polar` or `sobel`.
    """
    box = as_prompt(box)
    segmenter, pixels, whole = as_segmenter(method), as_image(image).pixels, bounds(box)
    visible = _usable_part(whole, pixels)
    found, doubts = segmenter.outline(pixels, visible)
    if found.any():
        found = central_piece(found)
    if isinstance(box, Region):
        found = found & filled(box.polygon - (visible.y0, visible.x0), visible.shape).view(bool)
    if not found.any():
        raise InputError(f"Nothing in the box {whole} stands out as a mass.")
    if visible != whole:
        doubts = (BOX_OFF_IMAGE, *doubts)
    mass = Mass.from_crop(found, (visible.y0, visible.x0), pixels.shape)
    return replace(mass, origin=segmenter.origin, doubts=doubts)


def _usable_part(box: Box, pixels: Array) -> Box:
    if min(box.shape) < MIN_SIDE:
        raise InputError(f"The box {box} is under {MIN_SIDE} pixels a side.")
    visible = box.clipped(pixels.shape)
    if min(visible.shape) < MIN_SIDE:
        rows, columns = pixels.shape
        raise InputError(f"The box {box} is off the image ({columns} wide, {rows} high).")
    low, high = pixels[visible.slices].min(), pixels[visible.slices].max()
    if not (np.isfinite(low) and np.isfinite(high)):
        raise InputError(f"The box {box} holds pixels that are not numbers.")
    if low == high:
        raise InputError(f"The box {box} is of constant grey, so there is no mass to outline.")
    return visible
