"""Listing exams. For a folder, this loads none of the networks' libraries."""

from dataclasses import replace
from os import PathLike

from mammoshape.checks import as_path
from mammoshape.cohort.folder import is_folder_of_exams, list_folder, with_its_header
from mammoshape.exam.view import Exam, exams_of


def read_exams(source: str | PathLike[str]) -> list[Exam]:
    """The exams of a folder, a manifest, a study, a run or a review. No pixels are read."""
    if is_folder_of_exams(path := as_path(source)):
        return exams_of(replace(view, marks=()) for view in list_folder(path).views)
    from mammoshape.cohort.sources import read_source

    views = read_source(path, allow_unmarked=True).views
    return exams_of(view if view.shape else with_its_header(view) for view in views)
