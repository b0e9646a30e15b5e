"""Cohorts in Python."""

import math
from os import PathLike
from typing import TYPE_CHECKING

from mammoshape.checks import as_path, as_whole_number
from mammoshape.cohort.analysis import analyzed
from mammoshape.cohort.finished import NUMERIC
from mammoshape.cohort.settings import Settings
from mammoshape.cohort.sources import read_source
from mammoshape.errors import InputError
from mammoshape.exam.view import Exam, exams_of
from mammoshape.features.catalogue import Selection
from mammoshape.io.files import OutputFolder

if TYPE_CHECKING:
    import pandas as pd


def analyze_cohort(
    manifest: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    model: str | PathLike[str] | None = "default",
    segmenter: str | PathLike[str] = "auto",
    features: Selection | None = None,
    threshold: float | None = None,
    save_masks: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> "pd.DataFrame":
    """`mammoshape analyze` as a function. With `out`, it writes that folder and resumes there.

    The table's `attrs["notes"]` say which column was taken for what.
    """
    import pandas as pd

    if jobs is not None and (jobs := as_whole_number(jobs, "`jobs`")) < 0:
        raise InputError("`jobs` is a number of processes. Leave it out to use every core.")
    settings = Settings.named(model, segmenter, features, threshold, ("png",) if save_masks else ())
    source, folder = (
        read_source(as_path(manifest)),
        None if out is None else OutputFolder(as_path(out)),
    )
    with analyzed(source, settings, folder, jobs=jobs, scheduler=scheduler) as table:
        blanks = [math.nan if name in (*NUMERIC, "threshold") else "" for name in table.columns]
        rows = (list(map(row.get, table.columns, blanks)) for row in table)
        results = pd.DataFrame(rows, columns=table.columns)
    results.attrs["notes"] = list(source.notes)
    return results


def read_exams(source: str | PathLike[str]) -> list[Exam]:
    """The exams of a manifest, a study, a results folder or a review."""
    return exams_of(read_source(as_path(source)).views)
