"""The files of a results folder and of a review, and how such folders are known."""

from pathlib import Path
from typing import NamedTuple

RESULTS_FILE, RUN_FILE, MARKS_FILE = "results.csv", "run.json", "marks.jsonl"
IMAGES_FILE, SKIPPED_FILE, WORKBOOK = "images.csv", "skipped.csv", "results.xlsx"
NAMES_FILE, REPORT_FILE, PAGES = "file-names.csv", "report.html", "report-exams"
UNFINISHED = "unfinished-mammoshape-run"
MANIFEST, REJECTS, REVIEW_FILE = "manifest.csv", "rejected.csv", "review.json"
READERS = "readers"


class Skipped(NamedTuple):
    """A row of `skipped.csv`. `same_as` is the image that is analysed in its place."""

    file: Path
    reason: str
    same_as: Path | None = None


def results_folder(path: Path) -> Path | None:
    """The folder of a run, if the path names it or its table."""
    folder = path.parent if path.name in (RESULTS_FILE, RUN_FILE) else path
    return folder if (folder / RUN_FILE).is_file() else None


def readers_in(folder: Path) -> list[Path]:
    """The named readers' own reviews."""
    return sorted(file.parent for file in folder.glob(f"{READERS}/*/{REVIEW_FILE}"))


def is_review(folder: Path) -> bool:
    return (folder / REVIEW_FILE).is_file() or (folder / REJECTS).is_file()
