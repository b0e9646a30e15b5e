"""What a reader changed about one mass, and how it finds that mass again in a changed cohort."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from mammoshape.errors import InputError
from mammoshape.exam.assessing import image_of, outline_of
from mammoshape.exam.edits import is_one_place, recalibrated
from mammoshape.exam.mark import Mark
from mammoshape.exam.saved import Corners, Length, Part, SavedView
from mammoshape.exam.view import GIVEN, SET_BY_USER, Marked, MarkKey, View, marks_in
from mammoshape.mass import Box
from mammoshape.pipeline import Pipeline
from mammoshape.prompts import bounds


class AsListed(Part):
    """What the cohort's manifest said when the reader decided. If it says something else later,
    that replaces the reader's value.

    `place` is the bounds of the outline that the reader saw.
    """

    place: Corners | None = None
    box: Corners | None = None
    spacing: tuple[Length, Length] | None = None
    patient: str = ""
    lesion: str = ""


def _with_one_mark(view: SavedView) -> SavedView:
    if len(view.marks) != 1:
        raise ValueError("a decision is about one mass")
    return view


class SavedDecision(Part):
    """`before` is None for a mass that the reader added."""

    view: Annotated[SavedView, AfterValidator(_with_one_mark)]
    before: AsListed | None

    @property
    def place(self) -> Box | None:
        """Where the reader saw the mass."""
        if mass := self.view.marks[0].mass:
            return Box(*mass.bounds)
        if self.before and (corners := self.before.place or self.before.box):
            return Box(*corners)
        return None


def decisions_on(view: View, source: View, folder: Path) -> list[SavedDecision]:
    """One for each mark that differs from the cohort's."""
    listed, decisions = {mark.id: mark for mark in source.marks}, []
    about_the_view = view.patient != source.patient or view.spacing_source == SET_BY_USER
    for mark in view.marks:
        before = as_listed(source, listed[mark.id]) if mark.id in listed else None
        if before and not mark.decision:
            is_overruled = mark.overruled and not listed[mark.id].overruled
            said = mark.reader_label or mark.opinion or is_overruled or mark.lesion != before.lesion
            if not (about_the_view or said):
                continue
            place = mark.mass.box.corners if mark.mass else None
            before = before.model_copy(update={"place": place})
            mark = replace(mark, mass=None, stored=None)
        alone = replace(view, marks=(replace(mark, cells={}),))
        decisions.append(SavedDecision(view=SavedView.of(alone, folder), before=before))
    return decisions


def taken_up(
    decisions: Sequence[SavedDecision], cohort: Sequence[View], folder: Path
) -> tuple[list[View], list[SavedDecision]]:
    """The cohort with the decisions on its masses, and the decisions that are on none of them.

    A mass is known by its image's pixels and its place there. An id only breaks ties.
    """
    saved = [decision.view.to_view(folder) for decision in decisions]
    if not saved:
        return list(cohort), []
    views = {view.id: view for view in _with_decided_images_read(cohort, saved)}
    candidates = _marks_on_same_image(saved, views.values())
    matched = _best_matches(decisions, saved, candidates)
    for index, (view_id, mark_id) in matched.items():
        view = views[view_id]
        views[view_id] = _merged(view, view.mark(mark_id), saved[index], decisions[index].before)

    unmarked = _unmarked_homes(saved, cohort)
    strays, ids = [], {mark.id for view in cohort for mark in view.marks}
    for index, decision in enumerate(decisions):
        if index in matched:
            continue
        home = unmarked[index] or next((view.id for view, _ in candidates[index]), None)
        if decision.before is None and home:
            views[home] = _with_added_mark(views[home], saved[index].marks[0], ids)
        else:
            strays.append(decision)
    return list(views.values()), strays


def _with_decided_images_read(cohort: Sequence[View], saved: Sequence[View]) -> Iterator[View]:
    """Only the files that have a decision are decoded, to see whether they are still the same."""
    files = {_file(old, old.marks[0]) for old in saved}
    for view in cohort:
        if any(_file(view, mark) in files for mark in view.marks):
            with contextlib.suppress(InputError):
                view = view.read()
        yield view


def _marks_on_same_image(saved: Sequence[View], cohort: Iterable[View]) -> list[list[Marked]]:
    """For each decision, the marks on its file or its pixels, unless that file has changed."""
    on_image: dict[object, list[Marked]] = {}
    for view, mark in marks_in(cohort):
        for image in {_file(view, mark), view.fingerprint} - {"", None}:
            on_image.setdefault(image, []).append((view, mark))
    found = []
    for old in saved:
        marks = on_image.get(_file(old, old.marks[0]), []) + on_image.get(old.fingerprint, [])
        found.append([(view, mark) for view, mark in marks if not _pixels_differ(old, view)])
    return found


def _pixels_differ(one: View, other: View) -> bool:
    return bool(one.fingerprint and other.fingerprint and one.fingerprint != other.fingerprint)


def _best_matches(
    decisions: Sequence[SavedDecision], saved: Sequence[View], candidates: list[list[Marked]]
) -> dict[int, MarkKey]:
    """By a decision's position, the mark that it is about. No mark gets two decisions."""
    pairs = [
        (likeness, index, (view.id, mark.id))
        for index, decision in enumerate(decisions)
        for view, mark in candidates[index]
        if (likeness := _likeness(saved[index], decision.before, view, mark))
    ]
    matched: dict[int, MarkKey] = {}
    taken: set[MarkKey] = set()
    for _, index, key in sorted(pairs, key=lambda pair: pair[0], reverse=True):
        if index not in matched and key not in taken:
            matched[index] = key
            taken.add(key)
    return matched


def _unmarked_homes(saved: Sequence[View], cohort: Sequence[View]) -> list[str | None]:
    """For each decision, the id of the view with its image, among those that list no mass."""
    unmarked = [view for view in cohort if view.fingerprint and not view.marks]
    in_place = {(image_file(view), view.fingerprint): view.id for view in unmarked}
    gone = {old.fingerprint for old in saved if old.file and not old.file.exists()}
    moved = {view.fingerprint: view.id for view in unmarked if view.fingerprint in gone}
    return [
        in_place.get((image_file(old), old.fingerprint)) or moved.get(old.fingerprint)
        for old in saved
    ]


def _with_added_mark(view: View, mark: Mark, ids: set[str]) -> View:
    """The cohort may have taken its id or number since. Its id is added to `ids`."""
    name = mark.id
    while name in ids:
        name += "+"
    ids.add(name)
    is_free = mark.number not in (0, *view.group(mark.group))
    number = mark.number if is_free else view.last_number + 1
    return view.with_mark(replace(mark, id=name, number=number))


def image_file(view: View) -> Path | None:
    return view.file and view.file.resolve()


def as_listed(view: View, mark: Mark) -> AsListed:
    return AsListed(
        box=bounds(mark.prompt).corners if mark.prompt else None,
        spacing=view.spacing if view.spacing_source == GIVEN else None,
        patient=view.patient,
        lesion=mark.lesion,
    )


def _file(view: View, mark: Mark) -> Path | None:
    file = view.file or (mark.mask and mark.mask.path)
    return file.resolve() if file else None


def _likeness(
    old: View, before: AsListed | None, view: View, mark: Mark
) -> tuple[bool, ...] | None:
    """How surely a decision is about this mark of the same image: the greater, the surer.

    It is if the row has the same box or mask file, or the same id and about the same place.
    """
    (decided,) = old.marks
    if (decided.frame or 0) != (mark.frame or 0):
        return None
    same_row, same_id = _is_same_row(decided, before, mark), decided.id == mark.id
    if same_row or (same_id and _is_same_place(decided, before, view, mark)):
        return same_row, same_id, _file(old, decided) == _file(view, mark)
    return None


def _is_same_row(decided: Mark, before: AsListed | None, mark: Mark) -> bool:
    if before is None:
        return False
    if decided.mask and mark.mask:
        same_file = decided.mask.path.resolve() == mark.mask.path.resolve()
        return same_file and decided.mask.outline == mark.mask.outline
    return mark.prompt is not None and before.box == bounds(mark.prompt).corners


def _is_same_place(decided: Mark, before: AsListed | None, view: View, mark: Mark) -> bool:
    was = decided.mass.box if decided.mass else None
    if before and (corners := before.box or before.place):
        was = Box(*corners)
    now = bounds(mark.prompt) if mark.prompt else _place(view, mark)
    if was and now:
        return is_one_place(was, now)
    return not (was or now or mark.mask or decided.mask)  # a faulty row never had a place


def _place(view: View, mark: Mark) -> Box | None:
    try:
        return outline_of(mark, image_of(view, mark), Pipeline.load(None)).box
    except InputError:
        return None


def _merged(view: View, mark: Mark, old: View, before: AsListed | None) -> View:
    """The view with the reader's changes, except to what the cohort has changed since."""
    (decided,), now = old.marks, as_listed(view, mark)
    before = before or now
    if old.spacing_source == SET_BY_USER and before.spacing == now.spacing:
        view = recalibrated(view, old.spacing, old.aspect)
    if before.patient == now.patient:
        view = replace(view, patient=old.patient)
    if before.lesion == now.lesion:
        mark = replace(mark, lesion=decided.lesion)
    mark = replace(mark, overruled=mark.overruled or decided.overruled)
    if decided.mass:
        prompt = decided.prompt if before.box == now.box else mark.prompt
        mark = replace(mark, mass=decided.mass, stored=None, prompt=prompt)
        view = replace(view, shape=view.shape or old.shape)
    if old.fingerprint and not view.fingerprint:  # the image cannot be read just now
        view = replace(view, fingerprint=old.fingerprint, spacing=view.spacing or old.spacing)
    mark = replace(mark, reader_label=decided.reader_label, opinion=decided.opinion)
    return view.with_mark(replace(mark, decision=decided.decision))
