"""YOLO text files: a class and then a box or a polygon on each line, in shares of the image."""

from pathlib import Path

from mammoshape.errors import InputError
from mammoshape.io.outlines import drawings
from mammoshape.io.outlines.image_names import check_namesake
from mammoshape.io.outlines.reader_types import Outline, Target
from mammoshape.io.outlines.texts import read_text


def read(path: Path, target: Target) -> list[Outline]:
    """Named by their class, from a classes.txt beside the file if there is one."""
    if target.shape is None:
        raise InputError("YOLO gives positions as shares of the image, so the image is needed.")
    check_namesake(target.path, path)
    listed = path.with_name("classes.txt")
    classes = dict(enumerate(read_text(listed).splitlines())) if listed.is_file() else {}
    outlines = []
    for kind, *values in filter(None, map(str.split, read_text(path).splitlines())):
        if len(values) < 4:
            raise InputError("one of its lines is cut short.")
        # An odd value at the end is a detector's confidence.
        points = drawings.as_points(values[: len(values) // 2 * 2]) * target.shape[::-1]
        drawing = drawings.rectangle(*points) if len(points) == 2 else drawings.polygon(points)
        number = int(float(kind))
        outlines.append(Outline(classes.get(number, "").strip() or f"class {number}", drawing))
    return outlines
