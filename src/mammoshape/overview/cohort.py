"""What a report says of all its masses together."""

import math
from collections import Counter
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mammoshape.cohort.finished import FinishedRun
from mammoshape.cohort.run_record import RunRecord
from mammoshape.diagnosis import NOT_ASSESSABLE, Model
from mammoshape.diagnosis.familiarity import Familiarity
from mammoshape.exam.view import marks_in
from mammoshape.export.figures import png_of
from mammoshape.export.sharing import file_name
from mammoshape.export.style import CLASS_COLOURS
from mammoshape.features.catalogue import BY_COLUMN
from mammoshape.finding import for_the_screen
from mammoshape.io.tables import Row, columns_of
from mammoshape.overview.pictures import Look
from mammoshape.overview.rows import SORTS, shared

MAX_GALLERY = 2000
_MAX_DISTRIBUTIONS = 20


class CohortSections:
    """Takes each view's `Look` as it comes, and then gives the sections below the worklist."""

    def __init__(self, run: FinishedRun) -> None:
        self._run, self._marks = run, marks_in(run.views)
        self._scored = {name: row for name, row in run.rows.items() if "error" not in row}
        # A cohort too large to show whole shows its doubtful cases, then the likeliest cancers.
        ranked = sorted(
            self._scored.items(),
            key=lambda item: ("warning" not in item[1], -float(item[1].get("p_malignant", 0))),
        )
        self._shown = {name for name, _ in ranked[:MAX_GALLERY]}
        self._thumbnails: dict[str, bytes] = {}
        self._fingerprints: dict[str, set[str]] = {}

    def add(self, look: Look) -> None:
        self._thumbnails |= {k: jpeg for k, jpeg in look.thumbnails.items() if k in self._shown}
        self._fingerprints |= look.fingerprints

    def sections(self) -> dict[str, Any]:
        run, model = self._run, self._run.model
        familiarity = Familiarity(model)
        for view, mark in self._marks:
            familiarity.add(run.rows[mark.id], mark.best_label, view.person or view.id)
        performance, plots = self._performance(model)
        return {
            "settings": _settings(run.record),
            "total": len(self._marks),
            "gallery": [
                (shared(run.rows[mark.id], view, mark), self._thumbnails[mark.id])
                for view, mark in self._marks
                if mark.id in self._thumbnails
            ],
            "sorts": [name for name in SORTS if any(name in row for row in run.rows.values())],
            "predictions": Counter(row.get("prediction") for row in self._scored.values()),
            "labels": Counter(mark.best_label for _, mark in self._marks if mark.best_label),
            "failures": [
                shared(run.rows[mark.id], view, mark)
                for view, mark in self._marks
                if mark.id not in self._scored
            ],
            "distributions": _distributions(list(map(for_the_screen, self._scored.values()))),
            "card": model and model.card,
            "unfamiliar": familiarity.notes(),
            "performance": performance,
            "plots": plots,
        }

    def _performance(self, model: Model | None) -> tuple[str, bytes | None]:
        labelled = [
            (view, mark)
            for view, mark in self._marks
            if mark.best_label and "p_malignant" in self._scored.get(mark.id, {})
        ]
        if not labelled:
            return "", None
        from mammoshape.overview.performance import against_the_labels

        return against_the_labels(labelled, self._scored, self._fingerprints, model)


def _settings(record: RunRecord) -> list[tuple[str, Any]]:
    """Release 0.1.0 recorded a model file by its whole path."""
    settings = record.settings | {"model": file_name(str(record.settings.get("model", "")))}
    search = {f"search: {k}": value for k, value in record.settings.get("search", {}).items()}
    parts = settings | {"search": None}, search, record.versions, record.sha256
    return [(name, value) for part in parts for name, value in part.items() if value]


def _distributions(rows: list[Row]) -> bytes | None:
    names = [name for name in columns_of(rows) if name in BY_COLUMN][: _MAX_DISTRIBUTIONS - 1]
    if any("p_malignant" in row for row in rows):
        names.insert(0, "p_malignant")
    if not names:
        return None
    by = "label" if any("label" in row for row in rows) else "prediction"
    classes = np.array([row.get(by, NOT_ASSESSABLE) for row in rows])
    lines = math.ceil(len(names) / 5)
    figure = Figure(figsize=(11, 1.7 * lines + 0.4))
    figure.subplots_adjust(0.02, 0.25 / lines, 0.98, 1 - 0.4 / lines, 0.15, 0.7)
    for place, name in enumerate(names, 1):
        axes = figure.add_subplot(lines, 5, place)
        values = np.array([row.get(name, np.nan) for row in rows], float)
        edges = np.histogram_bin_edges(values[np.isfinite(values)], 24)
        for kind, colour in CLASS_COLOURS.items():
            counts, _ = np.histogram(values[classes == kind], edges)
            axes.stairs(counts, edges, color=colour, linewidth=2)
        axes.set_title(BY_COLUMN[name].heading(name) if name in BY_COLUMN else name, fontsize=10)
        axes.set_yticks([])
        axes.locator_params("x", nbins=3)
    figure.suptitle(f"By {by}: blue is benign, orange malignant, grey neither", fontsize=10)
    return png_of(figure, dpi=100)
