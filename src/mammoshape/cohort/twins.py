"""From headers alone: files that are copies of one image, and patients who share an id."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from mammoshape.io.file_kinds import Header
from mammoshape.io.files import revision

DUPLICATE = "a duplicate"


def twins(headers: Mapping[Path, Header]) -> dict[Path, tuple[str, Path]]:
    """For each duplicate or raw copy: why it is skipped, and the image that is used instead."""
    uses = Counter(headers.values())

    def merit(file: Path) -> tuple[object, ...]:
        """The larger of two copies is neither cut short nor the more compressed."""
        size = revision(file)[:1] if uses[headers[file]] > 1 else ()
        return size, -len(str(file))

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
    """Equal for the raw and the processed copy of an image. None if its exam is unknown."""
    tags = header.tags
    exam = (tags.patient, tags.date or tags.visit) if tags.patient else tags.visit
    return (exam, tags.side, tags.projection, tags.modifier) if exam else None


def namesakes(headers: Mapping[Path, Header]) -> dict[Path, Header]:
    """New headers, with a number after the id, where different patients have the same id.

    Patients differ if their issuer, birth date or name does. One that is missing counts as equal.
    """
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
    numbered = {}
    for file, header in headers.items():
        if number := numbers.get((header.tags.patient.casefold(), header.identity)):
            tags = replace(header.tags, patient=f"{header.tags.patient} ({number})")
            numbered[file] = replace(header, tags=tags)
    return numbered
