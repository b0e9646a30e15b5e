"""Sentences for a paper's methods, each from what was really done."""

from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.metadata import version

import numpy as np

from mammoshape.diagnosis import Model
from mammoshape.export.sharing import file_name
from mammoshape.export.style import counted
from mammoshape.learning.dataset import Dataset, Example
from mammoshape.learning.evaluation import UNSEEN, Evaluation, threshold_in_words
from mammoshape.learning.matching import LEAST_DICE
from mammoshape.learning.scores import Scores
from mammoshape.origins import Automatic
from mammoshape.texture_settings import TextureSettings


def paragraph(*sentences: str) -> str:
    libraries = ", ".join(f"{x} {version(x)}" for x in ("scipy", "scikit-learn"))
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
    kinds = {"traced": "supplied with the data", "corrected": "automatic and then corrected"}
    known = (example.row.origin for example in examples if example.row.origin)
    origins = Counter(
        f"drawn by the segmenter {file_name(origin.segmenter)}, version {origin.version}"
        if isinstance(origin, Automatic)
        else kinds[origin.kind]
        for origin in known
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
        f"The model {name} ({identity(used)}) was applied unchanged, at "
        f"{threshold_in_words(scores)}. {overlap}"
    )


def identity(used: Model) -> str:
    card = used.card
    return (
        f"{card.classifier} on {counted(len(card.features), 'feature')}; SHA-256 "
        f"{used.sha256[:12]}; training data: {card.training_data.rstrip('.')}"
    )


def column(scores: Scores) -> str:
    kinds = {"probability": "a probability", "category": "a BI-RADS category", "number": "a score"}
    called = "" if scores.called is None else f", positive at {threshold_in_words(scores)}"
    has_recalls = scores.kind == "category" and scores.declined.any()
    recall = " Category 0 was ranked between 3 and 4." if has_recalls else ""
    return f"The column {scores.name} was taken as {kinds[scores.kind]}{called}.{recall}"


def statistics(evaluation: Evaluation, subgroups: Sequence[str], has_features: bool) -> str:
    sentences = [
        "All intervals are 95% and treat the patient as the unit. Proportions and the Brier score "
        "have beta intervals with a cluster-robust variance, which equal Clopper and Pearson's for "
        "proportions of independent masses. The AUC has a beta interval with Obuchowski's "
        "extension of DeLong's variance."
    ]
    if any(each.is_probability for each in evaluation.scores):
        sentences.append(
            "Calibration slope and intercept are from regression on the log odds, with the "
            "larger of the model's and the cluster-robust standard error."
        )
    if "lesion" in evaluation.metrics:
        sentences.append(
            "A lesion's probability was the mean log odds of its views; for other scores, the "
            "highest view counted."
        )
    if "patient" in evaluation.metrics:
        sentences.append(
            "A patient's score was that of their highest lesion, and a patient counted as having "
            "cancer if any lesion was malignant."
        )
    if any(each.declined.any() for each in evaluation.scores):
        sentences.append(
            "Masses that were not assessable were counted by their score and, in a worst-case "
            "analysis, as errors."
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
    """`kinds` are the kinds of word, such as `margin`, that both parties gave."""
    words = f"Cohen's kappa compared what both had said ({', '.join(kinds)}). " if kinds else ""
    if "category" in kinds:
        words += "Categories 1 to 5 were also compared with linear weights; 4A to 4C counted as 4. "
    return (
        "Masses on one image were matched one to one for the highest sum of Dice; a pair needed a "
        f"Dice of at least {LEAST_DICE:g}. Boundary distances were measured from each outline to "
        "the other. For each feature we give the ICC(2,1) of absolute agreement, "
        "with McGraw and Wong's interval, and Bland and Altman's bias and limits. "
        f"{words}All intervals are 95% and count patients, not masses."
    )
