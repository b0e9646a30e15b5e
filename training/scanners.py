"""Random changes that imitate other scanners, poses and users."""

import cv2
import numpy as np
from generated import log_uniform
from numpy.random import Generator

from mammoshape.imaging import blurred, resized, unit_range
from mammoshape.mammogram import Array


def random_pose(random: Generator) -> Array:
    """A matrix that rotates, mirrors and slightly shears."""
    angle = (
        random.uniform(0, 2 * np.pi) if random.random() < 0.7 else random.integers(4) * np.pi / 2
    )
    cos, sin = np.cos(angle), np.sin(angle)
    linear = np.array([[cos, -sin], [sin, cos]]) * (1, random.choice([-1, 1]))
    return linear @ (np.eye(2) + random.normal(0, 0.05, (2, 2)))


def another_system(grey: Array, pixel_mm: float, random: Generator) -> Array:
    """A whole 8-bit image with another tone curve and, at times, the look of a digital one."""
    tones = np.linspace(0, 1, 256) ** log_uniform(random, 0.6, 2)
    if random.random() < 0.3:
        tones = np.tanh((tones - random.uniform(0.3, 0.7)) * random.uniform(1, 2.5)) / 2 + 0.5
    image = cv2.LUT(grey, np.float32(tones))
    if (draw := random.random()) < 0.4:
        return digital_look(image, 1 / pixel_mm, random)
    return blurred(image, random.uniform(0.15, 0.6) / pixel_mm) if draw < 0.55 else image


def digital_look(image: Array, millimetre: float, random: Generator) -> Array:
    """Digital systems even out thickness and raise detail at several scales."""
    fine = blurred(image, millimetre * random.uniform(0.4, 1))
    middle, slow = (_smooth(image, millimetre * random.uniform(*mm)) for mm in ((2, 5), (8, 20)))
    gains = np.float32(random.uniform((1, 1, 0.9, 0.2), (3, 2.2, 1.4, 1)))
    bands = image - fine, fine - middle, middle - slow, slow
    return sum(gain * band for gain, band in zip(gains, bands, strict=True))


def _smooth(image: Array, sigma: float) -> Array:
    """A wide blur, done on a smaller copy."""
    shrink = max(sigma / 2, 1)
    small = cv2.resize(image, [max(round(side / shrink), 2) for side in image.shape[::-1]])
    return cv2.resize(blurred(small, sigma / shrink), image.shape[::-1])


def turned(image: Array, mask: Array, random: Generator) -> tuple[Array, Array]:
    """Give both a random pose about the image's centre."""
    linear = random_pose(random)
    centre = (np.array(image.shape[::-1]) - 1) / 2
    matrix, size = np.c_[linear, centre - linear @ centre], image.shape[::-1]
    image = cv2.warpAffine(image, matrix, size, None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
    return image, cv2.warpAffine(mask, matrix, size)


def rescanned(image: Array, across: float, random: Generator, coarse: float) -> Array:
    """Change tone curve, sharpness, noise, bit depth and, for a share `coarse`, resolution.

    The image shows a mass of `across` pixels.
    """
    image, size = np.nan_to_num(unit_range(image)), image.shape[::-1]
    if random.random() < 0.6:
        image = image ** log_uniform(random, 0.6, 1.8)
    if random.random() < 0.25:
        middle, slope = random.uniform(0.3, 0.8), random.uniform(2, 6)
        image = np.tanh((image - np.float32(middle)) * np.float32(slope / 2))
    if random.random() < 0.35:  # digital images are processed for local contrast
        detail = image - blurred(image, across * log_uniform(random, 0.015, 0.08))
        image = image + np.float32(random.uniform(0.3, 1.8)) * detail
    elif random.random() < 0.2:
        image = blurred(image, across * random.uniform(0.005, 0.03))
    if random.random() < coarse:
        shrink = min(max(log_uniform(random, 1 / 8, 1), 5 / across), 1)
        shape = tuple(max(round(side * shrink), 8) for side in image.shape)
        image = resized(image, shape)
    spread = image.std() + 1e-6
    if random.random() < 0.5:
        noise = random.standard_normal(image.shape, np.float32)
        noise = blurred(noise, 0.7) * 2 if random.random() < 0.5 else noise
        image = image + noise * np.float32(spread * log_uniform(random, 0.02, 0.3))
    if random.random() < 0.2:
        image = np.round(image * np.float32(log_uniform(random, 6, 40) / spread))
    return cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)
