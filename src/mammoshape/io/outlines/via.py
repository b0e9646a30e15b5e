"""The VGG Image Annotator: the CSV, JSON and project files of versions 1 and 2, and 3's project."""

import io
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mammoshape.io.outlines import drawings
from mammoshape.io.outlines.image_names import ImageEntry, OutlinesByImage
from mammoshape.io.outlines.reader_types import Outline, Target
from mammoshape.io.outlines.texts import cached_by_file, read_json, read_text

# The image's name, a shape (empty for an image without any) and the shape's attributes.
type _ViaRegion = tuple[str, dict[str, Any], dict[str, Any]]

# Version 3 numbers its shapes, and lists their values in this order.
_NUMBERED = {
    1: ("point",),
    2: ("rect", "x", "y", "width", "height"),
    3: ("circle", "cx", "cy", "r"),
    4: ("ellipse", "cx", "cy", "rx", "ry"),
    5: ("polyline",),
    6: ("polyline",),
    7: ("polygon",),
}


def read(path: Path, target: Target) -> list[Outline]:
    """Named by their first attribute, or else by position."""
    return _by_image(path).outlines_of(target.path, path)


@cached_by_file
def _by_image(path: Path) -> OutlinesByImage:
    text = read_text(path)
    regions = _json_regions(read_json(path)) if text.lstrip()[0] == "{" else _csv_regions(text)
    outlines: dict[str, list[Outline]] = defaultdict(list)
    for image, shape, attributes in regions:
        own = outlines[image]
        if shape:
            own.append(Outline(_name(attributes) or str(len(own) + 1), _drawing(shape)))
    return OutlinesByImage(ImageEntry(*item) for item in outlines.items())


def _csv_regions(text: str) -> Iterator[_ViaRegion]:
    import pandas as pd  # the csv module refuses the long cell of a fine polygon

    separator = ";" if ";" in text.partition("\n")[0] else ","
    table = pd.read_csv(io.StringIO(text), sep=separator, dtype=str, keep_default_na=False)
    for row in table.rename(columns={"#filename": "filename"}).to_dict("records"):
        shape, attributes = row["region_shape_attributes"], row.get("region_attributes")
        yield row["filename"], json.loads(shape or "{}"), json.loads(attributes or "{}")


def _json_regions(content: dict[str, Any]) -> Iterator[_ViaRegion]:
    if "view" in content:
        yield from _numbered_regions(content)
        return
    for image in content.get("_via_img_metadata", content).values():
        regions = image["regions"]
        yield image["filename"], {}, {}
        for item in regions.values() if isinstance(regions, dict) else regions:
            yield image["filename"], item["shape_attributes"], item.get("region_attributes") or {}


def _numbered_regions(content: dict[str, Any]) -> Iterator[_ViaRegion]:
    for file in content["file"].values():
        yield file["fname"], {}, {}
    for item in content["metadata"].values():
        if item["xy"]:
            number, *values = item["xy"]
            kind, *keys = _NUMBERED.get(number, (str(number),))
            shape = {"name": kind, "all_points_x": values[::2], "all_points_y": values[1::2]}
            file = content["file"][str(content["view"][str(item["vid"])]["fid_list"][0])]
            attributes = {
                key: content["attribute"][key].get("options", {}).get(value, value)
                for key, value in item.get("av", {}).items()
            }
            yield file["fname"], shape | dict(zip(keys, values, strict=False)), attributes


def _name(attributes: dict[str, Any]) -> str:
    for value in attributes.values():
        if isinstance(value, dict):  # check boxes
            value = " ".join(option for option, is_on in value.items() if is_on)
        if value:
            return str(value)
    return ""


def _drawing(shape: dict[str, Any]) -> drawings.Drawing:
    match shape["name"]:
        case "polygon" | "polyline" as kind:
            points = np.column_stack([shape["all_points_x"], shape["all_points_y"]])
            return drawings.polygon(points) if kind == "polygon" else drawings.traced_line(points)
        case "rect":
            x, y, width, height = (float(shape[key]) for key in ("x", "y", "width", "height"))
            return drawings.BoxAround([(x, y), (x + width, y + height)])
        case "circle":
            return drawings.Ellipse((shape["cx"], shape["cy"]), [shape["r"]] * 2)
        case "ellipse":
            centre, radii = (shape["cx"], shape["cy"]), (shape["rx"], shape["ry"])
            return drawings.Ellipse(centre, radii, float(shape.get("theta") or 0))
        case "point":
            return drawings.POINT
        case kind:
            return drawings.unknown(kind)
