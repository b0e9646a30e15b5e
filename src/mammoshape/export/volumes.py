"""Outlines as label volumes that lie on their image in 3D Slicer and ITK-SNAP."""

import colorsys
import gzip
import io
import itertools
import re
from dataclasses import dataclass

import numpy as np

from mammoshape.errors import InputError
from mammoshape.export.formats import Findings
from mammoshape.export.outlines import common_shape, overlap_error, paint, slice_of
from mammoshape.io.outlines.grids import grid_of
from mammoshape.io.outlines.reader_types import Target
from mammoshape.io.outlines.volumes import ORIGIN_TAG, check_volume_size
from mammoshape.mammogram import Array
from mammoshape.origins import Origin


@dataclass(frozen=True)
class _Segment:
    name: str
    value: int
    layer: int
    extent: tuple[int, ...]
    origin: Origin


def segmentation_nrrd(findings: Findings) -> bytes:
    """Slicer's .seg.nrrd. The header is written here, because pynrrd dates it and needs ASCII."""
    layers, segments, affine = _painted(findings)
    is_layered = len(layers) > 1
    sizes, kinds = [*layers[0].shape[::-1]], ["domain"] * 3
    steps = [_vector(step) for step in affine[:3, :3].T]
    if is_layered:
        sizes, kinds, steps = [len(layers), *sizes], ["list", *kinds], ["none", *steps]
    lines = [
        "NRRD0004",
        f"type: {layers[0].dtype.name}",
        f"dimension: {len(sizes)}",
        "space: left-posterior-superior",
        f"sizes: {' '.join(map(str, sizes))}",
        f"space directions: {' '.join(steps)}",
        f"kinds: {' '.join(kinds)}",
        "endian: little",
        "encoding: gzip",
        f"space origin: {_vector(affine[:3, 3])}",
        *(line for numbered in enumerate(segments) for line in _segment_lines(*numbered)),
        "Segmentation_ContainedRepresentationNames:=Binary labelmap|",
        "Segmentation_MasterRepresentation:=Binary labelmap",
        "Segmentation_ReferenceImageExtentOffset:=0 0 0",
    ]
    file = io.BytesIO()
    file.write("\n".join([*lines, "", ""]).encode())
    with _packing(file) as stream:
        for planes in zip(*layers, strict=True):
            stream.write(np.stack(planes, axis=-1).tobytes())
    return file.getvalue()


def labels_nifti(findings: Findings) -> bytes:
    import nibabel

    from mammoshape.io.outlines.nifti import RAS_TO_LPS

    layers, _, affine = _painted(findings)
    if len(layers) > 1:
        raise overlap_error("NIfTI")
    image = nibabel.Nifti1Image(layers[0].T, None)
    image.set_qform(RAS_TO_LPS @ affine, "scanner")
    image.set_sform(RAS_TO_LPS @ affine, "scanner")
    image.header.set_xyzt_units("mm")
    file = io.BytesIO()
    with _packing(file) as stream:
        image.to_stream(stream)
    return file.getvalue()


def _painted(findings: Findings) -> tuple[list[Array], list[_Segment], Array]:
    """Layers of (slice, row, column), as few as overlaps allow, their segments and the affine."""
    first = next(iter(findings.values()))
    shape, target = common_shape(f.mass for f in findings.values()), Target(first.image)
    if target.frame is not None and not target.frames:
        raise InputError("The stack's file is needed to place a mass on its slice.")
    size, values = (max(target.frames, 1), *shape), _values(list(findings))
    dtype = np.dtype("u1" if max(values) < 256 else "<u2")
    layers: list[Array] = []
    segments = []
    for (name, finding), value in zip(findings.items(), values, strict=True):
        frame, box = slice_of(finding) or 0, finding.mass.box
        for layer in itertools.count():
            if layer == len(layers):
                check_volume_size(list(size), layer + 1, dtype.itemsize)
                layers.append(np.zeros(size, dtype))
            if paint(layers[layer][frame], finding.mass, value):
                break
        extent = box.x0, box.x1 - 1, box.y0, box.y1 - 1, frame, frame
        segments.append(_Segment(name, value, layer, extent, finding.mass.origin))
    return layers, segments, grid_of(target, first.spacing).affine()


def _values(names: list[str]) -> list[int]:
    """Each mass's label value. Among several, a mass whose name is a number gets that number."""
    if len(names) == 1:
        return [1]
    own = {name: int(name) for name in names if re.fullmatch("[1-9][0-9]{0,3}", name)}
    taken = set(own.values())
    free = (value for value in itertools.count(1) if value not in taken)
    return [own.get(name) or next(free) for name in names]


def _segment_lines(number: int, segment: _Segment) -> list[str]:
    colour = colorsys.hsv_to_rgb(number * 0.382 % 1, 0.7, 0.95)
    fields = {
        "Color": " ".join(f"{share:.3f}" for share in colour),
        "Extent": " ".join(map(str, segment.extent)),
        "ID": f"Segment_{number + 1}",
        "LabelValue": segment.value,
        "Layer": segment.layer,
        "Name": "".join(c if c.isprintable() and c != "\\" else " " for c in segment.name),
        "Tags": f"{ORIGIN_TAG}:{segment.origin}|",
    }
    return [f"Segment{number}_{key}:={value}" for key, value in fields.items()]


def _vector(values: Array) -> str:
    return f"({','.join(repr(value + 0.0) for value in values.tolist())})"


def _packing(file: io.BytesIO) -> gzip.GzipFile:
    """With no date, so that the same outlines give the same file."""
    return gzip.GzipFile(fileobj=file, mode="wb", compresslevel=3, mtime=0)
