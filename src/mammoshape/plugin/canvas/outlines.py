"""From drawn shapes to labels, keeping each mass's number and the user's corrections."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from napari.layers import Image, Labels, Shapes

from mammoshape.errors import InputError
from mammoshape.imaging import filled
from mammoshape.mammogram import Array
from mammoshape.mass import Box, Mass, masses_by_label
from mammoshape.plugin.canvas.layers import (
    Loader,
    carried,
    full_resolution,
    loader,
    on_plane,
    peek,
    shape_of,
    state,
)
from mammoshape.segmentation import segment

_CLOSED_SHAPES = ("rectangle", "ellipse", "polygon")
_ROUNDING = 0.01  # pixels; napari keeps vertices in float32


@dataclass(frozen=True, eq=False)
class Region:
    """A drawn shape as a polygon of (row, column) image pixels; `number` counts from 1."""

    number: int
    polygon: Array
    plane: tuple[int, ...] = ()

    @property
    def box(self) -> Box:
        """The pixels whose centres lie within the shape's bounds."""
        y0, x0, y1, x1 = np.ceil(np.r_[self.polygon.min(0), self.polygon.max(0)] - _ROUNDING)
        return Box(x0, y0, x1, y1)

    def keep_inside(self, mass: Mass) -> Mass:
        inside = filled(self.polygon - (mass.box.y0, mass.box.x0), mass.box.shape)
        return replace(mass.limited_to(inside.view(bool)), plane=self.plane)


@dataclass(frozen=True)
class Record:
    """The box of a mass, and the doubts on each outline we drew for it, by fingerprint.

    Any other outline is the user's work. Earlier ones are kept, because undo brings them back.
    """

    box: Box | None
    drawn: dict[str, tuple[str, ...]] = field(default_factory=dict)
    plane: tuple[int, ...] = ()


@dataclass
class Plan:
    """What a run will change. Making it touches no layer."""

    records: dict[int, Record] = field(default_factory=dict)
    erase: dict[int, Mass] = field(default_factory=dict)
    draw: dict[int, Mass] = field(default_factory=dict)
    outlined: int = 0
    kept: list[int] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def messages(self) -> list[str]:
        kept = ", ".join(map(str, self.kept))
        notice = f"Kept your corrections to mass {kept}. Erase a mass to outline it anew."
        return [notice] * bool(kept) + self.problems


def records_of(labels: Labels) -> dict[int, Record]:
    return dict(peek(labels, "records") or {})


def regions_of(shapes: Shapes, image: Image) -> list[Region]:
    if shapes.ndim != image.ndim:
        raise InputError(
            f"'{image.name}' is {image.ndim}D and '{shapes.name}' is {shapes.ndim}D. "
            "Press New boxes, and draw on the slice that shows the mass."
        )
    regions = []
    for number, (kind, vertices) in enumerate(zip(shapes.shape_type, shapes.data, strict=True), 1):
        if kind in _CLOSED_SHAPES:
            points = carried(vertices, shapes, image)
            polygon, planes = points[:, -2:], set(map(tuple, np.rint(points[:, :-2])))
            plane = tuple(map(int, planes.pop()))
            if planes or not all(0 <= index < len(full_resolution(image)) for index in plane):
                raise InputError(f"Shape {number} does not lie on one slice of '{image.name}'.")
            regions.append(
                Region(number, _ellipse(polygon) if kind == "ellipse" else polygon, plane)
            )
    return regions


def is_automatic(labels: Labels, label: int, mass: Mass, box: Box | None) -> bool:
    """Whether we drew this outline, and its box is still this one."""
    record = records_of(labels).get(label)
    return bool(record and record.box == box and mass.fingerprint() in record.drawn)


def planner(
    image: Image, shapes: Shapes, labels: Labels | None, method: str, live: bool = False
) -> Callable[[], Plan]:
    """A function that plans the run for the layers as they are now, off the GUI thread.

    A `live` run follows one edit: it outlines only the boxes that changed, and a corrected mass
    goes with its box.
    """
    load, regions = loader(image), regions_of(shapes, image)
    painted, records = (None, {}) if labels is None else (labels.data, records_of(labels))
    if labels is not None and shape_of(labels) != shape_of(image):
        raise InputError(f"'{labels.name}' no longer fits the image. Delete it to start anew.")
    if not regions and not live:
        raise InputError(f"'{shapes.name}' has no rectangle, ellipse or polygon. Draw a box first.")
    return lambda: _plan(load, regions, painted, records, method, live)


def _plan(
    load: Loader,
    regions: list[Region],
    labels: Array | None,
    records: dict[int, Record],
    method: str,
    live: bool,
) -> Plan:
    present = {} if labels is None else masses_by_label(labels)
    boxed = {
        label: mass for label, mass in present.items() if label in records and records[label].box
    }
    ours = {
        label: mass for label, mass in boxed.items() if mass.fingerprint() in records[label].drawn
    }
    # A record outlives its box, so that no later mass takes its number.
    unboxed = {label: replace(record, box=None) for label, record in records.items()}
    plan = Plan(unboxed, dict(boxed if live else ours))
    matches = _match(regions, records, live)
    unused = itertools.count(max([0, *records, *present]) + 1)
    for region in regions:
        label = matches.get(region.number, 0)
        if label:
            plan.records[label] = replace(records[label], box=region.box)
        unmoved = live and label and records[label].box == region.box
        corrected = label in present and label not in ours
        if corrected and live and not _overlap(present[label].box, region.box):
            corrected = False  # the box now shows something else
        if unmoved or corrected:
            plan.erase.pop(label, None)
            plan.kept += [label] * (not unmoved)
            continue
        image = load(region.plane)
        try:
            mass = region.keep_inside(segment(image, region.box, method))
        except InputError as error:
            plan.problems.append(f"Shape {region.number}: {error}")
            plan.erase.pop(label, None)
            continue
        label = label or next(unused)
        plan.records.setdefault(label, Record(region.box, plane=region.plane))
        plan.outlined += 1
        plan.problems += [f"Mass {label}: {warning}" for warning in mass.warnings if not live]
        if label in ours and ours[label].fingerprint() == mass.fingerprint():
            del plan.erase[label]
        else:
            plan.draw[label] = mass
    return plan


def apply_plan(plan: Plan, layer: Labels) -> None:
    """Change the layer in one step that undo takes back. Other labels are never painted over."""
    if not np.can_cast(np.min_scalar_type(max(plan.draw, default=0)), layer.data.dtype):
        layer.data = layer.data.astype(np.uint32)
    with layer.block_history():
        for label, mass in plan.erase.items():
            repaint(layer, mass, label, 0)
        for label, mass in plan.draw.items():
            free = layer.data[mass.plane][mass.box.slices] == 0
            if not (free & mass.crop).any():
                plan.problems.append(f"Mass {label} lies wholly under another mass.")
                continue
            if not free[mass.crop].all():
                mass = mass.limited_to(free).with_warning("Another mass covers part of this one.")
            repaint(layer, mass, 0, label)
            record = plan.records[label]
            drawn = record.drawn | {mass.fingerprint(): mass.warnings}
            plan.records[label] = replace(record, drawn=drawn)
        state(layer)["records"] = plan.records


def repaint(layer: Labels, mass: Mass, old: int, new: int) -> None:
    """Within the mass, turn one value into another."""
    rows, columns = mass.indices()
    matching = layer.data[mass.plane][rows, columns] == old
    places = on_plane(mass.plane, np.column_stack([rows, columns])[matching]).astype(int)
    layer.data_setitem(tuple(places.T), new)


def _ellipse(corners: Array) -> Array:
    """napari stores an ellipse as the four corners around it."""
    angle = np.linspace(0, 2 * np.pi, 128, endpoint=False)[:, None]
    first, second = (corners[1] - corners[0]) / 2, (corners[3] - corners[0]) / 2
    return np.asarray(corners.mean(0) + np.cos(angle) * first + np.sin(angle) * second)


def _match(regions: list[Region], records: dict[int, Record], live: bool) -> dict[int, int]:
    """Label by shape number. Shapes have no identity in napari, so the best overlaps pair up."""
    pairs = sorted(
        (-overlap, label, region.number)
        for label, record in records.items()
        for region in regions
        if record.box
        and record.plane == region.plane
        and (overlap := _overlap(record.box, region.box))
    )
    matches: dict[int, int] = {}
    for _, label, number in pairs:
        if number not in matches and label not in matches.values():
            matches[number] = label
    boxes = [region for region in regions if region.number not in matches]
    labels = [label for label, r in records.items() if r.box and label not in matches.values()]
    if live and len(boxes) == len(labels) == 1 and records[labels[0]].plane == boxes[0].plane:
        matches[boxes[0].number] = labels[0]  # dragged clear of its old place
    return matches


def _overlap(a: Box, b: Box) -> float:
    rows, columns = min(a.y1, b.y1) - max(a.y0, b.y0), min(a.x1, b.x1) - max(a.x0, b.x0)
    shared = max(rows, 0) * max(columns, 0)
    return shared and shared / float(np.prod(a.shape) + np.prod(b.shape) - shared)
