"""Whose image a DICOM file is and what view, wherever vendors put that."""

import functools
import re
from collections.abc import Iterable

from pydicom import Dataset
from pydicom.dataelem import RawDataElement, convert_raw_data_element
from pydicom.tag import BaseTag, Tag

from mammoshape.io.cells import calendar_day, parse_date, parse_side
from mammoshape.io.dicom_fields import frame_groups, number
from mammoshape.io.view_names import MAGNIFIED, SPOT, view_in
from mammoshape.mammogram import Tags

# PS3.16 CID 4014, 4015 and 244, each by its SNOMED CT code and by the older SNOMED RT one.
_CODES = {
    ("399162004", "R-10242"): Tags(projection="CC"),
    ("399368009", "R-10226"): Tags(projection="MLO"),
    ("399260004", "R-10224"): Tags(projection="ML"),
    ("399352003", "R-10228"): Tags(projection="LM"),
    ("399099002", "R-10230"): Tags(projection="LMO"),
    ("399196006", "R-10244"): Tags(projection="FB"),
    ("399188001", "R-102D0"): Tags(projection="SIO"),
    ("441555000", "R-40AAA"): Tags(projection="ISO"),
    ("399192008", "R-1024A"): Tags(projection="XCCL"),
    ("399101009", "R-1024B"): Tags(projection="XCCM"),
    ("127457009", "G-8310"): Tags(projection="SPECIMEN"),
    ("399055006", "R-102D7"): Tags(modifier=SPOT),
    ("399163009", "R-102D6"): Tags(modifier=MAGNIFIED),
    ("399161006", "R-102D2"): Tags(modifier="cleavage"),
    ("399011000", "R-102D1"): Tags(modifier="axillary-tail"),
    ("7771000", "G-A101", "80248007", "T-04030"): Tags(side="L"),
    ("24028007", "G-A100", "73056007", "T-04020"): Tags(side="R"),
}
_BY_CODE = {code: tags for codes, tags in _CODES.items() for code in codes}
_DATES = ("StudyDate", "SeriesDate", "AcquisitionDate", "AcquisitionDateTime", "ContentDate")
_DESCRIPTIONS = ("SeriesDescription", "AcquisitionDeviceProcessingDescription", "ProtocolName")
_NO_ID = re.compile(r"(?i)\W*(anon[a-z]*|unknown|removed|none|null|n/?a|no.?id|)\W*")
_ESCAPE = b"\x1b"  # switches to another character set
_FIRST_YEAR = 1950  # anonymisers write 1900, 1901 or the year 1 for no date
_LEAST_MAGNIFICATION = 1.3  # an ordinary view has up to 1.1

KEYWORDS = (
    *_DATES,
    *_DESCRIPTIONS,
    "ImageType",
    "PatientID",
    "StudyInstanceUID",
    "ImageLaterality",
    "Laterality",
    "AnatomicRegionSequence",
    "SharedFunctionalGroupsSequence",
    "PerFrameFunctionalGroupsSequence",
    "ViewPosition",
    "ViewCodeSequence",
    "PaddleDescription",
    "EstimatedRadiographicMagnificationFactor",
    "PatientOrientation",
)


def tags_of(dataset: Dataset) -> Tags:
    """The standard's own place for each fact comes before a vendor's free text."""
    position = text_of(dataset, "ViewPosition").upper()
    described = (view_in(text_of(dataset, keyword)) for keyword in _DESCRIPTIONS)
    said = [
        *_coded(dataset, "ViewCodeSequence", "ViewModifierCodeSequence"),
        view_in(position),
        *(tags for tags in described if tags.projection),
    ]
    # Not ProtocolName: one protocol may cover both the special and the plain views of a visit.
    special = (
        view_in(text_of(dataset, name)) for name in ("PaddleDescription", "SeriesDescription")
    )
    modifiers = {word for tags in (*said, *special) for word in tags.modifier.split()}
    if "RECOMBINED" in text_of(dataset, "ImageType").upper():
        modifiers.add("contrast")
    if number(dataset, "EstimatedRadiographicMagnificationFactor") >= _LEAST_MAGNIFICATION:
        modifiers.add(MAGNIFIED)
    patient = text_of(dataset, "PatientID")
    return Tags(
        patient="" if _NO_ID.fullmatch(patient) else patient,
        date=_first(_day(text_of(dataset, keyword)) for keyword in _DATES),
        side=_side(dataset, said),
        projection=view_in(position).projection
        or _first(tags.projection for tags in said)
        or position,
        modifier=" ".join(sorted(modifiers)),
        downward=text_of(dataset, "PatientOrientation").upper().partition("\\")[2],
        visit=text_of(dataset, "StudyInstanceUID"),
    )


def text_of(dataset: Dataset, keyword: str) -> str:
    """A textual value as the file has it. Having pydicom parse each would slow a listing."""
    tag = _tag(keyword)
    element = dataset.get_item(tag)
    if element is None:
        return ""
    raw = element.value
    if isinstance(raw, bytes) and raw.isascii() and _ESCAPE not in raw:
        return raw.decode().strip("\0 ")
    value = dataset[tag].value
    return "\\".join(map(str, value)) if dataset[tag].VM > 1 else str(value or "").strip()


@functools.cache
def _tag(keyword: str) -> BaseTag:
    return Tag(keyword)


def _side(dataset: Dataset, views: Iterable[Tags]) -> str:
    for keyword in ("ImageLaterality", "Laterality"):
        stated = text_of(dataset, keyword).upper()
        if stated == "B":  # both breasts
            return ""
        if side := parse_side(stated):
            return side
    for groups in frame_groups(dataset, 0):
        for anatomy in groups.get("FrameAnatomySequence") or ():
            if side := parse_side(text_of(anatomy, "FrameLaterality")):
                return side
    regions = _coded(dataset, "AnatomicRegionSequence", "AnatomicRegionModifierSequence")
    return _first(tags.side for tags in (*regions, *(view for view in views if view.projection)))


def _coded(dataset: Dataset, keyword: str, modifiers: str) -> tuple[Tags, ...]:
    """Of a sequence of codes. A cohort repeats few, and each is slow to parse."""
    if (element := dataset.get_item(_tag(keyword))) is None:
        return ()
    try:
        if isinstance(element, RawDataElement):
            # Without its place in the file, so that equal sequences share a cache entry.
            return _coded_in(element._replace(value_tell=0), modifiers)
        return _meanings(element.value, modifiers)
    except Exception:  # the pixels are sound without it
        return ()


@functools.lru_cache(maxsize=256)
def _coded_in(element: RawDataElement, modifiers: str) -> tuple[Tags, ...]:
    return _meanings(convert_raw_data_element(element).value, modifiers)


def _meanings(items: Iterable[Dataset], modifiers: str) -> tuple[Tags, ...]:
    """A vendor's private code still has its meaning in words."""
    return tuple(
        _BY_CODE.get(text_of(code, "CodeValue")) or view_in(text_of(code, "CodeMeaning"))
        for item in items
        for code in (item, *(item.get(modifiers) or ()))
    )


def _day(text: str) -> str:
    """DICOM writes `20240312`, perhaps before a time. Some exporters write dates as people do."""
    if re.match(r"\d{8}", text):
        day = calendar_day(text[:4], text[4:6], text[6:8])
    else:
        day = parse_date(text) if text else None
    return str(day) if day and day.year >= _FIRST_YEAR else ""


def _first(texts: Iterable[str]) -> str:
    return next(filter(None, texts), "")
