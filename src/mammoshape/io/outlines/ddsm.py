"""DDSM .OVERLAY files: chain codes."""

import re
from pathlib import Path

import numpy as np

from mammoshape.errors import InputError
from mammoshape.io.outlines.drawings import BorderChain
from mammoshape.io.outlines.reader_types import Outline, Target
from mammoshape.io.outlines.texts import read_text

# (x, y) for codes 0 to 7, clockwise from up.
_STEPS = np.array([(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)])


def read(path: Path, target: Target) -> list[Outline]:
    """Each mass's BOUNDARY, named by its abnormality number, without cores or calcifications."""
    _, *parts = re.split(r"\bABNORMALITY\s+(\d+)", read_text(path).upper())
    outlines = []
    for number, text in zip(parts[::2], parts[1::2], strict=True):
        if re.search(r"LESION_TYPE\s+MASS", text):
            chain, end, _ = text.partition("BOUNDARY")[2].partition("#")
            numbers = chain.split()
            if not end or len(numbers) < 3 or not set(numbers[2:]) <= set("01234567"):
                raise InputError(f"the boundary of abnormality {number} is damaged or cut short.")
            start, codes = np.array(numbers[:2], float), np.array(numbers[2:], int)
            ring = np.cumsum([start + 0.5, *_STEPS[codes]], axis=0)
            outlines.append(Outline(number, BorderChain(ring)))
    return outlines
