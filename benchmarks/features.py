"""Time `ms.measure` beside its peers, on one thread: python benchmarks/features.py"""

from timing import milliseconds, per_mass, print_row, real_masses  # isort: skip

import functools
import os
import subprocess
import sys
import tempfile

import cv2
import numpy as np
import peers

import mammoshape as ms
from mammoshape.mass import masses_by_label

FIRST_CALL = """
import time; start = time.perf_counter()
import numpy as np, mammoshape as ms
y, x = np.mgrid[-50:50, -50:50]
ms.measure(np.cos(x * y), np.hypot(x, y) < 40, "{}")
print(time.perf_counter() - start)
"""


def against_peers() -> None:
    regionprops = functools.partial(per_mass, peers.regionprops())
    contests = [("paper", "scikit-image", regionprops)] + [
        ("texture", name, functools.partial(peers.in_peer_python, name))
        for name in ("Nyxus", "pyradiomics")
    ]
    print_row("set", "pixels across", "ms", "peer", "peer's ms", "ratio")
    for zoom in (1, 4):
        pairs = real_masses(zoom)
        for features, name, time_of_peer in contests:
            ours = per_mass(functools.partial(ms.measure, features=features), pairs)
            theirs = time_of_peer(pairs)
            print_row(features, 82 * zoom, ours, name, theirs, theirs / ours)


def by_size() -> None:
    print_row("set", "82 px", "328 px", "3,000 px", "200 masses in 5000 x 3500")
    small, large, huge = real_masses(1), real_masses(4), real_masses(37, count=1)
    image, labels = np.zeros((5000, 3500), np.uint16), np.zeros((5000, 3500), np.uint16)
    for label in range(200):
        pixels, mask = (cv2.resize(a.view(np.uint8), (200, 200)) for a in small[label % 20])
        window = np.s_[label // 10 * 250 :, label % 10 * 350 :]
        image[window][:200, :200] = pixels
        labels[window][:200, :200] = mask * np.uint16(label + 1)
    for features in ("paper", "shape", "margin", "texture", "all"):
        measure = functools.partial(ms.measure, features=features)
        many = milliseconds(
            lambda f=measure: [f(image, m) for m in masses_by_label(labels).values()]
        )
        print_row(features, *(per_mass(measure, pairs) for pairs in (small, large, huge)), many)


def first_call() -> None:
    print_row("set", "s, compiling", "s, cached")
    for features in ("paper", "all"):
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-c", FIRST_CALL.format(features)]
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            times = [float(subprocess.check_output(command, env=environment)) for _ in range(2)]
            print_row(features, *times)


if __name__ == "__main__":
    against_peers()
    by_size()
    first_call()
