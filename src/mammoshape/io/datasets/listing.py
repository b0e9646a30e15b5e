"""What an importer finds."""

from dataclasses import dataclass, field
from pathlib import Path

IMAGE_SUFFIXES = (".dcm", ".dicom", ".pgm", ".png", ".tif", ".tiff", ".jpg", ".jpeg")


@dataclass
class Listing:
    """Manifest rows, and a sentence for each mass that could not be matched."""

    rows: list[dict[str, object]] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    inputs: list[Path] = field(default_factory=list)


def images_among(files: list[Path]) -> list[Path]:
    """Originals come last, so that in a dict by name a DICOM or PGM file replaces its PNG copy."""
    images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    return sorted(images, key=lambda path: -IMAGE_SUFFIXES.index(path.suffix.lower()))
