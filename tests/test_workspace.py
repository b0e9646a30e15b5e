"""Any sequence of edits keeps every result right, touches only its own mark, and can be undone."""

import functools
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import mammoshape as ms
from mammoshape.exam import edits, lesions, painting
from mammoshape.exam.boxes import Boxing, Placed, shapes_of
from mammoshape.exam.mark import OWN, Mark
from mammoshape.exam.study import open_study, read_study, study_of, write_study
from mammoshape.exam.view import View, exams_of
from mammoshape.exam.workspace import Workspace
from mammoshape.fingerprints import pixel_hash
from mammoshape.io.cells import parse_date
from mammoshape.pipeline import Pipeline
from mammoshape.prompts import Detection, bounds

from drawing import disc, picture, save

SHAPE = (110, 170)
PLACES = [(30, 32), (78, 60), (40, 125), (85, 140)]  # the last holds no mass
IMAGES = [
    picture(np.any([disc(12 + i, SHAPE, place) for place in PLACES[:3]], axis=0), seed=i)
    for i in range(3)
]
ANY = st.integers(0, 99)
SPACINGS = [None, (0.1, 0.1), (0.2, 0.3)]
BOXES = st.builds(
    lambda place, half, shift: ms.Box(*(place[::-1] * 2)).grown(half, half + shift),
    st.sampled_from(PLACES),
    st.integers(17, 21),
    st.integers(0, 3),
)


def in_memory(index, **about):
    pixels = IMAGES[index]
    return View(f"image {index}", None, pixels, SHAPE, pixel_hash(pixels), **about)


def compute(workspace):
    workspace.store((task, task.run()) for task in workspace.pending())


def facts(mark):
    mass = mark.mass and (mark.mass.fingerprint, mark.mass.origin, mark.mass.doubts)
    return mark.prompt, mass, mark.number, mark.reader_label, mark.lesion


def everything(workspace):
    model = workspace.pipeline.model
    views = [
        (view.name, view.spacing, view.patient, {mark.id: facts(mark) for mark in view.marks})
        for view in workspace.views.values()
    ]
    return model.sha256, model.card.threshold, views


@functools.cache
def fresh_outline(index, prompt, spacing):
    return ms.segment(ms.Mammogram(IMAGES[index], spacing), prompt).fingerprint


def is_the_outline_of_its_box(index, mark):
    """It depends on the pixels' shape at the time that the box was drawn."""
    return any(fresh_outline(index, mark.prompt, x) == mark.mass.fingerprint for x in SPACINGS)


FRESH = {}


def fresh_finding(index, mass, spacing, model):
    """Kept for all runs of the state machine, which meet the same masses often."""
    key = (
        index,
        mass.fingerprint,
        mass.origin,
        mass.doubts,
        spacing,
        model.sha256,
        model.card.threshold,
    )
    if key not in FRESH:
        FRESH[key] = ms.analyze(IMAGES[index], mass, model, features="shape", spacing=spacing)
    return FRESH[key]


def outcome(finding):
    features = {name: str(float(value)) for name, value in finding.features.items()}  # NaN too
    return features, finding.p_malignant, finding.prediction, finding.doubts


class Work(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.folder, self.workspace = Path(self.scratch.name), Workspace(Pipeline.load())
        self.past, self.future = [], []

    def teardown(self):
        self.scratch.cleanup()

    def pick(self, which):
        marks = [(v, m) for v in self.workspace.views.values() for m in v.marks]
        return marks[which % len(marks)]

    def view(self, which):
        return list(self.workspace.views.values())[which % len(self.workspace.views)]

    def has_marks(self):
        return any(view.marks for view in self.workspace.views.values())

    def commit(self, make, *own):
        """Make an edit that may change these marks and add others, and nothing else."""
        before = everything(self.workspace)
        marks = {(v.id, m.id): facts(m) for v in self.workspace.views.values() for m in v.marks}
        try:
            self.workspace.commit(*make())
        except ms.InputError:
            assert everything(self.workspace) == before
        for (view_id, mark_id), was in marks.items():
            if (view_id, mark_id) not in own:
                assert facts(self.workspace.views[view_id].mark(mark_id)) == was
        if everything(self.workspace) != before:
            self.past.append(before)
            self.future.clear()

    def boxing(self, view, shapes):
        return [Boxing(view, self.workspace.pipeline).follow(list(shapes)).view]

    @initialize(box=BOXES)
    def start(self, box):
        for index in range(2):
            self.open(side="L")
            self.box(index, box)

    @precondition(lambda self: len(self.workspace.views) < len(IMAGES))
    @rule(side=st.sampled_from(["", "L", "R"]))
    def open(self, side):
        index = len(self.workspace.views)
        view = in_memory(index, side=side)
        if index % 2:
            view = View(view.name, save(self.folder / "a.png", IMAGES[index]), side=side).read()
        self.workspace.open([view])
        self.workspace.request((view.id, OWN), ("shape",), diagnosis=True)
        # Opening is no edit, so every step in the history has this view.
        for _, _, views in (*self.past, *self.future):
            views.append(everything(self.workspace)[2][-1])

    @rule(which=ANY, box=BOXES)
    def box(self, which, box):
        view = self.view(which)
        self.commit(lambda: self.boxing(view, [*shapes_of(view).values(), Placed(box)]))

    @precondition(has_marks)
    @rule(which=ANY, box=st.none() | BOXES)
    def drag_or_delete(self, which, box):
        view, mark = self.pick(which)
        others = [shape for key, shape in shapes_of(view).items() if key != mark.id]
        if mark.prompt and list(shapes_of(view).values()).count(Placed(mark.prompt)) == 1:
            shapes = [*others, Placed(box)] if box else others
            self.commit(lambda: self.boxing(view, shapes), (view.id, mark.id))
            if box and mark.mass and (mark.reader_label or mark.lesion):
                now = self.workspace.views[view.id].mark(mark.id)
                assert (now.reader_label, now.lesion) == (mark.reader_label, mark.lesion)
                assert (now.mass.to_mask() & mark.mass.to_mask()).any()

    @precondition(has_marks)
    @rule(which=ANY, radius=st.integers(2, 30), erase=st.booleans())
    def paint(self, which, radius, erase):
        view, mark = self.pick(which)
        shown = painting.visible(view, OWN)
        labels, box = (
            painting.as_labels(shown, SHAPE),
            mark.mass.box if mark.mass else bounds(mark.prompt),
        )
        brush = disc(radius if erase else radius / 4, SHAPE, (box.y0 + 12, box.x0 + 2))
        labels[brush & np.isin(labels, (0, mark.number))] = 0 if erase else mark.number
        after = painting.painted_in(labels)
        self.commit(lambda: [painting.repainted(view, OWN, shown, after)], (view.id, mark.id))
        now = painting.visible(self.workspace.views[view.id], OWN)
        assert np.array_equal(painting.as_labels(now, SHAPE), labels)

    @precondition(has_marks)
    @rule(which=ANY, looser=st.integers(-2, 2))
    def correct(self, which, looser):
        view, mark = self.pick(which)
        self.commit(lambda: [edits.corrected(view, mark.id, looser=looser)], (view.id, mark.id))

    @precondition(has_marks)
    @rule(which=ANY, label=st.sampled_from(["benign", "malignant"]))
    def label(self, which, label):
        view, mark = self.pick(which)
        self.commit(lambda: [edits.labelled(view, mark.id, label)], (view.id, mark.id))

    @precondition(has_marks)
    @rule(one=ANY, other=ANY)
    def link(self, one, other):
        views = self.workspace.views
        keys = [(view.id, mark.id) for view, mark in (self.pick(one), self.pick(other))]
        former = [(view.id, mark.id) for view, mark in lesions.partners(views.values(), keys[0])]
        partner = None if keys[0] == keys[1] else keys[1]
        self.commit(lambda: lesions.linked(views, keys[0], partner), *keys, *former)

    @rule(which=ANY, patient=st.sampled_from(["P1", "P2"]))
    def name_the_patient(self, which, patient):
        views = self.workspace.views
        self.commit(lambda: lesions.with_patient(views, self.view(which).id, patient))

    @rule(which=ANY, spacing=st.sampled_from(SPACINGS))
    def recalibrate(self, which, spacing):
        view = self.view(which)
        others = [other.spacing for other in self.workspace.views.values() if other is not view]
        self.commit(lambda: [edits.recalibrated(view, spacing)])
        assert [v.spacing for v in self.workspace.views.values() if v.id != view.id] == others

    @rule(name=st.sampled_from(["default", "paper-mlp"]), threshold=st.sampled_from([None, 0.6]))
    def change_model(self, name, threshold):
        before = everything(self.workspace)
        self.workspace.use(replace(self.workspace.pipeline, model=ms.load_model(name, threshold)))
        if everything(self.workspace) != before:
            follows_another = self.past and self.past[-1][2] == before[2]
            self.past += [] if follows_another else [before]
            self.future.clear()

    @precondition(lambda self: self.past)
    @rule()
    def undo(self):
        self.future.append(everything(self.workspace))
        self.workspace.undo()
        assert everything(self.workspace) == self.past.pop()

    @precondition(lambda self: self.future)
    @rule()
    def redo(self):
        self.past.append(everything(self.workspace))
        self.workspace.redo()
        assert everything(self.workspace) == self.future.pop()

    @rule(go_on_there=st.booleans())
    def save_and_reload(self, go_on_there):
        old, path = self.workspace, self.folder / "a.mammoshape"
        write_study(path, study_of(old, list(old.views)))
        open_study(new := Workspace(Pipeline.load()), read_study(path))
        assert everything(new) == everything(old)
        assert not new.pending()
        for one, other in zip(old.views, new.views, strict=True):
            np.testing.assert_equal(new.table((other, OWN)), old.table((one, OWN)))
        if go_on_there:
            self.workspace = Workspace(new.pipeline)
            open_study(self.workspace, read_study(path))
            self.past, self.future = [], []

    @invariant()
    def every_result_is_that_of_a_fresh_analysis(self):
        workspace, model = self.workspace, self.workspace.pipeline.model
        for _ in range(2):  # before renewing them, the results that are there must be right too
            for index, view in enumerate(workspace.views.values()):
                for mark in view.marks:
                    if found := workspace.finding(view, mark):
                        fresh = fresh_finding(index, mark.mass, view.spacing, model)
                        assert outcome(found) == outcome(fresh)
                        if not mark.keeps_its_outline and mark.prompt and not mark.mass.doubts:
                            assert is_the_outline_of_its_box(index, mark)
            compute(workspace)
        views = workspace.views.values()
        assert all(workspace.finding(v, mark) for v in views for mark in v.marks if mark.mass)

    @invariant()
    def a_lesion_lies_in_one_breast_and_has_one_probability(self):
        by_lesion = {}
        for view in self.workspace.views.values():
            for mark in view.marks:
                by_lesion.setdefault(mark.lesion, []).append((view, mark))
        by_lesion.pop("", None)
        compute(self.workspace)
        for marks in by_lesion.values():
            assert len({view.id for view, _ in marks}) == len(marks)
            assert len({view.patient for view, _ in marks}) == 1
            assert len({view.side for view, _ in marks} - {""}) < 2
            rows = [self.workspace.table((v.id, OWN)).get(m.number, {}) for v, m in marks]
            rows = [row for row in rows if row.get("prediction") in ("benign", "malignant")]
            if len(rows) > 1:
                joint = ms.joint_probability([row["p_malignant"] for row in rows])
                assert [row["p_lesion"] for row in rows] == pytest.approx([joint] * len(rows))


# Shrinking a failure would take minutes, since every step runs the networks.
Work.TestCase.settings = settings(max_examples=30, stateful_step_count=30, phases=[Phase.generate])
TestWork = Work.TestCase


def boxed(view, *boxes):
    return Boxing(view, Pipeline.load()).follow([Placed(box) for box in boxes])


FIRST, SECOND = ms.Box(14, 12, 50, 48), ms.Box(42, 60, 78, 96)


def test_a_box_that_grows_onto_another_mass_leaves_the_label_behind():
    view = boxed(in_memory(0), FIRST).view
    view = edits.labelled(view, view.marks[0].id, "malignant")
    labelled, new = boxed(view, SECOND).view.marks
    assert (labelled.reader_label, labelled.mass) == ("malignant", view.marks[0].mass)
    assert (new.reader_label, new.prompt, new.number) == ("", SECOND, 2)


def test_a_second_box_on_a_mass_makes_no_sliver():
    again = boxed(boxed(in_memory(0), FIRST).view, FIRST, FIRST.grown(4, 4))
    assert [mark.mass is None for mark in again.view.marks] == [False, True]
    assert again.messages() == ["Box 2: That is mass 1 again."]


def test_painting_a_number_elsewhere_inherits_nothing():
    view = boxed(in_memory(0), FIRST).view
    view = edits.labelled(view, view.marks[0].id, "malignant")
    elsewhere = painting.painted_in(disc(9, SHAPE, PLACES[2]).astype(np.uint8))
    view = painting.repainted(view, OWN, painting.visible(view, OWN), elsewhere)
    assert view.group(OWN)[1].reader_label == ""
    assert str(view.group(OWN)[1].mass.origin) == "traced"


def test_a_detection_stays_one_through_drawing_and_saving(tmp_path):
    view, detection = in_memory(0), Detection(FIRST, 0.8)
    view = (
        Boxing(view.with_mark(edits.new_mark(view, prompt=detection)), Pipeline.load())
        .outline()
        .view
    )
    workspace = Workspace(Pipeline.load())
    workspace.open([boxed(view, FIRST, SECOND).view])
    write_study(tmp_path / "a.mammoshape", study_of(workspace, [view.id]))
    found, drawn = read_study(tmp_path / "a.mammoshape").views[0].marks
    assert (found.prompt, drawn.prompt) == (detection, SECOND)
    assert found.mass.fingerprint == ms.segment(IMAGES[0], FIRST).fingerprint
    assert ms.analyze_cohort(tmp_path / "a.mammoshape", jobs=0)["p_mass"][0] == 0.8


@pytest.mark.parametrize(
    ("one", "other", "refusal"),
    [
        ({"patient": "A"}, {"patient": "B"}, "two patients"),
        ({"tagged_patient": "A"}, {"tagged_patient": "B"}, "two patients"),
        ({"side": "L"}, {"side": "R"}, "two breasts"),
    ],
)
def test_links_that_cannot_be(one, other, refusal):
    views = [boxed(in_memory(i, **about), FIRST).view for i, about in enumerate((one, other, {}))]
    keys, by_id = [(view.id, view.marks[0].id) for view in views], {v.id: v for v in views}
    with pytest.raises(ms.InputError, match=refusal):
        lesions.linked(by_id, keys[0], keys[1])
    # Nor by way of a view that says nothing.
    by_id |= {view.id: view for view in lesions.linked(by_id, keys[2], keys[0])}
    with pytest.raises(ms.InputError, match=refusal):
        lesions.linked(by_id, keys[1], keys[2])


def test_boxes_that_move_together_stay_with_their_own_marks():
    wide, tall = ms.Box(0, 0, 60, 50), ms.Box(40, 30, 90, 100)  # each overlaps both
    view = (
        Boxing(in_memory(0), Pipeline.load()).follow([Placed(wide), Placed(tall)], live=False).view
    )
    moved = boxed(view, tall.grown(2, 2), wide.clipped((48, 58))).view
    assert [mark.prompt for mark in moved.marks] == [wide.clipped((48, 58)), tall.grown(2, 2)]


def test_a_click_corrects_the_nearest_mass_alone():
    view = boxed(in_memory(0), SECOND, ms.Box(107, 22, 143, 58)).view
    x, y = 125, 55  # just below the second. With x and y swapped, the first would be nearer
    first, second = edits.clicked(view, None, (x, y), include=True).marks
    assert first == view.marks[0]
    assert (view.marks[1].mass.to_mask()[y, x], second.mass.to_mask()[y, x]) == (False, True)


def test_where_marks_overlap_the_earlier_or_the_chosen_one_is_seen():
    left, right = (disc(15, SHAPE, (50, column)) for column in (50, 65))
    marks = (Mark(str(n), mass=ms.Mass.from_mask(x), number=n) for n, x in ((1, left), (2, right)))
    view = in_memory(0, marks=tuple(marks))
    for on_top, expected in ((None, np.where(left, 1, 2 * right)), ("2", np.where(right, 2, left))):
        labels = painting.as_labels(painting.visible(view, OWN, on_top), SHAPE)
        assert np.array_equal(labels, expected)


@pytest.fixture
def linked():
    """A workspace with one diagnosed lesion on two views, and the views' ids."""
    views = [boxed(in_memory(index), FIRST).view for index in range(2)]
    workspace = Workspace(Pipeline.load())
    workspace.open(views)
    workspace.commit(*lesions.linked(workspace.views, *((v.id, v.marks[0].id) for v in views)))
    for view in views:
        workspace.request((view.id, OWN), ("shape",), diagnosis=True)
    compute(workspace)
    return workspace, *(view.id for view in views)


def edit(workspace, view_id, change, *arguments):
    view = workspace.views[view_id]
    workspace.commit(change(view, view.marks[0].id, *arguments))


def calls(workspace):
    return [view.marks[0].reader_label for view in workspace.views.values()]


def test_a_blind_view_has_no_result_and_lends_none_to_its_partner(linked):
    workspace, blind, other = linked
    edit(workspace, blind, edits.labelled, "benign")
    assert "p_lesion" in workspace.table((other, OWN))[1]
    workspace.blind.add(blind)
    view = workspace.views[blind]
    assert (workspace.finding(view, view.marks[0]), workspace.table((blind, OWN))) == (None, {})
    assert "p_lesion" not in workspace.table((other, OWN))[1]
    assert study_of(workspace, [blind]).results[0].findings == {}
    edit(workspace, blind, edits.overruled)
    assert workspace.pending() == []


def test_a_rejected_mass_does_not_count_for_its_lesion(linked):
    workspace, first, second = linked
    edit(workspace, first, edits.rejected)
    assert "p_lesion" not in workspace.table((second, OWN))[1]


def test_a_result_that_arrives_after_another_edit_is_not_shown(linked):
    workspace, first, _ = linked
    edit(workspace, first, edits.overruled)
    (late,) = workspace.pending()
    workspace.commit(edits.recalibrated(workspace.views[first], (0.1, 0.1)))
    workspace.store([(late, late.run())])
    assert "p_malignant" not in workspace.table((first, OWN))[1]
    compute(workspace)
    area = workspace.table((first, OWN))[1]["area_mm2"]
    assert area == pytest.approx(late.mark.mass.area / 100)


def test_an_edit_after_an_undo_leaves_nothing_to_redo(linked):
    workspace, first, second = linked
    edit(workspace, first, edits.labelled, "benign")
    workspace.undo()
    edit(workspace, second, edits.labelled, "malignant")
    assert (workspace.redo(), calls(workspace)) == ([], ["", "malignant"])


def test_closing_a_view_keeps_undo_from_skipping_a_step_that_it_shared(linked):
    workspace, first, second = linked
    edit(workspace, first, edits.labelled, "benign")
    workspace.commit(*lesions.with_patient(workspace.views, first, "P1"))
    edit(workspace, first, edits.labelled, "malignant")
    workspace.close([second])
    while workspace.undo():
        pass
    assert (calls(workspace), workspace.views[first].patient) == (["benign"], "P1")


def test_an_amendment_survives_undo_and_is_unsaved_only_if_it_is_work(linked):
    workspace, first, second = linked
    workspace.note_saved(workspace.views.values())
    workspace.amend(first, lambda view: replace(view, patient="P1"))
    workspace.amend(second, lambda view: replace(view, patient="P1"), is_work=True)
    assert list(map(workspace.has_unsaved_work, (first, second))) == [False, True]
    workspace.undo()
    assert [(v.patient, v.marks[0].lesion) for v in workspace.views.values()] == [("P1", "")] * 2


def test_exams_and_their_priors():
    about = [("P1", "2024-03-01"), ("p1", "20220301"), ("P1", "2024-03-01"), ("", ""), ("", "")]
    views = [View(str(i), patient=p, date=parse_date(date)) for i, (p, date) in enumerate(about)]
    earlier, later, *unknown = exams_of(views)
    assert [[view.name for view in exam.views] for exam in (earlier, later)] == [["1"], ["0", "2"]]
    assert (earlier.priors, later.priors, len(unknown)) == ((), (earlier,), 2)
