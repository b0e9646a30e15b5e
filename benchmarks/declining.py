"""How often boxes with and without a mass get a diagnosis: python benchmarks/declining.py

A normal box has the size of a loose box of the cohort, lies anywhere in the breast, and keeps clear
of every marked region.
"""

from timing import print_row, unseen  # isort: skip

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import mammoshape as ms
from mammoshape.detection.breast import breast_mask
from mammoshape.doubts import LOOKS_LIKE
from mammoshape.exam.view import View
from mammoshape.imaging import signed_distance, unit_range
from mammoshape.learning.segmenter_trial import box_for

RANDOM = np.random.default_rng(0)
Boxed = tuple[ms.Mammogram, ms.Box]


def on_masses(views: list[View]) -> Iterator[Boxed]:
    for view in views:
        for mark in view.marks:
            if mark.mask:
                yield (
                    view.image(),
                    box_for(replace(mark, prompt=None), ms.read_mask(mark.mask.path)),
                )


def on_normal_tissue(views: list[View], like: list[Boxed], each: int) -> Iterator[Boxed]:
    for view in views:
        image, made = view.image(), 0
        places = np.argwhere(signed_distance(breast_mask(unit_range(image.pixels))) < -40)
        taken = [mark.prompt for mark in view.marks]
        for y, x in RANDOM.choice(places, 50).tolist():
            rows, columns = like[RANDOM.integers(len(like))][1].shape
            box = ms.Box(x, y, x + 1, y + 1).grown(rows // 2, columns // 2)
            is_free = not any(box.shared_with(other).area for other in taken)
            if made < each and is_free and box == box.clipped(image.pixels.shape):
                made += 1
                yield image, box


def clicked(boxes: list[Boxed]) -> list[tuple[ms.Mammogram, ms.Point]]:
    return [(image, ms.Point(*box.centre)) for image, box in boxes]


def report(name: str, boxes: list[Boxed] | list[tuple[ms.Mammogram, ms.Point]]) -> None:
    findings = [ms.analyze(image, box, features="area_mm2") for image, box in boxes]
    classes = np.array([finding.prediction for finding in findings])
    reasons = Counter(d.code for f in findings for d in f.doubts if d.code in LOOKS_LIKE)
    shares = (float(np.mean(classes == each)) for each in ("not assessable", "malignant"))
    print_row(name, len(boxes), *shares, dict(reasons))


def main() -> None:
    films = unseen("cbis-films/masses.csv")
    cbis, mias = list(on_masses(films)), list(on_masses(unseen("mias/outlines.csv")))
    print_row("boxes", "number", "declined", "called malignant", "reasons")
    report("CBIS masses", cbis)
    report("CBIS normal tissue", tissue := list(on_normal_tissue(films, cbis, 2)))
    report("CBIS masses, clicked", clicked(cbis))
    report("CBIS normal tissue, clicked", clicked(tissue))
    report("MIAS masses", mias)
    report("MIAS normal films", list(on_normal_tissue(unseen("mias-normal/images.csv"), mias, 4)))


if __name__ == "__main__":
    main()
