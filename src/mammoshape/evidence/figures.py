"""The figures of a report. Users' names in them are never read as formulas."""

import itertools
import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mammoshape.io.tables import Row
from mammoshape.learning.evaluation import Evaluation
from mammoshape.learning.froc import RATES, Froc
from mammoshape.learning.scores import Scores
from mammoshape.mammogram import Array
from mammoshape.stats.agreement import bland_altman
from mammoshape.stats.intervals import share

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, each with its own dashes for print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", "-.")
_SIDE = 3.7
_MASSES_A_POINT, _MOST_POINTS = 15, 10
_MOST_DOTS = 2000  # more are drawn as pixels, which keeps the file small


def roc(evaluation: Evaluation) -> Figure:
    figure, axes = _square()
    _draw_roc(axes, evaluation)
    return figure


def calibration(evaluation: Evaluation) -> Figure:
    figure, axes = _square()
    _draw_calibration(axes, evaluation)
    return figure


def roc_and_calibration(evaluation: Evaluation) -> Figure:
    figure = _figure(6.6, 3.3)
    for draw, axes in zip((_draw_roc, _draw_calibration), figure.subplots(1, 2), strict=True):
        draw(axes, evaluation)
    return figure


def decision_curve(rows: Sequence[Row]) -> Figure:
    """The last two models in the rows are `biopsy all` and `biopsy none`."""
    figure, axes = _square()
    lines = {}
    names = list(dict.fromkeys(str(row["model"]) for row in rows))
    looks = [*_looks(len(names) - 2), {"color": "grey", "linestyle": ":"}, {"color": "black"}]
    for name, look in zip(names, looks, strict=True):
        own = np.array([(x["risk"], x["net_benefit"]) for x in rows if x["model"] == name], float)
        (lines[name],) = axes.plot(*own.T, linewidth=1.4, **look)
    top = max(0.01, *(float(row["net_benefit"]) for row in rows))
    axes.set(xlabel="risk at which to biopsy", ylabel="net benefit", title="Decision curve")
    axes.set(xlim=(0, 1), ylim=(-0.15 * top, 1.1 * top))
    _legend(axes, lines, "upper right")
    return figure


def flow(steps: Sequence[tuple[str, str]]) -> Figure:
    """Each step is a box, with what is left out after it beside the arrow."""
    figure = _figure(7.4, 1.05 * len(steps) - 0.4, layout=None)
    axes: Any = figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(len(steps) - 0.65, -0.35))
    axes.set_axis_off()
    box = {"boxstyle": "round,pad=0.5", "facecolor": "white", "edgecolor": "#555555"}
    text = {"va": "center", "fontsize": 9, "bbox": box, "parse_math": False}
    arrow = {"arrowstyle": "->", "color": "#555555", "shrinkA": 0, "shrinkB": 0}
    for place, (kept, left_out) in enumerate(steps):
        axes.text(0.23, place, kept, ha="center", **text)
        if place < len(steps) - 1:
            axes.annotate("", (0.23, place + 0.76), (0.23, place), arrowprops=arrow, zorder=1)
        if left_out:
            axes.annotate("", (0.48, place + 0.47), (0.23, place + 0.47), arrowprops=arrow)
            axes.text(0.495, place + 0.47, textwrap.fill(left_out, 52), ha="left", **text)
    return figure


def bars(values: Mapping[str, float], label: str) -> Figure:
    figure = _figure(5.6, 0.9 + 0.24 * len(values))
    axes, places = figure.subplots(), -np.arange(len(values))
    axes.barh(places, list(values.values()), color=_COLOURS[0])
    axes.set_yticks(places, list(map(_shortened, values)), parse_math=False)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set(xlabel=label)
    axes.locator_params("x", nbins=4)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def bland_altman_plots(values: Mapping[str, tuple[Array, Array, Array]]) -> Figure:
    columns = min(len(values), 3)
    rows = math.ceil(len(values) / columns)
    figure = _figure(3.3 * columns, 2.3 * rows + 0.3)
    for place, (name, (first, second, patients)) in enumerate(values.items(), 1):
        axes, is_many = figure.add_subplot(rows, columns, place), len(first) > _MOST_DOTS
        dots = {"color": _COLOURS[0], "markersize": 4, "alpha": 0.7, "rasterized": is_many}
        axes.plot((first + second) / 2, first - second, ".", **dots)  # type: ignore[arg-type]
        for line, dashes in zip(
            bland_altman(first, second, patients), ("-", ":", ":"), strict=True
        ):
            axes.axhline(line.value, color=_COLOURS[1], linestyle=dashes, linewidth=1.2)
        axes.set_title(name, fontsize=10)
        axes.locator_params(nbins=4)
    figure.supxlabel("mean of the two", fontsize=10)
    figure.supylabel("first minus second", fontsize=10)
    return figure


def froc(curve: Froc) -> Figure:
    rates, figure = np.geomspace(RATES[0] / 2, RATES[-1], 60), _figure(4.4, 3.2)
    axes = figure.subplots()
    axes.fill_between(rates, *curve.band(rates), color=_COLOURS[0], alpha=0.25, linewidth=0)
    axes.plot(rates, curve.sensitivity(rates), color=_COLOURS[0], linewidth=2)
    axes.set(xscale="log", xlabel="false marks per image", ylabel="masses found", ylim=(0, 1.02))
    axes.set_xticks(RATES, [f"{rate:g}" for rate in RATES])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.set_title("FROC, with 95% intervals by patient")
    return figure


def _draw_roc(axes: Axes, evaluation: Evaluation) -> None:
    from sklearn.metrics import roc_curve

    lines = {}
    for scores, look in _with_looks(evaluation):
        own = evaluation.metrics["mass"][scores.name]
        (line,) = axes.plot(*roc_curve(evaluation.data.malignant, scores.ranking)[:2], **look)
        lines[f"{_shortened(scores.name, 28)}: AUC {own['auc'].value:.2f}"] = line
        if "sensitivity" in own:
            place = 1 - own["specificity"].value, own["sensitivity"].value
            axes.plot(*place, "o", color=look["color"])
    axes.set(title="ROC (dot: threshold)", xlabel="1 - specificity", ylabel="sensitivity")
    _unit_square(axes)
    _legend(axes, lines, "lower right")


def _draw_calibration(axes: Axes, evaluation: Evaluation) -> None:
    """The masses are cut by probability into groups of about equal size, each with its interval."""
    data, lines = evaluation.data, {}
    points = int(np.clip(len(data.examples) // _MASSES_A_POINT, 2, _MOST_POINTS))
    for scores, look in _with_looks(evaluation):
        if scores.is_probability:
            edges = np.quantile(scores.values, np.arange(1, points) / points)
            bins = np.searchsorted(edges, scores.values)
            groups = [bins == each for each in np.unique(bins)]
            claimed = [scores.values[rows].mean() for rows in groups]
            found, *ends = np.transpose([share(data.malignant[x], data.groups[x]) for x in groups])
            axes.vlines(claimed, *ends, color=look["color"], linewidth=0.7, alpha=0.6)
            (lines[scores.name],) = axes.plot(claimed, found, marker="o", markersize=4, **look)
    axes.set(title="Calibration", xlabel="probability", ylabel="share malignant")
    _unit_square(axes)
    _legend(axes, lines if len(evaluation.scores) > 1 else {}, "upper left")


def _figure(width: float, height: float, layout: Any = "constrained") -> Figure:
    from matplotlib.figure import Figure  # slow to import, and many runs draw nothing

    return Figure(figsize=(width, height), layout=layout)


def _square() -> tuple[Figure, Axes]:
    figure = _figure(_SIDE, _SIDE)
    return figure, figure.subplots()


def _unit_square(axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], ":", color="grey", linewidth=1, zorder=1)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])


def _looks(count: int) -> list[dict[str, Any]]:
    pairs = zip(itertools.cycle(_COLOURS), itertools.cycle(_DASHES))
    return [{"color": x, "linestyle": y} for x, y in itertools.islice(pairs, count)]


def _with_looks(evaluation: Evaluation) -> Iterator[tuple[Scores, dict[str, Any]]]:
    return zip(evaluation.scores, _looks(len(evaluation.scores)), strict=True)


def _legend(axes: Axes, lines: Mapping[str, Any], place: Any) -> None:
    if lines:
        names = [f" {_shortened(name, 40)}" for name in lines]  # a leading _ would hide one
        legend = axes.legend(list(lines.values()), names, loc=place, fontsize=8, frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)


def _shortened(name: str, most: int = 32) -> str:
    return name if len(name) <= most else f"…{name[1 - most :]}"
