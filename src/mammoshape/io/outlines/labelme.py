"""LabelMe JSON."""

import base64
import io
import math
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from mammoshape.io.limits import check_size
from mammoshape.io.outlines import drawings
from mammoshape.io.outlines.image_names import check_named_image
from mammoshape.io.outlines.reader_types import Outline, Target, shape_of
from mammoshape.io.outlines.texts import read_json
from mammoshape.mammogram import Array


def read(path: Path, target: Target) -> list[Outline]:
    content = read_json(path)
    check_named_image(content.get("imagePath") or "", target.path, path)
    shape = shape_of(content.get("imageHeight"), content.get("imageWidth"))
    return [Outline(str(item["label"]), _drawing(item), shape) for item in content["shapes"]]


def _drawing(item: dict[str, Any]) -> drawings.Drawing:
    points = item["points"]
    match item.get("shape_type") or "polygon":
        case "polygon":
            return drawings.polygon(points)
        case "rectangle" | "oriented_rectangle" | "rotation":
            return drawings.BoxAround(points)
        case "circle":
            return drawings.Ellipse(points[0], [math.dist(*points)] * 2)
        case "mask":
            x, y = points[0]
            return drawings.Bitmap(lambda: _pixels(item["mask"]), (int(y), int(x)))
        case "linestrip" | "line":
            return drawings.traced_line(points)
        case "point" | "points":
            return drawings.POINT
        case kind:
            return drawings.unknown(kind)


def _pixels(coded: str) -> Array:
    with Image.open(io.BytesIO(base64.b64decode(coded)), formats=["PNG"]) as picture:
        check_size(picture.size)
        return np.asarray(picture.convert("L")) > 0
