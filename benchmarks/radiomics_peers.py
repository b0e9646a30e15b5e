"""pyradiomics and Nyxus, which have no wheels for our Python, timed in another one.

Make that environment with Python 3.11 and `pip install pyradiomics-cuda nyxus`, and name its
interpreter in `PEER_PYTHON`. `peers.in_peer_python` then runs this file there.
"""

import logging
import sys
import timeit
from statistics import median

import numpy as np

TEXTURE_CLASSES = ("firstorder", "glcm", "glrlm", "glszm", "ngtdm", "gldm")


def nyxus():
    from nyxus import Nyxus

    families = ("INTENSITY", "GLCM", "GLRLM", "GLSZM", "NGTDM", "NGLDM")
    groups = [f"*ALL_{family}*" for family in families]
    return Nyxus(groups, coarse_gray_depth=32, n_feature_calc_threads=1).featurize


def pyradiomics(classes, one_direction=False):
    import SimpleITK
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    logging.getLogger("radiomics").setLevel(logging.ERROR)
    # On a 2D image, force2D drops one more axis, which leaves one of the four directions.
    tool = RadiomicsFeatureExtractor(binCount=32, force2D=one_direction, additionalInfo=False)
    tool.disableAllFeatures()
    for name in classes:
        tool.enableFeatureClassByName(name)
    return lambda *arrays: tool.execute(*map(SimpleITK.GetImageFromArray, arrays))


PEERS = {
    "Nyxus": nyxus,
    "pyradiomics": lambda: pyradiomics(TEXTURE_CLASSES),
    "pyradiomics with shape": lambda: pyradiomics((*TEXTURE_CLASSES, "shape2D")),
    "pyradiomics with shape, one direction": lambda: pyradiomics(
        (*TEXTURE_CLASSES, "shape2D"), one_direction=True
    ),
}

if __name__ == "__main__":
    peer, arrays = PEERS[sys.argv[1]](), list(np.load(sys.argv[2]).values())
    pairs = [(arrays[i], arrays[i + 1].view(np.uint8)) for i in range(0, len(arrays), 2)]
    _, *seconds = timeit.repeat(lambda: [peer(*pair) for pair in pairs], number=1, repeat=6)
    print(1000 * median(seconds) / len(pairs))
