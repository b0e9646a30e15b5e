"""A small picture of one mass with its outline."""

import cv2
import numpy as np

from mammoshape.display.sketches import borders_of
from mammoshape.exam.assessing import image_of, outline_of
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import View
from mammoshape.export.style import CLASS_COLOURS
from mammoshape.features.learned import field_of_view
from mammoshape.imaging import framed, unit_range
from mammoshape.mammogram import Array
from mammoshape.pipeline import Pipeline

_SHIFT = 4  # bits below a pixel


def close_up(view: View, mark: Mark, pipeline: Pipeline, side: int) -> Array:
    """RGB. It shows what the network sees, and the outline has the colour of the label."""
    image = image_of(view, mark)
    assert image is not None
    mass = outline_of(mark, image, pipeline)
    centre, extent = field_of_view(mass, (image.pixel_aspect, 1))
    grey = np.nan_to_num(255 * unit_range(framed(image.pixels, centre, extent, side)))
    rgb = np.dstack([grey.astype(np.uint8)] * 3)
    lines = [((line + 0.5 - centre) / extent + 0.5) * side - 0.5 for line in borders_of(mass)]
    points = [np.rint(line[:, ::-1] * 2**_SHIFT).astype(np.int32) for line in lines]
    colour = tuple(bytes.fromhex(CLASS_COLOURS[mark.best_label][1:]))
    return np.asarray(cv2.polylines(rgb, points, False, colour, 1, cv2.LINE_AA, _SHIFT))
