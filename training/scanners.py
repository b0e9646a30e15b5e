"""Random changes that imitate other scanners, poses and users."""

import cv2
import numpy as np
from generated import log_uniform
from numpy.random import Generator

from mammoshape.imaging import blurred, resized, unit_range
from mammoshape.mammogram import Array
from mammoshape.mass import Box, Mass


def turned(image: Array, mask: Array, random: Generator) -> tuple[Array, Array]:
    """Rotate, mirror and slightly shear both about the image's centre."""
    angle = (
        random.uniform(0, 2 * np.pi) if random.random() < 0.7 else random.integers(4) * np.pi / 2
    )
    cos, sin = np.cos(angle), np.sin(angle)
    linear = np.array([[cos, -sin], [sin, cos]]) * (1, random.choice([-1, 1]))
    linear = linear @ (np.eye(2) + random.normal(0, 0.05, (2, 2)))
    centre = (np.array(image.shape[::-1]) - 1) / 2
    matrix, size = np.c_[linear, centre - linear @ centre], image.shape[::-1]
    image = cv2.warpAffine(image, matrix, size, None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
    return image, cv2.warpAffine(mask, matrix, size)


def rescanned(image: Array, mask: Array, random: Generator, coarse: float) -> tuple[Array, Array]:
    """Change tone curve, sharpness, noise, bit depth and, for a share `coarse`, resolution."""
    image = unit_range(image)
    across = max(2 * np.sqrt(mask.sum() / np.pi), 1)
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
        image, mask = resized(image, shape), resized(mask, shape)
    spread = image.std()
    if random.random() < 0.5:
        noise = random.standard_normal(image.shape, np.float32)
        noise = blurred(noise, 0.7) * 2 if random.random() < 0.5 else noise
        image = image + noise * np.float32(spread * log_uniform(random, 0.02, 0.3))
    if random.random() < 0.2:
        image = np.round(image * np.float32(log_uniform(random, 6, 40) / spread))
    return image, mask


def loose_box(mask: Array, random: Generator, most_slack: float) -> Box:
    """The mask's bounds, with up to this share of slack on each side."""
    box = Mass.from_mask(mask >= min(0.5, mask.max())).box
    return box.loosened(random.uniform(0, most_slack, 4)).clipped(mask.shape)
