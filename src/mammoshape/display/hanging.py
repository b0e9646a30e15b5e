"""Where an exam's views hang: right and left back to back, at one physical scale."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mammoshape.detection.breast import assumed_pixel_size
from mammoshape.exam.view import View
from mammoshape.mammogram import Array

# The ids of one or two views that hang side by side, from left to right.
type Pair = tuple[str, ...]

_GAP = 0.008  # of the tallest view
_ORDER = ("CC", "MLO")


def pages_of(views: Sequence[View]) -> list[list[Pair]]:
    """The standard views come first, and then repeated and special ones, two pairs a page."""
    kinds: dict[tuple[str, str], dict[str, list[str]]] = {}
    for view in views:
        by_side = kinds.setdefault((view.modifier, view.projection), {})
        by_side.setdefault(view.side, []).append(view.id)
    ranked = []
    for (modifier, projection), by_side in kinds.items():
        unknown = by_side.get("", [])
        sided = itertools.zip_longest(by_side.get("R", ()), by_side.get("L", ()))
        others = itertools.zip_longest(unknown[::2], unknown[1::2])
        order = _ORDER.index(projection) if projection in _ORDER else len(_ORDER)
        for repeat, pair in enumerate([*sided, *others]):
            rank = bool(modifier), order == len(_ORDER), repeat, order
            ranked.append((rank, tuple(filter(None, pair))))
    pairs = [pair for _, pair in sorted(ranked, key=lambda each: each[0])]
    return [pairs[start : start + 2] for start in range(0, len(pairs), 2)]


def ids_on(page: Sequence[Pair]) -> list[str]:
    return [view_id for pair in page for view_id in pair]


def hang(
    page: Sequence[Pair],
    views: Mapping[str, View],
    flips: Mapping[str, tuple[bool, bool]],
    canvas: tuple[float, float],
) -> dict[str, dict[str, Any]]:
    """Each view's grid. The pairs stand in a row or in a column, whichever makes them larger on a
    canvas of this (height, width). With a view missing, a column keeps each side on its side."""
    ids = ids_on(page)
    pixels = _pixel_sizes([views[view_id] for view_id in ids])
    sizes = {view_id: pixels[view_id] * views[view_id].shape[-2:] for view_id in ids}
    layouts = [_corners(page, sizes, views, is_column=True)]
    if all(len(pair) == len(page[0]) for pair in page):
        layouts.append(_corners(page, sizes, views, is_column=False))
    corners = max(layouts, key=lambda layout: _zoom(layout, sizes, canvas))
    unit = "millimeter" if all(views[view_id].spacing for view_id in ids) else "pixel"
    grids = {}
    for view_id in ids:
        pixel, flipped, slices = pixels[view_id], flips[view_id], len(views[view_id].shape) - 2
        first_pixel = corners[view_id] + np.where(flipped, sizes[view_id] - pixel / 2, pixel / 2)
        grids[view_id] = {
            "scale": [1.0] * slices + np.where(flipped, -pixel, pixel).tolist(),
            "translate": [0.0] * slices + first_pixel.tolist(),
            "units": ["pixel"] * slices + [unit] * 2,
        }
    return grids


def _pixel_sizes(views: Sequence[View]) -> dict[str, Array]:
    """Beside a calibrated view, one without a spacing is taken for a whole mammogram."""
    if not any(view.spacing for view in views):
        return {view.id: np.array([view.aspect, 1.0]) for view in views}
    return {
        view.id: np.array(view.spacing or assumed_pixel_size(view.shape[-2:], view.aspect))
        for view in views
    }


def _corners(
    page: Sequence[Pair], sizes: Mapping[str, Array], views: Mapping[str, View], is_column: bool
) -> dict[str, Array]:
    """Top left corners. In a column, the chest walls of both pairs lie on one line."""
    gap = _GAP * max(size[0] for size in sizes.values())
    corners, top, start = {}, 0.0, 0.0
    for pair in page:
        height = max(sizes[view_id][0] for view_id in pair)
        starts_at_the_wall = len(pair) == 1 and views[pair[0]].side != "R"
        if is_column:
            start = gap if starts_at_the_wall else -sizes[pair[0]][1]
        for view_id in pair:
            corners[view_id] = np.array([top + (height - sizes[view_id][0]) / 2, start])
            start += sizes[view_id][1] + gap
        if is_column:
            top += height + gap
    return corners


def _zoom(
    corners: Mapping[str, Array], sizes: Mapping[str, Array], canvas: tuple[float, float]
) -> float:
    ends = [*corners.values(), *(corners[view_id] + sizes[view_id] for view_id in corners)]
    return float(np.min(canvas / np.ptp(ends, axis=0)))
