"""From each image's candidates to the run's masses: a patient at a time, from the journal."""

import datetime
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mammoshape.cohort.confirmed import ConfirmedLinks
from mammoshape.cohort.journal import NOT_REUSABLE, Entry, Journal
from mammoshape.cohort.layout import Skipped
from mammoshape.cohort.searching import cells_of
from mammoshape.cohort.twins import DUPLICATE
from mammoshape.exam.mark import Mark
from mammoshape.exam.priors import likely_links
from mammoshape.exam.rows import place_columns
from mammoshape.exam.saved import SavedView
from mammoshape.exam.scoring import Cutoff, read_together, score_of
from mammoshape.exam.sightings import Sighting, bundled_weights
from mammoshape.exam.view import Exam, Marked, View, exams_of
from mammoshape.io.tables import Row

PROPOSED_LINK = "proposed_link"
_MOST_PRIORS = 10


@dataclass
class Gathered:
    """`marks` are the given ones, with the masses of each search in place of its row.

    `images` has each searched view, with the mark that asked for the search, and its row.
    """

    marks: list[Marked] = field(default_factory=list)
    images: list[tuple[View, Row]] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


@dataclass
class _FoundLesion:
    """Its masses each have their view and entry. `sightings` are by the view's title."""

    name: str
    masses: list[tuple[View, Entry]]
    sightings: dict[str, Sighting]
    proposed: str = ""


def gather(
    marks: Sequence[Marked], journal: Journal, cutoff: Cutoff, folder: Path, links: ConfirmedLinks
) -> Gathered:
    """The journal gets an entry for each mass that is reported. Paths are relative to `folder`."""
    gathered = Gathered()
    requests = [replace(view, marks=(mark,), id=mark.id) for view, mark in marks if mark.is_search]
    requests = _without_strays(requests, journal, gathered.skipped)
    taken = {mark.lesion.casefold() for _, mark in marks}
    rows: dict[str, Row] = {}
    found: dict[str, list[Marked]] = {view.id: [] for view in requests}
    for _, exams in itertools.groupby(exams_of(requests), lambda exam: exam.views[0].exam_key[0]):
        earlier: list[tuple[datetime.date, list[_FoundLesion]]] = []
        names: dict[object, str] = {}
        for exam in exams:
            lesions = _read(exam, journal, cutoff, taken, rows)
            if exam.date:
                if links.count:
                    _link(lesions, links, names)
                priors = [own for date, own in earlier[-_MOST_PRIORS:] if date < exam.date]
                _propose(lesions, priors)
                earlier.append((exam.date, lesions))
            for lesion in lesions:
                for view, entry in lesion.masses:
                    found[view.id].append((view, _stored(view, entry, lesion, journal)))

    for view, mark in marks:
        if not mark.is_search:
            gathered.marks.append((view, mark))
        elif mark.id in found:
            gathered.marks += sorted(found[mark.id], key=lambda pair: pair[1].number)
    for view in requests:
        gathered.images.append((view, _image_row(view, rows[view.id], len(found[view.id]), folder)))
    return gathered


def _image_row(view: View, outcome: Row, masses: int, folder: Path) -> Row:
    """Its row of `images.csv`. A manifest's column gets a prefix if one of ours has its name."""
    outcome = outcome | {"masses": "" if "error" in outcome else masses}
    row = place_columns(view, Mark(""), folder) | {"id": view.id}
    for name, cell in cells_of(view, view.marks[0]).items():
        is_ours = name in outcome or name in ("warning", "error", "score")
        row[f"manifest_{name}" if is_ours else name] = cell
    return row | outcome


def _without_strays(requests: list[View], journal: Journal, skipped: list[Skipped]) -> list[View]:
    """A folder may hold masks, photographs and copies that no header gave away."""
    first: dict[object, Path] = {}
    strays = set()
    unlisted = (view for view in requests if not view.marks[0].is_listed)
    for view in sorted(unlisted, key=lambda view: (not view.title, len(str(view.file)))):
        assert view.file is not None
        entry = journal.entry(view.marks[0])
        pixels = SavedView.model_validate_json(entry.view).fingerprint[:16]
        about = view.person, view.date, view.title
        # A copy that tells nothing of itself is a duplicate of any image with its pixels.
        twin = first.get((pixels, about) if any(about) else pixels)
        if "skipped" in entry.row:
            skipped.append(Skipped(view.file, str(entry.row["skipped"])))
        elif pixels and twin:
            skipped.append(Skipped(view.file, DUPLICATE, twin))
        else:
            first[pixels, about] = view.file
            first.setdefault(pixels, view.file)
            continue
        strays.add(view.id)
    return [view for view in requests if view.id not in strays]


def _read(
    exam: Exam, journal: Journal, cutoff: Cutoff, taken: set[str], rows: dict[str, Row]
) -> list[_FoundLesion]:
    """The exam's lesions, under names that are not `taken`. It adds its images' `rows`."""
    views, weights = exam.views, bundled_weights()
    entries = [journal.entry(view.marks[0]) for view in views]
    sightings = [[sighting for _, sighting in entry.found] for entry in entries]
    joined = read_together(views, sightings, cutoff, weights["pairing"])
    for view, entry, terms in zip(views, entries, joined.terms, strict=True):
        rows[view.id] = {"score": score_of(terms, weights["score"]), **entry.row}
    lesions = []
    for seen in joined.lesions:
        view = views[seen[0][0]]
        names = lesion_names(view.patient if view.person else view.name, view.side)
        name = next(name for name in names if name.casefold() not in taken)
        taken.add(name.casefold())
        masses = [(views[i], entries[i].found[rank][0]) for i, rank in seen]
        lesions.append(
            _FoundLesion(name, masses, {views[i].title: sightings[i][k] for i, k in seen})
        )
    return lesions


def lesion_names(whose: str, side: str) -> Iterator[str]:
    return (f"{whose}_{side or 'M'}{number}" for number in itertools.count(1))


def _link(lesions: list[_FoundLesion], links: ConfirmedLinks, names: dict[object, str]) -> None:
    """Give lesions that were linked in the last run one name again.

    `names` has this run's name for each such lesion of the patient's earlier exams.
    """
    used = set()
    for lesion in lesions:
        former = (links.lesion_of(SavedView.model_validate_json(x.view)) for _, x in lesion.masses)
        key = next(filter(None, former), None)
        if key and key not in used:
            used.add(key)
            lesion.name = names.setdefault(key, lesion.name)


def _propose(lesions: list[_FoundLesion], earlier: list[list[_FoundLesion]]) -> None:
    """For each new lesion, an unclaimed one at its place in the latest exam that has any."""
    known = {lesion.name for exam in earlier for lesion in exam}
    new = [lesion for lesion in lesions if lesion.name not in known and lesion.masses[0][0].side]
    for since, before in reversed(list(enumerate(earlier, 1))):
        waiting = [lesion for lesion in new if not lesion.proposed]
        later = [lesion for exam in (*earlier[since:], lesions) for lesion in exam]
        claimed = {name for lesion in later for name in (lesion.name, lesion.proposed)}
        free = [lesion for lesion in before if lesion.name not in claimed]
        for now, then in likely_links([x.sightings for x in waiting], [x.sightings for x in free]):
            waiting[now].proposed = free[then].name


def _stored(view: View, entry: Entry, lesion: _FoundLesion, journal: Journal) -> Mark:
    """Add a reported mass to the journal, and give its mark without the outline."""
    saved = SavedView.model_validate_json(entry.view)
    own = saved.marks[0].model_copy(update={"lesion": lesion.name})
    assert own.prompt is not None
    row = dict(entry.row)
    if lesion.proposed:
        row[PROPOSED_LINK] = lesion.proposed
    mark = Mark(own.id, own.prompt.to_prompt(), frame=own.frame, number=own.number)
    mark = replace(mark, lesion=own.lesion, cells=own.cells)
    journal.add(mark, NOT_REUSABLE, Entry(row, saved.line_with(own), entry.files))
    return mark
