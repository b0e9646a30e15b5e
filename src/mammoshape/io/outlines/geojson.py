"""GeoJSON in pixels, as QuPath writes it."""

from pathlib import Path
from typing import Any

from mammoshape.io.outlines import drawings
from mammoshape.io.outlines.reader_types import Outline, Target
from mammoshape.io.outlines.recognising import GEOMETRIES
from mammoshape.io.outlines.texts import read_json


def read(path: Path, target: Target) -> list[Outline]:
    """Named by their name or class, or else by position."""
    content = read_json(path)
    items = content if isinstance(content, list) else content.get("features", [content])
    return [_outline(item, number) for number, item in enumerate(items, 1)]


def _outline(item: dict[str, Any], number: int) -> Outline:
    geometry, about = item.get("geometry", item) or {}, item.get("properties") or {}
    kind = about.get("classification") or about.get("label") or ""
    kind = str(kind.get("name", "") if isinstance(kind, dict) else kind)
    name = str(about.get("name") or kind or number)
    # QuPath leaves the plane out when it is the first.
    frame = geometry.get("plane", {}).get("z", 0 if "objectType" in about else None)
    frame = None if frame is None else int(frame)
    return Outline(name, _drawing(geometry), frame=frame, alias="" if kind == name else kind)


def _drawing(geometry: dict[str, Any]) -> drawings.Drawing:
    match geometry.get("type"):
        case kind if kind in GEOMETRIES:
            return drawings.Polygons(_parts(geometry))
        case "LineString":
            return drawings.traced_line(_flat(geometry["coordinates"]))
        case "Point" | "MultiPoint":
            return drawings.POINT
        case kind:
            return drawings.unknown(kind)


def _parts(geometry: dict[str, Any]) -> list[Any]:
    """The lines and points that cutting polygons leaves in a collection have no area."""
    match geometry["type"]:
        case "Polygon":
            return [[_flat(ring) for ring in geometry["coordinates"]]]
        case "MultiPolygon":
            return [[_flat(ring) for ring in part] for part in geometry["coordinates"]]
        case _:
            return [part for member in geometry.get("geometries", []) for part in _parts(member)]


def _flat(positions: list[list[float]]) -> list[list[float]]:
    return [position[:2] for position in positions]
