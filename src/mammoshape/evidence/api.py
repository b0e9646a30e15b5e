"""Training, calibrating, evaluating and comparing readers, for Python, the commands and the widget.

A source is a manifest, a feature table, a study, a results folder or a review. Each function
imports the slow libraries that only it needs.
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
from mammoshape.evidence import diagnostic, report_tables
from mammoshape.evidence.document import REPORT, Evidence
from mammoshape.exam.view import MassesInMemory
from mammoshape.features.catalogue import Selection, has_texture, names_in
from mammoshape.io.files import OutputFolder
from mammoshape.io.tables import column_key
from mammoshape.learning import evaluation
from mammoshape.learning.measuring import AnySource, Measuring, read_dataset
from mammoshape.learning.validation import SENSITIVITY
from mammoshape.stats.differences import RESAMPLES
from mammoshape.texture_settings import USUAL, TextureSettings, as_texture

type AnyPath = str | PathLike[str]
type AnyModel = Model | AnyPath

_MOST_RESAMPLES = 100_000


def train(
    source: AnyPath | MassesInMemory,
    out: AnyPath | None = None,
    *,
    features: Selection = "auto",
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
    """Fit a classifier on labelled masses, and cross-validate it by patient.

    Whatever is chosen from the data, such as features and the threshold, is chosen again within
    each fold. See docs/own-models.md.

    Parameters
    ----------
    source : str or path
        Labelled masses: a manifest, a study, a results folder, a review, or a table with a `label`
        column and features. Masses in images are outlined and measured first.
    out : str or path, optional
        The model file to write. The report goes beside it, into the folder `<name>-report`.
        By default nothing is written.
    features : str or list of str, default "auto"
        Feature sets, features, or the source's own columns; `name*` takes all that start so.
        `auto` chooses those that suit the outlines.
    classifier : str, optional
        `knn`, `mlp`, `logistic`, `lda`, `svm` or `boosting`. By default `lda` if a feature comes
        from the network, and otherwise `mlp`.
    sensitivity : float, optional
        The share of cancers that the threshold should find. By default 0.9.
    threshold : float, optional
        A fixed threshold, in place of a `sensitivity`.
    drop_redundant : float, optional
        Drop each feature whose Spearman correlation with an earlier one is over this, such as 0.9.
    drop_unstable : float, optional
        Measure again on slightly moved outlines, and drop each feature whose ICC is under this,
        such as 0.75.
    select : bool, default False
        Let inner folds choose how many of the best features to keep.
    tune : bool, default False
        Let inner folds choose the classifier's main setting.
    site : str, optional
        A column. Validation then leaves out each of its values in turn, in place of five folds.
    by : str or list of str, default none
        Columns or features whose subgroups get figures of their own.
    segmenter : str or path, default "auto"
        The segmenter that outlines boxes and clicks, by its name or its ONNX file.
    texture : TextureSettings, optional
        How grey values are prepared for texture features. By default 32 bins, without resampling.
    jobs : int, optional
        The number of processes that measure masses. By default one for each core.
    progress : callable, optional
        It is called as `progress(done, total)` during the work.

    Returns
    -------
    Evidence
        The cross-validated figures, with the new model as `.model`.

    Raises
    ------
    InputError
        If a class has fewer than five patients, or a feature is missing, is the label or is an id.

    Examples
    --------
    >>> import mammoshape as ms
    >>> import pandas as pd
    >>> table = pd.DataFrame({"circularity": [n / 40 for n in range(40)]})
    >>> table["label"] = ["malignant"] * 20 + ["benign"] * 20
    >>> table.to_csv("features.csv", index=False)
    >>> model = ms.train("features.csv", features="circularity", classifier="lda").model
    >>> model.card.validation[0].auc > 0.95
    True
    >>> model.predict({"circularity": 0.1}) > model.card.threshold
    True
    """
    from mammoshape.evidence import new_models
    from mammoshape.learning import default_features, training
    from mammoshape.learning.cards import check_inputs
    from mammoshape.learning.recipe import Recipe

    if sensitivity is not None and threshold is not None:
        raise InputError("Give either a threshold or the sensitivity that one should aim at.")
    sensitivity = SENSITIVITY if sensitivity is None else sensitivity
    recipe = Recipe(
        classifier, sensitivity, threshold, drop_redundant, drop_unstable, select, tune, site
    ).checked()
    masses = _source(source)
    check_inputs(name for name in names_in(features) if not name.endswith("*"))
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
    for column in subgroups:  # so that a wrong one fails before the long work
        report_tables.subgroups_of(data, column, site)
    trained = training.train(data, recipe, name, "the user's own masses", progress)
    model = model_in(trained.to_bytes(), str(file.absolute()) if file else name)
    evidence = new_models.of_training(trained, model, subgroups)
    return _saved_with_its_model(evidence, file, masses, progress)


def calibrate(
    source: AnyPath | MassesInMemory | None = None,
    out: AnyPath | None = None,
    *,
    model: AnyModel = "default",
    sensitivity: float | None = None,
    prevalence: float | None = None,
    segmenter: AnyPath = "auto",
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Evidence:
    """Fit a model's probabilities and threshold to your own masses, to a prevalence, or to both.

    The order of the masses, and so the AUC, stays the same. See docs/own-models.md.

    Parameters
    ----------
    source : str or path, optional
        Labelled masses: a manifest, a study, a results folder, a review, or a table with a `label`
        column and features. Masses in images are outlined and measured first.
    out : str or path, optional
        The model file to write. The report goes beside it, into the folder `<name>-report`.
        By default nothing is written.
    model : Model, str or path, default "default"
        The model to start from, or its name or file.
    sensitivity : float, optional
        The share of cancers that the threshold should find. With masses, by default 0.9. Without
        them, the threshold by default keeps calling the same masses malignant.
    prevalence : float, optional
        The share of masses that are malignant where the model will be used. By default, that of
        the `source`.
    segmenter : str or path, default "auto"
        The segmenter that outlines boxes and clicks, by its name or its ONNX file.
    jobs : int, optional
        The number of processes that measure masses. By default one for each core.
    progress : callable, optional
        It is called as `progress(done, total)` during the work.

    Returns
    -------
    Evidence
        The new model as `.model` and, with masses, the cross-validated figures of both models.

    Raises
    ------
    InputError
        If there are neither masses nor a prevalence, or a class has fewer than three patients that
        the model did not learn from.

    Examples
    --------
    >>> import mammoshape as ms
    >>> rare = ms.calibrate(prevalence=0.05).model
    >>> rare.card.prevalence
    0.05
    >>> rare.card.threshold < ms.load_model().card.threshold
    True
    """
    from mammoshape.evidence import new_models
    from mammoshape.learning import recalibration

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
    evidence = new_models.of_calibration(done, old, new, sensitivity, prevalence)
    return _saved_with_its_model(evidence, file, masses, progress)


def evaluate(
    source: AnyPath | MassesInMemory,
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
    """Compare models and columns of scores with the labels, and with each other.

    All are scored on the same masses. Patients whom any of the models learnt from are left out.
    Each model's features are measured with its own texture settings. See docs/evidence.md.

    Parameters
    ----------
    source : str or path
        Labelled masses: a manifest, a study, a results folder, a review, or a table with a `label`
        column and features. Masses in images are outlined and measured first.
    models : Model, str, path, or a list of them, optional
        Models, or their names or files. By default `default`, or none if there are `scores`.
    scores : str or list of str, default none
        Columns of the source, such as a reader's BI-RADS category, in which higher is more
        suspicious. `NAME:THRESHOLD` says from which value a mass is called malignant.
    by : str or list of str, default none
        Columns or features whose subgroups get figures of their own.
    out : str or path, optional
        The folder for the report, its tables and its figures. By default nothing is written.
    threshold : float, optional
        The probability from which every model calls a mass malignant. By default each model's own.
    features : str or list of str, default none
        Sets or features for the report's table of features, beside those of the models.
    resamples : int, default 2000
        How often the patients are resampled for the paired differences, from 100 to 100,000.
    segmenter : str or path, default "auto"
        The segmenter that outlines boxes and clicks, by its name or its ONNX file.
    jobs : int, optional
        The number of processes that measure masses. By default one for each core.
    progress : callable, optional
        It is called as `progress(done, total)` during the work.

    Returns
    -------
    Evidence
        The figures of each model and column, and the differences between each two.

    Raises
    ------
    InputError
        If a column is missing or cannot be read, a class has no mass, or all patients were in a
        model's training data.

    Examples
    --------
    >>> import mammoshape as ms
    >>> import pandas as pd
    >>> table = pd.DataFrame({"birads": ["2", "3", "4a", "3", "4c", "5"]})
    >>> table["label"] = ["benign"] * 3 + ["malignant"] * 3
    >>> table.to_csv("reader.csv", index=False)
    >>> values = ms.evaluate("reader.csv", scores="birads").metrics.set_index("metric").value
    >>> print(f"AUC {values['auc']:.2f}, sensitivity {values['sensitivity']:.2f}")
    AUC 0.83, sensitivity 0.67
    """
    masses, columns = _source(source), _names(scores)
    if models is None:
        models = () if columns else "default"
    if isinstance(models, str) or not isinstance(models, Iterable):
        models = [models]
    loaded = [as_model(each, threshold) for each in models]
    if not (loaded or columns):
        raise InputError("There is nothing to evaluate. Give a model or a column of scores.")
    if threshold is not None and not loaded:
        raise InputError("That threshold is for models. Give a column's as NAME:THRESHOLD.")
    resamples = as_whole_number(resamples, "`resamples`")
    if not 100 <= resamples <= _MOST_RESAMPLES:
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
    """Compare two readers' masses on the same images, or a reader's with a run's results.

    Masses are paired by their overlap. No labels are needed. See docs/evidence.md.

    Parameters
    ----------
    first, second : str or path
        Each a manifest, a study, a review or a results folder. Differences are first minus second.
    out : str or path, optional
        The folder for the report, its tables and its figures. By default nothing is written.
    features : str or list of str, default "shape"
        The sets or features that get an ICC and Bland-Altman limits.
    segmenter : str or path, default "auto"
        The segmenter that outlines boxes and clicks, by its name or its ONNX file.
    texture : TextureSettings, optional
        How grey values are prepared for texture features. By default 32 bins, without resampling.
    jobs : int, optional
        The number of processes that measure masses. By default one for each core.
    progress : callable, optional
        It is called as `progress(done, total)` during the work.

    Returns
    -------
    Evidence
        Who found which masses, and how well their outlines, features and BI-RADS words agree.

    Raises
    ------
    InputError
        If the two have no image in common.

    Examples
    --------
    >>> import mammoshape as ms
    >>> import numpy as np
    >>> from pathlib import Path
    >>> from PIL import Image
    >>> for reader, width in (("a", 40), ("b", 60)):
    ...     mask = np.zeros((80, 80), bool)
    ...     mask[10:50, 10 : 10 + width] = True
    ...     Image.fromarray(mask).save(f"{reader}.png")
    ...     _ = Path(f"{reader}.csv").write_text(f"id,mask\\nfirst mass,{reader}.png")
    >>> print(ms.agree("a.csv", "b.csv").metrics.set_index("metric").value["dice"])
    0.8
    """
    from mammoshape.evidence.outlines import of_agreement
    from mammoshape.learning.matching import matched
    from mammoshape.learning.parties import read_party
    from mammoshape.learning.reader_comparison import ReaderComparison

    paths = [as_path(first), as_path(second)]
    _prepare(out, paths)
    ours, theirs = map(read_party, paths, _told_apart(paths), strict=True)
    matching = matched(ours, theirs, features, _measuring(segmenter, texture, jobs, progress))
    evidence = of_agreement(ReaderComparison(ours, theirs, matching), texture or USUAL)
    return _saved(evidence, out, paths)


def _source(source: AnyPath | MassesInMemory) -> AnySource:
    return source if isinstance(source, MassesInMemory) else as_path(source)


def _names(names: str | Iterable[str]) -> list[str]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        names = [names]
    return list(dict.fromkeys(map(str, names)))


def _measuring(
    segmenter: AnyPath, texture: object, jobs: int | None, progress: Progress | None
) -> Measuring:
    return Measuring(str(segmenter), as_texture(texture), False, as_jobs(jobs), progress)


def _told_apart(paths: Sequence[Path]) -> list[str]:
    """Each file's name. Where two have one name, their folders are added, or else numbers."""
    names = [path.absolute().name for path in paths]
    names = [
        f"{path.absolute().parent.name}/{name}" if names.count(name) > 1 and path.exists() else name
        for path, name in zip(paths, names, strict=True)
    ]
    return [f"{x} ({n})" if names.count(x) > 1 else x for n, x in enumerate(names, 1)]


def _files(sources: Iterable[object]) -> set[Path]:
    """The input files, which no output may replace."""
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
        folder = OutputFolder(file.parent)
        folder.write(file.name, evidence.model.content)
        evidence.folders.append(folder)
    report = file.with_name(f"{file.stem}-report") if file else None
    return _saved(evidence, report, [source])
