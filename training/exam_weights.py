"""Fit how views are paired, and how an image's score follows from its masses.

python training/exam_weights.py MANIFEST --networks FOLDER --out FILE

The manifest has whole images with `patient`, `side`, `view`, `lesion` and `label`. FOLDER has the
five networks of diagnosis.py, so that no mass is judged by one that learnt from its patient. The
held-out patients are not fitted on; benchmarks/exams.py scores them.
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from films import FOLDS, HELD_OUT, fold_of
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import median_abs_deviation
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

import mammoshape as ms
from mammoshape.detection import as_detection, as_detector
from mammoshape.detection.breast import breast_in
from mammoshape.detection.peaks import candidates
from mammoshape.detection.second_look import evidence as second_look
from mammoshape.detection.second_look import weighed
from mammoshape.exam.manifest import read_manifest
from mammoshape.exam.mark import Mark
from mammoshape.exam.pairing import EVIDENCE, evidence, opposite_views
from mammoshape.exam.scoring import SCORE_TERMS, Cutoff, read_together, score_of
from mammoshape.exam.sightings import Sighting, sighting_of
from mammoshape.exam.view import View, exams_of
from mammoshape.features import learned
from mammoshape.io.files import write_atomically
from mammoshape.mammogram import Array
from mammoshape.modelfile import Graph, NetworkCard, read_model
from mammoshape.prompts import bounds
from mammoshape.stats.calibration import calibration_error

DETECTOR = as_detector("auto")
CUTOFF = Cutoff(DETECTOR.threshold, counts_pairs=True)
# The weight of each image's copy without its masses. With no normal images to learn from, any
# best candidate would pass for a mass.
NORMAL_SHARE = 0.2


@dataclass(frozen=True)
class Candidate:
    """`truth` is the marked mass that it lies on."""

    sighting: Sighting
    truth: Mark | None


@dataclass(frozen=True)
class SearchedView:
    """`normal` is what the search gives once the marked masses are set aside."""

    view: View
    found: list[Candidate]
    normal: list[Candidate]


def case_of(view: View, network: Graph) -> SearchedView:
    image = view.image()
    peaks = candidates(breast_in(image), DETECTOR.file.run)
    values, boxes = second_look(image, peaks), [as_detection(x, image).box for x in peaks]
    truths = [
        next((m for m in view.marks if bounds(m.prompt).holds(*x.centre)), None) for x in boxes
    ]
    looked_at: dict[int, Candidate] = {}

    def look(index: int) -> Candidate:
        finding = ms.analyze(image, ms.Detection(boxes[index], 0))
        seen = learned.network_input(
            image.pixels, *learned.field_of_view(finding.mass, image.spacing)
        )
        outputs = learned.as_features(learned.ask(network, seen).logits)
        finding.features.update(zip((f.name for f in learned.FEATURES), outputs, strict=True))
        finding = replace(finding, p_malignant=finding.model.predict(finding.features))
        return Candidate(sighting_of(finding, finding.describe()), truths[index])

    def among(indices: list[int]) -> list[Candidate]:
        chances, found = expit(weighed(values[indices], DETECTOR.file.constants)).tolist(), []
        for p_mass, index in sorted(zip(chances, indices, strict=True), reverse=True):
            if found and p_mass < CUTOFF.lowest(view):
                break
            seen = looked_at[index] = looked_at.get(index) or look(index)
            found.append(replace(seen, sighting=seen.sighting._replace(p_mass=p_mass)))
        return found

    false = [index for index, truth in enumerate(truths) if truth is None]
    return SearchedView(view, among(list(range(len(peaks)))), among(false))


def possible_pairs(
    exams: Sequence[Sequence[SearchedView]],
) -> list[tuple[Candidate, Candidate, bool]]:
    """Two false marks may well show one thing, so only pairs with a marked mass are known."""
    return [
        (a, b, bool(a.truth and b.truth and a.truth.lesion == b.truth.lesion))
        for cases in exams
        for cc, mlo in opposite_views([case.view for case in cases])
        for a in cases[cc].found
        for b in cases[mlo].found
        if (a.truth or b.truth)
        and min(a.sighting.p_mass, b.sighting.p_mass) >= CUTOFF.lowest(cases[cc].view)
    ]


def pairing_weights(pairs: Sequence[tuple[Candidate, Candidate, bool]]) -> Array:
    values = np.array([evidence(a.sighting, b.sighting) for a, b, _ in pairs])
    known, same = np.isfinite(values).all(axis=1), np.array([same for *_, same in pairs])
    model = LogisticRegression(alpha=1 / 30, max_iter=2000).fit(values[known, :-1], same[known])
    return np.r_[model.coef_[0], model.intercept_]


def score_weights(exams: Sequence[Sequence[SearchedView]], pairing: Array) -> Array:
    def terms(part: str) -> list[Array]:
        sightings = [[[x.sighting for x in getattr(c, part)] for c in cases] for cases in exams]
        return [
            each
            for cases, own in zip(exams, sightings, strict=True)
            for each in read_together([c.view for c in cases], own, CUTOFF, pairing).terms
        ]

    real, normal = terms("found"), terms("normal")
    malignant = [any(m.label == "malignant" for m in c.view.marks) for cs in exams for c in cs]
    shares = [1] * len(real) + [NORMAL_SHARE] * len(normal)

    def loss(weights: Array) -> float:
        scores = [score_of(each, weights) for each in (*real, *normal)]
        return log_loss(malignant + [False] * len(normal), scores, sample_weight=shares)

    weights = minimize(loss, [1, 0.5, 0], method="Nelder-Mead").x
    scores = np.array([score_of(each, weights) for each in real])
    print(
        f"score, on the {len(real)} images fitted on: AUC {roc_auc_score(malignant, scores):.3f},"
    )
    print(f"  calibration error {calibration_error(scores, np.array(malignant)):.3f}")
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--networks", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    networks = [
        read_model(arguments.networks / f"fold-{k}.onnx", NetworkCard)[0] for k in range(FOLDS)
    ]
    views = [view for view in read_manifest(arguments.manifest) if fold_of(view) != HELD_OUT]
    exams = [[case_of(v, networks[fold_of(v)]) for v in exam.views] for exam in exams_of(views)]
    pairs = possible_pairs(exams)
    pairing = pairing_weights(pairs)
    fitted = {
        "pairing": dict(zip(EVIDENCE, pairing.round(3).tolist(), strict=True)),
        "score": dict(
            zip(SCORE_TERMS, score_weights(exams, pairing).round(3).tolist(), strict=True)
        ),
    }
    ratios = np.log([a.sighting.size / b.sighting.size for a, b, same in pairs if same])
    error = median_abs_deviation(ratios, scale="normal", nan_policy="omit")
    print(f"size error, from {len(ratios)} lesions: {error:.3f};")
    print(f"  {np.mean(np.abs(ratios) <= 1.96 * error):.0%} lie within 1.96 times that")
    write_atomically(arguments.out, f"{json.dumps(fitted, indent=1)}\n".encode())


if __name__ == "__main__":
    main()
