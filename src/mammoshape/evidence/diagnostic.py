"""The evidence on models and scores: after evaluating, training or calibrating."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from mammoshape.diagnosis import Model
from mammoshape.diagnosis.familiarity import Familiarity
from mammoshape.evidence import figures, methods, report_tables
from mammoshape.evidence.document import METRICS, Evidence, Section, Shown, metric_rows
from mammoshape.io.tables import Row
from mammoshape.learning.recalibration import Calibrated
from mammoshape.learning.evaluation import WITHIN_SITES, Evaluation
from mammoshape.learning.performance import PAIRED, Metrics
from mammoshape.learning.training import Trained
from mammoshape.stats.intervals import Estimate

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
    "worst_case_sensitivity": ("sensitivity, if not assessable is wrong", ".1%"),
    "worst_case_specificity": ("specificity, if not assessable is wrong", ".1%"),
    "brier": ("Brier score", ".3f"),
    "calibration_slope": ("calibration slope", ".2f"),
    "calibration_intercept": ("calibration intercept", ".2f"),
}
_MOST_ROWS = 40
_MOST_BARS = 20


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
    evidence = _evidence(f"Evaluation of {names}", evaluation, done, by, dict(models))
    for scores in (each for each in evaluation.scores if each.name in models):
        familiarity, data = Familiarity(models[scores.name]), evaluation.data
        for example, p, group in zip(data.examples, scores.values, data.groups, strict=True):
            familiarity.add({**example.row, "p_malignant": p}, example.mark.best_label, str(group))
        evidence.cautions += [*models[scores.name].changes, *familiarity.notes()]
    return evidence


def of_training(trained: Trained, model: Model, by: Sequence[str]) -> Evidence:
    title, done = f"Training of {trained.card.name}", [methods.training(trained)]
    evidence = _evidence(title, trained.evaluation, done, by, {}, trained.folds)
    rows = evidence.rows["reliance"] = _reliance_rows(trained)
    used = {str(x["feature"]): float(x["brier_rise"]) for x in rows if x["final_model"] == "used"}
    strongest = dict(list(used.items())[:_MOST_BARS])
    label = "rise in the held-out Brier score when shuffled"
    evidence.plots["reliance"] = functools.partial(figures.bars, strongest, label)
    shown = [
        {"feature": x["feature"], "in the final model": x["final_model"]}
        | {"folds that used it": f"{x['share_of_folds']:.0%}"}
        | {"rise in Brier score": f"{x['brier_rise']:.4f}"}
        for x in rows[:_MOST_ROWS]
    ]
    text = f"Features that say the same can hide each other's part. {_first_of(rows)}"
    evidence.sections.append(Section("What the model relies on", text, shown, ["reliance"]))
    evidence.summary += f"\nThe saved threshold is {trained.card.threshold:.3g}."
    if helpful := [name for name, rise in used.items() if rise > 0][:3]:
        evidence.summary += f" It relies most on {', '.join(helpful)}."
    return replace(evidence, model=model, cautions=[*trained.cautions, *evidence.cautions])


def of_calibration(
    done: Calibrated, old: Model, new: Model, sensitivity: float | None, prevalence: float | None
) -> Evidence:
    how = methods.calibrating(old, new, done, sensitivity, prevalence)
    title, card = f"Calibration of {old.name}", new.card
    result = (
        f"The saved threshold is {card.threshold:.3g}, for a prevalence of {card.prevalence:.3g}."
    )
    if done.evaluation is None:
        sections = [Section("The new model", result)]
        return Evidence(title, result, methods.paragraph(how), sections=sections, model=new)
    evidence = _evidence(
        title, done.evaluation, [how, methods.texture(old.texture)], (), {}, done.folds
    )
    (after, before), (change,) = (
        x["mass"].values() for x in (done.evaluation.metrics, done.evaluation.paired)
    )
    gain = (
        f"Cross-validated, the Brier score goes from {before['brier'].value:.3f} to "
        f"{after['brier'].value:.3f}, a change of {change['brier_difference'].text('+.3f')}."
    )
    cautions = [*old.changes, *done.cautions]
    if after["brier"].value >= before["brier"].value:
        cautions.append("The probabilities are no better for it. The threshold may still be.")
    order = "Calibration keeps the order of the masses, and so the AUC."
    evidence.sections.insert(0, Section("The gain", f"{gain} {result} {order}"))
    summary = "\n".join([evidence.summary, gain, result])
    return replace(evidence, summary=summary, model=new, cautions=cautions)


def _evidence(
    title: str,
    evaluation: Evaluation,
    done: Sequence[str],
    by: Sequence[str],
    models: dict[str, Model],
    folds: Sequence[str] = (),
) -> Evidence:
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
        rows,
        _sections(evaluation, rows, subgroups),
        dict(plots),
        evaluation.cautions,
        list(data.notes),
        inputs=masks | {view.file for view, _ in data.marks if view.file},
        placed={
            "predictions": functools.partial(report_tables.prediction_rows, evaluation, models, folds)
        },
        headline=functools.partial(figures.roc_and_calibration, evaluation),
    )


def _sections(
    evaluation: Evaluation, rows: Mapping[str, list[Row]], subgroups: report_tables.Subgroups
) -> list[Section]:
    counts = "Masses with their share, or the median with the quartiles."
    sections = [
        Section("Flow of cases", figures=["flow"]),
        Section("The cohort", counts, rows["cohort"]),
    ]
    for level, own in evaluation.metrics.items():
        drawn = ["roc", "calibration", "decision-curve"] if level == "mass" else []
        sections.append(Section(f"By {level}", "With 95% intervals.", _metric_table(own), drawn))
    if paired := _difference_table(evaluation.paired):
        text = "The first minus the second, on the same cases. A lower Brier score is better."
        sections.append(Section("Paired differences", text, paired))
    if subgroups:
        text = "By mass. Small groups have wide intervals, and many groups give chance findings."
        sections.append(Section("Subgroups", text, _subgroup_table(subgroups)))
    if features := sorted(rows["features"], key=lambda row: float(row["p"])):
        shown = [
            {name: row[name] for name in ("feature", "benign", "malignant")}
            | {"AUC": Estimate(*(float(row[f"auc{x}"]) for x in ("", "_low", "_high"))).text(".2f")}
            | {"p": _p(row["p"]), "corrected p": _p(row["p_corrected"])}
            for row in features[:_MOST_ROWS]
        ]
        text = (
            f"Medians with quartiles. An AUC under 0.5 is lower in cancers. {_first_of(features)}"
        )
        sections.append(Section("Features", text, shown))
    return sections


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
            "of": name,
            **{_SHOWN[x][0]: own[x].text(_SHOWN[x][1]) if x in own else "" for x in shown},
        }
        for (column, group), by_name in subgroups.items()
        for name, own in by_name.items()
    ]


def _reliance_rows(trained: Trained) -> list[Row]:
    """The strongest first."""
    rows: list[Row] = [
        {"feature": name, "final_model": trained.final.dropped.get(column, "used")}
        | {"share_of_folds": sum(column not in x.dropped for x in trained.fits) / len(trained.fits)}
        | {"brier_rise": float(trained.reliance[column])}
        for column, name in enumerate(trained.data.columns)
    ]
    return sorted(rows, key=lambda row: (row["final_model"] != "used", -float(row["brier_rise"])))


def _first_of(rows: Sequence[Row]) -> str:
    return f"These are the first {_MOST_ROWS} of {len(rows)}." if len(rows) > _MOST_ROWS else ""


def _p(value: float | str) -> str:
    if math.isnan(p := float(value)):
        return "n/a"
    return "< 0.001" if p < 0.001 else f"{p:.2g}"
