"""Masses that the user marked benign or malignant in the viewer."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels

from mammoshape.errors import InputError
from mammoshape.features.catalogue import Selection, select, with_whole_network
from mammoshape.io.manifest import Case
from mammoshape.learning.dataset import Dataset
from mammoshape.mass import masses_by_label
from mammoshape.plugin.canvas import layers


def marked(layer: Labels) -> dict[int, dict[str, str]]:
    """The marks of the masses that have a `label`."""
    marks = layers.peek(layer, "marks") or {}
    return {number: mark for number, mark in marks.items() if "label" in mark}


def marked_masses(viewer: ViewerModel, features: Selection) -> Callable[[], Dataset]:
    """A function that measures the marked masses of all layers, and may run off the GUI thread."""
    sources = []
    for layer in filter(marked, viewer.layers):
        image = layers.image_under(viewer, layer)
        geometry = layers.geometry_of(layer, image)
        load = None if image is None else layers.loader(image, geometry)
        marks = marked(layer)
        sources.append((layer.name, layers.full_resolution(layer), load, geometry[0], marks))
    if not sources:
        raise InputError("No mass is marked. Mark some, or choose a manifest or a table.")

    def measure() -> Dataset:
        from mammoshape.learning.sources import example_of

        examples, notes = [], []
        for name, labels, load, spacing, marks in sources:
            masses = masses_by_label(np.asarray(labels))
            for label in sorted(marks.keys() & masses.keys()):
                case = Case(
                    f"{name} {label}",
                    label=marks[label]["label"],
                    patient=marks[label].get("patient", ""),
                )
                try:
                    measured = with_whole_network(features)
                    image = load(masses[label].plane) if load else None
                    example = example_of(image, masses[label], measured, spacing, case)
                    examples.append(replace(example, file=name))
                except InputError as error:
                    notes.append(f"Left out {case.id}: {error}")
        if not examples:
            raise InputError("\n".join(["No marked mass can be measured.", *notes]))
        columns = tuple(feature.name for feature in select(features))
        return Dataset(tuple(examples), columns, notes=tuple(notes))

    return measure
