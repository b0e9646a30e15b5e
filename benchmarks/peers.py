"""Other tools, set to do the same work: pip install scikit-image nyxus pyradiomics-cuda"""

import logging
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from mammoshape.mammogram import Array

Peer: TypeAlias = Callable[[Array, Array], object]
TEXTURE_CLASSES = ("firstorder", "glcm", "glrlm", "glszm", "ngtdm", "gldm")


def regionprops() -> Peer:
    from skimage.measure import regionprops_table

    wanted = (
        *("area", "perimeter_crofton", "solidity", "eccentricity", "feret_diameter_max"),
        *("axis_major_length", "axis_minor_length"),
    )
    return lambda image, mask: regionprops_table(mask.view(np.uint8), properties=wanted)


def nyxus() -> Peer:
    from nyxus import Nyxus

    families = ("INTENSITY", "GLCM", "GLRLM", "GLSZM", "NGTDM", "NGLDM")
    groups = [f"*ALL_{family}*" for family in families]
    tool = Nyxus(groups, coarse_gray_depth=32, n_feature_calc_threads=1)
    return lambda image, mask: tool.featurize(image, mask.view(np.uint8))


def pyradiomics(classes: tuple[str, ...] = TEXTURE_CLASSES) -> Peer:
    import SimpleITK
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    logging.getLogger("radiomics").setLevel(logging.ERROR)
    tool = RadiomicsFeatureExtractor(binCount=32, force2D=True, additionalInfo=False)
    tool.disableAllFeatures()
    for name in classes:
        tool.enableFeatureClassByName(name)
    return lambda image, mask: tool.execute(
        *map(SimpleITK.GetImageFromArray, (image, mask.view(np.uint8)))
    )
