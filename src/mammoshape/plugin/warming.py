"""Loading and compiling, off the GUI thread and before the user's first click."""

import functools
import sys
from concurrent.futures import Future

import numpy as np
from napari.layers import Image, Labels, Shapes

from mammoshape.detection import as_detector
from mammoshape.display.sketches import borders_of
from mammoshape.features.inspection import constructions
from mammoshape.mass import Box
from mammoshape.pipeline import analyze
from mammoshape.plugin.jobs import Job, in_thread, pause
from mammoshape.sample import mass_shadow
from mammoshape.units import millimetres_in

# Qt lets go of Python's lock hundreds of times a frame. By default, a busy thread then keeps it
# for 5 ms each time.
_SWITCH_SECONDS = 1e-4


@functools.cache
def warm_up() -> tuple[Future[None], Future[None]]:
    """The first future is done when napari's layers are quick to make, the second when all is."""
    sys.setswitchinterval(min(sys.getswitchinterval(), _SWITCH_SECONDS))
    millimetres_in(["mm"])  # two threads must not both be the first to use pint
    layers = in_thread(_make_layers)
    return layers, in_thread(functools.partial(_analyse, after=layers))


def before_a_layer() -> Job:
    """Wait until a shapes or labels layer can be made without holding up the window."""
    yield warm_up()[0].result
    yield from pause()


def _make_layers() -> None:
    Shapes(ndim=2).add_rectangles(np.array([(0, 0), (9, 9)]))
    Labels(np.ones((8, 8), np.uint8))
    Image(np.ones((8, 8), np.uint16), units=("mm", "mm"))


def _analyse(after: Future[None]) -> None:
    after.result()
    pixels = (mass_shadow("lobulated", 20, np.random.default_rng(0))[1] * 4095).astype(np.uint16)
    finding = analyze(pixels, Box(16, 16, 73, 73))
    finding.explain()
    borders_of(finding.mass)
    as_detector("auto")
    constructions(pixels, analyze(pixels, finding.mass, features="all").mass)
