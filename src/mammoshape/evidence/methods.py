"""Sentences for a paper's methods, each from what was really done."""

from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.metadata import version

import numpy as np

from mammoshape.diagnosis import Model
from mammoshape.export.sharing import file_name
from mammoshape.export.style import counted
from mammoshape.features import learned
from mammoshape.features.catalogue import needs_the_network
from mammoshape.learning import recalibration, stability
from mammoshape.learning.classifiers import TUNED
from mammoshape.learning.dataset import Dataset, Example
from mammoshape.learning.evaluation import UNSEEN, Evaluation, threshold_in_words
from mammoshape.learning.matching import LEAST_DICE
from mammoshape.learning.scores import Scores
from mammoshape.learning.training import Trained
from mammoshape.origins import Automatic
from mammoshape.texture_settings import TextureSettings

_CLASSIFIERS = {
    "knn": "A nearest-neighbour classifier",
    "mlp": "A multilayer perceptron with 16 hidden units",
    "logistic": "A logistic regression with an L2 penalty",
    "lda": "A linear discriminant with shrinkage",
    "svm": "A support vector machine with a radial kernel and Platt scaling",
    "boosting": "A gradient-boosted ensemble of trees",
}
_NAMED_FEATURES = 12


def paragraph(*sentences: str) -> str:
    libraries = ", ".join(f"{x} {version(x)}" for x in ("scipy", "scikit-learn", "statsmodels"))
    software = f"The analysis used napari-mammoshape {version('napari-mammoshape')} ({libraries})."
    return " ".join(filter(None, (*sentences, software)))


def cohort(data: Dataset) -> str:
    count, called = len(data.examples), sum(not e.mark.label for e in data.examples)
    patients = counted(len(np.unique(data.groups)), "patient")
    sentences = [
        f"We analysed {counted(count, 'mass')} ({data.malignant.sum():,} malignant) of {patients}."
    ]
    if data.left_out:
        reasons = "; ".join(f"{reason}: {number:,}" for reason, number in data.left_out)
        sentences.append(f"Further masses were left out ({reasons}).")
    if data.grouped_by != "patient":
        sentences.append("Masses without a patient's id were grouped by their image and lesion.")
    if called:
        sentences.append(
            f"For {called:,} of them, the label was a reader's call and not pathology."
        )
    return " ".join(filter(None, [*sentences, outlines(data.examples)]))


def outlines(examples: Iterable[Example], whose: str = "Outlines") -> str:
    kinds = {"traced": "given", "corrected": "automatic and then corrected"}
    origins = Counter(
        f"drawn by the segmenter {file_name(x.segmenter)}, version {x.version}"
        if isinstance(x, Automatic)
        else kinds[x.kind]
        for example in examples
        if (x := example.row.origin)
    )
    parts = [f"{how} ({count:,})" if len(origins) > 1 else how for how, count in origins.items()]
    return f"{whose} were {' or '.join(parts)}." if parts else ""


def texture(settings: TextureSettings | None) -> str:
    if settings is None:
        return ""
    grid = "on the image's own pixels"
    if settings.spacing:
        grid = f"after bilinear resampling to {settings.spacing:g} mm (masks by the nearest pixel)"
    bins = f"{settings.bins} equal bins over each mass's range"
    if settings.bin_width:
        bins = f"bins {settings.bin_width:g} grey values wide, with edges at multiples of that"
    return (
        f"Texture features followed IBSI in 2D, {grid}, with {bins}, without re-segmentation, and "
        "with co-occurrence and run-length features averaged over four directions."
    )


def model(name: str, used: Model, scores: Scores) -> str:
    overlap = "No analysed patient was recognised in its training data, by image fingerprints."
    if scores.method != UNSEEN:
        overlap = "Without image fingerprints, overlap with its training data was not ruled out."
    return (
        f"The model {name} ({_identity(used)}) was applied unchanged, at "
        f"{threshold_in_words(scores)}. {overlap}"
    )


def _identity(used: Model) -> str:
    card = used.card
    return (
        f"{card.classifier} on {counted(len(card.features), 'feature')}; SHA-256 "
        f"{used.sha256[:12]}; training data: {card.training_data.rstrip('.')}"
    )


def _network(columns: Sequence[str]) -> str:
    if not needs_the_network(columns):
        return ""
    training_data = learned.bundled_network()[1].training_data.rstrip(".")
    return (
        "Learned features came from the bundled convolutional network, which was not retrained "
        f"(training data: {training_data})."
    )


def column(scores: Scores) -> str:
    kinds = {"probability": "a probability", "category": "a BI-RADS category", "number": "a score"}
    called = "" if scores.called is None else f", positive at {threshold_in_words(scores)}"
    has_recalls = scores.kind == "category" and scores.declined.any()
    recall = " Category 0 was ranked between 3 and 4." if has_recalls else ""
    return f"The column {scores.name} was taken as {kinds[scores.kind]}{called}.{recall}"


def training(trained: Trained) -> str:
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
    within = "Within sites, each cancer was held against the benign masses of its own site alone."
    sentences = (
        f"{_CLASSIFIERS[recipe.classifier]} was offered {counted(len(offered), 'feature')}"
        f"{named} and validated by {trained.evaluation.scores[0].method}.",
        f"Within each fold's training patients alone, {'; '.join(steps)}.",
        f"The same steps on all patients gave the final model "
        f"({counted(len(trained.final.columns), 'feature')}{setting}, threshold "
        f"{trained.card.threshold:.3g}).",
        "Figures are of the pooled held-out predictions, and their intervals leave out the "
        "variation of training itself. Reliance on a feature is the rise in the held-out Brier "
        "score when its values are shuffled.",
        within if recipe.site else "",
        _network(offered),
        texture(trained.data.texture),
    )
    return " ".join(filter(None, sentences))


def calibrating(
    old: Model,
    new: Model,
    done: recalibration.Calibrated,
    sensitivity: float | None,
    prevalence: float | None,
) -> str:
    line, name = done.line, old.name
    sentences = [f"We started from the model {name} ({_identity(old)})."]
    if done.evaluation:
        sentences.append(
            f"The log odds of {name} were recalibrated by a logistic regression with normal priors "
            f"on the log of its slope (SD {recalibration.SLOPE_PRIOR:g}) and on its intercept (SD "
            f"{recalibration.INTERCEPT_PRIOR:g}), and the threshold was set for a sensitivity of "
            f"{sensitivity:.0%}. Both were repeated within {done.evaluation.scores[0].method}."
        )
    if prevalence is not None:
        sentences.append(
            f"The log odds of {name} were shifted to a prevalence of {prevalence:g} by Bayes' rule"
            + (", after the validation." if done.evaluation else ".")
        )
    sentences.append(
        f"The final slope was {line.slope:.3g}, the intercept {line.intercept:.3g}, and the "
        f"threshold {new.card.threshold:.3g}."
    )
    return " ".join(sentences)


def statistics(evaluation: Evaluation, subgroups: Sequence[str], has_features: bool) -> str:
    sentences = [
        "All intervals are 95% and treat the patient as the unit. Those of shares and of the Brier "
        "score are beta intervals with a cluster-robust variance, which are Clopper and Pearson's "
        "for independent masses. That of the AUC is a beta interval with Obuchowski's extension of "
        "DeLong's variance."
    ]
    if any(each.is_probability for each in evaluation.scores):
        sentences.append(
            "Calibration slope and intercept are from regression on the log odds, with the "
            "larger of the model's and the cluster-robust standard error."
        )
    if "lesion" in evaluation.metrics:
        sentences.append(
            "A lesion's views were joined by their mean log odds, or by the highest other score."
        )
    if "patient" in evaluation.metrics:
        sentences.append("A patient had the highest score of their lesions, and cancer if any was.")
    if any(each.declined.any() for each in evaluation.scores):
        sentences.append(
            "Masses that were not assessable counted by their score, and at worst as errors."
        )
    if paired := [own for level in evaluation.paired.values() for own in level.values()]:
        sentences.append(
            f"Paired differences have t intervals from {evaluation.resamples:,} resamples of the "
            "patients, without correction for multiple comparisons."
        )
        if any("delong_p" in own for own in paired):
            sentences.append("DeLong's test compared AUCs where each patient had one row.")
    if subgroups:
        sentences.append(f"Subgroups were by {', '.join(subgroups)}.")
    if has_features:
        sentences.append(
            "Features were compared by the Mann-Whitney test on each patient's median, with "
            "Benjamini and Hochberg's correction."
        )
    return " ".join(sentences)


def agreeing(kinds: Sequence[str]) -> str:
    """`kinds` are those of the words that both parties gave."""
    words = f"Cohen's kappa compared the {', '.join(kinds)}, where both gave one. " if kinds else ""
    if "category" in kinds:
        words += "Categories 1 to 5 were also compared with linear weights; 4A to 4C counted as 4. "
    return (
        f"Masses on one image were matched one to one for the highest sum of Dice, from a Dice of "
        f"{LEAST_DICE:g} up. Boundary distances are the mean and the 95th percentile of those from "
        "each outline to the other. For each feature we give the ICC(2,1) of absolute agreement, "
        "with McGraw and Wong's interval, and Bland and Altman's bias and limits. "
        f"{words}All intervals are 95% and count patients, not masses."
    )
