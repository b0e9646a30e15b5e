"""Labelled masses from a manifest, which are measured, or from a table of features."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path

from mammoshape.analysis import locate
from mammoshape.cohort.running import Failure, Progress, run_cases
from mammoshape.errors import InputError, choose
from mammoshape.features import measure
from mammoshape.features.catalogue import BY_COLUMN, SETS, Selection, names_in, with_whole_network
from mammoshape.io import manifest
from mammoshape.io.manifest import Case
from mammoshape.io.tables import Table, column_key, is_missing, parse_number, read_table
from mammoshape.learning import fingerprints
from mammoshape.learning.dataset import Dataset, Example
from mammoshape.mammogram import Mammogram, Spacing
from mammoshape.mass import Box, Mass
from mammoshape.segmentation import SEGMENTERS


def read_dataset(
    path: Path,
    features: Selection,
    segmenter: str = "auto",
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Dataset:
    """Read a manifest or a feature table, such as a results.csv with labels."""
    table = read_table(path, lambda keys: "label" in keys, "It needs a `label` column.")
    keys = set(map(column_key, table.header))
    if manifest.is_header(keys) and "p_malignant" not in keys:
        return measure_cases(manifest.read_manifest(path), features, segmenter, jobs, progress)
    try:
        return _from_table(table, _columns(features))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def measure_cases(
    cases: Sequence[Case],
    features: Selection,
    segmenter: str = "auto",
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Dataset:
    choose("segmenter", segmenter, SEGMENTERS)
    measured, columns = with_whole_network(features), _columns(features)
    labelled = [case for case in cases if case.label]
    notes = [f"Left out {case.id}: it has no label." for case in cases if not case.label]
    examples: dict[int, Example] = {}
    work = functools.partial(_measure_case, measured, segmenter)
    for position, result in run_cases(labelled, work, jobs, progress=progress):
        if isinstance(result, Failure):
            notes.append(f"Left out {labelled[position].id}: {result.reason}")
        else:
            examples[position] = result
    if not examples:
        raise InputError(f"There is no labelled mass that can be measured. {notes[-1]}")
    automatic = any(not labelled[position].mask for position in examples)
    return Dataset(
        tuple(examples[position] for position in sorted(examples)),
        columns,
        segmenter.strip().lower() if automatic else None,
        tuple(notes),
    )


def example_of(
    image: Mammogram | None, mass: Mass, features: Selection, spacing: Spacing | None, case: Case
) -> Example:
    row = measure(image, mass, features, spacing=spacing)
    if len(row.reasons) == len(row):
        raise InputError(" ".join(row.notes()))
    file, prints = str(case.image or case.mask or ""), fingerprints.of_pixels(image, mass)
    malignant = case.label == "malignant"
    return Example(case.id, malignant, row, case.patient, case.lesion, file, frozenset(prints))


def _measure_case(
    features: Selection, segmenter: str, image: Mammogram | None, where: Box | Mass, case: Case
) -> Example:
    return example_of(image, locate(image, where, segmenter), features, case.spacing, case)


def _columns(features: Selection) -> tuple[str, ...]:
    """Sets are spelt out. Other names stay, since a table may have columns of its own."""
    columns = []
    for name in map(column_key, names_in(features)):
        known = SETS.get(name) or ([BY_COLUMN[name]] if name in BY_COLUMN else [])
        columns += [feature.name for feature in known] or [name]
    return tuple(dict.fromkeys(columns))


def _from_table(table: Table, columns: tuple[str, ...]) -> Dataset:
    keys = [column_key(name) for name in table.header]
    in_pixels = {
        name for name in columns if name in BY_COLUMN and BY_COLUMN[name].name_in_pixels in keys
    }
    if missing := [name for name in columns if name not in keys and name not in in_pixels]:
        shown = ", ".join(missing[:5]) + ", ..." * (len(missing) > 5)
        raise InputError(f"it is no manifest, and lacks {len(missing)} feature columns: {shown}.")
    numeric = [key for key in keys if key in columns or key.startswith("learned_")]
    examples, notes, marks = [], [], set()
    for line, cells in table.rows.items():
        text = {key: cell for key, cell in zip(keys, cells, strict=True) if not is_missing(cell)}
        row = dict.fromkeys(numeric, math.nan)
        for key in text.keys() & row.keys():
            marks.update(set(text[key]) & set(".,"))
            try:
                row[key] = parse_number(text[key])
            except InputError as error:
                raise InputError(f"line {line}, column {key}: {error}.") from None
        if len(marks) > 1:
            raise InputError(f"line {line}: numbers have both '.' and ','. Use one decimal mark.")
        if "label" not in text or all(map(math.isnan, row.values())):
            notes.append(f"Left out line {line}: it has no label, or no values.")
            continue
        malignant = manifest.parse_label(text["label"], line) == "malignant"
        patient, lesion, file = (text.get(key, "") for key in ("patient", "lesion", "image"))
        examples.append(
            Example(text.get("id", f"line {line}"), malignant, row, patient, lesion, file)
        )
    if not examples:
        raise InputError("no row has both a label and values.")
    return Dataset(tuple(examples), columns, None, tuple(notes))
