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
    """On the breast's other view, or on the same view of another year, as a run would choose."""
    own = views[key[0]]
    linked = {view.id for view, _ in partners(views.values(), key)}
    for other in views.values() if key in seen else ():
        if other.id == own.id or other.id in linked or other.person != own.person:
            continue
        keys = [[each for each in seen if each[0] == view.id] for view in (own, other)]
        sightings = [[seen[each] for each in on_view] for on_view in keys]
        pairs = []
        if other.exam_key == own.exam_key:
            lesions = joined([own, other], sightings, bundled_weights()["pairing"])
            pairs = [(first[1], second[1]) for first, second in map(sorted, lesions)]
        elif other.title == own.title and all(sightings):
            pairs = likely_links(*([{own.title: x} for x in on_view] for on_view in sightings))
        for ours, theirs in pairs:
            rivals = (view.id for view, _ in partners(views.values(), keys[1][theirs]))
            if keys[0][ours] == key and own.id not in rivals:
                return keys[1][theirs]
    return None
