"""DICOM Segmentation objects."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset

from mammoshape.errors import InputError
from mammoshape.io.dicom import read_dataset, stored_values
from mammoshape.io.dicom_fields import referenced_frames
from mammoshape.io.outlines import grids
from mammoshape.io.outlines.drawings import MaskPixels
from mammoshape.io.outlines.label_images import masses_in
from mammoshape.io.outlines.placing import Placement, aligned, frame_at, placement_of
from mammoshape.io.outlines.reader_types import Outline, Target
from mammoshape.mammogram import Array
from mammoshape.origins import TRACED, Automatic, Origin, noted_origin

_OTHER_IMAGE = "it has no outline for this image"


def read(path: Path, target: Target) -> list[Outline]:
    """One outline for each segment on each frame, named by the segment's label."""
    dataset, count = read_dataset(path)
    names = {item.SegmentNumber: str(item.SegmentLabel) for item in dataset.SegmentSequence}
    origins = {item.SegmentNumber: _origin(item) for item in dataset.SegmentSequence}
    grid, outlines = grids.grid_of(target), []
    for number in range(count):
        sources = _sources(dataset, number)
        if target.header is not None:
            own = [s for s in sources if s.ReferencedSOPInstanceUID == _uid(target)]
            if sources and not own and _uid(target):
                continue  # this frame is of another image
            if not own:
                _check_identity(dataset, target)
            sources = own
        pixels = stored_values(dataset, number, count)
        if not pixels.any():
            continue
        pixels, placement, frames = _laid(pixels, dataset, number, sources, grid, target)
        for segment, mass in masses_in(_labels(pixels, dataset, number)).items():
            moved = placement.moved(mass, target.shape) if placement and target.shape else mass
            name, origin = names.get(segment, str(segment)), origins.get(segment, TRACED)
            outline = Outline(name, MaskPixels(moved), origin=origin)
            if dataset.SegmentationType == "LABELMAP":
                outline = replace(outline, value=segment, alias="1" if len(names) == 1 else "")
            outlines += [replace(outline, frame=frame) for frame in frames]
    if not outlines:
        raise InputError(f"{_OTHER_IMAGE}.")
    return outlines


def _origin(segment: Dataset) -> Origin:
    """Only `AUTOMATIC` counts: editors write `SEMIAUTOMATIC` for what a person painted, too."""
    if noted := noted_origin(str(segment.get("SegmentDescription", ""))):
        return noted
    if segment.get("SegmentAlgorithmType") == "AUTOMATIC":
        return Automatic(str(segment.get("SegmentAlgorithmName") or "unnamed").casefold(), 1)
    return TRACED


def _uid(target: Target) -> str:
    return str(target.header.get("SOPInstanceUID") or "")


def _sources(dataset: Dataset, number: int) -> list[Any]:
    derivations = grids.groups_of(dataset, number, "DerivationImageSequence")
    return [source for item in derivations for source in item.get("SourceImageSequence") or []]


def _check_identity(dataset: Dataset, target: Target) -> None:
    """For a frame that does not name its image."""
    listed = [
        *(dataset.get("SourceImageSequence") or []),
        *(
            instance
            for series in dataset.get("ReferencedSeriesSequence") or []
            for instance in series.get("ReferencedInstanceSequence") or []
        ),
    ]
    uids = {item.get("ReferencedSOPInstanceUID") for item in listed}
    if uids and _uid(target) and _uid(target) not in uids:
        raise InputError(f"{_OTHER_IMAGE}: it refers to others.")
    if len(uids) == 1 and _uid(target):
        return
    for keyword, words in (("PatientID", "patient"), ("FrameOfReferenceUID", "frame of reference")):
        ours, theirs = target.header.get(keyword), dataset.get(keyword)
        if ours and theirs and ours != theirs:
            raise InputError(f"{_OTHER_IMAGE}: it is of another {words}.")
    space = dataset.get("FrameOfReferenceUID")
    if not (space and space == target.header.get("FrameOfReferenceUID")):
        raise InputError(f"{_OTHER_IMAGE}: it neither names it nor shares its frame of reference.")


def _labels(pixels: Array, dataset: Dataset, number: int) -> Array:
    if dataset.SegmentationType == "LABELMAP":
        ground = dataset.get("PixelPaddingValue") or 0
        return np.where(pixels == ground, 0, pixels) if ground else pixels
    keywords = "SegmentIdentificationSequence", "ReferencedSegmentNumber"
    segment = int(grids.tag_of(dataset, number, *keywords))
    inside = pixels > dataset.get("MaximumFractionalValue", 1) // 2
    return np.where(inside, np.min_scalar_type(segment).type(segment), 0)


def _laid(
    pixels: Array,
    dataset: Dataset,
    number: int,
    sources: list[Any],
    grid: grids.Grid,
    target: Target,
) -> tuple[Array, Placement | None, list[int | None]]:
    """A frame's pixels along the image's axes, their place there, and their slices."""
    frames: list[int | None] = [*referenced_frames(sources)]
    position, axes = grids.position_of(dataset, number), grids.axes_of(dataset, number)
    preserved = {source.get("SpatialLocationsPreserved") for source in sources}
    if position is None or axes is None or not grid.is_placed or target.shape is None:
        if target.shape and preserved & {"NO", "REORIENTED_ONLY"}:
            raise InputError("its pixels are not the image's, and no geometry says where they lie.")
        return pixels, None, frames or _any_frame(target)
    if "YES" in preserved and pixels.shape == target.shape and (frames or target.frames < 2):
        return pixels, None, frames or [None]
    down, across = grids.spacing_of(dataset, number) or grid.spacings[0]
    affine = grids.affine_of(axes * np.array([[across], [down], [1]], float), position)
    mask = aligned(pixels.T[..., None], affine, grid)
    if mask is None or len(mask.voxels) > 1:
        raise InputError(f"{_OTHER_IMAGE}: it lies in another plane.")
    height = mask.start[2]
    if not frames and grid.positions is not None:
        if (frame := frame_at(height, grid)) is None:
            raise InputError("its slices do not lie on those of the image.")
        frames = [frame]
    elif not sources and target.frames < 2:  # one file of a series
        thickness = grids.tag_of(dataset, number, "PixelMeasuresSequence", "SliceThickness")
        if abs(height) >= min(float(thickness or 1), 1) / 2:
            return pixels, None, []
    own_slice = frames[0] if frames else None
    if grid.positions is not None and own_slice is not None and own_slice < len(grid.positions):
        # A stack may be sheared, so measure from this slice's first pixel.
        shift = grid.axes @ (grid.positions[own_slice] - grid.origin)
        mask = replace(mask, start=mask.start - shift)
    if (placement := placement_of(mask, grid, target.shape, is_crop=True)) is None:
        raise InputError("by its position and spacing, it does not lie on this image.")
    return mask.voxels[0], placement, frames or _any_frame(target)


def _any_frame(target: Target) -> list[int | None]:
    if target.frames > 1:
        raise InputError("it does not say which slice of this stack it is on.")
    return [None]
