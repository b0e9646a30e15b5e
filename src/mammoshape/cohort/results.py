"""The results table of a cohort, and the folder that holds it."""

import functools
import hashlib
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias
from urllib.parse import quote

from PIL import Image

from mammoshape.analysis import Finding, analyze, reported_features
from mammoshape.cohort.running import Failure, Progress, run_cases
from mammoshape.diagnosis import NOT_ASSESSABLE, load_model
from mammoshape.diagnosis.views import joint_probability
from mammoshape.errors import InputError, choose
from mammoshape.features.catalogue import BY_COLUMN, select
from mammoshape.io.files import OutputFolder
from mammoshape.io.manifest import Case, input_files
from mammoshape.io.tables import column_key, table_bytes
from mammoshape.mammogram import Mammogram
from mammoshape.mass import Box, Mass
from mammoshape.segmentation import SEGMENTERS

RESULTS_FILE = "results.csv"
VERDICT = ("p_malignant", "prediction", "warning", "error")
EXTRAS = ("p_lesion", "suggested_shape", "suggested_margin", "explanation")
Row: TypeAlias = dict[str, float | str]


@dataclass(frozen=True)
class Settings:
    model: str = "default"
    segmenter: str = "auto"
    features: str | None = None
    save_masks: bool = False
    threshold: float | None = None
    explain: bool = False


@dataclass(frozen=True)
class Results:
    """One row for each case, in order."""

    columns: list[str]
    rows: list[Row]

    @property
    def failures(self) -> list[Row]:
        return [row for row in self.rows if row.get("error")]


def analyze_cases(
    cases: Sequence[Case],
    settings: Settings,
    out: OutputFolder | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Results:
    """Analyse every case and, given a folder, write the table and masks into it."""
    # Wrong settings and a folder that cannot be written fail now, not after the long part.
    choose("segmenter", settings.segmenter, SEGMENTERS)
    model = load_model(settings.model, settings.threshold)
    select(model.features)
    features = select(reported_features(model, settings.features))
    if out:
        masks = [mask_name(case.id) for case in cases] if settings.save_masks else []
        out.prepare([RESULTS_FILE, *masks], input_files(cases))
    elif settings.save_masks:
        raise InputError("Saving masks needs an output folder.")

    rows: list[Row] = [{"id": case.id, **_passed_through(case)} for case in cases]
    work = functools.partial(_analyze_case, settings)
    for position, result in run_cases(cases, work, jobs, scheduler, progress):
        if isinstance(result, Failure):
            rows[position] |= {"prediction": NOT_ASSESSABLE, "error": result.reason}
        else:
            row, mask = result
            rows[position] |= row
            if out and mask:
                out.write(mask_name(cases[position].id), mask)

    _join_views(cases, rows)
    present = {column for row in rows for column in row}
    measured = [
        column
        for f in features
        for column in [c for c in dict.fromkeys((f.name, f.name_in_pixels)) if c in present]
        or [f.name]
    ]
    results = Results(
        [
            "id",
            *measured,
            *VERDICT,
            *[c for c in EXTRAS if c in present],
            *_passed_through(cases[0]),
        ],
        rows,
    )
    if out:
        out.write(RESULTS_FILE, table_bytes(results.columns, rows))
    return results


def _join_views(cases: Sequence[Case], rows: list[Row]) -> None:
    """Give the rows of each lesion the joint probability of its assessable views."""
    lesions: dict[tuple[str, str], list[Row]] = {}
    for case, row in zip(cases, rows, strict=True):
        if case.lesion:
            lesions.setdefault((case.patient.casefold(), case.lesion.casefold()), []).append(row)
    for views in lesions.values():
        usable = [float(v["p_malignant"]) for v in views if v["prediction"] != NOT_ASSESSABLE]
        for view in views:
            view["p_lesion"] = joint_probability(usable) if usable else ""


def finding_row(finding: Finding) -> Row:
    verdict = finding.p_malignant, finding.prediction, " ".join(finding.warnings), ""
    return {**finding.features, **dict(zip(VERDICT, verdict, strict=True)), **finding.suggestions()}


def mask_name(case_id: str) -> str:
    """Where a mask goes. Characters that mean something in a path are percent-encoded."""
    name = "".join(quote(c, safe="") if c in '/\\:*?"<>|%' or c < " " else c for c in case_id)
    if len(name.encode()) > 200:
        name = f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    return f"masks/{name}.png"


def _analyze_case(
    settings: Settings, image: Mammogram | None, where: Box | Mass, case: Case
) -> tuple[Row, bytes | None]:
    finding = analyze(
        image,
        where,
        load_model(settings.model, settings.threshold),
        segmenter=settings.segmenter,
        features=settings.features,
        spacing=case.spacing,
    )
    row = finding_row(finding)
    if settings.explain:
        row["explanation"] = " ".join(str(finding.explain()).splitlines())
    return row, _png(finding.mass) if settings.save_masks else None


def _png(mass: Mass) -> bytes:
    file = io.BytesIO()
    Image.fromarray(mass.to_mask().view("uint8") * 255).save(file, "PNG", compress_level=3)
    return file.getvalue()


def _passed_through(case: Case) -> Mapping[str, str]:
    """The manifest's cells. A column that is named like a result gets a prefix."""
    return {
        f"manifest_{name}" if _is_result(name) else name: cell
        for name, cell in case.cells.items()
        if name != "id"
    }


@functools.cache
def _is_result(name: str) -> bool:
    return column_key(name) in (*BY_COLUMN, *VERDICT, *EXTRAS)
