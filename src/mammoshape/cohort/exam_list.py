"""The reading room's way through a cohort, one exam at a time."""

import hashlib
from collections.abc import Sequence

from mammoshape.cohort.review import Reader
from mammoshape.exam.view import Exam, View, exams_of
from mammoshape.exam.workspace import Workspace
from mammoshape.export.style import counted


class ExamList:
    """A patient's latest exam comes first. For a blind reader the patients are shuffled, since
    cohorts are often sorted by their pathology."""

    def __init__(self, workspace: Workspace, views: Sequence[View], reader: Reader) -> None:
        self._workspace, self.reader = workspace, reader
        by_patient: dict[object, list[Exam]] = {}
        for exam in exams_of(view for view in views if view.has_image):
            by_patient.setdefault(exam.views[0].exam_key[0], []).insert(0, exam)
        patients = list(by_patient.values())
        if reader.is_blind:
            patients.sort(key=self._lot)
        self.exams = [exam for own in patients for exam in own]
        self.places = {view.id: i for i, exam in enumerate(self.exams) for view in exam.views}
        self._folders = {view.file.parent for view in views if view.file}
        self.current, self.unreadable = 0, set[str]()

    def views(self, place: int) -> list[View]:
        """As they are now."""
        return [self._workspace.views[view.id] for view in self.exams[place].views]

    def is_read(self, place: int) -> bool:
        return all(view.is_read or view.id in self.unreadable for view in self.views(place))

    def next_unread(self, start: int) -> int | None:
        """From there on, and then from the top."""
        places = [*range(start, len(self.exams)), *range(start)]
        return next((place for place in places if not self.is_read(place)), None)

    def priors_of(self, view: View) -> list[View]:
        """The same view in the patient's earlier exams, the latest first."""
        if not view.title:
            return []
        priors = reversed(self.exams[self.places[view.id]].priors)
        same = (each for exam in priors for each in exam.views if each.title == view.title)
        return [self._workspace.views[each.id] for each in same]

    def name(self, place: int) -> str:
        """A blind reader sees only a number, since ids and file names may tell the pathology."""
        exam = self.exams[place]
        whose = f"Exam {place + 1}" if self.reader.is_blind else (exam.patient or self._file(exam))
        return f"{whose}, {exam.date}" if exam.date else whose

    def state(self, place: int) -> str:
        masses = sum(len(view.masses) for view in self.views(place))
        if self.unreadable.issuperset(view.id for view in self.views(place)):
            return "cannot be read"
        marked = counted(masses, "mark") if masses else ""
        return f"read, {marked or 'no mass'}" if self.is_read(place) else marked

    def _file(self, exam: Exam) -> str:
        """Where images lie in several folders, theirs often names the patient."""
        view = exam.views[0]
        if view.file and len(self._folders) > 1:
            return f"{view.file.parent.name}/{view.file.stem}"
        return view.name

    def _lot(self, exams: list[Exam]) -> bytes:
        """A patient's place in the shuffle: the same in each sitting, another for each reader."""
        whose = exams[0].patient or exams[0].views[0].name
        return hashlib.sha256(f"{self.reader.name.casefold()} {whose}".encode()).digest()

    def __str__(self) -> str:
        places = range(len(self.exams))
        read = sum(self.is_read(n) and any(x.is_read for x in self.views(n)) for n in places)
        return f"{self.current + 1} of {len(self.exams)} ({read} read): {self.name(self.current)}"
