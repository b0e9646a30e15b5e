"""COCO JSON: polygons, run lengths and boxes."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from mammoshape.errors import InputError
from mammoshape.io.outlines.drawings import (
    Bitmap,
    BoxAround,
    Drawing,
    NoArea,
    Polygons,
    run_lengths,
)
from mammoshape.io.outlines.image_names import ImageEntry, OutlinesByImage
from mammoshape.io.outlines.reader_types import Outline, Target, shape_of
from mammoshape.io.outlines.texts import cached_by_file, read_json


def read(path: Path, target: Target) -> list[Outline]:
    """Named by annotation id. They also answer to their category."""
    return _by_image(path).outlines_of(target.path, path)


@cached_by_file
def _by_image(path: Path) -> OutlinesByImage:
    content = read_json(path)
    categories = {str(c["id"]): str(c.get("name", "")) for c in content.get("categories") or []}
    images = {str(image["id"]): image for image in content["images"]}
    if len(images) < len(content["images"]):
        raise InputError("several of its images have the same id.")
    outlines = defaultdict(list)
    for number, item in enumerate(content["annotations"], 1):
        image = images[str(item["image_id"])]
        shape = shape_of(image.get("height"), image.get("width"))
        runs = item.get("segmentation")
        if runs and isinstance(runs, dict):
            shape = shape_of(*runs["size"])
        category = categories.get(str(item.get("category_id")), "")
        outline = Outline(str(item.get("id", number)), _drawing(item), shape, alias=category)
        outlines[str(item["image_id"])].append(outline)
    return OutlinesByImage(
        ImageEntry(image["file_name"], outlines[key]) for key, image in images.items()
    )


def _drawing(item: dict[str, Any]) -> Drawing:
    parts = item.get("segmentation")
    if parts and isinstance(parts, dict):  # these run down the columns
        return Bitmap(lambda: run_lengths(_counts(parts["counts"]), parts["size"][::-1]).T)
    if parts and not isinstance(parts[0], list):
        return Polygons([[parts]])
    if parts and any(parts):
        is_one_ring = all(len(part) == 2 for part in parts)
        return Polygons([[parts]] if is_one_ring else [[part] for part in parts])
    if box := item.get("bbox"):
        x, y, width, height = map(float, box)
        return BoxAround([(x, y), (x + width, y + height)])
    return NoArea("an annotation with no shape")


def _counts(coded: str | list[int]) -> list[int]:
    """Compressed counts take five bits a letter, and from the fourth on are differences.

    pycocotools is not used here, because it does not check that the counts fill the mask.
    """
    if not isinstance(coded, str):
        return coded
    counts: list[int] = []
    count = shift = 0
    for letter in coded:
        bits = ord(letter) - ord("0")
        if not 0 <= bits < 64 or shift > 35:
            raise InputError("its run lengths are damaged.")
        count |= (bits & 0b11111) << shift
        shift += 5
        if not bits & 0b100000:
            if bits & 0b10000:
                count -= 1 << shift
            counts.append(count + counts[-2] if len(counts) > 2 else count)
            count = shift = 0
    return counts
