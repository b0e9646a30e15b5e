"""Shapes with known geometry, and files made from them."""

import csv

import numpy as np
import pydicom
import shapely
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter

from mammoshape.segmentation import SEGMENTERS

AUTOMATIC = f"automatic (auto {SEGMENTERS['auto'].origin.version})"
ANGLES = np.linspace(0, 2 * np.pi, 2000, endpoint=False)


def curve(radii, angles=ANGLES):
    return np.column_stack([radii * np.sin(angles), radii * np.cos(angles)])


def ellipse_curve(a, b):
    return curve(np.ones_like(ANGLES)) * (b, a)


def star_curve(tips, outer, inner):
    return curve(np.tile([outer, inner], tips), np.arange(2 * tips) * np.pi / tips)


def flower_curve(lobes, radius, depth):
    return curve(radius * (1 + depth * np.cos(lobes * ANGLES)))


def rotated(points, angle):
    return points @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def raster(points, spacing=(1, 1), margin=6.3):
    """The pixels whose centres lie inside a curve."""
    points = points[:: max(len(points) // 400, 1)] / spacing
    points = points - points.min(0) + margin
    rows, columns = np.ceil(points.max(0) + margin).astype(int)
    return shapely.intersects_xy(shapely.Polygon(points), *np.ogrid[:rows, :columns])


def disc(radius, shape=None, centre=None):
    shape = shape or (2 * int(radius) + 21,) * 2
    row, column = centre or (shape[0] / 2 + 0.2, shape[1] / 2 - 0.3)
    y, x = np.ogrid[: shape[0], : shape[1]]
    return np.hypot(y - row, x - column) <= radius


def picture(mask, blur=1.0, noise=0.03, seed=0):
    """A 12-bit image of a bright mass on a noisy ground."""
    grey = gaussian_filter(mask.astype(float), blur)
    grey += noise * np.random.default_rng(seed).standard_normal(mask.shape)
    return (1000 + 1500 * grey).astype(np.uint16)


def corners(box):
    """A box as a napari rectangle, in which whole numbers are pixel centres."""
    return np.subtract(
        [(box.y0, box.x0), (box.y0, box.x1), (box.y1, box.x1), (box.y1, box.x0)], 0.5
    )


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def save(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(path)
    return path


def dicom(pixels, photometric="MONOCHROME2", bits=12, **tags):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.DigitalMammographyXRayImageStorageForPresentation
    dataset.set_pixel_data(pixels, photometric, bits)
    for keyword, value in tags.items():
        setattr(dataset, keyword, value)
    return dataset


def item(**tags):
    dataset = pydicom.Dataset()
    dataset.update(tags)
    return dataset


def save_dicom(path, dataset):
    dataset.save_as(path, enforce_file_format=True)
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@st.composite
def blobs(draw):
    """Lobes deep enough to count at any pose, on a lopsided body."""
    lobes, depth = draw(st.integers(3, 9)), draw(st.floats(0.15, 0.3))
    lopsided = draw(st.floats(0, 0.12)) * np.cos(2 * ANGLES + draw(st.floats(0, 6)))
    return curve(120 * (1 + depth * np.cos(lobes * ANGLES) + lopsided))
