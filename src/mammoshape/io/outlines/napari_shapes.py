"""The CSV that napari saves a shapes layer as. Its whole numbers are pixel centres."""

import csv
import io
from collections import defaultdict
from pathlib import Path

import numpy as np

from mammoshape.errors import InputError
from mammoshape.io.outlines import figures
from mammoshape.io.outlines.detection import text_of
from mammoshape.io.outlines.outline import Outline
from mammoshape.io.outlines.target import Target
from mammoshape.mammogram import Array


def read(path: Path, target: Target) -> list[Outline]:
    """Named by position."""
    text = text_of(path).lstrip()
    separator = ";" if ";" in text.partition("\n")[0] else ","
    header, *rows = filter(any, csv.reader(io.StringIO(text, newline=""), delimiter=separator))
    axes = [column for column, name in enumerate(header) if name.startswith("axis-")]
    if len(axes) not in (2, 3):
        raise InputError(f"its shapes have {len(axes)} axes, where an image has 2 and a stack 3.")
    shapes = defaultdict(list)
    for row in rows:
        shapes[row[0], row[1]].append([float(row[axis].replace(",", ".")) for axis in axes])
    return [
        _outline(str(number), kind, np.array(vertices))
        for number, ((_, kind), vertices) in enumerate(shapes.items(), 1)
    ]


def _outline(name: str, kind: str, vertices: Array) -> Outline:
    frames = {round(value) for value in vertices[:, :-2].ravel().tolist()}
    if len(frames) > 1:
        return Outline(name, figures.Unfilled("drawn across slices"))
    return Outline(name, _figure(kind, vertices[:, :-3:-1] + 0.5), frame=min(frames, default=None))


def _figure(kind: str, points: Array) -> figures.Figure:
    match kind:
        case "rectangle":
            return figures.Corners(points)
        case "polygon":
            return figures.polygon(points)
        case "ellipse":  # stored as the four corners around it
            corners = figures.as_points(points)
            half_sides = (corners[[1, 3]] - corners[0]) / 2
            return figures.polygon(figures.unit_circle() @ half_sides + corners.mean(axis=0))
        case "path" | "line":
            return figures.traced_line(points)
        case _:
            return figures.unknown(kind)
