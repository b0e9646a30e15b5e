"""What a run does with an image that it is asked to search."""

import functools
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from mammoshape.cohort.journal import Entry
from mammoshape.cohort.settings import Settings, searched_line
from mammoshape.detection import AnyDetector, Detector, as_detector, as_threshold
from mammoshape.diagnosis.image_doubts import looks_inverted
from mammoshape.errors import InputError
from mammoshape.exam.mark import Mark
from mammoshape.exam.rows import image_cells
from mammoshape.exam.scoring import Cutoff
from mammoshape.exam.sightings import WEIGHTS_FILE, Sighting, sighting_of
from mammoshape.exam.suggestions import search_warnings
from mammoshape.exam.view import View
from mammoshape.io.columns import NAMES, has_columns
from mammoshape.io.file_kinds import MASK
from mammoshape.io.file_names import FileNames
from mammoshape.io.files import file_sha256
from mammoshape.io.tables import Row
from mammoshape.mammogram import Array

_ABOUT_A_MASS = ("reader_label", "relabelled", "review")
_MOST_LABELS = 16  # different values in a mask
_NEAR = 12  # a mask that was saved as JPEG has values this near to black or white


@dataclass(frozen=True)
class SearchSettings:
    detector: Detector
    cutoff: Cutoff

    @classmethod
    def named(cls, name: AnyDetector, min_p_mass: float | None) -> Self:
        """From what the user typed. The other view does not move a threshold that they give."""
        detector = as_detector(name)
        counts_pairs = min_p_mass is None and detector.is_bundled
        return cls(detector, Cutoff(as_threshold(min_p_mass, detector), counts_pairs))

    def record(self) -> dict[str, object]:
        return {
            "detector": self.detector.name,
            "sha256": self.detector.sha256,
            "min_p_mass": self.cutoff.threshold,
            "counts_pairs": self.cutoff.counts_pairs,
            "weights_sha256": file_sha256(WEIGHTS_FILE),
        }

    def apply(
        self, settings: Settings, folder: Path, names: FileNames, view: View, request: Mark
    ) -> tuple[Entry, dict[str, bytes]]:
        """Search the view, and give its entry and the content of its files.

        The best candidate is assessed, and so is each that a partner could get reported.
        """
        frame, warnings = request.frame, []
        if len(view.shape) > 2 and frame is None:
            frame, last = view.shape[0] // 2, view.shape[0] - 1
            warnings.append(f"Searched slice {frame} of 0 to {last} alone.")
        image = view.image(frame)
        assert image is not None
        line = searched_line(view, request, folder)
        if not request.is_listed and _is_a_mask(image.pixels):
            return Entry({"skipped": MASK}, line, []), {}
        candidates, lowest = self.detector.search(image), self.cutoff.lowest(view)
        warnings += search_warnings(image) if candidates else ["No breast was found."]
        found, files, cells = [], dict[str, bytes](), cells_of(view, request)
        for number, each in enumerate(candidates, 1):
            if number > 1 and each.p_mass < lowest:
                break
            mark = Mark(f"{request.id}_{number}", each, frame=image.frame, number=number)
            mark, name = replace(mark, cells=cells), f"{names[request.id]}_{number}"
            try:
                mass = settings.pipeline.outline(image, each)
                finding = settings.pipeline.assess(image, mass, each)
            except InputError as error:
                entry = settings.failed(folder, view, mark, str(error))
                found.append((entry, Sighting(each.p_mass)))
                continue
            description = finding.describe()
            entry, content = settings.entry(folder, name, view, mark, finding, description)
            found.append((entry, sighting_of(finding, description)))
            files |= content
        failure = found[0][0].row["error"] if found else ""
        if failure:
            warnings.append(f"Its best candidate could not be assessed. {failure}")
        row: Row = {"warning": " ".join(warnings)}
        if image.frame is not None:
            row["frame"] = image.frame
        if failure or not settings.pipeline.model or looks_inverted(image.pixels):
            row["score"] = math.nan
        return Entry(row, line, list(files), found), files


def cells_of(view: View, request: Mark) -> dict[str, str]:
    """The cells that found masses take from their image's row. Its label is not theirs."""
    own = {name: cell for name, cell in request.cells.items() if cell and not _is_read(name)}
    label = request.label or request.cells.get("label", "")  # such as `normal`
    cells = image_cells(view)
    if label:
        cells["image_label"] = label
    return cells | own


@functools.cache
def _is_read(column: str) -> bool:
    return column in _ABOUT_A_MASS or any(has_columns([column], ours) for ours in NAMES)


def _is_a_mask(pixels: Array) -> bool:
    step = max(pixels.shape) // 100 + 1
    sample = pixels[::step, ::step]
    is_smudged = (
        sample.dtype == np.uint8 and np.mean((sample > _NEAR) & (sample < 255 - _NEAR)) < 0.005
    )
    return bool(is_smudged or len(np.unique(sample)) <= _MOST_LABELS)
