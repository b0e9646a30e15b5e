"""The one sub-pixel contour that every outline feature uses, and its convex hull."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from mammoshape.compiled import compiled
from mammoshape.features import polygons
from mammoshape.features.declaration import Subject, Undefined, shared
from mammoshape.features.tracing import border
from mammoshape.mammogram import Array

# The contour has a multiple of this many points, so that every n-th gives a fixed number.
BASE_POINTS = 256
_SMOOTHING = 2.0  # pixel edges along the border


@dataclass(frozen=True)
class Contour:
    """A closed curve in physical units, with the centroid at the origin.

    `points` are (row, column), clockwise on screen, evenly spaced from the farthest one, and
    `radii` their distances from the centroid. `centroid` is measured from the crop's first pixel.
    """

    points: Array
    radii: Array
    centroid: Array
    area: float
    perimeter: float

    @property
    def radius(self) -> float:
        """The radius of a disc of the same area."""
        return math.sqrt(self.area / math.pi)


@dataclass(frozen=True)
class Hull:
    indices: Array  # into the outline
    points: Array
    area: float
    perimeter: float


@shared
def outline(subject: Subject) -> Contour:
    traced = border(subject)
    if 2 * traced.pixel_count <= len(traced.points):
        raise Undefined("the mask is a point or a line, too thin to have an outline")
    curve = _without_stairs(traced.points, *subject.pixel)
    area, *centroid = polygons.area_and_centroid(curve)
    curve -= centroid
    # About one point a pixel. Starting at the farthest makes them the same in any orientation.
    count = BASE_POINTS * math.ceil(0.75 * len(curve) / BASE_POINTS)
    points = polygons.resampled(curve, count, int(_radii(curve).argmax()))
    area = polygons.area_and_centroid(points)[0]
    return Contour(points, _radii(points), np.array(centroid), area, polygons.perimeter(points))


@shared
def hull(subject: Subject) -> Hull:
    points = outline(subject).points
    indices: Array = cv2.convexHull(points.astype(np.float32), returnPoints=False)
    corners = points[indices.ravel()]
    return Hull(
        indices.ravel(),
        corners,
        polygons.area_and_centroid(corners)[0],
        polygons.perimeter(corners),
    )


@shared
def spectrum(subject: Subject) -> Array:
    """The Fourier transform of the contour's points, each taken as a complex number."""
    return np.fft.fft(outline(subject).points.view(complex).ravel())


def curvature(subject: Subject, sigma: float) -> Array:
    """At each point of the contour, after smoothing by this length. Positive where convex."""
    curve = outline(subject)
    count = len(curve.points)
    frequency = 2 * np.pi * np.fft.fftfreq(count, curve.perimeter / count)
    # The floor keeps the weights from becoming subnormal numbers, which are slow.
    weights = np.exp(np.maximum(-((sigma * frequency) ** 2) / 2, -100))
    slope = spectrum(subject) * (1j * frequency * weights)
    first, second = np.fft.ifft(slope), np.fft.ifft(slope * (1j * frequency))
    speed = np.abs(first)
    return np.asarray((first * second.conj()).imag / (speed * speed * speed + 1e-12))


def in_image(subject: Subject, points: Array) -> Array:
    """Turn outline coordinates into (row, column) pixel positions in the image."""
    box = subject.mass.box
    return np.asarray((points + outline(subject).centroid) / subject.pixel + (box.y0, box.x0))


@compiled
def _without_stairs(points: Array, height: float, width: float) -> Array:
    """Smooth at the scale of a pixel, then scale to physical units.

    Adding back the smoothed residual undoes the shrinking that would blunt tips and small masses.
    """
    curve = polygons.smoothed(points, _SMOOTHING)
    twice = polygons.smoothed(curve, _SMOOTHING)
    for i in range(len(curve)):
        curve[i, 0] = (2 * curve[i, 0] - twice[i, 0]) * height
        curve[i, 1] = (2 * curve[i, 1] - twice[i, 1]) * width
    return curve


@compiled
def _radii(points: Array) -> Array:
    radii = np.empty(len(points))
    for i in range(len(points)):
        radii[i] = math.sqrt(points[i, 0] ** 2 + points[i, 1] ** 2)
    return radii
