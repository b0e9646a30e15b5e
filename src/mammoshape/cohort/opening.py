"""Opening a cohort for review, from whichever of its files the user chose."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from mammoshape.cohort.analysis import run_in
from mammoshape.cohort.batches import Progress
from mammoshape.cohort.finished import read_run
from mammoshape.cohort.folder import is_folder_of_exams
from mammoshape.cohort.layout import (
    MANIFEST,
    REJECTS,
    RESULTS_FILE,
    REVIEW_FILE,
    is_review,
    results_folder,
)
from mammoshape.cohort.review import Review, read_review_file, reviewed_cohort
from mammoshape.cohort.settings import Settings
from mammoshape.cohort.sources import read_source, review_source
from mammoshape.errors import InputError
from mammoshape.exam.study import SUFFIX
from mammoshape.io.tables import Row
from mammoshape.pipeline import Pipeline


@dataclass(frozen=True)
class OpenedReview:
    """`rows` are the run's results by mark id, and `pipeline` has its model if that is there."""

    review: Review
    rows: dict[str, Row]
    pipeline: Pipeline
    notes: list[str]


def review_folder_of(path: Path) -> Path:
    """Where the review of a cohort goes, or the review itself if the path is of one."""
    if path.name in (MANIFEST, REJECTS, REVIEW_FILE) and is_review(path.parent):
        return path.parent
    if is_review(path):
        return path
    if folder := results_folder(path):
        return folder / "review"
    if path.suffix.lower() == SUFFIX:
        raise InputError("Open a study in Analyze, or analyse it and review the results.")
    if path.is_dir():
        path = path.resolve()
        return path.with_name(f"{path.name}-review")
    if not path.is_file():
        raise InputError(f"{path} is neither a manifest, a results folder nor a review.")
    return path.with_name(f"{path.stem}-review")


def open_review(
    path: Path, folder: Path, pipeline: Pipeline, progress: Progress | None = None
) -> OpenedReview:
    """Review a results folder as it is, or a manifest, which `pipeline` analyses first."""
    own = review_folder_of(path)
    is_a_review = own in (path, path.parent)
    if is_a_review:
        path = reviewed_cohort(own) or own / MANIFEST
    reader = read_review_file(folder).reader
    if is_folder_of_exams(path) or (reader and reader.name):
        raise InputError("Open a folder of exams, or a named reader's work, in the Reading room.")
    if run_folder := results_folder(path):
        run, path = read_run(run_folder), run_folder / RESULTS_FILE
        if run.is_outdated:
            raise InputError(run.change_notice)
        model, notes = run.model, []
    else:
        source = review_source(folder) if is_a_review or reader else read_source(path)
        model = pipeline.model
        notes = list(source.notes)
        with tempfile.TemporaryDirectory() as temporary:
            run = run_in(Path(temporary), source, Settings(pipeline), None, progress)
    if not run.rows:
        raise InputError(f"{path} has no masses to review.")
    review = Review(folder, path, run.views, run.segmenter)
    if run.record.model and not model:
        notes.append("The run's model is gone or has changed, so results are computed anew.")
    pipeline = Pipeline.load(model or pipeline.model, run.segmenter)
    return OpenedReview(review, run.rows, pipeline, [*notes, *review.notes])
