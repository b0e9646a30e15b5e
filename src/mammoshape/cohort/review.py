"""A reader's decisions on a cohort, kept as a manifest that `analyze` and `train` read."""

from dataclasses import replace
from pathlib import Path

from mammoshape.export.outlines import masses_png
from mammoshape.io.files import relative_path, safe_name, write_atomically
from mammoshape.io.manifest import Case, read_manifest
from mammoshape.io.tables import columns_of, table_bytes
from mammoshape.mass import Mass

REJECTED = "rejected"
_DECISIONS = ("review", "relabelled")
MANIFEST, REJECTS = "manifest.csv", "rejected.csv"


class Review:
    """Rejected cases go to a table of their own, so that nothing analyses or learns from them."""

    def __init__(self, cases: list[Case], folder: Path) -> None:
        """Earlier decisions in the folder are taken up again."""
        self.folder = folder
        files = [folder / name for name in (REJECTS, MANIFEST) if (folder / name).exists()]
        saved = (case for file in files for case in read_manifest(file, allow_empty=True))
        # A row without a decision gives way to the cohort's, which may have changed since.
        earlier = {case.id: case for case in saved if any(map(case.cells.get, _DECISIONS))}
        self.cases = [earlier.pop(case.id, case) for case in cases]
        self._others = list(earlier.values())  # no longer in the cohort, but still someone's work

    def status(self, index: int) -> str:
        return self.cases[index].cells.get("review", "")

    def decide(self, index: int, *, mass: Mass | None = None, **cells: str) -> None:
        """Change a case's `review` or `label`, and give it the outline of `mass`, in memory."""
        case = self.cases[index]
        cells |= {"relabelled": "yes"} if "label" in cells else {}
        case = replace(case, label=cells.get("label", case.label), cells=case.cells | cells)
        if mass:
            mask = self.folder / "masks" / f"{safe_name(case.id)}.png"
            case = replace(
                case,
                mask=mask,
                outline=None,
                cells=case.cells | {"outline": ""} if case.outline else case.cells,
            )
        self.cases[index] = case

    def save(self, cases: list[Case], masks: dict[Path, Mass]) -> None:
        """Write a snapshot of `self.cases`, after the masks that it refers to."""
        for path, mass in masks.items():
            write_atomically(path, masses_png([mass]))
        rows = [
            {"id": case.id, **case.cells}
            | {
                name: relative_path(path, self.folder)
                for name in ("image", "mask")
                if (path := getattr(case, name))
            }
            for case in (*cases, *self._others)
        ]
        columns = columns_of(rows)
        for name, rejected in ((REJECTS, True), (MANIFEST, False)):
            part = [row for row in rows if (row.get("review") == REJECTED) == rejected]
            write_atomically(self.folder / name, table_bytes(columns, part))
