"""Which marks show one lesion. Tables, folds, evaluations and the viewer all ask here."""

import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from mammoshape.diagnosis.joining import joint_probability
from mammoshape.errors import InputError
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import Marked, MarkKey, View, marks_in

# Starts the name of a lesion that a user linked. The rest is random, so no other patient has it.
LINK = "link-"


def is_joinable(view: View, mark: Mark) -> bool:
    """Two patients may each have a lesion `1`, so a name from a table needs a known patient."""
    return bool(view.person) or mark.lesion.startswith(LINK)


def lesions(marks: Sequence[Marked]) -> list[list[int]]:
    """The positions of each lesion's marks. A lesion lies in one breast of one patient."""
    named: dict[tuple[object, str], list[int]] = {}
    for position, (view, mark) in enumerate(marks):
        if mark.lesion:
            whose = view.person if is_joinable(view, mark) else position
            named.setdefault((whose, mark.lesion.casefold()), []).append(position)
    return _split(named.values(), lambda position: marks[position][0].side)


def joined_views(marks: Sequence[Marked]) -> list[list[int]]:
    """The positions of each lesion's marks in one exam. Other years must not sway a diagnosis."""

    def when(position: int) -> object:
        view, mark = marks[position]
        # Undated files may only seem to be of two visits, so a user's link outweighs that.
        return view.date if mark.lesion.startswith(LINK) else view.date or view.visit

    return _split(lesions(marks), when)


def joint_probabilities(
    marks: Sequence[Marked], probabilities: Sequence[float | None]
) -> dict[int, float]:
    """By position. A mark without a probability adds nothing, but gets that of its lesion."""
    joint: dict[int, float] = {}
    for positions in joined_views(marks):
        if known := [p for position in positions if (p := probabilities[position]) is not None]:
            joint |= dict.fromkeys(positions, joint_probability(known))
    return joint


def _split(groups: Iterable[list[int]], fact: Callable[[int], object]) -> list[list[int]]:
    """Split each group whose members differ in a fact, such as the side. An empty fact, which is
    unknown, causes no split."""
    parts: list[list[int]] = []
    for group in groups:
        by_fact: dict[object, list[int]] = {}
        for position in group:
            by_fact.setdefault(fact(position), []).append(position)
        stated = [each for each in by_fact if each]
        parts += by_fact.values() if len(stated) > 1 else [group]
    return parts


def partners(views: Iterable[View], key: MarkKey) -> list[Marked]:
    """The other marks of this mark's lesion."""
    views = list(views)
    people = {view.person for view in views if view.id == key[0]}
    marks = _linked_marks(view for view in views if view.person in people)
    for positions in lesions(marks):
        members = {(marks[i][0].id, marks[i][1].id): marks[i] for i in positions}
        if key in members:
            return [member for other, member in members.items() if other != key]
    return []


def linked(views: Mapping[str, View], key: MarkKey, other: MarkKey | None) -> list[View]:
    """The views that change when a mark becomes the same lesion as another, or as none."""
    changed = _unlinked(views, key)
    if other is None:
        return list(changed.values())

    now = {**views, **changed}
    view, other_view = now[key[0]], now[other[0]]
    mark, partner = view.mark(key[1]), other_view.mark(other[1])
    members = [other_view, *(member for member, _ in partners(now.values(), other))]
    if any(_same_image(member, view) for member in members):
        raise InputError("That lesion already has a mass on this image.")
    breast = _one_breast(now, view) | _one_breast(now, other_view)
    if len({each.person for each in breast.values()} - {""}) > 1:
        raise InputError("These images are of two patients, so they cannot show one lesion.")
    if len({each.side for each in breast.values()} - {""}) > 1:
        raise InputError("These images are of two breasts, so they cannot show one lesion.")

    has_a_name = partner.lesion and is_joinable(other_view, partner)
    lesion = partner.lesion if has_a_name else f"{LINK}{uuid.uuid4().hex[:8]}"
    breast[view.id] = view.with_mark(replace(mark, lesion=lesion))
    breast[other_view.id] = other_view.with_mark(replace(partner, lesion=lesion))
    changed |= {each.id: each for each in _of_one_patient(breast.values())}
    return list(changed.values())


def _unlinked(views: Mapping[str, View], key: MarkKey) -> dict[str, View]:
    """The views that change, by id. A partner that is left alone loses the lesion's name too,
    unless its manifest gave it."""
    view_id, mark_id = key
    leaving = [(views[view_id], views[view_id].mark(mark_id))]
    former = partners(views.values(), key)
    if len(former) == 1:
        leaving += [(view, mark) for view, mark in former if not mark.is_listed]
    changed: dict[str, View] = {}
    for view, mark in leaving:
        changed[view.id] = changed.get(view.id, view).with_mark(replace(mark, lesion=""))
    return changed


def merged(views: Mapping[str, View], key: MarkKey, other: MarkKey) -> list[View]:
    """As `linked`, but the mark takes the other views of its lesion along."""
    changed: dict[str, View] = {}
    for member in (key, *((view.id, mark.id) for view, mark in partners(views.values(), key))):
        changed |= {view.id: view for view in linked({**views, **changed}, member, other)}
    return list(changed.values())


def _of_one_patient(views: Iterable[View]) -> list[View]:
    """Linked views, where those of an unknown patient take the patient of the others."""
    views = list(views)
    known = next((view for view in views if view.person), None)
    return [
        replace(view, patient=known.patient, tagged_patient=known.tagged_patient)
        if known and not view.person
        else view
        for view in views
    ]


def with_patient(views: Mapping[str, View], view_id: str, patient: str) -> list[View]:
    """The views that change when one is given a patient: it and those linked to it."""
    view = views[view_id]
    breast = _one_breast(views, view).values()
    if len(breast) > 1 and view.patient and view.patient.casefold() != patient.casefold():
        raise InputError(
            f"This image is linked to another of patient '{view.patient}'. Unlink them first."
        )
    return [replace(each, patient=patient) for each in breast]


def _same_image(one: View, other: View) -> bool:
    return one.id == other.id or bool(one.fingerprint and one.fingerprint == other.fingerprint)


def _linked_marks(views: Iterable[View]) -> list[Marked]:
    return marks_in(view for view in views if any(mark.lesion for mark in view.marks))


def _one_breast(views: Mapping[str, View], start: View) -> dict[str, View]:
    """The views that lesions connect with this one, directly or through others."""
    marks = _linked_marks(view for view in views.values() if view.person == start.person)
    links = [{marks[position][0].id for position in group} for group in lesions(marks)]
    found = {start.id}
    while reaching_out := [link for link in links if link & found and link - found]:
        found.update(*reaching_out)
    return {view_id: views[view_id] for view_id in sorted(found)}
