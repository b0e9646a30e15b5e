"""Drawn things that are bright and are no mass: calcifications, markers and lettering."""

import cv2
import numpy as np
from generated import log_uniform
from numpy.random import Generator

from mammoshape.imaging import blurred, filled, resized
from mammoshape.mammogram import Array

_WORDS = (
    *("L", "R", "CC", "MLO", "LCC", "RCC", "LMLO", "RMLO", "L-CC", "R-MLO", "ML"),
    *("O", "2", "08"),
)


def calcification(across: float, random: Generator) -> Array:
    """A square in 0..1 with a sharp lump, rod or ring in its middle, `across` pixels long."""
    angles = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    radii = 20 * np.exp(random.uniform(0, 0.3) * random.normal(size=len(angles))).clip(0, 1.5)
    stretch = log_uniform(random, 0.3, 1) if random.random() < 0.5 else 1
    rim = radii * (np.cos(angles) + 1j * stretch * np.sin(angles)) * np.exp(7j * random.random())
    points = np.c_[rim.imag, rim.real]
    lump = filled(points + 31.5, (64, 64)).astype(np.float32)
    if random.random() < 0.15:
        lump -= np.float32(random.uniform(0.3, 0.7)) * filled(0.65 * points + 31.5, (64, 64))
    side = max(round(1.6 * across), 2)
    return blurred(np.pad(resized(lump, (side, side)), 2), random.uniform(0.3, 0.8))


def lettering(height: float, random: Generator) -> Array:
    """A word in 0..1, bright on dark or cut out of a bright plate."""
    word = np.zeros((80, 260), np.uint8)
    font, weight = int(random.choice([0, 2, 3, 4])), int(random.integers(2, 9))
    cv2.putText(word, random.choice(_WORDS), (12, 62), font, 2, 255, weight, cv2.LINE_AA)
    x, y, width, rows = cv2.boundingRect(word)
    word = np.pad(word[y : y + rows, x : x + width], 8) / np.float32(255)
    if random.random() < 0.25:
        word = 1 - word if random.random() < 0.6 else np.maximum(word, random.uniform(0.2, 0.6))
    zoom = height / len(word)
    return resized(word, tuple(max(round(side * zoom), 2) for side in word.shape))


def add(image: Array, thing: Array, centre: Array) -> None:
    """Add `thing` with its middle at a (row, column) of the image, as far as it fits."""
    x, y = np.subtract(centre, np.divide(thing.shape, 2))[::-1]
    image += cv2.warpAffine(np.float32(thing), np.array([[1, 0, x], [0, 1, y]]), image.shape[::-1])
