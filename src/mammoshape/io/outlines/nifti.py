"""NIfTI-1 and NIfTI-2, plain or gzipped."""

import gzip
import math
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from mammoshape.errors import InputError
from mammoshape.io.outlines.reader_types import Outline, Target
from mammoshape.io.outlines.recognising import GZIP_SIGNATURE
from mammoshape.io.outlines.volumes import Volume, check_volume_size, outlines_of
from mammoshape.mammogram import Array

# NIfTI's axes are RAS and DICOM's LPS. This matrix is its own inverse.
RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_MAX_HEADER_BYTES = 10_000_000


def read(path: Path, target: Target) -> list[Outline]:
    with path.open("rb") as file:
        is_packed = file.read(2) == GZIP_SIGNATURE
    with gzip.open(path) if is_packed else path.open("rb") as stream:
        head = stream.read(nibabel.Nifti2Header.sizeof_hdr)
        kind: Any = nibabel.Nifti2Header if head[4:7] == b"n+2" else nibabel.Nifti1Header
        header = kind(head[: kind.sizeof_hdr], check=False)
        sizes, dtype = [*map(int, header.get_data_shape()), 1, 1], header.get_data_dtype()
        layers = math.prod(sizes[3:])
        check_volume_size(sizes[:3], layers, dtype.itemsize)
        if dtype.kind not in "uif":
            raise InputError("its voxels are not plain numbers. Save it as a label map.")
        if not kind.sizeof_hdr <= header.get_data_offset() < _MAX_HEADER_BYTES:
            raise InputError("its header is damaged.")
        voxels = header.raw_data_from_fileobj(stream)
    slope, intercept = header.get_slope_inter()
    if slope is not None and (slope, intercept) != (1, 0):
        voxels = voxels * np.float32(slope) + np.float32(intercept)
        # nibabel spreads the labels over a whole integer range, and they come back inexact.
        if np.abs(voxels - voxels.round()).max() <= min(abs(slope), 0.25) + 1e-4:
            voxels = voxels.round()
    stacked = np.moveaxis(voxels.reshape(*sizes[:3], layers, order="F"), -1, 0)
    return outlines_of(Volume(stacked, _affine(header)), target)


def _affine(header: Any) -> Array:
    if not (header["sform_code"] or header["qform_code"]):
        return np.diag([*(abs(side) or 1 for side in header["pixdim"][1:4]), 1.0])
    affine = RAS_TO_LPS @ header.get_best_affine()
    if not affine[:3, 2].any():  # a 2D image
        affine[:3, 2] = np.cross(affine[:3, 0], affine[:3, 1])
    affine[:3] *= {"meter": 1000, "micron": 0.001}.get(header.get_xyzt_units()[0], 1)
    return np.asarray(affine)
