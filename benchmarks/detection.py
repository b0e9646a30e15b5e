"""How quick and how steady the search is, on one thread: python benchmarks/detection.py

For its accuracy, see `mammoshape evaluate MANIFEST --detector auto`.
"""

from timing import DATA, milliseconds, print_row, unseen  # isort: skip

import functools
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
import peers

import mammoshape as ms
from mammoshape.detection import as_detector
from mammoshape.exam.view import View, marks_in
from mammoshape.learning.froc import Froc, Searched

FULL_SIZE = ("inbreast/22580192.png", "dicom/ge-ffdm-jpeg-lossless.dcm", "dicom/MG1_J2KI")


def speed() -> None:
    yolo = peers.yolo()
    print_row("image", "pixels", "ms.detect, ms", "YOLO11n, ms", "ratio")
    for name in FULL_SIZE:
        image = ms.read_image(DATA / "formats" / name)
        ours = milliseconds(functools.partial(ms.detect, image), 15)
        theirs = milliseconds(functools.partial(yolo, image.pixels), 15)
        print_row(name, " x ".join(map(str, image.pixels.shape)), ours, theirs, theirs / ours)


def searched(view: View, zoom: float, change: Callable[[ms.Mammogram], ms.Mammogram]) -> Searched:
    image = view.image()
    how = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    pixels = cv2.resize(image.pixels, None, None, zoom, zoom, how)
    found = ms.detect(change(ms.Mammogram(pixels, image.spacing[0] / zoom)), threshold=0)
    boxes = [mark.prompt or ms.read_mask(mark.mask.path).box for mark in view.marks]
    return Searched(found, [ms.Box(*(zoom * np.array(box.corners))) for box in boxes])


def steadiness() -> None:
    changes = {
        "as they are": (1, lambda image: image),
        "without a spacing": (1, lambda image: replace(image, spacing=None)),
        "half the resolution": (0.5, lambda image: image),
        "gamma 2": (1, lambda image: replace(image, pixels=np.float32(image.pixels) ** 2)),
    }
    cohorts = [unseen("cbis-films/masses.csv"), unseen("mias/outlines.csv")]
    normal, threshold = unseen("mias-normal/images.csv"), as_detector("auto").threshold
    print_row("found at 1 false mark", "CBIS", "MIAS", "marks on a normal MIAS film")
    for name, (zoom, change) in changes.items():
        results = [[searched(view, zoom, change) for view in views] for views in (*cohorts, normal)]
        found = [float(Froc(x, np.arange(len(x))).sensitivity([1])[0]) for x in results[:2]]
        marks = np.mean([sum(d.p_mass >= threshold for d in each.found) for each in results[2]])
        print_row(name, *found, marks)


def crops() -> None:
    """Windows around each held-out mass, without a spacing."""
    print_row("window, in sides of its mass", "found at the default threshold", "other marks")
    for sides in (1.5, 2.3, 5):
        found, others = [], []
        for view, mark in marks_in(unseen("cbis-films/masses.csv")):
            pixels, box = view.image().pixels, mark.prompt or ms.read_mask(mark.mask.path).box
            window = box.loosened(np.full(4, (sides - 1) / 2)).clipped(pixels.shape)
            marks = ms.detect(pixels[window.slices])
            # A mark on a part of the mass is no find, so it must cover half of the mass's box.
            mass = ms.Box(*np.subtract(box.corners, window.corners[:2] * 2))
            found.append(any(each.box.shared_with(mass).area > mass.area / 2 for each in marks))
            others.append(len(marks) - found[-1])
        print_row(sides, np.mean(found), np.mean(others))


if __name__ == "__main__":
    speed()
    steadiness()
    crops()
