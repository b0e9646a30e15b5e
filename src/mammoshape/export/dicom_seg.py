"""Outlines as a DICOM Segmentation."""

from importlib.metadata import version
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes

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
from mammoshape.finding import Finding
from mammoshape.origins import Automatic, Origin, Traced, origin_note
from mammoshape.segmentation.segmenters import SEGMENTERS, Classical


def segmentation_of(findings: Findings, source: ReferencedImage) -> Dataset:
    segments = [
        _segment(number, name, finding, source.side)
        for number, (name, finding) in enumerate(findings.items(), 1)
    ]
    # highdicom wants segments along the last axis, but is far quicker if each lies whole in memory.
    masks = np.stack([finding.mass.to_mask() for finding in findings.values()])
    masks = np.moveaxis(masks, 0, -1)[None]
    dataset = hd.seg.Segmentation(
        [source.header], masks, "BINARY", segments, device_serial_number="none", **new_series()
    )
    dataset.BodyPartExamined = "BREAST"
    if source.side:
        dataset.ImageLaterality = source.side
    if "FrameOfReferenceUID" not in dataset:
        dataset.PatientOrientation = source.header.PatientOrientation
    if source.frame_number:
        for groups in dataset.PerFrameFunctionalGroupsSequence:
            (image,) = groups.DerivationImageSequence[0].SourceImageSequence
            image.ReferencedFrameNumber = source.frame_number
    return dataset


def _segment(number: int, name: str, finding: Finding, side: str) -> Any:
    """Even an untouched outline is semiautomatic if a person gave its box or click."""
    origin = finding.mass.origin
    about = number, label(name), codes.SCT.MorphologicallyAbnormalStructure, MASS
    if isinstance(origin, Traced):
        segment = hd.seg.SegmentDescription(*about, "MANUAL", anatomic_regions=[BREAST])
    else:
        is_unaided = isinstance(origin, Automatic) and finding.p_mass is not None
        kind = "AUTOMATIC" if is_unaided else "SEMIAUTOMATIC"
        segment = hd.seg.SegmentDescription(
            *about, kind, _algorithm(origin), anatomic_regions=[BREAST]
        )
    if side:
        modifier = hd.sr.CodedConcept.from_code(LATERALITY[side])
        segment.AnatomicRegionSequence[0].AnatomicRegionModifierSequence = [modifier]
    segment.SegmentDescription = origin_note(origin)
    return segment


def _algorithm(origin: Origin) -> Any:
    if not isinstance(origin, Automatic):
        family = codes.DCM.ManualProcessing
        return hd.AlgorithmIdentificationSequence(PRODUCT, family, version(PRODUCT))
    is_classical = isinstance(SEGMENTERS.get(origin.segmenter), Classical)
    family = codes.DCM.EdgeDetection if is_classical else codes.DCM.ArtificialIntelligence
    name = label(f"{PRODUCT} {origin.segmenter}")
    return hd.AlgorithmIdentificationSequence(name, family, str(origin.version))
