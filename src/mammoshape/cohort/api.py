"""Cohorts in Python."""

import math
from os import PathLike
from typing import TYPE_CHECKING, Self

from mammoshape.checks import as_jobs, as_path
from mammoshape.cohort.analysis import analyzed
from mammoshape.cohort.finished import DESCRIBED_IN_NUMBERS, NUMERIC
from mammoshape.cohort.searching import Search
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
    """`mammoshape analyze` as a function. With `out`, it writes that folder and resumes there.

    `manifest` may also be a folder of exams, a study, a results folder or a review. Images without
    a marked mass are searched. The table's `attrs` has `notes` on how the input was read, and
    the rows of a search's other tables as `images` and `skipped`.
    """
    import pandas as pd

    jobs = as_jobs(jobs)
    exports = ("png",) if save_masks else ()
    settings = Settings.named(model, segmenter, features, threshold, exports, texture=texture)
    search, source = Search.named(detector, min_p_mass), source_to_search(as_path(manifest))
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
