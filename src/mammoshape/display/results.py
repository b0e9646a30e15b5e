"""Results on the canvas: captions, and outlines as points."""

import contextlib

import numpy as np
import pandas as pd

from mammoshape.display.views import on_slice
from mammoshape.errors import InputError
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import View
from mammoshape.export.style import caption
from mammoshape.features.declaration import Undefined
from mammoshape.features.inspection import constructions, contour_points
from mammoshape.io.tables import Row
from mammoshape.mammogram import Array
from mammoshape.mass import CORNERS, Box

_SIZES = {"plain": 0.015, "convex": 0.12, "concave": 0.08}  # shares of the mass's width
_MAX_CONTOURS = 200


def captions(rows: dict[int, Row], marks: dict[int, Mark]) -> tuple[list[list[float]], list[str]]:
    """Where each diagnosis stands, above its box, and what it says."""
    places, texts = [], []
    for number, row in rows.items():
        box = Box(*(int(row[corner]) for corner in CORNERS))
        top = np.array([(box.y0 - 0.04 * box.shape[0], box.x0)])
        places += on_slice(marks[number].frame, top).tolist()
        texts.append(caption(number, str(row["prediction"]), float(row["p_malignant"])))
    return places, texts


def contours(view: View, marks: list[Mark]) -> tuple[Array, pd.DataFrame, Array]:
    """Positions, hover values and marker sizes for those masses that have an outline."""
    if len(marks) > _MAX_CONTOURS:
        raise InputError(f"Contours are shown for up to {_MAX_CONTOURS} masses.")
    places, tables, sizes = [np.empty((0, len(view.shape)))], [], [np.empty(0)]
    for mark in marks:
        assert mark.mass is not None
        with contextlib.suppress(Undefined):
            points, columns = contour_points(view.image(mark.frame), mark.mass, view.spacing)
            places.append(on_slice(mark.frame, points))
            tables.append(pd.DataFrame({"mass": mark.number, **columns}).round(3))
            sizes.append(np.array([_SIZES[k] for k in columns["kind"]]) * max(mark.mass.box.shape))
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame({"kind": []})
    return np.concatenate(places), table, np.concatenate(sizes)


def construction_lines(view: View, mark: Mark) -> dict[str, list[Array]]:
    assert mark.mass is not None
    try:
        lines = constructions(view.image(mark.frame), mark.mass, view.spacing)
    except Undefined:
        return {}
    return {name: [on_slice(mark.frame, line) for line in group] for name, group in lines.items()}
