"""ROC, FROC and calibration plots."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from mammoshape.export.figures import png_of
from mammoshape.export.style import CLASS_COLOURS
from mammoshape.learning.evaluation import Evaluation
from mammoshape.learning.froc import RATES, Froc
from mammoshape.learning.validation import calibration_bins


def performance_png(evaluation: Evaluation) -> bytes:
    malignant, figures = evaluation.data.malignant, evaluation.figures
    line, dot = CLASS_COLOURS["benign"], CLASS_COLOURS["malignant"]
    figure = Figure(figsize=(5.6, 3), layout="constrained")
    roc, calibration = figure.subplots(1, 2)
    roc.plot(*roc_curve(malignant, evaluation.probabilities)[:2], color=line, linewidth=2)
    roc.plot(1 - figures.specificity, figures.sensitivity, "o", color=dot)
    roc.set(title=f"ROC, AUC {figures.auc:.2f}", xlabel="1 - specificity", ylabel="sensitivity")
    count, claimed, found = calibration_bins(evaluation.probabilities, malignant)
    calibration.scatter(claimed, found, 15 + 300 * count / np.sum(count), line)
    title = f"Calibration, error {figures.calibration_error:.2f}"
    calibration.set(title=title, xlabel="probability", ylabel="share malignant")
    for axes in (roc, calibration):
        axes.plot([0, 1], [0, 1], ":", color="grey")
        axes.set(aspect="equal", xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    return png_of(figure, dpi=150)


def froc_png(froc: Froc) -> bytes:
    rates, line = np.geomspace(RATES[0] / 2, RATES[-1], 60), CLASS_COLOURS["benign"]
    figure = Figure(figsize=(4.4, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(rates, *froc.band(rates), color=line, alpha=0.25, linewidth=0)
    axes.plot(rates, froc.sensitivity(rates), color=line, linewidth=2)
    axes.set(xscale="log", xlabel="false marks an image", ylabel="masses found", ylim=(0, 1.02))
    axes.set_xticks(RATES, [f"{rate:g}" for rate in RATES])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.set_title("FROC, with 95% intervals by patient")
    return png_of(figure, dpi=150)
