"""Recognising an outline file's format by its content."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from mammoshape.io.images import is_dicom
from mammoshape.io.outlines.texts import decoded, read_json

KNOWN_FORMATS = (
    "Mask pictures, NRRD, NIfTI, DICOM SEG and SR, COCO, LabelMe, VIA, GeoJSON, CVAT, "
    "Pascal VOC, YOLO, ImageJ, OsiriX, DDSM and napari's shapes are read."
)
GZIP_SIGNATURE = b"\x1f\x8b"
CVAT_MEMBER = "annotations.xml"
GEOMETRIES = ("Polygon", "MultiPolygon", "GeometryCollection")

_HEAD_BYTES = 1 << 16
_YOLO_LINE = re.compile(r"\d+(\.0+)?([ \t]+-?([01](\.\d*)?|\d(\.\d*)?e[-+]\d+|\.\d+)){4,}", re.I)


def reader_of(path: Path) -> str | None:
    """The name of the module here that reads it. None for a picture or any other file."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if head.startswith(b"NRRD000"):
        return "nrrd_files"
    if _is_nifti(head):
        return "nifti"
    if head.startswith(b"Iout"):
        return "imagej"
    if head.startswith(b"PK\3\4"):
        return _archive_reader(path)
    if head[128:132] != b"DICM" and (reader := _text_reader(path, decoded(head).lstrip())):
        return reader
    return _dicom_reader(path) if is_dicom(path) else None


def roi_members(archive: zipfile.ZipFile) -> list[str]:
    """Without the `._` twins that macOS adds."""
    names = (name for name in archive.namelist() if name.lower().endswith(".roi"))
    return [name for name in names if not name.rpartition("/")[2].startswith("._")]


def _is_nifti(head: bytes) -> bool:
    if head.startswith(GZIP_SIGNATURE):
        head = zlib.decompressobj(wbits=31).decompress(head, 1024)
    return head[344:348] == b"n+1\0" or head[4:8] == b"n+2\0"


def _dicom_reader(path: Path) -> str | None:
    from mammoshape.io.dicom import read_header

    header = read_header(path)
    if "ContentSequence" in header and header.get("Modality") == "SR":
        return "dicom_sr"
    return "dicom_seg" if "SegmentSequence" in header and "Rows" in header else None


def _archive_reader(path: Path) -> str | None:
    with zipfile.ZipFile(path) as archive:
        if members := roi_members(archive):
            with archive.open(members[0]) as member:
                return "imagej" if member.read(4) == b"Iout" else None
        if CVAT_MEMBER in archive.namelist():
            with archive.open(CVAT_MEMBER) as member:
                return "cvat" if _xml_reader(decoded(member.read(_HEAD_BYTES))) == "cvat" else None
    return None


def _text_reader(path: Path, head: str) -> str | None:
    if head.startswith(("{", "[")):
        return _json_reader(read_json(path))
    if head.startswith("<"):
        return _xml_reader(head)
    if re.match(r"TOTAL_ABNORMALITIES\s|ABNORMALITY\s+\d", head, re.IGNORECASE):
        return "ddsm"
    first = head.partition("\n")[0].replace('"', "")
    if re.match("index[,;]shape-type[,;]vertex-index[,;]", first):
        return "napari_shapes"
    if "region_shape_attributes" in first and "filename" in first:
        return "via"
    lines = [line.strip() for line in head.splitlines() if line.strip()]
    if path.stat().st_size > _HEAD_BYTES and lines:  # the last line is cut short
        lines = lines[:-1] or [lines[0].rpartition(" ")[0]]
    # Any table of whole numbers would pass for YOLO, were it not for the fractions.
    is_yolo = all(map(_YOLO_LINE.fullmatch, lines)) and any("." in line for line in lines)
    return "yolo" if is_yolo else None


def _xml_reader(head: str) -> str | None:
    parser: Any = ElementTree.XMLPullParser(["start"])
    parser.feed(head)
    tags = [element.tag for _, element in parser.read_events()] or [""]
    if tags[0] == "plist" and "<key>ROIs</key>" in head:
        return "osirix"
    if tags[0] == "annotations" and {"image", "track", "task", "job", "project"} & set(tags):
        return "cvat"
    if tags[0] == "annotation" and {"bndbox", "robndbox", "polygon", "size"} & set(tags):
        return "voc"
    return None


def _json_reader(content: Any) -> str | None:
    if isinstance(content, list):
        content = {"features": content}
    if not isinstance(content, dict):
        return None
    if _has(content.get("images"), "file_name") and isinstance(content.get("annotations"), list):
        return "coco"
    if _has(content.get("shapes"), "points") or {"shapes", "imagePath"} <= content.keys():
        return "labelme"
    if {"file", "view", "metadata"} <= content.keys():
        return "via"
    images = content.get("_via_img_metadata", content)
    if isinstance(images, dict) and _has(list(images.values()), "filename", "regions"):
        return "via"
    is_geometry = content.get("type") in ("Feature", *GEOMETRIES)
    # A map has a coordinate system, and its numbers are not pixels.
    if (is_geometry or _has(content.get("features"), "geometry")) and "crs" not in content:
        return "geojson"
    return None


def _has(items: Any, *keys: str) -> bool:
    first = items[0] if isinstance(items, list) and items else None
    return isinstance(first, dict) and all(key in first for key in keys)
