"""Converting the marks and decisions of release 0.1.0's runs and reviews."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mammoshape.cohort.decisions import SavedDecision, as_listed
from mammoshape.exam.manifest import read_manifest
from mammoshape.exam.mark import Decision, Mark, MaskFile
from mammoshape.exam.saved import SavedView
from mammoshape.exam.view import View, marks_in
from mammoshape.io.first_release import tiff_layout
from mammoshape.io.frames import upright
from mammoshape.io.outlines import read_mask
from mammoshape.mass import Box, Mass
from mammoshape.origins import TRACED, Automatic, Corrected

_DECISIONS: dict[str, Decision] = {
    "accepted": "accepted",
    "corrected": "corrected",
    "rejected": "rejected",
}


def on_todays_pixels(view: View, mark: Mark) -> Mark:
    """The same mass on the image as it is read now.

    That release read only a TIFF's first page, and ignored its orientation tag.
    """
    if view.file is None or (layout := tiff_layout(view.file)) is None:
        return mark
    shape, orientation, frames = layout
    if frames > 1 and mark.frame is None:
        mark = replace(mark, frame=0)
    if orientation == 1:
        return mark

    def turned(mass: Mass) -> Mass:
        pixels = Mass.from_mask(upright(mass.to_mask(), orientation))
        return replace(pixels, origin=mass.origin, doubts=mass.doubts)

    if isinstance(mark.prompt, Box) and (box := mark.prompt.clipped(shape)).area:
        mark = replace(mark, prompt=turned(Mass(np.ones(box.shape, bool), box, shape)).box)
    if mark.mass:
        return replace(mark, mass=turned(mark.mass))
    if mask := mark.mask:

        def stored() -> Mass:
            mass = read_mask(mask.path, np.zeros(shape, bool), mask.outline)
            return turned(replace(mass, origin=mask.origin, doubts=mask.doubts))

        return replace(mark, stored=stored)
    return mark


def format_1_decisions(
    tables: Sequence[Path], folder: Path, cohort: Sequence[View], segmenter: str
) -> list[SavedDecision]:
    """Release 0.1.0 kept only the tables, with `review` and `relabelled` columns, and masks."""
    decisions = []
    own_masks = (folder / "masks").resolve()

    def is_own(mask: MaskFile) -> bool:
        return mask.path.parent.resolve() == own_masks

    given = {m.id: m.mask.origin for _, m in marks_in(cohort) if m.mask and not is_own(m.mask)}
    views = (view for table in tables for view in read_manifest(table, allow_empty=True))
    for view, mark in marks_in(views):
        decision = _DECISIONS.get(mark.cells.get("review", ""), "")
        if not decision and not mark.reader_label:
            continue
        before, mask = as_listed(view, on_todays_pixels(view, mark)), mark.mask
        if mask and is_own(mask):
            origin = given.get(mark.id, Automatic(segmenter, 1) if mark.prompt else TRACED)
            if decision != "accepted" and origin != TRACED:
                origin = Corrected()
            mark = replace(mark, mass=replace(read_mask(mask.path), origin=origin), mask=None)
        mark = on_todays_pixels(view, mark)
        shape = mark.mass.image_shape if mark.mass else ()
        alone = replace(view, shape=shape, marks=(replace(mark, decision=decision, cells={}),))
        decisions.append(SavedDecision(view=SavedView.of(alone, folder), before=before))
    return decisions
