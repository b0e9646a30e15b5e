"""The mass and the tissue around it, resampled to one size whatever the scanner's resolution."""

import math
from dataclasses import dataclass

import numpy as np

from mammoshape.features import polygons
from mammoshape.features.declaration import Subject, Undefined, shared
from mammoshape.features.outline import in_image, outline
from mammoshape.imaging import filled, resized_to_unit_range, signed_distance
from mammoshape.mammogram import Array

RADIUS = 40  # the mass's equivalent radius after resampling, in pixels
_MAX_SIDE = 25 * RADIUS
_REACH = 0.8  # radii of tissue around the mass: the outer band and room for its filters

# Limits of distance from the outline, in radii; negative is inside.
BANDS = {"inner": (-0.5, -0.15), "edge": (-0.15, 0.15), "outer": (0.15, 0.6)}


@dataclass(frozen=True)
class Surroundings:
    """Square pixels in 0..1; the outline and centroid among them; distance from it in radii."""

    pixels: Array
    points: Array
    centroid: Array
    distance: Array


@shared
def surroundings(subject: Subject) -> Surroundings:
    image, curve = subject.pixels, outline(subject)
    radii = [curve.radius / side for side in subject.pixel]  # in rows, and in columns
    box = subject.mass.box.grown(*(math.ceil(_REACH * r) for r in radii)).clipped(image.shape)
    rows, columns = (
        max(round(side / radius * RADIUS), 2) for side, radius in zip(box.shape, radii, strict=True)
    )
    if max(rows, columns) > _MAX_SIDE:
        raise Undefined("the mask is too thin to have a margin")
    window = resized_to_unit_range(image[box.slices], (rows, columns))
    if math.isnan(window[0, 0]):
        raise Undefined("the image around the mass is constant, or not all numbers")

    zoom = np.array([rows, columns]) / box.shape
    centroid = (in_image(subject, np.zeros(2)) - (box.y0, box.x0) + 0.5) * zoom - 0.5
    points = polygons.placed(curve.points, zoom / subject.pixel, centroid)
    # The outermost filled pixels lie on the outline, not half a pixel inside it.
    distance = (signed_distance(filled(points, (rows, columns))) + 0.5) / RADIUS
    return Surroundings(window, points, centroid, distance)
