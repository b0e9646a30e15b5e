import pytest

import mammoshape as ms
from mammoshape.doubts import NO_MASS
from mammoshape.exam import edits
from mammoshape.exam.boxes import Boxing, Placed
from mammoshape.exam.suggestions import FinishedSearch, SuggestionStore
from mammoshape.exam.view import View
from mammoshape.pipeline import Pipeline

from drawing import disc, picture

MASS = disc(25, (200, 200))
FOUND = ms.Detection(ms.Box(70, 70, 130, 130), 0.9)


def searched_with(mass, **said):
    view = View("scan", pixels=picture(MASS), shape=MASS.shape)
    view = view.with_mark(edits.new_mark(view, prompt=ms.Point(60, 100), mass=mass, **said))
    suggestions = SuggestionStore()
    suggestions.store(FinishedSearch(view, None, [FOUND], 0.5, []))
    return view, suggestions


def declined():
    wide = ms.Mass.from_mask(disc(50, MASS.shape))
    origin = ms.segment(picture(MASS), FOUND).origin
    return ms.Mass(wide.crop, wide.box, MASS.shape, origin, (NO_MASS,))


def test_a_declined_outline_hides_no_suggestion_and_gives_way_to_it():
    view, suggestions = searched_with(declined())
    assert [each.detection for each in suggestions.shown(view)] == [FOUND]
    after = Boxing(view, Pipeline.load()).add([Placed(FOUND)]).view
    assert [(mark.prompt, mark.mass.doubts) for mark in after.marks] == [(FOUND, ())]


@pytest.mark.parametrize("said", [{"overruled": True}, {"reader_label": "benign"}])
def test_one_that_a_person_has_taken_up_stays(said):
    view, suggestions = searched_with(declined(), **said)
    assert suggestions.shown(view) == []
    assert Boxing(view, Pipeline.load()).add([Placed(FOUND)]).view.marks == view.marks


def test_an_outline_that_only_curves_around_it_hides_none():
    crescent = disc(60, MASS.shape) & ~disc(55, MASS.shape, (100, 115))
    view, suggestions = searched_with(ms.Mass.from_mask(crescent))
    assert len(suggestions.shown(view)) == 1
