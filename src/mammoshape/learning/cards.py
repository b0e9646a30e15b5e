"""What a model's card says of the masses that it learnt from."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from sklearn.pipeline import Pipeline

from mammoshape.errors import InputError
from mammoshape.features.catalogue import BY_COLUMN
from mammoshape.io.columns import NAMES
from mammoshape.io.tables import column_key
from mammoshape.learning.conversion import holds_training_rows
from mammoshape.learning.dataset import Dataset
from mammoshape.mammogram import Array
from mammoshape.modelfile import FORMAT_VERSION, PERCENTILES, Card, Profile
from mammoshape.origins import Automatic
from mammoshape.texture_settings import USUAL

TRAINING_TABLE_NOTE = "A KNN or SVM file contains its training table, or rows of it."
_OUTPUTS = ("p_malignant", "p_lesion", "threshold")
_LABELS = ("label", *NAMES["label"].split())
_IDS = ("id", "patient", *NAMES["patient"].split(), "lesion", *NAMES["lesion"].split())


def check_inputs(columns: Iterable[str]) -> None:
    """Refuse the columns that would give the answer away."""
    for name in map(column_key, columns):
        if name in _LABELS:
            raise InputError(f"'{name}' is what a model must find, so it cannot be a feature.")
        if name in _IDS:
            raise InputError(f"'{name}' only names a case, so it cannot be a feature.")
        if name in _OUTPUTS:
            raise InputError(
                f"{name} is a model's output, so a model that needs it could not run. "
                "To fit probabilities to your own masses, use calibrate."
            )


def describe(
    pipeline: Pipeline, data: Dataset, probabilities: Array, name: str, description: str
) -> Card:
    """The card of a pipeline that was fitted on `data`, without validation figures."""
    check_inputs(data.columns)
    origins = Counter(example.row.origin for example in data.examples)
    automatic = next((o for o, _ in origins.most_common() if isinstance(o, Automatic)), None)
    return Card(
        # Older releases can open it unless it has texture settings of its own.
        format_version=1 if data.texture in (None, USUAL) else FORMAT_VERSION,
        name=name,
        classifier=type(pipeline[-1]).__name__,
        features={c: BY_COLUMN[c].version if c in BY_COLUMN else 0 for c in data.columns},
        segmenter=(automatic.segmenter, automatic.version) if automatic else None,
        origins=tuple(sorted({origin.kind if origin else "unknown" for origin in origins})),
        knows_images=data.knows_images,
        prevalence=data.malignant.mean(),
        training_data=description,
        profiles=profiles_of(data, probabilities),
        texture=data.texture,
        fingerprints=tuple(sorted(set().union(*data.fingerprints()))),
        notes=(TRAINING_TABLE_NOTE,) if holds_training_rows(pipeline) else (),
    )


def profiles_of(data: Dataset, probabilities: Array) -> dict[str, Profile]:
    """The percentiles of each feature and of the probability, in each class."""
    profiles, columns = {}, (*data.columns, "p_malignant")
    for column, values in zip(columns, (*data.values.T, probabilities), strict=True):
        known = [values[rows & ~np.isnan(values)] for rows in (~data.malignant, data.malignant)]
        if all(map(len, known)):
            benign, sick = (np.percentile(part, PERCENTILES).tolist() for part in known)
            profiles[column] = Profile(benign=benign, malignant=sick)
    return profiles
