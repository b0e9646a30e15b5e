"""The worklist of a run's exams, and the page of each."""

import itertools
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mammoshape.cohort.finished import FinishedRun
from mammoshape.cohort.folder import why_skipped
from mammoshape.cohort.verdicts import Verdict, by_score, verdicts
from mammoshape.detection import NOTHING_FOUND
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import Exam, View, exams_of
from mammoshape.export.pages import page
from mammoshape.export.sharing import shown_name
from mammoshape.export.style import counted
from mammoshape.finding import chance_in
from mammoshape.overview.pictures import Look
from mammoshape.overview.rows import files_of, image_name, shared

_IN_A_ROW, _WIDTH_WITHOUT_A_PICTURE_MM = 4, 100


class ExamPages:
    """`exams` are by the name of their page, which lies in the folder `pages` beside `report`."""

    def __init__(self, run: FinishedRun, report: str, pages: str) -> None:
        self._run, self._report, self._pages = run, report, pages
        self._images = {view.id: row for view, row in run.searched}
        views = {view.id: view for view in (*(view for view, _ in run.searched), *run.views)}
        exams = exams_of(views.values())
        self.exams = {f"exam-{number}.html": exam for number, exam in enumerate(exams, 1)}
        self._name_of = {exam.views[0].id: name for name, exam in self.exams.items()}
        scores = {
            view.id: score for view in views.values() if (score := self._score(view)) is not None
        }
        self._ranked = {self._name_of[e.views[0].id]: s for e, s in by_score(exams, scores)}
        self._next = dict(itertools.pairwise(self._ranked))

    def searched_frame(self, view: View) -> int | None:
        frame = self._images.get(view.id, {}).get("frame")
        return None if frame is None else int(frame)

    def worklist(self) -> dict[str, Any]:
        searched = self._run.searched
        return {
            "worklist": list(map(self._brief, self._ranked)),
            "pages": self._pages,
            "searched": len(searched),
            "skipped": why_skipped(self._run.skipped),
            "image_labels": Counter(
                row["image_label"] for _, row in searched if "image_label" in row
            ),
            "failed_images": [
                shared(row, view, Mark(image_name(view)))
                for view, row in searched
                if "error" in row
            ],
        }

    def page(self, name: str, looks: Mapping[str, Look]) -> bytes:
        """`looks` are by view id."""
        exam, tiles, notes = self.exams[name], list[dict[str, Any]](), []
        for view in sorted(exam.views, key=_hanging_order):
            about = {"score": self._images.get(view.id, {}).get("score")}
            for picture in looks[view.id].pictures.values() or [None]:
                title = view.title or image_name(view)
                if picture and picture.frame is not None:
                    title += f", slice {picture.frame}"
                width = picture.width if picture else _WIDTH_WITHOUT_A_PICTURE_MM
                tiles.append(about | {"title": title, "picture": picture, "width": width})
            said = shared(self._images.get(view.id, {}), view, Mark(""))
            notes += [
                f"{view.title or said['image']}: {said[x]}"
                for x in ("error", "warning")
                if x in said
            ]
        tallest = max((tile["picture"].height for tile in tiles if tile["picture"]), default=100)
        tiles = [tile | {"tallest": tallest} for tile in tiles]
        priors = {self._name_of[prior.views[0].id]: prior for prior in reversed(exam.priors)}
        links = [(f"Earlier exam of {prior.date}", link) for link, prior in priors.items()]
        if name in self._next:
            links.insert(0, ("Next exam", self._next[name]))
        return page(
            "exam.html",
            exam=self._brief(name),
            report=self._report,
            links=links,
            hanging=list(itertools.batched(tiles, _IN_A_ROW, strict=False)),
            notes=notes,
            threshold=self._run.record.settings.get("threshold"),
            thumbnails={k: jpeg for look in looks.values() for k, jpeg in look.thumbnails.items()},
            page_of={
                mark.lesion: link
                for link, prior in reversed(priors.items())
                for view in prior.views
                for mark in view.marks
            },
            nothing_found=NOTHING_FOUND,
        )

    def _score(self, view: View) -> float | None:
        """Without a search, that of its most suspicious mass."""
        if image := self._images.get(view.id):
            return float(image["score"]) if "score" in image else None
        chances = (chance_in(self._run.rows[mark.id]) for mark in view.marks)
        return max((chance for chance in chances if chance is not None), default=None)

    def _brief(self, name: str) -> dict[str, Any]:
        exam = self.exams[name]
        lesions = verdicts(exam, self._run.rows)
        images = [self._images.get(view.id, {}) for view in exam.views]
        labels = {each.label for each in lesions} | {str(x.get("image_label", "")) for x in images}
        rows = [*images, *(self._run.rows[mark.id] for view in exam.views for mark in view.marks)]
        checks = {
            "failure": sum("error" in row for row in rows),
            "warning": sum("warning" in row for row in rows),
            "proposed link": sum(bool(each.proposed) for each in lesions),
            "grown lesion": sum(
                any("doubling_days" in self._run.rows[m.id] for _, m in x.masses) for x in lesions
            ),
        }
        return {
            "page": name,
            "patient": _patient(exam),
            "date": str(exam.date or ""),
            "score": self._ranked[name],
            "views": [view.title or "?" for view in sorted(exam.views, key=_hanging_order)],
            "lesions": [self._lesion(number, each) for number, each in enumerate(lesions, 1)],
            "label": " and ".join(sorted(labels - {""})),
            "checks": [counted(count, noun) for noun, count in checks.items() if count],
        }

    def _lesion(self, number: int, verdict: Verdict) -> dict[str, Any]:
        masses = [
            shared(self._run.rows[mark.id], view, mark) | {"mark_id": mark.id, "title": view.title}
            for view, mark in sorted(verdict.masses, key=lambda pair: _hanging_order(pair[0]))
        ]
        name = shown_name(verdict.name, files_of(*verdict.masses[0]))
        return vars(replace(verdict, name=name)) | {"number": number, "masses": masses}


def _patient(exam: Exam) -> str:
    view = exam.views[0]
    if view.person:
        return shown_name(exam.patient)
    return f"unknown ({image_name(view) if view.file else shown_name(view.name)})"


def _hanging_order(view: View) -> tuple[object, ...]:
    """Right and left back to back: CC, then MLO, then the rest."""
    rank = {"CC": 0, "MLO": 1}.get(view.projection, 2)
    return bool(view.modifier), rank, view.projection, view.side != "R"
