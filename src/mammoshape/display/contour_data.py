"""Outlines as points, and the constructions behind their features."""

import contextlib

import numpy as np
import pandas as pd

from mammoshape.display.view_layers import on_slice
from mammoshape.errors import InputError
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import View
from mammoshape.features.declaration import Undefined
from mammoshape.features.inspection import constructions, contour_points
from mammoshape.mammogram import Array

_SIZES = {"plain": 0.015, "convex": 0.12, "concave": 0.08}  # shares of the mass's width
_MAX_CONTOURS = 200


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
        return constructions(view.image(mark.frame), mark.mass, view.spacing)
    except Undefined:
        return {}
