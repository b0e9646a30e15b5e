"""The evidence on models and scores: tables, figures and a page's sections."""

import functools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from mammoshape.diagnosis import Model
from mammoshape.diagnosis.familiarity import Familiarity
from mammoshape.evidence import figures, methods, report_tables
from mammoshape.evidence.document import METRICS, Evidence, Section, Shown, metric_rows
from mammoshape.io.tables import Row
from mammoshape.learning.dataset import Dataset
from mammoshape.learning.evaluation import WITHIN_SITES, Evaluation, threshold_in_words
from mammoshape.learning.performance import PAIRED, Metrics
from mammoshape.learning.scores import Scores
from mammoshape.stats.intervals import Estimate

# The metrics on the page, each with its words and its format.
_SHOWN = {
    "cases": ("cases", "d"),
    "malignant": ("malignant", "d"),
    "not_assessable": ("not assessable", "d"),
    "auc": ("AUC", ".3f"),
    WITHIN_SITES: ("AUC within sites", ".3f"),
    "sensitivity": ("sensitivity", ".1%"),
    "specificity": ("specificity", ".1%"),
    "ppv": ("PPV", ".1%"),
    "npv": ("NPV", ".1%"),
    "worst_case_sensitivity": ("sensitivity, with not assessable as errors", ".1%"),
    "worst_case_specificity": ("specificity, with not assessable as errors", ".1%"),
    "brier": ("Brier score", ".3f"),
    "calibration_slope": ("calibration slope", ".2f"),
    "calibration_intercept": ("calibration intercept", ".2f"),
}
_LEVELS = {
    "mass": "Each mass on each view is a case. In brackets are 95% intervals.",
    "lesion": "The views of a lesion are joined into one case.",
    "patient": "Each patient is a case, with the score of their most suspicious lesion.",
}
MOST_ROWS = 40  # of a table on the page


def of_evaluation(
    evaluation: Evaluation, models: Mapping[str, Model], by: Sequence[str]
) -> Evidence:
    done = [
        methods.model(x.name, models[x.name], x) if x.name in models else methods.column(x)
        for x in evaluation.scores
    ]
    textures = (evaluation.data.texture, *(model.texture for model in models.values()))
    done += map(methods.texture, dict.fromkeys(textures))
    names = ", ".join(each.name for each in evaluation.scores)
    evidence = of_scores(f"Evaluation of {names}", evaluation, done, by, dict(models))
    for scores in evaluation.scores:
        if model := models.get(scores.name):
            evidence.cautions += [*model.changes, *_unfamiliar(model, evaluation.data, scores)]
    return evidence


def _unfamiliar(model: Model, data: Dataset, scores: Scores) -> list[str]:
    """As in a run of `analyze`, a mass that is not assessable says nothing about the images."""
    familiarity = Familiarity(model)
    for row in np.flatnonzero(~scores.declined):
        example = data.examples[row]
        values = {**example.row, "p_malignant": scores.values[row]}
        familiarity.add(values, example.mark.best_label, str(data.groups[row]))
    return familiarity.notes()


def of_scores(
    title: str,
    evaluation: Evaluation,
    done: Sequence[str],
    by: Sequence[str],
    models: dict[str, Model],
    folds: Sequence[str] = (),
) -> Evidence:
    """`done` has the methods' sentences on where the scores come from, and `folds` each mass's."""
    data, metrics, subgroups = evaluation.data, [], report_tables.by_subgroup(evaluation, by)
    for level, own in evaluation.metrics.items():
        prefix = "" if level == "mass" else f"{level}_"
        metrics += metric_rows(own | evaluation.paired[level], prefix)
    rows = {
        METRICS: metrics,
        "flow": report_tables.flow_rows(evaluation),
        "cohort": report_tables.cohort_rows(data, by, evaluation.site),
        "subgroups": report_tables.subgroup_rows(subgroups),
        "features": report_tables.feature_rows(data),
        "decision-curve": report_tables.decision_rows(evaluation),
    }
    plots = {
        "flow": functools.partial(figures.flow, report_tables.flow_steps(evaluation)),
        "roc": functools.partial(figures.roc, evaluation),
    }
    if any(each.is_probability for each in evaluation.scores):
        plots["calibration"] = functools.partial(figures.calibration, evaluation)
    if decisions := rows["decision-curve"]:
        plots["decision-curve"] = functools.partial(figures.decision_curve, decisions)
    statistics = methods.statistics(evaluation, by, bool(rows["features"]))
    masks = {mark.mask.path for _, mark in data.marks if mark.mask}
    return Evidence(
        title,
        str(evaluation),
        methods.paragraph(methods.cohort(data), *done, statistics),
        rows=rows,
        sections=_sections(evaluation, rows, subgroups),
        plots=dict(plots),
        cautions=evaluation.cautions,
        notes=list(data.notes),
        inputs=masks | {view.file for view, _ in data.marks if view.file},
        placed={
            "predictions": functools.partial(
                report_tables.prediction_rows, evaluation, models, folds
            )
        },
        headline=functools.partial(figures.roc_and_calibration, evaluation),
    )


def _sections(
    evaluation: Evaluation, rows: Mapping[str, list[Row]], subgroups: report_tables.Subgroups
) -> list[Section]:
    counts = "Counts of masses, with their share of the column. Measurements: median (quartiles)."
    sections = [
        Section("Flow of cases", figures=["flow"]),
        Section("The cohort", counts, rows["cohort"]),
    ]
    for level, own in evaluation.metrics.items():
        text, drawn = _LEVELS[level], []
        if level == "mass":
            text = " ".join([text, *map(_how_scored, evaluation.scores)])
            drawn = ["roc", "calibration", "decision-curve"]
        sections.append(Section(f"Results by {level}", text, _metric_table(own), drawn))
    if paired := _difference_table(evaluation.paired):
        text = "First minus second, on the same cases. For the Brier score, lower is better."
        sections.append(Section("Paired differences", text, paired))
    if subgroups:
        text = "By mass. Small groups have wide intervals, and among many, some differ by chance."
        sections.append(Section("Subgroups", text, _subgroup_table(subgroups)))
    if features := sorted(rows["features"], key=lambda row: float(row["p"])):
        text = (
            "Median (quartiles) in each class. An AUC under 0.5 means that the feature is lower in "
            f"cancers. The corrected p allows for the number of features. {shown_of(features)}"
        )
        sections.append(Section("Features", text, _feature_table(features[:MOST_ROWS])))
    return sections


def _how_scored(scores: Scores) -> str:
    facts = [scores.method] if scores.method else []
    facts.append("no threshold" if scores.called is None else threshold_in_words(scores))
    return f"{scores.name}: {'; '.join(facts)}."


def _feature_table(rows: Sequence[Row]) -> list[Shown]:
    return [
        {
            "feature": row["feature"],
            "benign": row["benign"],
            "malignant": row["malignant"],
            "AUC": Estimate(*(float(row[x]) for x in ("auc", "auc_low", "auc_high"))).text(".2f"),
            "p": _p(row["p"]),
            "corrected p": _p(row["p_corrected"]),
        }
        for row in rows
    ]


def _metric_table(by_name: Mapping[str, Metrics]) -> list[Shown]:
    return [
        {
            " ": words,
            **{name: own[x].text(form) if x in own else "" for name, own in by_name.items()},
        }
        for x, (words, form) in _SHOWN.items()
        if any(x in own for own in by_name.values())
    ]


def _difference_table(paired: Mapping[str, Mapping[str, Metrics]]) -> list[Shown]:
    return [
        {
            "pair": pair,
            "by": level,
            "figure": _SHOWN[x][0],
            "difference": own[f"{x}_difference"].text("+.3f"),
            "p": _p(own[f"{x}_difference_p"].value),
            "DeLong's p": _p(own["delong_p"].value) if x == "auc" and "delong_p" in own else "",
        }
        for level, pairs in paired.items()
        for pair, own in pairs.items()
        for x in PAIRED
        if f"{x}_difference" in own
    ]


def _subgroup_table(subgroups: report_tables.Subgroups) -> list[Shown]:
    shown = "cases", "malignant", "not_assessable", "auc", "sensitivity", "specificity"
    return [
        {
            "subgroup": f"{column}: {group}",
            "model or column": name,
            **{_SHOWN[x][0]: own[x].text(_SHOWN[x][1]) if x in own else "" for x in shown},
        }
        for (column, group), by_name in subgroups.items()
        for name, own in by_name.items()
    ]


def shown_of(rows: Sequence[Row]) -> str:
    return f"These are the first {MOST_ROWS} of {len(rows)}." if len(rows) > MOST_ROWS else ""


def _p(value: float | str) -> str:
    if math.isnan(p := float(value)):
        return "n/a"
    return "< 0.001" if p < 0.001 else f"{p:.2g}"
