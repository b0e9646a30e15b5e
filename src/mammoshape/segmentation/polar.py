"""The cheapest closed path around the box's centre, in polar coordinates."""

import numpy as np

from mammoshape.compiled import compiled
from mammoshape.imaging import blurred, resized, sampled
from mammoshape.mammogram import Array

# The box is stretched to a square, so radii are in half-sides and the inscribed ellipse is 1.
_SIDE = 128
_RADII = np.linspace(0.2, 1.3, 72)
_ANGLES = np.linspace(0, 2 * np.pi, 128, endpoint=False)
_MAX_STEP = 4

# Chosen on the CBIS-DDSM training split.
_BLUR = 2.0
_EXPECTED_RADIUS = 0.78
_RADIUS_COST = 6.0
_STEP_COST = 0.04


def polar(window: Array) -> Array:
    """Follow the steepest fall in brightness around the centre, preferring a smooth path."""
    from scipy.ndimage import gaussian_filter1d  # slow to import

    square = blurred(resized(window, (_SIDE, _SIDE)), _BLUR)
    down, across = np.outer(np.sin(_ANGLES), _RADII), np.outer(np.cos(_ANGLES), _RADII)
    rays = sampled(square, (down + 1) * _SIDE / 2 - 0.5, (across + 1) * _SIDE / 2 - 0.5)
    fall = -np.gradient(rays, axis=1)
    # Compress, so that one strong edge (skin, film border) cannot outweigh the rest of the margin.
    edge = np.arcsinh(fall / (2 * np.abs(fall).mean() + 1e-9))
    cost = _RADIUS_COST * (_RADII - _EXPECTED_RADIUS) ** 2 - edge
    cost[np.maximum(np.abs(down), np.abs(across)) > 1] = 1e3
    path = _closed_path(cost, _STEP_COST, _MAX_STEP)
    radius = gaussian_filter1d(_RADII[path], 1.0, mode="wrap")

    y, x = (np.mgrid[:_SIDE, :_SIDE] + 0.5) * 2 / _SIDE - 1
    depth = np.interp(np.arctan2(y, x), _ANGLES, radius, period=2 * np.pi) - np.hypot(y, x)
    mask: Array = resized(depth.astype(np.float32), window.shape) > 0
    return mask


@compiled
def _closed_path(cost: Array, step_cost: float, max_step: int) -> Array:
    """For each angle, the radius index of the cheapest path that ends where it starts."""
    angles, radii = cost.shape
    # total[angle, radius, start]: all starting radii advance together, which vectorises.
    total = np.full((angles + 1, radii, radii), np.inf, np.float32)
    for start in range(radii):
        total[0, start, start] = 0
    for angle in range(angles):
        for radius in range(radii):
            here = total[angle + 1, radius]
            for last in range(max(radius - max_step, 0), min(radius + max_step + 1, radii)):
                before = total[angle, last]
                price = np.float32(cost[angle, radius] + step_cost * (radius - last) ** 2)
                for start in range(radii):
                    here[start] = min(here[start], before[start] + price)

    start = 0
    for radius in range(radii):
        if total[angles, radius, radius] < total[angles, start, start]:
            start = radius
    path = np.empty(angles, np.int64)
    radius = start
    for angle in range(angles - 1, -1, -1):
        path[angle] = radius
        cheapest = np.inf
        for last in range(max(radius - max_step, 0), min(radius + max_step + 1, radii)):
            price = total[angle, last, start] + step_cost * (path[angle] - last) ** 2
            if price < cheapest:
                cheapest, radius = price, last
    return path
