"""The selected mass's description, calipers and explanation. They are too slow for every mass."""

import contextlib
from dataclasses import dataclass, replace

from mammoshape.description import Description, describe
from mammoshape.diagnosis import NOT_ASSESSABLE
from mammoshape.diagnosis.explanation import Explanation
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import View
from mammoshape.features import subject_of
from mammoshape.features.declaration import Undefined
from mammoshape.features.size import calipers
from mammoshape.finding import Finding
from mammoshape.mammogram import Array


@dataclass(frozen=True, eq=False)
class Details:
    """`calipers` has the ends of the long and of the short axis."""

    description: Description
    calipers: Array | None
    explanation: Explanation | None


def details_of(view: View, mark: Mark, finding: Finding | None) -> Details:
    """Without a finding, they hold nothing that a model has said."""
    assert mark.mass is not None
    image, ends, explanation = view.image(mark.frame), None, None
    spacing = image.spacing if image else view.spacing
    with contextlib.suppress(Undefined):
        ends = calipers(subject_of(image, mark.mass, spacing))
    if finding and finding.model and finding.prediction != NOT_ASSESSABLE:
        explanation = replace(finding, image=image).explain()
    words = finding.words if finding else {}
    return Details(describe(image, mark.mass, spacing, words), ends, explanation)
