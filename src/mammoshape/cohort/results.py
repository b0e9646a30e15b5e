"""The results table of a cohort, and the folder that holds it."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mammoshape.analysis import VERDICT, analyze, reported_features
from mammoshape.cohort.running import Failure, Progress, run_cases
from mammoshape.diagnosis import NOT_ASSESSABLE, load_model
from mammoshape.diagnosis.views import joint_probability
from mammoshape.errors import InputError, choose
from mammoshape.export.formats import FORMATS
from mammoshape.features.catalogue import BY_COLUMN, select
from mammoshape.io.files import OutputFolder, safe_name
from mammoshape.io.manifest import Case, input_files
from mammoshape.io.tables import Row, column_key, table_bytes
from mammoshape.mammogram import Mammogram
from mammoshape.mass import Box, Mass
from mammoshape.segmentation import SEGMENTERS

RESULTS_FILE = "results.csv"
NOT_EXPORTED = "Not exported as"
EXTRAS = ("p_lesion", "suggested_shape", "suggested_margin", "explanation", "pixel_size")


@dataclass(frozen=True)
class Settings:
    model: str = "default"
    segmenter: str = "auto"
    features: str | None = None
    exports: tuple[str, ...] = ()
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
        files = [file for case in cases for file in _file_names(case.id, settings).values()]
        out.prepare([RESULTS_FILE, "results.xlsx", *files], input_files(cases))
    elif settings.exports:
        raise InputError("Saving masks and exports needs an output folder.")

    rows: list[Row] = [{"id": case.id, **_passed_through(case)} for case in cases]
    work = functools.partial(_analyze_case, settings)
    for position, result in run_cases(cases, work, jobs, scheduler, progress):
        if isinstance(result, Failure):
            rows[position] |= {"prediction": NOT_ASSESSABLE, "error": result.reason}
        else:
            row, contents = result
            rows[position] |= row
            for file, content in contents.items() if out else ():
                out.write(file, content)  # type: ignore[union-attr]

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
        if "xlsx" in settings.exports:
            from mammoshape.io.spreadsheets import workbook_bytes

            out.write("results.xlsx", workbook_bytes(results.columns, rows))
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


def _file_names(case_id: str, settings: Settings) -> dict[str, str]:
    """By format, the file that each mass gets."""
    return {
        name: f"{'masks' if name == 'png' else name}/{safe_name(case_id)}{FORMATS[name].suffix}"
        for name in settings.exports
        if name not in ("csv", "xlsx")
    }


def _analyze_case(
    settings: Settings, image: Mammogram | None, where: Box | Mass, case: Case
) -> tuple[Row, dict[str, bytes]]:
    model = load_model(settings.model, settings.threshold)
    finding = analyze(
        image,
        where,
        model,
        segmenter=settings.segmenter,
        features=settings.features,
        spacing=case.spacing,
    )
    row, files = finding.row(), {}
    if settings.explain:
        row["explanation"] = " ".join(str(finding.explain()).splitlines())
    for name, file in _file_names(case.id, settings).items():
        try:
            files[file] = FORMATS[name].to_bytes({case.id: finding})
        except InputError as error:
            row["warning"] = f"{row['warning']} {NOT_EXPORTED} {name}: {error}".strip()
    return row, files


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
