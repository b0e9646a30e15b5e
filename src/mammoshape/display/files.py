"""The layers of an image file, of an outline file and of the synthetic sample."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mammoshape.display.studies import ARRIVAL, Arrival, layers_of
from mammoshape.display.views import LayerData, grid_of, middle_image
from mammoshape.errors import reading
from mammoshape.exam.boxes import Boxing, Placed
from mammoshape.exam.painting import as_labels
from mammoshape.exam.study import Study
from mammoshape.exam.view import View
from mammoshape.fingerprints import pixel_hash
from mammoshape.io.outlines import outlines_for
from mammoshape.pipeline import Pipeline
from mammoshape.sample import synthetic_mammogram


def sample_layers() -> list[LayerData]:
    sample = synthetic_mammogram()
    pixels, spacing = sample.image.pixels, sample.image.spacing
    view = View("Synthetic mammogram", None, pixels, pixels.shape, pixel_hash(pixels), spacing)
    shapes = [Placed(box) for box in sample.boxes.values()]
    image, boxes = layers_of(Study([Boxing(view, Pipeline.load()).follow(shapes, live=False).view]))
    truth = {number: (None, mass) for number, mass in enumerate(sample.masses.values(), 1)}
    options = {"name": "True outlines", "visible": False, **grid_of(view)}
    options["features"] = {"index": list(truth), "kind": list(sample.masses)}
    options["metadata"] = {ARRIVAL: Arrival("other", view_id=view.id)}
    return [image, (as_labels(truth, view.shape), options, "labels"), boxes]


def image_layers(path: Path) -> list[LayerData]:
    view = View(path.stem, path.absolute()).read()
    return layers_of(Study([replace(view, tagged_patient=middle_image(view).tags.patient)]))


def outline_layers(path: Path, view: View | None, grid: dict[str, Any]) -> list[LayerData]:
    """Labels that belong to this view, or just large enough if there is none."""
    shape = view.shape if view else ()
    outlines = outlines_for(path, view.image() if view and len(shape) == 2 else None)
    with reading(path):
        masses = [outline.to_mass(shape[-2:] or None) for outline in outlines]
        if shape:
            masses = [mass.fitted_to(np.empty(shape[-2:], bool)) for mass in masses]
        # The largest first, so that a mass inside another stays visible.
        painted = {
            i + 1: ((outlines[i].frame or 0) if len(shape) > 2 else None, masses[i])
            for i in sorted(range(len(masses)), key=lambda i: -masses[i].area)
        }
        labels = as_labels(painted, shape or np.max([m.image_shape for m in masses], axis=0))
    names = {"index": range(1, len(masses) + 1), "name": [outline.name for outline in outlines]}
    options = {"name": path.stem, "features": names, "opacity": 0.35, **grid}
    options["metadata"] = {ARRIVAL: Arrival("other", view_id=view.id if view else None)}
    return [(labels, options, "labels")]
