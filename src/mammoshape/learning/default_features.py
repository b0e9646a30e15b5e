"""The features that a model learns from when the user names none."""

from dataclasses import replace

import numpy as np

from mammoshape.diagnosis.factors import SCORE
from mammoshape.errors import InputError
from mammoshape.features.catalogue import SETS
from mammoshape.learning.dataset import Dataset
from mammoshape.learning.validation import FOLDS, fewest_patients
from mammoshape.origins import Traced

AUTO = "auto"
_PAPER = tuple(feature.name for feature in SETS["paper"])
# A segmenter's outline has little fine detail, so two of these measure the margin's grey values.
_AUTOMATIC = (SCORE, "convexity", "radial_angle", "acutance")
# These change little with resolution. The bundled `default` takes them too.
MEASURED = (
    *("convexity", "iec", "radial_angle", "ring_contrast", "acutance"),
    *(f"radial_energy_{band}_medium" for band in ("inner", "edge", "outer")),
    *(f"inward_gradient_{band}_coarse" for band in ("edge", "outer")),
)
CANDIDATES = tuple(dict.fromkeys((*_AUTOMATIC, *_PAPER, *MEASURED)))


def with_default_features(data: Dataset) -> tuple[Dataset, str]:
    """Keep the columns that suit these masses, and say in a sentence which they are.

    `data` comes with as many of the `CANDIDATES` as its source can give.
    """
    is_known = np.mean(~np.isnan(data.values), axis=0) > 0.5
    known = {name for name, has in zip(data.columns, is_known, strict=True) if has}
    is_traced = np.mean([example.row.origin == Traced() for example in data.examples]) > 0.5
    # The network's score is too good on its own training patients, so enough others must remain.
    unseen = ~data.seen(columns=[SCORE]) if SCORE in known else np.zeros(len(data.examples), bool)
    has_score = fewest_patients(data.malignant[unseen], data.groups[unseen]) >= FOLDS
    if has_score and is_traced and known >= set(_PAPER):
        columns, what = (SCORE, *_PAPER), "the network's score and the paper's eight"
    elif has_score and known >= set(_AUTOMATIC):
        columns, what = _AUTOMATIC, "the network's score and three measures of shape and margin"
    elif known >= set(MEASURED):
        columns, what = MEASURED, "ten measures of shape and margin, without the network's score"
    elif known >= set(_PAPER):
        columns, what = _PAPER, "the paper's eight, which need finely traced outlines"
    else:
        raise InputError("This table lacks the usual features. Name its columns with --features.")
    return replace(data, columns=columns), f"The features are {what}."
