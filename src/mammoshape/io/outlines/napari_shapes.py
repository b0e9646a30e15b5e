"""The CSV that napari saves a shapes layer as. Its whole numbers are pixel centres."""

import csv
import io
from collections import defaultdict
from pathlib import Path

import numpy as np

from mammoshape.errors import InputError
from mammoshape.io.outlines import drawings
from mammoshape.io.outlines.reader_types import Outline, Target
from mammoshape.io.outlines.texts import read_text
from mammoshape.mammogram import Array


def read(path: Path, target: Target) -> list[Outline]:
    """Named by position."""
    text = read_text(path).lstrip()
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
        return Outline(name, drawings.NoArea("drawn across slices"))
    points = vertices[:, [-1, -2]] + 0.5  # from (row, column) of centres to (x, y) of corners
    return Outline(name, _drawing(kind, points), frame=min(frames, default=None))


def _drawing(kind: str, points: Array) -> drawings.Drawing:
    match kind:
        case "rectangle":
            return drawings.BoxAround(points)
        case "polygon":
            return drawings.polygon(points)
        case "ellipse":  # stored as the four corners around it
            corners = drawings.as_points(points)
            half_sides = (corners[[1, 3]] - corners[0]) / 2
            return drawings.ellipse_on_axes(corners.mean(axis=0), half_sides)
        case "path" | "line":
            return drawings.traced_line(points)
        case _:
            return drawings.unknown(kind)
