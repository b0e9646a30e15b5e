"""Telling mammograms from the other DICOM objects of an archive's export."""

import re
from pathlib import Path

import pydicom
from pydicom import Dataset, uid
from pydicom.tag import Tag

from mammoshape.io.dicom_tags import KEYWORDS, tags_of, text_of
from mammoshape.io.file_kinds import MASK, Header
from mammoshape.mammogram import Tags

_IDENTITY = ("IssuerOfPatientID", "PatientBirthDate", "PatientName")
_INSTANCE = ("SOPInstanceUID", "InstanceNumber", "AcquisitionTime")
_KIND = ("SOPClassUID", "Modality", "ConversionType", "BodyPartExamined", "PresentationIntentType")
_WANTED = [Tag(keyword) for keyword in (*KEYWORDS, *_IDENTITY, *_INSTANCE, *_KIND)]
# Films are scanned as any of these.
_MAMMOGRAPHY = ("MG", "DX", "CR", "RG", "OT", "SC", "")
_PAPERWORK = re.compile(r"(?i)document|paperwork|report|requisition|\bforms?\b|\bdose\b")
_NO_IMAGES = {
    "SR": "a report",
    "DOC": "a report",
    "KO": "a key object note",
    "PR": "a presentation state",
    "SEG": MASK,
    "RTSTRUCT": MASK,
}


def dicom_header_of(path: Path) -> Header:
    dataset = pydicom.dcmread(path, stop_before_pixels=True, force=True, specific_tags=_WANTED)
    kind = text_of(dataset, "SOPClassUID") or text_of(dataset.file_meta, "MediaStorageSOPClassUID")
    tags, instance = tags_of(dataset), [text_of(dataset, keyword) for keyword in _INSTANCE]
    issuer, born, name = (text_of(dataset, keyword) for keyword in _IDENTITY)
    return Header(
        tags,
        _why_no_mammogram(dataset, kind, tags),
        is_dicom=True,
        is_raw=text_of(dataset, "PresentationIntentType").upper() == "FOR PROCESSING"
        or kind == uid.DigitalMammographyXRayImageStorageForProcessing,
        instance=" ".join(instance) if instance[0] else "",
        # A name may change, so it counts only without a birth date.
        identity=(issuer, born, "" if born else "".join(filter(str.isalnum, name.casefold()))),
    )


def name_unless_image(sop_class: str) -> str:
    """Such as `RT Structure Set`. Empty for an image's class, and for one that is not standard."""
    name = uid.UID(sop_class, pydicom.config.IGNORE).name
    return "" if name == sop_class or "Image" in name else name.removesuffix(" Storage")


def _why_no_mammogram(dataset: Dataset, kind: str, tags: Tags) -> str:
    modality, part = (text_of(dataset, key).upper() for key in ("Modality", "BodyPartExamined"))
    if kind == uid.MediaStorageDirectoryStorage:
        return "a DICOMDIR index"
    if modality in _NO_IMAGES:
        return _NO_IMAGES[modality]
    if name := name_unless_image(kind):
        return f"not an image: {name}"
    if modality not in _MAMMOGRAPHY:
        return f"not a mammogram: modality {modality}"
    made_as, series = text_of(dataset, "ImageType").upper(), text_of(dataset, "SeriesDescription")
    if tags.projection not in ("CC", "MLO"):
        if modality != "MG" and part and not any(word in part for word in ("BREAST", "MAMM")):
            return "not a mammogram: another part of the body"
        if text_of(dataset, "ConversionType") == "SD" or _PAPERWORK.search(series):
            return "a scanned document"
    if tags.projection == "SPECIMEN":
        return "a specimen"
    if "SCREEN SAVE" in made_as:
        return "a screenshot"
    if "TOMO_PROJ" in made_as:
        return "the projections of a tomosynthesis"
    return MASK if "roi mask" in series.lower() else ""
