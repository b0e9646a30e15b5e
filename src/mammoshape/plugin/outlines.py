"""From drawn shapes to labels, keeping each mass's number and the user's corrections."""

import itertools
from dataclasses import dataclass, field, replace

import numpy as np
from napari.layers import Image, Labels, Shapes

from mammoshape.errors import InputError
from mammoshape.imaging import filled
from mammoshape.mammogram import Array
from mammoshape.mass import Box, Mass, masses_by_label
from mammoshape.plugin.layers import Loader, full_resolution, on_plane, peek, state, to_pixels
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
            polygon = to_pixels(vertices, shapes, image)
            planes = {
                tuple(np.rint(image.world_to_data(shapes.data_to_world(v))[:-2])) for v in vertices
            }
            plane = tuple(map(int, planes.pop()))
            if planes or not all(0 <= index < len(full_resolution(image)) for index in plane):
                raise InputError(f"Shape {number} does not lie on one slice of '{image.name}'.")
            regions.append(
                Region(number, _ellipse(polygon) if kind == "ellipse" else polygon, plane)
            )
    return regions


def plan_outlines(
    load: Loader,
    regions: list[Region],
    labels: Array | None,
    records: dict[int, Record],
    method: str,
) -> Plan:
    present = {} if labels is None else masses_by_label(labels)
    ours = {
        label: mass
        for label, mass in present.items()
        if label in records and mass.fingerprint() in records[label].drawn
    }
    # A record outlives its box, so that no later mass takes its number.
    plan = Plan({label: replace(record, box=None) for label, record in records.items()}, dict(ours))
    matches = _match(regions, records)
    unused = itertools.count(max([0, *records, *present]) + 1)
    for region in regions:
        label = matches.get(region.number, 0)
        if label:
            plan.records[label] = replace(records[label], box=region.box)
        if label in present and label not in ours:
            plan.kept.append(label)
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
        plan.problems += [f"Mass {label}: {warning}" for warning in mass.warnings]
        if label in ours and ours[label].fingerprint() == mass.fingerprint():
            del plan.erase[label]
        else:
            plan.draw[label] = mass
    return plan


def apply_plan(plan: Plan, layer: Labels) -> None:
    """Change the layer in one step that undo takes back. Other labels are never painted over."""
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


def _match(regions: list[Region], records: dict[int, Record]) -> dict[int, int]:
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
    return matches


def _overlap(a: Box, b: Box) -> float:
    rows, columns = min(a.y1, b.y1) - max(a.y0, b.y0), min(a.x1, b.x1) - max(a.x0, b.x0)
    shared = max(rows, 0) * max(columns, 0)
    return shared and shared / float(np.prod(a.shape) + np.prod(b.shape) - shared)
