"""The mass and the tissue around it, resampled to one size whatever the scanner's resolution."""

import math
from dataclasses import dataclass

import numpy as np

from mammoshape.features.declaration import Subject, Undefined, shared
from mammoshape.features.outline import in_image, outline
from mammoshape.imaging import filled, resized, signed_distance, unit_range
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
    radius = curve.radius / np.array(subject.pixel)
    box = subject.mass.box.grown(*np.ceil(_REACH * radius)).clipped(image.shape)
    rows, columns = (max(round(side), 2) for side in box.shape / radius * RADIUS)
    if max(rows, columns) > _MAX_SIDE:
        raise Undefined("the mask is too thin to have a margin")
    window = unit_range(image[box.slices])
    if math.isnan(window[0, 0]):
        raise Undefined("the image around the mass is constant, or not all numbers")

    zoom = np.array([rows, columns]) / box.shape
    points, centroid = (
        (in_image(subject, place) - (box.y0, box.x0) + 0.5) * zoom - 0.5
        for place in (curve.points, np.zeros(2))
    )
    # The outermost filled pixels lie on the outline, not half a pixel inside it.
    distance = (signed_distance(filled(points, (rows, columns))) + 0.5) / RADIUS
    return Surroundings(resized(window, (rows, columns)), points, centroid, distance)
