"""Views and marks as JSON. Studies, results folders and reviews all store them this way."""

import base64
import datetime
import functools
import math
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from mammoshape.diagnosis import BUNDLED_MODELS, Model, load_model
from mammoshape.doubts import Doubt
from mammoshape.errors import InputError
from mammoshape.exam.mark import OWN, Decision, Mark, MaskFile, Opinion
from mammoshape.exam.view import View
from mammoshape.io.files import files_at, paths_to_store
from mammoshape.io.limits import check_size
from mammoshape.mass import Box, Mass, Shape
from mammoshape.modelfile import Share
from mammoshape.origins import Traced, parse_origin
from mammoshape.prompts import Detection, Point, Prompt, Region, RegionKind, bounds, p_mass_of

Coordinate = Annotated[float, Field(gt=-1e9, lt=1e9)]
Length = Annotated[float, Field(gt=0, lt=1e9)]
Whole = Annotated[int, Field(gt=-(2**31), lt=2**31)]
Corners = tuple[Whole, Whole, Whole, Whole]


class Part(BaseModel):
    # Building each class on its first use keeps it out of the start of every command.
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants", defer_build=True)


def validated[Stored: BaseModel](kind: type[Stored], fields: object) -> Stored:
    """What a stored file holds, or an error that says where it is damaged."""
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"it is damaged, at '{place}'.") from None


class SavedMass(Part):
    """`pixels` is the mask within `bounds`: packed to bits, deflated, and in base64."""

    bounds: Corners
    pixels: str
    origin: str = Traced.kind
    doubts: tuple[Doubt, ...] = ()

    @classmethod
    def of(cls, mass: Mass) -> Self:
        packed = base64.b64encode(zlib.compress(np.packbits(mass.crop).tobytes())).decode()
        origin = str(mass.origin)
        return cls(bounds=mass.box.corners, pixels=packed, origin=origin, doubts=mass.doubts)

    def to_mass(self, shape: Shape) -> Mass:
        box, origin = Box(*self.bounds), parse_origin(self.origin)
        if len(shape) < 2 or box.clipped(shape[-2:]) != box:
            raise InputError("an outline lies off its image.")
        packed = zlib.decompressobj().decompress(base64.b64decode(self.pixels), box.area // 8 + 1)
        crop = np.unpackbits(np.frombuffer(packed, np.uint8))[: box.area].reshape(box.shape)
        if origin is None or not crop.any():
            raise InputError("an outline is damaged.")
        return Mass(crop.view(bool), box, shape[-2:], origin, self.doubts)


class SavedPrompt(Part):
    """A box. A drawn shape also has its kind and vertices, and a detection its probability.

    A click has its `point`, as (x, y).
    """

    box: Corners
    kind: RegionKind = "rectangle"
    vertices: tuple[tuple[Coordinate, Coordinate], ...] = ()
    p_mass: Share | None = None
    point: tuple[Coordinate, Coordinate] | None = None

    @classmethod
    def of(cls, prompt: Prompt) -> Self:
        box = bounds(prompt).corners
        if isinstance(prompt, Point):
            return cls(box=box, point=(prompt.x, prompt.y))
        if isinstance(prompt, Region):
            return cls(box=box, kind=prompt.kind, vertices=prompt.vertices)
        return cls(box=box, p_mass=p_mass_of(prompt))

    def to_prompt(self) -> Prompt:
        if self.point:
            return Point(*self.point)
        if self.vertices:
            if len(self.vertices) < 3 or (self.kind != "polygon" and len(self.vertices) != 4):
                raise InputError("a shape is damaged.")
            return Region(self.kind, self.vertices)
        return Box(*self.box) if self.p_mass is None else Detection(Box(*self.box), self.p_mass)


class SavedMaskFile(Part):
    paths: Annotated[tuple[str, ...], Field(min_length=1)]
    outline: str | None = None
    origin: str = Traced.kind
    doubts: tuple[Doubt, ...] = ()

    @classmethod
    def of(cls, mask: MaskFile, folder: Path) -> Self:
        paths = paths_to_store(mask.path, folder)
        return cls(paths=paths, outline=mask.outline, origin=str(mask.origin), doubts=mask.doubts)

    def to_mask(self, folder: Path) -> MaskFile:
        origin = parse_origin(self.origin) or Traced()
        return MaskFile(files_at(self.paths, folder)[0], self.outline, origin, self.doubts)


class SavedMark(Part):
    id: str
    prompt: SavedPrompt | None = None
    mass: SavedMass | None = None
    mask: SavedMaskFile | None = None
    frame: Whole | None = None
    group: str = OWN
    number: Whole = 0
    label: str = ""
    reader_label: str = ""
    opinion: Opinion = Opinion()
    lesion: str = ""
    decision: Decision = ""
    overruled: bool = False
    cells: dict[str, str] = {}
    problem: str = ""

    @classmethod
    def of(cls, mark: Mark, folder: Path) -> Self:
        fields = {name: getattr(mark, name) for name in cls.model_fields}
        fields["prompt"] = SavedPrompt.of(mark.prompt) if mark.prompt else None
        mass = mark.stored() if mark.stored else mark.mass
        fields["mass"] = SavedMass.of(mass) if mass else None
        fields["mask"] = SavedMaskFile.of(mark.mask, folder) if mark.mask else None
        return cls(**fields)

    def to_mark(self, shape: Shape, folder: Path, packed: bool = False) -> Mark:
        on_a_slice = len(shape) < 3 or (self.frame is not None and 0 <= self.frame < shape[0])
        if self.mass and not on_a_slice:
            raise InputError("an outline lies off its image.")
        fields = dict(self)
        fields["prompt"] = self.prompt.to_prompt() if self.prompt else None
        fields["mask"] = self.mask.to_mask(folder) if self.mask else None
        if self.mass and packed:
            fields |= {"mass": None, "stored": functools.partial(self.mass.to_mass, shape)}
        elif self.mass:
            fields["mass"] = self.mass.to_mass(shape)
        return Mark(**fields)


class SavedView(Part):
    """`paths` are where to look for the image: relative to the stored file, then absolute."""

    name: str
    paths: tuple[str, ...] = ()
    shape: Annotated[tuple[PositiveInt, ...], Field(max_length=3)] = ()
    fingerprint: str = ""
    spacing: tuple[Length, Length] | None = None
    spacing_source: str = ""
    aspect: Length = 1.0
    patient: str = ""
    tagged_patient: str = ""
    date: datetime.date | None = None
    side: str = ""
    projection: str = ""
    modifier: str = ""
    visit: str = ""
    alias: str = ""
    marks: list[SavedMark] = []
    last_number: Whole = 0
    is_read: bool = False
    dismissed: tuple[tuple[Whole | None, Corners], ...] = ()

    @classmethod
    def of(cls, view: View, folder: Path) -> Self:
        fields = {name: getattr(view, name) for name in cls.model_fields.keys() - {"paths"}}
        marks = view.marks
        if view.alias:  # a mask's path and a faulty row's text would undo the pseudonyms
            marks = tuple(replace(mark, mask=None, problem="") for mark in marks)
        fields["marks"] = [SavedMark.of(mark, folder) for mark in marks]
        if view.file is None:
            return cls(**fields)
        return cls(
            paths=(view.alias,) if view.alias else paths_to_store(view.file, folder), **fields
        )

    def line_with(self, mark: SavedMark) -> str:
        """As a line of a results folder, with this mark in place of its own."""
        return self.model_copy(update={"marks": [mark]}).model_dump_json(exclude_defaults=True)

    def to_view(self, folder: Path, packed: bool = False) -> View:
        """Outlines that stay `packed` take little memory."""
        check_size(self.shape[-2:], math.prod(self.shape[:-2]))
        fields = dict(self)
        places = files_at(fields.pop("paths"), folder)
        fields["marks"] = tuple(mark.to_mark(self.shape, folder, packed) for mark in self.marks)
        view = View(file=next(iter(places), None), **fields)
        if len(places) > 1 and not holds_its_image(view):
            return View(file=places[1], **fields)
        return view


class SavedModel(Part):
    """`source` is a bundled model's name or a file's path, and `nearby` its relative path."""

    source: str
    threshold: Share
    sha256: str
    nearby: str = ""

    @classmethod
    def of(cls, model: Model, folder: Path) -> Self:
        bundled = model.source in BUNDLED_MODELS
        nearby = "" if bundled else paths_to_store(Path(model.source), folder)[0]
        threshold = model.card.threshold
        return cls(source=model.source, threshold=threshold, sha256=model.sha256, nearby=nearby)

    def to_model(self, folder: Path) -> Model | None:
        """None if the model is gone or has changed."""
        sources: list[str | Path] = [self.source]
        if self.source not in BUNDLED_MODELS:
            sources = [*files_at([self.nearby or Path(self.source).name, self.source], folder)]
        for source in sources:
            try:
                model = load_model(source, self.threshold)
            except InputError:
                continue
            if model.sha256 == self.sha256:
                return model
        return None

    def successor(self) -> Model | None:
        """Today's bundled model of this name, at the same threshold."""
        return load_model(self.source, self.threshold) if self.source in BUNDLED_MODELS else None


def holds_its_image(view: View) -> bool:
    """Whether the view's file has the pixels that it was marked on."""
    try:
        View(view.name, view.file, fingerprint=view.fingerprint).read()
    except InputError:
        return False
    return True
