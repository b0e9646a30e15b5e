"""Load the compiled code and the default model before the user's first click."""

import numpy as np

from mammoshape.analysis import analyze
from mammoshape.mass import Box
from mammoshape.sample import mass_shadow


def warm_up() -> None:
    _, shadow = mass_shadow("lobulated", 20, np.random.default_rng(0))
    analyze((shadow * 4095).astype(np.uint16), Box(16, 16, 73, 73), features="all")
