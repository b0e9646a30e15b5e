"""The evidence on a new model, after training or calibrating."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from mammoshape.diagnosis import Model
from mammoshape.evidence import figures, methods
from mammoshape.evidence.diagnostic import MOST_ROWS, of_scores, shown_of
from mammoshape.evidence.document import Evidence, Section
from mammoshape.export.style import counted
from mammoshape.features.catalogue import needs_the_network
from mammoshape.io.tables import Row
from mammoshape.learning import stability
from mammoshape.learning.classifiers import TUNED
from mammoshape.learning.recalibration import INTERCEPT_PRIOR, SLOPE_PRIOR, Calibrated
from mammoshape.learning.training import Trained
from mammoshape.modelfile import bundled_network

_CLASSIFIERS = {
    "knn": "A nearest-neighbour classifier",
    "mlp": "A multilayer perceptron with 16 hidden units",
    "logistic": "A logistic regression with an L2 penalty",
    "lda": "A linear discriminant with shrinkage",
    "svm": "A support vector machine with a radial kernel and Platt scaling",
    "boosting": "A gradient-boosted ensemble of trees",
}
_NAMED_FEATURES = 12
_MOST_BARS = 20


def of_training(trained: Trained, model: Model, by: Sequence[str]) -> Evidence:
    title, done = f"Training of {trained.card.name}", [_training_methods(trained)]
    evidence = of_scores(title, trained.evaluation, done, by, {}, trained.folds)
    rows = evidence.rows["reliance"] = _reliance_rows(trained)
    used = {str(x["feature"]): float(x["brier_rise"]) for x in rows if x["final_model"] == "used"}
    strongest = dict(list(used.items())[:_MOST_BARS])
    label = "rise in the held-out Brier score when shuffled"
    evidence.plots["reliance"] = functools.partial(figures.bars, strongest, label)
    shown = [
        {
            "feature": x["feature"],
            "in the final model": x["final_model"],
            "folds that used it": f"{x['share_of_folds']:.0%}",
            "rise in Brier score": f"{x['brier_rise']:.4f}",
        }
        for x in rows[:MOST_ROWS]
    ]
    text = (
        "Each feature's values were shuffled among the held-out masses. The more the Brier score "
        "then rises, the more the model relies on it. Of two features that are much alike, either "
        f"may seem unneeded. {shown_of(rows)}"
    )
    evidence.sections.append(Section("What the model relies on", text, shown, ["reliance"]))
    evidence.summary += f"\nThe saved threshold is {trained.card.threshold:.3g}."
    if helpful := [name for name, rise in used.items() if rise > 0][:3]:
        evidence.summary += f" It relies most on {', '.join(helpful)}."
    return replace(evidence, model=model, cautions=[*trained.cautions, *evidence.cautions])


def of_calibration(
    done: Calibrated, old: Model, new: Model, sensitivity: float | None, prevalence: float | None
) -> Evidence:
    how = _calibration_methods(old, new, done, sensitivity, prevalence)
    title, card = f"Calibration of {old.name}", new.card
    result = (
        f"The saved threshold is {card.threshold:.3g}, for a prevalence of {card.prevalence:.3g}."
    )
    if done.evaluation is None:
        sections = [Section("The new model", result)]
        return Evidence(title, result, methods.paragraph(how), sections=sections, model=new)
    evidence = of_scores(
        title, done.evaluation, [how, methods.texture(old.texture)], (), {}, done.folds
    )
    after, before = done.evaluation.metrics["mass"].values()
    (change,) = done.evaluation.paired["mass"].values()
    gain = (
        f"Cross-validated, the Brier score goes from {before['brier'].value:.3f} to "
        f"{after['brier'].value:.3f}, a change of {change['brier_difference'].text('+.3f')}."
    )
    cautions = [*old.changes, *done.cautions]
    if after["brier"].value >= before["brier"].value:
        cautions.append(
            "Calibration did not improve the probabilities. Its threshold may still help."
        )
    order = "Calibration does not change the order of the masses, so the AUC stays the same."
    evidence.sections.insert(0, Section("What calibration changed", f"{gain} {result} {order}"))
    summary = "\n".join([evidence.summary, gain, result])
    return replace(evidence, summary=summary, model=new, cautions=cautions)


def _reliance_rows(trained: Trained) -> list[Row]:
    """The strongest first."""
    rows: list[Row] = [
        {
            "feature": name,
            "final_model": trained.final.dropped.get(column, "used"),
            "share_of_folds": fmean(column not in fit.dropped for fit in trained.fits),
            "brier_rise": float(trained.reliance[column]),
        }
        for column, name in enumerate(trained.data.columns)
    ]
    return sorted(rows, key=lambda row: (row["final_model"] != "used", -float(row["brier_rise"])))


def _training_methods(trained: Trained) -> str:
    recipe, offered = trained.recipe, trained.data.columns
    assert recipe.classifier is not None
    named = f" ({', '.join(offered)})" if len(offered) <= _NAMED_FEATURES else ""
    steps = []
    if least := recipe.drop_unstable:
        steps.append(
            f"features with an ICC under {least:g} against outlines moved at random by up "
            f"to {stability.REACH:.0%} of their radius were dropped"
        )
    if most := recipe.drop_redundant:
        steps.append(f"of features with a Spearman correlation over {most:g} the first was kept")
    steps.append("missing values were set to the median")
    chosen = ["the number of features (ranked by their own AUC)"] if recipe.select else []
    if recipe.tune:
        name, values = TUNED[recipe.classifier]
        chosen.append(f"the setting {name.rpartition('__')[2]} (of {', '.join(map(str, values))})")
    if chosen:
        steps.append(f"inner folds by patient chose {' and '.join(chosen)} by the Brier score")
    if recipe.threshold is None:
        steps.append(
            f"the threshold was set for a sensitivity of {recipe.sensitivity:.0%} on predictions "
            "that inner folds by patient had held out"
        )
    setting = "".join(f", {k.rpartition('__')[2]} {x}" for k, x in trained.final.setting.items())
    within = "The AUC within sites compares each cancer only with its own site's benign masses."
    sentences = (
        f"{_CLASSIFIERS[recipe.classifier]} was fitted on {counted(len(offered), 'feature')}"
        f"{named} and validated by {trained.evaluation.scores[0].method}.",
        f"Using only each fold's training patients, {'; '.join(steps)}.",
        f"The same steps on all patients gave the final model "
        f"({counted(len(trained.final.columns), 'feature')}{setting}, threshold "
        f"{trained.card.threshold:.3g}).",
        "Results are for the pooled held-out predictions; their intervals do not include how the "
        "model would vary with another training sample. Reliance on a feature is the rise in the "
        "held-out Brier score when its values are shuffled.",
        within if recipe.site else "",
        _network(offered),
        methods.texture(trained.data.texture),
    )
    return " ".join(filter(None, sentences))


def _calibration_methods(
    old: Model,
    new: Model,
    done: Calibrated,
    sensitivity: float | None,
    prevalence: float | None,
) -> str:
    line, name = done.line, old.name
    sentences = [f"We started from the model {name} ({methods.identity(old)})."]
    if done.evaluation:
        sentences.append(
            f"The log odds of {name} were recalibrated by a logistic regression with normal priors "
            f"on the log of its slope (SD {SLOPE_PRIOR:g}) and on its intercept (SD "
            f"{INTERCEPT_PRIOR:g}), and the threshold was set for a sensitivity of "
            f"{sensitivity:.0%}. Both were repeated within {done.evaluation.scores[0].method}."
        )
    if prevalence is not None:
        shift = (
            f"The log odds of {name} were shifted to a prevalence of {prevalence:g} by Bayes' rule"
        )
        sentences.append(f"{shift}, after the validation." if done.evaluation else f"{shift}.")
    sentences.append(
        f"The final slope was {line.slope:.3g}, the intercept {line.intercept:.3g}, and the "
        f"threshold {new.card.threshold:.3g}."
    )
    return " ".join(sentences)


def _network(columns: Sequence[str]) -> str:
    if not needs_the_network(columns):
        return ""
    training_data = bundled_network("network").card.training_data.rstrip(".")
    return (
        "Learned features came from the bundled convolutional network, which was not retrained "
        f"(training data: {training_data})."
    )
