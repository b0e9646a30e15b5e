"""The HTML overview of a results folder."""

import functools
import io
import math
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from mammoshape import fingerprints
from mammoshape.cohort.analysis import run_in
from mammoshape.cohort.batches import Failure, Progress, run_marks
from mammoshape.cohort.finished import FinishedRun, read_run
from mammoshape.cohort.run_record import RunRecord, results_folder
from mammoshape.cohort.settings import Settings
from mammoshape.cohort.sources import read_source
from mammoshape.detection import NOTHING_FOUND
from mammoshape.diagnosis import NOT_ASSESSABLE, Model
from mammoshape.errors import InputError
from mammoshape.exam.assessing import image_of, outline_of
from mammoshape.exam.mark import Mark
from mammoshape.exam.study import SUFFIX, read_study
from mammoshape.exam.view import View, marks_in
from mammoshape.export.figures import png_of
from mammoshape.export.pages import page
from mammoshape.export.sharing import file_name, shown_name, without_folders
from mammoshape.export.style import CLASS_COLOURS
from mammoshape.features import FeatureRow
from mammoshape.features.catalogue import BY_COLUMN
from mammoshape.finding import for_the_screen
from mammoshape.imaging import framed
from mammoshape.io.tables import Row, columns_of
from mammoshape.learning.dataset import Dataset, Example
from mammoshape.learning.evaluation import outside_evaluation
from mammoshape.learning.plots import performance_png
from mammoshape.learning.tables import described
from mammoshape.learning.validation import check_patients
from mammoshape.mammogram import Mammogram
from mammoshape.mass import CORNERS, Mass
from mammoshape.pipeline import Pipeline

MAX_GALLERY = 2000
_MAX_DISTRIBUTIONS, _THUMBNAIL = 20, 128
_SORTS = ("p_malignant", "max_diameter_mm", "max_diameter_px", "circularity", "spiculation_index")
_ONLY_SUGGESTED = "A search suggested these masses. Nobody has confirmed them, and it misses some."
_SHOWN = (*_SORTS, *CORNERS, "prediction", "label", "frame", "pixel_size", "outline_origin")


def overview_of(
    path: Path, jobs: int | None = None, progress: Progress | None = None
) -> tuple[Path, bytes, list[str]]:
    """Where the page belongs, the page, and what the user must know about it.

    Anything but a results folder is measured and diagnosed first, a study with its own model.
    """
    if folder := results_folder(path):
        run = read_run(folder)
        notices = [run.change_notice] if run.is_outdated else []
        if "search" in run.record.settings:
            notices.append(_ONLY_SUGGESTED if run.rows else NOTHING_FOUND)
        return folder / "report.html", _overview(run, notices, jobs, progress), notices
    source, model, notices = read_source(path), None, []
    if path.suffix.lower() == SUFFIX:
        if (model := (study := read_study(path)).model) is None:
            notices.append("The study's model is gone or has changed. 'default' is used instead.")
        elif study.has_outdated_diagnoses:
            notices.append("The study's model has changed since, so its results are computed anew.")
    settings = Settings(Pipeline.load(model or "default"))
    with tempfile.TemporaryDirectory() as temporary:
        run = run_in(Path(temporary), source, settings, jobs, progress)
        content = _overview(run, notices, jobs, progress)
    target = path / "report.html" if path.is_dir() else path.with_name(f"{path.stem}-report.html")
    return target, content, notices


def _overview(
    run: FinishedRun, notices: list[str], jobs: int | None, progress: Progress | None
) -> bytes:
    marks = marks_in(run.views)
    rows = [run.rows[mark.id] for _, mark in marks]
    scored = [i for i, row in enumerate(rows) if "error" not in row]
    # A cohort too large to show whole shows its doubtful cases, then the likeliest cancers.
    ranked = sorted(
        scored, key=lambda i: ("warning" not in rows[i], -float(rows[i].get("p_malignant", 0)))
    )
    shown = {marks[i][1].id for i in ranked[:MAX_GALLERY]}
    labelled = [i for i in scored if marks[i][1].best_label and "p_malignant" in rows[i]]
    needed = sorted(
        {*ranked[:MAX_GALLERY], *(i for i in labelled if "fingerprints" not in rows[i])}
    )
    work = functools.partial(_look, Pipeline.load(None, run.segmenter), frozenset(shown))
    pictures, prints, unread = {}, {}, 0
    for position, look in run_marks([marks[i] for i in needed], work, jobs, progress=progress):
        if isinstance(look, Failure):
            unread += 1
        else:
            pictures[needed[position]], prints[needed[position]] = look
    if unread:
        notices.append(
            f"The images of {unread} masses are gone or have changed, and are not shown."
        )
    examples = []
    for i in labelled:
        values = FeatureRow({k: v for k, v in rows[i].items() if isinstance(v, float)})
        described(values, rows[i]).fingerprints |= prints.get(i, set())
        examples.append(Example(*marks[i], values))
    model = run.model
    return page(
        "cohort.html",
        settings=_settings(run.record),
        notices=notices,
        total=len(rows),
        gallery=[
            (_shared(rows[i], *marks[i]), pictures[i]) for i in sorted(pictures) if pictures[i]
        ],
        sorts=[name for name in _SORTS if any(name in row for row in rows)],
        classes={
            name: sum(rows[i].get("prediction") == name for i in scored) for name in CLASS_COLOURS
        },
        failures=[_shared(row, *marks[i]) for i, row in enumerate(rows) if "error" in row],
        distributions=_distributions([for_the_screen(rows[i]) for i in scored]),
        card=model and model.card,
        **_performance(examples, model),
    )


def _shared(row: Row, view: View, mark: Mark) -> Row:
    """All that the page gets of a row, so that no cell with a path can reach it."""
    files = [path for path in (view.file, mark.mask and mark.mask.path) if path]
    shown: Row = {name: row[name] for name in _SHOWN if name in row}
    if row.get("prediction") == NOT_ASSESSABLE:
        shown.pop("p_malignant", None)
    for name in {"error", "warning"} & set(row):
        shown[name] = without_folders(str(row[name]), files)
    image = file_name(view.file.name) if view.file else "no image"
    return shown | {"id": shown_name(mark.id, files), "image": image}


def _settings(record: RunRecord) -> list[tuple[str, Any]]:
    """Release 0.1.0 recorded a model file by its whole path."""
    settings = record.settings | {"model": file_name(str(record.settings.get("model", "")))}
    parts = settings, record.versions, record.sha256
    return [(name, value) for part in parts for name, value in part.items() if value]


def _look(
    pipeline: Pipeline, shown: frozenset[str], view: View, mark: Mark
) -> tuple[bytes, set[str]]:
    """A thumbnail with the run's outline, and the fingerprints."""
    image = image_of(view, mark)
    mass = outline_of(mark, image, pipeline)
    picture = _thumbnail(image, mass) if mark.id in shown else b""
    return picture, fingerprints.of_pixels(image, mass)


def _thumbnail(image: Mammogram | None, mass: Mass) -> bytes:
    box, window = mass.box, mass.box.grown(2, 2)
    centre, extent = (
        np.array([box.y0 + box.y1, box.x0 + box.x1]) / 2,
        np.full(2, 1.7 * max(box.shape)),
    )
    inside = framed(mass.within(window), centre - (window.y0, window.x0), extent, _THUMBNAIL) > 0.5
    grey = framed(image.pixels, centre, extent, _THUMBNAIL) if image else inside / 2
    picture = np.dstack([(grey.clip(0, 1) * 255).astype(np.uint8)] * 3)
    lines, _ = cv2.findContours(inside.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(picture, lines, -1, (240, 228, 66), 1, cv2.LINE_AA)
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG", quality=80, subsampling=0)
    return file.getvalue()


def _performance(examples: list[Example], model: Model | None) -> dict[str, Any]:
    if not examples:
        return {"performance": "", "plots": None}
    try:
        if model is None:
            raise InputError(
                "The model is gone or has changed, so its training patients are unknown."
            )
        data = Dataset(tuple(examples), model.features).unseen(model.card.fingerprints)
        check_patients(data, 1, "An ROC curve")
    except InputError as error:
        return {"performance": str(error), "plots": None}
    probabilities = np.array([example.row["p_malignant"] for example in data.examples])
    result = outside_evaluation(probabilities, data, model)
    text = "\n".join([str(result), *result.data.notes])
    return {"performance": text, "plots": performance_png(result)}


def _distributions(rows: list[Row]) -> bytes | None:
    names = [name for name in columns_of(rows) if name in BY_COLUMN][: _MAX_DISTRIBUTIONS - 1]
    names = ["p_malignant"] * any("p_malignant" in row for row in rows) + names
    if not names:
        return None
    by = "label" if any("label" in row for row in rows) else "prediction"
    classes = np.array([row.get(by, NOT_ASSESSABLE) for row in rows])
    lines = math.ceil(len(names) / 5)
    figure = Figure(figsize=(11, 1.7 * lines + 0.4))
    figure.subplots_adjust(0.02, 0.25 / lines, 0.98, 1 - 0.4 / lines, 0.15, 0.7)
    for place, name in enumerate(names, 1):
        axes, values = (
            figure.add_subplot(lines, 5, place),
            np.array([row.get(name, np.nan) for row in rows], float),
        )
        edges = np.histogram_bin_edges(values[np.isfinite(values)], 24)
        for kind, colour in CLASS_COLOURS.items():
            axes.stairs(
                np.histogram(values[classes == kind], edges)[0], edges, color=colour, linewidth=2
            )
        axes.set_title(BY_COLUMN[name].heading(name) if name in BY_COLUMN else name, fontsize=10)
        axes.set_yticks([])
        axes.locator_params("x", nbins=3)
    figure.suptitle(f"By {by}: blue is benign, orange malignant, grey neither", fontsize=10)
    return png_of(figure, dpi=100)
