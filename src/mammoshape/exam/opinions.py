"""What a reader says of a mass holds for its lesion's other views in the same exam."""

from collections.abc import Mapping, Sequence

from mammoshape.errors import InputError
from mammoshape.exam import edits
from mammoshape.exam.lesions import partners
from mammoshape.exam.view import Marked, MarkKey, View


def said_of(views: Mapping[str, View], key: MarkKey, **said: str) -> list[View]:
    """Say this of a mark and its partners in the exam, and give the views that change.

    `said` has fields of an `Opinion`, and may have a `call`: benign or malignant.
    """
    call, changed = said.pop("call", None), dict[str, View]()
    for view, mark in _in_this_exam(views, key):
        view = edits.described(changed.get(view.id, view), mark.id, **said)
        changed[view.id] = view if call is None else edits.labelled(view, mark.id, call)
    return list(changed.values())


def pooled(views: Mapping[str, View], linked: Sequence[View], key: MarkKey) -> list[View]:
    """After a link: the changed views, with what was said of any of the marks said of them all."""
    changed = {view.id: view for view in linked}
    marks = [mark for _, mark in _in_this_exam({**views, **changed}, key)]
    said = [{"call": mark.reader_label, **vars(mark.opinion)} for mark in marks]
    given = {name: {each[name] for each in said} - {""} for name in said[0]}
    if len(given["call"]) > 1:
        raise InputError("You call one of these benign and one malignant. Change that first.")
    agreed = {name: words.pop() for name, words in given.items() if len(words) == 1}
    changed |= {view.id: view for view in said_of({**views, **changed}, key, **agreed)}
    return list(changed.values())


def _in_this_exam(views: Mapping[str, View], key: MarkKey) -> list[Marked]:
    own = views[key[0]]
    exam = [view for view in views.values() if view.exam_key == own.exam_key]
    return [(own, own.mark(key[1])), *partners(exam, key)]
