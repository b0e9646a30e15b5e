"""Scoring segmenters against reference masks."""

import functools
import math
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from mammoshape.cohort.running import Failure, Progress, run_cases
from mammoshape.errors import InputError, choose
from mammoshape.io import read_mask
from mammoshape.io.files import safe_name
from mammoshape.io.manifest import Case
from mammoshape.io.tables import Row
from mammoshape.mammogram import Array, Mammogram, Spacing
from mammoshape.mass import Box, Mass
from mammoshape.segmentation import SEGMENTERS, segment

BASELINE = "ellipse"
SCORES = ("dice", "distance", "distance_95")
_MOST_SLACK = 0.25
_WORST_SHARE = 0.05


def with_boxes(cases: Sequence[Case], boxes: Sequence[Case]) -> list[Case]:
    """Give each case the box of the row with its id in another manifest."""
    by_id = {case.id: case.box for case in boxes if case.box}
    missing = "The manifest of boxes has no box with this id."
    return [
        replace(case, box=by_id[case.id]) if case.id in by_id else replace(case, problem=missing)
        for case in cases
    ]


def score_outlines(
    cases: Sequence[Case],
    segmenters: Sequence[str],
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Row]:
    """A row for each case and segmenter, which is a name or a folder of `<id>.png` masks."""
    if not any(case.image and case.mask for case in cases):
        raise InputError("Scoring outlines needs a manifest with `image` and `mask`.")
    for name in segmenters:
        if not Path(name).is_dir():
            choose("segmenter", name, SEGMENTERS)
    work = functools.partial(_score_case, (*segmenters, BASELINE))
    scored: dict[int, list[Row]] = {}
    for position, result in run_cases(cases, work, jobs, progress=progress):
        scored[position] = [{"error": result.reason}] if isinstance(result, Failure) else result
    return [{"id": cases[i].id, **row} for i in sorted(scored) for row in scored[i]]


def summarise(rows: Sequence[Row]) -> list[Row]:
    """For each segmenter, the mean of each score and the mean of its worst 5%."""
    summary = []
    for name in dict.fromkeys(row["segmenter"] for row in rows if "segmenter" in row):
        own = [row for row in rows if row.get("segmenter") == name]
        line: Row = {"segmenter": name, "masses": len(own)}
        for score in SCORES:
            for column in (score, f"{score}_mm", f"{score}_px"):
                if values := sorted(
                    (float(r[column]) for r in own if column in r), reverse=score != "dice"
                ):
                    line[column] = float(np.mean(values))
                    worst = values[: math.ceil(_WORST_SHARE * len(values))]
                    line[f"{column}, worst 5%"] = float(np.mean(worst))
        line["marked doubtful"] = sum(bool(row.get("warning")) for row in own)
        line["failed"] = sum("error" in row for row in own)
        summary.append(line)
    return summary


def box_for(case: Case, truth: Mass) -> Box:
    """The case's box, or else the mask's bounds with slack that is random but fixed by the id."""
    slack = np.random.default_rng(zlib.crc32(case.id.encode())).uniform(0, _MOST_SLACK, 4)
    return (case.box or truth.box.loosened(slack)).clipped(truth.image_shape)


def overlap(found: Mass, truth: Mass, pixel: Spacing) -> tuple[float, float, float]:
    """Dice, and the mean and 95th percentile of the distances from each border to the other."""
    window = found.box.joined(truth.box).grown(1, 1)
    one, other = found.within(window), truth.within(window)
    dice = 2 * np.count_nonzero(one & other) / (np.count_nonzero(one) + np.count_nonzero(other))
    borders = [_edge_points(mask) * pixel for mask in (one, other)]
    distances = np.concatenate([KDTree(a).query(b)[0] for a, b in (borders, borders[::-1])])
    return dice, float(distances.mean()), float(np.percentile(distances, 95))


def _edge_points(mask: Array) -> Array:
    between_rows, between_columns = (np.argwhere(np.diff(mask, axis=axis)) for axis in (0, 1))
    return np.concatenate([np.add(between_rows, (0.5, 0)), np.add(between_columns, (0, 0.5))])


def _score_case(
    segmenters: Sequence[str], image: Mammogram | None, truth: Box | Mass, case: Case
) -> list[Row]:
    if image is None or isinstance(truth, Box):
        raise InputError("The row needs an image and a mask.")
    box = box_for(case, truth)
    spacing = case.spacing or image.spacing
    columns = ["dice", *(f"{score}_{'mm' if spacing else 'px'}" for score in SCORES[1:])]
    rows: list[Row] = []
    for name in segmenters:
        try:
            found = _outline(name, image, box, case.id)
            scores = dict(zip(columns, overlap(found, truth, spacing or (1, 1)), strict=True))
            rows.append({"segmenter": name, **scores, "warning": " ".join(found.warnings)})
        except InputError as error:  # leaving it out would flatter the segmenter
            rows.append({"segmenter": name, "dice": 0.0, "error": str(error)})
    return rows


def _outline(segmenter: str, image: Mammogram, box: Box, case_id: str) -> Mass:
    if segmenter == BASELINE:  # it ignores the image, and allows for the average slack
        y, x = np.meshgrid(*((np.arange(n) + 0.5) / n - 0.5 for n in box.shape), indexing="ij")
        return Mass.from_crop(
            np.hypot(y, x) <= 0.5 / (1 + _MOST_SLACK), (box.y0, box.x0), image.pixels.shape
        )
    if segmenter.lower() in SEGMENTERS:
        return segment(image, box, segmenter)
    return read_mask(Path(segmenter) / f"{safe_name(case_id)}.png", image)
