"""COCO and LabelMe polygons."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from mammoshape.errors import InputError
from mammoshape.io.outlines.outline import Outline


def read_json(path: Path) -> list[Outline]:
    content = json.loads(path.read_bytes())
    if "annotations" in content:
        return _coco(content)
    if "shapes" in content:
        return _labelme(content)
    raise InputError("it is neither COCO nor LabelMe JSON.")


def _coco(content: dict[str, Any]) -> list[Outline]:
    """Named by annotation id. Boxes and run-length masks are left out."""
    images = {image["id"]: image for image in content["images"]}
    return [
        Outline(
            str(annotation["id"]),
            rings,
            image=(image := images[annotation["image_id"]])["file_name"],
            image_shape=_shape(image.get("height"), image.get("width")),
        )
        for annotation in content["annotations"]
        if (rings := annotation.get("segmentation")) and isinstance(rings, list)
    ]


def _labelme(content: dict[str, Any]) -> list[Outline]:
    shape = _shape(content.get("imageHeight"), content.get("imageWidth"))
    return [
        Outline(str(item["label"]), [np.array(item["points"])], image_shape=shape)
        for item in content["shapes"]
        if (item.get("shape_type") or "polygon") == "polygon"
    ]


def _shape(rows: int | None, columns: int | None) -> tuple[int, int] | None:
    return (int(rows), int(columns)) if rows and columns else None
