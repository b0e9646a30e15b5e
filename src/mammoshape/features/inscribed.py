"""The largest circle inside a polygon, by branch and bound on square cells."""

import math

import numpy as np

from mammoshape.compiled import compiled
from mammoshape.mammogram import Array

_TOLERANCE = 0.004  # of the radius; the bound, while the error is typically far smaller
_MAX_CELLS = 4096


@compiled
def inscribed_circle(points: Array) -> tuple[float, float, float]:
    """(radius, row, column) for a polygon whose vertices are dense beside that radius."""
    count = len(points)
    rows, columns = np.empty(count + 1, np.float32), np.empty(count + 1, np.float32)
    half = 0.0
    for i in range(count + 1):
        rows[i], columns[i] = points[i - 1, 0], points[i - 1, 1]
        half = max(half, abs(rows[i]), abs(columns[i]))

    # Each cell is (row, column, depth). No point in it is deeper than its centre plus `reach`.
    cells, children = np.empty((4 * _MAX_CELLS, 3)), np.empty((4 * _MAX_CELLS, 3))
    cells[0, 0], cells[0, 1], cells[0, 2] = 0.0, 0.0, _depth(rows, columns, 0.0, 0.0)
    best, best_row, best_column = cells[0, 2], 0.0, 0.0
    alive = 1
    while alive:
        reach = half * math.sqrt(2)
        half /= 2
        born = 0
        for cell in range(alive):
            if cells[cell, 2] + reach > best * (1 + _TOLERANCE) and born < len(children):
                for corner in range(4):
                    row = cells[cell, 0] + (half if corner & 1 else -half)
                    column = cells[cell, 1] + (half if corner & 2 else -half)
                    depth = _depth(rows, columns, row, column)
                    children[born, 0], children[born, 1], children[born, 2] = row, column, depth
                    born += 1
                    if depth > best:
                        best, best_row, best_column = depth, row, column
        cells, children, alive = children, cells, born
    return best, best_row, best_column


@compiled
def _depth(rows: Array, columns: Array, row: float, column: float) -> float:
    """Distance to the nearest vertex, negative outside. Written without branches, to vectorise."""
    y, x = np.float32(row), np.float32(column)
    nearest, crossings = np.int32(0x7F000000), np.int32(0)
    for i in range(len(rows) - 1):
        ay, ax, by, bx = rows[i] - y, columns[i] - x, rows[i + 1] - y, columns[i + 1] - x
        # Positive floats order as their bits do, and an integer minimum vectorises.
        nearest = min(nearest, np.float32(ay * ay + ax * ax).view(np.int32))
        crossings += np.int32(((ay > 0) != (by > 0)) & ((ay * bx > ax * by) == (ay > 0)))
    distance = math.sqrt(np.int32(nearest).view(np.float32))
    return distance if crossings & 1 else -distance
