"""The work in hand: its views, the pipeline, their results, and one history of changes."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from psygnal import Signal

from mammoshape.errors import InputError
from mammoshape.exam.assessing import finding_of
from mammoshape.exam.lesions import joined_views, joint_probabilities
from mammoshape.exam.mark import Mark
from mammoshape.exam.rows import mark_columns
from mammoshape.exam.view import Marked, MarkKey, View
from mammoshape.finding import Finding, for_the_screen
from mammoshape.io.tables import Row
from mammoshape.pipeline import Pipeline

type GroupKey = tuple[str, str]  # the view's id, and the group

_HISTORY = 200


@dataclass(frozen=True)
class Request:
    """The results that a group of marks shall have: these features, and a diagnosis or not."""

    features: tuple[str, ...] = ()
    diagnosis: bool = False


@dataclass(frozen=True)
class Task:
    """All that one result depends on. It may run on any thread."""

    view: View
    mark: Mark
    pipeline: Pipeline

    @property
    def key(self) -> tuple[object, ...]:
        view, mark, mass = self.view, self.mark, self.mark.mass
        image = view.fingerprint, mark.frame, view.spacing, view.spacing_source, view.aspect
        outline = mass and (mass.fingerprint, mass.origin, mass.doubts)
        return image, outline, mark.prompt, mark.overruled, self.pipeline.results_key

    def finding(self) -> Finding:
        return finding_of(self.view, self.mark, self.pipeline)

    def run(self) -> Finding | InputError:
        """The finding or the error. Neither holds the image, which a cache must not keep alive."""
        try:
            return replace(self.finding(), image=None)
        except InputError as error:
            return InputError(str(error))


type Computed = tuple[Task, Finding | InputError]


@dataclass(frozen=True)
class _State:
    """What an undo or a redo puts back."""

    views: dict[str, View]
    pipeline: Pipeline | None = None


class Workspace:
    """The only source of truth. Layers and widgets show it, and send their edits to it.

    A result is stored under all that it depends on, so a stale one is simply not found.
    The views in `blind` have no results and no table, whoever asks.
    """

    views_changed = Signal(list)  # their ids
    results_changed = Signal()

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._views: dict[str, View] = {}
        self._saved: dict[str, View] = {}
        self._requests: dict[GroupKey, Request] = {}
        self._results: dict[MarkKey, tuple[object, Finding | InputError]] = {}
        self._undo: deque[_State] = deque(maxlen=_HISTORY)
        self._redo: deque[_State] = deque()
        self.blind: set[str] = set()

    @property
    def views(self) -> Mapping[str, View]:
        return self._views

    @property
    def pipeline(self) -> Pipeline:
        return self._pipeline

    @property
    def requests(self) -> Mapping[GroupKey, Request]:
        return self._requests

    def open(self, views: Iterable[View]) -> None:
        opened = {view.id: view for view in views}
        self._views |= opened
        self._saved |= opened
        self.views_changed.emit(list(opened))

    def close(self, view_ids: Iterable[str]) -> None:
        """Forget these views, with every step in the history that involves them."""
        closed = set(view_ids) & self._views.keys()
        for view_id in closed:
            del self._views[view_id], self._saved[view_id]
        self.withdraw_all(closed)
        self.blind -= closed
        for history in (self._undo, self._redo):
            steps, lost = list(history), set(closed)
            history.clear()
            for state in reversed(steps):
                # Once a step is dropped, undoing an older one of its other views would undo it too.
                if lost.isdisjoint(state.views):
                    history.appendleft(state)
                else:
                    lost.update(state.views)
        self.views_changed.emit([])

    def commit(self, *views: View, results: Iterable[Computed] = ()) -> None:
        """Take edited views, as one step that undo takes back, with any results known of them."""
        self._keep(results)
        changed = {v.id: v for v in views if not _is_same(v, self._views[v.id])}
        if changed:
            self._redo.clear()
            self._undo.append(self._swap(_State(changed)))
            self.views_changed.emit(list(changed))

    def amend(self, view_id: str, change: Callable[[View], View], is_work: bool = False) -> None:
        """Change a view as if it had always been so: undo does not take it back.

        If it `is_work`, it has yet to be saved.
        """
        copies = [self._views, *(state.views for state in (*self._undo, *self._redo))]
        if not is_work:
            copies.append(self._saved)
        for views in copies:
            if view_id in views:
                views[view_id] = change(views[view_id])
        self.views_changed.emit([view_id])

    def use(self, pipeline: Pipeline) -> None:
        """Change the model, threshold or segmenter. Several such changes in a row are one step."""
        now = self._pipeline
        if (pipeline.results_key, pipeline.segmenter) != (now.results_key, now.segmenter):
            before = self._swap(_State({}, pipeline))
            self._redo.clear()
            if not (self._undo and self._undo[-1].pipeline):
                self._undo.append(before)
            self.results_changed.emit()

    def undo(self) -> list[View]:
        """Returns the views that changed, as they were just before."""
        return self._step(self._undo, self._redo)

    def redo(self) -> list[View]:
        return self._step(self._redo, self._undo)

    def _step(self, source: deque[_State], target: deque[_State]) -> list[View]:
        if not source:
            return []
        target.append(before := self._swap(source.pop()))
        self.views_changed.emit(list(before.views))
        return list(before.views.values())

    def _swap(self, state: _State) -> _State:
        """Put this state in place, and give the one that it replaced."""
        replaced = {view_id: self._views[view_id] for view_id in state.views}
        before = _State(replaced, self._pipeline if state.pipeline else None)
        self._views |= state.views
        self._pipeline = state.pipeline or self._pipeline
        return before

    def has_unsaved_work(self, view_id: str) -> bool:
        """Automatic outlines do not count, since their boxes bring them back."""
        return _work_on(self._views[view_id]) != _work_on(self._saved[view_id])

    def note_saved(self, views: Iterable[View]) -> None:
        self._saved |= {view.id: view for view in views if view.id in self._views}

    def note_unsaved(self, view_id: str) -> None:
        self._saved[view_id] = replace(self._views[view_id], marks=())

    def request(
        self, group: GroupKey, features: tuple[str, ...] | None = None, diagnosis: bool = False
    ) -> None:
        """From now on keep these results for a group, beside those that it has."""
        before = self._requests.get(group, Request())
        features = before.features if features is None else features
        self._requests[group] = Request(features, diagnosis or before.diagnosis)
        self.results_changed.emit()

    def withdraw(self, group: GroupKey) -> None:
        self._requests.pop(group, None)

    def withdraw_all(self, view_ids: Collection[str]) -> None:
        """Drop the requests for these views, and their results."""
        self._requests = {k: r for k, r in self._requests.items() if k[0] not in view_ids}
        self._results = {k: r for k, r in self._results.items() if k[0] not in view_ids}

    def task(self, view: View, mark: Mark) -> Task | None:
        request = self._requests.get((view.id, mark.group))
        if mark.mass is None or request is None or view.id in self.blind:
            return None
        model = self._pipeline.model if request.diagnosis else None
        return Task(view, mark, replace(self._pipeline, model=model, features=request.features))

    def pending(self) -> list[Task]:
        """The requested results that are not there."""
        requested = dict.fromkeys(view_id for view_id, _ in self._requests)
        return [task for view_id in requested for task in self.lacking(self._views[view_id])]

    def lacking(self, view: View) -> list[Task]:
        """The same for one view, which need not be committed yet."""
        tasks = (self.task(view, mark) for mark in view.marks)
        return [task for task in tasks if task and self._stored(task) is None]

    def store(self, results: Iterable[Computed]) -> None:
        self._keep(results)
        self.results_changed.emit()

    def _keep(self, results: Iterable[Computed]) -> None:
        for task, outcome in results:
            if task.view.id in self._views:
                self._results[task.view.id, task.mark.id] = task.key, outcome

    def finding(self, view: View, mark: Mark) -> Finding | None:
        outcome = self._stored(self.task(view, mark))
        return outcome if isinstance(outcome, Finding) else None

    def _stored(self, task: Task | None) -> Finding | InputError | None:
        if task is None:
            return None
        key, outcome = self._results.get((task.view.id, task.mark.id), (None, None))
        return outcome if key == task.key else None

    def joint_probabilities(self, view: View) -> dict[str, float]:
        """By mark id, for those of a view whose lesion has other views with a diagnosis."""
        if not (names := {mark.lesion.casefold() for mark in view.marks} - {""}):
            return {}
        marks: list[Marked] = []
        chances: list[float] = []
        person = view.person
        for other in (other for other in self._views.values() if other.person == person):
            for mark in other.marks:
                if mark.lesion.casefold() in names and mark.decision != "rejected":
                    found = self.finding(other, mark)
                    if found and found.prediction in ("benign", "malignant"):
                        marks.append((other, mark))
                        chances.append(found.p_malignant)
        joint = joint_probabilities(marks, chances)
        shared = [i for positions in joined_views(marks) if len(positions) > 1 for i in positions]
        return {marks[i][1].id: joint[i] for i in shared if marks[i][0].id == view.id}

    def table(self, group: GroupKey) -> dict[int, Row]:
        """By number, a row for each mark of a group that has a result or a label."""
        view, rows = self._views[group[0]], dict[int, Row]()
        if view.id in self.blind:
            return rows
        joint = self.joint_probabilities(view)
        for number, mark in sorted(view.group(group[1]).items()):
            said = mark_columns(view, mark)
            if mark.id in joint:
                said["p_lesion"] = joint[mark.id]
            outcome = self._stored(self.task(view, mark))
            if isinstance(outcome, Finding):
                rows[number] = _row(view, mark, outcome, said)
            elif outcome:
                rows[number] = said | {"error": str(outcome)}
            elif mark.mass and (mark.best_label or mark.lesion or mark.opinion):
                rows[number] = said
        return rows


def _row(view: View, mark: Mark, finding: Finding, said: Row) -> Row:
    """In the order of a table: the verdict, the features, what people said, the provenance."""
    row, provenance = for_the_screen(finding.row()), finding.provenance()
    verdict = {name: row[name] for name in ("prediction", "p_malignant") if name in row}
    measured = {k: v for k, v in row.items() if k not in provenance and k != "error"}
    if view.has_image:
        provenance["image"] = view.file.name if view.file else view.name
    if mark.frame is not None:
        provenance["frame"] = mark.frame
    return verdict | measured | said | provenance


def _is_same(one: View, other: View) -> bool:
    edited = "marks", "spacing", "aspect", "patient", "tagged_patient", "is_read", "dismissed"
    return all(getattr(one, name) == getattr(other, name) for name in edited)


def _work_on(view: View) -> object:
    """What a person would lose if the view were closed."""
    marks = [
        replace(mark, mass=mark.mass if mark.keeps_its_outline else None) for mark in view.marks
    ]
    return (marks, view.spacing, view.patient) if marks else None
