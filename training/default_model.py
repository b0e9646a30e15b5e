"""Fit the `default` model, and bundle it with the network that has not seen the held-out patients.

python training/default_model.py NETWORKS MANIFEST [--outside MANIFEST] --source CREDIT

NETWORKS is the folder that diagnosis.py wrote. The manifest has labelled boxes. Folds without a
network there only teach the weights of the measured features.
"""

import argparse
import copy
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import diagnosis
import joblib
import numpy as np
import onnx
from films import FOLDS, HELD_OUT, fold_of
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler

import mammoshape as ms
from mammoshape.exam.manifest import read_manifest
from mammoshape.exam.view import Marked, marks_in
from mammoshape.features import learned
from mammoshape.io.files import write_atomically
from mammoshape.learning.cards import describe
from mammoshape.learning.conversion import pipeline_bytes
from mammoshape.learning.dataset import Dataset, Example, row_fingerprints
from mammoshape.learning.default_features import MEASURED
from mammoshape.learning.evaluation import UNSEEN, Evaluation
from mammoshape.learning.scores import Scores
from mammoshape.mammogram import Array
from mammoshape.modelfile import BUNDLED, Graph, NetworkCard, model_bytes, read_model

COLUMNS = ("learned_malignancy", *MEASURED)
MEASURED_WEIGHT = 0.25
SENSITIVITY = 0.9
SHRINKS = (1, 4, 8)
METHOD = "cross-validation by patient"


def network_row(graph: Graph, pixels: Array, mass: ms.Mass) -> dict[str, float]:
    seen = learned.network_input(pixels, *learned.field_of_view(mass, (1, 1)))
    values = learned.as_features(learned.ask(graph, seen).logits)
    return {feature.name: value for feature, value in zip(learned.FEATURES, values, strict=True)}


def examples_of(marks: Sequence[Marked], network: Path, shrink: int = 1) -> list[Example]:
    """The masses as a user would analyse them, on images with `shrink` times coarser pixels."""
    graph, examples = read_model(network, NetworkCard)[0], []
    cv2.setNumThreads(1)
    for view, mark in marks:
        factor = min(max(1 / shrink, 6 / min(mark.prompt.shape)), 1)
        pixels = cv2.resize(view.image().pixels, None, None, factor, factor, cv2.INTER_AREA)
        box = ms.Box(*(factor * corner for corner in mark.prompt.corners))
        finding = ms.analyze(pixels, box, None, features=("area_mm2", *MEASURED))
        finding.features.update(network_row(graph, pixels, finding.mass))
        examples.append(Example(view, mark, finding.features))
    return examples


def folds_of(data: Dataset) -> Array:
    return np.array([fold_of(view) for view, _ in data.marks])


def out_of_fold(marks: Sequence[Marked], networks: Path, shrink: int) -> Dataset:
    """Each mass is scored by the network that has not seen its patient. They come fold by fold."""
    parts = joblib.Parallel(-1)(
        joblib.delayed(examples_of)([x for x in marks if fold_of(x[0]) == fold], path, shrink)
        for fold in range(FOLDS)
        if (path := networks / f"fold-{fold}.onnx").exists()
    )
    return Dataset(tuple(example for part in parts for example in part), COLUMNS)


def combined(data: Dataset) -> Pipeline:
    """Log odds of the network's score plus a fixed share of those of the measured features.

    It learns nothing from the score's column, so that column may come from any network.
    """
    scaler = MinMaxScaler((-1, 1), clip=True)
    pipeline = make_pipeline(
        SimpleImputer(strategy="median"), scaler, LogisticRegression(alpha=1 / 0.3)
    )
    values = data.values.copy()
    values[:, 0] = 0
    pipeline.fit(values, data.malignant.astype(int))
    scaler.scale_[0], scaler.min_[0] = 1 / 20, 0  # the score spans about -10 to 10
    pipeline[-1].coef_ *= MEASURED_WEIGHT
    pipeline[-1].coef_[0, 0] = 20
    return pipeline


def calibrated(
    pipeline: Pipeline, copies: Sequence[Array], malignant: Array
) -> tuple[Pipeline, float]:
    """Platt scaling on the full-size copy, and a threshold that holds on the next copy too."""
    platt = LogisticRegression(alpha=0.01).fit(
        pipeline.decision_function(copies[0])[:, None], malignant
    )
    pipeline = copy.deepcopy(pipeline)
    pipeline[-1].coef_ *= platt.coef_[0, 0]
    pipeline[-1].intercept_ = pipeline[-1].intercept_ * platt.coef_[0, 0] + platt.intercept_
    cancers = (pipeline.predict_proba(values[malignant])[:, 1] for values in copies[:2])
    return pipeline, np.floor(100 * min(np.quantile(p, 1 - SENSITIVITY) for p in cancers)) / 100


def cross_validate(copies: Sequence[Dataset], everyone: Dataset) -> tuple[Array, Array]:
    """Each copy's probabilities, and each mass's threshold.

    A fold's network and feature weights learn from the other folds. Calibration and threshold
    need masses that this network has not seen, so they learn from the fold's other patients.
    """
    tables, folds = [data.values for data in copies], folds_of(copies[0])
    malignant, groups = copies[0].malignant, copies[0].groups
    probabilities, thresholds = np.empty((len(tables), len(folds))), np.empty(len(folds))
    for fold in np.unique(folds):
        pipeline = combined(everyone.subset(folds_of(everyone) != fold))
        rows = np.flatnonzero(folds == fold)
        for others, own in GroupKFold(10).split(rows, groups=groups[rows]):
            others, own = rows[others], rows[own]
            model, thresholds[own] = calibrated(
                pipeline, [t[others] for t in tables], malignant[others]
            )
            probabilities[:, own] = [model.predict_proba(table[own])[:, 1] for table in tables]
    return probabilities, thresholds


def network_figures(data: Dataset) -> dict[str, float]:
    targets = np.array([diagnosis.targets_of(example.mark) for example in data.examples])
    outputs = replace(data, columns=tuple(feature.name for feature in learned.FEATURES)).values
    figures = {}
    for i, feature in enumerate(learned.FEATURES[: diagnosis.LIKENESS]):
        known = ~np.isnan(targets[:, i])
        if len(set(targets[known, i])) == 2:
            figures[f"AUC of {feature.name}"] = roc_auc_score(targets[known, i], outputs[known, i])
    return figures


def bundle_network(path: Path, learnt: Dataset, unseen: Dataset) -> None:
    """Its card also knows its training masses by their values, for tables without images."""
    card = read_model(path, NetworkCard)[1]
    rows = (row_fingerprints(example.row, ()) for example in learnt.examples)
    changes = {
        "figures": network_figures(unseen),
        "notes": (*card.notes, f"Figures are from {METHOD}."),
        "fingerprints": tuple(sorted(set(card.fingerprints).union(*rows))),
    }
    print(*(f"{name}: {value:.3f}" for name, value in changes["figures"].items()), sep="\n")
    content = model_bytes(onnx.load(path), card.model_copy(update=changes))
    write_atomically(BUNDLED / "network.onnx", content)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", type=Path)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--outside", type=Path, help="a cohort that is only reported")
    parser.add_argument("--source", required=True, help="the data's credit, for the card")
    parser.add_argument("--names", nargs=2, default=["the training data", "another cohort"])
    arguments = parser.parse_args()
    own, other = (f"loose boxes of {name}" for name in arguments.names)
    marks = marks_in(read_manifest(arguments.manifest))
    network = arguments.networks / f"fold-{HELD_OUT}.onnx"
    copies = [out_of_fold(marks, arguments.networks, shrink) for shrink in SHRINKS]
    halves = joblib.Parallel(-1)(joblib.delayed(examples_of)(marks[i::2], network) for i in (0, 1))
    everyone = Dataset(tuple(example for half in halves for example in half), COLUMNS)
    learnt, folds = everyone.subset(folds_of(everyone) != HELD_OUT), folds_of(copies[0])
    bundle_network(network, learnt, copies[0])  # first, since the model's card takes its version

    probabilities, thresholds = cross_validate(copies, everyone)
    about = [own if shrink == 1 else f"{own}, shrunk {shrink} times" for shrink in SHRINKS]
    results = [
        Evaluation(data, [Scores.of_model("default", p, thresholds, data, METHOD)]).card_figures(
            name
        )
        for p, data, name in zip(probabilities, copies, about, strict=True)
    ]
    fitted_on = [data.subset(folds != HELD_OUT) for data in copies]
    data, tables = fitted_on[0], [each.values for each in fitted_on]
    pipeline, threshold = calibrated(combined(learnt), tables, data.malignant)
    unseen = {own: copies[0].subset(folds == HELD_OUT)}
    if arguments.outside:
        outside = examples_of(marks_in(read_manifest(arguments.outside)), network)
        unseen[other] = Dataset(tuple(outside), COLUMNS)
    for name, cohort in unseen.items():
        chances = pipeline.predict_proba(cohort.values)[:, 1]
        scores = Scores.of_model("default", chances, threshold, cohort, UNSEEN)
        results.append(Evaluation(cohort, [scores]).card_figures(name))

    first, *rest = results
    figures = (*first, *(by_mass for by_mass, *_ in rest))
    print(*figures, sep="\n")
    chances = probabilities[0][folds != HELD_OUT]
    card = describe(pipeline, data, chances, "default", arguments.source)
    prints = tuple(sorted(set().union(*learnt.fingerprints())))
    changes = {"validation": figures, "fingerprints": prints}
    card = card.with_threshold(threshold).model_copy(update=changes)
    write_atomically(BUNDLED / "default.onnx", pipeline_bytes(pipeline, card, data.values))


if __name__ == "__main__":
    main()
