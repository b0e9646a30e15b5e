"""Scoring a detector against the masses of a manifest."""

import functools
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from mammoshape import fingerprints
from mammoshape.cohort.batches import Failure, Progress, run_marks
from mammoshape.detection import Detector
from mammoshape.errors import InputError
from mammoshape.exam.assessing import image_of, outline_of
from mammoshape.exam.manifest import is_unsure
from mammoshape.exam.mark import Mark
from mammoshape.exam.rows import place_columns
from mammoshape.exam.view import Marked, View
from mammoshape.features import FeatureRow
from mammoshape.io.tables import Row
from mammoshape.learning.dataset import Dataset, Example
from mammoshape.learning.froc import DetectionMetric, Froc, Searched
from mammoshape.mammogram import Mammogram
from mammoshape.mass import Box
from mammoshape.pipeline import Pipeline
from mammoshape.prompts import Point, bounds

_WORDS = {
    "sensitivity": "masses found at the threshold",
    "false_marks_per_image": "false marks an image at the threshold",
    "false_marks_per_normal_image": "false marks an image without a mass, at the threshold",
}


@dataclass(frozen=True)
class DetectorTrial:
    """How a detector did. `images` pairs each search with its view and a mark that names the slice.

    `failures` has a message for each image that could not be searched.
    """

    detector: Detector
    threshold: float
    images: list[tuple[Marked, Searched]]
    patients: int
    froc: Froc
    figures: list[DetectionMetric]
    notes: list[str]
    failures: list[str]

    @property
    def masses(self) -> int:
        return sum(len(searched.masses) for _, searched in self.images)

    def lines(self) -> list[str]:
        lines = [
            f"{self.masses} masses on {len(self.images)} images of {self.patients} patients. "
            f"The threshold is p_mass {self.threshold:.3g}. 95% intervals by patient."
        ]
        for figure in self.figures:
            rate = figure.metric.removeprefix("sensitivity_at_").removesuffix("_false_marks")
            words = _WORDS.get(figure.metric, f"masses found at {rate} false marks an image")
            lines.append(f"{words}: {figure.value:.3f} ({figure.low:.3f} to {figure.high:.3f})")
        return lines

    def metric_rows(self) -> list[Row]:
        return [{"model": self.detector.name, **asdict(figure)} for figure in self.figures]

    def detection_rows(self, folder: Path) -> list[Row]:
        return [
            place_columns(view, replace(mark, prompt=each), folder)
            | {"p_mass": each.p_mass, "outcome": searched.outcome(each)}
            for (view, mark), searched in self.images
            for each in searched.found
        ]


def score_detector(
    views: Sequence[View],
    detector: Detector,
    threshold: float,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> DetectorTrial:
    """An image without marks counts as normal. The detector's training patients are left out."""
    if not all(view.has_image for view in views):
        raise InputError("Scoring a detector needs an image in every row.")
    slices = [
        (view, Mark(view.name, frame=frame))
        for view in _one_for_each_file(views)
        for frame in dict.fromkeys([mark.frame for mark in view.marks] or [None])
    ]
    examples, searches, failures = [], {}, []
    work = functools.partial(_search, detector)
    for position, outcome in sorted(run_marks(slices, work, jobs, progress=progress)):
        view, mark = slices[position]
        if isinstance(outcome, Failure):
            failures.append(f"Left out {view.name}: {outcome.reason}")
            continue
        row = FeatureRow()
        searches[view.id, mark.frame], row.fingerprints = outcome
        examples.append(Example(view, mark, row))
    if not examples:
        raise InputError(f"No image could be searched. {failures[0]}")
    data = Dataset(tuple(examples), ()).unseen(detector.training_fingerprints, "the detector")
    images = [(pair, searches[pair[0].id, pair[1].frame]) for pair in data.marks]
    groups = data.groups
    froc = Froc([searched for _, searched in images], groups)
    figures, patients = froc.figures(threshold), len(np.unique(groups))
    return DetectorTrial(
        detector, threshold, images, patients, froc, figures, list(data.notes), failures
    )


def _one_for_each_file(views: Sequence[View]) -> list[View]:
    """Rows of one image that differ in some cell are several views, but must count as one.

    Otherwise a mark on one view's mass would be a false mark on the other.
    """
    joined: dict[object, View] = {}
    for view in views:
        key = view.file.resolve() if view.file else view.id
        first = joined.get(key)
        joined[key] = replace(first, marks=first.marks + view.marks) if first else view
    return list(joined.values())


def _search(detector: Detector, view: View, where: Mark) -> tuple[Searched, set[str]]:
    image = image_of(view, where)
    assert image is not None
    marks = [m for m in view.marks if m.frame == where.frame and m.decision != "rejected"]
    masses = [_reference(mark, image) for mark in marks if not is_unsure(mark)]
    unsure = [_reference(mark, image) for mark in marks if is_unsure(mark)]
    return Searched(detector.search(image), masses, unsure), fingerprints.of_image(image.pixels)


def _reference(mark: Mark, image: Mammogram) -> Box:
    if mark.prompt and not mark.problem and not isinstance(mark.prompt, Point):
        if not (box := bounds(mark.prompt)).clipped(image.pixels.shape).area:
            raise InputError(
                f"The box {box} is empty or off the image. "
                "For an image without a mass, leave the box's cells empty."
            )
        return box
    return outline_of(mark, image, Pipeline.load(None)).box
