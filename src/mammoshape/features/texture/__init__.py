"""IBSI's texture families in 2D.

Each function here takes grey levels that are already quantised, as whole numbers from 1, and a
mask. `mammoshape.measure` quantises an image first.
"""

from mammoshape.features.texture.cooccurrence import glcm
from mammoshape.features.texture.neighbours import ngldm, ngtdm
from mammoshape.features.texture.run_lengths import glrlm
from mammoshape.features.texture.statistics import intensity_statistics
from mammoshape.features.texture.zones import glszm

__all__ = ["glcm", "glrlm", "glszm", "intensity_statistics", "ngldm", "ngtdm"]
