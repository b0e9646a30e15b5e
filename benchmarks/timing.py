"""What the benchmarks share. Import it first: it limits every library to one thread."""

import os

SHELL = dict(os.environ)  # for commands that may use every core
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"):
    os.environ[variable] = "1"

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

import mammoshape as ms
from mammoshape.exam.manifest import open_manifest, read_manifest
from mammoshape.exam.view import View, marks_in
from mammoshape.mammogram import Array

sys.path.append(str(Path(__file__).parents[1] / "training"))
from films import HELD_OUT, fold_of

cv2.setNumThreads(1)
DATA = Path(os.environ["MAMMOSHAPE_DATA"])


def milliseconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The median time, after one call that is not counted."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def real_masses(zoom: int, count: int = 20) -> list[tuple[Array, Array]]:
    """(image, mask) of CBIS-DDSM masses 75 to 90 pixels across, enlarged `zoom` times."""
    pairs = []
    for view, mark in marks_in(read_manifest(DATA / "cbis-train/outlines.csv")):
        mass = ms.read_mask(mark.mask.path)
        if 75 <= np.mean(mass.box.shape) <= 90:
            image, mask = (
                cv2.resize(array, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
                for array in (ms.read_image(view.file).pixels, mass.to_mask() * np.uint8(255))
            )
            pairs.append((image, mask > 127))
        if len(pairs) == count:
            break
    return pairs


def unseen(manifest: str) -> list[View]:
    """The images of a manifest under `DATA` whose patients no bundled network learnt from."""
    views = open_manifest(DATA / manifest, allow_unmarked=True).views
    return [view for view in views if "mias" in manifest or fold_of(view) == HELD_OUT]


def per_mass(work: Callable[[Array, Array], object], pairs: list[tuple[Array, Array]]) -> float:
    return milliseconds(lambda: [work(*pair) for pair in pairs]) / len(pairs)


def print_row(*cells: object) -> None:
    print("|", " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells), "|")
