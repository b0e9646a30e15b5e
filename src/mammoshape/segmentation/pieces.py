"""Choosing one piece of a mask."""

import cv2
import numpy as np

from mammoshape.mammogram import Array


def central_piece(mask: Array) -> Array:
    """The piece with most area near the box's centre, its holes filled."""
    pieces, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    size = np.array(mask.shape[::-1])

    def weight(piece: Array) -> float:
        offset = piece.mean(axis=(0, 1)) / size - 0.5
        return float((cv2.contourArea(piece) + 1) * np.exp(-8 * offset @ offset))

    filled = np.zeros(mask.shape, np.uint8)
    cv2.drawContours(filled, [max(pieces, key=weight)], 0, 1, cv2.FILLED)
    return filled.view(bool)
