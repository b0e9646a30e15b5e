"""How good, steady and quick the segmenters are: python benchmarks/outlines.py [--sam]

Dice is measured on mini-MIAS, and on the CBIS-DDSM patients whom `auto` did not learn from.
"""

from timing import per_mass, print_row, real_masses, unseen  # isort: skip

import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np
import peers
from scipy.stats import spearmanr

import mammoshape as ms
from mammoshape.exam.view import marks_in
from mammoshape.imaging import signed_distance
from mammoshape.learning.segmenter_trial import box_for, overlap
from mammoshape.mammogram import Array, Spacing
from mammoshape.sample import mass_shadow, power_law_texture
from mammoshape.segmentation import SEGMENTERS


@dataclass(frozen=True)
class Scene:
    pixels: Array
    box: ms.Box | ms.Point
    truth: ms.Mass
    spacing: Spacing | None = None


Segment = Callable[[Array, ms.Box], ms.Mass]
RANDOM = np.random.default_rng(0)


def scenes(manifest: str) -> list[Scene]:
    """The outlined masses of unseen patients, each with a seeded loose box."""
    made = []
    for view, mark in marks_in(unseen(manifest)):
        if mark.mask:
            truth = ms.read_mask(mark.mask.path)
            box = box_for(replace(mark, prompt=None), truth)
            made.append(Scene(view.image().pixels, box, truth, view.spacing))
    return made


def with_slack(scene: Scene, slack: float | Array) -> Scene:
    box = scene.truth.box.loosened(np.ones(4) * slack).clipped(scene.pixels.shape)
    return Scene(scene.pixels, box, scene.truth)


def with_pixels(scene: Scene, change: Callable[[Array, float], Array]) -> Scene:
    pixels = scene.pixels.astype(np.float32)
    return Scene(change(pixels, pixels[scene.box.slices].std()), scene.box, scene.truth)


def zoomed(scene: Scene, zoom: float) -> Scene:
    zoom = max(zoom, 5 / min(scene.truth.box.shape))
    how = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    pixels, mask = (
        cv2.resize(a, None, None, zoom, zoom, how)
        for a in (scene.pixels, scene.truth.to_mask() * np.uint8(255))
    )
    truth = ms.Mass.from_mask(mask > 127)
    return with_slack(Scene(pixels, truth.box, truth), RANDOM.uniform(0, 0.25, 4))


def cut(scene: Scene) -> Scene:
    """The image ends a fifth of the way into the mass."""
    start, box = scene.truth.box.x0 + scene.truth.box.shape[1] // 5, scene.box
    truth = ms.Mass.from_mask(scene.truth.to_mask()[:, start:])
    return Scene(scene.pixels[:, start:], ms.Box(0, box.y0, box.x1 - start, box.y1), truth)


def clicked(scene: Scene) -> Scene:
    """Anywhere in the inner half of the mass's depth."""
    depth = signed_distance(np.pad(scene.truth.crop, 1))[1:-1, 1:-1]
    y, x = RANDOM.choice(np.argwhere(depth <= depth.min() / 2)).tolist()
    return replace(scene, box=ms.Point(scene.truth.box.x0 + x, scene.truth.box.y0 + y))


CHANGES: dict[str, Callable[[Scene], Scene]] = {
    "tight box": lambda s: with_slack(s, 0),
    "loose box": lambda s: s,
    "wide box": lambda s: with_slack(s, RANDOM.uniform(0.3, 0.6, 4)),
    "one click": lambda s: replace(clicked(s), pixels=ms.Mammogram(s.pixels, s.spacing)),
    "one click, without a spacing": clicked,
    "gamma 2": lambda s: with_pixels(s, lambda p, _: p**2),
    "noise, 0.3 of the box's deviation": lambda s: with_pixels(
        s, lambda p, sd: p + RANDOM.normal(0, 0.3 * sd, p.shape)
    ),
    "4 times finer": lambda s: zoomed(s, 4),
    "4 times coarser": lambda s: zoomed(s, 1 / 4),
    "cut by the image's edge": cut,
}


def dice(one: ms.Mass, other: ms.Mass) -> float:
    return overlap(one, other, (1, 1))[0]


def mean_dice(segment: Segment, cohort: list[Scene], change: Callable[[Scene], Scene]) -> float:
    return float(np.mean([dice(segment(s.pixels, s.box), s.truth) for s in map(change, cohort)]))


def agreement(segment: Segment, cohort: list[Scene]) -> float:
    others = (with_slack(s, RANDOM.uniform(0, 0.25, 4)) for s in cohort)
    pairs = zip(cohort, others, strict=True)
    return float(
        np.mean([dice(segment(a.pixels, a.box), segment(b.pixels, b.box)) for a, b in pairs])
    )


def area_ratio(segment: Segment, cohort: list[Scene]) -> float:
    wide, tight = (
        [segment(s.pixels, s.box).area for s in map(CHANGES[name], cohort)]
        for name in ("wide box", "tight box")
    )
    return float(np.median(np.divide(wide, tight)))


def after_clicks(scene: Scene, clicks: int) -> float:
    """Each click goes where the outline is farthest from the reference."""
    mass, truth = ms.segment(scene.pixels, scene.box), scene.truth.to_mask()
    for _ in range(clicks):
        wrong = cv2.distanceTransform((mass.to_mask() != truth).view(np.uint8), cv2.DIST_L2, 5)
        y, x = np.unravel_index(wrong.argmax(), wrong.shape)
        mass = ms.correct(scene.pixels, mass, **{"include" if truth[y, x] else "exclude": [(x, y)]})
    return dice(mass, scene.truth)


def generated(kind: str) -> list[Scene]:
    """The sample's generator, which the network did not learn from."""
    made = []
    for _ in range(60):
        inside, shadow = (
            np.pad(a, 30)
            for a in mass_shadow(kind, RANDOM.uniform(30, 80), RANDOM, RANDOM.uniform(0.1, 1))
        )
        pixels = shadow * RANDOM.uniform(4, 10) + power_law_texture(inside.shape, 3, RANDOM)
        truth = ms.Mass.from_mask(inside)
        made.append(with_slack(Scene(pixels, truth.box, truth), RANDOM.uniform(0, 0.25, 4)))
    return made


def spicules(kinds: dict[str, list[Scene]]) -> None:
    names = ("spiculation_index", "convexity")
    print_row(
        "generated masses", *(f"{n}: {x}" for n in names for x in ("found", "true", "Spearman"))
    )
    for kind, cohort in kinds.items():
        found, true = (
            [ms.measure(None, mass, names) for mass in masses]
            for masses in ([ms.segment(s.pixels, s.box) for s in cohort], [s.truth for s in cohort])
        )
        columns = [([row[n] for row in found], [row[n] for row in true]) for n in names]
        print_row(
            kind, *(x for a, b in columns for x in (np.mean(a), np.mean(b), spearmanr(a, b)[0]))
        )


def main() -> None:
    kinds = {kind: generated(kind) for kind in ("round", "lobulated", "spiculated")}
    real = [scenes(name) for name in ("cbis-films/masses.csv", "mias/outlines.csv")]
    cohorts = [*real, [scene for kind in kinds.values() for scene in kind]]
    print_row(
        "Dice of auto",
        *(
            f"{name} ({len(c)})"
            for name, c in zip(("CBIS", "MIAS", "generated"), cohorts, strict=True)
        ),
    )
    for name, change in CHANGES.items():
        print_row(name, *(mean_dice(ms.segment, cohort, change) for cohort in cohorts))
    print_row("between two loose boxes", *(agreement(ms.segment, cohort) for cohort in cohorts))
    print_row("area, wide over tight", *(area_ratio(ms.segment, cohort) for cohort in cohorts))
    print_row("after three clicks", *(np.mean([after_clicks(s, 3) for s in c]) for c in cohorts))
    spicules(kinds | {"all three": cohorts[2]})

    methods = {name: functools.partial(ms.segment, method=name) for name in SEGMENTERS}
    large, step = real_masses(4), 1
    if "--sam" in sys.argv:
        methods["SAM 2.1 tiny"], large, step = peers.sam(), large[:1], 15
    boxes = "tight box", "loose box", "wide box"
    print_row("segmenter", *(f"{c}: {b}" for c in ("CBIS", "MIAS") for b in boxes), "ms, 328 px")
    for name, segment in methods.items():
        scores = (mean_dice(segment, c[::step], CHANGES[box]) for c in real for box in boxes)
        time = per_mass(lambda image, mask, f=segment: f(image, peers.loose_box(mask)), large)
        print_row(name, *scores, time)


if __name__ == "__main__":
    main()
