"""Scoring segmenters against reference masks."""

import functools
import math
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from mammoshape import fingerprints
from mammoshape.cohort.batches import Failure, Progress, run_marks
from mammoshape.errors import InputError
from mammoshape.exam.assessing import image_of, outline_of
from mammoshape.exam.mark import Mark
from mammoshape.exam.rows import place_columns
from mammoshape.exam.view import Marked, View
from mammoshape.features import FeatureRow
from mammoshape.io.file_names import FileNames
from mammoshape.io.outlines import read_mask
from mammoshape.io.tables import Row
from mammoshape.learning.dataset import Dataset, Example
from mammoshape.mammogram import Array, Mammogram, Spacing, describe_spacing
from mammoshape.mass import Box, Mass
from mammoshape.origins import Automatic
from mammoshape.pipeline import Pipeline
from mammoshape.prompts import Point, bounds
from mammoshape.segmentation import SEGMENTERS, as_segmenter, segment

BASELINE = "ellipse"
SCORES = ("dice", "distance", "distance_95")
_MOST_SLACK = 0.25
_WORST_SHARE = 0.05


def with_boxes(marks: Sequence[Marked], boxes: Sequence[Marked]) -> list[Marked]:
    """Give each mark the box of the row with its id in another manifest."""
    by_id = {mark.id: mark.prompt for _, mark in boxes if mark.prompt}

    def with_box(mark: Mark) -> Mark:
        if mark.problem:
            return mark
        if mark.id not in by_id:
            return replace(
                mark, prompt=None, problem="The manifest of boxes has none with this id."
            )
        return replace(mark, prompt=by_id[mark.id])

    return [(view, with_box(mark)) for view, mark in marks]


def score_outlines(
    marks: Sequence[Marked],
    segmenters: Sequence[str],
    jobs: int | None = None,
    progress: Progress | None = None,
) -> tuple[list[Row], Dataset]:
    """A row for each mark and segmenter, which is a name or a folder of `<id>.png` masks.

    A patient that any of them learnt from is left out for all. The `Dataset` has the masses that
    remain, and a note on the others.
    """
    if not any(view.has_image and (m.mask or m.mass or m.stored) for view, m in marks):
        raise InputError("Scoring outlines needs a manifest with `image` and `mask`.")
    known: set[str] = set()
    for name in segmenters:
        if not _is_folder(name):
            known.update(as_segmenter(name).training_fingerprints)
    file_names = FileNames(mark.id for _, mark in marks)
    work = functools.partial(_score_mark, (*segmenters, BASELINE), file_names)
    outcomes = dict(run_marks(marks, work, jobs, progress=progress))
    examples, scores = [], {}
    for position, (view, mark) in enumerate(marks):
        outcome, row = outcomes[position], FeatureRow()
        if isinstance(outcome, Failure):
            outcome = [{"error": outcome.reason}], set()
        scores[mark.id], row.fingerprints = outcome
        examples.append(Example(view, mark, row))
    data = Dataset(tuple(examples), ()).unseen(known, "the segmenter")
    rows = [{"id": e.mark.id, **row} for e in data.examples for row in scores[e.mark.id]]
    return rows, data


def summarise(rows: Sequence[Row]) -> list[Row]:
    """For each segmenter, the mean of each score and the mean of its worst 5%."""
    summary = []
    for name in dict.fromkeys(row["segmenter"] for row in rows if "segmenter" in row):
        own = [row for row in rows if row.get("segmenter") == name]
        line: Row = {"segmenter": name, "masses": len(own)}
        for column in (f"{score}{unit}" for score in SCORES for unit in ("", "_mm", "_px")):
            values = [float(row[column]) for row in own if column in row]
            if values:
                worst_first = sorted(values, reverse=column != "dice")
                worst = worst_first[: math.ceil(_WORST_SHARE * len(values))]
                line[column] = float(np.mean(values))
                line[f"{column}, worst 5%"] = float(np.mean(worst))
        line["marked doubtful"] = sum(bool(row.get("warning")) for row in own)
        line["failed"] = sum("error" in row for row in own)
        summary.append(line)
    return summary


def box_for(mark: Mark, truth: Mass) -> Box:
    """The mark's box, or else the mask's bounds with slack that is random but fixed by the id."""
    if not isinstance(mark.prompt, Point | None):
        return bounds(mark.prompt).clipped(truth.image_shape)
    slack = np.random.default_rng(zlib.crc32(mark.id.encode())).uniform(0, _MOST_SLACK, 4)
    return truth.box.loosened(slack).clipped(truth.image_shape)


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


def _score_mark(
    segmenters: Sequence[str], file_names: FileNames, view: View, mark: Mark
) -> tuple[list[Row], set[str]]:
    image = image_of(view, mark)
    if image is None or not (mark.mask or mark.mass or mark.stored):
        raise InputError("The row needs an image and a mask.")
    truth = outline_of(mark, image, Pipeline.load(None))
    is_given = mark.decision == "accepted" or (mark.mask and mark.mask.origin == truth.origin)
    if isinstance(truth.origin, Automatic) and not is_given:
        raise InputError("Its outline is a segmenter's own, which is no reference.")
    box, spacing = box_for(mark, truth), image.spacing
    columns = ["dice", *(f"{score}_{'mm' if spacing else 'px'}" for score in SCORES[1:])]
    prompt = mark.prompt if isinstance(mark.prompt, Point) else box
    about = place_columns(view, replace(mark, prompt=prompt), None) | {
        "pixel_size": describe_spacing(spacing, image.spacing_source),
        "reference_origin": str(truth.origin),
    }
    rows: list[Row] = []
    for name in segmenters:
        try:
            if name == BASELINE:
                found = _ellipse(box, image)
            elif _is_folder(name):
                found = read_mask(file_names.find(mark.id, Path(name), ".png"), image)
            else:
                found = segment(image, prompt, name)
            scores = dict(zip(columns, overlap(found, truth, spacing or (1, 1)), strict=True))
            rows.append({"segmenter": name, **scores, "warning": " ".join(found.warnings), **about})
        except InputError as error:  # leaving it out would flatter the segmenter
            rows.append({"segmenter": name, "dice": 0.0, "error": str(error), **about})
    return rows, fingerprints.of_pixels(image, truth)


def _is_folder(segmenter: str) -> bool:
    return segmenter.lower() not in SEGMENTERS and Path(segmenter).is_dir()


def _ellipse(box: Box, image: Mammogram) -> Mass:
    """The baseline: an ellipse that fills the box less its average slack, ignoring the image."""
    y, x = np.meshgrid(*((np.arange(n) + 0.5) / n - 0.5 for n in box.shape), indexing="ij")
    inside = np.hypot(y, x) <= 0.5 / (1 + _MOST_SLACK)
    return Mass.from_crop(inside, (box.y0, box.x0), image.pixels.shape)
