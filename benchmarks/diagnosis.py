"""How quick and how steady `ms.analyze` is, on one thread: python benchmarks/diagnosis.py"""

from timing import per_mass, print_row, real_masses  # isort: skip

import cv2
import numpy as np
import peers
from outlines import CHANGES, RANDOM, Scene, scenes, with_pixels, with_slack

import mammoshape as ms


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


def speed() -> None:
    peer = peers.pyradiomics((*peers.TEXTURE_CLASSES, "shape2D"))
    print_row("pixels across", "ms.analyze, ms", "pyradiomics' 102 features, ms", "ratio")
    for zoom in (1, 4):
        pairs = real_masses(zoom)
        ours = per_mass(lambda image, mask: ms.analyze(image, peers.loose_box(mask)), pairs)
        theirs = per_mass(peer, pairs)
        print_row(82 * zoom, ours, theirs, theirs / ours)


if __name__ == "__main__":
    speed()
    steadiness()
