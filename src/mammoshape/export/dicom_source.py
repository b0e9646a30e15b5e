"""What a DICOM export takes from its image's header, and how it refers to that image.

Only tags that an export needs are taken, and only where they are sound, so that a stripped or
careless header still gives a valid file.
"""

import contextlib
import io
import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import highdicom as hd
from pydicom import Dataset, config, uid
from pydicom.datadict import dictionary_description, dictionary_VM, dictionary_VR
from pydicom.multival import MultiValue
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.valuerep import DA, TM, format_number_as_ds, validate_value

from mammoshape.diagnosis import RESEARCH_ONLY
from mammoshape.errors import InputError
from mammoshape.export.formats import Findings
from mammoshape.io.cells import parse_side
from mammoshape.io.dicom import read_header
from mammoshape.io.dicom_fields import frame_groups
from mammoshape.io.images import is_dicom

PRODUCT = "napari-mammoshape"
MASS, BREAST = Code("4147007", "SCT", "Mass"), codes.SCT.Breast
LATERALITY = {"L": codes.SCT.Left, "R": codes.SCT.Right}

_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
# An archive files an export by these, so they are never changed.
_IDENTITY = ("PatientID", "PatientName")
_MAY_BE_EMPTY = (
    *("PatientBirthDate", "PatientSex", "AccessionNumber", "ReferringPhysicianName"),
    *("StudyID", "StudyDate", "StudyTime", "PatientOrientation"),
)
_MAY_BE_ABSENT = (
    *("IssuerOfPatientID", "PatientAge", "StudyDescription", "PatientIdentityRemoved"),
    *("LossyImageCompression", "LossyImageCompressionMethod", "LossyImageCompressionRatio"),
)
_TEXT_VRS = ("SH", "LO", "ST", "LT", "UC", "UT", "PN")  # those that a character set applies to
_PATTERNS = {
    "PatientSex": "[MFO]",
    "PatientOrientation": r"[APLRHF]{1,3}\\[APLRHF]{1,3}",
    "PatientIdentityRemoved": "YES|NO",
    "LossyImageCompression": "0[01]",
}
_GEOMETRY = ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "SliceThickness")
_FRAME_GROUPS = (
    *("PlanePositionSequence", "PlaneOrientationSequence"),
    *("PixelMeasuresSequence", "FrameAnatomySequence"),
)


@dataclass(frozen=True)
class ReferencedImage:
    """The image that an export refers to.

    highdicom is given `header`, which describes the one slice as a plain image. `sop_class` is the
    file's real class. `frame_number` counts from 1, as DICOM does. `side` is `L`, `R` or empty.
    """

    header: Dataset
    sop_class: str
    frame_number: int | None
    side: str

    def encoded(self, export: Dataset) -> bytes:
        """The file of an export that was built on `header`, referring to the real image."""
        for item in _items_in(export):
            if "ReferencedSOPClassUID" in item:
                item.ReferencedSOPClassUID = self.sop_class
        # Some readers check or show no text once a file names a character set that they lack.
        texts = (str(element.value) for element in export.iterall() if element.VR in _TEXT_VRS)
        if not all(text.isascii() for text in texts):
            export.SpecificCharacterSet = "ISO_IR 192"
        file = io.BytesIO()
        export.save_as(file)
        return file.getvalue()


def referenced_image(findings: Findings) -> ReferencedImage:
    images = [finding.image for finding in findings.values()]
    image = images[0]
    if image is None or image.path is None or not _is_dicom_file(image.path):
        raise InputError("A DICOM export needs an image that was read from a DICOM file.")
    if any(other is None or other.frame != image.frame for other in images):
        raise InputError("A DICOM export holds the masses of one slice.")
    if any(other is None or other.path != image.path for other in images):
        raise InputError("A DICOM export holds the masses of one image file.")
    tags = _tags_of_slice(image.path, image.frame or 0)
    if (tags.get("Rows"), tags.get("Columns")) != image.pixels.shape:
        raise InputError(f"The image is not of the size of {image.path.name}.")
    header = _sound_part(tags)
    sop_class, header.SOPClassUID = header.SOPClassUID, uid.SecondaryCaptureImageStorage
    frame_number = None if image.frame is None else image.frame + 1
    return ReferencedImage(header, sop_class, frame_number, _side(tags, image.tags.side))


def new_series() -> dict[str, Any]:
    return {
        "series_instance_uid": hd.UID(),
        "series_number": 900,
        "sop_instance_uid": hd.UID(),
        "instance_number": 1,
        "manufacturer": PRODUCT,
        "manufacturer_model_name": PRODUCT,
        "software_versions": version(PRODUCT),
        "series_description": RESEARCH_ONLY,
    }


def label(name: object) -> str:
    """DICOM's strings are short, and a backslash would split one."""
    text = "".join(c for c in str(name) if c.isprintable() and c != "\\").strip()
    return text.encode()[:64].decode(errors="ignore") or "mass"


def _is_dicom_file(path: Path) -> bool:
    if not path.is_file():
        raise InputError(f"A DICOM export needs the header of {path.name}, which is gone.")
    return is_dicom(path)


def _tags_of_slice(path: Path, frame: int) -> Dataset:
    """The header, with what a stack says of this slice at the top level."""
    tags = read_header(path)
    if frame:  # a position at the top level is the first slice's
        tags.pop("ImagePositionPatient", None)
    for groups in frame_groups(tags, frame):
        for name in _FRAME_GROUPS:
            for group in groups.get(name) or []:
                tags.update(group)
    for keyword in ("SOPInstanceUID", "SOPClassUID"):
        if not tags.get(keyword):
            tags.add_new(keyword, "UI", tags.file_meta.get(f"MediaStorage{keyword}"))
    return tags


def _sound_part(tags: Dataset) -> Dataset:
    if missing := [dictionary_description(name) for name in _UIDS if not tags.get(name)]:
        raise InputError(
            f"A DICOM export must refer to its image, whose header has no {', '.join(missing)}."
        )
    values: dict[str, Any] = {name: str(tags.get(name) or "") for name in (*_UIDS, *_IDENTITY)}
    values |= {name: _sound_text(tags, name) for name in _MAY_BE_EMPTY}
    values |= {name: text for name in _MAY_BE_ABSENT if (text := _sound_text(tags, name))}
    if values.get("PatientIdentityRemoved") == "YES":
        method = _sound_text(tags, "DeidentificationMethod")
        values["DeidentificationMethod"] = method or "As in the referenced image"
    place = {name: _sound_text(tags, name) for name in ("FrameOfReferenceUID", *_GEOMETRY)}
    if all(place.values()):  # a segmentation may have all of these or none
        values |= place
    values |= {"Modality": "MG", "Rows": tags.Rows, "Columns": tags.Columns}
    header = Dataset()
    for keyword, value in values.items():
        setattr(header, keyword, value)
    return header


def _sound_text(tags: Dataset, keyword: str) -> str:
    """The value as DICOM writes it, or nothing if it breaks the standard's rules."""
    kind, count = dictionary_VR(keyword), dictionary_VM(keyword)
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        value = tags.get(keyword, "")
        parts = [str(part) for part in (value if isinstance(value, MultiValue) else [value])]
        if value is None or (count.isdigit() and len(parts) != int(count)):
            return ""
        if kind == "DS":  # too many digits are a common slip
            parts = [format_number_as_ds(float(part)) for part in parts]
        for part in parts:
            validate_value(kind, part, config.RAISE)
            # That check lets ranges and 31 February pass.
            if kind == "DA":
                DA(part)
            elif kind == "TM":
                TM(part)
        text = "\\".join(parts)
        if text.isprintable() and re.fullmatch(_PATTERNS.get(keyword, ".*"), text):
            return text
    return ""


def _side(tags: Dataset, given: str) -> str:
    """The header's side, or else the one that the image was given."""
    stated = tags.get("FrameLaterality") or tags.get("ImageLaterality") or tags.get("Laterality")
    stated, given = parse_side(str(stated)), parse_side(given)
    if stated and given and stated != given:
        raise InputError(f"The image's side is given as {given}, but its header says {stated}.")
    return stated or given


def _items_in(dataset: Dataset) -> list[Dataset]:
    return [item for element in dataset.iterall() if element.VR == "SQ" for item in element.value]
