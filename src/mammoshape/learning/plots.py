"""ROC and calibration plots."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from mammoshape.export.figures import png_of
from mammoshape.export.style import CLASS_COLOURS
from mammoshape.learning.evaluation import Evaluation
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
