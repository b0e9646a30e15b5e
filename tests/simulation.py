"""Made-up cohorts, and how often each interval holds a true figure that is known."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri

import mammoshape as ms
from mammoshape.learning.performance import differences, performance
from mammoshape.learning.scores import Cases, Scores
from mammoshape.stats.agreement import bland_altman, icc, kappa

from drawing import flower_curve, picture, raster, save

SHARED = 0.7  # the share of a mass's variance that it has in common with its patient's others


def labelled_images(folder, count=24):
    """Smooth benign and lobed malignant masses in turn, each of its own patient.

    `labelled.csv` lists their boxes, and `outlines.csv` their masks.
    """
    boxes, outlines = [], []
    for i in range(count):
        mask = raster(flower_curve(7, 30 + i, 0.25 + i / 200 if i % 2 else i / 800), margin=25)
        save(folder / f"{i}-mask.png", mask)
        save(folder / f"{i}.png", picture(mask, seed=i))
        row = {"image": f"{i}.png", "label": "malignant" if i % 2 else "benign"}
        row |= {"patient": f"secret{i}", "birads": "2435"[i % 4], "site": "ABC"[i % 3]}
        corners = ms.Mass.from_mask(mask).box.grown(8, 8).corners
        boxes.append(row | dict(zip(("x0", "y0", "x1", "y1"), corners, strict=True)))
        outlines.append(row | {"mask": f"{i}-mask.png"})
    pd.DataFrame(boxes).to_csv(folder / "labelled.csv", index=False)
    pd.DataFrame(outlines).to_csv(folder / "outlines.csv", index=False)
    return folder


def noise(random, patients):
    own = random.standard_normal(len(patients))
    return (
        np.sqrt(SHARED) * random.standard_normal(patients[-1] + 1)[patients]
        + np.sqrt(1 - SHARED) * own
    )


def patients_of(random, count, most_masses):
    return np.repeat(np.arange(count), random.integers(1, most_masses + 1, count))


def cohort(random, cancers, benign, most_masses, auc):
    """Two calibrated scores, of which the second is the first with more noise."""
    patients = patients_of(random, cancers + benign, most_masses)
    malignant, apart = patients < cancers, ndtri(auc) * np.sqrt(2)
    first = noise(random, patients) + apart * (malignant - 0.5)
    second = (first + 0.75 * noise(random, patients)) / 1.25
    prior, nobody = np.log(cancers / benign), np.zeros(len(patients), bool)
    thresholds = np.full(len(patients), expit(prior))
    scores = [
        Scores(name, expit(distance * values + prior), thresholds, nobody)
        for name, values, distance in (("a", first, apart), ("b", second, apart / 1.25))
    ]
    return Cases("mass", malignant, patients, scores)


def true_figures(cancers, benign, auc):
    apart, prevalence = ndtri(auc) * np.sqrt(2), cancers / (cancers + benign)
    right, worse = ndtr(apart / 2), ndtr(apart / 2.5)
    many = cohort(np.random.default_rng(1), 4000 * cancers, 4000 * benign, 1, auc)
    brier = [np.mean((each.values - many.malignant) ** 2) for each in many.scores]
    return {
        "auc": auc,
        "sensitivity": right,
        "specificity": right,
        "ppv": prevalence * right / (prevalence * right + (1 - prevalence) * (1 - right)),
        "brier": brier[0],
        "calibration_slope": 1,
        "calibration_intercept": 0,
        "auc_difference": auc - ndtr(ndtri(auc) / 1.25),
        "sensitivity_difference": right - worse,
        "brier_difference": brier[0] - brier[1],
    }


def diagnostic_coverage(cancers, benign, most_masses, auc, repeats):
    random, found = np.random.default_rng(0), []
    for _ in range(repeats):
        cases = cohort(random, cancers, benign, most_masses, auc)
        found.append(performance(cases, cases.scores[0]) | differences(cases, 200)["a - b"])
    return _coverage(found, true_figures(cancers, benign, auc))


def agreement_coverage(count, most_masses, repeats):
    """Readers who see the same with noise of their own, and a second one who measures higher."""
    random, found, error, shift = np.random.default_rng(0), [], 0.5, 0.2
    for _ in range(repeats):
        patients = patients_of(random, count, most_masses)
        size = noise(random, patients)
        first, second = (size + error * noise(random, patients) for _ in range(2))
        bias, _, upper = bland_altman(first, second + shift, patients)
        words = [np.where(each > 0, "large", "small").tolist() for each in (first, second)]
        figures = {"icc": icc(first, second + shift, patients), "kappa": kappa(*words, patients)}
        found.append(figures | {"bias": bias, "upper_limit": upper})
    truth = {"icc": 1 / (1 + error**2 + shift**2 / 2), "bias": -shift}
    truth["kappa"] = 2 / np.pi * np.arcsin(1 / (1 + error**2))
    return _coverage(found, truth | {"upper_limit": 1.96 * error * np.sqrt(2) - shift})


def _coverage(found, truth):
    """Of the intervals that were given."""
    coverage = {}
    for name, true in truth.items():
        given = [each[name] for each in found if not np.isnan(each[name].low)]
        coverage[name] = float(np.mean([each.low <= true <= each.high for each in given]))
    return coverage
