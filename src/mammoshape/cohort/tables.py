"""A cohort with its results, as a DataFrame or as rows."""

import math
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from mammoshape.cohort.results import analyzed
from mammoshape.cohort.review import REJECTS
from mammoshape.cohort.running import Progress
from mammoshape.cohort.runs import RESULTS_FILE, RUN_FILE, file_sha256, read_run
from mammoshape.cohort.settings import NO_MODEL, Settings
from mammoshape.diagnosis import BUNDLED_MODELS
from mammoshape.errors import InputError, reading
from mammoshape.features.catalogue import BY_COLUMN, Selection, names_in
from mammoshape.io.files import OutputFolder
from mammoshape.io.manifest import Case, read_manifest
from mammoshape.io.tables import Row, parse_number, read_table
from mammoshape.study import SavedModel

if TYPE_CHECKING:
    import pandas as pd

_NUMERIC = {*BY_COLUMN, "p_malignant", "p_lesion"}


@dataclass(frozen=True)
class Cohort:
    cases: list[Case]
    rows: list[Row]
    segmenter: str
    model: SavedModel | None
    review_folder: Path


def analyze_cohort(
    manifest: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    model: str | PathLike[str] | None = "default",
    segmenter: str = "auto",
    features: Selection | None = None,
    threshold: float | None = None,
    save_masks: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> "pd.DataFrame":
    """`mammoshape analyze` as a function. With `out`, it writes that folder and resumes there."""
    import pandas as pd

    names = None if features is None else ",".join(names_in(features))
    settings = Settings(model_source(model), segmenter, names, ("png",) * save_masks, threshold)
    cases, folder = read_manifest(Path(manifest)), None if out is None else OutputFolder(Path(out))
    with analyzed(cases, settings, folder, jobs=jobs, scheduler=scheduler) as results:
        blanks = [math.nan if name in _NUMERIC else "" for name in results.columns]
        rows = (list(map(row.get, results.columns, blanks)) for row in results)
        return pd.DataFrame(rows, columns=results.columns)


def model_source(model: str | PathLike[str] | None) -> str:
    """A name or path that means the same in a worker process."""
    name = NO_MODEL if model is None else str(model)
    return (
        name.lower() if name.lower() in (*BUNDLED_MODELS, NO_MODEL) else str(Path(name).absolute())
    )


def open_cohort(path: Path, progress: Progress | None = None) -> Cohort:
    """A results folder (or its table) as it is, or a manifest, which is analysed first."""
    if path.is_dir() or (path.name == RESULTS_FILE and path.with_name(RUN_FILE).exists()):
        return read_results(path if path.is_dir() else path.parent)
    cases, settings = read_manifest(path), Settings()
    with analyzed(cases, settings, progress=progress) as results:
        rows = list(results)
    is_review = path.with_name(REJECTS).exists()
    folder = path.parent if is_review else path.with_name(f"{path.stem}-review")
    return Cohort(cases, rows, settings.segmenter, None, folder)


def read_results(folder: Path) -> Cohort:
    run = read_run(folder)
    if run.manifest is None:
        raise InputError(f"{folder} holds the results of one image, not of a manifest.")
    with reading(run.manifest):
        if file_sha256(run.manifest) != run.sha256.get("manifest"):
            raise InputError("it has changed since these results were made. Analyse it again.")
    cases = read_manifest(run.manifest)
    table = read_table(
        folder / RESULTS_FILE, {"id", "p_malignant"}.issubset, "It is no table of results."
    )
    with reading(folder / RESULTS_FILE):
        by_id: dict[str, Row] = {
            record["id"]: {
                k: parse_number(v) if k in _NUMERIC else v for k, v in record.items() if v
            }
            for record in table.records()
        }
        if missing := [case.id for case in cases if case.id not in by_id]:
            raise InputError(f"it has no row for '{missing[0]}'.")
    with reading(folder / RUN_FILE):
        settings, sha256 = run.settings, run.sha256["model"]
        model = (
            SavedModel(source=settings["model"], threshold=settings["threshold"], sha256=sha256)
            if sha256
            else None
        )
        return Cohort(
            cases,
            [by_id[case.id] for case in cases],
            settings["segmenter"],
            model,
            folder / "review",
        )
