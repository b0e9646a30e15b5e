"""The two DICOM exports, both referring to the source image.

They copy the source's patient and study tags, as DICOM requires. No other export does.
"""

import warnings
from collections.abc import Callable

from pydicom import Dataset

from mammoshape.errors import InputError
from mammoshape.export.dicom_seg import segmentation_of
from mammoshape.export.dicom_source import ReferencedImage, referenced_image
from mammoshape.export.dicom_sr import report_of
from mammoshape.export.formats import Findings


def segmentation(findings: Findings) -> bytes:
    return _export(findings, segmentation_of)


def structured_report(findings: Findings) -> bytes:
    return _export(findings, report_of)


def _export(findings: Findings, build: Callable[[Findings, ReferencedImage], Dataset]) -> bytes:
    try:
        with warnings.catch_warnings(action="ignore"):  # about the source's own tags
            source = referenced_image(findings)
            return source.encoded(build(findings, source))
    except InputError:
        raise
    except Exception as error:  # a damaged header can raise anything
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"The image's header does not allow a DICOM export: {reason}") from error
