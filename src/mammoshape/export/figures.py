"""Figures that reports and widgets share."""

import io
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mammoshape.export.style import KIND_COLOURS
from mammoshape.mammogram import Array


def png_of(figure: Figure, dpi: int) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=dpi)
    return file.getvalue()


def draw_signature(axes: Axes, columns: Mapping[str, Array], colour: str = "black") -> None:
    """Plot `contour_points`' columns: distance from the centroid along the outline."""
    order = np.argsort(columns["arc"])
    axes.plot(columns["arc"][order], columns["radial_distance"][order], color=colour, linewidth=1)
    for kind, marker in (("convex", "^"), ("concave", "s")):
        x, y = (columns[name][columns["kind"] == kind] for name in ("arc", "radial_distance"))
        axes.plot(x, y, marker, color=KIND_COLOURS[kind], markersize=5, label=kind)
    axes.set(
        xlim=(-0.02, 1), ylim=(0, 1.05), xlabel="share of the outline", ylabel="relative radius"
    )
    axes.legend(loc="lower right", ncols=2, frameon=False, labelcolor=colour, fontsize="small")
