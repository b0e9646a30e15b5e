"""A saved piece of work: images by reference, with their boxes, outlines, marks and results.

The file is a zip archive of `study.json`, and of the pixels of any image that has no file.
"""

import base64
import hashlib
import io
import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, PositiveInt, ValidationError

from mammoshape.errors import InputError, reading
from mammoshape.io.files import relative_path, write_atomically
from mammoshape.io.limits import MAX_TEXT_BYTES, check_size, check_text_size
from mammoshape.mammogram import Array, as_grey
from mammoshape.mass import Box, Mass, Shape

FORMAT_VERSION = 1
SUFFIX = ".mammoshape"
_INDEX = "study.json"

Corners = tuple[int, int, int, int]
Coordinate = Annotated[float, Field(gt=-1e9, lt=1e9)]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")


class SavedMass(Part):
    """`pixels` is the mask within `bounds`: packed to bits, deflated, and in base64."""

    bounds: Corners
    plane: tuple[int, ...] = ()
    pixels: str

    @classmethod
    def of(cls, mass: Mass) -> Self:
        packed = base64.b64encode(zlib.compress(np.packbits(mass.crop).tobytes())).decode()
        return cls(bounds=mass.box.corners, plane=mass.plane, pixels=packed)

    def to_mass(self, shape: Shape) -> Mass:
        box, planes = Box(*self.bounds), zip(self.plane, shape[:-2], strict=True)
        if box.clipped(shape[-2:]) != box or not all(0 <= i < n for i, n in planes):
            raise InputError("an outline lies off its image.")
        count = math.prod(box.shape)
        packed = zlib.decompressobj().decompress(base64.b64decode(self.pixels), count // 8 + 1)
        crop = np.unpackbits(np.frombuffer(packed, np.uint8))[:count].reshape(box.shape)
        return Mass(crop.view(bool), box, shape[-2:], plane=self.plane)


class SavedRecord(Part):
    """A mass's box, and by fingerprint the warnings of each automatic outline that it has had."""

    box: Corners | None
    drawn: dict[str, tuple[str, ...]]
    plane: tuple[int, ...] = ()


class SavedResult(Part):
    values: dict[str, float | str]
    warnings: tuple[str, ...] = ()
    reasons: dict[str, str] = {}


class SavedShape(Part):
    kind: Literal["rectangle", "ellipse", "polygon", "line", "path"]
    vertices: list[list[Coordinate]]


class SavedModel(Part):
    """`source` is a bundled model's name or a file's path."""

    source: str
    threshold: float
    sha256: str


class Grid(Part):
    """napari's placement of a layer. With units of length, `scale` is the spacing."""

    scale: list[Coordinate]
    translate: list[Coordinate]
    units: list[str]
    rotate: list[list[Coordinate]]
    shear: list[Coordinate]
    affine: list[list[Coordinate]]


class SavedLabels(Part):
    """`results` are by widget, then by label. `other_columns` are features that are not ours."""

    name: str
    automatic: bool
    masses: dict[PositiveInt, SavedMass]
    records: dict[int, SavedRecord] = {}
    marks: dict[int, dict[str, str]] = {}
    results: dict[str, dict[int, SavedResult]] = {}
    other_columns: dict[str, dict[int, Any]] = {}
    model: SavedModel | None = None


class View(Part):
    """One image. `paths` are where to look for it, and `sha256` is of its (middle) frame."""

    name: str
    paths: tuple[str, ...]
    sha256: str
    shape: tuple[PositiveInt, ...]
    grid: Grid
    contrast: tuple[FiniteFloat, FiniteFloat]
    shapes: list[SavedShape] = []
    labels: list[SavedLabels] = []


class Study(Part):
    format_version: int = FORMAT_VERSION
    views: list[View]


def pixel_hash(pixels: Array) -> str:
    """Equal for the same grey values, whatever their type or the file's format."""
    digest = hashlib.sha256()
    for rows in np.array_split(as_grey(pixels), 32):
        digest.update(np.ascontiguousarray(rows, "<f4").data)
    return digest.hexdigest()


def references(image: Path, study: Path) -> tuple[str, ...]:
    """Relative first, so that a folder with both can be moved."""
    return relative_path(image, study.parent), str(image.absolute())


def write_study(path: Path, study: Study, embedded: Mapping[int, Array]) -> None:
    """`embedded` holds, by the view's position, the images that have no file."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_INDEX, study.model_dump_json(indent=1))
        for position, pixels in embedded.items():
            with archive.open(f"image-{position}.npy", "w", force_zip64=True) as member:
                np.save(member, pixels, allow_pickle=False)
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_TEXT_BYTES:
            raise InputError("The study's images are too large to hold. Save them as files first.")
    write_atomically(path, file.getvalue())


def read_study(path: Path) -> tuple[Study, dict[int, Array]]:
    with reading(path):
        check_text_size(path)
        with zipfile.ZipFile(path) as archive:
            fields = json.loads(archive.read(_INDEX))
            if fields["format_version"] > FORMAT_VERSION:
                raise InputError("a newer Mammoshape made it. Upgrade napari-mammoshape.")
            try:
                study = Study.model_validate(fields)
            except ValidationError as error:
                raise InputError(f"it is damaged, at {error.errors()[0]['loc']}.") from None
            for view in study.views:
                check_size(view.shape[-2:], math.prod(view.shape[:-2]))
            embedded = {
                position: np.load(archive.open(f"image-{position}.npy"), allow_pickle=False)
                for position, view in enumerate(study.views)
                if not view.paths
            }
    return study, embedded
