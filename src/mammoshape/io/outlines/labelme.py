"""LabelMe JSON."""

import base64
import io
import math
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from mammoshape.io.limits import check_size
from mammoshape.io.outlines import figures
from mammoshape.io.outlines.detection import json_of
from mammoshape.io.outlines.image_names import check_named_image
from mammoshape.io.outlines.outline import Outline, shape_of
from mammoshape.io.outlines.target import Target
from mammoshape.mammogram import Array


def read(path: Path, target: Target) -> list[Outline]:
    content = json_of(path)
    check_named_image(content.get("imagePath") or "", target.path, path)
    shape = shape_of(content.get("imageHeight"), content.get("imageWidth"))
    return [Outline(str(item["label"]), _figure(item), shape) for item in content["shapes"]]


def _figure(item: dict[str, Any]) -> figures.Figure:
    points = item["points"]
    match item.get("shape_type") or "polygon":
        case "polygon":
            return figures.polygon(points)
        case "rectangle" | "oriented_rectangle" | "rotation":
            return figures.Corners(points)
        case "circle":
            return figures.Ellipse(points[0], [math.dist(*points)] * 2)
        case "mask":
            x, y = points[0]
            return figures.Bitmap(lambda: _pixels(item["mask"]), (int(y), int(x)))
        case "linestrip" | "line":
            return figures.traced_line(points)
        case "point" | "points":
            return figures.POINT
        case kind:
            return figures.unknown(kind)


def _pixels(coded: str) -> Array:
    with Image.open(io.BytesIO(base64.b64decode(coded)), formats=["PNG"]) as picture:
        check_size(picture.size)
        return np.asarray(picture.convert("L")) > 0
