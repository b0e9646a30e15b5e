"""Pascal VOC XML, as LabelImg, CVAT and Roboflow write it."""

from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element, fromstring

from mammoshape.io.outlines import drawings
from mammoshape.io.outlines.image_names import check_named_image
from mammoshape.io.outlines.reader_types import Outline, Target, shape_of
from mammoshape.io.outlines.texts import read_text


def read(path: Path, target: Target) -> list[Outline]:
    root = fromstring(read_text(path).lstrip())
    name, whole, folder = (root.findtext(tag, "").strip() for tag in ("filename", "path", "folder"))
    place = PureWindowsPath(whole).parent if whole else PureWindowsPath(folder)
    check_named_image(name and str(place / name), target.path, path)
    shape = shape_of(root.findtext("size/height"), root.findtext("size/width"))
    return [
        Outline(item.findtext("name", "").strip() or str(number), _drawing(item), shape)
        for number, item in enumerate(root.findall("object"), 1)
        if item.findtext("deleted") != "1"
    ]


def _drawing(item: Element) -> drawings.Drawing:
    def numbers(parent: str, *names: str) -> list[float]:
        return [float(item.findtext(f"{parent}/{name}", "nan")) for name in names]

    # Either x1, y1, x2, ... or a list of points that each have an x and a y.
    values = [e.text for e in item.iterfind("polygon//*") if e.tag[0] in "xy"]
    if values:
        return drawings.polygon(values)
    if item.find("bndbox") is not None:
        return drawings.BoxAround(numbers("bndbox", "xmin", "ymin", "xmax", "ymax"))
    if item.find("robndbox") is not None:
        x, y, width, height, angle = numbers("robndbox", "cx", "cy", "w", "h", "angle")
        return drawings.rectangle((x, y), (width, height), angle)
    return drawings.NoArea("an object with no shape")
