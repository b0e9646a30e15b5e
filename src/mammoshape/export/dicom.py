"""DICOM Segmentation and TID 1500 measurement report, both referring to the source image.

They copy the source's patient and study tags, as DICOM requires. No other export does.
"""

import io
import math
import warnings
from importlib.metadata import version
from typing import Any

import highdicom as hd
import numpy as np
import pydicom
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from mammoshape.diagnosis import RESEARCH_ONLY
from mammoshape.errors import InputError
from mammoshape.export.formats import Findings
from mammoshape.export.outlines import polygon_of
from mammoshape.features.catalogue import BY_COLUMN
from mammoshape.finding import Finding
from mammoshape.io.images import is_dicom
from mammoshape.origins import Traced

_NAME, _SCHEME = "napari-mammoshape", "99MAMMOSHAPE"
_MASS = Code("4147007", "SCT", "Mass")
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
# De-identified files often drop these, which may be empty but must be there.
_REQUIRED = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"),
    *("StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)


def segmentation(findings: Findings) -> bytes:
    source, frame = _source(findings)
    segments = [_segment(number, *named) for number, named in enumerate(findings.items(), 1)]
    if frame is not None:
        _reduce_to_frame(source, frame)
    masks = np.stack([finding.mass.to_mask() for finding in findings.values()], axis=-1)[None]
    dataset = _built(
        hd.seg.Segmentation, [source], masks, "BINARY", segments, device_serial_number="none"
    )
    for groups in dataset.SharedFunctionalGroupsSequence:
        for measures in groups.get("PixelMeasuresSequence", ()):
            # A projection has no thickness, but highdicom reads no file without these tags.
            measures.setdefault("SliceThickness", None)
            measures.setdefault("PixelSpacing", None)
    if frame is not None:
        for groups in dataset.PerFrameFunctionalGroupsSequence:
            groups.DerivationImageSequence[0].SourceImageSequence[0].ReferencedFrameNumber = (
                frame + 1
            )
    return _encoded(dataset)


def _segment(number: int, name: str, finding: Finding) -> Any:
    """A person drew the box, so even an untouched outline is semiautomatic."""
    origin = finding.mass.origin
    about = number, _label(name), codes.SCT.MorphologicallyAbnormalStructure, _MASS
    if isinstance(origin, Traced):
        segment = hd.seg.SegmentDescription(*about, "MANUAL")
    else:
        family = codes.DCM.ArtificialIntelligence
        algorithm = hd.AlgorithmIdentificationSequence(_NAME, family, version(_NAME))
        segment = hd.seg.SegmentDescription(*about, "SEMIAUTOMATIC", algorithm)
    segment.SegmentDescription = f"Outline: {origin}"
    return segment


def _reduce_to_frame(source: pydicom.Dataset, frame: int) -> None:
    """highdicom wants a mask for every frame, and one orientation for them all."""
    source.NumberOfFrames = 1
    if own := source.get("PerFrameFunctionalGroupsSequence"):
        source.PerFrameFunctionalGroupsSequence = [own[frame]]
        for keyword in {"PlaneOrientationSequence", "PixelMeasuresSequence"} & set(
            own[frame].dir()
        ):
            source.SharedFunctionalGroupsSequence[0][keyword] = own[frame][keyword]


def structured_report(findings: Findings) -> bytes:
    source, frame = _source(findings)
    image = hd.sr.SourceImageForRegion.from_source_image(
        source, None if frame is None else [frame + 1]
    )
    device = hd.sr.DeviceObserverIdentifyingAttributes(uid=hd.UID(), name=_NAME)
    report = hd.sr.MeasurementReport(
        hd.sr.ObservationContext(
            observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, device)
        ),
        procedure_reported=Code("71651007", "SCT", "Mammography"),
        imaging_measurements=[
            _measurements(name, finding, image) for name, finding in findings.items()
        ],
    )
    return _encoded(_built(hd.sr.ComprehensiveSR, [source], report[0]))


def _measurements(name: str, finding: Finding, image: Any) -> Any:
    polygon = polygon_of(finding.mass)
    values = [
        hd.sr.Measurement(
            _STANDARD.get(column) or Code(column, _SCHEME, column), value, _UNITS[feature.unit]
        )
        for column, value in finding.features.items()
        if (feature := BY_COLUMN[column]).name == column and math.isfinite(value)  # no pixel sizes
    ]
    evaluations = [_evaluation("outline origin", finding.mass.origin.kind)]
    if model := finding.model:
        algorithm = hd.sr.AlgorithmIdentification(
            f"{_NAME} {_label(model.card.name)}",
            version(_NAME),
            [f"threshold {model.card.threshold:g}", f"sha256 {model.sha256}"],
        )
        percent, chance = Code("%", "UCUM", "percent"), 100 * finding.p_malignant
        values.append(
            hd.sr.Measurement(
                codes.DCM.ProbabilityOfCancer, chance, percent, algorithm_id=algorithm
            )
        )
        evaluations.insert(0, _evaluation("prediction", finding.prediction))
    return hd.sr.PlanarROIMeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(hd.UID(), _label(name)),
        referenced_region=hd.sr.ImageRegion("POLYLINE", np.r_[polygon, polygon[:1]], image),
        finding_type=_MASS,
        measurements=values,
        qualitative_evaluations=evaluations,
    )


def _evaluation(name: str, value: str) -> Any:
    return hd.sr.QualitativeEvaluation(
        *(Code(text.replace(" ", "_"), _SCHEME, text) for text in (name, value))
    )


def _source(findings: Findings) -> tuple[pydicom.Dataset, int | None]:
    images = [finding.image for finding in findings.values()]
    image = images[0]
    if image is None or image.path is None or not is_dicom(image.path):
        raise InputError("A DICOM export needs an image that was read from a DICOM file.")
    if any(other is None or other.frame != image.frame for other in images):
        raise InputError("A DICOM export holds the masses of one slice.")
    source = pydicom.dcmread(image.path, stop_before_pixels=True, force=True)
    for keyword in _REQUIRED:
        source.setdefault(keyword, None)
    return source, image.frame


def _label(name: str) -> str:
    """DICOM's strings are short, and a backslash would split one."""
    return "".join(c for c in name if c.isprintable() and c != "\\")[:64] or "mass"


def _series() -> dict[str, Any]:
    return {
        "series_instance_uid": hd.UID(),
        "series_number": 900,
        "sop_instance_uid": hd.UID(),
        "instance_number": 1,
        "manufacturer": _NAME,
        "manufacturer_model_name": _NAME,
        "software_versions": version(_NAME),
        "series_description": RESEARCH_ONLY,
        "specific_character_set": "ISO_IR 192",
    }


def _built(kind: Any, *arguments: Any, **options: Any) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # about the source's own tags
            return kind(*arguments, **options, **_series())
    except (AttributeError, ValueError) as error:
        raise InputError(f"The image's header does not allow a DICOM export: {error}") from error


def _encoded(dataset: pydicom.Dataset) -> bytes:
    file = io.BytesIO()
    dataset.save_as(file)
    return file.getvalue()
