"""How well two parties agree: on what is a mass, on its outline and features, and on words."""

import functools
from dataclasses import dataclass

import numpy as np

from mammoshape.features.catalogue import BY_COLUMN
from mammoshape.learning.dataset import Dataset, Example
from mammoshape.learning.matching import Match, MatchedCohort
from mammoshape.learning.parties import WORDS, Party
from mammoshape.learning.performance import Metrics
from mammoshape.mammogram import Array
from mammoshape.stats.agreement import bland_altman, icc, kappa
from mammoshape.stats.intervals import Estimate, mean, share

_ORDERED_CATEGORIES = ("1", "2", "3", "4", "5")


@dataclass(frozen=True, eq=False)
class ReaderComparison:
    first: Party
    second: Party
    matching: MatchedCohort

    @property
    def name(self) -> str:
        return f"{self.first.name} - {self.second.name}"

    @functools.cached_property
    def pairs(self) -> list[Match]:
        return [each for each in self.matching.matches if each.first and each.second]

    @functools.cached_property
    def values(self) -> dict[str, tuple[Array, Array, Array]]:
        """By feature: the first party's values, the second's, and the patients."""
        firsts, seconds = ([x.row for x in each if x] for each in _sides(self.pairs))
        patients, found = self._patients[self._is_pair], {}
        for name in dict.fromkeys(name for row in firsts for name in row if name in BY_COLUMN):
            a, b = (np.array([row.get(name, np.nan) for row in rows]) for rows in (firsts, seconds))
            if (both := np.isfinite(a + b)).any():
                found[name] = a[both], b[both], patients[both]
        return found

    @functools.cached_property
    def metrics(self) -> Metrics:
        matches, figures = self.matching.matches, self._outlines()
        for side, own in zip(("first", "second"), _sides(matches), strict=True):
            rows = np.array([example is not None for example in own], bool)
            figures[f"matched_of_{side}"] = share(self._is_pair[rows], self._patients[rows])
            figures[f"only_{side}"] = Estimate(int(np.sum(rows & ~self._is_pair)))
            figures[f"not_assessable_{side}"] = Estimate(sum(x.declined for x in own if x))
        figures |= {"pairs": Estimate(len(self.pairs)), "images": Estimate(self.matching.images)}
        figures["patients"] = Estimate(len(np.unique(self._patients)))
        for kind in WORDS:
            figures |= self._kappas(kind)
        for name, about in self.values.items():
            limits = zip(("bias", "lower_limit", "upper_limit"), bland_altman(*about), strict=True)
            figures |= {f"{x}_{name}": value for x, value in (("icc", icc(*about)), *limits)}
        return figures

    def words(self, kind: str) -> list[tuple[str, str, int]]:
        """Where both have said one: the first party's, the second's, and the patient."""
        said = (
            (self.first.words[a.mark.id].get(kind), self.second.words[b.mark.id].get(kind), patient)
            for a, b, patient in zip(
                *_sides(self.pairs), self._patients[self._is_pair], strict=True
            )
            if a and b
        )
        return [(a, b, patient) for a, b, patient in said if a and b]

    @functools.cached_property
    def _patients(self) -> Array:
        examples = tuple(each.either for each in self.matching.matches)
        return Dataset(examples, ()).groups if examples else np.zeros(0, int)

    @functools.cached_property
    def _is_pair(self) -> Array:
        return np.array([bool(x.first and x.second) for x in self.matching.matches], bool)

    def _outlines(self) -> Metrics:
        patients, has_spacing = self._patients[self._is_pair], [x.has_spacing for x in self.pairs]
        value, low, high = mean(np.array([x.dice for x in self.pairs]), patients)
        figures = {"dice": Estimate(value, *np.clip([low, high], 0, 1).tolist())}
        for unit, rows in (
            ("mm", np.array(has_spacing, bool)),
            ("px", ~np.array(has_spacing, bool)),
        ):
            for name in ("distance", "distance_95") if rows.any() else ():
                lengths = np.array([getattr(each, name) for each in self.pairs])
                value, low, high = mean(lengths[rows], patients[rows])
                figures[f"{name}_{unit}"] = Estimate(value, float(np.maximum(low, 0)), high)
        return figures

    def _kappas(self, kind: str) -> Metrics:
        """4A, 4B and 4C count as 4, since not everyone tells them apart."""
        said = [
            (a[0], b[0], x) if kind == "category" else (a, b, x) for a, b, x in self.words(kind)
        ]
        ordered = [each for each in said if set(each[:2]) <= set(_ORDERED_CATEGORIES)]
        if kind == "call" and self.first.calls_are_labels and self.second.calls_are_labels:
            kind = "label"
        figures = {}
        for name, own, order in (
            ("kappa", said, ()),
            ("weighted_kappa", ordered, _ORDERED_CATEGORIES),
        ):
            if own:
                first, second, patients = zip(*own, strict=True)
                figures[f"{name}_{kind}"] = kappa(first, second, np.array(patients), order)
                figures[f"pairs_of_{name}_{kind}"] = Estimate(len(own))
        return figures


def _sides(matches: list[Match]) -> tuple[list[Example | None], list[Example | None]]:
    return [each.first for each in matches], [each.second for each in matches]
