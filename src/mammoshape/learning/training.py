"""From a labelled feature table to a validated model."""

from dataclasses import dataclass
from typing import Any

from sklearn.pipeline import Pipeline

from mammoshape import segmentation
from mammoshape.features.catalogue import BY_COLUMN
from mammoshape.learning.classifiers import make_classifier
from mammoshape.learning.conversion import pipeline_bytes
from mammoshape.learning.dataset import Dataset
from mammoshape.learning.validation import FOLDS, cross_validated, validation
from mammoshape.modelfile import Card

THRESHOLD = 0.5
KNN_NOTE = "A KNN file contains its training table: the features and label of every mass."


@dataclass(frozen=True)
class Trained:
    pipeline: Pipeline
    card: Card
    data: Dataset

    def to_bytes(self, **card_changes: Any) -> bytes:
        card = self.card.model_copy(update=card_changes)
        return pipeline_bytes(self.pipeline, card, self.data.values)


def train(data: Dataset, classifier: str, name: str, description: str) -> Trained:
    """Cross-validate by patient for the card's figures, then fit on everything."""
    classifier = classifier.strip().lower()
    pipeline = make_classifier(classifier)
    method = f"{FOLDS}-fold cross-validation by {data.grouped_by}"
    figures = validation(cross_validated(pipeline, data), data, THRESHOLD, description, method)
    segmenter = data.segmenter
    card = Card(
        name=name,
        classifier=classifier,
        features={column: BY_COLUMN[column].version for column in data.columns},
        segmenter=(segmenter, segmentation.VERSIONS[segmenter]) if segmenter else None,
        threshold=THRESHOLD,
        prevalence=data.malignant.mean(),
        training_data=description,
        validation=(figures,),
        notes=(KNN_NOTE,) if classifier == "knn" else (),
    )
    return Trained(pipeline.fit(data.values, data.malignant.astype(int)), card, data)
