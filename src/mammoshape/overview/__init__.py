"""The HTML report of a run: a worklist, a page for each exam, and an overview of the cohort."""

import functools
import tempfile
from pathlib import Path

from mammoshape.cohort.analysis import run_in
from mammoshape.cohort.batches import Failure, Progress, run_marks
from mammoshape.cohort.finished import FinishedRun, read_run
from mammoshape.cohort.layout import PAGES, REPORT_FILE, results_folder
from mammoshape.cohort.settings import Settings
from mammoshape.cohort.sources import read_source
from mammoshape.detection import NOTHING_FOUND
from mammoshape.exam.mark import Mark
from mammoshape.exam.study import SUFFIX, read_study
from mammoshape.export.pages import page
from mammoshape.io.files import OutputFolder
from mammoshape.overview.cohort import CohortSections
from mammoshape.overview.exams import ExamPages
from mammoshape.overview.pictures import Look, look_at
from mammoshape.pipeline import Pipeline

_ONLY_SUGGESTED = "A search suggested these masses. Nobody has confirmed them, and it misses some."


def write_report(
    path: Path, jobs: int | None = None, progress: Progress | None = None
) -> tuple[OutputFolder, list[str]]:
    """Write the pages, and give their folder and the notices that the user must read.

    Anything but a results folder is measured and diagnosed first, a study with its own model.
    """
    if folder := results_folder(path):
        run = read_run(folder)
        notices = [run.change_notice] if run.is_outdated else []
        if "search" in run.record.settings:
            notices.append(_ONLY_SUGGESTED if run.rows else NOTHING_FOUND)
        return _write(run, OutputFolder(folder), "", notices, jobs, progress), notices
    source, model, notices = read_source(path), None, []
    if path.suffix.lower() == SUFFIX:
        study = read_study(path)
        model = study.model
        if model is None:
            notices.append("The study's model is gone or has changed. 'default' is used instead.")
        elif study.has_outdated_diagnoses:
            notices.append("The study's model has changed since, so its results are computed anew.")
    settings = Settings(Pipeline.load(model or "default"))
    folder, prefix = (path, "") if path.is_dir() else (path.parent, f"{path.stem}-")
    with tempfile.TemporaryDirectory() as temporary:
        run = run_in(Path(temporary), source, settings, jobs, progress)
        return _write(run, OutputFolder(folder), prefix, notices, jobs, progress), notices


def _write(
    run: FinishedRun,
    out: OutputFolder,
    prefix: str,
    notices: list[str],
    jobs: int | None,
    progress: Progress | None,
) -> OutputFolder:
    """Each image is decoded once, and an exam's page is written as soon as its views are there."""
    cohort, pages = CohortSections(run), ExamPages(run, prefix + REPORT_FILE, prefix + PAGES)
    todo = [  # one job for each view, whose mark only names the page and the searched slice
        (view, Mark(name, frame=pages.searched_frame(view)))
        for name, exam in pages.exams.items()
        for view in exam.views
    ]
    work = functools.partial(look_at, Pipeline.load(None, run.segmenter))
    waiting: dict[str, dict[str, Look]] = {}
    unread = 0
    for position, look in run_marks(todo, work, jobs, progress=progress):
        view, request = todo[position]
        name = request.id
        look = Look() if isinstance(look, Failure) else look
        unread += sum(
            "error" not in run.rows[m.id] and m.id not in look.thumbnails for m in view.marks
        )
        cohort.add(look)
        waiting.setdefault(name, {})[view.id] = look
        if len(waiting[name]) == len(pages.exams[name].views):
            out.write(f"{prefix}{PAGES}/{name}", pages.page(name, waiting.pop(name)))
    for stale in sorted((out.root / f"{prefix}{PAGES}").glob("exam-*.html")):
        if stale.name not in pages.exams:
            out.put_aside(f"{prefix}{PAGES}/{stale.name}")
    if run.key and not run.key.path.exists():
        notices.append("The key to the pseudonyms is not beside this folder, so no image is shown.")
    elif unread:
        notices.append(
            f"The images of {unread} masses are gone or have changed, and are not shown."
        )
    content = page("cohort.html", notices=notices, **pages.worklist(), **cohort.sections())
    out.write(prefix + REPORT_FILE, content)
    return out
