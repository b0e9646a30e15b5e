"""The files that the findings of one image can be saved as."""

import importlib
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from mammoshape.checks import as_path
from mammoshape.errors import InputError, choose
from mammoshape.finding import Finding
from mammoshape.io.files import OutputFolder
from mammoshape.mammogram import Mammogram

type Findings = Mapping[str, Finding]


@dataclass(frozen=True)
class Format:
    """`writer` names a module here and its function, which is imported only when it is used.

    One that `holds_stack` takes masses on different slices of an image.
    """

    suffix: str
    description: str
    writer: str
    holds_stack: bool = False

    def to_bytes(self, findings: Findings) -> bytes:
        if not findings:
            raise InputError("There is no mass to export.")
        module, function = self.writer.split(":")
        write = getattr(importlib.import_module(f"{__package__}.{module}"), function)
        content: bytes = write(findings)
        return content


FORMATS = {
    "csv": Format(".csv", "Table as CSV", "tables:findings_csv"),
    "xlsx": Format(".xlsx", "Table for Excel", "tables:findings_xlsx"),
    "png": Format(".png", "Mask", "outlines:mask_png"),
    "roi": Format(".zip", "ImageJ ROIs", "outlines:roi_set", holds_stack=True),
    "nrrd": Format(
        ".seg.nrrd", "3D Slicer segmentation", "volumes:segmentation_nrrd", holds_stack=True
    ),
    "nifti": Format(".nii.gz", "NIfTI labels", "volumes:labels_nifti", holds_stack=True),
    "seg": Format(".seg.dcm", "DICOM segmentation", "dicom:segmentation"),
    "sr": Format(".sr.dcm", "DICOM structured report", "dicom:structured_report"),
    "html": Format(".html", "Report", "report:case_report"),
}


def format_of(path: Path) -> Format:
    for candidate in FORMATS.values():
        if path.name.lower().endswith(candidate.suffix):
            return candidate
    raise InputError(
        f"End the file's name in one of: {', '.join(f.suffix for f in FORMATS.values())}"
    )


def save(findings: Finding | Sequence[Finding] | Findings, path: str | PathLike[str]) -> None:
    """Save findings as a table, outlines, DICOM or a report, as the path's ending says.

    A different file at that path is not lost: it is kept in a folder `earlier-<n>` beside it.
    docs/exports.md describes each format.

    Parameters
    ----------
    findings : Finding, list of Finding, or dict of Finding
        A dict's keys name the masses. Otherwise they are numbered from 1. A table takes findings of
        any images, and the other formats those of one image.
    path : str or Path
        Ending in `.csv`, `.xlsx`, `.png` (a mask), `.zip` (ImageJ ROIs), `.seg.nrrd`, `.nii.gz`,
        `.seg.dcm`, `.sr.dcm` or `.html` (a report).

    Raises
    ------
    InputError
        If the ending is unknown, the format cannot hold these findings, or the path is that of
        their image or cannot be written.

    Examples
    --------
    >>> import mammoshape as ms
    >>> sample = ms.synthetic_mammogram()
    >>> finding = ms.analyze(sample.image, sample.boxes["round"])
    >>> ms.save({"upper mass": finding}, "masses.seg.nrrd")
    >>> ms.read_mask("masses.seg.nrrd", sample.image, "upper mass").area == finding.mass.area
    True
    """
    path, findings = as_path(path), _by_name(findings)
    file_format = format_of(path)
    if file_format.suffix not in (".csv", ".xlsx"):
        _check_one_image([f.image for f in findings.values() if f.image], file_format)
    sources = [f.image.path for f in findings.values() if f.image and f.image.path]
    folder = OutputFolder(path.parent)
    folder.prepare([path.name], sources)
    folder.write(path.name, file_format.to_bytes(findings))


def _by_name(given: object) -> Findings:
    if isinstance(given, Mapping):
        findings = {str(name): finding for name, finding in given.items()}
        if len(findings) < len(given):
            raise InputError("Two findings have names that are written alike.")
    else:
        listed = given if isinstance(given, Iterable) else [given]
        findings = {str(number): finding for number, finding in enumerate(listed, 1)}
    if not all(isinstance(finding, Finding) for finding in findings.values()):
        raise InputError("Only findings can be saved. ms.analyze makes one of a box or a mass.")
    return findings


def _check_one_image(images: list[Mammogram], file_format: Format) -> None:
    for first, other in itertools.pairwise(images):
        if first.path and first.path == other.path and first.frame != other.frame:
            if not file_format.holds_stack:
                raise InputError(
                    "This format holds the masses of one slice. Save a stack's as .seg.nrrd."
                )
        elif first.pixels is not other.pixels and not np.array_equal(first.pixels, other.pixels):
            raise InputError("This format holds the findings of one image.")


def chosen_formats(names: Sequence[str]) -> tuple[str, ...]:
    """Check names that the user typed."""
    for name in names:
        choose("export format", name, FORMATS)
    return tuple(sorted({name.strip().lower() for name in names}))
