"""Window and level: the file's presets, one fitted to a mass, and dragging."""

import numpy as np

from mammoshape.exam.view import View
from mammoshape.io.dicom_grey import Window
from mammoshape.io.dicom_presets import Preset, dicom_presets
from mammoshape.io.images import is_dicom
from mammoshape.mammogram import Array
from mammoshape.mass import Box

_DRAG_PIXELS = 300  # a drag this long moves the level by one width, or doubles the width


def presets_of(view: View, frame: int | None) -> list[Preset]:
    """The usual window comes first, then the file's others, and then two from the pixels."""
    image = view.image(frame)
    assert image is not None
    own = dicom_presets(view.file, frame or 0) if view.file and is_dicom(view.file) else []
    sample = _sample(image.pixels)
    presets = own if own and image.window else [Preset("usual", image.display_range()), *own]
    presets.append(Preset("dense tissue", _between(_without_air(sample, sample), 40, 99.9)))
    return [*presets, Preset("whole range", _between(sample, 0, 100))]


def fitted_window(pixels: Array, box: Box) -> Window:
    """The greys of a mass and of the tissue next to it, with room so that its core is not white."""
    around = box.loosened(np.full(4, 0.8)).clipped(pixels.shape)
    low, high = _between(_without_air(_sample(pixels[around.slices]), _sample(pixels)), 1, 99.9)
    return low - 0.1 * (high - low), high + 0.1 * (high - low)


def dragged(window: Window, right: float, down: float) -> Window:
    """To the right widens the window, and downwards darkens the image."""
    low, high = window
    level = (low + high) / 2 + (high - low) * down / _DRAG_PIXELS
    half = (high - low) / 2 * 2 ** (right / _DRAG_PIXELS)
    return level - half, level + half


def _sample(pixels: Array) -> Array:
    step = max(pixels.shape) // 300 + 1
    return np.ravel(np.nan_to_num(pixels[::step, ::step].astype(float)))


def _without_air(greys: Array, whole_image: Array) -> Array:
    tissue = greys[greys > np.percentile(whole_image, 0.5) + 0.1 * np.ptp(whole_image)]
    return np.asarray(tissue if len(tissue) else greys)


def _between(values: Array, *percentiles: float) -> Window:
    low, high = map(float, np.percentile(values, percentiles))
    return low, high if high > low else low + 1
