"""CVAT's XML for images and for video, alone or in the zip that CVAT exports."""

import math
import re
import zipfile
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring

from mammoshape.errors import InputError
from mammoshape.io.limits import MAX_TEXT_BYTES
from mammoshape.io.outlines import figures
from mammoshape.io.outlines.detection import CVAT_MEMBER, text_of
from mammoshape.io.outlines.image_names import Sheet, Sheets, check_named_image, is_picture_name
from mammoshape.io.outlines.outline import Outline, kept, shape_of
from mammoshape.io.outlines.target import Target


def read(path: Path, target: Target) -> list[Outline]:
    """Named by label. A video's frames are the slices of a stack."""
    root, sheets = _parsed(path)
    if root.find("track") is None:
        return sheets.outlines_of(target.path, path)
    if is_picture_name(
        source := root.findtext("meta/*/source") or root.findtext("meta/source", "")
    ):
        check_named_image(source, target.path, path)
    shapes = [(t, s) for t in root.findall("track") for s in t if s.get("outside") != "1"]
    last = max((int(shape.attrib["frame"]) for _, shape in shapes), default=0)
    target.check_depth(int(root.findtext("meta/*/size") or 0))
    if last and target.frames == 1:
        raise InputError("it is of a video, and the image is no stack. Export it for images.")
    size = shape_of(*(root.findtext(f".//original_size/{side}") for side in ("height", "width")))
    return [
        Outline(track.attrib["label"], _figure(shape), size, int(shape.attrib["frame"]))
        for track, shape in shapes
    ]


@kept
def _parsed(path: Path) -> tuple[Element, Sheets]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:  # its images do not count towards the limit
            if archive.getinfo(CVAT_MEMBER).file_size > MAX_TEXT_BYTES:
                raise InputError(f"it is over the limit of {MAX_TEXT_BYTES // 10**6} MB.")
            root = fromstring(archive.read(CVAT_MEMBER))
    else:
        root = fromstring(text_of(path).lstrip())
    return root, Sheets(map(_sheet, root.findall("image")))


def _sheet(image: Element) -> Sheet:
    size = shape_of(image.get("height"), image.get("width"))
    shapes = [shape for shape in image if shape.tag != "tag"]  # a tag labels the whole image
    return Sheet(
        image.attrib["name"], [Outline(s.attrib["label"], _figure(s), size) for s in shapes]
    )


def _figure(shape: Element) -> figures.Figure:
    def numbers(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    angle = math.radians(float(shape.get("rotation", 0)))
    match shape.tag:
        case "polygon":
            return figures.polygon(re.split("[,;]", shape.attrib["points"]))
        case "polyline":
            return figures.traced_line(re.split("[,;]", shape.attrib["points"]))
        case "box":
            x0, y0, x1, y1 = numbers("xtl", "ytl", "xbr", "ybr")
            if not angle:
                return figures.Corners([(x0, y0), (x1, y1)])
            return figures.rectangle(((x0 + x1) / 2, (y0 + y1) / 2), (x1 - x0, y1 - y0), angle)
        case "ellipse":
            return figures.Ellipse(numbers("cx", "cy"), numbers("rx", "ry"), angle)
        case "mask":
            top, left, *size = map(int, numbers("top", "left", "height", "width"))
            counts = shape.attrib["rle"]
            return figures.Bitmap(
                lambda: figures.run_lengths(counts.split(","), tuple(size)), (top, left)
            )
        case "points" | "skeleton":
            return figures.POINT
        case kind:
            return figures.unknown(kind)
