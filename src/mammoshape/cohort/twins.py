"""Files that are one image, and ids that are two patients, by their headers."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from mammoshape.io.files import revision
from mammoshape.io.headers import Header

DUPLICATE = "a duplicate"


def twins(headers: Mapping[Path, Header]) -> dict[Path, tuple[str, Path]]:
    """Why an image is not needed, and which one stands for it. A raw one without a twin stays."""
    uses = Counter(headers.values())

    def merit(file: Path) -> tuple[object, ...]:
        """The larger of two copies is neither cut short nor the more compressed."""
        return revision(file)[:1] if uses[headers[file]] > 1 else (), -len(str(file))

    found, first, processed = {}, dict[Header, Path](), dict[object, Path]()
    for file in sorted(headers, key=merit, reverse=True):
        header = headers[file]
        if header.instance and first.setdefault(header, file) != file:
            found[file] = DUPLICATE, first[header]
        elif header.is_dicom and not header.is_raw and (exposure := _exposure(header)):
            processed.setdefault(exposure, file)
    for file, header in headers.items():
        if header.is_raw and (twin := processed.get(_exposure(header))):
            found[file] = "the raw twin of a processed image", twin
    return found


def _exposure(header: Header) -> object:
    """None where nothing tells whose image it is."""
    tags = header.tags
    exam = (tags.patient, tags.date or tags.visit) if tags.patient else tags.visit
    return (exam, tags.side, tags.projection, tags.modifier) if exam else None


def namesakes(headers: Mapping[Path, Header]) -> dict[Path, Header]:
    """With a number after an id that two patients have. To state nothing is no difference."""
    by_id: dict[str, set[tuple[str, ...]]] = {}
    for header in headers.values():
        if header.is_dicom and header.tags.patient:
            by_id.setdefault(header.tags.patient.casefold(), set()).add(header.identity)
    numbers = {
        (patient, identity): number
        for patient, identities in by_id.items()
        if any(len(set(stated) - {""}) > 1 for stated in zip(*identities, strict=True))
        for number, identity in enumerate(sorted(identities), 1)
    }
    return {
        file: replace(
            header, tags=replace(header.tags, patient=f"{header.tags.patient} ({number})")
        )
        for file, header in headers.items()
        if (number := numbers.get((header.tags.patient.casefold(), header.identity)))
    }
