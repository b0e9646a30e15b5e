"""Which of the masses on show may be one lesion, for a person to confirm."""

from collections.abc import Mapping

from mammoshape.exam.lesions import partners
from mammoshape.exam.pairing import joined
from mammoshape.exam.priors import likely_links
from mammoshape.exam.sightings import Sighting, bundled_weights
from mammoshape.exam.view import MarkKey, View


def proposed_partner(
    views: Mapping[str, View], seen: Mapping[MarkKey, Sighting], key: MarkKey
) -> MarkKey | None:
    """The mark that a run would take for the same lesion as this one, if it is not linked yet.

    It lies on the breast's other view, or on the same view of another year.
    """
    if key not in seen:
        return None
    own = views[key[0]]
    linked = {view.id for view, _ in partners(views.values(), key)}
    for other in views.values():
        if other.id == own.id or other.id in linked or other.person != own.person:
            continue
        if partner := dict(_pairs(own, other, seen)).get(key):
            is_taken = any(view.id == own.id for view, _ in partners(views.values(), partner))
            if not is_taken:
                return partner
    return None


def _pairs(
    own: View, other: View, seen: Mapping[MarkKey, Sighting]
) -> list[tuple[MarkKey, MarkKey]]:
    ours, theirs = ([key for key in seen if key[0] == view.id] for view in (own, other))
    if other.exam_key == own.exam_key:
        sightings = [[seen[key] for key in ours], [seen[key] for key in theirs]]
        lesions = joined([own, other], sightings, bundled_weights()["pairing"])
        ranks = [(first, second) for (_, first), (_, second) in map(sorted, lesions)]
    elif other.title == own.title:
        now, before = ([{own.title: seen[key]} for key in keys] for keys in (ours, theirs))
        ranks = likely_links(now, before)
    else:
        return []
    return [(ours[first], theirs[second]) for first, second in ranks]
