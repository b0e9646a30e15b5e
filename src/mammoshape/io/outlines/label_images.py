"""From the slices of a mask or a label image to its outlines."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from mammoshape.errors import InputError
from mammoshape.io.outlines.drawings import MAX_DRAWN_PIXELS, MaskPixels
from mammoshape.io.outlines.reader_types import Outline
from mammoshape.mammogram import Array
from mammoshape.mask_values import labels_in, window_of
from mammoshape.mass import Box, Mass, masses_by_label

MAX_LABELS = 10_000


def outlines_in(planes: Iterable[tuple[int | None, Array]]) -> list[Outline]:
    """One for each label on each (frame, plane), named by its value. A binary mask is named 1."""
    outlines = [outline for frame, plane in planes for outline in _on_plane(plane, frame)]
    if not outlines:
        raise InputError("The mask is empty.")
    if len({outline.name for outline in outlines}) == 1:
        return [replace(outline, name="1") for outline in outlines]
    return outlines


def masses_in(labels: Array) -> dict[int, Mass]:
    """By value. The work follows the labelled part, not the image."""
    rows, columns = window_of(labels != 0)
    crop = labels[rows, columns]
    if crop.size == 0:
        return {}
    if crop.dtype != bool:
        _check_labels(crop)
    masses = {}
    for value, mass in masses_by_label(crop).items():
        x0, y0, x1, y1 = mass.box.corners
        box = Box(x0 + columns.start, y0 + rows.start, x1 + columns.start, y1 + rows.start)
        masses[value] = Mass(mass.crop, box, labels.shape)
    return masses


def _on_plane(plane: Array, frame: int | None) -> list[Outline]:
    if not plane.any():
        return []
    labels, names = labels_in(plane)
    outlines = []
    for label, mass in masses_in(labels).items():
        # A mask with soft edges goes by the value of its inside.
        value = round(float(plane.max())) if labels.dtype == bool else label
        name = names.get(label, str(value))
        outlines.append(
            Outline(name, MaskPixels(mass), frame=frame, value=None if names else value)
        )
    return outlines


def _check_labels(crop: Array) -> None:
    """Each mass keeps the pixels of its box, so many scattered labels would fill the memory."""
    values = np.unique(np.append(crop[crop != 0], 0))  # most pixels are 0, and slow to sort
    if len(values) > MAX_LABELS + 1:
        raise InputError(f"it has over {MAX_LABELS:,} labels.")
    if len(values) * crop.size > MAX_DRAWN_PIXELS:
        from scipy import ndimage

        boxes = ndimage.find_objects(np.searchsorted(values, crop) + 1)
        if sum(crop[box].size for box in boxes) > MAX_DRAWN_PIXELS:
            raise InputError("its labels are too many and too scattered to be masses.")
