"""Correcting one mass of a labels layer by a click or a step."""

from dataclasses import replace

import numpy as np
from napari.layers import Labels

from mammoshape.errors import InputError
from mammoshape.mammogram import Array
from mammoshape.mass import Mass, masses_by_label
from mammoshape.plugin.canvas.layers import Loader
from mammoshape.plugin.canvas.outlines import repaint
from mammoshape.segmentation.correction import Point, correct

Change = tuple[int, Mass, Mass]


def after_click(
    load: Loader, labels: Array, plane: tuple[int, ...], point: Point, include: bool
) -> Change:
    """The mass nearest to an (x, y) point: its label, and its outline before and after."""
    masses, image = _masses(labels[plane]), load(plane)

    def distance(label: int) -> float:
        rows, columns = masses[label].indices()
        return float(np.min((rows - point[1]) ** 2 + (columns - point[0]) ** 2))

    label = min(masses, key=distance)
    mass = masses[label]
    corrected = correct(image, mass, include=[point] * include, exclude=[point] * (not include))
    if corrected.fingerprint() == mass.fingerprint():
        raise InputError(f"That point is already {'in' if include else 'out'}side mass {label}.")
    return label, replace(mass, plane=plane), corrected


def after_step(load: Loader, labels: Array, selected: int, looser: int) -> Change:
    masses = _masses(labels)
    label = selected_mass(masses, selected)
    return label, masses[label], correct(load(masses[label].plane), masses[label], looser=looser)


def selected_mass(masses: dict[int, Mass], selected: int) -> int:
    """The selected label, or the only one."""
    label = next(iter(masses)) if len(masses) == 1 else selected
    if label not in masses:
        raise InputError("Select a mass first: click it in its layer, or click its table row.")
    return label


def apply_change(layer: Labels, label: int, before: Mass, after: Mass) -> None:
    with layer.block_history():
        repaint(layer, before, label, 0)
        repaint(layer, replace(after, plane=before.plane), 0, label)
    layer.selected_label = label


def _masses(labels: Array) -> dict[int, Mass]:
    if not (masses := masses_by_label(labels)):
        raise InputError("There is no outline to correct. Outline a mass first.")
    return masses
