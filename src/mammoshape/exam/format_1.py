"""Converting studies of format 1, which release 0.1.0 wrote, to the current format."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import FiniteFloat, PositiveInt

from mammoshape import doubts
from mammoshape.doubts import Doubt
from mammoshape.errors import InputError
from mammoshape.exam.lesions import LINK
from mammoshape.exam.saved import (
    Coordinate,
    Corners,
    Part,
    SavedMark,
    SavedMass,
    SavedModel,
    SavedPrompt,
    SavedView,
    validated,
)
from mammoshape.exam.study_format import (
    LayerPlacement,
    SavedFinding,
    SavedLayer,
    SavedResults,
    StudyIndex,
)
from mammoshape.exam.view import SET_BY_USER, View, middle_hash
from mammoshape.features.catalogue import BY_COLUMN
from mammoshape.io.first_release import first_release_pixels
from mammoshape.io.limits import check_size
from mammoshape.mass import Box
from mammoshape.origins import Automatic, Corrected, Traced
from mammoshape.prompts import bounds, drawn_prompt

# That release stored sentences, and no segmenter's name; `auto` was its default.
_SENTENCES = {
    "The box holds no region like a mass.": doubts.NO_MASS,
    "The outline is doubtful: check it.": doubts.UNSURE_OUTLINE,
    "The box is partly off the image.": doubts.BOX_OFF_IMAGE,
    "Another mass covers part of this one.": doubts.COVERED,
    "This is unlike the masses that the network learnt from.": doubts.UNLIKE_TRAINING,
}
_AUTOMATIC = Automatic("auto", 1)
_MEASURING_HASH = "a7e9407f3ac8d4852f97188e088be12234be96e6cb22c26939e734dfca9bcb25"


class _StoredMass(SavedMass):
    plane: tuple[int, ...] = ()


class _OutlineHistory(Part):
    """A mass's box, and by fingerprint the warnings of each automatic outline that it has had."""

    box: Corners | None
    drawn: dict[str, tuple[str, ...]]
    plane: tuple[int, ...] = ()


class _WidgetResult(Part):
    values: dict[str, float | str]
    warnings: tuple[str, ...] = ()
    reasons: dict[str, str] = {}


class _Shape(Part):
    kind: Literal["rectangle", "ellipse", "polygon", "line", "path"]
    vertices: list[list[Coordinate]]


class _Labels(Part):
    """`results` are by widget, then by label. `other_columns` are features that are not ours."""

    name: str
    automatic: bool
    masses: dict[PositiveInt, _StoredMass]
    records: dict[int, _OutlineHistory] = {}
    marks: dict[int, dict[str, str]] = {}
    results: dict[str, dict[int, _WidgetResult]] = {}
    other_columns: dict[str, dict[int, Any]] = {}
    model: SavedModel | None = None


class _StoredView(Part):
    name: str
    paths: tuple[str, ...]
    sha256: str
    shape: tuple[PositiveInt, ...]
    grid: LayerPlacement
    contrast: tuple[FiniteFloat, FiniteFloat]
    shapes: list[_Shape] = []
    labels: list[_Labels] = []


class _StoredStudy(Part):
    views: list[_StoredView]


def doubts_in(text: str) -> tuple[Doubt, ...]:
    """The doubts about an outline in a `warning` cell of that release."""
    found = (doubt for sentence, doubt in _SENTENCES.items() if sentence in text)
    return tuple(doubt for doubt in found if doubt in doubts.OUTLINE_DOUBTS)


def migrated_study(fields: object) -> StudyIndex:
    old = validated(_StoredStudy, fields)
    # Each layer had a model of its own. Results of another than the last are computed anew.
    models = [labels.model for view in old.views for labels in view.labels if labels.model]
    model = models[-1] if models else None
    views, results, layers = [], [], []
    for position, view in enumerate(old.views):
        check_size(view.shape[-2:], math.prod(view.shape[:-2]))
        marks: list[SavedMark] = []
        shown: dict[str, Any] = {"view": position, "grid": view.grid}
        layers += [
            SavedLayer(role="image", kind="image", name=view.name, contrast=view.contrast, **shown),
            SavedLayer(role="boxes", kind="shapes", name="Boxes", **shown),
        ]
        shapes, own = list(view.shapes), next((x for x in view.labels if x.automatic), None)
        for labels in view.labels:
            group = "" if labels is own else labels.name
            found = _marks(view, labels, group, shapes if labels is own else [])
            marks += found
            about = {"name": labels.name, "group": group, "columns": _columns(labels), **shown}
            layers.append(SavedLayer(role="marks", kind="labels", **about))
            if any(labels.results.values()):
                results.append(_results(position, group, labels, found, model))
        if shapes:
            # Nothing tells a box that was never outlined from the user's own drawing.
            looks: Any = {"shape_type": [x.kind for x in shapes], "face_color": "transparent"}
            about = {"vertices": [x.vertices for x in shapes], "looks": looks, **shown}
            layers.append(SavedLayer(role="other", kind="shapes", name="Shapes", **about))
        views.append(_view(view, marks))
    return StudyIndex(
        views=_with_patients_of_links(views),
        model=model,
        measuring_hash=_MEASURING_HASH,
        results=results,
        layers=layers,
    )


def on_its_image(view: View) -> View | None:
    """The view on its file as that is read today, or None if the file holds another image.

    Where the marks would no longer lie on their pixels, it keeps the pixels that they were made on.
    """
    assert view.file is not None
    try:
        now = View(view.name, view.file).read()
    except InputError:
        now = None
    if now and (now.fingerprint, now.shape) == (view.fingerprint, view.shape):
        return view
    try:
        pixels, has_moved = first_release_pixels(view.file)
        shape = pixels.shape if has_moved else ()
        if middle_hash(pixels, shape) != view.fingerprint:
            return None
    except InputError:
        return None
    if has_moved:
        return replace(view, file=None, pixels=pixels) if shape == view.shape else None
    return replace(view, fingerprint=now.fingerprint) if now and now.shape == view.shape else None


def _view(view: _StoredView, marks: list[SavedMark]) -> SavedView:
    from mammoshape.units import millimetres_in  # pint is slow to import

    grid = view.grid
    steps = np.linalg.norm((np.array(grid.affine)[:-1, :-1] @ grid.rotate * grid.scale), axis=0)
    factors = millimetres_in(grid.units[-2:])
    height, width = (float(f"{s:.12g}") for s in steps[-2:] * (1 if factors is None else factors))
    patients = (mark.get("patient") for labels in view.labels for mark in labels.marks.values())
    numbers = (number for labels in view.labels if labels.automatic for number in labels.records)
    return SavedView(
        name=view.name,
        paths=view.paths,
        shape=view.shape,
        fingerprint=view.sha256,
        spacing=None if factors is None else (height, width),
        spacing_source=SET_BY_USER,
        aspect=height / width if factors is None else 1,
        patient=next(filter(None, patients), ""),
        marks=marks,
        last_number=max([0, *numbers, *(mark.number for mark in marks)]),
    )


def _marks(view: _StoredView, labels: _Labels, group: str, shapes: list[_Shape]) -> list[SavedMark]:
    """The marks of a labels layer. The shapes that are their boxes are removed from `shapes`."""
    marks = []
    boxed = {number for number, record in labels.records.items() if record.box}
    for number in sorted(labels.masses.keys() | boxed):
        mass, record = labels.masses.get(number), labels.records.get(number)
        said = labels.marks.get(number, {})
        plane = (mass or labels.records[number]).plane
        marks.append(
            SavedMark(
                id="_".join(filter(None, [view.name, group, str(number)])),
                prompt=_prompt(record, shapes) if record else None,
                mass=_mass(mass, record, view.shape) if mass else None,
                frame=plane[0] if plane else None,
                group=group,
                number=number,
                reader_label=said.get("label", ""),
                lesion=said.get("lesion", ""),
            )
        )
    return marks


def _prompt(record: _OutlineHistory, shapes: list[_Shape]) -> SavedPrompt | None:
    if record.box is None:
        return None
    for shape in shapes:
        if shape.kind in ("rectangle", "ellipse", "polygon"):
            vertices = np.array(shape.vertices)
            prompt = drawn_prompt(shape.kind, vertices[:, -2:])
            plane = tuple(np.rint(vertices[0, :-2]))
            if (bounds(prompt), plane) == (Box(*record.box), record.plane):
                shapes.remove(shape)
                return SavedPrompt.of(prompt)
    return SavedPrompt(box=record.box)


def _mass(saved: _StoredMass, record: _OutlineHistory | None, shape: tuple[int, ...]) -> SavedMass:
    if len(saved.plane) != len(shape) - 2:
        raise InputError("an outline lies off its image.")
    mass = saved.to_mass(shape)
    content = f"{saved.plane}{mass.box}".encode() + np.packbits(mass.crop).tobytes()
    drawn = record.drawn if record else {}
    warnings = drawn.get(hashlib.sha256(content).hexdigest())
    if warnings is not None:
        origin = str(_AUTOMATIC)
    elif drawn:
        origin = Corrected.kind
    else:
        origin = Traced.kind
    found = _doubts(warnings or ())
    return SavedMass(bounds=saved.bounds, pixels=saved.pixels, origin=origin, doubts=found)


def _doubts(sentences: Iterable[str]) -> tuple[Doubt, ...]:
    return tuple(_SENTENCES.get(text) or Doubt("other", text) for text in dict.fromkeys(sentences))


def _results(
    view: int, group: str, labels: _Labels, marks: list[SavedMark], model: SavedModel | None
) -> SavedResults:
    """The widgets' results of a mass become one finding."""
    parts = [labels.results[name] for name in sorted(labels.results)]
    names = dict.fromkeys(k for part in parts for result in part.values() for k in result.values)
    diagnosis, findings = "prediction" in names, {}
    same_model = model and labels.model and model.sha256 == labels.model.sha256
    for mark in marks:
        own = [part[mark.number] for part in parts if mark.number in part]
        values: dict[str, Any] = {k: v for result in own for k, v in result.values.items()}
        if own and (not diagnosis or (same_model and "prediction" in values)):
            if model and values.get("prediction") in ("benign", "malignant"):
                is_over = values["p_malignant"] >= model.threshold  # which may be another layer's
                values["prediction"] = "malignant" if is_over else "benign"
            findings[mark.id] = SavedFinding(
                features={k: v for k, v in values.items() if k in BY_COLUMN},
                reasons={k: why for result in own for k, why in result.reasons.items()},
                p_malignant=values.get("p_malignant", math.nan),
                prediction=values.get("prediction", ""),
                doubts=_doubts(text for result in own for text in result.warnings),
                words=_words(values),
            )
    features = tuple(name for name in names if name in BY_COLUMN)
    return SavedResults(
        view=view, group=group, features=features, diagnosis=diagnosis, findings=findings
    )


def _words(values: dict[str, Any]) -> dict[str, dict[str, float]]:
    """From cells such as `oval (0.62)`."""
    words = {}
    for kind in ("shape", "margin"):
        if cell := values.get(f"suggested_{kind}"):
            word, _, chance = cell.partition("(")
            words[kind] = {word.strip(): float(chance.rstrip(")"))}
    return words


def _columns(labels: _Labels) -> dict[str, list[Any]]:
    numbers = sorted({number for cells in labels.other_columns.values() for number in cells})
    columns = {name: list(map(cells.get, numbers)) for name, cells in labels.other_columns.items()}
    return {"index": numbers, **columns} if columns else {}


def _with_patients_of_links(views: list[SavedView]) -> list[SavedView]:
    """A patient was noted for single masses, so only one of two linked views may have one."""
    views = list(views)
    for _ in views:  # often enough to pass along a chain of links
        patient_of = {m.lesion: v.patient for v in views for m in v.marks if m.lesion and v.patient}
        for position, view in enumerate(views):
            known = [patient_of[mark.lesion] for mark in view.marks if mark.lesion in patient_of]
            if known and not view.patient:
                views[position] = view.model_copy(update={"patient": known[0]})
    return [view if view.patient else _with_links_named(view) for view in views]


def _with_links_named(view: SavedView) -> SavedView:
    """Mark its lesions as a user's links, since only those join views of an unknown patient."""
    marks = [m.model_copy(update={"lesion": m.lesion and LINK + m.lesion}) for m in view.marks]
    return view.model_copy(update={"marks": marks})
