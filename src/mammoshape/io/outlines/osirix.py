"""OsiriX XML, in which INbreast's outlines come."""

import plistlib
from pathlib import Path

from mammoshape.io.limits import check_text_size
from mammoshape.io.outlines.drawings import polygon
from mammoshape.io.outlines.reader_types import Outline, Target

# INbreast's other findings, in the spellings that its files use.
_NOT_MASSES = (
    "calc",
    "cluster",
    "distor",
    "asym",
    "assym",
    "spiculated reg",
    "espiculated reg",
    "point",
)


def read(path: Path, target: Target) -> list[Outline]:
    """The regions named Mass or, where there is none, all that are not named as another finding."""
    check_text_size(path)
    content = plistlib.loads(path.read_bytes(), fmt=plistlib.FMT_XML)
    regions = [
        (roi.get("Name", "").strip().lower(), roi["Point_px"], image.get("ImageIndex"))
        for image in content["Images"]
        for roi in image["ROIs"]
        if len(roi["Point_px"]) > 2 or roi.get("Name", "").strip().lower() == "mass"
    ]
    regions.sort(key=lambda region: len(region[1]) < 3)  # a dot named Mass shifts no position
    masses = [region for region in regions if region[0] == "mass"]
    masses = masses or [region for region in regions if not region[0].startswith(_NOT_MASSES)]
    return [
        Outline(
            name,
            polygon([point.strip("() ").split(",") for point in points]),
            frame=frame,
        )
        for name, points, frame in masses
    ]
