"""From labelled masses to a validated model."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from mammoshape.features.catalogue import BY_COLUMN
from mammoshape.learning.classifiers import make_classifier, one_thread
from mammoshape.learning.conversion import holds_training_rows, pipeline_bytes
from mammoshape.learning.dataset import Dataset
from mammoshape.learning.evaluation import Evaluation, evaluation
from mammoshape.learning.validation import FOLDS, cross_validated
from mammoshape.mammogram import Array
from mammoshape.modelfile import PERCENTILES, Card, Profile
from mammoshape.origins import Automatic

THRESHOLD = 0.5
TRAINING_TABLE_NOTE = "A KNN or SVM file contains its training table, or rows of it."


@dataclass(frozen=True)
class Trained:
    pipeline: Pipeline
    card: Card
    evaluation: Evaluation

    def to_bytes(self, **card_changes: Any) -> bytes:
        card = self.card.model_copy(update=card_changes)
        return pipeline_bytes(self.pipeline, card, self.evaluation.data.values)


@one_thread()
def train(data: Dataset, classifier: str, name: str, description: str) -> Trained:
    """Cross-validate by patient for the card's figures, then fit on everything."""
    pipeline = make_classifier(classifier)
    data = data.without_empty_columns().unseen()
    method = f"{FOLDS}-fold cross-validation by {data.grouped_by}"
    held_out = evaluation(cross_validated(pipeline, data), data, THRESHOLD, description, method)
    pipeline.fit(data.values, data.malignant.astype(int))
    card = describe(pipeline, data, held_out.probabilities, name, description)
    return Trained(pipeline, card.model_copy(update={"validation": (held_out.figures,)}), held_out)


def describe(
    pipeline: Pipeline, data: Dataset, probabilities: Array, name: str, description: str
) -> Card:
    """The card of a pipeline that was fitted on `data`, without validation figures."""
    malignant, origins = data.malignant, Counter(example.row.origin for example in data.examples)
    automatic = next((o for o, _ in origins.most_common() if isinstance(o, Automatic)), None)
    profiles = {}
    for column, values in zip(
        (*data.columns, "p_malignant"), (*data.values.T, probabilities), strict=True
    ):
        known = [values[rows & ~np.isnan(values)] for rows in (~malignant, malignant)]
        if all(map(len, known)):
            benign, sick = (np.percentile(part, PERCENTILES).tolist() for part in known)
            profiles[column] = Profile(benign=benign, malignant=sick)
    return Card(
        name=name,
        classifier=type(pipeline[-1]).__name__,
        features={c: BY_COLUMN[c].version if c in BY_COLUMN else 0 for c in data.columns},
        segmenter=(automatic.segmenter, automatic.version) if automatic else None,
        origins=tuple(sorted({origin.kind if origin else "unknown" for origin in origins})),
        knows_images=data.knows_images,
        threshold=THRESHOLD,
        prevalence=malignant.mean(),
        training_data=description,
        profiles=profiles,
        fingerprints=tuple(sorted(set().union(*data.fingerprints()))),
        notes=(TRAINING_TABLE_NOTE,) if holds_training_rows(pipeline) else (),
    )
