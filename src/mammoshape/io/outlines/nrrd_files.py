"""NRRD, with the segments and layers of 3D Slicer's .seg.nrrd."""

import bz2
import gzip
import io
import itertools
import math
import re
from pathlib import Path
from typing import Any, BinaryIO

import nrrd
import numpy as np

from mammoshape.errors import InputError
from mammoshape.io.outlines.grids import affine_of
from mammoshape.io.outlines.reader_types import Outline, Target
from mammoshape.io.outlines.volumes import ORIGIN_TAG, Volume, check_volume_size, outlines_of
from mammoshape.mammogram import Array
from mammoshape.mass import Shape
from mammoshape.origins import TRACED, Origin, parse_origin

_Place = tuple[int, int]  # a segment's layer and value

_MAX_HEADER_BYTES = 10_000_000
_UNPACKERS: dict[str, Any] = {
    "gzip": gzip.open,
    "gz": gzip.open,
    "bzip2": bz2.open,
    "bz2": bz2.open,
}
_SPATIAL_KINDS = ("domain", "space", "???", "none")
_TO_LPS = {
    **dict.fromkeys(("right-anterior-superior", "ras"), (-1, -1, 1)),
    **dict.fromkeys(("left-anterior-superior", "las"), (1, -1, 1)),
}


def read(path: Path, target: Target) -> list[Outline]:
    with path.open("rb") as file:
        header = _header(file)
        sizes = header["sizes"].tolist()
        spatial = _spatial_axes(header)
        others = [axis for axis in range(len(sizes)) if axis not in spatial]
        size = [sizes[axis] for axis in spatial] + [1] * (3 - len(spatial))
        layers = math.prod(sizes[axis] for axis in others)
        voxels = _voxels(header, file, size, layers).transpose(*others, *spatial)
    names, origins = _segments(header)
    volume = Volume(
        voxels.reshape(layers, *size),
        _affine(header, spatial),
        names,
        _reference(header),
        tuple(map(int, header.get("Segmentation_ReferenceImageExtentOffset", "").split()[:2])),
        origins,
    )
    return outlines_of(volume, target)


def _header(file: BinaryIO) -> dict[str, Any]:
    """pynrrd would drop the letters of a name that are not ASCII."""
    lines = list(itertools.takewhile(bytes.strip, io.BytesIO(file.read(_MAX_HEADER_BYTES))))
    file.seek(sum(map(len, lines)))
    file.readline(2)
    header: dict[str, Any] = nrrd.read_header([line.decode(errors="replace") for line in lines])
    if header.keys() & {"data file", "datafile"}:
        raise InputError("its voxels are in another file. Save it as one .nrrd file.")
    if any(header.get(key) for key in ("line skip", "lineskip", "byte skip", "byteskip")):
        raise InputError("its voxels do not follow its header. Save it again as .nrrd.")
    return header


def _voxels(header: dict[str, Any], file: BinaryIO, size: list[int], layers: int) -> Array:
    """pynrrd would unpack all that there is, however much more than the header claims."""
    one = header | {"dimension": 1, "sizes": np.array([1]), "encoding": "raw"}
    dtype = nrrd.read_data(one, io.BytesIO(bytes(8))).dtype
    check_volume_size(size, layers, dtype.itemsize)
    if header["encoding"] not in _UNPACKERS:
        return np.asarray(nrrd.read_data(header, file))
    length = math.prod(size) * layers * dtype.itemsize
    with _UNPACKERS[header["encoding"]](file) as stream:
        content = stream.read(length)
        if len(content) < length or stream.read(1):
            raise InputError("its voxels are not of the size that its header gives.")
    return np.frombuffer(content, dtype).reshape(header["sizes"], order="F")


def _spatial_axes(header: dict[str, Any]) -> list[int]:
    if "space directions" in header:
        steps = header["space directions"]
        axes = [i for i, step in enumerate(steps) if step is not None and not np.isnan(step).all()]
    else:
        kinds = header.get("kinds") or ["domain"] * len(header["sizes"])
        axes = [axis for axis, kind in enumerate(kinds) if kind in _SPATIAL_KINDS]
    if len(axes) < 2:
        raise InputError("it is not a 2D or 3D image.")
    return axes[:3]


def _affine(header: dict[str, Any], spatial: list[int]) -> Array:
    steps, origin = np.eye(3), np.zeros(3)
    for row, axis in enumerate(spatial):
        if "space directions" in header:
            step = header["space directions"][axis][:3]
            steps[row] = np.pad(step, (0, 3 - len(step)))
        elif "spacings" in header:
            steps[row] *= np.nan_to_num(header["spacings"][axis], nan=1)
    if len(spatial) == 2:
        normal = np.cross(steps[0], steps[1])
        steps[2] = normal / (np.linalg.norm(normal) or 1)
    stated = header.get("space origin", origin)[:3]
    origin[: len(stated)] = np.nan_to_num(stated)
    signs = _TO_LPS.get(header.get("space", "").lower(), (1, 1, 1))
    return affine_of(steps * signs, origin * signs)


def _segments(header: dict[str, Any]) -> tuple[dict[_Place, str], dict[_Place, Origin]]:
    """Before version 4.11, Slicer gave each segment a layer of its own and stated neither."""
    names, origins = {}, {}
    for number in itertools.count():
        key = f"Segment{number}_"
        if f"{key}ID" not in header and f"{key}Name" not in header:
            break
        layer = header.get(f"{key}Layer", 0 if f"{key}LabelValue" in header else number)
        place = int(layer), int(header.get(f"{key}LabelValue", 1))
        names[place] = header.get(f"{key}Name") or header[f"{key}ID"]
        if tag := re.search(f"{ORIGIN_TAG}:([^|]*)", header.get(f"{key}Tags", "")):
            origins[place] = parse_origin(tag[1]) or TRACED
    return names, origins


def _reference(header: dict[str, Any]) -> Shape | None:
    """Slicer notes its image's geometry as a 4 x 4 matrix, then each axis's extent."""
    noted = header.get("Segmentation_ConversionParameters", "")
    match = re.search(r"Reference image geometry\|([^|]*)", noted)
    extent = [int(number) for number in match[1].split(";")[16:22] if number] if match else []
    if len(extent) < 6:
        return None
    return tuple(last - first + 1 for first, last in zip(extent[::2], extent[1::2], strict=True))
