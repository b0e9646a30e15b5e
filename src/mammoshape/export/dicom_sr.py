"""Findings as a DICOM measurement report (TID 1500)."""

import math
from importlib.metadata import version
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from mammoshape.diagnosis import NOT_ASSESSABLE, Model
from mammoshape.errors import InputError
from mammoshape.export.dicom_source import (
    BREAST,
    LATERALITY,
    MASS,
    PRODUCT,
    ReferencedImage,
    label,
    new_series,
)
from mammoshape.export.formats import Findings
from mammoshape.export.outlines import polygon_of
from mammoshape.export.sharing import without_folders
from mammoshape.features import learned
from mammoshape.features.catalogue import BY_COLUMN
from mammoshape.finding import Finding
from mammoshape.origins import origin_note

_SCHEME = "99MAMMOSHAPE"
_STANDARD = {
    "area_mm2": codes.SCT.Area,
    "perimeter_mm": codes.SCT.Perimeter,
    "max_diameter_mm": codes.SCT.LongAxis,
}
_UNITS = {
    "mm": codes.UCUM.Millimeter,
    "mm²": codes.UCUM.SquareMillimeter,
    "°": Code("deg", "UCUM", "degree"),
    "": codes.UCUM.NoUnits,
}
# With explicit VRs, a list of 32-bit coordinates has 16 bits for its length in bytes.
_MAX_EXPLICIT_COORDINATES = 0xFFFF // 4


def report_of(findings: Findings, source: ReferencedImage) -> Dataset:
    device = hd.sr.DeviceObserverIdentifyingAttributes(uid=hd.UID(), name=PRODUCT)
    report = hd.sr.MeasurementReport(
        hd.sr.ObservationContext(
            observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, device)
        ),
        procedure_reported=Code("71651007", "SCT", "Mammography"),
        imaging_measurements=[_group(name, finding, source) for name, finding in findings.items()],
    )
    is_long = any(
        element.keyword == "GraphicData" and element.VM > _MAX_EXPLICIT_COORDINATES
        for element in report[0].iterall()
    )
    return hd.sr.ComprehensiveSR(
        [source.header],
        report[0],
        transfer_syntax_uid=uid.ImplicitVRLittleEndian if is_long else uid.ExplicitVRLittleEndian,
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(_SCHEME, name=PRODUCT)],
        **new_series(),
    )


def _group(name: str, finding: Finding, source: ReferencedImage) -> Any:
    evaluations = [_evaluation("outline origin", finding.mass.origin.kind)]
    if finding.model:
        evaluations.insert(0, _evaluation("prediction", finding.prediction))
    content: dict[str, Any] = {
        "tracking_identifier": hd.sr.TrackingIdentifier(hd.UID(), label(name)),
        "finding_type": MASS,
        "finding_sites": [hd.sr.FindingSite(BREAST, LATERALITY.get(source.side))],
        "measurements": _measurements(finding),
        "qualitative_evaluations": evaluations,
    }
    frames = [source.frame_number] if source.frame_number else None
    image = source.sop_class, source.header.SOPInstanceUID, frames
    texts = [_text(codes.DCM.Comment, origin_note(finding.mass.origin))]
    group: Any
    try:
        polygon = polygon_of(finding.mass)
    except InputError as error:  # a mask in pieces is still reported, with its doubts
        texts.append(_text(codes.DCM.Comment, f"{error} It lies in the box {finding.mass.box}."))
        group = hd.sr.MeasurementsAndQualitativeEvaluations(
            source_images=[hd.sr.SourceImageForMeasurementGroup(*image)], **content
        )
    else:
        closed = np.concatenate([polygon, polygon[:1]])
        region = hd.sr.ImageRegion("POLYLINE", closed, hd.sr.SourceImageForRegion(*image))
        group = hd.sr.PlanarROIMeasurementsAndQualitativeEvaluations(
            referenced_region=region, **content
        )
    for doubt in finding.doubts:
        kind = _own_code("reason not assessable") if doubt.blocks else codes.DCM.Comment
        texts.append(_text(kind, without_folders(doubt.message)))
    group[0].ContentSequence.extend(texts)
    return group


def _measurements(finding: Finding) -> list[Any]:
    """Neither the model nor the network has an opinion on a mass that is not assessable."""
    is_assessable = finding.prediction != NOT_ASSESSABLE
    values = []
    for column, value in finding.features.items():
        feature = BY_COLUMN[column]
        is_in_pixels = column != feature.name
        if is_in_pixels or not math.isfinite(value):
            continue
        if is_assessable or feature not in learned.FEATURES:
            name = _STANDARD.get(column) or _own_code(column)
            values.append(hd.sr.Measurement(name, float(value), _UNITS[feature.unit]))
    if finding.model and is_assessable:
        values.append(_probability(finding.p_malignant, finding.model))
    return values


def _probability(p_malignant: float, model: Model) -> Any:
    algorithm = hd.sr.AlgorithmIdentification(
        f"{PRODUCT} {label(model.card.name)}",
        version(PRODUCT),
        [f"threshold {model.card.threshold:g}", f"sha256 {model.sha256}"],
    )
    percent = Code("%", "UCUM", "percent")
    return hd.sr.Measurement(
        codes.DCM.ProbabilityOfCancer, 100 * p_malignant, percent, algorithm_id=algorithm
    )


def _evaluation(name: str, value: str) -> Any:
    return hd.sr.QualitativeEvaluation(_own_code(name), _own_code(value))


def _text(name: Code, text: str) -> Any:
    return hd.sr.TextContentItem(name, text, "CONTAINS")


def _own_code(meaning: str) -> Code:
    return Code(meaning.replace(" ", "_"), _SCHEME, meaning)
