"""A mass's grey values and mask on a grid of another pixel size."""

import numpy as np

from mammoshape.features.declaration import Subject, Undefined
from mammoshape.mammogram import Array

MAX_PIXELS = 16_000_000


def resampled(subject: Subject, spacing: float) -> tuple[Array, Array]:
    """Bilinear, and the mask by its nearest pixel. Both grids start at the image's corner."""
    if not subject.is_calibrated:
        raise Undefined("resampling for texture needs the pixel size")
    pixels, box, steps = subject.pixels, subject.mass.box, spacing / np.array(subject.pixel)
    if np.prod(box.shape / steps) > MAX_PIXELS:
        raise Undefined(f"at {spacing:g} mm the mass has over {MAX_PIXELS:,} pixels")
    around = box.grown(1, 1).clipped(pixels.shape)
    window, mask = pixels[around.slices].astype(float), subject.mass.crop
    for axis, (own, wider, step) in enumerate(zip(box.slices, around.slices, steps, strict=True)):
        # Here pixel i spans i to i + 1. The nudge settles a centre that lies on an edge.
        centres = (np.arange(own.start // step, own.stop // step + 1) + 0.5) * step
        nearest = np.floor(centres + 1e-9).astype(int)
        inside = (nearest >= own.start) & (nearest < own.stop)
        mask = mask.take(nearest[inside] - own.start, axis)
        window = _interpolated(window, centres[inside] - 0.5 - wider.start, axis)
    if not mask.any():
        raise Undefined(f"at {spacing:g} mm the mass has no pixel")
    return window, mask


def _interpolated(values: Array, places: Array, axis: int) -> Array:
    places = places.clip(0, values.shape[axis] - 1)
    before, after = (values.take(end(places).astype(int), axis) for end in (np.floor, np.ceil))
    return np.asarray(before + (after - before) * np.expand_dims(places % 1, 1 - axis))
