"""The ways in which a DICOM file asks to be shown: each of its VOI LUTs and windows."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydicom import Dataset

from mammoshape.errors import reading
from mammoshape.io.dicom import read_dataset
from mammoshape.io.dicom_fields import frame_header, numbers
from mammoshape.io.dicom_grey import Window, grey_table
from mammoshape.io.dicom_pixels import value_range
from mammoshape.mammogram import Array

_LEVELS = 256


@dataclass(frozen=True, eq=False)
class Preset:
    """`window` is in our grey values. A `curve` has the brightness at even steps across it."""

    name: str
    window: Window
    curve: Array | None = None


def dicom_presets(path: Path, frame: int = 0) -> list[Preset]:
    """Our grey values have the first LUT in them already, so the others are curves on top of it."""
    with reading(path):
        header = frame_header(read_dataset(path)[0], frame)
        if not str(header.PhotometricInterpretation).startswith("MONOCHROME"):
            return []
        low, high = value_range(header.BitsStored, header)
        possible = np.arange(low, high + 1)
        ours, _ = grey_table(possible, header)
        tables = [(name, *grey_table(possible, own)) for name, own in _each_alone(header)]
    presets, order = [], np.argsort(ours, kind="stable")
    for name, table, window in tables:
        if window and np.array_equal(table, ours):
            presets.append(Preset(name, window))
        elif window:
            steps = np.linspace(ours.min(), ours.max(), _LEVELS)
            brightness = np.interp(np.interp(steps, ours[order], table[order]), window, (0, 1))
            presets.append(Preset(name, (steps[0], steps[-1]), brightness))
    return presets


def _each_alone(header: Dataset) -> Iterator[tuple[str, Dataset]]:
    for number, lut in enumerate(header.get("VOILUTSequence") or (), 1):
        alone = copy.deepcopy(header)
        alone.VOILUTSequence = [lut]
        yield str(lut.get("LUTExplanation") or f"LUT {number}"), alone
    names = np.ravel(header.get("WindowCenterWidthExplanation") or ()).tolist()
    windows = zip(numbers(header, "WindowCenter"), numbers(header, "WindowWidth"), strict=False)
    for index, (centre, width) in enumerate(windows):
        alone = copy.deepcopy(header)
        alone.VOILUTSequence = []
        alone.add_new("WindowCenter", "DS", f"{centre:.8g}")
        alone.add_new("WindowWidth", "DS", f"{width:.8g}")
        name = names[index] if index < len(names) else ""
        yield f"window {name or index + 1}", alone
