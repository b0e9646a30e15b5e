"""The `default` model: the network's score and a few measured features, calibrated."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import backbones
import cv2
import network
import numpy as np
import onnx
import recipe
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler

import mammoshape as ms
from mammoshape import fingerprints
from mammoshape.doubts import NO_MASS
from mammoshape.exam.manifest import read_manifest
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import Marked, View, marks_in
from mammoshape.features import learned
from mammoshape.io.files import write_atomically
from mammoshape.learning.conversion import pipeline_bytes
from mammoshape.learning.dataset import Dataset, Example, row_fingerprints
from mammoshape.learning.evaluation import evaluation
from mammoshape.learning.training import describe
from mammoshape.mammogram import Array
from mammoshape.modelfile import BUNDLED, Graph, NetworkCard, model_bytes, read_model

# Features that change little with resolution.
MEASURED = (
    *("convexity", "iec", "radial_angle", "ring_contrast", "acutance"),
    *(f"radial_energy_{band}_medium" for band in ("inner", "edge", "outer")),
    *(f"inward_gradient_{band}_coarse" for band in ("edge", "outer")),
)
COLUMNS = ("learned_malignancy", *MEASURED)
MEASURED_WEIGHT = 0.25
SENSITIVITY = 0.9
SHRINKS = (1, 4, 8)
CBIS, MIAS = "loose boxes of CBIS-DDSM", "loose boxes of mini-MIAS"
METHOD = "5-fold cross-validation by patient"


def network_row(graph: Graph, pixels: Array, mass: ms.Mass) -> dict[str, float]:
    seen = learned.network_input(pixels, *learned.field_of_view(mass, (1, 1)))
    values = learned.as_features(learned.read(graph, seen).logits)
    return {feature.name: value for feature, value in zip(learned.FEATURES, values, strict=True)}


def example(view: View, mark: Mark, graph: Graph, shrink: int) -> Example:
    """The mass as a user would analyse it, on an image with `shrink` times coarser pixels."""
    factor = max(1 / shrink, 6 / min(mark.prompt.shape))
    pixels = cv2.resize(ms.read_image(view.file).pixels, None, None, factor, factor, cv2.INTER_AREA)
    box = ms.Box(*(factor * corner for corner in mark.prompt.corners))
    finding = ms.analyze(pixels, box, None, features=("area_mm2", *MEASURED))
    finding.features.update(network_row(graph, pixels, finding.mass))
    return Example(view, mark, finding.features)


def dataset(marks: Sequence[Marked], graphs: Sequence[Graph], shrink: int = 1) -> Dataset:
    examples = (example(*pair, graph, shrink) for pair, graph in zip(marks, graphs, strict=True))
    return Dataset(tuple(examples), COLUMNS)


def combined(values: Array, malignant: Array) -> Pipeline:
    """Log odds of the network's score plus a fixed share of those of the measured features.

    It learns nothing from the score's column, so that column may come from any network.
    """
    scaler = MinMaxScaler((-1, 1), clip=True)
    pipeline = make_pipeline(SimpleImputer(strategy="median"), scaler, LogisticRegression(C=0.3))
    values = values.copy()
    values[:, 0] = 0
    pipeline.fit(values, malignant.astype(int))
    scaler.scale_[0], scaler.min_[0] = 1 / 20, 0  # the score spans about -10 to 10
    pipeline[-1].coef_ *= MEASURED_WEIGHT
    pipeline[-1].coef_[0, 0] = 20
    return pipeline


def calibrated(
    pipeline: Pipeline, copies: Sequence[Array], malignant: Array
) -> tuple[Pipeline, float]:
    """Platt scaling on the first copy, and the threshold that keeps the sensitivity on both."""
    platt = LogisticRegression(C=100).fit(pipeline.decision_function(copies[0])[:, None], malignant)
    pipeline = copy.deepcopy(pipeline)
    pipeline[-1].coef_ *= platt.coef_[0, 0]
    pipeline[-1].intercept_ = pipeline[-1].intercept_ * platt.coef_[0, 0] + platt.intercept_
    cancers = (pipeline.predict_proba(values[malignant])[:, 1] for values in copies[:2])
    return pipeline, np.floor(100 * min(np.quantile(p, 1 - SENSITIVITY) for p in cancers)) / 100


def cross_validate(copies: Sequence[Dataset], folds: Array) -> tuple[Array, Array]:
    """Each copy's probabilities, and each mass's threshold.

    A fold's network and feature weights learn from the other folds. Calibration and threshold
    need masses that this network has not seen, so they learn from the fold's other patients.
    """
    tables, malignant, groups = (
        [data.values for data in copies],
        copies[0].malignant,
        copies[0].groups,
    )
    probabilities, thresholds = np.empty((len(tables), len(folds))), np.empty(len(folds))
    for fold in np.unique(folds):
        pipeline, rows = (
            combined(tables[0][folds != fold], malignant[folds != fold]),
            np.flatnonzero(folds == fold),
        )
        for others, own in GroupKFold(10).split(rows, groups=groups[rows]):
            others, own = rows[others], rows[own]
            model, thresholds[own] = calibrated(
                pipeline, [t[others] for t in tables], malignant[others]
            )
            probabilities[:, own] = [model.predict_proba(table[own])[:, 1] for table in tables]
    return probabilities, thresholds


def network_card(
    marks: Sequence[Marked], outlined: Sequence[Marked], graph: Graph, copies: Sequence[Dataset]
) -> NetworkCard:
    targets = np.array([network.targets_of(mark) for _, mark in marks])
    outputs = [
        replace(data, columns=tuple(f.name for f in learned.FEATURES)).values for data in copies
    ]
    figures = {}
    for i, feature in enumerate(learned.FEATURES[: network.LIKENESS]):
        known = ~np.isnan(targets[:, i])
        figures[f"AUC of {feature.name}"] = roc_auc_score(targets[known, i], outputs[0][known, i])
    for shrink, data in zip(SHRINKS, copies, strict=True):
        refused = [
            NO_MASS in e.row.doubts or e.row["learned_likeness"] < learned.MIN_LIKENESS
            for e in data.examples
        ]
        figures[f"share not assessable, shrunk {shrink} times"] = np.mean(refused)
    prints = set()
    for (view, mark), (_, reference) in zip(marks, outlined, strict=True):
        for pixels in recipe.copies(view, ["images-soft"]):
            for mass in (ms.read_mask(reference.mask.path), ms.segment(pixels, mark.prompt)):
                prints |= fingerprints.of_pixels(ms.Mammogram(pixels), mass)
                prints |= row_fingerprints(network_row(graph, pixels, mass), ())
    notes = (
        f"Figures are from {METHOD}.",
        f"It starts from {backbones.RESNET} and {backbones.EFFICIENTNET} (Apache 2.0).",
    )
    return NetworkCard(
        name="network",
        training_data=recipe.CBIS_SOURCE,
        notes=notes,
        figures=figures,
        fingerprints=sorted(prints),
    )


def bundle(work: Path) -> None:
    names = ("cbis-train/boxes.csv", "cbis-train/outlines.csv", "mias/boxes.csv")
    marks, outlined, mias = (marks_in(read_manifest(recipe.data_folder() / name)) for name in names)
    folds = recipe.folds_of(marks)
    graphs = {path.stem: read_model(path, NetworkCard)[0] for path in work.glob("*.onnx")}
    copies = [
        dataset(marks, [graphs[f"fold-{fold}"] for fold in folds], shrink) for shrink in SHRINKS
    ]
    probabilities, thresholds = cross_validate(copies, folds)
    results = [
        evaluation(p, data, thresholds, CBIS + f", shrunk {shrink} times" * (shrink > 1), METHOD)
        for p, data, shrink in zip(probabilities, copies, SHRINKS, strict=True)
    ]

    data = copies[0]
    pipeline, threshold = calibrated(
        combined(data.values, data.malignant), [d.values for d in copies], data.malignant
    )
    outside = dataset(mias, [graphs["all"]] * len(mias))
    results.append(
        evaluation(
            pipeline.predict_proba(outside.values)[:, 1],
            outside,
            threshold,
            MIAS,
            "never trained on",
        )
    )
    for result in results:
        print(result.figures.data, result, sep="\n")
    figures = (
        results[0].figures,
        results[0].by_lesion,
        *(result.figures for result in results[1:]),
    )
    card = describe(pipeline, data, probabilities[0], "default", recipe.CBIS_SOURCE)
    card = card.with_threshold(threshold).model_copy(update={"validation": figures})
    write_atomically(BUNDLED / "default.onnx", pipeline_bytes(pipeline, card, data.values))

    card = network_card(marks, outlined, graphs["all"], copies)
    print(*(f"{name}: {value:.3f}" for name, value in card.figures.items()), sep="\n")
    write_atomically(BUNDLED / "network.onnx", model_bytes(onnx.load(work / "all.onnx"), card))
