"""Listing exams. For a folder, this loads none of the networks' libraries."""

from dataclasses import replace
from os import PathLike

from mammoshape.checks import as_path
from mammoshape.cohort.folder import is_folder_of_exams, list_folder, with_its_header
from mammoshape.exam.view import Exam, exams_of


def read_exams(source: str | PathLike[str]) -> list[Exam]:
    """Group images into patients and exams, by their headers and names. No pixels are read.

    docs/exams.md says where each fact comes from, and which files of a folder are skipped.

    Parameters
    ----------
    source
        The path of a folder of exams, a manifest, a study, a results folder or a review.

    Returns
    -------
    list of Exam
        A patient's exams come together, the oldest first. An `Exam` has `patient`, `date`, `views`
        and `priors`. A `View` has `file`, `side`, `projection`, `modifier`, `marks` and `image()`.

    Raises
    ------
    InputError
        If the source cannot be read, or is a folder without a mammogram.

    Examples
    --------
    >>> import mammoshape as ms
    >>> earlier, later = ms.read_exams(ms.synthetic_exams("exams"))
    >>> print(later.patient, later.date, [view.title for view in later.views])
    SYNTHETIC 2024-03-12 ['L CC', 'L MLO', 'R CC', 'R MLO']
    >>> later.priors == (earlier,)
    True
    """
    if is_folder_of_exams(path := as_path(source)):
        return exams_of(replace(view, marks=()) for view in list_folder(path).views)
    from mammoshape.cohort.sources import read_source

    views = read_source(path, allow_unmarked=True).views
    return exams_of(view if view.shape else with_its_header(view) for view in views)
