"""Analysing a cohort, and its table of results."""

import functools
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from mammoshape.analysis import VERDICT
from mammoshape.cohort.journal import Journal, open_journal
from mammoshape.cohort.running import Failure, Progress, run_cases
from mammoshape.cohort.runs import RESULTS_FILE, RUN_FILE, UNFINISHED, publish, run_record
from mammoshape.cohort.settings import NOT_EXPORTED, Settings
from mammoshape.diagnosis import NOT_ASSESSABLE
from mammoshape.diagnosis.views import joint_probability
from mammoshape.errors import InputError
from mammoshape.features.catalogue import BY_COLUMN
from mammoshape.io.files import OutputFolder, write_atomically
from mammoshape.io.manifest import Case, input_files
from mammoshape.io.tables import Row, column_key, write_table

EXTRAS = ("p_lesion", "suggested_shape", "suggested_margin", "explanation", "pixel_size")
_WORKBOOK = "results.xlsx"


class Results:
    """One row for each case, in order, read from the journal as they are needed."""

    def __init__(
        self, cases: Sequence[Case], settings: Settings, journal: Journal, resumed: int
    ) -> None:
        self._cases, self._journal, self.resumed = cases, journal, resumed
        self.failures: list[str] = []
        self.unexported: list[str] = []
        present, views = set[str](), dict[tuple[str, str], list[float]]()
        for case in cases:
            row = journal.row(case)
            present.update(row)
            if row.get("error"):
                self.failures.append(f"{case.id}: {row['error']}")
            elif NOT_EXPORTED in str(row["warning"]):
                self.unexported.append(f"{case.id}: {row['warning']}")
            if case.lesion and row.get("prediction", NOT_ASSESSABLE) != NOT_ASSESSABLE:
                views.setdefault(_lesion(case), []).append(float(row["p_malignant"]))
                present.add("p_lesion")
        self._joint = {lesion: joint_probability(p) for lesion, p in views.items()}
        measured = [
            column
            for f in settings.reported()
            for column in [c for c in dict.fromkeys((f.name, f.name_in_pixels)) if c in present]
            or [f.name]
        ]
        extras = [column for column in EXTRAS if column in present]
        self.columns = ["id", *measured, *VERDICT, *extras, *_passed_through(cases[0])]

    def __iter__(self) -> Iterator[Row]:
        for case in self._cases:
            row = {"id": case.id, **self._journal.row(case), **_passed_through(case)}
            yield (
                row | {"p_lesion": self._joint[key]}
                if (key := _lesion(case)) in self._joint
                else row
            )


@contextmanager
def analyzed(
    cases: Sequence[Case],
    settings: Settings,
    out: OutputFolder | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Iterator[Results]:
    """Analyse every case. Given a folder, resume there, and fill it once all is done."""
    record = settings.record()
    if out:
        files = (file for case in cases for file in settings.files_of(case).values())
        out.prepare([RESULTS_FILE, _WORKBOOK, RUN_FILE, *files], input_files(cases))
    elif settings.exports:
        raise InputError("Saving masks and exports needs an output folder.")

    with tempfile.TemporaryDirectory() if out is None else nullcontext(out.root) as root:
        staging = Path(root) / UNFINISHED
        with open_journal(staging, record) as journal:
            keys = {case: journal.key(case) for case in cases}
            todo = [
                case for case in cases if not _is_done(journal.files(case, keys[case]), staging)
            ]
            journal.forget(todo)
            for position, result in run_cases(todo, settings.apply, jobs, scheduler, progress):
                case = todo[position]
                if isinstance(result, Failure):  # with no key, so that resuming tries it again
                    journal.add(
                        case, b"", {"prediction": NOT_ASSESSABLE, "error": result.reason}, []
                    )
                    continue
                row, contents = result
                for name, content in contents.items():
                    write_atomically(staging / name, content)
                journal.add(case, keys[case], row, list(contents))

            results = Results(cases, settings, journal, len(cases) - len(todo))
            if out:
                names = [name for case in cases for name in journal.files(case) or ()]
                names += _write_tables(results, staging, "xlsx" in settings.exports)
                write_atomically(staging / RUN_FILE, run_record(record, cases[0].source, names))
                publish(staging, [*names, RUN_FILE], out, input_files(cases))
            yield results
        shutil.rmtree(staging)


def _is_done(files: list[str] | None, staging: Path) -> bool:
    return files is not None and all((staging / name).exists() for name in files)


def _write_tables(results: Results, folder: Path, workbook: bool) -> list[str]:
    with (folder / RESULTS_FILE).open("w", encoding="utf-8", newline="") as file:
        write_table(file, results.columns, results)
    if workbook:
        from mammoshape.io.spreadsheets import workbook_bytes

        write_atomically(folder / _WORKBOOK, workbook_bytes(results.columns, results))
    return [_WORKBOOK] * workbook + [RESULTS_FILE]


def _lesion(case: Case) -> tuple[str, str]:
    return case.patient.casefold(), case.lesion.casefold()


def _passed_through(case: Case) -> Mapping[str, str]:
    """The manifest's cells. A column that is named like a result gets a prefix."""
    cells = case.cells.items()
    return {
        f"manifest_{name}" if _is_result(name) else name: cell
        for name, cell in cells
        if name != "id"
    }


@functools.cache
def _is_result(name: str) -> bool:
    return column_key(name) in (*BY_COLUMN, *VERDICT, *EXTRAS)
