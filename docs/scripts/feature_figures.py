"""Draw each geometric idea behind the features, from the code that computes them."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

import mammoshape as ms
from mammoshape.features import descriptors, fractal, subject_of
from mammoshape.features.closing import closing
from mammoshape.features.lobes import lobes
from mammoshape.features.margin import gradients
from mammoshape.features.outline import hull, outline
from mammoshape.features.region import circles
from mammoshape.features.rubber_band import straightened
from mammoshape.features.spicules import polygon_models
from mammoshape.features.surroundings import BANDS, surroundings

ORANGE, BLUE, GREY = "#D55E00", "#0072B2", "#DDDDDD"
sample = ms.synthetic_mammogram()
lobed, spiky = (subject_of(sample.image, sample.masses[k]) for k in ("lobulated", "spiculated"))
figure = Figure(figsize=(12, 10), layout="constrained")
panels = iter(figure.subplots(3, 4).flat)


def panel(title, points=None):
    axes = next(panels)
    axes.set(title=title.replace(": ", "\n", 1), aspect="equal", xticks=[], yticks=[])
    if points is not None:
        axes.fill(*xy(points), facecolor=GREY, edgecolor="black", linewidth=0.8, zorder=2)
        axes.invert_yaxis()
    return axes


def xy(points):
    return points[..., 1], points[..., 0]


points, found = outline(lobed).points, lobes(lobed)
axes = panel("iec: inscribed and enclosing circles", points)
for (radius, row, column), colour in zip(circles(lobed), (BLUE, ORANGE), strict=True):
    axes.add_patch(Circle((column, row), radius, fill=False, color=colour, zorder=3))
axes.autoscale()
axes = panel("nrv, convexity, solidity: convex hull", outline(spiky).points)
axes.fill(*xy(hull(spiky).points), color=ORANGE, alpha=0.5)

axes = panel("rdm, xrdm: d, convex and concave points")
arc, d = fractal.signature(lobed).T
axes.plot(
    arc, d, "k", arc[found.convex], d[found.convex], "^", arc[found.concave], d[found.concave], "s"
)
axes.set(ylim=(0.2, 1.2), yticks=[0.5, 1], xlabel="arc length")
axes = panel("index_angle: internal and external", points)
for step, colour in ((1, BLUE), (2, ORANGE)):
    axes.plot(*xy(points[found.extrema[[2 - step, 2, 2 + step]]]), "o-", color=colour, zorder=3)

drawn, _, closed = closing(spiky)
panel("closing_ratio: what a disc cannot reach", drawn).contourf(closed, [0.5, 2], colors=ORANGE)
axes = panel("fractional_concavity: concave parts", points)
axes.plot(*xy(points[descriptors.concave_points(lobed)]), ".", color=BLUE, zorder=3)
model, axes = (
    polygon_models(spiky)[2],
    panel("spiculation, turning: polygon model", outline(spiky).points),
)
axes.fill(*xy(model.points), fill=False, color=ORANGE, zorder=3)
axes.scatter(*xy(model.points), 14, np.where(model.convex, ORANGE, BLUE), zorder=4)

axes = panel("fourier_factor: up to frequency 1 and 20", outline(spiky).points)
spectrum = np.fft.fft(outline(spiky).points.view(complex).ravel())
for highest, colour in ((1, BLUE), (20, ORANGE)):
    z = np.fft.ifft(spectrum * (np.abs(np.fft.fftfreq(len(spectrum))) * len(spectrum) <= highest))
    axes.plot(z.imag, z.real, color=colour, zorder=3)
unit = fractal.unit_contour(spiky)
axes = panel("fractal: boxes met, and one ruler", unit)
axes.hist2d(*xy(unit), bins=16, range=[(0, 1)] * 2, cmin=1, cmap="Blues", vmin=-1e3, vmax=2e3)
axes.plot([0.05, 0.25], [0.05, 0.05], color=ORANGE, linewidth=3)

around = surroundings(spiky)
axes = panel("margin: inner, edge and outer bands")
axes.imshow(around.pixels, cmap="gray")
limits = sorted({limit for band in BANDS.values() for limit in band})
axes.contour(around.distance, limits, colors=ORANGE, linewidths=1, linestyles="solid")
around, axes = surroundings(lobed), panel("radial_angle: gradient against radius")
axes.imshow(around.pixels, cmap="gray")
at = around.points[::16].round().astype(int)
down, across = (part[tuple(at.T)] for part in gradients(lobed)["fine"])
axes.quiver(*xy(at), across, down, color=ORANGE, angles="xy")
axes.quiver(*xy(at), *xy(at - around.centroid), color=BLUE, angles="xy")
axes = panel("acutance, rbst: straightened margin")
axes.imshow(straightened(spiky)[0], cmap="gray", aspect=9, origin="lower")
axes.set(xlabel="along the outline", ylabel="outward")

figure.savefig(Path(__file__).parents[1] / "images/features.png", dpi=85)
