"""Fitting a model's probabilities and threshold to a site's own masses, or to a prevalence."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import onnx
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from mammoshape.diagnosis import Model
from mammoshape.errors import InputError
from mammoshape.learning.cards import profiles_of
from mammoshape.learning.dataset import Dataset
from mammoshape.learning.evaluation import UNSEEN, Evaluation, how_unseen, model_scores
from mammoshape.learning.scores import Scores
from mammoshape.learning.validation import check_patients, patient_folds, threshold_for
from mammoshape.mammogram import Array
from mammoshape.modelfile import THRESHOLDS, Calibration, Card, Profile, model_bytes
from mammoshape.stats.intervals import effective

LEAST_PATIENTS = 3  # of each class
# Standard deviations of what is expected before any mass is seen: of the log of the slope, and of
# the intercept. With a few dozen masses, they keep the fit near to a plain shift.
SLOPE_PRIOR, INTERCEPT_PRIOR = 0.5, 3.0
# Classifiers whose probability is a share of votes.
_VOTERS = ("Neighbors", "Forest", "Tree")
# A `Line` in ONNX's text format. `own` keeps its names apart from those of an earlier calibration.
_STEPS = """
<ir_version: 8, opset_import: ["" : 18]>
calibrated (float[N, 2] given) => (float[N, 2] {own}out) {{
    {own}sure = Constant <value_float = {sure:.9e}> ()
    {own}slopes = Constant <value = float[2, 2] {{{up:.9e}, {down:.9e}, {down:.9e}, {up:.9e}}}> ()
    {own}shifts = Constant <value = float[2] {{{back:.9e}, {shift:.9e}}}> ()
    {own}held = Max(given, {own}sure)
    {own}logs = Log({own}held)
    {own}odds = MatMul({own}logs, {own}slopes)
    {own}moved = Add({own}odds, {own}shifts)
    {own}out = Sigmoid({own}moved)
}}
"""


class Line(NamedTuple):
    """New log odds as a line through the old. A probability is first kept `sure` from 0 and 1."""

    slope: float = 1
    intercept: float = 0
    sure: float = 1e-6

    def odds(self, probabilities: Array) -> Array:
        chances = np.maximum([1 - probabilities, probabilities], self.sure)
        return np.asarray(np.log(chances[1]) - np.log(chances[0]))

    def apply(self, probabilities: Array) -> Array:
        return np.asarray(expit(self.slope * self.odds(probabilities) + self.intercept))

    def for_prevalence(self, now: float, wanted: float) -> Line:
        return self._replace(intercept=float(self.intercept + logit(wanted) - logit(now)))


@dataclass(frozen=True)
class Calibrated:
    """The new model's file as `content`.

    If it was fitted to masses, `evaluation` has its held-out scores and then the old model's.
    """

    content: bytes
    line: Line
    evaluation: Evaluation | None
    folds: list[str]
    cautions: list[str]


def calibrate(
    model: Model, data: Dataset, name: str, sensitivity: float, prevalence: float | None
) -> Calibrated:
    """Fit a line and a threshold to labelled masses, and then shift both to any `prevalence`.

    The gain is cross-validated before that shift, at the masses' own share of cancers.
    """
    data = replace(data, columns=model.features).unseen(model.card.fingerprints)
    check_patients(data, LEAST_PATIENTS, "Calibration")
    before = model_scores(data, model, model.name if model.name != name else f"{name} before")
    old, malignant = before.values, data.malignant
    folds = patient_folds(malignant, data.groups)

    def fit(rows: Array) -> tuple[Line, float]:
        line = _fitted(_unchanged(model), old[rows], malignant[rows], data.groups[rows])
        return line, threshold_for(line.apply(old[rows]), malignant[rows], sensitivity)

    new, thresholds = np.empty((2, len(old)))
    for fold in np.unique(folds):
        line, thresholds[folds == fold] = fit(folds != fold)
        new[folds == fold] = line.apply(old[folds == fold])
    method = f"{folds.max() + 1}-fold cross-validation by {data.grouped_by}"
    after = Scores(name, new, thresholds, before.declined, method=method, ranked_by=before)
    line, threshold = fit(np.ones(len(old), bool))
    as_saved = evaluation = Evaluation(data, [after, before])
    if prevalence is not None:
        shift = Line().for_prevalence(malignant.mean(), prevalence)
        line = line.for_prevalence(malignant.mean(), prevalence)
        threshold = _moved(shift, threshold)
        shifted = replace(after, values=shift.apply(new), thresholds=shift.apply(thresholds))
        as_saved = Evaluation(data, [shifted])
    figures = as_saved.card_figures("the masses that it was calibrated on")[0]
    cautions = _cautions(data, figures.auc_interval[0], sensitivity)
    changes = {
        "validation": (figures.model_copy(update={"threshold": threshold}),),
        "prevalence": float(prevalence or malignant.mean()),
        "fingerprints": tuple(sorted(set(model.card.fingerprints).union(*data.fingerprints()))),
        "knows_images": how_unseen(data, model) == UNSEEN,
    }
    how = f"to {len(old)} local masses of {figures.patients} patients"
    card = _card(
        model, name, line, threshold, [f"It is {model.name}, calibrated {how}.", *cautions]
    )
    assert card.calibration is not None
    local = card.calibration.model_copy(update={"profiles": profiles_of(data, line.apply(old))})
    card = card.model_copy(update=changes | {"calibration": local})
    named = (folds + 1).astype(str).tolist()
    return Calibrated(_with_line(model, line, card), line, evaluation, named, cautions)


def shift_to(model: Model, name: str, sensitivity: float | None, prevalence: float) -> Calibrated:
    """Shift a model to another prevalence by Bayes' rule, without any masses.

    The threshold moves along, so the same masses are called malignant. With a `sensitivity`, it is
    the one that reached this in the model's own validation.
    """
    old = model.card
    line, threshold = _unchanged(model).for_prevalence(old.prevalence, prevalence), old.threshold
    if sensitivity is not None:
        if not old.validation:
            raise InputError(f"{model.name} has no validation, so a sensitivity needs a manifest.")
        threshold = THRESHOLDS[np.array(old.validation[0].rates)[:, 0] >= sensitivity].max()
    moved, places = _moved(line, threshold), line.apply(THRESHOLDS)
    figures = []
    for each in old.validation:
        rates = np.column_stack(
            [np.interp(THRESHOLDS, places, x) for x in np.transpose(each.rates)]
        )
        update: dict[str, object] = {"rates": tuple(map(tuple, rates.round(4).tolist()))}
        if threshold != old.threshold:  # the intervals were of another threshold
            update |= dict(
                zip(("sensitivity", "specificity"), each.rates_at(threshold), strict=True)
            )
            update |= {"sensitivity_interval": (0, 1), "specificity_interval": (0, 1)}
        figures.append(each.model_copy(update=update | {"threshold": moved}))
    note = f"It is {model.name}, with that one's figures, at a prevalence of {prevalence:.3g}."
    card = _card(model, name, line, moved, [note])
    card = card.model_copy(update={"prevalence": prevalence, "validation": tuple(figures)})
    return Calibrated(_with_line(model, line, card), line, None, [], [])


def _unchanged(model: Model) -> Line:
    """The line to start from. Even when all neighbours or trees agree, that is no certainty."""
    return Line(sure=0.02) if any(x in model.card.classifier for x in _VOTERS) else Line()


def _fitted(start: Line, probabilities: Array, malignant: Array, groups: Array) -> Line:
    odds, signs = start.odds(probabilities), np.where(malignant, 1, -1)
    weight = effective(groups) / len(groups)  # a patient's views are not new evidence

    def cost(guess: Array) -> float:
        misfit = -weight * log_expit(signs * (np.exp(guess[0]) * odds + guess[1])).sum()
        return float(misfit + np.sum((guess / (SLOPE_PRIOR, INTERCEPT_PRIOR)) ** 2) / 2)

    log_slope, intercept = minimize(cost, np.zeros(2), bounds=[(-5, 5), (-20, 20)]).x
    return Line(float(np.exp(log_slope)), float(intercept), start.sure)


def _moved(line: Line, threshold: float) -> float:
    return float(line.apply(np.array(threshold)))


def _cautions(data: Dataset, lowest_auc: float, sensitivity: float) -> list[str]:
    cautions, cancers = [], len(np.unique(data.groups[data.malignant]))
    if lowest_auc <= 0.5:
        cautions.append(
            "On these masses the model is not shown to be better than chance, which no "
            "calibration can change. Label more of them, or train a model of your own."
        )
    if cancers / (cancers + 1) < sensitivity - 1e-9:
        cautions.append(
            f"With {cancers} patients with cancer, no threshold can promise a sensitivity over "
            f"{cancers / (cancers + 1):.0%}."
        )
    return cautions


def _card(model: Model, name: str, line: Line, threshold: float, notes: list[str]) -> Card:
    """The model's card, with its probabilities moved by the line, on top of any earlier line."""

    def moved(profiles: dict[str, Profile]) -> dict[str, Profile]:
        if (old := profiles.get("p_malignant")) is None:
            return profiles
        benign, malignant = line.apply(np.array([old.benign, old.malignant])).tolist()
        return profiles | {"p_malignant": Profile(benign=benign, malignant=malignant)}

    card, since = model.card, model.card.calibration or Calibration(profiles={})
    calibration = Calibration(
        slope=line.slope * since.slope,
        intercept=line.slope * since.intercept + line.intercept,
        profiles=moved(since.profiles),
    )
    changes = {"name": name, "notes": (*card.notes, *notes), "profiles": moved(card.profiles)}
    return card.with_threshold(threshold).model_copy(update=changes | {"calibration": calibration})


def _with_line(model: Model, line: Line, card: Card) -> bytes:
    """The model's own graph, followed by the line."""
    file = onnx.load_from_string(model.content)
    steps = _STEPS.format(
        own=f"line{len(file.graph.node)}_",
        sure=line.sure,
        up=line.slope,
        down=-line.slope,
        shift=line.intercept,
        back=-line.intercept,
    )
    added = onnx.parser.parse_model(steps).graph
    first_step = next(node for node in added.node if "given" in node.input)
    first_step.input[0] = file.graph.output[-1].name
    file.graph.node.extend(added.node)
    del file.graph.output[:]
    file.graph.output.extend(added.output)
    return model_bytes(file, card)
