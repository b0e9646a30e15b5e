"""How well models and readers do on the same labelled masses."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mammoshape.diagnosis import BUNDLED_MODELS, Model
from mammoshape.errors import InputError
from mammoshape.features.catalogue import BY_COLUMN
from mammoshape.io.tables import column_key
from mammoshape.learning.categories import categories_from
from mammoshape.learning.dataset import Dataset
from mammoshape.learning.measuring import AnySource, Measuring, read_dataset
from mammoshape.learning.performance import Metrics, differences, performance
from mammoshape.learning.rating_columns import column_scores, name_and_threshold
from mammoshape.learning.scores import Cases, Scores, at_each_level
from mammoshape.learning.validation import check_patients, validation
from mammoshape.mammogram import Array
from mammoshape.modelfile import Validation
from mammoshape.stats.differences import RESAMPLES
from mammoshape.stats.intervals import Estimate
from mammoshape.stats.roc import auc, auc_within

WITHIN_SITES = "auc_within_sites"
UNSEEN, UNRECOGNISED = "never trained on", "not recognised as training data"
_NO_PRINTS = (
    "The model or these masses have no fingerprints of their images, so the model's training "
    "patients may not all have been recognised. Make sure that none of them is in this cohort."
)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Several scores of the same masses, and the figures that follow from them.

    `metrics` is by level (`mass`, `lesion` or `patient`) and then by a score's name. `paired` is by
    level and then by `A - B`. `site` names the column whose values were left out in turn, so that
    each site's scores come from another model.
    """

    data: Dataset
    scores: Sequence[Scores]
    resamples: int = RESAMPLES
    site: str | None = None

    @functools.cached_property
    def levels(self) -> list[Cases]:
        return at_each_level(self.data, self.scores)

    @functools.cached_property
    def metrics(self) -> dict[str, dict[str, Metrics]]:
        metrics = {x.level: {s.name: performance(x, s) for s in x.scores} for x in self.levels}
        if self.site:
            for each in self.scores:
                metrics["mass"][each.name][WITHIN_SITES] = auc_within(
                    each.values, self.data.malignant, self.data.groups, self._sites
                )
        return metrics

    @functools.cached_property
    def _sites(self) -> Array:
        return np.array(self.data.categories(self.site) if self.site else [])

    @functools.cached_property
    def paired(self) -> dict[str, dict[str, Metrics]]:
        return {cases.level: differences(cases, self.resamples) for cases in self.levels}

    @property
    def cautions(self) -> list[str]:
        """What a reader of the figures must know. It goes into reports, so it names no patient."""
        cautions = [_NO_PRINTS] if any(x.method == UNRECOGNISED for x in self.scores) else []
        for each in self.scores:
            _, low, high = self.metrics["mass"][each.name].get("calibration_intercept", Estimate())
            if each.method in (UNSEEN, UNRECOGNISED) and (low > 0 or high < 0):
                cautions.append(
                    f"The probabilities of {each.name} run too {'low' if low > 0 else 'high'} on "
                    "these masses. `mammoshape calibrate` fits them to your own."
                )
        return cautions

    def card_figures(self, description: str) -> list[Validation]:
        """The first score's figures for a card: by mass and, if views are joined, by lesion."""
        figures = []
        for cases in (x for x in self.levels if x.level != "patient"):
            own = cases.scores[0]
            about = description if cases.level == "mass" else f"{description}, views joined"
            found = validation(
                own.values, cases.malignant, cases.patients, own.thresholds, about, own.method
            )
            metrics, method = self.metrics[cases.level][own.name], own.method
            area = metrics.get(WITHIN_SITES, Estimate())
            # Pooled, a site with many cancers gets the low scores of models that saw few of them.
            if np.isnan(area.value):
                area = metrics["auc"]
            else:
                method += ", AUC within sites"
            update = {"auc": area.value, "auc_interval": area[1:], "method": method}
            update["not_assessable"] = metrics["not_assessable"].value
            figures.append(found.model_copy(update=update))
        return figures

    def __str__(self) -> str:
        patients = len(np.unique(self.data.groups))
        lines = [
            f"{len(self.data.examples)} masses of {patients} patients. 95% intervals by patient."
        ]
        for each in self.scores:
            lines += [f"{each.name}, {each.method}:" if each.method else f"{each.name}:"]
            lines += [f"  {line}" for line in self._lines(each)]
        if not self.scores[0].ranked_by:  # a calibration does not change the AUC
            lines += [_difference_line(pair, own) for pair, own in self.paired["mass"].items()]
        return "\n".join(lines)

    def _lines(self, scores: Scores) -> list[str]:
        own = self.metrics["mass"][scores.name]
        lines, data = [f"AUC {own['auc'].text()}"], self.data
        if self.site:
            lines = [f"AUC within sites {own[WITHIN_SITES].text()}"]
            for site in np.unique(self._sites):
                rows = self._sites == site
                area = auc(scores.values[rows], data.malignant[rows], data.groups[rows])
                lines.append(f"  {site}: {area.text()}")
            lines.append(f"AUC of all sites pooled {own['auc'].text()}")
        for level, words in (("lesion", "with views joined"), ("patient", "by patient")):
            if level in self.metrics:
                lines.append(f"AUC {words} {self.metrics[level][scores.name]['auc'].text()}")
        if scores.is_probability:
            lines.append(f"Brier score {own['brier'].text()}")
        if scores.called is not None:
            cancers, cases = own["malignant"].value, own["cases"].value
            found, cleared = own["true_positives"].value, own["true_negatives"].value
            lines += [
                f"at {threshold_in_words(scores)}:",
                f"  sensitivity {own['sensitivity'].text('.1%')}, {found} of {cancers}",
                f"  specificity {own['specificity'].text('.1%')}, {cleared} of {cases - cancers}",
            ]
        else:
            span = f"from {scores.values.min():g} to {scores.values.max():g}"
            advice = f"for a sensitivity and a specificity, give {scores.name}:THRESHOLD"
            lines.append(f"taken as a plain score {span}; {advice}")
        declined = own["not_assessable"].value
        lines.append(f"{declined} not assessable")
        if declined:
            lines[-1] += f" ({own['not_assessable_malignant'].value} malignant), counted by score"
        if "worst_case_sensitivity" in own:
            worst = (own[f"worst_case_{name}"].value for name in ("sensitivity", "specificity"))
            lines.append(
                "  with those as errors: sensitivity {:.1%}, specificity {:.1%}".format(*worst)
            )
        return lines


def _difference_line(pair: str, metrics: Metrics) -> str:
    if "delong_p" in metrics:
        test = f"DeLong's p {metrics['delong_p'].value:.2g}"
    else:
        test = f"p {metrics['auc_difference_p'].value:.2g}"
    return f"{pair}: AUC {metrics['auc_difference'].text('+.3f')}, {test}"


def threshold_in_words(scores: Scores) -> str:
    low, high = scores.thresholds.min(), scores.thresholds.max()
    if scores.kind == "category":
        return categories_from(low)
    if low == high:
        return f"threshold {low:.3g}"
    return f"each fold's threshold, {low:.2g} to {high:.2g}"


def evaluate(
    source: AnySource,
    models: Mapping[str, Model],
    columns: Sequence[str],
    how: Measuring,
    also: Sequence[str] = (),
    by: Sequence[str] = (),
) -> Evaluation:
    """Score the masses that have a value in all score `columns`, and that no model learnt from.

    Beside the models' features, it measures those that are `also` named or that subgroups are `by`.
    """
    needed = [name for model in models.values() for name in model.features]
    textures = list(dict.fromkeys(x.texture for x in models.values() if x.texture))
    first = replace(how, texture=textures[0]) if textures else how
    optional = [key for key in map(column_key, by) if key in BY_COLUMN]
    data = read_dataset(source, (*needed, *also), first, optional)
    if models:
        seen = [data.seen(x.card.fingerprints, x.features) for x in models.values()]
        data = data.without_seen(np.any(seen, axis=0))
    for name, _ in map(name_and_threshold, columns):
        if (empty := np.array(data.column(name)) == "").all():
            raise InputError(f"No labelled mass has a value under '{name}'.")
        data = data.without(empty, f"no {name}", f"Left out {empty.sum()} masses without {name}.")
    check_patients(data, 1, "Evaluation")
    # Models with other texture settings than the first one's need the masses measured again.
    measured = dict.fromkeys((None, *textures[:1]), data)
    for texture in textures[1:]:
        again = read_dataset(source, needed, replace(how, texture=texture))
        rows = {example.mark.id: example for example in again.examples}
        measured[texture] = replace(again, examples=tuple(rows[x.mark.id] for x in data.examples))
    scores = [model_scores(measured[x.texture], x, name) for name, x in models.items()]
    names = [column_key(name_and_threshold(typed)[0]) for typed in columns]
    for typed, name in zip(columns, names, strict=True):
        own = column_scores(data, typed)
        scores.append(replace(own, name=typed) if names.count(name) > 1 else own)
    if len({each.name for each in scores}) < len(scores):
        raise InputError("A model or a column is named twice.")
    return Evaluation(data, scores)


def model_scores(data: Dataset, model: Model, name: str) -> Scores:
    """The caller has left out the patients that the model learnt from."""
    diagnoses = model.diagnoses([example.row for example in data.examples])
    probabilities = np.array([each.p_malignant for each in diagnoses])
    declined = np.array([not each.is_assessable for each in diagnoses])
    thresholds = np.full(len(diagnoses), model.card.threshold)
    return Scores(name, probabilities, thresholds, declined, method=how_unseen(data, model))


def how_unseen(data: Dataset, model: Model) -> str:
    """`UNSEEN` if both have fingerprints of all their images, since only those rule out overlap."""
    knows_images = model.card.knows_images
    if knows_images is None:  # an older card, which names a segmenter only if it saw the images
        knows_images = model.source in BUNDLED_MODELS or model.card.segmenter is not None
    return UNSEEN if knows_images and data.knows_images else UNRECOGNISED
