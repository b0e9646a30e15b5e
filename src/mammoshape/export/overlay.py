"""A picture of an image with its findings."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from mammoshape.analysis import Finding
from mammoshape.export.figures import png_of
from mammoshape.export.style import CLASS_COLOURS, caption
from mammoshape.mammogram import Mammogram


def overlay_png(image: Mammogram, findings: Mapping[str, Finding], title: str) -> bytes:
    rows, columns = image.pixels.shape
    figure = Figure(figsize=(10 * columns / rows, 10), facecolor="black")
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    axes.imshow(image.pixels, cmap="gray")
    plain = {"parse_math": False, "ha": "center"}
    for name, finding in findings.items():
        box, colour = finding.mass.box, CLASS_COLOURS[finding.prediction]
        x, y = np.arange(box.x0 - 1, box.x1 + 1), np.arange(box.y0 - 1, box.y1 + 1)
        axes.contour(x, y, np.pad(finding.mass.crop, 1), [0.5], colors=colour, linewidths=1.2)
        text = caption(name, finding.prediction, finding.p_malignant)
        backing = {"facecolor": "black", "alpha": 0.6, "linewidth": 0}
        axes.text(x.mean(), box.y0 - 20, text, plain, color=colour, va="bottom", bbox=backing)
    figure.text(0.5, 0.01, title, plain, color="white")
    return png_of(figure, dpi=110)
