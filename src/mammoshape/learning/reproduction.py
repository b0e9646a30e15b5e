"""The paper's experiments: its Tables 3 to 6, and its claim that XRDM is quicker than RDM."""

import itertools
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.metrics import roc_auc_score

from mammoshape.cohort.batches import IN_THIS_PROCESS, Failure, run_marks
from mammoshape.exam.assessing import image_of, outline_of
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import Marked, View
from mammoshape.features import boundary, subject_of
from mammoshape.features.catalogue import SETS
from mammoshape.features.outline import outline
from mammoshape.io.tables import Row
from mammoshape.learning.classifiers import make_classifier, one_thread
from mammoshape.learning.dataset import Dataset
from mammoshape.learning.validation import FOLDS, check_patients
from mammoshape.mammogram import Array
from mammoshape.pipeline import Pipeline

FEATURES = "paper,rdm"
THRESHOLD = 0.5
TRAINING, TESTING = 120, 130  # masses of each class in the paper
# Feature set: the paper's table, then its (sensitivity, specificity) in percent by classifier.
CLAIMS = {
    "region": (3, {"knn": (95.45, 92.96), "mlp": (96.70, 94.50)}),
    "boundary": (4, {"knn": (95.10, 93.67), "mlp": (97.90, 94.20)}),
    "rdm": (5, {"knn": (89.74, 85.22), "mlp": (86.88, 85.43)}),
    "xrdm": (5, {"knn": (90.28, 89.64), "mlp": (88.88, 92.82)}),
    "paper": (6, {"knn": (97.10, 94.53), "mlp": (96.74, 95.63)}),
}
_TIMED_MASSES, _TIMED_CALLS = 100, 20


def balanced_split(data: Dataset, random: np.random.Generator) -> tuple[Array, Array]:
    """Up to 240 training and 260 test rows, each half malignant, with no patient in both."""
    groups, malignant = data.groups, data.malignant
    patients = random.permutation(np.unique(groups))
    trains = np.zeros(len(groups), bool)
    for has_cancer in (False, True):
        kind = patients[np.isin(patients, groups[malignant]) == has_cancer]
        trains |= np.isin(groups, kind[: round(len(kind) * TRAINING / (TRAINING + TESTING))])

    def draw(side: Array, most: int) -> Array:
        classes = [np.flatnonzero(side & (malignant == value)) for value in (False, True)]
        size = min(most, *map(len, classes))
        return np.concatenate([random.choice(rows, size, replace=False) for rows in classes])

    return draw(trains, TRAINING), draw(~trains, TESTING)


@one_thread()
def paper_tables(data: Dataset, repeats: int) -> list[Row]:
    """Means and standard deviations over seeded splits, in percent, beside the paper's figures."""
    check_patients(data, 2 * FOLDS, "The paper's experiment")
    random, malignant = np.random.default_rng(0), data.malignant
    splits = [balanced_split(data, random) for _ in range(repeats)]
    sizes = np.mean([[len(part) for part in split] for split in splits], axis=0)
    rows: list[Row] = []
    for name, classifier in itertools.product(CLAIMS, ("knn", "mlp")):
        values = replace(data, columns=tuple(feature.name for feature in SETS[name])).values
        scores = []
        for fit, test in splits:
            pipeline = make_classifier(classifier).fit(values[fit], malignant[fit])
            p, truth = pipeline.predict_proba(values[test])[:, 1], malignant[test]
            called = p >= THRESHOLD
            scores.append(
                [called[truth].mean(), 1 - called[~truth].mean(), roc_auc_score(truth, p)]
            )
        mean, spread = np.mean(scores, axis=0), np.std(scores, axis=0)
        table, claims = CLAIMS[name]
        row: Row = {"table": table, "features": name, "classifier": classifier}
        for i, rate in enumerate(("sensitivity", "specificity")):
            row |= {rate: 100 * mean[i], f"{rate}_sd": 100 * spread[i]}
            row[f"{rate}_paper"] = claims[classifier][i]
        rows.append(row | {"auc": mean[2], "training": sizes[0], "test": sizes[1]})
    return rows


def rdm_and_xrdm_microseconds(marks: Sequence[Marked], pipeline: Pipeline) -> tuple[float, float]:
    """The median time of each from a ready contour; XRDM's includes finding its points."""

    def time_both(view: View, mark: Mark) -> list[float]:
        subject = subject_of(None, outline_of(mark, image_of(view, mark), pipeline))
        outline(subject)
        ready, times = subject.steps, []
        for function in (boundary.rdm, boundary.xrdm):
            start = time.perf_counter()
            for _ in range(_TIMED_CALLS):
                subject.steps = dict(ready)
                function(subject)
            times.append((time.perf_counter() - start) / _TIMED_CALLS * 1e6)
        return times

    timed = run_marks(marks[:_TIMED_MASSES], time_both, IN_THIS_PROCESS)
    rdm, xrdm = np.median([times for _, times in timed if not isinstance(times, Failure)], axis=0)
    return rdm, xrdm
