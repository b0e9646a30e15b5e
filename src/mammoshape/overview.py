"""The HTML overview of a results folder."""

import contextlib
import functools
import io
import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from mammoshape.analysis import locate
from mammoshape.cohort.running import Failure, Progress, run_cases
from mammoshape.cohort.runs import read_run
from mammoshape.cohort.tables import Cohort, read_results
from mammoshape.diagnosis import NOT_ASSESSABLE, Model, load_model
from mammoshape.errors import InputError
from mammoshape.export.figures import png_of
from mammoshape.export.pages import page
from mammoshape.export.style import CLASS_COLOURS
from mammoshape.features.catalogue import BY_COLUMN
from mammoshape.imaging import framed
from mammoshape.io.manifest import Case
from mammoshape.io.tables import Row, columns_of
from mammoshape.learning import fingerprints
from mammoshape.learning.dataset import Dataset, Example
from mammoshape.learning.evaluation import evaluation
from mammoshape.learning.plots import performance_png
from mammoshape.learning.validation import check_patients
from mammoshape.mammogram import Mammogram
from mammoshape.mass import Box, Mass

MAX_GALLERY = 2000
_MAX_DISTRIBUTIONS, _THUMBNAIL = 20, 128
_SORTS = ("p_malignant", "max_diameter_mm", "max_diameter_px", "circularity", "spiculation_index")


def overview(folder: Path, jobs: int | None = None, progress: Progress | None = None) -> bytes:
    cohort, run = read_results(folder), read_run(folder)
    cases, rows = cohort.cases, cohort.rows
    scored = [i for i, row in enumerate(rows) if "error" not in row]
    # A cohort too large to show whole shows its doubtful cases, then the likeliest cancers.
    ranked = sorted(
        scored, key=lambda i: ("warning" not in rows[i], -float(rows[i].get("p_malignant", 0)))
    )
    shown = {cases[i].id for i in ranked[:MAX_GALLERY]}
    needed = [i for i in scored if cases[i].id in shown or cases[i].label]
    work = functools.partial(_look, cohort.segmenter, frozenset(shown))
    looks = {
        needed[position]: look
        for position, look in run_cases([cases[i] for i in needed], work, jobs, progress=progress)
        if not isinstance(look, Failure)
    }
    model = _model_of(cohort)
    return page(
        "cohort.html",
        run=run,
        total=len(rows),
        gallery=[(rows[i], looks[i][0]) for i in sorted(looks) if looks[i][0]],
        sorts=[name for name in _SORTS if any(name in row for row in rows)],
        classes={
            name: sum(rows[i].get("prediction") == name for i in scored) for name in CLASS_COLOURS
        },
        failures=[row for row in rows if "error" in row],
        distributions=_distributions([rows[i] for i in scored]),
        card=model and model.card,
        **_performance(cohort, model, {i: look[1] for i, look in looks.items()}),
    )


def _look(
    segmenter: str, shown: frozenset[str], image: Mammogram | None, where: Box | Mass, case: Case
) -> tuple[bytes, set[str]]:
    """A thumbnail with the outline, and the fingerprints."""
    mass = locate(image, where, segmenter)
    prints = fingerprints.of_pixels(image, mass)
    if case.id not in shown:
        return b"", prints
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
    return file.getvalue(), prints


def _model_of(cohort: Cohort) -> Model | None:
    """The run's model, if it is still there and the same."""
    with contextlib.suppress(InputError):
        if (saved := cohort.model) and (
            model := load_model(saved.source, saved.threshold)
        ).sha256 == saved.sha256:
            return model
    return None


def _performance(
    cohort: Cohort, model: Model | None, prints: dict[int, set[str]]
) -> dict[str, Any]:
    examples = tuple(
        Example(
            c.id,
            c.label == "malignant",
            {"p_malignant": float(row["p_malignant"])},
            c.patient,
            c.lesion,
            str(c.image or c.mask),
            frozenset(prints[i]),
        )
        for i, (c, row) in enumerate(zip(cohort.cases, cohort.rows, strict=True))
        if c.label and i in prints and "p_malignant" in row
    )
    if not examples:
        return {"performance": "", "plots": None}
    try:
        if model is None:
            raise InputError(
                "The model is gone or has changed, so its training patients are unknown."
            )
        data = Dataset(examples, model.features).unseen(model.card.fingerprints)
        check_patients(data, 1, "An ROC curve")
    except InputError as error:
        return {"performance": str(error), "plots": None}
    probabilities = np.array([example.row["p_malignant"] for example in data.examples])
    result = evaluation(
        probabilities, data, model.card.threshold, "these masses", "never trained on"
    )
    return {"performance": "\n".join([str(result), *data.notes]), "plots": performance_png(result)}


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
