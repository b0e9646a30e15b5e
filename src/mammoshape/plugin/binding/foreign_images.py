"""Layers that our reader did not make, but napari's own reader, a script or another plugin."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from napari.layers import Image, Layer

from mammoshape.display.view_layers import image_layer, middle_image
from mammoshape.errors import InputError
from mammoshape.exam.study import SUFFIX
from mammoshape.exam.view import SET_BY_USER, View, middle_hash
from mammoshape.io.images import is_dicom
from mammoshape.plugin.binding import grids
from mammoshape.plugin.jobs import warn


def view_of(layer: Layer) -> View:
    """Of an image, or of labels without an image."""
    data, shape = grids.full_resolution(layer), grids.shape_of(layer)
    spacing, aspect = grids.geometry_of(layer)
    view = View(layer.name, shape=shape, spacing=spacing, spacing_source=SET_BY_USER, aspect=aspect)
    if not isinstance(layer, Image):
        return view
    try:
        fingerprint = middle_hash(data, shape)
    except InputError as error:
        raise InputError(f"'{layer.name}': {error}") from None
    path = Path(layer.source.path or "")
    file = path.absolute() if path.is_file() and path.suffix != SUFFIX else None
    return replace(view, file=file, pixels=data, fingerprint=fingerprint)


def from_its_dicom_file(view: View) -> View | None:
    """The same image as our reader has it. napari's drops the pixel size, and ignores polarity."""
    if view.file is None or not is_dicom(view.file):
        return None
    try:
        original = View(view.name, view.file).read()
    except InputError:
        return None
    return original if original.shape == view.shape else None


def mend_polarity(layer: Image, view: View, original: View) -> None:
    """Every measure and network expects dense tissue to be bright."""
    shown, right = (middle_image(x).pixels[::8, ::8].astype(float) for x in (view, original))
    if np.nansum((shown - np.nanmean(shown)) * (right - np.nanmean(right))) < 0:
        data, options, _ = image_layer(original)
        layer.data = [data] if layer.multiscale else data
        layer.reset_contrast_limits_range()
        layer.contrast_limits = options["contrast_limits"]
        warn(f"'{layer.name}' was opened inverted. It now shows as its DICOM file means it to.")
