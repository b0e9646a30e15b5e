"""A saved piece of work: images by reference, with their marks and results.

The file is a zip archive of `study.json`, and of the pixels of any image that has no file.
"""

import io
import json
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mammoshape.diagnosis import Model
from mammoshape.doubts import ABSURD_SPACING
from mammoshape.errors import InputError, check_format, reading
from mammoshape.exam import format_1
from mammoshape.exam.saved import SavedModel, SavedView, holds_its_image, validated
from mammoshape.exam.study_format import (
    FORMAT_VERSION,
    SavedFinding,
    SavedLayer,
    SavedResults,
    StudyIndex,
)
from mammoshape.exam.view import View, middle_hash
from mammoshape.exam.workspace import Workspace
from mammoshape.features.catalogue import select
from mammoshape.io.files import files_at, write_atomically
from mammoshape.io.limits import MAX_TEXT_BYTES, check_text_size
from mammoshape.mammogram import is_believable
from mammoshape.pipeline import measuring_hash
from mammoshape.segmentation import segmenter_or

SUFFIX = ".mammoshape"
_INDEX = "study.json"


@dataclass(frozen=True)
class Study:
    """`results` and `layers` refer to `views` by position.

    `model` is None if its file is gone or has changed since. `is_current` says that the findings
    are those which this release computes.
    """

    views: Sequence[View]
    model: Model | None = None
    segmenter: str = ""
    results: Sequence[SavedResults] = ()
    layers: Sequence[SavedLayer] = ()
    is_current: bool = True

    @property
    def has_outdated_diagnoses(self) -> bool:
        """Whether it holds diagnoses that will be computed anew, and may then differ."""
        outdated = (x for x in self.results if not self.can_keep(x))
        return any(found.from_networks() for x in outdated for found in x.findings.values())

    def can_keep(self, results: SavedResults) -> bool:
        return self.is_current and (self.model is not None or not results.diagnosis)


def study_of(workspace: Workspace, view_ids: Sequence[str]) -> Study:
    """A study of these views, with the results that the workspace has for them."""
    views, results = [workspace.views[view_id] for view_id in view_ids], []
    positions = {view_id: position for position, view_id in enumerate(view_ids)}
    for (view_id, group), request in workspace.requests.items():
        if view_id in positions:
            view = workspace.views[view_id]
            findings = {
                mark.id: SavedFinding.of(found)
                for mark in view.group(group).values()
                if (found := workspace.finding(view, mark))
            }
            about = {"view": positions[view_id], "group": group, **vars(request)}
            results.append(SavedResults(**about, findings=findings))
    return Study(views, workspace.pipeline.model, workspace.pipeline.segmenter.source, results)


def open_study(workspace: Workspace, study: Study) -> None:
    """Add a study's views with their results, and take up its model."""
    views = _with_lesions_of_their_own(study.views, workspace)
    now = workspace.pipeline
    segmenter = segmenter_or(study.segmenter, now.segmenter)
    workspace.use(replace(now, model=study.model or now.model, segmenter=segmenter))
    workspace.open(views)
    for results in study.results:
        view = views[results.view]
        workspace.request((view.id, results.group), results.features, results.diagnosis)
        if study.can_keep(results) and not _has_absurd_spacing(view, results):
            workspace.store(
                (task, results.findings[mark.id].to_finding(task))
                for mark in view.group(results.group).values()
                if mark.id in results.findings and (task := workspace.task(view, mark))
            )


def _has_absurd_spacing(view: View, results: SavedResults) -> bool:
    """Such findings cannot be restored: they would take the disbelieved spacing from the view."""
    codes = (doubt.code for found in results.findings.values() for doubt in found.doubts)
    if ABSURD_SPACING in codes:
        return True
    return view.spacing is not None and not is_believable(view.spacing, view.shape)


def _with_lesions_of_their_own(views: Sequence[View], workspace: Workspace) -> list[View]:
    """Rename the lesions that are open already, or a study opened twice would link with itself."""
    open_ = {(v.fingerprint, mark.lesion) for v in workspace.views.values() for mark in v.marks}
    clashing = {
        (view.person, mark.lesion)
        for view in views
        for mark in view.marks
        if mark.lesion and (view.fingerprint, mark.lesion) in open_
    }

    def renamed(view: View) -> View:
        for mark in view.marks:
            if (view.person, mark.lesion) in clashing:
                view = view.with_mark(replace(mark, lesion=f"{mark.lesion}-{views[0].id[:4]}"))
        return view

    return list(map(renamed, views))


def write_study(path: Path, study: Study) -> None:
    views = [_as_stored(view) for view in study.views]
    embedded = {i: view.pixels for i, view in enumerate(views) if view.has_image and not view.file}
    if sum(pixels.nbytes for pixels in embedded.values()) > 0.9 * MAX_TEXT_BYTES:
        raise InputError("The study's images are too large to hold. Save them as files first.")
    # Findings of pixels that were changed in place since then are not kept.
    unchanged = [a.fingerprint == b.fingerprint for a, b in zip(views, study.views, strict=True)]
    index = StudyIndex(
        views=[SavedView.of(view, path.parent) for view in views],
        model=SavedModel.of(study.model, path.parent) if study.model else None,
        segmenter=study.segmenter,
        measuring_hash=measuring_hash() if all(unchanged) else "",
        results=list(study.results),
        layers=list(study.layers),
    )
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_INDEX, index.model_dump_json(indent=1))
        for position, pixels in embedded.items():
            with archive.open(_member(position), "w", force_zip64=True) as member:
                np.save(member, np.asarray(pixels), allow_pickle=False)
        if sum(member.file_size for member in archive.infolist()) > MAX_TEXT_BYTES:
            raise InputError(f"The study is over the limit of {MAX_TEXT_BYTES // 10**6} MB.")
    write_atomically(path, file.getvalue())


def _as_stored(view: View) -> View:
    """Without its file if the pixels differ from that, as after an edit or another plugin's
    reader. The study then holds them itself."""
    view = replace(view, alias="")  # a study has no key, and must find its image
    if view.pixels is None:
        return view
    view = replace(view, fingerprint=middle_hash(view.pixels, view.shape))
    return view if view.file and holds_its_image(view) else replace(view, file=None)


def read_study(path: Path, ask: Callable[[str], Path | None] | None = None) -> Study:
    """Open a study file.

    With `ask`, its images are checked now. For one that has moved or changed, `ask` gets the
    problem in words, and gives the image's new path or None.
    """
    with reading(path):
        check_text_size(path)
        with zipfile.ZipFile(path) as archive:
            fields = json.loads(archive.read(_INDEX))
            is_format_1 = check_format(fields, FORMAT_VERSION) == 1
            index = (
                format_1.migrated_study(fields) if is_format_1 else validated(StudyIndex, fields)
            )
            views = [
                _with_embedded_pixels(saved.to_view(path.parent), archive, position)
                for position, saved in enumerate(index.views)
            ]
        _check_parts(index)
    results, layers = index.results, index.layers
    for position, (view, saved) in enumerate(zip(views, index.views, strict=True)):
        if view.file and (ask or is_format_1):
            places = files_at(saved.paths, path.parent)
            views[position] = found = _located(view, places, path, ask, is_format_1)
            if found.fingerprint != view.fingerprint:  # these came from misread pixels
                results = _reset(results, position, findings={})
                layers = _reset(layers, position, contrast=None)
    model = index.model.to_model(path.parent) if index.model else None
    successor = index.model.successor() if index.model and not model else None
    is_current = index.measuring_hash == measuring_hash() and not successor
    return Study(views, model or successor, index.segmenter, results, layers, is_current)


def _with_embedded_pixels(view: View, archive: zipfile.ZipFile, position: int) -> View:
    if view.file or not view.fingerprint:
        return view
    pixels = np.load(archive.open(_member(position)), allow_pickle=False)
    if pixels.shape[: len(view.shape)] != view.shape:
        raise InputError(f"its image '{view.name}' is not of the size it states.")
    return replace(view, pixels=pixels)


def _check_parts(index: StudyIndex) -> None:
    parts: list[SavedResults | SavedLayer] = [*index.results, *index.layers]
    positions = {None, *range(len(index.views))}
    if any(len(view.shape) < 2 for view in index.views):
        raise InputError("it is damaged: an image has no size.")
    if any(part.view not in positions for part in parts):
        raise InputError("it is damaged: it refers to an image that it does not have.")
    select(name for each in index.results for name in each.features)  # refuses an unknown feature


def _reset[OfAView: (SavedResults, SavedLayer)](
    parts: list[OfAView], view: int, **fields: object
) -> list[OfAView]:
    return [part.model_copy(update=fields) if part.view == view else part for part in parts]


def _located(
    view: View,
    places: Sequence[Path],
    study: Path,
    ask: Callable[[str], Path | None] | None,
    is_format_1: bool,
) -> View:
    """The view on the first of these places that holds its image, or else on the user's choice."""

    def at(file: Path) -> View | None:
        moved = replace(view, file=file)
        if is_format_1:
            return format_1.on_its_image(moved)
        return moved if holds_its_image(moved) else None

    if found := next(filter(None, map(at, places)), None):
        return found
    if ask is None:
        return view
    name = places[0].name
    what = "has changed since the study was saved" if places[0].is_file() else "has moved"
    problem = f"{name} {what}"
    if (chosen := ask(problem)) is None:
        raise InputError(f"Cannot open {study}: {problem}.")
    if not (found := at(chosen)):
        raise InputError(f"{chosen} is a different image from the study's {name}.")
    return found


def _member(position: int) -> str:
    return f"image-{position}.npy"
