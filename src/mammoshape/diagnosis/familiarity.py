"""Whether a cohort's masses are like those that a model learnt from, or was calibrated on."""

import math
from array import array
from collections.abc import Iterator, Mapping

import numpy as np

from mammoshape.diagnosis.model import NOT_ASSESSABLE, Model
from mammoshape.diagnosis.phrases import phrase_for
from mammoshape.features.catalogue import SETS
from mammoshape.modelfile import PERCENTILES
from mammoshape.stats.intervals import Estimate, share

_MIDDLE = len(PERCENTILES) // 2
_LEEWAY = 0.1  # over the half that is expected. `benchmarks/adapting.py` tries it
_FEW = 15  # masses of a class, taken for a card that does not say
_OF_OUTLINES = {feature.name for feature in SETS["shape"]}
_MOST_COLUMNS = 30


class Familiarity:
    """Notices when far too many masses lie on one side of a feature's median in the training data.

    A labelled mass is compared with the median of its class. An unlabelled one counts only if it
    is beyond the medians of both classes, so that a cohort with many cancers, or few, is not
    mistaken for one from another scanner.
    """

    def __init__(self, model: Model | None) -> None:
        self._model = model
        local = model.card.calibration.profiles if model and model.card.calibration else {}
        self._profiles = local or (model.card.profiles if model else {})
        self._source = "was calibrated on" if local else "learnt from"
        # Features of the outline say more of who drew it than of the image.
        features = model.features if model else ()
        telling = [name for name in features if name not in _OF_OUTLINES] or features
        profiled = [name for name in ("p_malignant", *telling) if name in self._profiles]
        self._columns = profiled[:_MOST_COLUMNS]
        self._values, self._labels, self._patients = array("d"), list[str](), list[str]()

    def add(self, row: Mapping[str, float | str], label: str, patient: str) -> None:
        """What is no mass, or could not be measured, says nothing."""
        if row.get("prediction") != NOT_ASSESSABLE:
            self._values.extend(float(row.get(name, math.nan)) for name in self._columns)
            self._labels.append(label)
            self._patients.append(patient)

    def notes(self) -> list[str]:
        """A sentence with the remedy, or none."""
        if not (self._model and self._values and (leanings := list(self._leanings()))):
            return []
        beyond, what = max(leanings, key=lambda each: each[0].low)
        if beyond.low <= _most_on_one_side(self._model):
            return []
        return [
            f"These images are unlike those that {self._model.name} {self._source}: "
            f"{beyond.value:.0%} of the masses lean towards {what}, where at most half should. "
            "Its probabilities and threshold may not hold. Label a few dozen masses, and run "
            "`mammoshape calibrate`."
        ]

    def _leanings(self) -> Iterator[tuple[Estimate, str]]:
        table = np.reshape(self._values, (len(self._labels), len(self._columns)))
        classes = [np.equal(self._labels, name) for name in ("benign", "malignant")]
        patients = np.unique(self._patients, return_inverse=True)[1]
        for name, values in zip(self._columns, table.T, strict=True):
            profile, known = self._profiles[name], ~np.isnan(values)
            medians = [profile.benign[_MIDDLE], profile.malignant[_MIDDLE]]
            if not known.any():
                continue
            for sign, either in ((1, max(medians)), (-1, min(medians))):
                is_beyond = sign * (values - np.select(classes, medians, either)) > 0
                yield share(is_beyond[known], patients[known]), _in_words(name, sign > 0)


def _most_on_one_side(model: Model) -> float:
    """The card's medians are themselves uncertain, by two standard errors of a share."""
    counts = (min(x.malignant, x.masses - x.malignant) for x in model.card.validation)
    return 0.5 + max(_LEEWAY, 1 / math.sqrt(max(next(counts, _FEW), 1)))


def _in_words(name: str, is_high: bool) -> str:
    if name in ("p_malignant", "learned_malignancy"):
        return f"a {'higher' if is_high else 'lower'} probability than usual"
    return f"'{phrase_for(name, is_high)}'"
