"""How quick and how steady `ms.analyze` is: python benchmarks/diagnosis.py"""

from timing import per_mass, print_row, real_masses  # isort: skip

import os
from unittest import mock

import cv2
import numpy as np
import peers
from outlines import CHANGES, RANDOM, Scene, scenes, with_pixels, with_slack

import mammoshape as ms
from mammoshape.mammogram import Array


def mirrored(scene: Scene) -> Scene:
    width, box = scene.pixels.shape[1], scene.box
    return Scene(
        scene.pixels[:, ::-1], ms.Box(width - box.x1, box.y0, width - box.x0, box.y1), scene.truth
    )


def zoomed(scene: Scene, zoom: float, how: int) -> Scene:
    box = ms.Box(*(zoom * x for x in (scene.box.x0, scene.box.y0, scene.box.x1, scene.box.y1)))
    return Scene(cv2.resize(scene.pixels, None, None, zoom, zoom, how), box, scene.truth)


def steadiness() -> None:
    cohort = scenes("mias/outlines.csv")
    changes = {
        "gain and offset": lambda s: with_pixels(s, lambda p, _: p * 13.7 + 900),
        "mirrored": mirrored,
        "4 times finer": lambda s: zoomed(s, 4, cv2.INTER_CUBIC),
        "2 times coarser": lambda s: zoomed(s, 0.5, cv2.INTER_AREA),
        "another loose box": lambda s: with_slack(s, RANDOM.uniform(0, 0.25, 4)),
        "gamma 2": CHANGES["gamma 2"],
    }
    before = np.array([ms.analyze(s.pixels, s.box).p_malignant for s in cohort])
    print_row("change of p_malignant on mini-MIAS", "mean", "largest")
    for name, change in changes.items():
        moved = np.abs(
            [ms.analyze(s.pixels, s.box).p_malignant for s in map(change, cohort)] - before
        )
        print_row(name, f"{moved.mean():.3f}", f"{moved.max():.3f}")


def analyzing(pairs: list[tuple[Array, Array]], threads: int) -> float:
    with mock.patch.dict(os.environ, OMP_NUM_THREADS=str(threads)):
        cv2.setNumThreads(threads)
        time = per_mass(lambda image, mask: ms.analyze(image, peers.loose_box(mask)), pairs)
        cv2.setNumThreads(1)
    return time


def speed() -> None:
    names = "pyradiomics with shape", "pyradiomics with shape, one direction"
    print_row("ms, by pixels across", "ms.analyze, 1 thread", "2 threads", *names)
    for zoom in (1, 4):
        pairs = real_masses(zoom)
        ours = (analyzing(pairs, threads) for threads in (1, 2))
        print_row(82 * zoom, *ours, *(peers.in_peer_python(name, pairs) for name in names))


if __name__ == "__main__":
    speed()
    steadiness()
