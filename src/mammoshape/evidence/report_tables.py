"""The tables that describe a cohort, its features and its subgroups."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mammoshape import texture_settings
from mammoshape.diagnosis import NOT_ASSESSABLE, Model
from mammoshape.errors import InputError
from mammoshape.evidence.document import metric_rows
from mammoshape.exam.rows import place_columns
from mammoshape.export.style import counted, rounded
from mammoshape.finding import model_columns
from mammoshape.io.tables import Row, column_key, parse_number
from mammoshape.learning.dataset import SIZE, Dataset
from mammoshape.learning.evaluation import Evaluation
from mammoshape.learning.performance import Metrics, performance
from mammoshape.mammogram import Array, describe_spacing
from mammoshape.stats.calibration import net_benefit
from mammoshape.stats.roc import auc

# By column and group, and then by a score's name.
type Subgroups = dict[tuple[str, str], dict[str, Metrics]]

MOST_GROUPS = 50
_FEW_NUMBERS = 8  # a column with up to this many different numbers holds categories
_NOT_GIVEN = "not given"
# Other columns may hold names, so they are shown only when asked for.
_DESCRIBING = ("age", "breast_density", "site", "view", "side", "outline_origin")
_RISKS = np.arange(1, 100) / 100


def flow_steps(evaluation: Evaluation) -> list[tuple[str, str]]:
    """For the flow chart: each box's text, and the text on what is left out after it."""
    data = evaluation.data
    count, steps = len(data.examples) + sum(n for _, n in data.left_out), []
    for reason, number in data.left_out:
        steps.append((counted(count, "mass"), f"{number:,} left out: {reason}"))
        count -= number
    patients, cancers = len(np.unique(data.groups)), int(data.malignant.sum())
    analysed = f"{counted(count, 'mass')} of {counted(patients, 'patient')} analysed"
    steps.append((f"{analysed}\n{cancers:,} malignant, {count - cancers:,} benign", ""))
    declined = sorted({int(each.declined.sum()) for each in evaluation.scores})
    if declined[-1]:
        some = f"{declined[0]:,} to {declined[-1]:,}" if len(declined) > 1 else f"{declined[0]:,}"
        steps.append((f"{some} of these not assessable,\nand counted by their score", ""))
    return steps


def flow_rows(evaluation: Evaluation) -> list[Row]:
    data = evaluation.data
    steps = [("listed", len(data.examples) + sum(n for _, n in data.left_out))]
    steps += [(f"left out: {reason}", count) for reason, count in data.left_out]
    steps += [("analysed", len(data.examples)), ("analysed: malignant", data.malignant.sum())]
    steps += [
        (f"analysed: not assessable by {x.name}", x.declined.sum()) for x in evaluation.scores
    ]
    return [{"step": step, "masses": int(count)} for step, count in steps]


def cohort_rows(data: Dataset, columns: Sequence[str], site: str | None) -> list[Row]:
    """A paper's first table: counts of masses for categories, and quartiles for measurements."""
    everyone = np.ones(len(data.examples), bool)
    classes = {"all": everyone, "benign": ~data.malignant, "malignant": data.malignant}
    patients = {name: len(np.unique(data.groups[own])) for name, own in classes.items()}
    masses = {name: int(own.sum()) for name, own in classes.items()}
    rows: list[Row] = [
        {"characteristic": "patients", **patients},
        {"characteristic": "masses", **masses},
    ]
    usual = [x for x in (SIZE, *_DESCRIBING) if any(e.cell(x) for e in data.examples)]
    for column in {column_key(name): name for name in (*usual, *columns)}.values():
        cells = data.categories(column)
        if not _is_site(column, site) and (numbers := _measurements(cells)) is not None:
            summaries = {name: _quartiles(numbers[own]) for name, own in classes.items()}
            rows.append({"characteristic": column, **summaries})
        elif len(set(cells)) <= MOST_GROUPS:
            for name, members in _by_value(cells).items():
                parts = {
                    k: f"{members[x].sum()} ({members[x].mean():.0%})" for k, x in classes.items()
                }
                rows.append({"characteristic": f"{column}: {name}", **parts})
    return rows


def feature_rows(data: Dataset) -> list[Row]:
    """The test takes each patient's median in each class, as their masses are not independent."""
    import pandas as pd
    from scipy.stats import false_discovery_control, mannwhitneyu

    classes = {"benign": ~data.malignant, "malignant": data.malignant}
    medians = [
        pd.DataFrame(data.values[own]).groupby(data.groups[own]).median().to_numpy()
        for own in classes.values()
    ]
    rows: list[Row] = []
    for column, (name, values) in enumerate(zip(data.columns, data.values.T, strict=True)):
        benign, cancers = (own[~np.isnan(own[:, column]), column] for own in medians)
        if len(benign) and len(cancers) and np.nanmax(values) > np.nanmin(values):
            known = ~np.isnan(values)
            area = auc(values[known], data.malignant[known], data.groups[known])
            row: Row = {"feature": name, "masses": int(known.sum())}
            row |= {kind: _quartiles(values[own]) for kind, own in classes.items()}
            row |= {"auc": area.value, "auc_low": area.low, "auc_high": area.high}
            rows.append(row | {"p": float(mannwhitneyu(benign, cancers).pvalue)})
    corrected = false_discovery_control([float(row["p"]) for row in rows]).tolist() if rows else []
    return [row | {"p_corrected": q} for row, q in zip(rows, corrected, strict=True)]


def subgroups_of(data: Dataset, column: str, site: str | None) -> dict[str, Array]:
    """Each subgroup's masses: by value, or by thirds for a measurement."""
    cells = data.categories(column)
    if not _is_site(column, site) and (numbers := _measurements(cells)) is not None:
        low, high = np.nanquantile(numbers, [1 / 3, 2 / 3], method="lower")
        thirds = {
            f"up to {low:.4g}": numbers <= low,
            f"over {low:.4g}, up to {high:.4g}": (numbers > low) & (numbers <= high),
            f"over {high:.4g}": numbers > high,
            _NOT_GIVEN: np.isnan(numbers),
        }
        return {name: rows for name, rows in thirds.items() if rows.any()}
    if len(set(cells)) > MOST_GROUPS:
        raise InputError(f"'{column}' has over {MOST_GROUPS} values, too many for subgroups.")
    groups = _by_value(cells)
    if all(len(np.unique(data.groups[rows])) == 1 for rows in groups.values()):
        raise InputError(f"Each value of '{column}' has one patient, too few for subgroups.")
    return groups


def by_subgroup(evaluation: Evaluation, columns: Sequence[str]) -> Subgroups:
    found = {}
    for column in columns:
        for name, members in subgroups_of(evaluation.data, column, evaluation.site).items():
            cases = evaluation.levels[0].rows(members)
            found[column, name] = {each.name: performance(cases, each) for each in cases.scores}
    return found


def subgroup_rows(subgroups: Subgroups) -> list[Row]:
    return [
        {"column": column, "subgroup": name, **row}
        for (column, name), figures in subgroups.items()
        for row in metric_rows(figures)
    ]


def decision_rows(evaluation: Evaluation) -> list[Row]:
    """A score that is no probability makes the same calls at every risk."""
    malignant, calls = evaluation.data.malignant, []
    for each in evaluation.scores:
        if each.is_probability:
            calls.append((each.name, each.values >= _RISKS[:, None]))
        elif each.called is not None:
            calls.append((each.name, each.called))
    if not calls:
        return []
    calls += [("biopsy all", np.ones_like(malignant)), ("biopsy none", np.zeros_like(malignant))]
    rows: list[Row] = []
    for name, called in calls:
        curve = zip(_RISKS.tolist(), net_benefit(called, malignant, _RISKS).tolist(), strict=True)
        rows += [{"model": name, "risk": risk, "net_benefit": benefit} for risk, benefit in curve]
    return rows


def prediction_rows(
    evaluation: Evaluation, models: dict[str, Model], folds: Sequence[str], folder: Path
) -> list[Row]:
    """For each score, a row for each mass, with what it was computed from."""
    data, about = evaluation.data, []
    for position, e in enumerate(data.examples):
        row: Row = {"patient": e.view.patient, "group": int(data.groups[position]) + 1}
        row["lesion"] = e.mark.lesion
        if folds:
            row["fold"] = folds[position]
        row |= place_columns(e.view, e.mark, folder)
        size = describe_spacing(e.view.spacing, e.view.spacing_source)
        row["pixel_size"] = e.mark.cells.get("pixel_size") or size
        row["outline_origin"] = str(e.row.origin or "unknown")
        about.append(row)
    rows: list[Row] = []
    for scores in evaluation.scores:
        model, column = models.get(scores.name), "p_malignant" if scores.is_probability else "score"
        ours = (model_columns(model) if model else {}) | {"model": scores.name}
        if model and model.texture:
            ours[texture_settings.COLUMN] = str(model.texture)
        calls = "" if scores.called is None else np.where(scores.called, "malignant", "benign")
        predictions = np.where(scores.declined, NOT_ASSESSABLE, calls).tolist()
        values, thresholds = scores.values.tolist(), scores.thresholds.tolist()
        for i, e in enumerate(data.examples):
            said = {column: values[i], "prediction": predictions[i]}
            first = {"id": e.mark.id, "label": e.mark.best_label, **said}
            rows.append(first | about[i] | ours | {"threshold": thresholds[i]})
    return rows


def _is_site(column: str, site: str | None) -> bool:
    """Sites may be numbered, but their numbers measure nothing."""
    return column_key(column) in ("site", column_key(site or "site"))


def _measurements(cells: Sequence[str]) -> Array | None:
    """The cells as numbers, or None if they are text or have so few values as to be categories."""
    try:
        numbers = np.array([parse_number(cell) if cell else np.nan for cell in cells])
    except InputError:
        return None
    return numbers if len(np.unique(numbers[~np.isnan(numbers)])) > _FEW_NUMBERS else None


def _by_value(cells: Sequence[str]) -> dict[str, Array]:
    """Numbers come in their own order after words, and the empty value last."""
    names = sorted(set(cells) - {""}, key=lambda name: (len(name) if name.isdigit() else 0, name))
    if "" in cells:
        names.append("")
    values = np.array(cells)
    return {name or _NOT_GIVEN: values == name for name in names}


def _quartiles(values: Array) -> str:
    if np.isnan(values).all():
        return "n/a"
    low, middle, high = (rounded(float(f"{x:.3g}")) for x in np.nanpercentile(values, [25, 50, 75]))
    return f"{middle} ({low} to {high})"
