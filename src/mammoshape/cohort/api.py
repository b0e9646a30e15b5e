"""Cohorts in Python."""

import math
from os import PathLike
from typing import TYPE_CHECKING, Self

from mammoshape.checks import as_jobs, as_path
from mammoshape.cohort.analysis import analyzed
from mammoshape.cohort.finished import DESCRIBED_IN_NUMBERS, NUMERIC
from mammoshape.cohort.searching import SearchSettings
from mammoshape.cohort.settings import Settings
from mammoshape.cohort.sources import source_to_search
from mammoshape.features.catalogue import Selection
from mammoshape.io.files import OutputFolder
from mammoshape.io.tables import Row
from mammoshape.texture_settings import TextureSettings

if TYPE_CHECKING:
    import pandas as pd


class _Rows(list[Row]):
    def __deepcopy__(self, memo: object) -> Self:
        """pandas would copy these at every step, with the rest of a table's `attrs`."""
        return self


def analyze_cohort(
    manifest: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    model: str | PathLike[str] | None = "default",
    segmenter: str | PathLike[str] = "auto",
    features: Selection | None = None,
    threshold: float | None = None,
    texture: TextureSettings | None = None,
    save_masks: bool = False,
    detector: str | PathLike[str] = "auto",
    min_p_mass: float | None = None,
    pseudonyms: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Find, outline, measure and diagnose the masses of many images: `mammoshape analyze`.

    Outlines that the source has are kept, boxes and clicks are outlined, and images without a
    marked mass are searched. A row that fails gets an `error`, and the others go on.

    Parameters
    ----------
    manifest
        The path of a manifest, a folder of exams, a study, a results folder or a review.
    out
        A folder to write the results to. An interrupted run resumes there. By default nothing is
        written.
    model
        `"default"`, `"paper-knn"`, `"paper-mlp"` or a model file. None only measures.
    segmenter
        What outlines a box or a click: a segmenter's name, by default `"auto"`, or an ONNX file.
    features
        The sets or columns to report, as for `measure`. By default `shape` and the model's.
    threshold
        The probability from which a mass is called malignant. By default the model's.
    texture
        `TextureSettings` for texture features. By default the model's, or else the usual ones.
    save_masks
        Whether to write each outline to `masks/<id>.png` in `out`. By default not.
    detector
        What searches unmarked images: `"auto"`, the default, or an ONNX file.
    min_p_mass
        The least `p_mass` of a found mass. By default the detector's threshold, which the
        breast's other view may raise or lower.
    pseudonyms
        Whether to replace patients, ids and paths. The key goes to `<out>-key.csv`. By default not.
    jobs
        The number of processes, by default one for each core. 0 works in this process.
    scheduler
        The address of a Dask cluster to run on. By default the run stays on this machine.

    Returns
    -------
    pandas.DataFrame
        A row for each mass, with the columns that docs/cohorts.md lists. In its `attrs`, `notes`
        say how the input was read. After a search, `images` and `skipped` there are the rows of
        `images.csv` and `skipped.csv` as dicts; `skipped` is absent if there are none, or with
        pseudonyms.

    Raises
    ------
    InputError
        If the source cannot be read, a setting is wrong, or `out` cannot be written.

    Examples
    --------
    >>> import mammoshape as ms
    >>> exam = ms.synthetic_exams("exams") / "20240312"
    >>> results = ms.analyze_cohort(exam, "results", jobs=0)
    >>> results.query("prediction == 'malignant'")[["side", "view", "lesion"]]
      side view        lesion
    0    L   CC  SYNTHETIC_L1
    3    L  MLO  SYNTHETIC_L1
    >>> [image["masses"] for image in results.attrs["images"]]
    [3, 3, 0, 0]
    """
    import pandas as pd

    jobs = as_jobs(jobs)
    exports = ("png",) if save_masks else ()
    settings = Settings.named(model, segmenter, features, threshold, exports, texture=texture)
    search, source = SearchSettings.named(detector, min_p_mass), source_to_search(as_path(manifest))
    folder = None if out is None else OutputFolder(as_path(out))
    with analyzed(
        source,
        settings,
        folder,
        search=search,
        pseudonyms=pseudonyms,
        jobs=jobs,
        scheduler=scheduler,
    ) as table:
        numeric = {*NUMERIC, *DESCRIBED_IN_NUMBERS, "threshold"}
        blanks = [math.nan if name in numeric else "" for name in table.columns]
        rows = (list(map(row.get, table.columns, blanks, strict=True)) for row in table)
        results = pd.DataFrame(rows, columns=table.columns)
    results.attrs["notes"] = [*source.notes, *table.unfamiliar]
    if table.images:
        results.attrs["images"] = _Rows(row for _, row in table.images)
    if table.skipped and not pseudonyms:
        results.attrs["skipped"] = _Rows(
            {"file": str(x.file), "reason": x.reason} for x in table.skipped
        )
    return results
