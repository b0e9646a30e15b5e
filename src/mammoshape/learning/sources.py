"""Labelled masses from anywhere: measured on their images, or taken from a table of features."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mammoshape import fingerprints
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
from mammoshape.features.catalogue import BY_COLUMN, SETS, Selection, names_in, with_whole_network
from mammoshape.io.columns import has_columns
from mammoshape.io.tables import Table, column_key, read_table
from mammoshape.learning.dataset import Dataset, Example
from mammoshape.learning.tables import table_dataset
from mammoshape.mass import CORNERS
from mammoshape.origins import Automatic, Traced
from mammoshape.pipeline import Pipeline

_ONLY_IN_RESULTS = {"p_malignant", "pixel_size"}


def read_dataset(
    path: Path,
    features: Selection,
    segmenter: str = "auto",
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Dataset:
    """Read whatever `analyze` takes, or a feature table, such as a results.csv with labels."""
    if not path.is_dir() and path.suffix.lower() != SUFFIX:
        table = read_table(
            path, lambda keys: has_columns(keys, "label"), "It needs a `label` column."
        )
        if _holds_features(set(map(column_key, table.header)), _columns(features)):
            return _from_table(path, table, _columns(features), jobs, progress)
    source = read_source(path)
    try:
        data = measure_marks(marks_in(source.views), features, segmenter, jobs, progress)
    except InputError as error:
        raise InputError(" ".join([str(error), *source.notes])) from None
    return replace(data, notes=(*data.notes, *source.notes))


def _holds_features(keys: set[str], columns: tuple[str, ...]) -> bool:
    """A manifest's masses are measured, unless it is there for values that it holds."""
    if keys & _ONLY_IN_RESULTS or not manifest.is_header(keys):
        return True
    in_our_words = "mask" in keys or {"image", *CORNERS} <= keys
    return keys.issuperset(columns) and not (in_our_words and BY_COLUMN.keys() >= set(columns))


def _from_table(
    path: Path, table: Table, columns: tuple[str, ...], jobs: int | None, progress: Progress | None
) -> Dataset:
    listed_in, origin = path, None
    if folder := results_folder(path):
        record = read_record(folder)
        listed_in = record.manifest_file(folder) or path
        origin = Automatic(record.settings["segmenter"], 1)
    try:
        data = table_dataset(table, columns, listed_in.absolute().parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return (
        data if "fingerprints" in table.header else _with_images_known(data, origin, jobs, progress)
    )


def measure_marks(
    marks: Sequence[Marked],
    features: Selection,
    segmenter: str = "auto",
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Dataset:
    pipeline = Pipeline.load(None, segmenter, with_whole_network(features))
    labelled = [(view, mark) for view, mark in marks if mark.best_label]
    notes = [f"Left out {mark.id}: it has no label." for _, mark in marks if not mark.best_label]
    examples: dict[int, Example] = {}
    work = functools.partial(example_of, pipeline)
    for position, outcome in run_marks(labelled, work, jobs, progress=progress):
        if isinstance(outcome, Failure):
            notes.append(f"Left out {labelled[position][1].id}: {outcome.reason}")
        else:
            examples[position] = outcome
    if not examples:
        raise InputError(" ".join(["There is no labelled mass that can be measured.", *notes[-1:]]))
    in_order = tuple(examples[position] for position in sorted(examples))
    return Dataset(in_order, _columns(features), tuple(notes))


def example_of(pipeline: Pipeline, view: View, mark: Mark) -> Example:
    """It holds neither pixels nor outline, so that a large cohort fits in memory."""
    finding = finding_of(view, mark, pipeline)
    if len(finding.features.reasons) == len(finding.features):
        raise InputError(" ".join(finding.warnings))
    mark = replace(mark, prompt=finding.box, mass=None, stored=None)
    return Example(replace(view, pixels=None, marks=()), mark, finding.features)


def _with_images_known(
    data: Dataset, origin: Automatic | None, jobs: int | None, progress: Progress | None
) -> Dataset:
    """For a table without fingerprints, read the images that it names. `origin` is its boxes'."""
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


def _columns(features: Selection) -> tuple[str, ...]:
    """Sets are spelt out. Other names stay, since a table may have columns of its own."""
    columns = []
    for name in map(column_key, names_in(features)):
        known = SETS.get(name) or ([BY_COLUMN[name]] if name in BY_COLUMN else [])
        columns += [feature.name for feature in known] or [name]
    return tuple(dict.fromkeys(columns))
