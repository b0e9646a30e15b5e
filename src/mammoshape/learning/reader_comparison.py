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
    """Two parties' matched masses, and the figures that follow from them."""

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
        found = {}
        for name in dict.fromkeys(name for row in firsts for name in row if name in BY_COLUMN):
            a, b = (np.array([row.get(name, np.nan) for row in rows]) for rows in (firsts, seconds))
            if (both := np.isfinite(a + b)).any():
                found[name] = a[both], b[both], self._patients_of_pairs[both]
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
        for name, values in self.values.items():
            figures[f"icc_{name}"] = icc(*values)
            figures[f"bias_{name}"], lower, upper = bland_altman(*values)
            figures[f"lower_limit_{name}"], figures[f"upper_limit_{name}"] = lower, upper
        return figures

    def words(self, kind: str) -> list[tuple[str, str, int]]:
        """For each pair that has a word of this kind from both: the two words, and the patient."""
        said = []
        for a, b, patient in zip(*_sides(self.pairs), self._patients_of_pairs, strict=True):
            ours = a and self.first.words[a.mark.id].get(kind)
            theirs = b and self.second.words[b.mark.id].get(kind)
            if ours and theirs:
                said.append((ours, theirs, patient))
        return said

    @functools.cached_property
    def _patients(self) -> Array:
        examples = tuple(each.either for each in self.matching.matches)
        return Dataset(examples, ()).groups if examples else np.zeros(0, int)

    @functools.cached_property
    def _is_pair(self) -> Array:
        return np.array([bool(x.first and x.second) for x in self.matching.matches], bool)

    @functools.cached_property
    def _patients_of_pairs(self) -> Array:
        return np.asarray(self._patients[self._is_pair])

    def _outlines(self) -> Metrics:
        patients = self._patients_of_pairs
        figures = {"dice": mean(np.array([x.dice for x in self.pairs]), patients).within(0, 1)}
        has_spacing = np.array([x.has_spacing for x in self.pairs], bool)
        for unit, rows in (("mm", has_spacing), ("px", ~has_spacing)):
            if not rows.any():
                continue
            for name in ("distance", "distance_95"):
                lengths = np.array([getattr(each, name) for each in self.pairs])
                figures[f"{name}_{unit}"] = mean(lengths[rows], patients[rows]).within(0, np.inf)
        return figures

    def _kappas(self, kind: str) -> Metrics:
        said = self.words(kind)
        if kind == "call" and self.first.calls_are_labels and self.second.calls_are_labels:
            return _kappa_of("kappa_label", said)
        if kind != "category":
            return _kappa_of(f"kappa_{kind}", said)
        # 4A, 4B and 4C count as 4, since not everyone tells them apart.
        said = [(ours[0], theirs[0], patient) for ours, theirs, patient in said]
        ordered = [each for each in said if set(each[:2]) <= set(_ORDERED_CATEGORIES)]
        weighted = _kappa_of("weighted_kappa_category", ordered, _ORDERED_CATEGORIES)
        return _kappa_of("kappa_category", said) | weighted


def _kappa_of(name: str, said: list[tuple[str, str, int]], order: tuple[str, ...] = ()) -> Metrics:
    if not said:
        return {}
    first, second, patients = zip(*said, strict=True)
    value = kappa(first, second, np.array(patients), order)
    return {name: value, f"pairs_of_{name}": Estimate(len(said))}


def _sides(matches: list[Match]) -> tuple[list[Example | None], list[Example | None]]:
    return [each.first for each in matches], [each.second for each in matches]
