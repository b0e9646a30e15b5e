"""Generated masses with exact outlines, which teach the fine margins that drawn masks lack."""

import cv2
import numpy as np
from numpy.random import Generator

from mammoshape.imaging import blurred, filled, resized, sampled
from mammoshape.mammogram import Array
from mammoshape.sample import power_law_texture

SIDE = 208
_ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def generated_mass(random: Generator, side: int = SIDE) -> tuple[Array, Array]:
    """A mass's coverage of each pixel, and its shadow, both in 0..1."""
    kind = random.choice(["smooth", "lobed", "star", "spiculated"], p=[0.25, 0.2, 0.2, 0.35])
    body = _body(kind, random)
    polygons = [_points(body)]
    if kind == "star":
        polygons.append(_points(body * (1 + _star(random))))
    elif kind == "spiculated":
        polygons += spicules(body, random)
    stretch = np.array([1, log_uniform(random, 0.5, 1) if random.random() < 0.5 else 1])
    scale = 0.22 * side / np.abs(np.concatenate(polygons) * stretch).max()
    layers = [filled(2 * p * stretch * scale + side, (2 * side, 2 * side)) for p in polygons]
    core, cover = (
        resized(m.astype(np.float32), (side, side)) for m in (layers[0], np.max(layers, 0))
    )

    radius = np.sqrt(core.sum() / np.pi)
    domed = cover if random.random() < 0.4 else core
    depth = cv2.distanceTransform((domed > 0.5).view(np.uint8), cv2.DIST_L2, 5)
    dome = np.sqrt(1 - (1 - depth / depth.max()) ** 2)
    beyond = cv2.distanceTransform((core < 0.5).view(np.uint8), cv2.DIST_L2, 5) / radius
    dimmer = random.uniform(0.5, 1) if random.random() < 0.4 else 1
    fading = np.where(beyond > 0, dimmer * np.exp(-beyond * random.uniform(0, 1.3)), 1)
    flat = min(random.uniform(0.1 if kind in ("smooth", "lobed") else 0.35, 1.3), 1)
    shadow = (flat * cover * fading + (1 - flat) * dome).astype(np.float32)
    softest = 0.2 if kind in ("smooth", "lobed") else 0.08
    return cover, blurred(shadow, max(radius * log_uniform(random, 0.01, softest), 0.3))


def spicules_around(mask: Array, random: Generator) -> Array:
    """Coverage in 0..1 of spicules that start at the margin of a mass."""
    inside = np.argwhere(mask > 0.5)
    centre, radius = inside.mean(0), np.sqrt(len(inside) / np.pi)
    rays = centre[:, None, None] + _points(np.ones(1)).T[..., None] * np.arange(0.5, 2 * radius)
    body = np.maximum(sampled(mask, *rays).sum(1) / radius, 0.3)
    fine = np.zeros([2 * side for side in mask.shape], np.uint8)
    for border in spicules(body, random):
        fine |= filled(2 * (border * radius + centre) + 0.5, fine.shape)
    return resized(fine.astype(np.float32), mask.shape)


def generated_tissue(random: Generator) -> Array:
    """Power-law texture of unit variance, at times crossed by strands."""
    tissue = power_law_texture((SIDE, SIDE), random.uniform(2.2, 3.8), random)
    if random.random() < 0.4:
        lines = power_law_texture((SIDE, SIDE), 5, random) / random.uniform(0.04, 0.12)
        tissue += random.uniform(0.2, 1) * np.exp(-(lines**2))
    return tissue.astype(np.float32)


def _points(radii: Array) -> Array:
    return radii[:, None] * np.column_stack([np.sin(_ANGLES), np.cos(_ANGLES)])


def _wave(order: float, random: Generator) -> Array:
    return np.cos(order * (_ANGLES + random.uniform(0, 2 * np.pi)))


def _body(kind: str, random: Generator) -> Array:
    roughness = random.uniform(0, 0.12 if kind == "smooth" else 0.25)
    orders = range(2, 5 if kind == "smooth" else random.integers(4, 14))
    body = np.exp(sum(roughness * random.normal() / k * _wave(k, random) for k in orders))
    if kind == "lobed":
        lobes, depth = random.integers(3, 13), random.uniform(0.04, 0.28)
        scalloped = 2 * np.abs(_wave(lobes / 2, random)) - 1
        body *= 1 + depth * (scalloped * 0.7 if random.random() < 0.5 else _wave(lobes, random))
    return body


def _star(random: Generator) -> Array:
    """Heights of regular points, from blunt waves to needles."""
    phase = (_ANGLES + random.uniform(0, 2 * np.pi)) * random.integers(5, 25) / (2 * np.pi) % 1
    tooth = np.abs(2 * phase - 1) if random.random() < 0.5 else np.cos(np.pi * phase) ** 2
    return log_uniform(random, 0.15, 1.3) * tooth ** log_uniform(random, 0.8, 5)


def spicules(body: Array, random: Generator) -> list[Array]:
    """The polygon of each, for a mass whose radius at each of `_ANGLES` is `body`."""
    count, longest = random.integers(3, 28), log_uniform(random, 0.25, 1.5)
    width, taper = log_uniform(random, 0.05, 0.22), log_uniform(random, 0.5, 2)
    scatter, wander = random.uniform(0.1, 1), random.uniform(0, 0.25)
    if random.random() >= 0.5:  # straight ones
        wander = 0
    along = np.linspace(0, 1, 12)
    borders = []
    for place in (np.arange(count) + scatter * random.uniform(-1, 1, count)) / count % 1:
        index = int(place * len(_ANGLES))
        outward = np.exp(1j * _ANGLES[index])
        heading = outward * np.exp(1j * wander * (random.normal() + random.normal() * along))
        spine = (
            0.88 * body[index] * outward
            + (0.12 + longest * random.uniform(0.35, 1)) * along * heading
        )
        side = 1j * heading * (width * random.uniform(0.7, 1.3) * (1 - along) ** taper + 0.005)
        border = np.r_[spine + side, (spine - side)[::-1]]
        borders.append(np.column_stack([border.imag, border.real]))
    return borders
