"""DICOM Segmentation objects."""

from pathlib import Path

import numpy as np
import pydicom

from mammoshape.io.dicom import read_dataset, stored_values
from mammoshape.io.outlines.outline import Outline
from mammoshape.mass import Mass


def is_segmentation(path: Path) -> bool:
    return "SegmentSequence" in pydicom.dcmread(path, stop_before_pixels=True, force=True)


def image_uid(path: Path) -> str:
    return str(pydicom.dcmread(path, stop_before_pixels=True, force=True).get("SOPInstanceUID", ""))


def read_segmentation(path: Path) -> list[Outline]:
    """One outline for each segment on each frame, named by the segment's label."""
    dataset, frames = read_dataset(path)
    names = {
        segment.SegmentNumber: str(segment.SegmentLabel) for segment in dataset.SegmentSequence
    }
    outlines = []
    for number, groups in zip(range(frames), dataset.PerFrameFunctionalGroupsSequence, strict=True):
        pixels = stored_values(dataset, number, frames)
        if dataset.SegmentationType == "LABELMAP":
            masks = {segment: pixels == segment for segment in np.unique(pixels) if segment}
        else:
            identified = (
                groups
                if "SegmentIdentificationSequence" in groups
                else dataset.SharedFunctionalGroupsSequence[0]
            )
            segment = identified.SegmentIdentificationSequence[0].ReferencedSegmentNumber
            masks = {segment: pixels > dataset.get("MaximumFractionalValue", 1) // 2}
        derivations = groups.get("DerivationImageSequence") or []
        source = next((s for d in derivations for s in d.SourceImageSequence), pydicom.Dataset())
        uid, frame = source.get("ReferencedSOPInstanceUID", ""), source.get("ReferencedFrameNumber")
        outlines += [
            Outline(names[segment], mass=Mass.from_mask(mask), image=uid, frame=frame and frame - 1)
            for segment, mask in masks.items()
            if mask.any()
        ]
    return outlines
