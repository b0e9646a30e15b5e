"""Free-response ROC: the share of masses found against false marks an image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mammoshape.mammogram import Array
from mammoshape.mass import Box
from mammoshape.prompts import Detection
from mammoshape.stats.differences import resampled_weights
from mammoshape.stats.intervals import TAIL, Estimate, bounded, effective

RATES = (0.25, 0.5, 1, 2, 4)  # false marks an image
_RESAMPLES = 1000
_MISSED = -1.0


@dataclass(frozen=True)
class Searched:
    """One image's detections and the boxes of its masses. A mark in an `unsure` box is ignored."""

    found: Sequence[Detection]
    masses: Sequence[Box]
    unsure: Sequence[Box] = ()

    def outcome(self, detection: Detection) -> str:
        """A mark is on a mass when its centre lies in that mass's box."""
        for name, boxes in (("mass", self.masses), ("unsure", self.unsure)):
            if any(box.holds(*detection.box.centre) for box in boxes):
                return name
        return "false"

    def best_on(self, mass: Box) -> float:
        hits = (each.p_mass for each in self.found if mass.holds(*each.box.centre))
        return max(hits, default=_MISSED)


@dataclass(frozen=True)
class DetectionMetric:
    """A row of metrics.csv. Its 95% interval comes from resampling patients."""

    metric: str
    value: float
    low: float
    high: float


class Froc:
    """The curve of some searched images. `patients` has each image's patient.

    Wherever there are `weights`, they say how often each image counts in a resample.
    """

    def __init__(self, images: Sequence[Searched], patients: Array) -> None:
        self._patients = np.unique(patients, return_inverse=True)[1]
        self._is_normal = np.array([not (image.masses or image.unsure) for image in images])
        self._hits, self._image_of_hit = _ranked(
            [[image.best_on(mass) for mass in image.masses] for image in images]
        )
        self._false, self._image_of_false = _ranked(
            [[x.p_mass for x in image.found if image.outcome(x) == "false"] for image in images]
        )

    def sensitivity(self, rates: Array | Sequence[float], weights: Array | None = None) -> Array:
        """The share of masses found, at each of these `rates` of false marks an image."""
        weights = np.ones(len(self._patients)) if weights is None else weights
        so_far = np.cumsum(weights[self._image_of_false])
        first_too_many = np.searchsorted(so_far, np.multiply(rates, weights.sum()), side="right")
        limits = np.append(self._false, _MISSED)[first_too_many]
        found = np.append(0, np.cumsum(weights[self._image_of_hit]))
        return _share(found[np.searchsorted(-self._hits, -limits)], found[-1])

    def figures(self, threshold: float) -> list[DetectionMetric]:
        """A figure is left out if it needs masses, or normal images, and there are none."""
        names = [f"sensitivity_at_{rate:g}_false_marks" for rate in RATES]
        names += ["sensitivity", "false_marks_per_image", "false_marks_per_normal_image"]

        def values(weights: Array) -> Array:
            of_masses = weights[self._image_of_hit]
            found = _share(of_masses[self._hits >= threshold].sum(), of_masses.sum())
            marked = self._image_of_false[self._false >= threshold]
            false = [
                _share(own[marked].sum(), own.sum()) for own in (weights, weights * self._is_normal)
            ]
            return np.array([*self.sensitivity(RATES, weights), found, *false])

        whole = values(np.ones(len(self._patients)))
        resampled = np.array([values(weights) for weights in self._resamples()])
        figures = []
        for name, value, column in zip(names, whole.tolist(), resampled.T, strict=True):
            if np.isnan(value):
                continue
            if name.startswith("sensitivity"):
                figures.append(DetectionMetric(name, *self._found(value, column)))
            else:
                rows = self._is_normal if "normal" in name else slice(None)
                # Poisson's upper limit for a count of 0, where resampling would give no interval.
                least = -math.log(TAIL) / effective(self._patients[rows])
                low, high = np.nanpercentile(column, [2.5, 97.5]).tolist()
                figures.append(DetectionMetric(name, value, low, max(high, value + least)))
        return figures

    def band(self, rates: Array) -> Array:
        """The low and the high end of the sensitivity's interval at each rate."""
        curves = np.transpose([self.sensitivity(rates, weights) for weights in self._resamples()])
        estimates = list(map(self._found, self.sensitivity(rates), curves, strict=True))
        return np.transpose([(each.low, each.high) for each in estimates])

    def _found(self, value: float, resampled: Array) -> Estimate:
        patients = effective(self._patients[self._image_of_hit])
        return bounded(float(value), float(np.nanvar(resampled)), patients, 1)

    def _resamples(self) -> list[Array]:
        """How often each image is drawn, when patients are drawn with replacement."""
        batches = resampled_weights(self._patients, _RESAMPLES)
        return [weights for batch in batches for weights in batch]


def _ranked(by_image: list[list[float]]) -> tuple[Array, Array]:
    """All scores, highest first, and the image of each."""
    scores = np.array([score for own in by_image for score in own])
    images = np.repeat(np.arange(len(by_image)), list(map(len, by_image)))
    order = np.argsort(-scores, kind="stable")
    return scores[order], images[order]


def _share(part: Array, whole: float) -> Array:
    return np.asarray(np.divide(part, whole if whole else np.nan))
