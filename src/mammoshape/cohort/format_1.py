"""Marks of release 0.1.0's runs and reviews, which saw neither a TIFF's pages nor its turn."""

from dataclasses import replace

import numpy as np

from mammoshape.exam.mark import Mark
from mammoshape.exam.view import View
from mammoshape.io.first_release import tiff_layout
from mammoshape.io.image_file import upright
from mammoshape.io.outlines import read_mask
from mammoshape.mass import Box, Mass


def on_todays_pixels(view: View, mark: Mark) -> Mark:
    """The same mass on the image as it is read now."""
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
