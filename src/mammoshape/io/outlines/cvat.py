"""CVAT's XML for images and for video, alone or in the zip that CVAT exports."""

import math
import re
import zipfile
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring

from mammoshape.errors import InputError
from mammoshape.io.limits import check_text_bytes
from mammoshape.io.outlines import drawings
from mammoshape.io.outlines.image_names import (
    ImageEntry,
    OutlinesByImage,
    check_named_image,
    is_picture_name,
)
from mammoshape.io.outlines.reader_types import Outline, Target, shape_of
from mammoshape.io.outlines.recognising import CVAT_MEMBER
from mammoshape.io.outlines.texts import cached_by_file, read_text


def read(path: Path, target: Target) -> list[Outline]:
    """Named by label. A video's frames are the slices of a stack."""
    root, entries = _parsed(path)
    if root.find("track") is None:
        return entries.outlines_of(target.path, path)
    source = root.findtext("meta/*/source") or root.findtext("meta/source", "")
    if is_picture_name(source):
        check_named_image(source, target.path, path)
    shapes = [
        (track, shape)
        for track in root.findall("track")
        for shape in track
        if shape.get("outside") != "1"
    ]
    last = max((int(shape.attrib["frame"]) for _, shape in shapes), default=0)
    target.check_depth(int(root.findtext("meta/*/size") or 0))
    if last and target.frames == 1:
        raise InputError("it is of a video, and the image is no stack. Export it for images.")
    size = shape_of(*(root.findtext(f".//original_size/{side}") for side in ("height", "width")))
    return [
        Outline(track.attrib["label"], _drawing(shape), size, int(shape.attrib["frame"]))
        for track, shape in shapes
    ]


@cached_by_file
def _parsed(path: Path) -> tuple[Element, OutlinesByImage]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:  # its images do not count towards the limit
            check_text_bytes(archive.getinfo(CVAT_MEMBER).file_size)
            root = fromstring(archive.read(CVAT_MEMBER))
    else:
        root = fromstring(read_text(path).lstrip())
    return root, OutlinesByImage(map(_entry, root.findall("image")))


def _entry(image: Element) -> ImageEntry:
    size = shape_of(image.get("height"), image.get("width"))
    shapes = [shape for shape in image if shape.tag != "tag"]  # a tag labels the whole image
    return ImageEntry(
        image.attrib["name"], [Outline(s.attrib["label"], _drawing(s), size) for s in shapes]
    )


def _drawing(shape: Element) -> drawings.Drawing:
    def numbers(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    angle = math.radians(float(shape.get("rotation", 0)))
    match shape.tag:
        case "polygon":
            return drawings.polygon(re.split("[,;]", shape.attrib["points"]))
        case "polyline":
            return drawings.traced_line(re.split("[,;]", shape.attrib["points"]))
        case "box":
            x0, y0, x1, y1 = numbers("xtl", "ytl", "xbr", "ybr")
            if not angle:
                return drawings.BoxAround([(x0, y0), (x1, y1)])
            return drawings.rectangle(((x0 + x1) / 2, (y0 + y1) / 2), (x1 - x0, y1 - y0), angle)
        case "ellipse":
            return drawings.Ellipse(numbers("cx", "cy"), numbers("rx", "ry"), angle)
        case "mask":
            top, left, *size = map(int, numbers("top", "left", "height", "width"))
            counts = shape.attrib["rle"]
            return drawings.Bitmap(
                lambda: drawings.run_lengths(counts.split(","), tuple(size)), (top, left)
            )
        case "points" | "skeleton":
            return drawings.POINT
        case kind:
            return drawings.unknown(kind)
