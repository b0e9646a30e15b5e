"""What a reader changed about one mass, and how it finds that mass again in a changed cohort."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from mammoshape.cohort.format_1 import on_todays_pixels
from mammoshape.errors import InputError
from mammoshape.exam.assessing import image_of, outline_of
from mammoshape.exam.edits import is_one_place, recalibrated
from mammoshape.exam.manifest import read_manifest
from mammoshape.exam.mark import Decision, Mark, MaskFile
from mammoshape.exam.saved import Corners, Length, Part, SavedView
from mammoshape.exam.view import GIVEN, SET_BY_USER, Marked, MarkKey, View, marks_in
from mammoshape.io.outlines import read_mask
from mammoshape.mass import Box
from mammoshape.origins import TRACED, Automatic, Corrected, Origin
from mammoshape.pipeline import Pipeline
from mammoshape.prompts import bounds


class Before(Part):
    """What the cohort said. If it says something else later, that replaces the reader's value.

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
    before: Before | None


def decisions_on(view: View, source: View, folder: Path) -> list[SavedDecision]:
    """One for each mark that differs from the cohort's."""
    listed, decisions = {mark.id: mark for mark in source.marks}, []
    about_the_view = view.patient != source.patient or view.spacing_source == SET_BY_USER
    for mark in view.marks:
        before = _before(source, listed[mark.id]) if mark.id in listed else None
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
    files = {_file(view, view.marks[0]) for view in saved}
    views = {view.id: view for view in cohort}
    on_image: dict[object, list[Marked]] = {}
    for view, mark in marks_in(cohort) if decisions else ():
        if (file := _file(view, mark)) in files:
            with contextlib.suppress(InputError):
                views[view.id] = views[view.id].read()
        for image in {file, views[view.id].fingerprint} - {"", None}:
            on_image.setdefault(image, []).append((views[view.id], mark))

    pairs, homes = [], dict[int, str]()
    worked_on = (view for view in cohort if view.fingerprint and not view.marks)
    unmarked = {(_image(view), view.fingerprint): view.id for view in worked_on}
    gone = {old.fingerprint for old in saved if old.file and not old.file.exists()}
    moved = {pixels: view_id for (_, pixels), view_id in unmarked.items() if pixels in gone}
    for index, (decision, old) in enumerate(zip(decisions, saved, strict=True)):
        if home := unmarked.get((_image(old), old.fingerprint)) or moved.get(old.fingerprint):
            homes[index] = home
        candidates = on_image.get(_file(old, old.marks[0]), []) + on_image.get(old.fingerprint, [])
        for view, mark in candidates:
            if len({old.fingerprint, view.fingerprint} - {""}) < 2:
                homes.setdefault(index, view.id)
                if likeness := _likeness(old, decision.before, view, mark):
                    pairs.append((likeness, index, (view.id, mark.id)))

    matched: dict[int, MarkKey] = {}
    taken: set[MarkKey] = set()
    for _, index, key in sorted(pairs, key=lambda pair: pair[0], reverse=True):
        if index not in matched and key not in taken:
            matched[index] = key
            taken.add(key)
            view = views[key[0]]
            views[view.id] = _merged(view, view.mark(key[1]), saved[index], decisions[index].before)
    strays, ids = [], {mark.id for view in cohort for mark in view.marks}
    for index, decision in enumerate(decisions):
        if index not in matched and decision.before is None and index in homes:
            view, mark = views[homes[index]], saved[index].marks[0]
            name = mark.id
            while name in ids:
                name += "+"
            ids.add(name)
            is_free = mark.number not in (0, *view.group(mark.group))
            number = mark.number if is_free else view.last_number + 1
            views[view.id] = view.with_mark(replace(mark, id=name, number=number))
        elif index not in matched:
            strays.append(decision)
    return list(views.values()), strays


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
    by_file = {_image(view): position for position, view in enumerate(cohort)}
    saved = [state.to_view(folder) for state in states]
    moved = _namesakes(saved, cohort)
    for state, old in zip(states, saved, strict=True):
        if (position := by_file.get(_image(old))) is None:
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


def _namesakes(saved: Sequence[View], cohort: Sequence[View]) -> dict[str, int]:
    """By fingerprint, the positions of new files that have the name of one that is gone."""
    known, found = set(map(_image, saved)), {}
    names = {old.file.name for old in saved if old.file and not old.file.exists()}
    for position, view in enumerate(cohort):
        if view.file and view.file.name in names and _image(view) not in known:
            with contextlib.suppress(InputError):
                found[view.read().fingerprint] = position
    return found


def _image(view: View) -> Path | None:
    return view.file and view.file.resolve()


def _before(view: View, mark: Mark) -> Before:
    return Before(
        box=bounds(mark.prompt).corners if mark.prompt else None,
        spacing=view.spacing if view.spacing_source == GIVEN else None,
        patient=view.patient,
        lesion=mark.lesion,
    )


def _file(view: View, mark: Mark) -> Path | None:
    file = view.file or (mark.mask and mark.mask.path)
    return file.resolve() if file else None


def _likeness(old: View, before: Before | None, view: View, mark: Mark) -> tuple[bool, ...] | None:
    """How surely a decision is about this mark of the same image. None says that it is not."""
    (decided,) = old.marks
    if (decided.frame or 0) != (mark.frame or 0):
        return None
    box, same_id = bounds(mark.prompt) if mark.prompt else None, decided.id == mark.id
    corners = (before.box or before.place) if before else None
    was = Box(*corners) if corners else decided.mass and decided.mass.box
    if decided.mask and mark.mask and before:
        files = [(mask.path.resolve(), mask.outline) for mask in (decided.mask, mark.mask)]
        same_row = files[0] == files[1]
    else:
        same_row = before is not None and box is not None and before.box == box.corners
    if not same_row:
        now = (box or _place(view, mark)) if same_id else None
        has_no_place = not (was or now or mark.mask or decided.mask)  # a faulty row
        if not (same_id and (has_no_place or (was and now and is_one_place(was, now)))):
            return None
    return same_row, same_id, _file(old, decided) == _file(view, mark)


def _place(view: View, mark: Mark) -> Box | None:
    try:
        return outline_of(mark, image_of(view, mark), Pipeline.load(None)).box
    except InputError:
        return None


def _merged(view: View, mark: Mark, old: View, before: Before | None) -> View:
    (decided,), now = old.marks, _before(view, mark)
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


def format_1_decisions(
    tables: Sequence[Path], folder: Path, cohort: Sequence[View], segmenter: str
) -> list[SavedDecision]:
    """Release 0.1.0 kept only the tables, with `review` and `relabelled` columns, and masks."""
    decisions = []
    own_masks = (folder / "masks").resolve()

    def is_own(mask: MaskFile) -> bool:
        return mask.path.parent.resolve() == own_masks

    given = {m.id: m.mask.origin for _, m in marks_in(cohort) if m.mask and not is_own(m.mask)}
    known: dict[str, Decision] = {"accepted": "accepted", "corrected": "corrected"}
    known["rejected"] = "rejected"
    for view, mark in marks_in(v for table in tables for v in read_manifest(table, True)):
        decision = known.get(mark.cells.get("review", ""), "")
        if not decision and not mark.reader_label:
            continue
        before, mask = _before(view, on_todays_pixels(view, mark)), mark.mask
        if mask and is_own(mask):
            origin: Origin = given.get(mark.id) or (
                Automatic(segmenter, 1) if mark.prompt else TRACED
            )
            if decision != "accepted" and origin != TRACED:
                origin = Corrected()
            mark = replace(mark, mass=replace(read_mask(mask.path), origin=origin), mask=None)
        mark = on_todays_pixels(view, mark)
        shape = mark.mass.image_shape if mark.mass else ()
        alone = replace(view, shape=shape, marks=(replace(mark, decision=decision, cells={}),))
        decisions.append(SavedDecision(view=SavedView.of(alone, folder), before=before))
    return decisions
