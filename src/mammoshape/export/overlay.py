"""A picture of an image with its findings."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mammoshape.export.figures import png_of
from mammoshape.export.style import CLASS_COLOURS, caption
from mammoshape.finding import Finding
from mammoshape.mammogram import Mammogram

_MAX_SIDE = 1400


def overlay_png(image: Mammogram, findings: Mapping[str, Finding], title: str) -> bytes:
    rows, columns = image.pixels.shape
    height = 10 * min(rows * image.pixel_aspect / columns, 1)
    figure = Figure(
        figsize=(height * columns / rows / image.pixel_aspect, height), facecolor="black"
    )
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    step = max(rows, columns) // _MAX_SIDE + 1
    shown = image.pixels[::step, ::step]
    # As in the outlines, whole numbers are pixel centres.
    bottom, right = (np.array(shown.shape) - 0.5) * step
    extent = -step / 2, right, bottom, -step / 2
    low, high = image.display_range()
    axes.imshow(shown, "gray", aspect="auto", vmin=low, vmax=high, extent=extent)
    axes.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5))
    plain = {"parse_math": False, "ha": "center"}
    for name, finding in findings.items():
        draw_outline(axes, finding)
        box, colour = finding.mass.box, CLASS_COLOURS[finding.prediction]
        text = caption(name, finding.prediction, finding.p_malignant)
        backing = {"facecolor": "black", "alpha": 0.6, "linewidth": 0}
        place = box.centre[0], box.y0 - 0.5 - rows / 70
        axes.text(*place, text, plain, color=colour, va="bottom", bbox=backing, size=13)
    figure.text(0.5, 0.01, title, plain, color="white")
    return png_of(figure, dpi=90)


def draw_outline(axes: Axes, finding: Finding) -> None:
    box, colour = finding.mass.box, CLASS_COLOURS[finding.prediction]
    x, y = np.arange(box.x0 - 1, box.x1 + 1), np.arange(box.y0 - 1, box.y1 + 1)
    axes.contour(x, y, np.pad(finding.mass.crop, 1), [0.5], colors=colour, linewidths=1.4)
