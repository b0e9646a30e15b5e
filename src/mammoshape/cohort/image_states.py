"""What a reader said of a whole image: that it is finished, its pixel size, refused suggestions."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mammoshape.cohort.decisions import image_file
from mammoshape.errors import InputError
from mammoshape.exam.saved import SavedView
from mammoshape.exam.view import SET_BY_USER, View


def state_of(view: View, source: View, folder: Path) -> SavedView | None:
    """What the reader has said of the image itself, if anything."""
    is_worked_on = not source.marks and (view.marks or view.spacing_source == SET_BY_USER)
    if view.is_read or view.dismissed or is_worked_on:
        return SavedView.of(replace(view, marks=()), folder)
    return None


def with_states(
    states: Sequence[SavedView], cohort: Sequence[View], folder: Path
) -> tuple[list[View], list[SavedView]]:
    """The cohort with what was said of its images, and the states that are of none of them.

    Only an image that may have moved is decoded. Each gets its saved fingerprint, so one that has
    changed is refused later.
    """
    if not states:
        return list(cohort), []
    views, strays = list(cohort), []
    by_file = {image_file(view): position for position, view in enumerate(cohort)}
    saved = [state.to_view(folder) for state in states]
    moved = _moved_files(saved, cohort)
    for state, old in zip(states, saved, strict=True):
        position = by_file.get(image_file(old))
        if position is None:
            position = moved.pop(old.fingerprint, None)
        if position is None:
            strays.append(state)
            continue
        view = replace(views[position], is_read=old.is_read, dismissed=old.dismissed)
        if not view.marks:
            known = ["shape", "fingerprint", "aspect", "last_number"]
            if old.spacing_source == SET_BY_USER or not view.spacing:
                known += ["spacing", "spacing_source"]
            view = replace(view, **{name: getattr(old, name) for name in known})
        views[position] = view
    return views, strays


def _moved_files(saved: Sequence[View], cohort: Sequence[View]) -> dict[str, int]:
    """By fingerprint, the positions of new files that have the name of one that is gone."""
    known, found = set(map(image_file, saved)), {}
    names = {old.file.name for old in saved if old.file and not old.file.exists()}
    for position, view in enumerate(cohort):
        if view.file and view.file.name in names and image_file(view) not in known:
            with contextlib.suppress(InputError):
                found[view.read().fingerprint] = position
    return found
