"""Telling mammograms from the other DICOM objects of an archive's export."""

from pathlib import Path

import pydicom
from pydicom import Dataset, uid
from pydicom.tag import Tag

from mammoshape.io.dicom_tags import KEYWORDS, tags_of, text_of
from mammoshape.io.headers import MASK, Header

_IDENTITY = ("IssuerOfPatientID", "PatientBirthDate")
_INSTANCE = ("SOPInstanceUID", "InstanceNumber", "AcquisitionTime")
_KIND = ("SOPClassUID", "Modality", "ImageType", "BodyPartExamined", "PresentationIntentType")
_WANTED = [Tag(keyword) for keyword in (*KEYWORDS, *_IDENTITY, *_INSTANCE, *_KIND)]
# Films are scanned as any of these.
_MAMMOGRAPHY = ("MG", "DX", "CR", "RG", "OT", "SC", "")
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
    if reason := _why_no_mammogram(dataset, kind):
        return Header(why_skipped=reason, is_dicom=True)
    tags, instance = tags_of(dataset), [text_of(dataset, keyword) for keyword in _INSTANCE]
    return Header(
        tags,
        "a specimen" if tags.projection == "SPECIMEN" else "",
        is_dicom=True,
        is_raw=text_of(dataset, "PresentationIntentType").upper() == "FOR PROCESSING"
        or kind == uid.DigitalMammographyXRayImageStorageForProcessing,
        instance=" ".join(instance) if instance[0] else "",
        identity=tuple(text_of(dataset, keyword) for keyword in _IDENTITY),
    )


def _why_no_mammogram(dataset: Dataset, kind: str) -> str:
    modality, part = (text_of(dataset, key).upper() for key in ("Modality", "BodyPartExamined"))
    if kind == uid.MediaStorageDirectoryStorage:
        return "a DICOMDIR index"
    if modality in _NO_IMAGES:
        return _NO_IMAGES[modality]
    if (name := uid.UID(kind, pydicom.config.IGNORE).name) != kind and "Image" not in name:
        return f"not an image: {name.removesuffix(' Storage')}"
    if modality not in _MAMMOGRAPHY:
        return f"not a mammogram: modality {modality}"
    if modality != "MG" and part and not any(word in part for word in ("BREAST", "MAMM")):
        return "not a mammogram: another part of the body"
    if "SCREEN SAVE" in text_of(dataset, "ImageType").upper():
        return "a screenshot"
    return MASK if "roi mask" in text_of(dataset, "SeriesDescription").lower() else ""
