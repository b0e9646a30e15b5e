"""Labelled masses from anywhere: measured on their images, or taken from a table of features."""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mammoshape import fingerprints, texture_settings
from mammoshape.cohort.batches import Failure, Progress, run_marks
from mammoshape.cohort.layout import results_folder
from mammoshape.cohort.run_record import read_record
from mammoshape.cohort.sources import read_source
from mammoshape.errors import InputError
from mammoshape.exam import manifest
from mammoshape.exam.assessing import finding_of
from mammoshape.exam.mark import Mark
from mammoshape.exam.study import SUFFIX
from mammoshape.exam.view import Marked, View, marks_in
from mammoshape.features import FeatureRow, measure
from mammoshape.features.catalogue import (
    BY_COLUMN,
    SETS,
    Selection,
    has_texture,
    names_in,
    with_whole_network,
)
from mammoshape.io.columns import NAMES, has_columns
from mammoshape.io.tables import Table, column_key, parse_number, read_table
from mammoshape.learning.dataset import SIZE, Dataset, Example
from mammoshape.learning.feature_tables import NO_LABEL, NOT_MEASURED, lacking, table_dataset
from mammoshape.learning.stability import nudged
from mammoshape.mass import CORNERS
from mammoshape.origins import Automatic, Traced
from mammoshape.pipeline import Pipeline
from mammoshape.texture_settings import TextureSettings

type AnySource = Path | Sequence[Marked]

_ONLY_IN_RESULTS = {"p_malignant", "pixel_size"}
# Columns that `name*` never takes in, such as the label and the patient.
_NO_FEATURES = {*CORNERS, *NAMES, *" ".join(NAMES.values()).split()}


@dataclass(frozen=True)
class Measuring:
    """How the masses of a source are measured. With `nudge`, also on slightly other outlines."""

    segmenter: str = "auto"
    texture: TextureSettings | None = None
    nudge: bool = False
    jobs: int | None = None
    progress: Progress | None = None


def read_dataset(
    source: AnySource, features: Selection, how: Measuring, optional: Sequence[str] = ()
) -> Dataset:
    """Read whatever `analyze` takes, or a feature table, such as a results.csv with labels.

    A table need not have the `optional` columns.
    """
    if not isinstance(source, Path):
        return measure_marks(source, (*names_in(features), *optional), how)
    if not source.is_dir() and source.suffix.lower() != SUFFIX:
        table = read_table(
            source, lambda keys: has_columns(keys, "label"), "It needs a `label` column."
        )
        keys = list(map(column_key, table.header))
        columns = _columns(features, keys)
        needs_images = how.nudge or lacking(table, columns) or not _has_texture(table, how.texture)
        is_a_table = _holds_features(set(keys), columns or tuple(optional))
        if is_a_table and not (needs_images and results_folder(source)):
            present = [name for name in optional if name not in lacking(table, [name])]
            return _from_table(source, table, tuple(dict.fromkeys((*columns, *present))), how)
    cohort = read_source(source)
    try:
        data = measure_marks(marks_in(cohort.views), (*names_in(features), *optional), how)
    except InputError as error:
        raise InputError(" ".join([str(error), *cohort.notes])) from None
    return replace(data, notes=(*data.notes, *cohort.notes))


def _has_texture(table: Table, wanted: TextureSettings | None) -> bool:
    """Whether its texture columns have these settings. A table that names none has the usual."""
    if wanted is None:
        return True
    said = {row.get(texture_settings.COLUMN) for row in table.records()} - {"", None}
    return (said or {str(texture_settings.USUAL)}) == {str(wanted)}


def _holds_features(keys: set[str], columns: tuple[str, ...]) -> bool:
    """Whether to take a table's values as they are, rather than measure its masses."""
    if keys & _ONLY_IN_RESULTS or not manifest.is_header(keys):
        return True
    # A plain manifest is measured, even if it has columns that are named like our features.
    is_plain_manifest = "mask" in keys or {"image", *CORNERS} <= keys
    if is_plain_manifest and BY_COLUMN.keys() >= set(columns):
        return False
    return keys.issuperset(columns)


def _from_table(path: Path, table: Table, columns: tuple[str, ...], how: Measuring) -> Dataset:
    if how.nudge:
        raise InputError(f"{path} has no outlines, which finding unstable features needs.")
    if has_texture(columns) and not _has_texture(table, how.texture):
        raise InputError(f"The texture columns of {path} are not with {how.texture}.")
    listed_in, origin = path, None
    if folder := results_folder(path):
        record = read_record(folder)
        listed_in = record.manifest_file(folder) or path
        origin = Automatic(record.settings["segmenter"], 1)
    try:
        data = table_dataset(table, columns, listed_in.absolute().parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if "fingerprints" in table.header or not columns:
        return data
    return _with_images_known(data, origin, how.jobs, how.progress)


def measure_marks(marks: Sequence[Marked], features: Selection, how: Measuring) -> Dataset:
    """Measure the labelled marks. `features` may also name their own columns, such as age."""
    keys = list(dict.fromkeys(column_key(name) for _, mark in marks for name in mark.cells))
    columns = _columns(features, keys)
    own = [name for name in columns if name not in BY_COLUMN and name in keys]
    ours = with_whole_network([name for name in columns if name not in own])
    pipeline = Pipeline.load(None, how.segmenter, ours, texture=how.texture)
    labelled = [(view, mark) for view, mark in marks if mark.best_label]
    notes = [f"Left out {mark.id}: it has no label." for _, mark in marks if not mark.best_label]
    work = functools.partial(_example_of, pipeline, how.nudge)
    outcomes: Iterable[tuple[int, Example | Failure]] = (
        run_marks(labelled, work, how.jobs, progress=how.progress)
        if ours
        else enumerate(Example(view, mark, FeatureRow()) for view, mark in labelled)
    )
    examples: dict[int, Example] = {}
    for position, outcome in outcomes:
        if isinstance(outcome, Failure):
            notes.append(f"Left out {labelled[position][1].id}: {outcome.reason}")
        else:
            examples[position] = _with_own_columns(outcome, own)
    if not examples:
        raise InputError(" ".join(["There is no labelled mass that can be measured.", *notes[-1:]]))
    counts = {NO_LABEL: len(marks) - len(labelled), NOT_MEASURED: len(labelled) - len(examples)}
    in_order = tuple(examples[position] for position in sorted(examples))
    return Dataset(in_order, columns, tuple(notes), tuple(x for x in counts.items() if x[1]))


def _example_of(pipeline: Pipeline, nudge: bool, view: View, mark: Mark) -> Example:
    finding, again = finding_of(view, mark, pipeline), None
    if len(finding.features.reasons) == len(finding.features):
        raise InputError(" ".join(finding.warnings))
    if finding.spacing and SIZE not in finding.features:  # for the table of the cohort
        finding.features[SIZE] = measure(None, finding.mass, SIZE, spacing=finding.spacing)[SIZE]
    if nudge:
        again = finding_of(view, replace(mark, mass=nudged(finding.mass)), pipeline).features
    return replace(Example.of_finding(view, mark, finding), nudged=again)


def _with_own_columns(example: Example, columns: Sequence[str]) -> Example:
    for name in columns:
        try:
            value = parse_number(text) if (text := example.cell(name)) else math.nan
        except InputError as error:
            raise InputError(f"{example.mark.id}, column {name}: {error}.") from None
        example.row[name] = value
        if example.nudged is not None:
            example.nudged[name] = value
    return example


def _with_images_known(
    data: Dataset, origin: Automatic | None, jobs: int | None, progress: Progress | None
) -> Dataset:
    """Give a table without fingerprints those of the images that it names.

    A row that states no origin was traced if it has a mask, and otherwise gets this `origin`.
    """
    named = [e for e in data.examples if e.view.file and e.view.file.is_file()]
    marks = [(e.view, replace(e.mark, problem="")) for e in named]
    for position, prints in run_marks(marks, _image_fingerprints, jobs, progress=progress):
        if not isinstance(prints, Failure):
            named[position].row.fingerprints = prints
    for example in data.examples:
        example.row.origin = example.row.origin or (Traced() if example.mark.mask else origin)
    return data


def _image_fingerprints(view: View, mark: Mark) -> set[str]:
    image = view.image(mark.frame)
    assert image is not None
    return fingerprints.of_image(image.pixels) | fingerprints.at_a_glance(image.pixels)


def _columns(features: Selection, keys: Sequence[str]) -> tuple[str, ...]:
    """Replace a set's name by its columns, and `name*` by the table's `keys` that start so."""
    columns = []
    for typed in names_in(features):
        name = column_key(typed)
        known = SETS.get(name) or ([BY_COLUMN[name]] if name in BY_COLUMN else [])
        if typed.strip().endswith("*"):
            start = column_key(typed.replace("*", "x"))[:-1]  # which keeps the _ of `own_*`
            alike = [key for key in keys if key.startswith(start) and key not in _NO_FEATURES]
            columns += alike or [typed]
        else:
            columns += [feature.name for feature in known] or [name]
    return tuple(dict.fromkeys(columns))
