"""Give a detector its second look, calibrated probabilities and a threshold.

python training/calibrate_detector.py MANIFEST... --detector FILE --out FILE

Only the held-out patients are used, since both networks know the others by heart. The second look
is the bundled segmenter's, so run this again when that changes.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import onnx
from films import Film, held_out, read_films
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from mammoshape.detection import as_detection
from mammoshape.detection.breast import breast_in
from mammoshape.detection.peaks import candidates
from mammoshape.detection.second_look import (
    LOOKED_AT,
    RIVAL_WEIGHTS,
    WEIGHTS,
    evidence,
    weighed,
    with_rivals,
)
from mammoshape.io.files import write_atomically
from mammoshape.learning.froc import Froc, Searched
from mammoshape.mammogram import Array
from mammoshape.modelfile import Graph, NetworkCard, model_bytes, read_model
from mammoshape.stats.calibration import calibration_error

# On a normal image of each cohort, at the threshold. Under one, to leave room for other scanners.
FALSE_MARKS = 0.8
_LEAST_SHOWN = 0.05  # the many candidates below this would flatter the calibration


@dataclass(frozen=True)
class SearchedFilm:
    """`values` has a row for each candidate, and `outcomes` says what each lies on."""

    film: Film
    searched: Searched
    values: Array
    outcomes: Array

    def without_masses(self) -> Self:
        """A stand-in for a normal image."""
        false = self.outcomes == "false"
        return replace(self, values=self.values[false], outcomes=self.outcomes[false])

    def scored(self, constants: dict[str, float]) -> Searched:
        chances = expit(weighed(self.values, constants)).tolist()
        pairs = zip(self.searched.found, chances, strict=True)
        return replace(self.searched, found=[replace(each, p_mass=p) for each, p in pairs])


def case_of(film: Film, graph: Graph) -> SearchedFilm:
    found = candidates(breast_in(film.image), graph)
    masses = [region.mass.box for region in film.masses]
    unsure = [region.mass.box for region in film.regions if region.unsure]
    searched = Searched([as_detection(each, film.image) for each in found], masses, unsure)
    outcomes = np.array([searched.outcome(each) for each in searched.found])
    return SearchedFilm(film, searched, evidence(film.image, found), outcomes)


def logistic(tables: Sequence[Array], cases: Sequence[SearchedFilm]) -> Array:
    """Weights for the columns, of which the last is ones, from candidates that were looked at."""
    values = np.concatenate([table[:LOOKED_AT] for table in tables])
    outcomes = np.concatenate([case.outcomes[:LOOKED_AT] for case in cases])
    known = outcomes != "unsure"
    model = LogisticRegression(alpha=0.1).fit(values[known, :-1], outcomes[known] == "mass")
    return np.r_[model.coef_[0], model.intercept_]


def fitted(cases: Sequence[SearchedFilm]) -> dict[str, float]:
    """A third of the images are made normal, or the best candidate would always pass for a mass."""
    normal = [case.without_masses() for case in cases]
    mixed = [*cases, *normal[::2]]
    weights = logistic([case.values for case in cases], cases)
    rivals = logistic([with_rivals(case.values @ weights) for case in mixed], mixed)
    return dict(zip((*WEIGHTS, *RIVAL_WEIGHTS), np.r_[weights, rivals].tolist(), strict=True))


def threshold_on(cases: Sequence[SearchedFilm], constants: dict[str, float]) -> float:
    marks = [weighed(case.without_masses().values, constants) for case in cases]
    false = np.sort(np.concatenate(marks))[::-1]
    return float(np.ceil(100 * expit(false[int(FALSE_MARKS * len(cases))])) / 100)


def cross_validated(cases: Sequence[SearchedFilm]) -> list[Searched]:
    """Each image as scored by weights that were fitted without its patient."""
    scored = {}
    for others, own in GroupKFold(5).split(cases, groups=[x.film.view.person for x in cases]):
        constants = fitted([cases[i] for i in others])
        scored |= {i: cases[i].scored(constants) for i in own}
    return [scored[i] for i in range(len(cases))]


def figures_of(cases: Sequence[SearchedFilm], scored: Sequence[Searched], threshold: float) -> dict:
    froc, figures = Froc(scored, np.array([case.film.view.person for case in cases])), {}
    for figure in froc.figures(threshold):
        print(f"  {figure.metric}: {figure.value:.3f} ({figure.low:.3f} to {figure.high:.3f})")
        figures[figure.metric] = figure.value
    chances = np.array([each.p_mass for image in scored for each in image.found])
    outcomes = np.concatenate([case.outcomes for case in cases])
    shown = (chances >= _LEAST_SHOWN) & (outcomes != "unsure")
    figures["calibration_error"] = calibration_error(chances[shown], outcomes[shown] == "mass")
    print(f"  calibration_error: {figures['calibration_error']:.3f}")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifests", nargs="+", type=Path)
    parser.add_argument("--detector", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    graph, card = read_model(arguments.detector, NetworkCard)
    cohorts = [
        [case_of(film, graph) for film in held_out(read_films([manifest]))]
        for manifest in arguments.manifests
    ]
    cases = [case for cohort in cohorts for case in cohort]
    constants = fitted(cases)
    constants["threshold"] = max(threshold_on(cohort, constants) for cohort in cohorts)
    scored, figures = iter(cross_validated(cases)), {}
    for manifest, cohort in zip(arguments.manifests, cohorts, strict=True):
        print(f"{manifest.name}: {len(cohort)} images")
        own = figures_of(cohort, [next(scored) for _ in cohort], constants["threshold"])
        figures |= {f"{manifest.stem}: {name}": value for name, value in own.items()}
    print(constants)
    note = "Figures are on held-out patients, with the constants cross-validated among them."
    notes = tuple(dict.fromkeys((*card.notes, note)))
    card = card.model_copy(update={"constants": constants, "figures": figures, "notes": notes})
    write_atomically(arguments.out, model_bytes(onnx.load(arguments.detector), card))


if __name__ == "__main__":
    main()
