"""What a file in an exported folder is, by its header and name. No pixels are read."""

import contextlib
import re
import warnings
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from mammoshape.io.images import has_image_signature, is_dicom
from mammoshape.io.view_names import tags_in_name
from mammoshape.mammogram import Tags

MASK, TABLE = "a mask", "a table"
_PICTURE_ENDINGS = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".pgm", ".bmp")
_OTHER_FILES = {
    **dict.fromkeys((".csv", ".tsv", ".xlsx", ".xls"), TABLE),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".7z", ".rar"), "an archive, which is not unpacked"),
}
_MASK_WORD = re.compile(r"(?i)(?<![a-z])(masks?|segs?|segmentations?)(?![a-z])")


@dataclass(frozen=True)
class Header:
    """`why_skipped` is empty for what should be a mammogram, even if it turns out damaged.

    Two DICOM files with one `instance` are one image. `identity` tells apart patients with one id.
    """

    tags: Tags = field(default_factory=Tags)
    why_skipped: str = ""
    is_dicom: bool = False
    is_raw: bool = False
    instance: str = ""
    identity: tuple[str, ...] = ()


def header_of(path: Path, name: PurePath) -> Header:
    """`name` is the part of the path that may say something of the image."""
    with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
        if is_dicom(path):
            from mammoshape.io.dicom_kinds import dicom_header_of

            return dicom_header_of(path)
        if not has_image_signature(path) and path.suffix.lower() not in _PICTURE_ENDINGS:
            return Header(why_skipped=_OTHER_FILES.get(path.suffix.lower(), "not an image"))
        is_mask = _MASK_WORD.search(name.stem) or _MASK_WORD.fullmatch(name.parent.name)
        return Header(tags_in_name(name), MASK if is_mask else "")
    return Header()  # reading its pixels will say what is wrong with it
