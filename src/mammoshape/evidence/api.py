"""Training, calibrating, evaluating and comparing readers, for Python, the commands and the widget.

A source is a manifest, a feature table, a study, a results folder or a review.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from mammoshape.checks import as_jobs, as_path, as_share, as_whole_number
from mammoshape.cohort.batches import Progress
from mammoshape.cohort.layout import MARKS_FILE, RESULTS_FILE, RUN_FILE, results_folder
from mammoshape.diagnosis import Model
from mammoshape.diagnosis.model import as_model, model_in
from mammoshape.errors import InputError
from mammoshape.evidence import diagnostic, outlines, report_tables
from mammoshape.evidence.document import REPORT, Evidence
from mammoshape.exam.view import Marks
from mammoshape.features.catalogue import Selection, has_texture, names_in
from mammoshape.io.files import OutputFolder
from mammoshape.io.tables import column_key
from mammoshape.learning import recalibration, default_features, evaluation, training
from mammoshape.learning.reader_comparison import ReaderComparison
from mammoshape.learning.cards import check_inputs
from mammoshape.learning.recipe import Recipe
from mammoshape.learning.matching import matched
from mammoshape.learning.parties import read_party
from mammoshape.learning.measuring import AnySource, Measuring, read_dataset
from mammoshape.learning.validation import SENSITIVITY
from mammoshape.stats.differences import RESAMPLES
from mammoshape.texture_settings import USUAL, TextureSettings, as_texture

type AnyPath = str | PathLike[str]
type AnyModel = Model | AnyPath

_MOST_RESAMPLES = 100_000


def train(
    source: AnyPath | Marks,
    out: AnyPath | None = None,
    *,
    features: Selection = default_features.AUTO,
    classifier: str | None = None,
    sensitivity: float | None = None,
    threshold: float | None = None,
    drop_redundant: float | None = None,
    drop_unstable: float | None = None,
    select: bool = False,
    tune: bool = False,
    site: str | None = None,
    by: str | Iterable[str] = (),
    segmenter: AnyPath = "auto",
    texture: TextureSettings | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Evidence:
    """Fit a classifier on labelled masses. Every choice is repeated within each validation fold.

    The threshold aims at a `sensitivity` of 0.9, unless either is given. The new model is the
    result's `.model`. With `out`, it is saved in that file, and the evidence in the folder
    `<name>-report` beside it.
    """
    if sensitivity is not None and threshold is not None:
        raise InputError("Give either a threshold or the sensitivity that one should aim at.")
    sensitivity = SENSITIVITY if sensitivity is None else sensitivity
    choices = sensitivity, threshold, drop_redundant, drop_unstable, select, tune, site
    recipe, masses = Recipe(classifier, *choices).checked(), _source(source)
    check_inputs(map(column_key, names_in(features)))
    file = _model_file(out, [masses])
    how = _measuring(segmenter, texture, jobs, progress)
    how = replace(how, nudge=recipe.drop_unstable is not None)
    if [column_key(name) for name in names_in(features)] == [default_features.AUTO]:
        data = read_dataset(masses, (), how, default_features.CANDIDATES)
        data, choice = default_features.with_default_features(data)
        data = data.with_note(choice)
    else:
        data = read_dataset(masses, features, how)
    if texture and not has_texture(data.columns):
        raise InputError("Texture settings need texture features, such as the set `texture`.")
    name = file.stem if file else "model"
    subgroups = _names([*_names(by), site] if site else by)
    for column in subgroups:  # which fails before the long work
        report_tables.subgroups_of(data, column, site)
    trained = training.train(data, recipe, name, "the user's own masses", progress)
    model = model_in(trained.to_bytes(), str(file.absolute()) if file else name)
    evidence = diagnostic.of_training(trained, model, subgroups)
    return _saved_with_its_model(evidence, file, masses, progress)


def calibrate(
    source: AnyPath | Marks | None = None,
    out: AnyPath | None = None,
    *,
    model: AnyModel = "default",
    sensitivity: float | None = None,
    prevalence: float | None = None,
    segmenter: AnyPath = "auto",
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Evidence:
    """Fit a model's probabilities and threshold to local masses, to a `prevalence`, or to both.

    With masses, the threshold aims at a `sensitivity` of 0.9 unless another is given. The new model
    is the result's `.model`, and `out` saves it as `train` does.
    """
    old, masses = as_model(model), None if source is None else _source(source)
    sensitivity = None if sensitivity is None else as_share(sensitivity, "The sensitivity")
    prevalence = None if prevalence is None else as_share(prevalence, "The prevalence")
    file = _model_file(out, [masses, Path(old.source)])
    name = file.stem if file else "calibrated"
    if masses is not None:
        how = _measuring(segmenter, old.texture, jobs, progress)
        data, sensitivity = read_dataset(masses, old.features, how), sensitivity or SENSITIVITY
        done = recalibration.calibrate(old, data, name, sensitivity, prevalence)
    elif prevalence is not None:
        done = recalibration.shift_to(old, name, sensitivity, prevalence)
    else:
        raise InputError("Calibrating needs labelled masses, a prevalence, or both.")
    new = model_in(done.content, str(file.absolute()) if file else name)
    evidence = diagnostic.of_calibration(done, old, new, sensitivity, prevalence)
    return _saved_with_its_model(evidence, file, masses, progress)


def evaluate(
    source: AnyPath | Marks,
    models: AnyModel | Iterable[AnyModel] | None = None,
    *,
    scores: str | Iterable[str] = (),
    by: str | Iterable[str] = (),
    out: AnyPath | None = None,
    threshold: float | None = None,
    features: Selection = (),
    resamples: int = RESAMPLES,
    segmenter: AnyPath = "auto",
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Evidence:
    """Compare models, and the source's own `scores` columns, with its labels and with each other.

    With neither, it evaluates `default`. A column may be `NAME:THRESHOLD`. `by` names columns for
    subgroups, and `features` adds to the table of features. `out` is a folder for the evidence.
    """
    masses, columns = _source(source), _names(scores)
    if models is None:
        models = () if columns else "default"
    is_one = isinstance(models, Model | str | PathLike) or not isinstance(models, Iterable)
    loaded = [as_model(each, threshold) for each in ([models] if is_one else models)]  # type: ignore
    if not (loaded or columns):
        raise InputError("There is nothing to evaluate. Give a model or a column of scores.")
    if threshold is not None and not loaded:
        raise InputError("That threshold is for models. Give a column's as NAME:THRESHOLD.")
    if not 100 <= (resamples := as_whole_number(resamples, "`resamples`")) <= _MOST_RESAMPLES:
        raise InputError(f"The number of resamples lies between 100 and {_MOST_RESAMPLES:,}.")
    named = dict(zip(_told_apart([Path(x.source) for x in loaded]), loaded, strict=True))
    _prepare(out, [masses])
    how = _measuring(segmenter, None, jobs, progress)
    result = evaluation.evaluate(masses, named, columns, how, names_in(features), _names(by))
    evidence = diagnostic.of_evaluation(replace(result, resamples=resamples), named, _names(by))
    return _saved(evidence, out, [masses])


def agree(
    first: AnyPath,
    second: AnyPath,
    out: AnyPath | None = None,
    *,
    features: Selection = "shape",
    segmenter: AnyPath = "auto",
    texture: TextureSettings | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Evidence:
    """Compare two readers' masses on the same images, or a reader's with a run's results."""
    paths = [as_path(first), as_path(second)]
    _prepare(out, paths)
    parties = [read_party(*each) for each in zip(paths, _told_apart(paths), strict=True)]
    matching = matched(
        parties[0], parties[1], features, _measuring(segmenter, texture, jobs, progress)
    )
    evidence = outlines.of_agreement(ReaderComparison(parties[0], parties[1], matching), texture or USUAL)
    return _saved(evidence, out, paths)


def report_folder(model_file: Path) -> Path:
    return model_file.with_name(f"{model_file.stem}-report")


def _source(source: AnyPath | Marks) -> AnySource:
    return source if isinstance(source, Marks) else as_path(source)


def _names(names: str | Iterable[str]) -> list[str]:
    is_one = isinstance(names, str) or not isinstance(names, Iterable)
    return list(dict.fromkeys(map(str, [names] if is_one else names)))


def _measuring(
    segmenter: AnyPath, texture: object, jobs: int | None, progress: Progress | None
) -> Measuring:
    return Measuring(str(segmenter), as_texture(texture), False, as_jobs(jobs), progress)


def _told_apart(paths: Sequence[Path]) -> list[str]:
    """A file's name; with its folder's where two have one name, and else with a number."""
    names = [path.absolute().name for path in paths]
    names = [
        f"{path.absolute().parent.name}/{name}" if names.count(name) > 1 and path.exists() else name
        for path, name in zip(paths, names, strict=True)
    ]
    return [f"{x} ({n})" if names.count(x) > 1 else x for n, x in enumerate(names, 1)]


def _files(sources: Iterable[object]) -> set[Path]:
    paths = [source for source in sources if isinstance(source, Path)]
    runs = filter(None, map(results_folder, paths))
    paths += [run / name for run in runs for name in (RESULTS_FILE, RUN_FILE, MARKS_FILE)]
    return {path.resolve() for path in paths}


def _prepare(folder: AnyPath | None, sources: Iterable[object]) -> None:
    """A place that cannot be written fails before any long work."""
    if folder is not None:
        OutputFolder(as_path(folder)).prepare([REPORT], _files(sources))


def _model_file(out: AnyPath | None, sources: Iterable[object]) -> Path | None:
    if out is None:
        return None
    if (file := as_path(out)).is_dir():
        raise InputError(f"{file} is a folder. Name the model's file, such as mine.onnx.")
    OutputFolder(file.parent).prepare([file.name], _files(sources))
    return file


def _saved(evidence: Evidence, folder: AnyPath | None, sources: Iterable[object]) -> Evidence:
    evidence.inputs |= _files(sources)
    if folder is not None:
        evidence.save(folder)
    return evidence


def _saved_with_its_model(
    evidence: Evidence, file: Path | None, source: object, progress: Progress | None
) -> Evidence:
    assert evidence.model is not None
    if progress:
        progress(1, 1)  # which raises if the user has cancelled
    if file:
        evidence.folders.append(folder := OutputFolder(file.parent))
        folder.write(file.name, evidence.model.content)
    return _saved(evidence, report_folder(file) if file else None, [source])
